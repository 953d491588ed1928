"""PersonaSparse's step off the CPU: the same few operators for any batch, and no value read on the host."""

from collections import Counter

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

import todkit
from tests.dialogues import SMALL_TALK, chat
from tests.personas import NO_DROPOUT, both_routings, gradients, one_pass
from tests.speed import slow
from todkit.modeling_tod.kernels.device import forced_device_path

JOBS = {
    "separate": ("persona", {"routing": "separate"}),
    "joint": ("persona", {"routing": "joint", "persona_layer_share": 0.5, "label_alpha_share": 0.5}),
    "fixed": ("persona", {"routing": "joint", "fixed_alpha": 0.5, "lm_weight": 0}),
    "lm": ("lm", {}),
}


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.counts[operator] += 1
        return operator(*args, **kwargs or {})


def as_text(batch):
    return {name: batch[name] for name in ("input_ids", "attention_mask", "lm_labels")}


@pytest.fixture
def trainers_batch(persona_tokenizer, tmp_path):
    dialogues = list(todkit.load_sample("train", "persona").take(32))

    def first(model, stage, size):
        args = todkit.PersonaSparseTrainingArguments(
            str(tmp_path), stage=stage, per_device_train_batch_size=size, use_cpu=True
        )
        trainer = todkit.PersonaSparseTrainer(model, args, train_dataset=dialogues, processing_class=persona_tokenizer)
        return next(iter(trainer.get_train_dataloader()))

    return first


@pytest.mark.parametrize("job", JOBS)
def test_a_step_needs_no_values_and_has_the_same_operators_at_batch_8_and_32(make_persona_model, trainers_batch, job):
    stage, fields = JOBS[job]
    model, counts = make_persona_model(**fields), []
    batches = [trainers_batch(model, stage, size) for size in (8, 32)]
    assert len(batches[1]["input_ids"]) > 2 * len(batches[0]["input_ids"])
    model.to("meta").train()
    for batch in batches:
        on_meta = tree_map(lambda each: each.to("meta"), dict(batch))
        model.zero_grad()
        with Operators() as operators:
            model(**on_meta).loss.backward()
        counts.append(operators.counts)
    assert all(weight.grad is not None for weight in model.transformer.h.parameters())
    assert counts[0] == counts[1]


@pytest.mark.parametrize(("job", "calls"), [("separate", 4), ("joint", 2), ("lm", 1)])
def test_a_layer_makes_a_fixed_number_of_fused_attention_calls(make_persona_model, persona_tokenizer, job, calls):
    model, batch = make_persona_model(**JOBS[job][1]), one_pass(persona_tokenizer)
    with forced_device_path(), torch.no_grad(), Operators() as operators:
        model(**as_text(batch) if job == "lm" else batch)
    fused = sum(count for operator, count in operators.counts.items() if "attention" in str(operator))
    assert fused == calls * model.config.n_layer


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("dialogues", [SMALL_TALK, [chat("", "Hi", "Hello")]], ids=["personas", "none"])
def test_the_device_path_gives_the_cpus_outputs_and_gradients(make_persona_model, persona_tokenizer, job, dialogues):
    model, batch = make_persona_model(**JOBS[job][1] | NO_DROPOUT).double(), one_pass(persona_tokenizer, dialogues)
    batch = as_text(batch) if job == "lm" else batch
    expected = model(**batch)
    with forced_device_path():
        actual = model(**model.planned(batch))
    assert_close(dict(actual), dict(expected))
    assert_close(gradients(model, actual.loss), gradients(model, expected.loss))


@both_routings
def test_the_device_path_generates_the_cpus_replies(make_persona_model, persona_tokenizer, routing):
    model, inputs = make_persona_model(routing=routing), persona_tokenizer.encode_dialogues(SMALL_TALK, None, "pt")
    options = {"num_beams": 2, "max_new_tokens": 4, "output_logits": True, "return_dict_in_generate": True}
    expected = model.generate(**inputs, **options)
    with forced_device_path():
        assert_close(model.generate(**model.planned(inputs), **options).logits, expected.logits, atol=1e-4, rtol=1e-4)


@both_routings
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_device_path_is_right_under_autocast(make_persona_model, persona_tokenizer, routing, dtype):
    model, batch = make_persona_model(routing=routing), one_pass(persona_tokenizer)
    with forced_device_path(), torch.autocast("cpu", dtype):
        loss = model(**batch).loss
    exact = model(**batch).loss
    assert_close(loss, exact, rtol=0.02, atol=0)
    actual, expected = (torch.cat([*map(torch.flatten, gradients(model, each).values())]) for each in (loss, exact))
    assert (actual - expected).norm() < 0.1 * expected.norm()


@both_routings
def test_padding_may_lie_on_the_left(make_persona_model, persona_tokenizer, routing):
    model, batch = make_persona_model(routing=routing), one_pass(persona_tokenizer)
    padded = ("input_ids", "attention_mask", "attribute_ids", "attribute_weights", "lm_labels")
    moved = {name: torch.cat([torch.zeros_like(batch[name][:, :3]), batch[name]], 1) for name in padded}
    assert_close(dict(model(**batch | moved)), dict(model(**batch)))


@pytest.mark.parametrize("job", slow("joint", "separate", "lm"))
@torch._dynamo.config.patch(error_on_recompile=True, specialize_float=True)  # the second spares a second trace
def test_a_step_compiles_whole_and_once(make_persona_model, persona_tokenizer, job):
    dialogues = list(todkit.load_sample("train", "persona").take(12))
    persona_tokenizer.learn_attributes(persona for each in dialogues for persona in (each["personas"] or {}).values())
    # torch takes sizes that are equal in the first batch for one size, as a full window of 128 and its grid would be.
    model = make_persona_model(**JOBS[job][1] | NO_DROPOUT | {"label_alpha_share": 0}, max_context_length=124).train()
    del model.transformer.h[1:]  # tracing takes seconds for each layer
    model.config.n_layer = 1
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for part in (dialogues[:5], dialogues[5:8], dialogues[8:] + SMALL_TALK):
        batch = one_pass(persona_tokenizer, part)
        batch = model.planned(as_text(batch) if job == "lm" else batch)
        actual, expected = compiled(**batch).loss, model(**batch).loss
        assert_close(actual, expected)
        assert_close(gradients(model, actual), gradients(model, expected), atol=1e-4, rtol=1e-4)
