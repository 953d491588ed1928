"""`todkit train intent`, `dst`, `acts`, `next-acts` and `response`"""

import argparse
from typing import Any

from ..corpora.candidates import read_candidates
from ..corpora.ontology import read_ontology
from ..modeling_tod.acts import TodBertForDialogueActs
from ..modeling_tod.dst import TodBertForDST
from ..modeling_tod.intent import TodBertForIntentRecognition
from ..modeling_tod.response import TodBertForResponseSelection
from ..modeling_tod.response_index import ResponseIndex
from ..tokenization.todbert import TodBertTokenizer
from ..trainers.arguments import TodBertTaskArguments
from ..trainers.tasks.acts import TodBertActTrainer
from ..trainers.tasks.dst import TodBertDSTTrainer
from ..trainers.tasks.intent import TodBertIntentTrainer
from ..trainers.tasks.response import TodBertResponseTrainer
from .data import training_splits
from .training import build_arguments, describe_run, parse, train_and_report

_TASKS: dict[str, tuple[Any, Any]] = {
    "intent": (TodBertForIntentRecognition, TodBertIntentTrainer),
    "dst": (TodBertForDST, TodBertDSTTrainer),
    "acts": (TodBertForDialogueActs, TodBertActTrainer),
    "next-acts": (TodBertForDialogueActs, TodBertActTrainer),
    "response": (TodBertForResponseSelection, TodBertResponseTrainer),
}
# Fields that the job, the data or training decides, or that only pre-training reads.
_NOT_FLAGS = ("next_acts", "tagged_roles", "labels", "oos_threshold", "dev_share", "mlm_weight", "rcl_weight")


def run(parser: argparse.ArgumentParser, words: list[str], job: str) -> None:
    model_class, trainer_class = _TASKS[job]
    parser.set_defaults(max_eval_dialogues=trainer_class.dev_size)
    options, recipe = parse(parser, words, lambda _: job, model_class.config_class, TodBertTaskArguments, _NOT_FLAGS)
    settings = model_class.config_class(**recipe.config)
    ontology = options.ontology and read_ontology(options.ontology)
    more = {}
    if file := options.candidates:
        more["candidates"] = ResponseIndex.load(file).texts if ResponseIndex.is_in(file) else read_candidates(file)
    splits = training_splits(options, labels_of=lambda record: trainer_class.labels_of(record, settings))
    for name, dialogues in splits._asdict().items():
        if dialogues or name == "train":
            trainer_class.check_labels(dialogues, settings, f"{name} dialogues")
    recipe.arguments["dev_share"] = 0  # that is done
    args = build_arguments(TodBertTaskArguments, recipe, splits)
    tokenizer = TodBertTokenizer.from_pretrained(str(recipe.backbone))
    model = model_class.from_backbone(recipe.backbone, tokenizer, **recipe.config)
    if ontology:
        model.add_values(tokenizer, ontology, new_slots=True)
    data = {"train_dataset": splits.train, "eval_dataset": splits.dev or None}
    trainer = trainer_class(model, args, processing_class=tokenizer, **data, **more)
    describe_run(trainer, options)
    train_and_report(trainer, splits, before=False)
