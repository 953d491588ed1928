"""`todkit.train`: from data to a trained, saved and scored model. The training commands call it."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments, set_seed

from .configuration.hub import STARTER
from .configuration.migrations import BACKBONE_BEFORE_THE_STARTER, predates_the_starter
from .configuration.multitask import check_head_names
from .corpora.division import Splits
from .corpora.inputs import Data
from .corpora.splits import LabelsOf, Records
from .dialogue import Json
from .errors import DataError, UsageError
from .evaluation.metric_names import metrics_table
from .jobs import JOBS, Job, job_of
from .loading import check_model_name
from .modeling_tod.backbones.checkpoints import read_config
from .modeling_tod.backbones.starting import schema_head_of, start_tracker
from .pipelines.dialogue import DialoguePipeline
from .pipelines.loading import opening
from .trainers.arguments import Default
from .trainers.data.examples import in_memory
from .trainers.dialogue_trainer import DialogueTrainer
from .trainers.flags import apply_flags, build_arguments, merge_heads
from .trainers.last_stage import BEFORE_LAST_STAGE
from .trainers.output_folder import Resume, check_output_folder, settings_of
from .trainers.recipes import Recipe, get_recipe
from .trainers.task_trainer import TaskTrainer
from .trainers.tasks.entity_rules import learn_rules
from .trainers.tasks.selection import choose_tasks, label_finder
from .training_data import TrainingData, separate_flags

logger = logging.getLogger(__name__)

Report = dict[str, Json]
_FEW_ROWS = 1000  # below which a figure gets its interval


def train(
    job: str,
    data: Data,
    output_dir: str | os.PathLike[str],
    eval_data: Data = None,
    recipe: str = "fast",
    model: str | os.PathLike[str] | None = None,
    *,
    on_report: Callable[[Report], None] | None = None,
    **flags: object,
) -> DialoguePipeline:
    """Train a model for a job, save it in `output_dir`, and return its pipeline, whose `report` holds the metrics.

    Args:
        job: `"pretrain"`, or a job of `todkit train`, such as `"intent"` or `"all"`.
        data: A path or a list of them, records, a Dataset, or a DataFrame such as one with `text` and `label` columns.
            None trains on the embedded sample. With a `schema` the data needs no states, and None means no data.
        output_dir: The folder to save the model in.
        eval_data: The dev data, in any of those forms. By default it is the dev split of `data`, or else a tenth of it.
        recipe: `"fast"` or `"paper"`, or for `"persona"` also `"routed"`.
        model: The model to start from. By default the recipe's, or with a `schema` the starter.
        on_report: Gets the report as soon as the model is saved and scored, before any push.
        flags: Any flag of the command, such as `max_minutes=10`, `test_data=...` or `columns={"text": "Body"}`.
            `ontology`, `schema` and `candidates` take a file or the values themselves.
    """
    if not (row := JOBS.get(job)):
        raise UsageError(f"There is no job {job!r}. Choose one of: {', '.join(JOBS)}.")
    source, settings = separate_flags(row, flags | {"data": data, "eval_data": eval_data})
    settings["output_dir"] = os.path.expanduser(output_dir)
    model = model or (_fast_backbone(source, settings) if recipe == "fast" and row.is_task else None)
    plan = _apply_flags(row, _choose_recipe(row, recipe, model), source, settings)
    trainer = _build_trainer(row, plan, source)
    trainer.card_details |= {"dataset": source.names, "recipe": recipe} if trainer.splits.train else {}
    report = _run(trainer, scores_before=not row.is_task)
    if on_report and trainer.is_world_process_zero():
        on_report(report)
    if trainer.args.push_to_hub:
        trainer.push_to_hub()
    trained = trainer.model
    for wrapper in ("forward", "_original_forward"):  # of mixed precision; Accelerate would also undo our decorators
        vars(trained).pop(wrapper, None)
    pipe = row.pipeline()(trained.eval(), trainer.processing_class, task=row.task, device=trained.device)
    pipe.report = report
    return pipe


def _fast_backbone(source: TrainingData, flags: Mapping[str, Json]) -> str | None:
    """Return the model that a task's `fast` run starts from in place of the recipe's, if there is one."""
    if resume := cast(Resume, flags.get("resume_from_checkpoint")):
        start = check_output_folder(str(flags["output_dir"]), True, resume)
        if predates_the_starter(settings_of(start)):
            return BACKBONE_BEFORE_THE_STARTER
    return STARTER if source.schema else None


def _choose_recipe(job: Job, name: str, model: str | os.PathLike[str] | None) -> Recipe:
    """Return the named recipe, with `model` as its backbone."""
    recipe = get_recipe("lm-from-scratch" if job.name == "lm" and not model else job.name, name)
    if model:
        check_model_name(model := os.path.expanduser(model))
        with opening(model):  # a recipe's config would replace a trained head, or change the vectors that it reads
            is_trained = name == "fast" and not job.prepares_for and job_of(read_config(model)) is job
        config = {key: each for key, each in recipe.config.items() if not is_trained or key.startswith("head_")}
        if model == STARTER and job.has_heads:  # its own slots and acts are not the user's
            config = recipe.config | {"heads": {}}
        recipe = replace(recipe, backbone=model, config=config)
    logger.info("Recipe %s, from %s. --recipe and --model choose others.", name, recipe.backbone or "scratch")
    return recipe


def _schema_head(recipe: Recipe) -> Mapping[str, Json] | None:
    """Return the settings of the backbone's schema head, with which it tracks new slots untrained."""
    return schema_head_of(read_config(recipe.backbone)) if recipe.backbone else None


