"""`todkit pretrain` and `todkit train`: flags over a recipe, and a run that is scored before and after."""

import argparse
import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import cast

import torch
from accelerate.utils import DynamoBackend
from huggingface_hub.utils import validate_repo_id
from transformers import PreTrainedModel, PreTrainedTokenizerBase, Trainer, TrainingArguments, get_scheduler, set_seed
from transformers.integrations import get_reporting_integration_callbacks

from ..configuration.checks import own_fields
from ..configuration.multitask import HEAD_CONFIGS, check_head_names
from ..corpora.candidates import read_candidates
from ..corpora.division import Splits
from ..corpora.ontology import read_ontology
from ..corpora.splits import Records
from ..dialogue import Json
from ..errors import DataError, UsageError
from ..jobs import JOBS, Job
from ..loading import check_model_name, opening
from ..modeling_tod.response_index import ResponseIndex
from ..pipelines.schemas import read_schema
from ..trainers.arguments import Default
from ..trainers.earlier_recipes import recipe_to_resume
from ..trainers.further import recipe_for_checkpoint
from ..trainers.last_stage import BEFORE_LAST_STAGE
from ..trainers.output_folder import check_output_folder
from ..trainers.recipes import get_recipe
from .data import anchor_texts, training_splits
from .field_flags import add_field_flags

logger = logging.getLogger(__name__)

