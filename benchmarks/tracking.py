"""Time the tracker on MultiWOZ dialogues: every turn at once against stock BERT, and live, turn by turn.

    python benchmarks/tracking.py CHECKPOINT

CHECKPOINT is a tracker that `benchmarks/tasks.py multiwoz-dst --output_dir CHECKPOINT` trained: how often its gates
open is part of the cost. Stock BERT's time covers its encoder alone. Ours runs from text to states, and the share
that our encoder takes of it is given too.
"""

import argparse
from statistics import mean, median
from unittest.mock import patch

import torch
from measuring import DEVICE, corpus_path, hardware, now
from recording import minutes_so_far, record
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

import todkit
from todkit import TodBertConfig, TodBertForDST, TodBertTokenizer
from todkit.dialogue import Message
from todkit.modeling_tod.backbones.encoder import Inputs
from todkit.modeling_tod.layout import Layout

Messages = list[Message]

LIVE_TURNS = 20


@torch.inference_mode()
def stock_seconds(
    config: TodBertConfig, tokenizer: TodBertTokenizer, dialogues: list[Messages], batch_size: int
) -> float:
    shape = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
    model = BertModel(BertConfig(**{name: getattr(config, name) for name in shape}), add_pooling_layer=False)
    model.to(DEVICE).eval()
    histories = [each[: end + 1] for each in dialogues for end, turn in enumerate(each) if turn["role"] == "user"]
    histories.sort(key=lambda history: len(tokenizer.dialogue_ids(history)))
    batches = [
        tokenizer.encode_dialogues(histories[start : start + batch_size], return_tensors="pt").to(DEVICE)
        for start in range(0, len(histories), batch_size)
    ]
    model(**batches[0])
    start = now()
    for batch in batches:
        model(**batch)
    return now() - start


def our_seconds(model: TodBertForDST, tokenizer: TodBertTokenizer, dialogues: list[Messages]) -> tuple[float, float]:
    """In all, and in the encoder."""
    model.answer(tokenizer, dialogues[:1], every_turn=True)
    encode, in_encoder = model.bert.encode, []

    def timed(inputs: Inputs, layout: Layout, cache: None) -> object:
        start = now()
        states = encode(inputs, layout, cache)
        in_encoder.append(now() - start)
        return states

    with patch.object(model.bert, "encode", timed):
        start = now()
        model.answer(tokenizer, dialogues, every_turn=True, batch_size=4)
        return now() - start, sum(in_encoder)


def live_milliseconds(model: TodBertForDST, tokenizer: TodBertTokenizer, messages: Messages) -> list[float]:
    """The time of each user turn, with the system turn before it."""
    live, times, start = todkit.Conversation(model, tokenizer), [], now()
    for message in messages:
        live.add(message["role"], message["content"])
        if message["role"] == "user":
            times.append(1000 * (now() - start))
            start = now()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("--dialogues", type=int, default=60)
    parser.add_argument("--conversations", type=int, default=30)
    parser.add_argument("--batch_size", type=int, default=8, help="stock BERT's")
    options = parser.parse_args()
    model = AutoModel.from_pretrained(options.checkpoint).to(DEVICE)
    tokenizer = AutoTokenizer.from_pretrained(options.checkpoint)
    every = [each["messages"] for each in todkit.load_dialogues(corpus_path("multiwoz21/test.json.xz"))]

    dialogues = every[:: len(every) // options.dialogues][: options.dialogues]
    stock = stock_seconds(model.config, tokenizer, dialogues, options.batch_size)
    ours, encoder = our_seconds(model, tokenizer, dialogues)

    # Hardly any dialogue has twenty user turns, so each conversation runs on into the dialogues after it.
    starts = range(0, 10 * options.conversations, 10)
    conversations = [
        [turn for each in every[first : first + 10] for turn in each][: 2 * LIVE_TURNS] for first in starts
    ]
    by_turn = list(zip(*(live_milliseconds(model, tokenizer, each) for each in conversations), strict=True))
    report = {
        "turns": sum(turn["role"] == "user" for each in dialogues for turn in each),
        "stock_seconds": round(stock, 2),
        "todkit_seconds": round(ours, 2),
        "speed": round(stock / ours, 2),
        "todkit_encoder_seconds": round(encoder, 2),
        "encoder_speed": round(stock / encoder, 2),
        "live_median_milliseconds": [round(median(times), 1) for times in by_turn],
        "live_slowest_milliseconds": round(max(map(max, by_turn)), 1),
        "turn_20_over_turn_2": {
            average.__name__: round(average(by_turn[-1]) / average(by_turn[1]), 2) for average in (median, mean)
        },
    }
    record("speed/tracking", report, 0, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
