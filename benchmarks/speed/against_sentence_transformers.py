"""Throughput beside sentence-transformers. Each ratio comes from one run, with every side in a fresh process.

    python -m benchmarks.speed.against_sentence_transformers contrastive   against MultipleNegativesRankingLoss
    python -m benchmarks.speed.against_sentence_transformers embedding     against encode

Both libraries get the same backbone, MultiWOZ text, window, dropout and optimizer, and tokenize inside the timed part.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from transformers import pipeline

import todkit
from benchmarks.measuring import DEVICE, corpus_path, hardware, in_fresh_process, now
from benchmarks.recording import minutes_so_far, record
from todkit.corpora.records import reply_positions
from todkit.dialogue import Message

Messages = list[Message]

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
SEED, BATCH, STEPS, EMBEDDED = 0, 32, 3, 320


def dialogues(count: int) -> list[Messages]:
    drawn = todkit.load_dialogues(corpus_path("multiwoz22/text")).shuffle(seed=SEED).take(count)
    return [each["messages"] for each in drawn]


def answered(count: int) -> list[Messages]:
    """Dialogues that end at a random reply."""
    generator = np.random.default_rng(SEED)
    return [messages[: generator.choice(reply_positions(messages)) + 1] for messages in dialogues(count)]


def as_text(messages: Messages) -> str:
    return " ".join(message["content"] for message in messages)


def their_model(window: int) -> Any:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(BACKBONE, device=str(DEVICE))
    model.max_seq_length, model.tokenizer.truncation_side = window, "left"
    return model


def our_model(window: int) -> tuple[Any, Any]:
    tokenizer = todkit.TodBertTokenizer.from_pretrained(BACKBONE)
    fields = {"pooling": "last_turn", "similarity": "cosine", "max_context_length": window}
    return todkit.TodBertForResponseSelection.from_backbone(BACKBONE, tokenizer, **fields).to(DEVICE), tokenizer


def pairs_per_second(model: Any, loss_of: Callable[[list[Messages]], torch.Tensor], pairs: list[Messages]) -> float:
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5, fused=True)
    marks = []
    for start in range(0, len(pairs), BATCH):
        loss_of(pairs[start : start + BATCH]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        marks.append(now())  # the first step only warms up
    return (len(pairs) - BATCH) / (marks[-1] - marks[0])


def their_training(pairs: list[Messages], window: int) -> float:
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss
    from sentence_transformers.util import batch_to_device

    model = their_model(window)
    loss = MultipleNegativesRankingLoss(model)

    def loss_of(batch: list[Messages]) -> torch.Tensor:
        sides = [as_text(each[:-1]) for each in batch], [as_text(each[-1:]) for each in batch]
        return loss([batch_to_device(model.preprocess(texts), DEVICE) for texts in sides], torch.empty(0))

    return pairs_per_second(model, loss_of, pairs)


def our_training(pairs: list[Messages], window: int) -> float:
    model, tokenizer = our_model(window)

    def loss_of(batch: list[Messages]) -> torch.Tensor:
        contexts = tokenizer.encode_dialogues([each[:-1] for each in batch], window, return_tensors="pt")
        inputs = dict(contexts) | model.response_inputs(tokenizer, [as_text(each[-1:]) for each in batch])
        return model(**{name: each.to(DEVICE) for name, each in inputs.items()}).loss

    return pairs_per_second(model, loss_of, pairs)


def per_second(embed: Callable[..., Any], inputs: list[Any]) -> float:
    embed(inputs[:BATCH], batch_size=BATCH)
    start = now()
    embed(inputs, batch_size=BATCH)
    return len(inputs) / (now() - start)


def their_embedding(contexts: list[Messages], window: int) -> float:
    return per_second(their_model(window).encode, [as_text(each) for each in contexts])


def our_embedding(contexts: list[Messages], window: int) -> float:
    model, tokenizer = our_model(window)
    return per_second(pipeline("dialogue-embedding", model=model.bert, tokenizer=tokenizer), contexts)


def compare(theirs: Callable[..., float], ours: Callable[..., float], inputs: list[Messages]) -> dict[str, Any]:
    """At the backbone's own window, and at that of the fast pre-training recipe."""
    figures = {}
    for window in (256, 64):
        stock, tuned = (in_fresh_process(side, inputs, window) for side in (theirs, ours))
        figures[str(window)] = {"theirs": round(stock, 1), "ours": round(tuned, 1), "ratio": round(tuned / stock, 2)}
    return figures


MEASURES = {
    "contrastive": lambda: compare(their_training, our_training, answered((STEPS + 1) * BATCH)),
    "embedding": lambda: compare(their_embedding, our_embedding, [each[:-1] for each in answered(EMBEDDED)]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    name = parser.parse_args().measure
    record(f"speed/{name}", MEASURES[name](), SEED, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
