"""What training commands share: flags over a recipe, and a run that is scored before and after."""

import argparse
import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from pathlib import Path

import torch
from accelerate.utils import DynamoBackend
from huggingface_hub.utils import validate_repo_id
from transformers import PreTrainedModel, PreTrainedTokenizerBase, Trainer, TrainingArguments, get_scheduler, set_seed
from transformers.integrations import get_reporting_integration_callbacks

from ..configuration.checks import own_fields
from ..errors import UsageError
from ..jobs import Job
from ..loading import check_model_name, opening
from ..trainers.output_folder import check_output_folder
from ..trainers.recipes import Recipe, get_recipe
from .data import Records, Splits
from .flags import add_field_flags, given

logger = logging.getLogger(__name__)

# Fields that the backbone, the tokenizer or the recipe decides.
_NOT_FLAGS = {
    *("vocab_size", "attribute_vocab_size", "type_vocab_size", "tie_word_embeddings", "is_encoder_decoder"),
    *("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "max_position_embeddings"),
    *("hidden_act", "activation_function", "format_version", "batch_size_range"),
    *(f"{kind}_token_id" for kind in ("usr", "sys", "pad", "bos", "eos", "decoder_start")),
}


def parse(
    parser: argparse.ArgumentParser,
    words: list[str],
    job: Job,
    not_flags: Iterable[str] = (),
    recipe_name: Callable[[argparse.Namespace], str] | None = None,
) -> tuple[argparse.Namespace, Recipe]:
    """The options, and the recipe with the flags laid over it."""
    hidden, config_class, arguments_class = _NOT_FLAGS | set(not_flags), job.config(), job.trainer().arguments_class
    argument_fields = {field.name for field in fields(arguments_class)}
    argument_names = add_field_flags(parser, arguments_class, only=argument_fields - hidden) | {"output_dir"}
    config_names = add_field_flags(parser, config_class, only=set(own_fields(config_class)) - hidden)
    options = parser.parse_intermixed_args(words)
    recipe = get_recipe(recipe_name(options) if recipe_name else job.name, options.recipe)
    if getattr(options, "max_minutes", None):  # the time that was asked for replaces the recipe's length
        recipe.arguments.pop("num_train_epochs", None)
    if hasattr(options, "per_device_train_batch_size"):
        recipe.arguments.pop("batch_size_range", None)
    recipe = replace(
        recipe,
        backbone=options.model or recipe.backbone,
        config=recipe.config | given(options, config_names),
        arguments=recipe.arguments | given(options, argument_names),
    )
    check_model_name(recipe.backbone or "")
    overwrite, resume = (recipe.arguments.get(name) for name in ("overwrite_output_dir", "resume_from_checkpoint"))
    check_output_folder(options.output_dir, bool(overwrite), resume)
    logger.info("Recipe %s, from %s. --recipe and --model choose others.", options.recipe, recipe.backbone or "scratch")
    return options, recipe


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


def build_arguments(job: Job, recipe: Recipe, splits: Splits) -> TrainingArguments:
    """The training arguments. Also seeds the generators, as the model is built next."""
    arguments = {"save_total_limit": 2} | recipe.arguments
    if "eval_steps" in arguments:
        arguments.setdefault("eval_strategy", "steps")
    if not splits.dev:
        if arguments.pop("early_stopping_patience", None):
            logger.warning("Early stopping is off, as it needs held-out dialogues.")
        arguments.pop("eval_strategy", None)
    args = arguments_from_flags(job, **arguments)
    set_seed(args.seed)
    return args


def start_from_backbone(job: Job, recipe: Recipe) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    with opening(name := str(recipe.backbone)):
        tokenizer = job.tokenizer().from_pretrained(name)
        return job.model().from_backbone(name, tokenizer, **recipe.config), tokenizer


def scores(trainer: Trainer, dialogues: Records, prefix: str) -> dict[str, float]:
    """A trainer's metrics, without the prefix and the timings."""
    metrics = trainer.evaluate(dialogues, metric_key_prefix=prefix)
    return {
        name.removeprefix(f"{prefix}_"): round(value, 4)
        for name, value in metrics.items()
        if name.startswith(prefix) and not name.endswith(("_runtime", "_per_second"))
    }


def train_and_report(
    job: Job,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    args: TrainingArguments,
    splits: Splits,
    options: argparse.Namespace,
    before: bool = True,
    **more: list[str],
) -> None:
    """Train, save, and print one JSON object with the held-out metrics after, and perhaps `before`."""
    trainer = job.trainer()(model, args, None, splits.train, splits.dev or None, tokenizer, **more)
    sources = [Path(source).name for source in options.data] or ["todkit's sample of model-written dialogues"]
    trainer.card_details |= {"dataset": sources, "recipe": options.recipe}  # the card names no folders
    held_out = {name: data for name, data in (("dev", splits.dev), ("test", splits.test)) if data}
    report: dict[str, dict[str, dict[str, float]]] = {name: {} for name in held_out}

    def score(moment: str) -> None:
        for name, dialogues in held_out.items():
            report[name][moment] = scores(trainer, dialogues, f"{name}_{moment}")

    if before and not trainer.args.resume_from_checkpoint:
        score("before")
    minutes = trainer.train().metrics["train_runtime"] / 60
    trainer.save_model(_internal_call=True)  # safe on disk before anything else can fail
    score("after")
    trainer.save_state()
    logger.info("Saved to %s.", trainer.args.output_dir)
    if trainer.is_world_process_zero():
        run = {"output_dir": trainer.args.output_dir, "steps": trainer.state.global_step, "minutes": round(minutes, 2)}
        print(json.dumps(run | report), flush=True)
    if trainer.args.push_to_hub:
        trainer.push_to_hub()
