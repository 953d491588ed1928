"""`todkit train` for a task of TOD-BERT"""

import argparse

from ..corpora.candidates import read_candidates
from ..corpora.ontology import read_ontology
from ..jobs import Job
from ..modeling_tod.response_index import ResponseIndex
from .data import training_splits
from .training import build_arguments, parse, start_from_backbone, train_and_report

# Fields that the job, the data or training decides, or that only pre-training reads.
_NOT_FLAGS = ("next_acts", "tagged_roles", "labels", "oos_threshold", "dev_share", "mlm_weight", "rcl_weight")


def train(parser: argparse.ArgumentParser, words: list[str], job: Job) -> None:
    trainer_class = job.trainer()
    parser.set_defaults(max_eval_dialogues=trainer_class.dev_size)
    options, recipe = parse(parser, words, job, _NOT_FLAGS)
    settings = job.config()(**recipe.config)
    ontology = options.ontology and read_ontology(options.ontology)
    more = {}
    if file := options.candidates:
        more["candidates"] = ResponseIndex.load(file).texts if ResponseIndex.is_in(file) else read_candidates(file)
    splits = training_splits(options, labels_of=lambda record: trainer_class.labels_of(record, settings))
    for name, dialogues in splits._asdict().items():
        if dialogues or name == "train":
            trainer_class.check_labels(dialogues, settings, f"{name} dialogues")
    recipe.arguments["dev_share"] = 0  # that is done
    args = build_arguments(job, recipe, splits)
    model, tokenizer = start_from_backbone(job, recipe)
    if ontology:
        model.add_values(tokenizer, ontology, new_slots=True)
    train_and_report(job, model, tokenizer, args, splits, options, before=False, **more)
