"""Train one system on Synthetic-Persona-Chat, and test its predictor, its perplexity and its dial.

    python benchmarks/persona_quality.py fast
    python benchmarks/persona_quality.py concatenation
    python benchmarks/persona_quality.py fast --split dev --minutes 3 --model distilbert/distilgpt2 --generated 0

Training data is that corpus's test file, as its valid file shares ConvAI2's personas. The turns of both speakers are
replies, and every system sees the same dialogues in the same order. It is scored on dialogues held out from that file,
and on ConvAI2.
"""

import argparse
import json
import re
import time
from statistics import fmean
from typing import Any

import concatenation
from measuring import corpus_path, hardware, limits_on_cpu_time
from recording import named_by_arguments, record
from transformers import set_seed

import todkit
from todkit.corpora.io.nodes import Node
from todkit.corpora.loading import read_source
from todkit.corpora.records import Record
from todkit.corpora.splits import draw
from todkit.evaluation.generation import words

TRAINING = "persona-spc/Synthetic-Persona-Chat_test.csv.xz"
# The dev dialogues are new, but their personas are those of the training data. Nearly none of the test personas are.
CONVAI2 = {"dev": "sample_with_cands.txt.xz", "test": "valid_self_original.txt.xz"}
ALPHAS = (0.0, 0.25, 0.5, 0.75, 1.0)
SHOWN = ("convai2_f1", "distinct_2", "persona_rate", "chance_persona_rate")
KEPT = ("replies", "perplexity", "word_perplexity", "alpha", "predictor_auc")


def as_typed(text: str) -> str:
    """ConvAI2 is lower case with spaced punctuation. Left so, perplexity would mostly measure that."""
    text = re.sub(r" +([.,!?])", r"\1", text)
    return re.sub(r"(?:^|(?<=[.!?] ))[a-z]|\bi\b", lambda match: match[0].upper(), text)


def convai2(split: str, count: int) -> list[Record]:
    dialogues = list(draw(read_source(corpus_path(f"persona-convai2/{CONVAI2[split]}")), count, seed=0)[0])
    for each in dialogues:
        facts = Node(each["personas"])["assistant"]["facts"].texts()
        each["personas"] = {"assistant": {"facts": list(map(as_typed, facts))}}
        for message in each["messages"]:
            message["content"] = as_typed(message["content"])
            message["candidates"] = list(map(as_typed, message.get("candidates", ())))
    return dialogues


def own_splits() -> dict[str, list[Record]]:
    held, train = draw(read_source(corpus_path(TRAINING)), 140, seed=0)
    return {"train": list(train), "dev": list(held)[:40], "test": list(held)[40:]}


def recites(reply: str, facts: list[str]) -> bool:
    """Whether the reply shows one persona sentence, and four fifths of its words are that sentence's."""
    said, shown = words(reply), (fact for fact in facts if todkit.shows_persona(reply, {"facts": [fact]}))
    return any(sum(word in words(fact) for word in said) >= 0.8 * len(said) for fact in shown)


def build(options: argparse.Namespace, data: dict[str, list[Record]]) -> Any:
    is_baseline = options.system == "concatenation"
    recipe, fast = (todkit.get_recipe("persona", name) for name in ("fast" if is_baseline else options.system, "fast"))
    # All systems get the tuned optimiser settings and greedy decoding, so that only their form differs.
    own: dict[str, Any] = {
        "replies": "all",
        "stage": "lm" if is_baseline else "persona",
        "per_device_eval_batch_size": 4,
    }
    own |= {"max_minutes": options.minutes} if options.minutes else {"max_steps": options.steps}
    args = todkit.PersonaSparseTrainingArguments(
        options.output_dir or f"runs/persona-{options.system}",
        seed=options.seed,
        save_strategy="no",
        overwrite_output_dir=True,
        **{**fast.arguments, **fast.machine, **own},
    )
    set_seed(options.seed)
    source = args.output_dir if options.skip_training else options.model or str(recipe.backbone)
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(source)
    fresh = recipe.config | (concatenation.CONFIG if is_baseline else {})
    config = ({} if options.skip_training else fresh) | options.config
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(source, tokenizer, **config)
    model.generation_config.update(**fast.generation)
    trainer = concatenation.ConcatenationTrainer if is_baseline else todkit.PersonaSparseTrainer
    return trainer(model, args, None, data["train"], data["dev"], tokenizer)


