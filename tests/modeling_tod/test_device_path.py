"""The path that a GPU takes, tested without one."""

from contextlib import nullcontext

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental import _config as shape_config
from torch.nn.functional import cross_entropy
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map
from transformers import BertForMaskedLM

import todkit
from tests.runs import NO_DROPOUT, RANKING, sample
from tests.speed import slow
from tests.tasks import TASKS, blank_model, encode_turns
from todkit.configuration.ontology import tidy_ontology
from todkit.dialogue import exchanges
from todkit.modeling_tod.kernels.device import forced_device_path
from todkit.modeling_tod.layout import plan

JOBS = ["pretrain", "fast-pretrain", "attention-tracker", *TASKS]
every_job = pytest.mark.parametrize("job", JOBS)
both_attentions = pytest.mark.parametrize("turn_causal", [False, True])


def model_and_batches(job, backbone, folder, sizes, **fields):
    """A model in training mode, and one of its Trainer's batches of each size."""
    tokenizer, batches = todkit.TodBertTokenizer.from_pretrained(backbone), []
    if job == "attention-tracker":
        states = [each.get("state") or {} for record in sample(job, 40) for each in record["messages"]]
        job, fields = "tracker", fields | {"scorer": "attention", "ontology": tidy_ontology(*states)}
    if job in TASKS:
        model, trainer_class = blank_model(job, backbone, tokenizer, **fields), getattr(todkit, TASKS[job][1])
    else:
        fields |= RANKING if job == "fast-pretrain" else {}
        model = todkit.TodBertForPreTraining.from_backbone(backbone, tokenizer, **fields)
        trainer_class = todkit.TodBertPreTrainer
    for size in sizes:
        args = trainer_class.arguments_class(str(folder), per_device_train_batch_size=size, use_cpu=True, seed=size)
        trainer = trainer_class(model, args, train_dataset=sample(job, 40), processing_class=tokenizer)
        batches.append(dict(next(iter(trainer.get_train_dataloader()))))
    if job == "prototypes":
        torch.nn.init.normal_(model.head.weight)
    return model.train(), batches


def moved(batch, device):
    return tree_map(lambda tensor: tensor.to(device), batch)


def loss_and_gradients(model, batch, call=None):
    model.zero_grad()
    loss = (model if call is None else call)(**batch).loss
    loss.backward()
    return loss, {name: each.grad for name, each in model.named_parameters() if each.grad is not None}


class Operators(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += 1
        return operator(*args, **kwargs or {})


def operators_of(step):
    with Operators() as operators:
        step()
    return operators.count


@both_attentions
@every_job
def test_a_step_reads_no_value_and_has_the_same_operators_at_any_batch_size(job, turn_causal, backbone, tmp_path):
    model, batches = model_and_batches(job, backbone, tmp_path, [8, 32], turn_causal=turn_causal)
    model.to("meta")
    small, large = (moved(batch, "meta") for batch in batches)
    ours = operators_of(lambda: loss_and_gradients(model, small))
    assert ours == operators_of(lambda: loss_and_gradients(model, large))
    if job.endswith("pretrain"):
        stock = BertForMaskedLM.from_pretrained(backbone).train().to("meta")

        def stock_step():
            # Square masks spare stock BERT the look at its padding, which a meta tensor cannot give.
            contexts, responses = (
                stock.bert(large[f"{side}input_ids"], large[f"{side}attention_mask"].bool()[:, None, None])[0]
                for side in ("", "response_")
            )
            mlm = cross_entropy(stock.cls(contexts).flatten(0, 1), large["labels"].flatten())
            (mlm + cross_entropy(contexts[:, 0] @ responses[:, 0].T, large["input_ids"][:, 0])).backward()

        assert ours <= operators_of(stock_step)


@both_attentions
@every_job
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_device_path_gives_the_cpus_loss_and_gradients(device, job, turn_causal, backbone, tmp_path):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    model, (batch,) = model_and_batches(job, backbone, tmp_path, [6], turn_causal=turn_causal, **NO_DROPOUT)
    expected = tree_map(torch.clone, loss_and_gradients(model, {k: v for k, v in batch.items() if k != "layout"}))
    with forced_device_path():
        actual = loss_and_gradients(model.to(device), moved(batch, device))
    assert_close(moved(actual, "cpu"), expected, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("job", ["fast-pretrain", "prototypes", "tracker", "schema", "entities", "dst"])
@pytest.mark.parametrize("device", ["cpu", "forced", "cuda"])
def test_autocast_stays_near_float32(device, job, backbone, tmp_path):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    model, (batch,) = model_and_batches(job, backbone, tmp_path, [6], turn_causal=True, **NO_DROPOUT)
    loss, gradients = tree_map(torch.clone, loss_and_gradients(model, batch))
    kind = "cuda" if device == "cuda" else "cpu"
    with forced_device_path() if device == "forced" else nullcontext():
        near, others = loss_and_gradients(
            model.to(kind), moved(batch, kind), torch.autocast(kind, torch.bfloat16)(model)
        )
    assert_close(near.cpu(), loss, rtol=0.02, atol=0)
    flat = [torch.cat([each.flatten().cpu() for each in named.values()]) for named in (gradients, others)]
    assert torch.cosine_similarity(*flat, 0) > 0.99


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@both_attentions
@every_job
def test_the_host_never_waits_for_a_gpu(job, turn_causal, backbone, tmp_path):
    model, (batch,) = model_and_batches(job, backbone, tmp_path, [8], turn_causal=turn_causal)
    model, batch = model.cuda(), moved(batch, "cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss, _ = loss_and_gradients(model, batch, torch.autocast("cuda", torch.bfloat16)(model))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize(
    "job", ["fast-pretrain", *slow("prototypes", "dst", "tracker", "schema", "entities", "acts", "response")]
)
@shape_config.patch(use_duck_shape=False)  # as the Trainer sets it
def test_one_compiled_graph_serves_batches_of_every_length(job, backbone, tmp_path):
    fields = NO_DROPOUT | {"turn_causal": True, "num_hidden_layers": 1, "pooling": "last_turn"}
    model, batches = model_and_batches(job, backbone, tmp_path, [7, 11, 19], **fields)
    torch.compiler.reset()
    counter = CompileCounterWithBackend("eager")
    compiled = torch.compile(model, backend=counter, fullgraph=True, dynamic=True)
    for batch in batches:
        expected = tree_map(torch.clone, loss_and_gradients(model, batch))
        assert_close(loss_and_gradients(model, batch, compiled), expected, atol=2e-4, rtol=1e-3)
    assert counter.frame_count == 1


@pytest.mark.parametrize("roles", ["u", "a", "uu", "aa", "auau", "uaauuau", "aauuaua"])
def test_the_layout_finds_in_ids_the_exchanges_that_the_roles_make(roles, make_model, tokenizer):
    turns = encode_turns(tokenizer, [{"role": {"u": "user", "a": "assistant"}[each], "content": "a"} for each in roles])
    ids = torch.tensor([[tokenizer.cls_token_id, *(token for turn in turns for token in turn.ids)]])
    ends = [1 + sum(len(turn.ids) for turn in turns[: each.stop]) for each in exchanges([turn.role for turn in turns])]
    assert plan(make_model(turn_causal=True).config, ids)["key_counts"].unique().tolist() == ends