def _has_states(dialogues: Records) -> bool:
    return any(message.get("state") for record in dialogues for message in record["messages"])


def _divide(
    job: Job, plan: Recipe, source: TrainingData, args: TrainingArguments, labels_of: LabelsOf | None
) -> Splits:
    """Return the run's data, which has no training part where a schema alone gives the whole model."""
    fills_forms = source.schema and _schema_head(plan)
    if fills_forms and source.data is None:
        return source.held_out_only()
    splits = source.divide(job, args, labels_of)
    if not source.schema or _has_states(splits.train):
        return splits
    if not fills_forms:
        raise DataError(
            f'The data has no "state" to learn from, and {plan.backbone} cannot track a schema untrained. Label some '
            f"states, or give --model {STARTER}."
        )
    logger.info("The data has no states, so the schema's slots are tracked as %s tracks them.", plan.backbone)
    return splits if job.has_heads else source.held_out_only()


def _apply_flags(job: Job, recipe: Recipe, source: TrainingData, flags: dict[str, Json]) -> Recipe:
    """Return the recipe with the flags laid over it, among them those that set a head's fields."""
    if source.tokenizer and recipe.backbone:
        raise UsageError("--tokenizer is for `train lm` from scratch. A checkpoint brings its own tokenizer.")
    if "tokenizer" in job.training_flags and flags.setdefault("stage", job.name) != job.name:
        raise UsageError("The job sets the stage. Drop --stage.")
    tracker: dict[str, Json] = {"head": "schema", "schema": source.read_schema()} if source.schema else {}
    if tracker and (trained := _schema_head(recipe)):
        tracker["max_value_length"] = trained["max_value_length"]
    if job.has_heads:
        check_head_names(flags.get("heads") or [], "--heads")
        intent: dict[str, Json] = {name: flags.pop(name) for name in ("oos_label", "multi_intent") if name in flags}
        defaults = job.config()(**recipe.config).head_defaults or {}
        recipe.config["head_defaults"] = merge_heads(defaults, {"intent": intent, "dst": tracker})
    else:
        recipe.config.update(tracker)
    if flags.get("eval_steps") is not None:
        recipe.arguments.setdefault("eval_strategy", "steps")
    return apply_flags(job, recipe, {"save_total_limit": Default(2)} | flags)


def _build_trainer(job: Job, plan: Recipe, source: TrainingData) -> DialogueTrainer:
    """Check the flags and then the data, and only then download and build the model."""
    args, config = build_arguments(job, **plan.arguments), job.config()(**plan.config)
    check_output_folder(args.output_dir, args.overwrite_output_dir, args.resume_from_checkpoint)
    ontology, texts = source.read_ontology(), source.read_trainer_texts()
    splits = _divide(job, plan, source, args, label_finder(config, args.heads) if job.is_task else None)
    if not splits.dev:
        if args.early_stopping_patience:
            logger.warning("Early stopping is off, as it needs held-out dialogues.")
        args = build_arguments(job, **plan.arguments | {"eval_strategy": "no", "early_stopping_patience": None})
    if job.is_task and not job.has_heads:
        for name, dialogues in (({"train": splits.train} if splits.train else {}) | _held_out(splits)).items():
            choose_tasks(in_memory(dialogues), config, None, f"{name} dialogues")
    set_seed(args.seed)
    model, tokenizer = _build_model(job, plan, splits, source.tokenizer)
    if job.has_heads:
        if source.schema:
            _add_tracker(model, tokenizer, plan)
            model.set_schema(source.read_schema())
        _add_heads(model, tokenizer, plan, splits, args)
    if ontology:
        model.add_values(tokenizer, ontology, new_slots=True)
    if splits.train:
        return job.trainer()(model, args, None, splits, None, tokenizer, **texts)
    trainer = job.trainer()(model, args, processing_class=tokenizer)  # it only saves and scores
    trainer.splits = splits
    learn_rules(trainer, ())
    return trainer