def generated(trainer: Any, dialogues: list[Record], alpha: float | None) -> dict[str, Any]:
    """Figures of the replies at this α."""
    trainer.args.eval_alpha = alpha
    with trainer.accelerator.autocast():
        texts, truths = trainer.write_replies(trainer.build_examples(dialogues, False))
    found, pairs = trainer.score_replies(texts, truths), list(zip(texts, truths, strict=True))
    figures = {name: found[name] for name in SHOWN}
    figures["recited"] = 100 * fmean(recites(text, true.persona["facts"]) for text, true in pairs)
    for name, related in (("rate_where_related", True), ("rate_elsewhere", False)):
        own = (todkit.shows_persona(text, true.persona) for text, true in pairs if true.related == related)
        figures[name] = 100 * fmean(own)
    report = {name: round(value, 1) for name, value in figures.items()}
    print(alpha, report, flush=True)
    return report | {"replies": len(texts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("system", choices=("fast", "routed", "paper", "concatenation"))
    parser.add_argument("--name", help="of the result, as table/run (default: made of the arguments)")
    parser.add_argument("--model", help="default: the recipe's backbone")
    parser.add_argument("--steps", type=int, default=200, help="of one dialogue each")
    parser.add_argument("--minutes", type=float, help="in place of --steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=CONVAI2, default="test", help="tune on dev")
    parser.add_argument("--scored", type=int, default=100, help="dialogues of each corpus for perplexity and AUC")
    parser.add_argument("--generated", type=int, default=25, help="dialogues for generation")
    parser.add_argument("--ranked", type=int, default=0, help="dialogues of ConvAI2 for hits@1")
    parser.add_argument("--alphas", type=float, nargs="*", default=ALPHAS, help="besides the predicted one")
    parser.add_argument("--config", type=json.loads, default={}, help="config fields, as JSON")
    parser.add_argument("--output_dir")
    parser.add_argument("--skip_training", action="store_true", help="evaluate the checkpoint in the output folder")
    options = parser.parse_args()

    trainer, report = build(options, data := own_splits()), dict[str, Any]()
    if not options.skip_training:
        start = time.process_time()
        with limits_on_cpu_time():
            report |= {"steps": trainer.train().global_step, "minutes": round((time.process_time() - start) / 60, 1)}
        trainer.save_model()
    trainer.args.stage, trainer.args.replies = "persona", "assistant"
    corpora = {"spc": data[options.split], "convai2": convai2(options.split, max(options.scored, options.generated))}
    for name, dialogues in corpora.items() if options.scored else ():
        found = trainer.score(dialogues[: options.scored], name)
        report[name] = {key: found[key] for key in KEPT if key in found}
        print(name, report[name], flush=True)
    if options.ranked:
        with trainer.accelerator.autocast():
            report |= trainer.rank_candidates(trainer.build_examples(corpora["convai2"][: options.ranked], False))
    if count := options.generated:
        for alpha in (None, *options.alphas) if options.system != "concatenation" else (None,):
            report[f"convai2_at_{alpha}".removesuffix("_at_None") + "_replies"] = generated(
                trainer, corpora["convai2"][:count], alpha
            )
        if options.system == "fast":
            report["spc_replies"] = generated(trainer, corpora["spc"][:count], None)
    record(
        options.name or named_by_arguments("persona/run"), report, options.seed, hardware(), time.process_time() / 60
    )


if __name__ == "__main__":
    main()
