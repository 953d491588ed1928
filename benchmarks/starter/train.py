"""Train the starter checkpoint. `make starter` runs this, and then packs the result into the package.

    python -m benchmarks.starter.train [--passes 3] [--model todkit:starter] [--output_dir runs/starter]

The corpora come from the folder that TODKIT_DATA names. A run that was stopped goes on from its last checkpoint.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from transformers import set_seed

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import runs_of
from benchmarks.starter.batches import collate
from benchmarks.starter.corpora import read_small_talk, read_unlabelled
from benchmarks.starter.mixture import Mixture
from todkit.configuration.hub import STARTER
from todkit.modeling_tod.losses.pretraining import anchor_loss
from todkit.trainers.data.examples import CheckedRecords, pad_tensors
from todkit.trainers.data.pretraining_examples import PreTrainingExamples
from todkit.trainers.parameter_groups import frozen

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
FROZEN_LAYERS = 2  # with the embeddings. The package need not hold what does not change
ACTS = [
    "confirm",
    "goodbye",
    "inform",
    "inform_count",
    "notify_failure",
    "notify_success",
    "offer",
    "offer_intent",
    "req_more",
    "request",
]
CONFIG = todkit.get_recipe("response", "fast").config | {"mlm_weight": 0.1, "rcl_weight": 0.5}
HEADS = {
    "dst": {"head": "schema", "max_value_length": 14},
    "acts": {"labels": ACTS, "tagged_roles": ["assistant"]},
}
ACTS_WEIGHT, ANCHOR_WEIGHT = 2.0, 40.0
HEAD_RATES = {"dst": 3.0, "acts": 20.0}  # as multiples of the encoder's
WARMUP_STEPS, SAVE_MINUTES = 80, 5
ANCHORS = 20  # in each step
RANKING_INTERVAL, RANKED_DIALOGUES = 6, 8  # every so many steps, MLM and RCL read so many dialogues too


@dataclass
class Progress:
    minutes: float = 0.0
    cpu_minutes: float = 0.0
    steps: int = 0
    sgd_passes: float = 0.0


class Objectives:
    """The starter's losses, each on batches of its own."""

    def __init__(self, model: todkit.TodBertForMultiTask, tokenizer: todkit.TodBertTokenizer, seed: int) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.random, self.generator = Random(seed), np.random.default_rng(seed)
        common = tokenizer.convert_ids_to_tokens(range(2000, 25000))
        self.words = [word for word in common if word.isascii() and word.isalpha() and len(word) > 3]
        self.mixture = Mixture(self.random, self.words)
        self.dialogues = PreTrainingExamples(CheckedRecords(read_unlabelled()), tokenizer, model.config, seed, 0.06)
        self.anchor_texts = self.mixture.requests(), list(read_small_talk())
        self.pretraining = todkit.TodBertForPreTraining.from_backbone(BACKBONE, tokenizer, **CONFIG)
        self.pretraining.set_word_prior(torch.from_numpy(self.dialogues.token_counts(tokenizer, 1000)))
        self.pretraining.mlm_head.decoder.weight.requires_grad_(False)
        self.backbone, self.pretraining.bert = self.pretraining.bert.requires_grad_(False), model.bert

    def _anchor_text(self) -> str:
        """Draw a request or a sentence. Random words go into most, as users' subjects are not those of any corpus."""
        words = self.random.choice(self.random.choice(self.anchor_texts)).split()[: self.random.randint(2, 14)]
        for word in self.random.choices(self.words, k=self.random.randint(0, 2)):
            words.insert(self.random.randint(0, len(words)), word)
        return " ".join(words)

    def losses(self, step: int) -> Iterator[tuple[str, float, Tensor]]:
        """Yield a step's losses, each with its name and its weight."""
        scenes = [draw() for draw in (self.mixture.sgd_scene, self.mixture.other_scene) for _ in range(2)]
        outputs = self.model(**collate(self.model, self.tokenizer.turn_encoder, scenes, self.generator))
        yield from (("dst", 1.0, outputs.dst_loss), ("acts", ACTS_WEIGHT, outputs.acts_loss))
        texts = ([{"role": "user", "content": self._anchor_text()}] for _ in range(ANCHORS))
        ids, mask = pad_tensors(sorted((self.tokenizer.dialogue_ids(each, 32) for each in texts), key=len))
        yield "anchor", ANCHOR_WEIGHT, anchor_loss(self.model.bert.embed(ids, mask), self.backbone.embed(ids, mask))
        if step % RANKING_INTERVAL == 0:
            numbers = self.generator.integers(len(self.dialogues), size=RANKED_DIALOGUES)
            batch = self.dialogues.collate([self.dialogues.draw(int(each), self.generator) for each in numbers])
            outputs = self.pretraining(**batch, skip_logits=True)
            yield from ((name, CONFIG[f"{name}_weight"], outputs[f"{name}_loss"]) for name in ("mlm", "rcl"))


