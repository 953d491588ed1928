"""Flags: the fields of a job's training arguments and of its config, laid over a recipe."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import cast

import torch
from accelerate.utils import DynamoBackend
from huggingface_hub.utils import validate_repo_id
from transformers import Trainer, TrainingArguments, get_scheduler
from transformers.integrations import get_reporting_integration_callbacks

from ..configuration.checks import own_fields
from ..dialogue import Json
from ..errors import UsageError
from ..jobs import Job
from .recipes import Recipe, RecipeArguments

# Fields that the backbone, the tokenizer or the recipe decides.
_NOT_FLAGS = {
    *("vocab_size", "attribute_vocab_size", "type_vocab_size", "tie_word_embeddings", "is_encoder_decoder"),
    *("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "max_position_embeddings"),
    *("hidden_act", "activation_function", "format_version", "batch_size_range", "reply_opening_length"),
    *(f"{kind}_token_id" for kind in ("usr", "sys", "pad", "bos", "eos", "decoder_start")),
}
# Fields that a task, its data or its training decides, or that only pre-training reads.
_NOT_TASK_FLAGS = (
    *("next_acts", "tagged_roles", "labels", "oos_threshold", "prototype_offset", "score_temperature"),
    *("multi_intent_threshold", "joint_intents", "intent_contexts", "roles"),
    *("mlm_weight", "rcl_weight", "anchor_weight"),
)


# Giving the first of each pair drops the second from the recipe.
_REPLACES = (
    ("max_minutes", "num_train_epochs"),
    ("num_train_epochs", "min_steps"),
    ("num_train_epochs", "min_multi_intent_steps"),
    ("per_device_train_batch_size", "batch_size_range"),
)


def flag_names(job: Job) -> tuple[set[str], set[str]]:
    """Return the fields of the job's training arguments, and those of its config, that a user may set."""
    hidden = {
        *_NOT_FLAGS,
        *(_NOT_TASK_FLAGS if job.is_task else ()),
        *(() if job.has_heads else ("heads", "head_learning_rates")),
    }
    arguments = {each.name for each in fields(job.trainer().arguments_class) if each.init} - hidden
    return arguments, set(own_fields(job.config())) - hidden - arguments


def apply_flags(job: Job, recipe: Recipe, flags: Mapping[str, Json]) -> Recipe:
    """Return the recipe with the flags in its `arguments` and its `config`."""
    argument_names, config_names = flag_names(job)
    if unknown := flags.keys() - argument_names - config_names:
        raise UsageError(f"Training for {job.name} has no flag {min(unknown)!r}. See `todkit train --help`.")
    dropped = {old for new, old in _REPLACES if flags.get(new) is not None}
    arguments = {name: value for name, value in (recipe.arguments | recipe.machine).items() if name not in dropped}
    config = recipe.config | {name: flags[name] for name in flags.keys() & config_names}
    if job.has_heads:  # a flag changes only the heads and the fields that it names
        given, before = job.config()(**config), job.config()(**recipe.config)
        config["head_weights"] = (before.head_weights or {}) | (given.head_weights or {})
        config["head_defaults"] = merge_heads(before.head_defaults or {}, given.head_defaults or {})
    arguments |= {name: flags[name] for name in flags.keys() & argument_names}
    return replace(recipe, arguments=cast(RecipeArguments, arguments), config=config)


def merge_heads(*layers: Mapping[str, Mapping[str, Json]]) -> dict[str, Json]:
    """Join settings that are keyed by head and field. Later ones hold."""
    heads = dict.fromkeys(head for layer in layers for head in layer)
    return {head: {name: value for layer in layers for name, value in layer.get(head, {}).items()} for head in heads}


def build_arguments(job: Job, **values: object) -> TrainingArguments:
    build: Callable[..., TrainingArguments] = job.trainer().arguments_class
    try:
        _validate_early(args := build(**values))
    except UsageError:
        raise
    except (ValueError, TypeError, KeyError, ImportError, RuntimeError) as error:
        raise UsageError(f"The training flags cannot be used. {type(error).__name__}: {str(error).strip()}") from error
    return args


def _validate_early(args: TrainingArguments) -> None:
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
