"""Adapt the stock features that cannot work here as they are, or refuse them with the reason, before any training."""

import logging
import multiprocessing

from ..errors import UsageError
from .arguments import ENDLESS_STEPS, SHARDED, DialogueTrainingArguments, check_supported, refuse
from .job_trainer import JobTrainer

logger = logging.getLogger(__name__)


def fit_arguments(args: DialogueTrainingArguments, streams: bool) -> None:
    """Adapt the stock arguments that cannot work as they are."""
    if args.n_gpu > 1:  # DataParallel would split a batch's tensors without regard to which rows belong together
        logger.warning("Training on one of %d GPUs: each further GPU needs a process of its own.", args.n_gpu)
        args._n_gpu = 1
    if (checkpointing := args.activation_checkpointing_kwargs or {}).get("use_reentrant"):
        logger.warning("Checkpointing with use_reentrant=False: True loses the gradients of layers above frozen ones.")
        args.activation_checkpointing_kwargs = checkpointing | {"use_reentrant": False}
    if args.fp16 and args.device.type == "cpu":
        logger.warning("Training in float32: fp16 needs a GPU.")
    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    if args.dataloader_num_workers and (args.dataloader_multiprocessing_context or method) != "fork":
        logger.warning("Batches are built in this process: workers read the model, so they must start by fork.")
        args.dataloader_num_workers, args.dataloader_prefetch_factor = 0, None
        args.dataloader_persistent_workers, args.dataloader_multiprocessing_context = False, None
    if streams:
        if args.max_steps < 0 and args.max_minutes is None:
            raise UsageError("A stream has no length to count epochs by. Set max_steps or max_minutes.")
        if "epoch" in (args.eval_strategy, args.save_strategy):
            raise UsageError("A stream has no epochs to evaluate, save or stop after. Set eval_steps or save_steps.")
        args.max_steps = args.max_steps if args.max_steps > 0 else ENDLESS_STEPS


def check_trainer(trainer: JobTrainer) -> None:
    args, tokenizer, model = trainer.args, trainer.processing_class, trainer.model
    if tokenizer is None:
        raise UsageError(f"{type(trainer).__name__} tokenizes dialogues itself. Pass processing_class=tokenizer.")
    check_supported(args)
    is_stock = getattr(trainer.data_collator, "__module__", "").startswith("transformers.")
    is_shared, has_metrics = args.world_size > 1, trainer.compute_metrics is not None
    has_no_negatives = getattr(args, "mini_batch_size", None) and not trainer.ranking_loss
    refuse("A sharded model", trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled, SHARDED)
    if args.activation_checkpointing and not model.supports_gradient_checkpointing:
        raise UsageError(f"gradient_checkpointing is not supported by {model.name_or_path}. Use a smaller batch.")
    refuse("A stock data_collator", is_stock, "it cannot read this job's examples. Wrap trainer.collate in your own")
    refuse("compute_loss_func", trainer.compute_loss_func, "no logits are made in training. Override compute_loss")
    refuse("include_for_metrics", has_metrics and args.include_for_metrics, "an example has several predictions")
    refuse("split_batches", is_shared and args.accelerator_config.split_batches, "each process builds its own batch")
    refuse(
        "average_tokens_across_devices=False", is_shared and not args.average_tokens_across_devices, "means are exact"
    )
    refuse("mini_batch_size", has_no_negatives, "this task has no in-batch negatives. Use gradient_accumulation_steps")
    if len(tokenizer) > model.config.vocab_size:
        raise UsageError(
            f"The tokenizer has {len(tokenizer)} tokens and the model {model.config.vocab_size}. "
            "Build the model with from_backbone, or call model.resize_token_embeddings(len(tokenizer))."
        )
