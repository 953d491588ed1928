"""Train one system on Synthetic-Persona-Chat, and test its predictor, its perplexity and its dial.

    python -m benchmarks.persona.quality fast --minutes 60
    python -m benchmarks.persona.quality routed --minutes 8 --scored 30 --alphas 0 1
    python -m benchmarks.persona.quality fast --split dev --minutes 3 --model distilbert/distilgpt2 --generated 0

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

from transformers import set_seed

import todkit
from benchmarks.measuring import corpus_path, hardware, limits_on_cpu_time, peak_megabytes
from benchmarks.recording import named_by_arguments, record
from todkit.corpora.io.nodes import Node
from todkit.corpora.loading import read_source
from todkit.corpora.records import Record
from todkit.corpora.splits import draw
from todkit.evaluation.generation import words

TRAINING = "persona-spc/Synthetic-Persona-Chat_test.csv.xz"
# The dev dialogues are new, but their personas are those of the training data. Nearly none of the test personas are.
CONVAI2 = {"dev": "sample_with_cands.txt.xz", "test": "valid_self_original.txt.xz"}
ALPHAS = (0.0, 0.5, 1.0)
BLOCK = 50  # replies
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
    recipe, fast = (todkit.get_recipe("persona", name) for name in (options.system, "fast"))
    # All systems get the tuned optimiser settings and greedy decoding, so that only their form differs.
    own: dict[str, Any] = {"replies": "all", "per_device_eval_batch_size": 4}
    own |= {"max_minutes": options.minutes} if options.minutes else {"max_steps": options.steps}
    args = todkit.PersonaSparseTrainingArguments(
        options.output_dir or f"runs/persona-{options.system}",
        seed=options.seed,
        save_strategy="no",
        overwrite_output_dir=True,
        **{**fast.arguments, **recipe.machine, **own},
    )
    set_seed(options.seed)
    source = args.output_dir if options.skip_training else options.model or str(recipe.backbone)
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(source)
    config = ({} if options.skip_training else recipe.config) | options.config
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(source, tokenizer, **config)
    model.generation_config.update(**fast.generation)
    return todkit.PersonaSparseTrainer(model, args, None, data["train"], data["dev"], tokenizer)


def generated(trainer: Any, dialogues: list[Record], alpha: float | None) -> dict[str, Any]:
    """Figures of the replies at this α."""
    trainer.args.eval_alpha = alpha
    with trainer.accelerator.autocast():
        texts, truths = trainer.write_replies(trainer.build_examples(dialogues, False))
    found, pairs = trainer.score_replies(texts, truths), list(zip(texts, truths, strict=True))
    figures = {name: found[name] for name in SHOWN}
    starts = range(0, max(len(texts) - BLOCK, 0) + 1, BLOCK)  # distinct-2 falls as more text is counted
    blocks = (trainer.score_replies(texts[at : at + BLOCK], truths[at : at + BLOCK]) for at in starts)
    figures["distinct_2_of_50"] = fmean(each["distinct_2"] for each in blocks)
    figures["recited"] = 100 * fmean(recites(text, true.persona["facts"]) for text, true in pairs)
    for name, related in (("rate_where_related", True), ("rate_elsewhere", False)):
        own = (todkit.shows_persona(text, true.persona) for text, true in pairs if true.related == related)
        figures[name] = 100 * fmean(own)
    report = {name: round(value, 1) for name, value in figures.items()}
    print(alpha, report, flush=True)
    return report | {"replies": len(texts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("system", choices=("fast", "routed", "paper"))
    parser.add_argument("--model", help="default: the recipe's backbone")
    parser.add_argument("--steps", type=int, default=200, help="of one dialogue each")
    parser.add_argument("--minutes", type=float, help="in place of --steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=CONVAI2, default="test", help="tune on dev")
    parser.add_argument("--scored", type=int, default=50, help="dialogues of each corpus for perplexity and AUC")
    parser.add_argument("--generated", type=int, default=16, help="dialogues for generation")
    parser.add_argument("--against_mean", action="store_true", help="also write replies at the mean predicted α")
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
        report["peak_megabytes"] = round(peak_megabytes())
        trainer.save_model()
    trainer.args.replies = "assistant"
    corpora = {"spc": data[options.split], "convai2": convai2(options.split, max(options.scored, options.generated))}
    for name, dialogues in corpora.items() if options.scored else ():
        found = trainer.score(dialogues[: options.scored], name)
        report[name] = {key: found[key] for key in KEPT if key in found}
        print(name, report[name], flush=True)
    if count := options.generated:
        dial = {"predicted": None} | {f"{alpha:g}": alpha for alpha in options.alphas}
        report["dial"] = {name: generated(trainer, corpora["convai2"][:count], each) for name, each in dial.items()}
    for name, dialogues in corpora.items() if options.against_mean else ():
        own = report["dial"]["predicted"] if name == "convai2" else generated(trainer, dialogues[:count], None)
        report[name] |= {"predicted": own, "at_mean": generated(trainer, dialogues[:count], report[name]["alpha"])}
    record(named_by_arguments("persona/run"), report, options.seed, hardware(), time.process_time() / 60)


if __name__ == "__main__":
    main()
