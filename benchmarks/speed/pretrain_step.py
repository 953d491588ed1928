"""Time a whole pre-training step against stock `BertForMaskedLM`, used as TOD-BERT's authors use it.

Every side gets the same weights, examples, objective (MLM + RCL), dropout, clipping and fused AdamW, in float32, each
in a fresh process. Stock pads to the longest row and computes logits for every context position. It is timed twice: on
our batches, and on the same examples sorted by length.

    python -m benchmarks.speed.pretrain_step
    python -m benchmarks.speed.pretrain_step --model google-bert/bert-base-uncased --batch_size 8
"""

import argparse
import math
from tempfile import TemporaryDirectory

import torch
from torch.nn.functional import cross_entropy
from transformers import BertConfig, BertForMaskedLM, PreTrainedConfig, PreTrainedModel

import todkit
from benchmarks.measuring import DEVICE, corpus_path, hardware, in_fresh_process, matmul_gflops, now, peak_megabytes
from benchmarks.recording import minutes_so_far, named_by_arguments, record
from todkit.trainers.data.pretraining_examples import PreTrainingExamples

Batch = dict[str, torch.Tensor]


def stock_loss(model: PreTrainedModel, batch: Batch) -> torch.Tensor:
    states = model.bert(batch["input_ids"], batch["attention_mask"]).last_hidden_state
    responses = model.bert(batch["response_input_ids"], batch["response_attention_mask"]).last_hidden_state
    mlm = cross_entropy(model.cls(states).flatten(0, 1), batch["labels"].flatten())
    return mlm + cross_entropy(states[:, 0] @ responses[:, 0].T, torch.arange(len(states), device=DEVICE))


def tuned_loss(model: PreTrainedModel, batch: Batch) -> torch.Tensor:
    return model(**batch, skip_logits=True).loss


def run_side(side: str, folder: str, order: str = "drawn") -> dict[str, float]:
    torch.manual_seed(0)
    if side == "stock":
        config = BertConfig.from_dict(BertConfig.get_config_dict(folder)[0] | {"model_type": "bert"})
        model, loss_of = BertForMaskedLM.from_pretrained(folder, config=config), stock_loss
    else:
        model, loss_of = todkit.TodBertForPreTraining.from_pretrained(folder), tuned_loss
    batches = torch.load(f"{folder}/{order}.pt", map_location=DEVICE)
    model.to(DEVICE)
    with torch.no_grad():
        first_loss = loss_of(model.eval(), {name: rows[:4] for name, rows in batches[0].items()}).item()
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5, weight_decay=0, fused=True)
    marks = []
    for batch in batches:
        loss_of(model, batch).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        marks.append(now())  # the first step only warms up
    return {"seconds": (marks[-1] - marks[0]) / (len(marks) - 1), "memory": peak_megabytes(), "loss": first_loss}


def needed_flops(config: PreTrainedConfig, batch: Batch) -> float:
    """The matrix products of the tuned step: forward, and twice that for backward."""
    width, masked = config.hidden_size, (batch["labels"] != -100).sum(1)
    lengths = torch.cat([batch["attention_mask"].sum(1), batch["response_attention_mask"].sum(1)])
    read = torch.cat([masked, torch.zeros_like(masked)]) + 1

    def layer(queries: torch.Tensor) -> int:
        dense = 2 * width * (lengths * width + queries * (width + config.intermediate_size))
        return int((dense + 2 * width * queries * lengths).sum())

    head = int(masked.sum()) * width * (width + config.vocab_size)
    return 3 * 2 * ((config.num_hidden_layers - 1) * layer(lengths) + layer(read) + head)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--data", nargs="+", help="default: SGD, MultiWOZ and WOZ under TODKIT_DATA")
    parser.add_argument("--batch_size", type=int, default=32)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    sources = options.data or [corpus_path(name) for name in ("sgd/train", "multiwoz22/text", "woz2")]
    size = options.batch_size
    dialogues = todkit.load_dialogues(sources, "train").shuffle(seed=options.seed).take((options.steps + 1) * size)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(options.model)
    model = todkit.TodBertForPreTraining.from_backbone(options.model, tokenizer)
    examples = PreTrainingExamples(dialogues, tokenizer, model.config, options.seed)
    drawn = [examples[0, index] for index in range(len(examples))]
    orders = {"drawn": drawn, "sorted": drawn[:size] + sorted(drawn[size:], key=lambda each: len(each.context))}
    with TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        for order, rows in orders.items():
            batches = [examples.collate(rows[start : start + size]) for start in range(0, len(rows), size)]
            torch.save(batches, f"{folder}/{order}.pt")
        batches = torch.load(f"{folder}/drawn.pt")
        stock = in_fresh_process(run_side, "stock", folder)
        by_length = in_fresh_process(run_side, "stock", folder, "sorted")
        tuned = in_fresh_process(run_side, "tuned", folder)
    if not all(math.isclose(each["loss"], tuned["loss"], rel_tol=1e-3) for each in (stock, by_length)):
        raise SystemExit(f"The sides compute different losses: {stock}, {tuned}, {by_length}.")

    timed, peak = batches[1:], matmul_gflops()
    masks = [batch[name] for batch in timed for name in ("attention_mask", "response_attention_mask")]
    gflops = sum(needed_flops(model.config, batch) for batch in timed) / len(timed) / tuned["seconds"] / 1e9
    figures = {
        "real_token_share": sum(int(mask.sum()) for mask in masks) / sum(mask.numel() for mask in masks),
        "stock_seconds": stock["seconds"],
        "tuned_seconds": tuned["seconds"],
        "ratio": stock["seconds"] / tuned["seconds"],
        "stock_megabytes": stock["memory"],
        "tuned_megabytes": tuned["memory"],
        "memory_ratio": tuned["memory"] / stock["memory"],
        "matmul_gflops": peak,
        "matmul_share": gflops / peak,
        "sorted_stock_seconds": by_length["seconds"],
        "sorted_stock_ratio": by_length["seconds"] / tuned["seconds"],
    }
    settings = {"model": options.model, "batch_size": size, "steps": len(timed)}
    metrics = settings | {name: round(value, 3) for name, value in figures.items()}
    record(named_by_arguments("speed/pretrain_step"), metrics, options.seed, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
