"""Time the search among 50,000 stored replies, against encoding the context that they are ranked for.

    python benchmarks/stored_replies.py

The time of a search does not depend on what the vectors hold, so they are random. Contexts are MultiWOZ's.
"""

from collections.abc import Callable
from functools import partial
from statistics import median

import torch
from measuring import hardware, now
from recording import minutes_so_far, record
from tasks import read

import todkit
from todkit.corpora.records import reply_positions

REPLIES, DIALOGUES = 50_000, 20


def milliseconds(work: Callable[[], object]) -> float:
    start = now()
    work()
    return 1000 * (now() - start)


@torch.no_grad()
def main() -> None:
    recipe, name = todkit.get_recipe("response"), str(todkit.get_recipe("response").backbone)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(name)
    model = todkit.TodBertForResponseSelection.from_backbone(name, tokenizer, **recipe.config)
    index = todkit.ResponseIndex(list(map(str, range(REPLIES))), torch.randn(REPLIES, model.config.hidden_size).numpy())
    dialogues = [each["messages"] for each in read("multiwoz21/val.json.xz")[:DIALOGUES]]
    encoding, searching = [], []
    for context in (messages[:end] for messages in dialogues for end in reply_positions(messages)):
        encode = partial(model.forward, **tokenizer.encode_dialogue(context, return_tensors="pt"))
        encoding.append(milliseconds(encode))
        searching.append(milliseconds(partial(index.search, encode().context_vectors, 5)))
    found = {"encoding_ms": median(encoding), "search_ms": median(searching)}
    found["ratio"] = found["search_ms"] / found["encoding_ms"]
    record(
        "speed/stored_replies", {key: round(each, 2) for key, each in found.items()}, 0, hardware(), minutes_so_far()
    )


if __name__ == "__main__":
    main()
