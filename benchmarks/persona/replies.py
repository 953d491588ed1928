"""Ten unpicked replies at three values of α, on the embedded sample.

python -m benchmarks.persona.replies [runs/persona-fast]
"""

import argparse
from itertools import islice

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import minutes_so_far, record
from todkit.dialogue import Message
from todkit.tokenization.personas import persona_of

_ASSISTANT: Message = {"role": "assistant", "content": ""}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", nargs="?", default="runs/persona-fast", help="that `quality` saved")
    chat, rows = todkit.load(parser.parse_args().checkpoint), []
    with_persona = (each for each in todkit.load_sample("dev", kind="persona") if persona_of(each, _ASSISTANT))
    for dialogue in islice(with_persona, 10):
        turns = dialogue["messages"]
        end = [place for place, each in enumerate(turns) if each["role"] == "user"][1] + 1
        persona = persona_of(dialogue, _ASSISTANT)
        replies = [chat(turns[:end], persona=persona, alpha=alpha)["response"] for alpha in (0, 0.5, 1)]
        traits = "; ".join(value.removesuffix(".") for values in persona.values() for value in values)
        rows.append([turns[end - 1]["content"], traits, *replies])
    record("persona/replies", {"rows": rows}, 0, hardware(), minutes_so_far(), [])


if __name__ == "__main__":
    main()
