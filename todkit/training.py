"""`todkit.train`: from data to a trained, saved and scored model. The training commands call it."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import cast

from transformers import PreTrainedModel, PreTrainedTokenizerBase, set_seed

from .configuration.multitask import check_head_names
from .corpora.candidates import read_candidates
from .corpora.division import Splits
from .corpora.inputs import Data
from .corpora.ontology import read_ontology
from .corpora.options import ReadOptions
from .dialogue import Json
from .errors import DataError, UsageError
from .inference.response_index import ResponseIndex
from .inference.schema_files import read_schema
from .jobs import JOBS, Job, job_of
from .loading import check_model_name
from .modeling_tod.backbones.checkpoints import read_config
from .pipelines.dialogue import DialoguePipeline
from .pipelines.loading import opening
from .trainers.arguments import Default
from .trainers.data.examples import in_memory
from .trainers.dialogue_trainer import DialogueTrainer
from .trainers.flags import apply_flags, build_arguments, merge_heads
from .trainers.last_stage import BEFORE_LAST_STAGE
from .trainers.output_folder import Resume, check_output_folder
from .trainers.recipes import Recipe, get_recipe
from .trainers.tasks.selection import choose_tasks, label_finder
from .training_data import TrainingData, sources_of

logger = logging.getLogger(__name__)

Report = dict[str, Json]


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
            None trains on the embedded sample.
        output_dir: The folder to save the model in.
        eval_data: The dev data, in any of those forms. By default it is the dev split of `data`, or else a tenth of it.
        recipe: `"fast"` or `"paper"`.
        model: The model to start from. By default the recipe's.
        on_report: Gets the report as soon as the model is saved and scored, before any push.
        flags: Any flag of the command, such as `max_minutes=10`, `test_data=...` or `columns={"text": "Body"}`.
            `ontology`, `schema` and `candidates` take a file or the values themselves.
    """
    if job not in JOBS:
        raise UsageError(f"There is no job {job!r}. Choose one of: {', '.join(JOBS)}.")
    for flag, owner in {flag: each.name for each in reversed(JOBS.values()) for flag in each.training_flags}.items():
        if flags.get(flag) is not None and flag not in JOBS[job].training_flags and flag != "oos_label":
            raise UsageError(f"--{flag} is for `train {owner}`, not `train {job}`.")

    def take(*names: str) -> dict[str, object]:
        return {name: value for name in names if (value := flags.pop(name, None)) is not None}

    reading = ReadOptions(**take(*(each.name for each in fields(ReadOptions))))  # type: ignore[arg-type]
    source = TrainingData(
        JOBS[job], data, reading, eval_data, **take(*(each.name for each in fields(TrainingData)[4:]))
    )  # type: ignore[arg-type]
    own = take("ontology", "schema", "candidates", "tokenizer", *JOBS[job].training_flags)
    plan = _choose_settings(
        JOBS[job],
        recipe,
        model and os.path.expanduser(model),
        own,
        flags | {"output_dir": os.path.expanduser(output_dir)},
    )
    trainer = _build_trainer(source, plan, own)
    trainer.card_details |= {"dataset": source.names, "recipe": recipe}
    report = _run(trainer, scores_before=not JOBS[job].is_task)
    if on_report and trainer.is_world_process_zero():
        on_report(report)
    if trainer.args.push_to_hub:
        trainer.push_to_hub()
    trained = trainer.model
    for wrapper in ("forward", "_original_forward"):  # of mixed precision; Accelerate would also undo our decorators
        vars(trained).pop(wrapper, None)
    pipe = JOBS[job].pipeline()(trained.eval(), trainer.processing_class, task=JOBS[job].task, device=trained.device)
    pipe.report = report
    return pipe


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _choose_settings(
    job: Job, name: str, model: str | None, own: Mapping[str, object], given: Mapping[str, object]
) -> Recipe:
    """Return the recipe with the flags laid over it. Mistakes that need no data show here."""
    recipe, flags = (
        get_recipe("lm-from-scratch" if job.name == "lm" and not model else job.name, name),
        cast(dict[str, Json], dict(given)),
    )
    check_output_folder(
        str(flags["output_dir"]),
        bool(flags.get("overwrite_output_dir")),
        cast(Resume, flags.get("resume_from_checkpoint")),
    )
    if model:
        check_model_name(model)
        with opening(model):  # a recipe's config would replace a trained head, or change the vectors that it reads
            is_trained = name == "fast" and not job.prepares_for and job_of(read_config(model)) is job
        config = {key: each for key, each in recipe.config.items() if not is_trained or key.startswith("head_")}
        recipe = replace(recipe, backbone=model, config=config)
    heads: dict[str, dict[str, Json]] = {"intent": {"oos_label": str(own["oos_label"])}} if "oos_label" in own else {}
    if schema := own.get("schema"):
        files = cast(list[str], sources_of(schema))
        heads["dst"] = {"head": "schema", "schema": cast(Json, read_schema(*files) if _is_path(files[0]) else schema)}
    if job.has_heads:
        recipe.config["head_defaults"] = merge_heads(job.config()(**recipe.config).head_defaults or {}, heads)
        check_head_names(flags.get("heads") or [], "--heads")
    else:
        recipe.config.update(heads.get("dst", {}))
    if "tokenizer" in own and recipe.backbone:
        raise UsageError("--tokenizer is for `train lm` from scratch. A checkpoint brings its own tokenizer.")
    if "tokenizer" in job.training_flags and flags.setdefault("stage", job.name) != job.name:
        raise UsageError("The job sets the stage. Drop --stage.")
    logger.info("Recipe %s, from %s. --recipe and --model choose others.", name, recipe.backbone or "scratch")
    return apply_flags(job, recipe, {"save_total_limit": Default(2)} | flags)


