"""Ten unpicked replies at three values of α, on the embedded sample.

python benchmarks/persona_replies.py [runs/persona-fast]
"""

import argparse

from measuring import hardware
from recording import minutes_so_far, record

import todkit
from todkit.tokenization.personas import as_persona, persona_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", nargs="?", default="runs/persona-fast", help="saved by persona_quality.py")
    chat, rows = todkit.load(parser.parse_args().checkpoint), []
    for dialogue in todkit.load_sample("dev", kind="persona").take(10):
        turns = dialogue["messages"]
        end = [place for place, each in enumerate(turns) if each["role"] == "user"][1] + 1
        persona = as_persona(persona_of(dialogue, turns[end]))
        replies = [chat(turns[:end], persona=persona, alpha=alpha)["response"] for alpha in (0, 0.5, 1)]
        rows.append([turns[end - 1]["content"], "; ".join(map(", ".join, persona.values())), *replies])
    record("persona/replies", {"rows": rows}, 0, hardware(), minutes_so_far(), [])


if __name__ == "__main__":
    main()
