"""Every field of `TrainingArguments` works in every Trainer, or is refused when the Trainer is built."""

import copy
from dataclasses import fields

import pytest
import torch
from transformers import TrainingArguments, set_seed

import todkit
from tests.runs import build
from tests.speed import slow
from todkit.errors import UsageError

RUN = {"num_train_epochs": 2, "per_device_train_batch_size": 2, "learning_rate": 1e-3, "use_cpu": True}
RUN |= {"save_strategy": "no", "disable_tqdm": True, "max_grad_norm": 0.1}

# Each gives other weights than the run without it. A further setting is in both runs.
CHANGE_THE_WEIGHTS = {
    "per_device_train_batch_size": 3,
    "num_train_epochs": 1,
    "max_steps": 1,
    "learning_rate": 1e-2,
    "lr_scheduler_type": "constant",
    "lr_scheduler_kwargs": ({"power": 3}, {"lr_scheduler_type": "polynomial"}),
    "warmup_steps": 1,
    "optim": "sgd",
    "weight_decay": 0.5,
    "adam_beta1": 0.5,
    "adam_beta2": 0.5,
    "adam_epsilon": 1e-2,
    "gradient_accumulation_steps": 2,
    "max_grad_norm": 1e-6,
    "bf16": True,
    "seed": 1,
    "data_seed": 1,
    "train_sampling_strategy": "sequential",
    "dataloader_drop_last": (True, {"per_device_train_batch_size": 3}),
}
# These change how a step is computed or watched, and must leave its result as it is. A row is one run.
KEEP_THE_WEIGHTS = [
    {"activation_checkpointing": True, "activation_checkpointing_kwargs": {"use_reentrant": True}, "use_cache": True},
    {"gradient_checkpointing": True, "gradient_checkpointing_kwargs": {"every_n_layers": 2}},
    {"dataloader_num_workers": 1, "dataloader_persistent_workers": True, "dataloader_prefetch_factor": 1}
    | {"dataloader_multiprocessing_context": "fork", "dataloader_in_order": False, "dataloader_pin_memory": True},
    {"auto_find_batch_size": True, "torch_empty_cache_steps": 1, "remove_unused_columns": True, "label_names": ["x"]}
    | {"include_num_input_tokens_seen": "non_padding", "logging_nan_inf_filter": True, "skip_memory_metrics": False}
    | {"average_tokens_across_devices": False, "accelerator_config": {"split_batches": True}, "ignore_data_skip": True},
    {"eval_strategy": "steps", "eval_steps": 2, "eval_delay": 1, "eval_on_start": True, "eval_accumulation_steps": 1}
    | {"per_device_eval_batch_size": 3, "prediction_loss_only": True, "eval_do_concat_batches": False}
    | {"eval_use_gather_object": True, "batch_eval_metrics": True, "include_for_metrics": ["loss"]}
    | {"save_strategy": "steps", "save_steps": 2, "save_total_limit": 1, "save_only_model": True},
    {"save_on_each_node": True, "restore_callback_states_from_checkpoint": True},
]
REFUSED = {
    "label_smoothing_factor": 0.1,
    "neftune_noise_alpha": 5.0,
    "use_liger_kernel": True,
    "debug": "underflow_overflow",
    "fsdp": True,
    "deepspeed": {"zero_optimization": {"stage": 2}},
    "parallelism_config": {"tp_size": 2},
    "train_sampling_strategy": "group_by_length",
}
NOT_RUN_HERE = {
    "tested below": "load_best_model_at_end metric_for_best_model greater_is_better resume_from_checkpoint use_cpu "
    "bf16_full_eval fp16_full_eval",
    "tested in test_device_step.py": "torch_compile torch_compile_backend",
    "handed to torch.compile": "torch_compile_mode",
    "only with a refused field": "liger_kernel_config fsdp_config length_column_name",
    "only with an optimizer from another package": "optim_args optim_target_modules",
    "only on a GPU": "fp16 tf32",
    "set for the whole process by the stock class": "full_determinism enable_jit_checkpoint",
    "handed to DistributedDataParallel": "ddp_find_unused_parameters ddp_bucket_cap_mb ddp_broadcast_buffers "
    "ddp_static_graph ddp_backend ddp_timeout local_rank",
    "no part of training": "output_dir logging_strategy logging_steps logging_first_step log_on_each_node log_level "
    "log_level_replica disable_tqdm report_to run_name project trackio_space_id trackio_bucket_id do_train do_eval "
    "do_predict trackio_static_space_id push_to_hub hub_token hub_private_repo hub_model_id hub_strategy "
    "hub_always_push hub_revision",
}


@pytest.fixture(scope="module", params=["pretrain", "intent", "persona", *slow("tracker", "acts", "response")])
def make(request, backbones, tmp_path_factory):
    """Builds a job's Trainer from stock arguments, on the same first weights and five examples."""
    first = build(request.param, backbones, tmp_path_factory.mktemp("first"), count=5, dropout=True)
    data = [each | {"messages": each["messages"][:2]} for each in first.train_dataset]

    def make(**arguments):
        args = TrainingArguments(str(tmp_path_factory.mktemp("run")), **RUN | arguments)
        return type(first)(copy.deepcopy(first.model), args, None, data, data, first.processing_class)

    make.job, make.first = request.param, first
    return make


