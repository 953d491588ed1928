"""Time PersonaSparse's training and decoding, as ratios within one run.

Training: whole steps with each dialogue read once, against the same model, objective and optimiser given one example
for each reply, in batches whose padding is computed. Decoding: cached greedy `generate`, against the stock
backbone with the persona and the context as its prompt. Both include reading the prompt.

    python -m benchmarks.speed.persona [--recipe paper]
"""

import argparse
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import torch
from transformers import AutoModelForCausalLM

import todkit
from benchmarks.measuring import DEVICE, corpus_path, hardware, now
from benchmarks.recording import minutes_so_far, named_by_arguments, record
from todkit.corpora.loading import read_source
from todkit.corpora.splits import draw
from todkit.trainers.data.examples import Batch
from todkit.trainers.data.persona_examples import Passage, ReplyExamples

REPLIES_IN_A_BATCH = 8
NEW_TOKENS = 32


def alone(passage: Passage) -> list[list[Passage]]:
    """Each reply as an example of its own, with just its context."""
    singles = []
    for reply in passage.replies:
        starts = accumulate((len(turn.ids) for turn in passage.turns), initial=0)
        left = ((turn, reply.context_length - start) for turn, start in zip(passage.turns, starts, strict=False))
        singles.append([Passage([turn._replace(ids=turn.ids[:room]) for turn, room in left if room > 0], [reply])])
    return singles


def with_padding_computed(batch: Batch) -> Batch:
    """The batch as a padded model computes it: a persona for each reply, and every position of every row."""
    personas = batch["persona_input_ids"][batch["reply_personas"]]
    full = {
        "attention_mask": torch.ones_like(batch["input_ids"]),
        "persona_input_ids": personas,
        "persona_attention_mask": torch.ones_like(personas),
        "reply_personas": torch.arange(len(personas)),
        "labels": batch["labels"].clamp(min=0),
    }
    return batch | full


def seconds_to_train(model: Any, optimizer: Any, steps: list[list[Batch]]) -> float:
    start = now()
    for batches in steps:
        for batch in batches:
            model(**{name: rows.to(DEVICE) for name, rows in batch.items()}).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return now() - start


def training_figures(model: Any, examples: ReplyExamples) -> dict[str, float]:
    """Both sides take one optimiser step for each dialogue."""
    drawn = [examples[0, index] for index in range(len(examples))]
    once, padded = [[examples.collate([dialogue])] for dialogue in drawn], []
    for dialogue in drawn:
        singles = [single for passage in dialogue for single in alone(passage)]
        groups = (singles[start : start + REPLIES_IN_A_BATCH] for start in range(0, len(singles), REPLIES_IN_A_BATCH))
        padded.append([with_padding_computed(examples.collate(group)) for group in groups])
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=0, fused=True)
    seconds_to_train(model, optimizer, once[:1])  # warms up
    replies = sum(len(step[0]["labels"]) for step in once)
    ours, theirs = (replies / seconds_to_train(model, optimizer, steps) for steps in (once, padded))
    return {"replies_per_second": ours, "padded_replies_per_second": theirs, "training_ratio": ours / theirs}


def decoding_figures(model: Any, stock: Any, inputs: Any, repeats: int = 5) -> dict[str, float]:
    options = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "do_sample": False, "num_beams": 1}
    prompt = torch.cat([inputs["persona_input_ids"], inputs["input_ids"]], 1).clamp(max=stock.config.vocab_size - 1)

    def rate(generate: Callable[[], Any]) -> float:
        start = now()
        generate()
        return NEW_TOKENS / (now() - start)

    sides = (
        lambda: model.eval().generate(**inputs, **options),
        lambda: stock.generate(prompt, attention_mask=torch.ones_like(prompt), pad_token_id=0, **options),
    )
    ours, theirs = torch.tensor([[rate(side) for side in sides] for _ in range(repeats)]).median(0).values.tolist()
    figures = {"tokens_per_second": ours, "stock_tokens_per_second": theirs, "decoding_ratio": ours / theirs}
    return {"prompt_tokens": prompt.shape[1]} | figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--recipe", choices=("fast", "paper"), default="fast")
    parser.add_argument("--data", help="default: Synthetic-Persona-Chat's test file under TODKIT_DATA")
    parser.add_argument("--replies", choices=("assistant", "all"), default="assistant")
    parser.add_argument("--dialogues", type=int, default=1)
    parser.add_argument("--model", help="default: the recipe's backbone")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    source = options.data or corpus_path("persona-spc/Synthetic-Persona-Chat_test.csv.xz")
    dialogues = draw(read_source(source), options.dialogues, options.seed)[0]
    recipe = todkit.get_recipe("persona", options.recipe)
    name = options.model or str(recipe.backbone)
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(name)
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(name, tokenizer, **recipe.config).to(DEVICE)
    opening = dialogues[0] | {"messages": dialogues[0]["messages"][:9]}
    inputs = tokenizer.encode_dialogue(opening, return_tensors="pt").to(DEVICE)
    figures = decoding_figures(
        model, AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(DEVICE), inputs
    )
    with_lm = bool(model.config.lm_weight)
    figures |= training_figures(
        model, ReplyExamples(dialogues, tokenizer, todkit.shows_persona, options.replies, with_lm)
    )
    settings = {"recipe": options.recipe, "dialogues": len(dialogues)}
    metrics = settings | {name: round(value, 2) for name, value in figures.items()}
    record(named_by_arguments("speed/persona"), metrics, options.seed, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