def _held_out(splits: Splits) -> dict[str, Records]:
    return {name: dialogues for name, dialogues in (("dev", splits.dev), ("test", splits.test)) if dialogues}


def _build_model(
    job: Job, plan: Recipe, splits: Splits, tokenizer_name: str | Path | None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    if plan.backbone:
        with opening(plan.backbone):
            tokenizer = job.tokenizer().from_pretrained(plan.backbone)
            # Here only a flag or the paper's recipe changes a trained head.
            model = job.model().from_backbone(plan.backbone, tokenizer, replace_head=True, **plan.config)
    else:
        tokenizer = _new_tokenizer(job, tokenizer_name, splits.train)
        model = job.model().from_scratch(tokenizer, **plan.config)
    if plan.generation:
        model.generation_config.update(**plan.generation)
    return model, tokenizer


def _new_tokenizer(job: Job, name: str | Path | None, dialogues: Records) -> PreTrainedTokenizerBase:
    if not name:
        return job.tokenizer().from_characters(each for each in dialogues if each["messages"])
    check_model_name(name := os.path.expanduser(name))
    try:
        return job.tokenizer().from_pretrained(name)
    except ValueError as error:
        raise UsageError(f"--tokenizer {name} holds no tokenizer that loads: {error}") from error


def _add_tracker(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, plan: Recipe) -> None:
    if "dst" not in model.tasks:
        model.add_heads(tokenizer, ["dst"])
        start_tracker(model, str(plan.backbone), {})


def _add_heads(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, plan: Recipe, splits: Splits, args: TrainingArguments
) -> None:
    """Give a multi-task model the heads that the data teaches, one of which the held-out data must score."""
    if splits.train:
        args.heads = choose_tasks(in_memory(splits.train), model.config, args.heads, "train dialogues")
        if "dst" in args.heads:
            _add_tracker(model, tokenizer, plan)
        model.add_heads(tokenizer, args.heads)
    for name, dialogues in _held_out(splits).items():
        if not any(map(label_finder(model.config, list(model.tasks)), dialogues)):
            raise DataError(f"The {name} dialogues have no label for any of the heads: {', '.join(model.tasks)}.")


def _run(trainer: DialogueTrainer, scores_before: bool) -> Report:
    """Train and save. Return the held-out metrics after that, and perhaps those from before."""
    args, held_out = trainer.args, _held_out(trainer.splits)
    scores: dict[str, Report] = {name: {} for name in held_out}
    columns, ends = {}, {}

    def score(moment: str) -> None:
        for name, dialogues in held_out.items():
            title = f"{name.capitalize()}{f', {moment}' * scores_before}"
            columns[title] = scores[name][moment] = trainer.score(dialogues, f"{name}_{moment}")
            if isinstance(trainer, TaskTrainer) and any(len(rows) < _FEW_ROWS for rows in trainer.answered.values()):
                ends[title] = scores[name]["intervals"] = trainer.intervals(columns[title])

    if scores_before and not args.resume_from_checkpoint:
        score("before")
    minutes = trainer.train().metrics["train_runtime"] / 60 if trainer.splits.train else 0
    trainer.save_model(_internal_call=True)  # safe on disk before anything else can fail
    score("after")
    trainer.save_state()
    if columns:
        logger.info("%s", metrics_table(columns, ends))
    logger.info("Saved to %s.", args.output_dir)
    report: Report = {"output_dir": args.output_dir, "steps": trainer.state.global_step, "minutes": round(minutes, 2)}
    if trainer.held_out_metrics:
        report["dev_figures"] = BEFORE_LAST_STAGE.removeprefix("dev, ")
    return report | scores
