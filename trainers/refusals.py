"""The stock features that cannot work here, each refused with its reason before any training."""

from ..errors import UsageError
from .arguments import SHARDED, check_supported, refuse
from .job_trainer import JobTrainer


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