# Fields that the backbone, the tokenizer or the recipe decides.
_NOT_FLAGS = {
    *("vocab_size", "attribute_vocab_size", "type_vocab_size", "tie_word_embeddings", "is_encoder_decoder"),
    *("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "max_position_embeddings"),
    *("hidden_act", "activation_function", "format_version", "batch_size_range", "reply_opening_length"),
    *(f"{kind}_token_id" for kind in ("usr", "sys", "pad", "bos", "eos", "decoder_start")),
}
# Fields that a task, its data or its training decides, or that only pre-training reads.
_NOT_TASK_FLAGS = (
    *("next_acts", "tagged_roles", "labels", "oos_threshold", "dev_share"),
    *("mlm_weight", "rcl_weight", "anchor_weight"),
)


def arguments_from_flags(job: Job, **values: object) -> TrainingArguments:
    build: Callable[..., TrainingArguments] = job.trainer().arguments_class
    try:
        _try_out(args := build(**values))
    except UsageError:
        raise
    except (ValueError, TypeError, KeyError, ImportError, RuntimeError) as error:
        raise UsageError(f"The training flags cannot be used. {type(error).__name__}: {str(error).strip()}") from error
    return args


def _try_out(args: TrainingArguments) -> None:
    """Have the libraries read the arguments that they would otherwise check only once training starts."""
    if not args.optim_target_modules:  # those need the model
        optimizer_class, settings = Trainer.get_optimizer_cls_and_kwargs(args)
        optimizer = optimizer_class([torch.zeros(2, 2, requires_grad=True)], **settings)
        get_scheduler(args.lr_scheduler_type, optimizer, 1, 10**9, dict(args.lr_scheduler_kwargs or {}))
    for callback in get_reporting_integration_callbacks(args.report_to):
        callback()
    DynamoBackend((args.torch_compile_backend or "no").upper())
    validate_repo_id(args.hub_model_id or "unset")
    args.get_process_log_level()


def scores(trainer: Trainer, dialogues: Records, prefix: str) -> dict[str, float]:
    """A trainer's metrics, without the prefix and the timings."""
    metrics = trainer.evaluate(dialogues, metric_key_prefix=prefix)
    return {
        name.removeprefix(f"{prefix}_"): round(value, 4)
        for name, value in metrics.items()
        if name.startswith(prefix) and not name.endswith(("_runtime", "_per_second"))
    }


class _Run:
    """A job's recipe with the flags laid over it."""

    def __init__(
        self, parser: argparse.ArgumentParser, words: list[str], job: Job, not_flags: Iterable[str] = ()
    ) -> None:
        hidden, config_class, arguments_class = {*_NOT_FLAGS, *not_flags}, job.config(), job.trainer().arguments_class
        arguments = add_field_flags(parser, arguments_class, {each.name for each in fields(arguments_class)} - hidden)
        config = add_field_flags(parser, config_class, set(own_fields(config_class)) - hidden)
        self.job, self.options = job, parser.parse_intermixed_args(words)
        given = vars(self.options)
        recipe = get_recipe("lm-from-scratch" if job.name == "lm" and not given["model"] else job.name, given["recipe"])
        recipe.arguments.update(recipe.machine)
        overwrite, resume = bool(given.get("overwrite_output_dir")), given.get("resume_from_checkpoint")
        if (start := check_output_folder(given["output_dir"], overwrite, resume)) and given["recipe"] == "fast":
            recipe = recipe_to_resume(job.name, recipe, start, given)
        if given["model"] and given["recipe"] == "fast":
            check_model_name(given["model"])
            with opening(given["model"]):
                recipe = recipe_for_checkpoint(job, recipe, given["model"])
        if given.get("max_minutes"):  # the time that was asked for replaces the recipe's length
            recipe.arguments.pop("num_train_epochs", None)
        if "num_train_epochs" in given:
            recipe.arguments.pop("min_steps", None)
        if "per_device_train_batch_size" in given:
            recipe.arguments.pop("batch_size_range", None)
        self.backbone, self.generation = given["model"] or recipe.backbone or "", recipe.generation
        self.config = recipe.config | {name: given[name] for name in given if name in config}
        self.arguments = {"output_dir": given["output_dir"], "save_total_limit": Default(2), **recipe.arguments}
        self.arguments |= {name: given[name] for name in given if name in arguments}
        check_model_name(self.backbone)
        logger.info(
            "Recipe %s, from %s. --recipe and --model choose others.", given["recipe"], self.backbone or "scratch"
        )

    def prepare(self, splits: Splits) -> None:
        """Build the training arguments for this data. Also seeds the generators, as the model is built next."""
        if "eval_steps" in self.arguments:
            self.arguments.setdefault("eval_strategy", "steps")
        if not splits.dev:
            if self.arguments.pop("early_stopping_patience", None):
                logger.warning("Early stopping is off, as it needs held-out dialogues.")
            self.arguments.pop("eval_strategy", None)
        self.splits, self.args = splits, arguments_from_flags(self.job, **self.arguments)
        set_seed(self.args.seed)

    def from_backbone(self) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
        with opening(self.backbone):
            tokenizer = self.job.tokenizer().from_pretrained(self.backbone)
            return self.job.model().from_backbone(self.backbone, tokenizer, **self.config), tokenizer

    def train(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, before: bool = True, **more: list[str]
    ) -> None:
        """Train, save, and print one JSON object with the held-out metrics after, and perhaps `before`."""
        dev, test, args = self.splits.dev, self.splits.test, self.args
        trainer = self.job.trainer()(model, args, None, self.splits, None, tokenizer, **more)
        sources = [Path(source).name for source in self.options.data] or ["todkit's sample of model-written dialogues"]
        trainer.card_details |= {"dataset": sources, "recipe": self.options.recipe}  # the card names no folders
        held_out = {name: data for name, data in (("dev", dev), ("test", test)) if data}
        report: dict[str, dict[str, dict[str, float]]] = {name: {} for name in held_out}

        def score(moment: str) -> None:
            for name, dialogues in held_out.items():
                report[name][moment] = scores(trainer, dialogues, f"{name}_{moment}")

        if before and not args.resume_from_checkpoint:
            score("before")
        minutes = trainer.train().metrics["train_runtime"] / 60
        trainer.save_model(_internal_call=True)  # safe on disk before anything else can fail
        score("after")
        trainer.save_state()
        logger.info("Saved to %s.", args.output_dir)
        if trainer.is_world_process_zero():
            run = {"output_dir": args.output_dir, "steps": trainer.state.global_step, "minutes": round(minutes, 2)}
            run |= {"dev_figures": BEFORE_LAST_STAGE.removeprefix("dev, ")} if trainer.held_out_metrics else {}
            print(json.dumps(run | report), flush=True)
        if args.push_to_hub:
            trainer.push_to_hub()


def pretrain(parser: argparse.ArgumentParser, words: list[str], job: Job = JOBS["pretrain"]) -> None:
    run = _Run(parser, words, job)
    texts = anchor_texts(run.options)
    run.prepare(training_splits(run.options))
    run.train(*run.from_backbone(), anchor_texts=texts)


def train(parser: argparse.ArgumentParser, words: list[str]) -> None:
    # The job decides which flags exist, so it is found before they are parsed. A flag's value may look like one.
    is_value = [False, *(word.startswith("--") and "=" not in word for word in words)]
    named = sorted((is_value[place], place, word) for place, word in enumerate(words) if word in JOBS)
    job = JOBS[named[0][2] if named else parser.parse_args(words).job]
    for flag, owner in {flag: each.name for each in reversed(JOBS.values()) for flag in each.training_flags}.items():
        if flag not in job.training_flags and any(word.partition("=")[0] == f"--{flag}" for word in words):
            raise UsageError(f"--{flag} is for `train {owner}`, not `train {job.name}`.")
    job.command()(parser, words, job)


def _schema_settings(run: _Run) -> dict[str, Json]:
    """`--schema` asks for the schema head."""
    given, settings = vars(run.options), dict[str, Json]()
    if given["schema"]:
        try:
            settings = {"head": "schema", "schema": cast(Json, read_schema(*given["schema"]))}
        except DataError as error:
            hint = " Every file after --schema is read as one, so put DATA before it." * (not given["data"])
            raise DataError(f"{error}{hint}") from None
    return settings | ({"head": given["head"]} if "head" in given else {})


def _task_run(parser: argparse.ArgumentParser, words: list[str], job: Job, not_flags: Iterable[str]) -> _Run:
    parser.set_defaults(max_eval_dialogues=job.trainer().dev_size)
    return _Run(parser, words, job, (*_NOT_TASK_FLAGS, *not_flags))


def _train_on(run: _Run, splits: Splits, prepare: Callable[[PreTrainedModel, PreTrainedTokenizerBase], None]) -> None:
    """Check the labels, build the model, `prepare` it, give it what the flags and files add, and train."""
    options, settings, more = run.options, run.job.config()(**run.config), {}
    ontology = options.ontology and read_ontology(options.ontology)
    if file := options.candidates:
        more["candidates"] = ResponseIndex.load(file).texts if ResponseIndex.is_in(file) else read_candidates(file)
    for name, dialogues in (("train", splits.train), ("dev", splits.dev), ("test", splits.test)):
        if dialogues or name == "train":
            run.job.trainer().check_labels(dialogues, settings, f"{name} dialogues")
    run.prepare(splits)
    model, tokenizer = run.from_backbone()
    prepare(model, tokenizer)
    if ontology:
        model.add_values(tokenizer, ontology, new_slots=True)
    run.train(model, tokenizer, False, **more)


def train_task(parser: argparse.ArgumentParser, words: list[str], job: Job) -> None:
    run = _task_run(parser, words, job, ("heads", "head_learning_rates"))
    if "schema" in job.training_flags:
        run.config |= _schema_settings(run)
    labels_of = partial(job.trainer().labels_of, config=job.config()(**run.config))
    _train_on(run, training_splits(run.options, job.sample, labels_of=labels_of), lambda *_: None)


def train_all(parser: argparse.ArgumentParser, words: list[str], job: Job) -> None:
    parser.add_argument("--oos_label", help=argparse.SUPPRESS)
    run, trainer_class = _task_run(parser, words, job, ()), job.trainer()
    given, recipe = job.config()(**run.config), job.config()(**get_recipe(job.name, run.options.recipe).config)
    flags = {"intent": {"oos_label": run.options.oos_label} if run.options.oos_label else {}}
    flags["dst"] = _schema_settings(run) if run.options.schema else {}
    layers = (recipe.head_defaults or {}, flags, given.head_defaults if "head_defaults" in run.options else {})
    run.config["head_defaults"] = {
        head: {name: value for layer in layers for name, value in (layer or {}).get(head, {}).items()}
        for head in HEAD_CONFIGS
    }
    run.config["head_weights"] = {**(recipe.head_weights or {}), **(given.head_weights or {})}
    settings, named = job.config()(**run.config), vars(run.options).get("heads")
    labels_of = partial(trainer_class.labels_for, config=settings, heads=named)

    def add_heads(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        heads = run.args.heads = trainer_class.heads_for(splits.train, model.config, named)
        model.add_heads(tokenizer, heads)
        for name, dialogues in (("dev", splits.dev), ("test", splits.test)):
            found = {label.partition(":")[0] for record in dialogues for label in labels_of(record)}
            if heads and dialogues and found.isdisjoint(model.parts):
                raise DataError(f"The {name} dialogues have no label for any of the heads: {', '.join(model.parts)}.")

    check_head_names(named or [], "--heads")
    splits = training_splits(run.options, job.sample, labels_of=labels_of, by_source=True)
    _train_on(run, splits, add_heads)


def train_persona(parser: argparse.ArgumentParser, words: list[str], job: Job) -> None:
    run = _Run(parser, words, job)
    if (name := run.options.tokenizer) and run.backbone:
        raise UsageError("--tokenizer is for `train lm` from scratch. A checkpoint brings its own tokenizer.")
    if run.arguments.setdefault("stage", job.name) != job.name:
        raise UsageError("The job sets the stage. Drop --stage.")
    run.prepare(training_splits(run.options, job.sample, job.reads_prose))
    if run.backbone:
        model, tokenizer = run.from_backbone()
    else:
        if name:
            check_model_name(name)
            try:
                tokenizer = job.tokenizer().from_pretrained(name)
            except ValueError as error:
                raise UsageError(f"--tokenizer {name} holds no tokenizer that loads: {error}") from error
        else:
            tokenizer = job.tokenizer().from_characters(record for record in run.splits.train if record["messages"])
        model = job.model().from_scratch(tokenizer, **run.config)
    model.generation_config.update(**run.generation)
    run.train(model, tokenizer)
