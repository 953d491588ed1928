"""PersonaSparse's ablations, under the `routed` recipe from distilgpt2.

    python -m benchmarks.persona.ablations [whole no_attributes ...]

The corpus is Synthetic-Persona-Chat, made persona-sparse as the paper's is: two in three of the training replies that
show their persona are read as context and not learnt. Its personas are only sentences, so those that name a job, a home
or a hobby also become attributes. Every system takes the same steps on the same dialogues.
"""

import argparse
import re
import time
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, cast

from transformers import set_seed

import todkit
from benchmarks.measuring import hardware
from benchmarks.persona.quality import own_splits
from benchmarks.recording import record
from todkit.dialogue import Record
from todkit.tokenization.personas import persona_of

SYSTEMS: dict[str, dict[str, Any]] = {
    "whole": {},
    "no_language_model_loss": {"lm_weight": 0.0},
    "no_attributes": {"attribute_embeddings": False},
    "no_predictor": {"fixed_alpha": 0.5},
}
ATTRIBUTES = {
    "job": r"\bI(?: am|'m| work as) an? ([a-z]+)\.?$",
    "location": r"\bI live (?:in|on|near) (?:an? |the )?([A-Za-z]+(?: [A-Za-z]+)?)\.?$",
    "tags": r"\bI (?:like|love|enjoy) (?:to )?([a-z]+)\.?$",
}
KEPT_SHARE, SCORED, GENERATED = 1 / 3, 30, 6  # of persona-related replies; test dialogues


def with_attributes(dialogue: Record) -> Record:
    personas = {}
    for speaker, persona in cast(dict[str, Any], dialogue["personas"]).items():
        found = {key: re.findall(pattern, "\n".join(persona["facts"]), re.M) for key, pattern in ATTRIBUTES.items()}
        personas[speaker] = persona | {key: values for key, values in found.items() if values}
    return {**dialogue, "personas": personas}


def thinned(dialogue: Record, random: Random) -> Record:
    def is_kept(message: Any) -> bool:
        return (
            not todkit.shows_persona(message["content"], persona_of(dialogue, message)) or random.random() < KEPT_SHARE
        )

    return {**dialogue, "messages": [each if is_kept(each) else {**each, "weight": 0} for each in dialogue["messages"]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("systems", nargs="*", default=list(SYSTEMS))
    parser.add_argument("--steps", type=int, default=100, help="of one dialogue each")
    parser.add_argument("--seed", type=int, default=0)
    options, data, recipe = parser.parse_args(), own_splits(), todkit.get_recipe("persona", "routed")
    random, test = Random(0), list(map(with_attributes, data["test"]))
    train = [thinned(with_attributes(each), random) for each in data["train"][: options.steps]]
    for system in options.systems:
        start, tokenizer = time.process_time(), todkit.PersonaSparseTokenizer.from_pretrained(recipe.backbone)
        set_seed(options.seed)
        model = todkit.PersonaSparseEncoderDecoder.from_backbone(
            recipe.backbone, tokenizer, **recipe.config | SYSTEMS[system]
        )
        model.generation_config.update(**recipe.generation, max_new_tokens=32)
        with TemporaryDirectory() as folder:
            own: dict[str, Any] = {
                "seed": options.seed,
                "max_steps": options.steps,
                "replies": "all",
                "save_strategy": "no",
            }
            args = todkit.PersonaSparseTrainingArguments(
                folder, per_device_eval_batch_size=3, **recipe.arguments | recipe.machine, **own
            )
            trainer = todkit.PersonaSparseTrainer(model, args, train_dataset=train, processing_class=tokenizer)
            trainer.train()
            args.replies, figures = "assistant", {}
            for args.eval_alpha in (None, 0.0, 1.0) if system == "whole" else (None,):
                written = trainer.write_replies(trainer.build_examples(test[:GENERATED], False))
                found = trainer.score(test[:SCORED], "test") | trainer.score_replies(*written)
                name = "own" if args.eval_alpha is None else f"at_{args.eval_alpha:.0f}"
                figures[name] = {key: round(value, 3) for key, value in found.items()} | {"written": len(written[0])}
        shown = figures | {"related_share": round(100 * trainer.persona_related_share, 1)}
        record(f"persona_ablations/{system}", shown, options.seed, hardware(), (time.process_time() - start) / 60)


if __name__ == "__main__":
    main()