def trained(trainer):
    set_seed(trainer.args.seed)
    trainer.train()
    return torch.cat([each.flatten() for each in trainer.model.parameters()])


@pytest.fixture(scope="module")
def plain(make):
    return trained(make())


def test_every_field_of_the_installed_library_is_listed():
    listed = {*CHANGE_THE_WEIGHTS, *REFUSED, *" ".join(NOT_RUN_HERE.values()).split()}.union(*KEEP_THE_WEIGHTS)
    assert listed == {each.name for each in fields(TrainingArguments) if each.init}


@pytest.mark.parametrize("name", CHANGE_THE_WEIGHTS)
def test_a_field_changes_the_weights(name, make, plain):
    value, more = row if isinstance(row := CHANGE_THE_WEIGHTS[name], tuple) else (row, {})
    weights = trained(make(**more, **{name: value}))
    assert weights.isfinite().all() and not weights.equal(trained(make(**more)) if more else plain)


@pytest.mark.parametrize("row", KEEP_THE_WEIGHTS, ids=lambda row: next(iter(row)))
def test_fields_keep_the_weights(row, make, plain):
    torch.testing.assert_close(trained(make(**copy.deepcopy(row))), plain)


@pytest.mark.parametrize("name", REFUSED)
def test_a_field_is_refused_before_training(name, make, tmp_path):
    first = make.first
    with pytest.raises(UsageError, match=name):
        args = first.arguments_class(str(tmp_path), use_cpu=True, **{name: REFUSED[name]})
        type(first)(first.model, args, processing_class=first.processing_class)


@pytest.mark.parametrize("name", ["bf16_full_eval", "fp16_full_eval"])
def test_evaluation_in_half_precision_is_near_and_casts_no_weight(name, make):
    trainer, exact = make(**{name: True}), make().evaluate()["eval_loss"]
    loss = trainer.evaluate()["eval_loss"]
    assert loss != exact and loss == pytest.approx(exact, rel=0.05) and trainer.model.dtype == torch.float32


def test_activation_checkpointing_runs_layers_again(make):
    def calls(trainer):
        seen = []
        for module in trainer.model.modules():
            if isinstance(module, torch.nn.LayerNorm):
                module.register_forward_pre_hook(lambda *_: seen.append(1))
        trainer.train()
        return len(seen)

    assert calls(make(activation_checkpointing=True, max_steps=1)) > calls(make(max_steps=1))


@pytest.mark.parametrize("greater_is_better", [False, True])
def test_the_best_checkpoint_is_loaded_and_a_run_resumes_from_its_arguments(greater_is_better, make):
    best = {"load_best_model_at_end": True, "metric_for_best_model": "loss", "greater_is_better": greater_is_better}
    trainer = make(eval_strategy="epoch", save_strategy="epoch", **best)
    weights = trained(trainer)
    losses = [entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry]
    assert trainer.evaluate()["eval_loss"] == (max if greater_is_better else min)(losses) and len(set(losses)) == 2
    start = f"{trainer.args.output_dir}/checkpoint-{trainer.state.global_step // 2}"
    resumed = make(eval_strategy="epoch", save_strategy="epoch", resume_from_checkpoint=start, **best)
    assert trained(resumed).equal(weights)


@pytest.mark.parametrize(
    "arguments",
    [
        *({"per_device_train_batch_size": each} for each in (0, -1, 2.5, None, "8")),
        {"per_device_eval_batch_size": 0},
        {"gradient_accumulation_steps": 0},
        {"mini_batch_size": 0},
        {"dataloader_num_workers": -1},
        {"learning_rate": None},
        {"num_train_epochs": float("nan")},
        {"warmup_steps": float("nan")},
        {"max_grad_norm": float("nan")},
        {"max_steps": None},
        {"max_steps": 1.5},
        {"data_seed": -1},
        {"save_steps": -1},
        {"logging_steps": 0},
    ],
    ids=str,
)
def test_a_number_that_cannot_be_meant_is_refused_by_name(arguments, tmp_path):
    with pytest.raises(UsageError, match=next(iter(arguments))):
        todkit.TodBertTrainingArguments(str(tmp_path), **arguments)


def test_dropping_the_only_batch_is_refused(backbones, tmp_path):
    with pytest.raises(UsageError, match="takes 16 examples, and the data has 9"):
        build("pretrain", backbones, tmp_path, dataloader_drop_last=True, per_device_train_batch_size=16)


@pytest.mark.parametrize("job", ["pretrain", "intent"])
@pytest.mark.parametrize("name", ["gradient_checkpointing", "activation_checkpointing"])
def test_checkpointing_is_refused_for_a_backbone_without_it(name, job, encoders, tmp_path):
    with pytest.raises(UsageError, match="gradient_checkpointing is not supported by"):
        build(job, [encoders("mpnet")], tmp_path, **{name: True})
