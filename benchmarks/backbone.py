"""Pre-train on public corpora with `todkit pretrain`'s recipe. `study.py` then measures what that gains.

    python benchmarks/backbone.py [--max_minutes 120] [--output_dir runs/backbone]

The corpora come from the folder that TODKIT_DATA names, and without it are downloaded by name. A run that was stopped
goes on, and one that has finished is left alone.
"""

import argparse
import json
import os
import re
import shutil
import time
from itertools import chain
from pathlib import Path

from measuring import corpus_path, hardware, limits_on_cpu_time
from recording import record
from tasks import TENTH, Benchmark, Records
from transformers import set_seed

import todkit
from todkit.corpora.records import to_record
from todkit.corpora.splits import without_overlap
from todkit.trainers.output_folder import whole_checkpoints

FOLDER = Path("runs/backbone")
SEED = 42
# MultiWOZ counts twice: of the large corpora it alone was written freely, and not reworded from a simulator's outline.
LOCAL = ("sgd/train", "multiwoz22/text", "multiwoz22/text", "taskmaster/TM-4-2024", "woz2")
BY_NAME = ("sgd", "multiwoz", "multiwoz", "taskmaster", "woz")
OTHER_SUBJECTS = "persona-topicalchat"
CREDIT = [
    "Schema-Guided Dialogue (Rastogi et al. 2020, CC BY-SA 4.0)",
    "MultiWOZ (Budzianowski et al. 2018, CC BY 4.0)",
    "Taskmaster (Google LLC, CC BY 4.0)",
    "WOZ 2.0 (Wen et al. 2017, Apache-2.0)",
    "and, as anchors, Topical-Chat (Gopalakrishnan et al. 2019, CDLA-Sharing-1.0)",
]


def pretraining_data() -> Benchmark:
    """The training split of every corpus, less each dialogue that also occurs in a dev or test set."""
    sources, held_out = list(BY_NAME), list[Records]()
    if "TODKIT_DATA" in os.environ:
        sources = list(map(corpus_path, LOCAL))
        held_out = [todkit.load_dialogues(corpus_path(f"multiwoz21/{name}.json.xz")) for name in ("val", "test")]
    records = [each for source in sources for each in todkit.load_dialogues(source)]
    train = [each for each in records if each["split"] in (None, "train")]
    others = (each for each in records if each["split"] not in (None, "train"))
    dev = list(held_out[0] if held_out else todkit.load_dialogues("multiwoz", "dev"))[TENTH:]
    unseen = without_overlap(train, chain(others, *held_out))
    texts = ([{key: turn[key] for key in ("role", "content")} for turn in each["messages"]] for each in unseen)
    return Benchmark("pretrain", list(map(to_record, texts)), dev, [])


def other_subjects() -> list[str]:
    """Sentences of small talk about films, sport and science. No benchmark here takes its test set from them."""
    talks = todkit.load_dialogues(corpus_path(OTHER_SUBJECTS) if "TODKIT_DATA" in os.environ else "topical-chat")
    turns = (turn["content"] for each in talks for turn in each["messages"])
    return [sentence for turn in turns for sentence in re.split(r"(?<=[.!?])\s+", turn) if sentence.count(" ") > 2]


def build(options: argparse.Namespace, data: Benchmark) -> todkit.TodBertPreTrainer:
    recipe = todkit.get_recipe("pretrain", options.recipe)
    own = {"max_minutes": options.max_minutes, "hub_model_id": options.hub_model_id, "save_total_limit": 1}
    args = todkit.TodBertTrainingArguments(
        str(options.output_dir), save_steps=200, seed=SEED, **recipe.arguments | own | options.arguments
    )
    set_seed(SEED)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(str(recipe.backbone))
    model = todkit.TodBertForPreTraining.from_backbone(
        str(recipe.backbone), tokenizer, **recipe.config | options.config
    )
    texts = other_subjects() if model.config.anchor_weight else []
    return todkit.TodBertPreTrainer(model, args, None, data.train, data.dev, tokenizer, anchor_texts=texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output_dir", type=Path, default=FOLDER)
    parser.add_argument("--max_minutes", type=float, default=120)
    parser.add_argument("--hub_model_id", help="the name that the model card's example loads")
    parser.add_argument("--recipe", choices=("fast", "paper"), default="fast")
    parser.add_argument("--config", type=json.loads, default={}, help="config fields, as JSON")
    parser.add_argument("--arguments", type=json.loads, default={}, help="training arguments, as JSON")
    options = parser.parse_args()
    if ((folder := options.output_dir) / "README.md").is_file():
        print(f"{folder} is finished. Delete it to build it again.")
        return
    trainer = build(options, data := pretraining_data())
    with limits_on_cpu_time():
        trainer.train(resume_from_checkpoint=bool(whole_checkpoints(folder)))
    trainer.save_model()
    dev = trainer.score(data.dev, "eval")
    trainer.create_model_card(language="en", dataset=CREDIT, recipe=options.recipe)
    for checkpoint in folder.glob("checkpoint-*"):
        shutil.rmtree(checkpoint)
    state = trainer.state
    metrics = {"dialogues": len(data.train), "steps": state.global_step, "epochs": round(state.epoch, 2), "dev": dev}
    record(f"backbone/{folder.name}", metrics, SEED, hardware(), time.process_time() / 60)


if __name__ == "__main__":
    main()