def _build_trainer(source: TrainingData, plan: Recipe, own: Mapping[str, object]) -> DialogueTrainer:
    job, arguments, more = source.job, plan.arguments, dict[str, Sequence[str]]()
    ontology, candidates = own.get("ontology"), cast(str, own.get("candidates"))
    ontology = read_ontology(cast(str, ontology)) if _is_path(ontology) else ontology
    if _is_path(candidates):
        more["candidates"] = (
            ResponseIndex.load(candidates).texts if ResponseIndex.is_in(candidates) else read_candidates(candidates)
        )
    elif candidates is not None:
        more["candidates"] = candidates
    if source.anchor_data is not None:
        more["anchor_texts"] = source.anchor_texts()
    config, named = job.config()(**plan.config), cast(list[str] | None, arguments.get("heads"))
    seed = next((each for name in ("data_seed", "seed") if isinstance(each := arguments.get(name), int)), 42)
    splits = source.divide(
        label_finder(config, named) if job.is_task else None, cast(float, arguments.get("dev_share", 0.1)), seed
    )
    if "eval_steps" in arguments:
        arguments.setdefault("eval_strategy", "steps")
    if not splits.dev:
        arguments.pop("eval_strategy", None)
        if arguments.pop("early_stopping_patience", None):
            logger.warning("Early stopping is off, as it needs held-out dialogues.")
    if job.is_task and not job.has_heads:  # before any download
        choose_tasks(in_memory(splits.train), config, None, "train dialogues")
    args = build_arguments(job, **arguments)
    set_seed(args.seed)
    model, tokenizer = _build_model(job, plan, splits, cast(str | None, own.get("tokenizer")))
    if job.has_heads:
        args.heads = choose_tasks(in_memory(splits.train), model.config, named, "train dialogues")
        model.add_heads(tokenizer, args.heads)
    for name, held_out in (("dev", splits.dev), ("test", splits.test)) if job.is_task else ():
        if held_out and not job.has_heads:
            choose_tasks(in_memory(held_out), model.config, None, f"{name} dialogues")
        elif held_out and not any(map(label_finder(model.config, list(model.tasks)), held_out)):
            raise DataError(f"The {name} dialogues have no label for any of the heads: {', '.join(model.tasks)}.")
    if ontology:
        model.add_values(tokenizer, ontology, new_slots=True)
    return job.trainer()(model, args, None, splits, None, tokenizer, **more)


def _build_model(
    job: Job, plan: Recipe, splits: Splits, tokenizer_name: str | None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    if plan.backbone:
        with opening(plan.backbone):
            tokenizer = job.tokenizer().from_pretrained(plan.backbone)
            model = job.model().from_backbone(plan.backbone, tokenizer, **plan.config)
        if job.name == "intent":  # here only a flag replaces a trained head, so its labels are meant to go
            model.task("intent").discarded_labels = ()
    else:
        check_model_name(tokenizer_name or "")
        try:
            tokenizer = tokenizer_name and job.tokenizer().from_pretrained(tokenizer_name)
        except ValueError as error:
            raise UsageError(f"--tokenizer {tokenizer_name} holds no tokenizer that loads: {error}") from error
        tokenizer = tokenizer or job.tokenizer().from_characters(each for each in splits.train if each["messages"])
        model = job.model().from_scratch(tokenizer, **plan.config)
    if plan.generation:
        model.generation_config.update(**plan.generation)
    return model, tokenizer


def _run(trainer: DialogueTrainer, scores_before: bool) -> Report:
    """Train and save. Return the held-out metrics after that, and perhaps those from before."""
    args, splits = trainer.args, trainer.splits
    held_out = {name: data for name, data in (("dev", splits.dev), ("test", splits.test)) if data}
    scores: dict[str, dict[str, Json]] = {name: {} for name in held_out}

    def score(moment: str) -> None:
        for name, dialogues in held_out.items():
            scores[name][moment] = trainer.score(dialogues, f"{name}_{moment}")

    if scores_before and not args.resume_from_checkpoint:
        score("before")
    minutes = trainer.train().metrics["train_runtime"] / 60
    trainer.save_model(_internal_call=True)  # safe on disk before anything else can fail
    score("after")
    trainer.save_state()
    logger.info("Saved to %s.", args.output_dir)
    run = {"output_dir": args.output_dir, "steps": trainer.state.global_step, "minutes": round(minutes, 2)}
    return run | ({"dev_figures": BEFORE_LAST_STAGE.removeprefix("dev, ")} if trainer.held_out_metrics else {}) | scores
