"""PersonaSparse's ablations, on a stack that is small enough to train from scratch on a CPU.

    python benchmarks/persona_ablations.py

The corpus is RealPersonaChat: Japanese small talk in which few replies show the speaker's persona, and each speaker has
attributes. Every system takes the same steps on the same dialogues, with the paper's config but for its one change.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from measuring import hardware
from recording import record
from tasks import Records, read
from transformers import set_seed

import todkit
from todkit.corpora.splits import draw

SHAPE = {"n_layer": 2, "n_embd": 192, "n_head": 3, "max_context_length": 256, "max_reply_length": 48}
NO_DROPOUT = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}  # no dialogue is seen twice in a stage
SYSTEMS: dict[str, dict[str, Any]] = {
    "whole": {},
    "no_language_model": {"pretrained_init": False},
    "no_attributes": {"attribute_embeddings": False},
    "no_predictor": {"fixed_alpha": 0.5},
    "undivided": {"merge_divisor": 1.0},
    "joint": {"routing": "joint"},
}
SCORED, GENERATED = 120, 30  # test dialogues


def trained(model: Any, tokenizer: Any, data: Records, folder: Path, seed: int, **arguments: Any) -> Any:
    usual: dict[str, Any] = {
        "warmup_steps": 0.05,
        "replies": "all",
        "save_strategy": "no",
        "per_device_eval_batch_size": 2,
    }
    args = todkit.PersonaSparseTrainingArguments(str(folder), seed=seed, **usual | arguments)
    trainer = todkit.PersonaSparseTrainer(model, args, train_dataset=data, processing_class=tokenizer)
    trainer.train()
    return trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lm_steps", type=int, default=1200, help="of four pieces of text each")
    parser.add_argument("--steps", type=int, default=300, help="of one dialogue each")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    test, train = draw(read("persona-realpersonachat"), SCORED, 0)
    seed, tokenizer = options.seed, todkit.PersonaSparseTokenizer.from_characters(train)
    with TemporaryDirectory() as name:
        set_seed(seed)
        folder, model = Path(name), todkit.PersonaSparseEncoderDecoder.from_scratch(tokenizer, **SHAPE, **NO_DROPOUT)
        stage = {"stage": "lm", "max_steps": options.lm_steps, "per_device_train_batch_size": 4, "learning_rate": 2e-3}
        trained(model, tokenizer, train, folder / "lm", seed, **stage).save_model()
        for system, change in SYSTEMS.items():
            start = time.process_time()
            set_seed(seed)
            tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(folder / "lm")
            model = todkit.PersonaSparseEncoderDecoder.from_backbone(folder / "lm", tokenizer, **change)
            model.generation_config.update(**todkit.get_recipe("persona").generation)
            stage = {"max_steps": options.steps, "per_device_train_batch_size": 1, "learning_rate": 1e-3}
            trainer = trained(model, tokenizer, train, folder / system, seed, **stage)
            written = trainer.write_replies(trainer.build_examples(test[:GENERATED], False))
            found = trainer.score(test, "test") | trainer.score_replies(*written)
            rounded = {key: round(value, 3) for key, value in found.items()}
            record(f"persona_ablations/{system}", rounded, seed, hardware(), (time.process_time() - start) / 60)


if __name__ == "__main__":
    main()