def start_model(name: str) -> tuple[todkit.TodBertForMultiTask, todkit.TodBertTokenizer]:
    tokenizer = todkit.TodBertTokenizer.from_pretrained(name)
    model = todkit.TodBertForMultiTask.from_backbone(name, tokenizer, **CONFIG, head_defaults=HEADS)
    model.add_heads(tokenizer, HEADS)
    return model.train(), tokenizer


def train(options: argparse.Namespace) -> None:
    folder, state_file = options.output_dir, options.output_dir / "state.pt"
    saved = torch.load(state_file) if state_file.exists() else None
    progress = Progress(**saved["progress"]) if saved else Progress()
    set_seed(seed := options.seed + progress.steps)
    model, tokenizer = start_model(options.model)
    earlier = runs_of("starter")["training"]["metrics"] if options.model == STARTER else {}
    objectives, history = Objectives(model, tokenizer, seed), defaultdict(list)
    mixture, mlm_head = objectives.mixture, objectives.pretraining.mlm_head.transform
    parts = [(model.bert, 1.0), (mlm_head, 3.0), *((model.heads[job], rate) for job, rate in HEAD_RATES.items())]
    groups = [{"params": list(part.parameters()), "lr": factor * options.learning_rate} for part, factor in parts]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
    rates = [group["lr"] for group in optimizer.param_groups]
    stateful = {"model": model, "mlm_head": mlm_head, "optimizer": optimizer}
    for name, part in stateful.items() if saved else ():
        part.load_state_dict(saved[name])

    def save() -> None:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        totals = {name: value + earlier.get(name, 0) for name, value in asdict(progress).items()}
        summary = totals | {"seed": options.seed, "hardware": hardware()}
        (folder / "progress.json").write_text(json.dumps(summary), encoding="utf-8")
        states = {name: part.state_dict() for name, part in stateful.items()}
        torch.save(states | {"progress": asdict(progress)}, partial := state_file.with_suffix(".partial"))
        partial.replace(state_file)

    before, started, cpu_started = Progress(**asdict(progress)), time.monotonic(), time.process_time()
    with frozen(model.bert, FROZEN_LAYERS, embeddings=True):
        while (left := 1 - max(progress.minutes / options.max_minutes, progress.sgd_passes / options.passes)) > 0:
            share = min((progress.steps + 1) / WARMUP_STEPS, left / 0.7, 1)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * share
            with torch.autocast("cpu", torch.bfloat16, enabled=options.bf16):
                losses = list(objectives.losses(progress.steps))
            torch.stack([weight * loss for _, weight, loss in losses]).sum().backward()
            parameters = [each for group in optimizer.param_groups for each in group["params"]]
            history["norm"].append(torch.nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True).item())
            optimizer.step()
            optimizer.zero_grad()
            for name, _, loss in losses:
                history[name].append(loss.item())
            last, progress = (
                progress,
                Progress(
                    before.minutes + (time.monotonic() - started) / 60,
                    before.cpu_minutes + (time.process_time() - cpu_started) / 60,
                    progress.steps + 1,
                    before.sgd_passes + mixture.sgd_drawn / len(mixture.sgd.dialogues),
                ),
            )
            if int(progress.minutes) > int(last.minutes):
                shown = asdict(progress) | {name: fmean(history.pop(name)) for name in list(history)}
                print(", ".join(f"{name} {value:.4g}" for name, value in shown.items()), file=sys.stderr, flush=True)
            if progress.minutes // SAVE_MINUTES > last.minutes // SAVE_MINUTES:
                save()
    save()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=BACKBONE, help="todkit:starter goes on from the shipped file")
    parser.add_argument("--output_dir", type=Path, default=Path("runs/starter"))
    parser.add_argument("--max_minutes", type=float, default=360, help="of the clock")
    parser.add_argument("--passes", type=float, default=3, help="over SGD; the rate falls to 0 by the first limit")
    parser.add_argument("--learning_rate", type=float, default=3e-4)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--bf16", action=argparse.BooleanOptionalAction, default=True)
    train(parser.parse_args())


if __name__ == "__main__":
    main()
