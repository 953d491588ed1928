"""Train on a persona-sparse blend and test the dial on ConvAI2, for one of three systems.

Training data is Synthetic-Persona-Chat's test file (its valid file shares ConvAI2's personas) and Topical-Chat, with
the turns of both speakers as replies. Every system sees the same dialogues in the same order.

    python benchmarks/persona_quality.py fast
    python benchmarks/persona_quality.py concatenation
    python benchmarks/persona_quality.py paper
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import concatenation
from measuring import corpus_path, hardware
from recording import minutes_so_far, named_by_arguments, record
from transformers import set_seed

import todkit
from todkit.corpora.io.nodes import Node
from todkit.corpora.loading import read_source
from todkit.corpora.records import Record
from todkit.corpora.splits import draw
from todkit.evaluation.generation import words

TRAINING = ("persona-spc/Synthetic-Persona-Chat_test.csv.xz", "persona-topicalchat")
# The dev dialogues are new, but their personas are those of the training data. Nearly none of the test personas are.
HELD_OUT = {"dev": "sample_with_cands.txt.xz", "test": "valid_both_original_no_cands.txt.xz"}
SHOWN = ("f1", "bleu", "distinct_1", "distinct_2", "persona_rate", "chance_persona_rate")


def as_typed(text: str) -> str:
    """ConvAI2 is lower case with spaced punctuation. Left so, perplexity would mostly measure that."""
    text = re.sub(r" +([.,!?])", r"\1", text)
    return re.sub(r"(?:^|(?<=[.!?] ))[a-z]|\bi\b", lambda match: match[0].upper(), text)


def held_out(split: str, count: int) -> list[Record]:
    return [
        {
            "id": None,
            "split": None,
            "personas": {
                "assistant": {
                    "facts": [as_typed(fact) for fact in Node(each["personas"])["assistant"]["facts"].texts()]
                }
            },
            "messages": [message | {"content": as_typed(message["content"])} for message in each["messages"]],
        }
        for each in draw(read_source(corpus_path(f"persona-convai2/{HELD_OUT[split]}")), count, seed=0)[0]
    ]


def recites(reply: str, facts: list[str]) -> bool:
    """Whether the reply shows one persona sentence, and four fifths of its words are that sentence's."""
    said, shown = words(reply), (fact for fact in facts if todkit.shows_persona(reply, {"facts": [fact]}))
    return any(sum(word in words(fact) for word in said) >= 0.8 * len(said) for fact in shown)


def build(options: argparse.Namespace) -> Any:
    is_baseline = options.system == "concatenation"
    recipe, fast = (todkit.get_recipe("persona", name) for name in ("fast" if is_baseline else options.system, "fast"))
    # All systems get the tuned optimiser settings and greedy decoding, so that only their form differs.
    arguments = fast.arguments | {"replies": "all", "stage": "lm" if is_baseline else "persona"} | options.arguments
    args = todkit.PersonaSparseTrainingArguments(
        options.output_dir or f"runs/persona-{options.system}",
        max_steps=options.steps,
        seed=options.seed,
        save_strategy="no",
        per_device_eval_batch_size=4,
        **arguments,
    )
    set_seed(options.seed)
    source = args.output_dir if options.skip_training else str(recipe.backbone)
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(source)
    fresh = recipe.config | (concatenation.CONFIG if is_baseline else {})
    config = ({} if options.skip_training else fresh) | options.config
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(source, tokenizer, **config)
    model.generation_config.update(**fast.generation)
    data = [each for name in TRAINING for each in read_source(corpus_path(name))]
    trainer = concatenation.ConcatenationTrainer if is_baseline else todkit.PersonaSparseTrainer
    return trainer(model, args, train_dataset=data, processing_class=tokenizer)


def generation_figures(trainer: Any, dialogues: list[Record], alpha: float | None) -> dict[str, float]:
    trainer.args.eval_alpha = alpha
    texts, references = trainer.write_replies(trainer.build_examples(dialogues, False))
    print(f"α = {alpha}: {references[0].persona['facts']}", *texts[:4], sep="\n    ", flush=True)
    Path(trainer.args.output_dir, f"replies-{alpha}.json").write_text(json.dumps(texts, indent=0))
    scores = trainer.score_replies(texts, references)
    recited = sum(recites(text, reply.persona["facts"]) for text, reply in zip(texts, references, strict=True))
    return {name: round(scores[name], 1) for name in SHOWN} | {"recited": round(100 * recited / len(texts), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("system", choices=("fast", "paper", "concatenation"))
    parser.add_argument("--steps", type=int, default=200, help="of one dialogue each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=HELD_OUT, default="test", help="tune on dev")
    parser.add_argument("--scored", type=int, default=100, help="dialogues for perplexity")
    parser.add_argument("--generated", type=int, default=40, help="dialogues for generation")
    parser.add_argument("--config", type=json.loads, default={}, help="config fields, as JSON")
    parser.add_argument("--arguments", type=json.loads, default={}, help="training arguments, as JSON")
    parser.add_argument("--output_dir")
    parser.add_argument("--skip_training", action="store_true", help="evaluate the checkpoint in the output folder")
    options = parser.parse_args()

    trainer = build(options)
    report: dict[str, Any] = {}
    if not options.skip_training:
        report |= {"steps": options.steps, "minutes": round(trainer.train().metrics["train_runtime"] / 60, 1)}
        trainer.save_model()

    trainer.args.stage, trainer.args.replies = "persona", "assistant"
    dialogues = held_out(options.split, options.scored)
    own = trainer.evaluate(dialogues)
    shifted = zip(dialogues, dialogues[1:] + dialogues[:1], strict=True)
    swapped = trainer.evaluate([each | {"personas": other["personas"]} for each, other in shifted])
    kept = ("replies", "perplexity", "related_perplexity", "alpha", "predictor_auc")
    report |= {name: round(own[f"eval_{name}"], 3) for name in kept if f"eval_{name}" in own}
    report["swapped_perplexity"] = round(swapped["eval_perplexity"], 3)
    if options.generated:
        for alpha in (None,) if options.system == "concatenation" else (0.0, 0.5, 1.0, None):
            name = "generated" if alpha is None else f"generated_at_{alpha}"
            report[name] = generation_figures(trainer, dialogues[: options.generated], alpha)
    record(named_by_arguments("persona/dial"), report, options.seed, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
