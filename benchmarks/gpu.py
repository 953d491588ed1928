"""Time training steps on a GPU beside stock transformers, with random weights and dialogues. It needs no network.

    python benchmarks/gpu.py
    python benchmarks/gpu.py --tiny        # checks the script, on a CPU too

Both sides train on the same dialogues with bf16 autocast, dropout, clipping and fused AdamW. A step starts from a
collated batch in pinned memory. Ours are the Trainer's own batches, in its random order. Stock has SDPA, and batches
that are sorted by length over the whole data:

    pre-training  BertForMaskedLM on padded contexts and responses. Turn-causal attention is a square mask.
    tracking      BertModel on each user turn with its history, under a linear head: the paper's way.
    persona       GPT2LMHeadModel on the persona, the history and one reply.

`speed` compares the time for the same dialogues. Tokens are each side's own real ones, so for tracking and persona
stock has several times as many. The share of peak counts only the products that real tokens need.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import made_up
import torch
from measuring import DEVICE, hardware, now, peak_megabytes
from recording import minutes_so_far, named_by_arguments, record
from torch import Tensor, nn
from torch.fx.experimental import _config as shape_config
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from torch.utils._pytree import tree_map
from transformers import BertForMaskedLM, BertModel, GPT2LMHeadModel, PreTrainedConfig
from transformers.utils import logging

import todkit
from todkit.dialogue import Record
from todkit.modeling_tod.layout import find_turns
from todkit.trainers.dialogue_trainer import DialogueTrainer

Batch = dict[str, Tensor]
# Dense bf16 rates from the makers' data sheets, in TFLOP/s. Give another card's with --peak.
PEAKS = {"H100 80GB HBM3": 989, "H200": 989, "A100": 312}


class Side(NamedTuple):
    model: nn.Module
    loss: Callable[[Batch], Tensor]
    batches: list[Batch]
    lengths: Tensor  # of every sequence that it encodes
    logits: int  # the rows of logits over the vocabulary that its loss needs


def padded(rows: Iterable[Sequence[int] | Tensor], fill: int = 0) -> Tensor:
    return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True, padding_value=fill)


def sorted_batches(rows: list[list[int]], count: int) -> list[Batch]:
    rows, size = sorted(rows, key=len), -(-len(rows) // count)
    batches = (padded(rows[start : start + size]) for start in range(0, len(rows), size))
    return [{"input_ids": ids, "attention_mask": (ids != 0).long()} for ids in batches]


def trainer_of(
    kind: type[DialogueTrainer], model: nn.Module, tokenizer: object, data: list[Record], size: int, folder: str
) -> DialogueTrainer:
    args = kind.arguments_class(folder, per_device_train_batch_size=size, use_cpu=True, dataloader_pin_memory=False)
    return kind(model, args, train_dataset=data, processing_class=tokenizer)


def our_side(trainer: DialogueTrainer, masks: Sequence[str], labels: str | None) -> Side:
    batches, model = [dict(batch) for batch in trainer.get_train_dataloader()], trainer.model
    lengths = [batch[name].sum(1) for batch in batches for name in masks]
    logits = sum(int((batch[labels] != -100).sum()) for batch in batches) if labels else 0
    return Side(model, lambda batch: model(**batch).loss, batches, torch.cat(lengths), logits)


def pretraining(folder: str, data: list[Record], size: int, turn_causal: bool) -> tuple[Side, Side]:
    tokenizer = todkit.TodBertTokenizer.from_pretrained(folder)
    model = todkit.TodBertForPreTraining.from_backbone(folder, tokenizer, turn_causal=turn_causal)
    trainer = trainer_of(todkit.TodBertPreTrainer, model, tokenizer, data, size, f"{folder}/run")
    ours = our_side(trainer, ("attention_mask", "response_attention_mask"), "labels")
    assert trainer.train_examples is not None
    examples = sorted(
        (trainer.train_examples[0, index] for index in range(len(data))), key=lambda each: len(each.context)
    )
    batches = [trainer.collate(examples[start : start + size]) for start in range(0, len(examples), size)]
    for batch in batches:
        real = batch["attention_mask"] != 0
        turns = find_turns(model.config, batch["input_ids"], real, batch.get("turn_mask", 0 * real))
        batch |= {"rows": turns.rows.clone(), "columns": turns.columns * turn_causal, "exchange": turns.exchange}
    stock = BertForMaskedLM.from_pretrained(folder, attn_implementation="sdpa")
    stock.resize_token_embeddings(len(tokenizer), mean_resizing=False)

    def loss(batch: Batch) -> Tensor:
        mask, exchange = batch["attention_mask"], batch["exchange"]
        if turn_causal:
            mask = (mask.bool()[:, None] & (exchange[:, :, None] >= exchange[:, None]))[:, None]
        states = stock.bert(batch["input_ids"], mask).last_hidden_state
        responses = stock.bert(batch["response_input_ids"], batch["response_attention_mask"]).last_hidden_state
        scores = states[batch["rows"], batch["columns"]] @ responses[:, 0].T
        mlm = cross_entropy(stock.cls(states).flatten(0, 1), batch["labels"].flatten())
        return mlm + cross_entropy(scores, torch.arange(scores.shape[0], device=DEVICE))

    return ours, Side(stock, loss, batches, ours.lengths, ours.logits)


def tracking(folder: str, data: list[Record], size: int) -> tuple[Side, Side]:
    tokenizer = todkit.TodBertTokenizer.from_pretrained(folder)
    model = todkit.TodBertForDST.from_backbone(folder, tokenizer, head="tracker", scorer="spans", turn_causal=True)
    ours = our_side(
        trainer_of(todkit.TodBertDSTTrainer, model, tokenizer, data, size, f"{folder}/run"), ["attention_mask"], None
    )
    rows = [
        tokenizer.dialogue_ids(each["messages"][:end]) for each in data for end in range(1, len(each["messages"]), 2)
    ]
    encoder = BertModel.from_pretrained(folder, attn_implementation="sdpa", add_pooling_layer=False)
    encoder.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    head = nn.Linear(encoder.config.hidden_size, made_up.SLOTS * made_up.VALUES)

    def loss(batch: Batch) -> Tensor:
        logits = head(encoder(**batch).last_hidden_state[:, 0]).view(-1, made_up.VALUES)
        return cross_entropy(logits, logits.new_zeros(len(logits), dtype=torch.long))

    batches = sorted_batches(rows, 4 * len(ours.batches))  # of about as many tokens as ours
    return ours, Side(nn.ModuleList([encoder, head]), loss, batches, torch.tensor(list(map(len, rows))), 0)


def persona(folder: str, data: list[Record], size: int) -> tuple[Side, Side]:
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(folder)
    dropout = {"resid_pdrop": 0.1, "embd_pdrop": 0.1, "attn_pdrop": 0.1}
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(
        folder, tokenizer, **todkit.get_recipe("persona").config | dropout
    )
    trainer = trainer_of(todkit.PersonaSparseTrainer, model, tokenizer, data, size, f"{folder}/run")
    ours = our_side(trainer, ("attention_mask", "persona_attention_mask"), "labels")
    replies = torch.cat([(batch["labels"] != -100).sum(1) for batch in ours.batches])
    rows = []
    for each in data:
        turns = tokenizer.encode_turns(each, each["messages"])
        opening = tokenizer.persona_ids((each["personas"] or {})["assistant"])
        rows += [
            [*opening, *(token for turn in turns[:end] for token in turn.ids)] for end in range(2, len(turns) + 1, 2)
        ]
    stock = GPT2LMHeadModel.from_pretrained(folder, attn_implementation="sdpa")
    stock.resize_token_embeddings(len(tokenizer), mean_resizing=False)

    def loss(batch: Batch) -> Tensor:
        return stock(**batch, labels=batch["input_ids"], use_cache=False).loss

    stock_side = Side(
        stock, loss, sorted_batches(rows, 5 * len(ours.batches)), torch.tensor(list(map(len, rows))), ours.logits
    )
    return ours._replace(lengths=torch.cat([ours.lengths, replies])), stock_side


def needed_flops(config: PreTrainedConfig, side: Side) -> float:
    """Forward and backward, for the dense layers, attention within each sequence, and the labelled rows of logits."""
    width, lengths = config.hidden_size, side.lengths.double()
    layer = 24 * width**2 * lengths.sum() + 4 * width * lengths.square().sum()
    return 3 * float(config.num_hidden_layers * layer + 2 * width * config.vocab_size * side.logits)


def measure(side: Side, config: PreTrainedConfig, peak: float | None, compiled: bool = False) -> dict[str, float]:
    """The second pass over the batches. The first warms the kernels and the allocator up, and compiles."""
    on_gpu, model = DEVICE.type == "cuda", side.model.to(DEVICE).train()
    batches = tree_map(Tensor.pin_memory, side.batches) if on_gpu else side.batches
    loss = torch.compile(side.loss, dynamic=True, backend="inductor" if on_gpu else "eager") if compiled else side.loss
    optimizer, times = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True), [now()]
    for _ in range(2):
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        for batch in batches:
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=on_gpu):
                value = loss(tree_map(lambda each: each.to(DEVICE, non_blocking=True), batch))
            value.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        times.append(now())
    if not value.isfinite():
        raise SystemExit(f"The loss is {value.item()}.")
    seconds = times[2] - times[1]
    figures = {"seconds": round(seconds, 4), "tokens_per_second": round(int(side.lengths.sum()) / seconds)}
    figures |= {"peak_share": round(needed_flops(config, side) / seconds / peak / 1e12, 3)} if peak else {}
    figures |= {"megabytes": round(peak_megabytes()), "warm_up_seconds": round(times[1] - times[0], 1)}
    model.cpu()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the cases whose name holds this")
    parser.add_argument("--peak", type=float, metavar="TFLOPS", help="the card's dense bf16 rate")
    parser.add_argument("--batch_size", type=int, default=256, help="contexts; other jobs take fewer, longer examples")
    parser.add_argument("--steps", type=int, default=12)
    options = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    shape_config.use_duck_shape = False  # as in the Trainer: sizes that are equal by chance stay separate
    size, steps = (8, 2) if options.tiny else (options.batch_size, options.steps)
    peak = options.peak or next((rate for card, rate in PEAKS.items() if card in hardware()), None)
    encoders, decoder = (["tiny"], "tiny GPT-2") if options.tiny else (["MiniLM", "BERT-base"], "GPT-2")
    cases: list[tuple[str, str, int, Callable[[str, list[Record], int], tuple[Side, Side]]]] = []
    for shape in encoders:
        cases.append(("pre-training", shape, size, partial(pretraining, turn_causal=False)))
        cases.append(("turn-causal pre-training", shape, size // 2, partial(pretraining, turn_causal=True)))
    cases += [("tracking", encoders[0], size // 2, tracking), ("persona", decoder, size // 4, persona)]
    report = {}
    for job, shape, batch_size, build in cases:
        if options.only not in (name := f"{job}, {shape}"):
            continue
        torch.manual_seed(0)
        with TemporaryDirectory() as folder:
            ours, stock = build(
                made_up.backbone(shape, Path(folder)), made_up.dialogues(batch_size * steps), batch_size
            )
        config = ours.model.config
        runs = {"stock": measure(stock, config, peak), "todkit": measure(ours, config, peak)}
        if "pre-training" in job and shape == encoders[-1] and not options.tiny:  # each compilation takes a minute
            runs["todkit compiled"] = measure(ours, config, peak, compiled=True)
        for run in runs.values():
            run["speed"] = round(runs["stock"]["seconds"] / run["seconds"], 2)
        report[name] = {"batch_size": batch_size} | runs
        print(name, runs, flush=True)
    record(named_by_arguments("gpu/run"), report, 0, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
