"""What users of stock models and tokenizers expect of ours."""

import errno
import os
import stat

import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForPreTraining, AutoTokenizer, pipeline

import todkit
from tests.exports import saved
from tests.runs import build
from tests.tasks import CAUSAL, HOTEL, TASKS, TAXI, assert_same_answers, blank_model, lively_model
from todkit.configuration.ownership import PENDING


@pytest.mark.parametrize("dtype", [torch.bfloat16, "bfloat16"])
@pytest.mark.parametrize("task", ["prototypes", "dst", "tracker", "response"])
def test_from_backbone_gives_the_dtype_that_is_asked_for(task, dtype, backbone, tokenizer):
    model = lively_model(task, backbone, tokenizer, dtype=dtype)
    assert {each.dtype for each in model.parameters()} == {model.config.dtype} == {torch.bfloat16}
    assert (
        model.answer(tokenizer, [HOTEL])[0].keys()
        == lively_model(task, backbone, tokenizer).answer(tokenizer, [HOTEL])[0].keys()
    )


@pytest.mark.parametrize("fields", [{}, CAUSAL | {"head": "prototypes", "max_context_length": 8}])
def test_text_classification_gives_our_pipelines_answers(fields, backbone, tokenizer, tmp_path):
    folder = saved(lively_model("intent", backbone, tokenizer, **fields), tokenizer, tmp_path)
    texts, stock = (
        ["a taxi please", "", "book a cheap hotel in the north for two nights"],
        pipeline("text-classification", folder),
    )
    answers = [{"intent": each["label"], "score": each["score"]} for each in stock(texts, batch_size=2)]
    ours = pipeline("dialogue-intent", folder)(texts)
    assert ours[-1].pop("truncated", False) == bool(fields)
    assert_same_answers(answers, ours)
    with pytest.raises(todkit.UsageError, match="dialogue-intent"):
        stock("a [SYS] taxi")


@pytest.mark.parametrize("lost", [["tokenizer.json"], ["tokenizer.json", "tokenizer_config.json"]])
@pytest.mark.parametrize("kind", ["electra", "roberta"])
def test_a_checkpoint_without_its_vocabulary_is_refused(kind, lost, encoders, tmp_path):
    tokenizer = todkit.TodBertTokenizer.from_pretrained(encoders(kind))
    folder = saved(lively_model("intent", encoders(kind), tokenizer), tokenizer, tmp_path)
    for name in lost:
        (tmp_path / name).unlink()
    with pytest.raises(ValueError, match=r"tokenizer\.json"):
        AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("task", ["intent", "prototypes", "acts"])
def test_added_labels_are_no_answer_before_they_are_trained(task, backbone, tokenizer, dialogues):
    model = lively_model(task, backbone, tokenizer, labels=["a", "b"])
    model.head.weight.data /= 100
    if task == "intent":
        model.head.bias.data -= 5

    def labels():
        answers = model.answer(tokenizer, dialogues)
        return [answer.get("intent", answer.get("acts")) for answer in answers]

    before = labels()
    (own,) = model.tasks.values()
    own.add_labels(model, map(str, range(20)))
    assert labels() == before


@pytest.mark.parametrize("task", [*TASKS, "pretrain"])
def test_a_model_that_is_offloaded_to_disk_answers_alike(task, backbone, tokenizer, make_model, tmp_path):
    model = make_model() if task == "pretrain" else lively_model(task, backbone, tokenizer, **CAUSAL)
    folder, loader = (
        saved(model, tokenizer, tmp_path / "model"),
        AutoModel if task in TASKS else AutoModelForPreTraining,
    )
    devices = dict.fromkeys(dict(model.named_children()), "disk") | {
        "bert.embeddings": "disk",
        "bert.encoder.layer.0": "disk",
        "bert.encoder.layer.1": "cpu",
    }
    del devices["bert"]
    offloaded = loader.from_pretrained(folder, device_map=devices, offload_folder=tmp_path / "offload")
    assert offloaded.bert.layers[0].output.dense.weight.is_meta
    if task == "pretrain":
        ids = tokenizer.encode_dialogue(HOTEL, return_tensors="pt").input_ids
        assert_close(offloaded(ids, labels=ids).to_tuple(), model(ids, labels=ids).to_tuple())
    else:
        assert_same_answers(offloaded.answer(tokenizer, [HOTEL, TAXI]), model.answer(tokenizer, [HOTEL, TAXI]))


@pytest.mark.parametrize("task", ["intent", "acts"])
def test_pefts_sequence_classification_wraps_a_model_with_labels(task, backbone, tokenizer):
    model, inputs = lively_model(task, backbone, tokenizer), tokenizer.encode_dialogue(HOTEL, return_tensors="pt")
    expected = model(**inputs).logits
    adapted = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", target_modules=["query"], modules_to_save=["head"]))
    labels = torch.tensor([1]) if task == "intent" else torch.ones_like(expected)
    outputs = adapted(**inputs, labels=labels, output_hidden_states=True)
    outputs.loss.backward()
    assert_close(outputs.logits, expected)
    assert len(outputs.hidden_states) == 3
    assert all(each.grad is not None for each in adapted.parameters() if each.requires_grad)


def test_reentrant_checkpointing_gives_the_same_gradients(make_model, tokenizer):
    ids, models = tokenizer.encode_dialogue(HOTEL, return_tensors="pt").input_ids, [make_model(), make_model()]
    models[1].gradient_checkpointing_enable({"use_reentrant": True})
    for model in models:
        torch.manual_seed(0)
        model.train()(ids, labels=ids).loss.backward()
    assert_close(*([each.grad for each in model.parameters()] for model in models))


def test_a_data_parallel_replica_runs_its_own_layers(make_model, tokenizer):
    model, inputs = make_model().bert, tokenizer.encode_dialogue(HOTEL, return_tensors="pt")
    replicas = {module: module._replicate_for_data_parallel() for module in model.modules()}
    for module, replica in replicas.items():  # as `replicate` does on GPUs, with zeros for the copied weights
        for name, child in module.named_children():
            setattr(replica, name, replicas[child])
        for name, weight in module.named_parameters(recurse=False):
            setattr(replica, name, weight * 0)
    assert model(**inputs)[0].any() and not replicas[model](**inputs)[0].any()


def test_other_users_can_read_every_saved_file(backbone, backbones, tokenizer, tmp_path):
    before = os.umask(0o022)
    try:
        folder = saved(lively_model("response", backbone, tokenizer), tokenizer, tmp_path / "model")
        for format in ("transformers", "sentence-transformers"):
            todkit.export_model(folder, tmp_path / format, format)
        build("prototypes", backbones, tmp_path / "run", lora_rank=2, max_steps=1, save_strategy="steps").train()
    finally:
        os.umask(before)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {"model.safetensors", "adapter_model.safetensors"} <= {path.name for path in files}
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o644}


def test_a_pipeline_saves_its_model_and_its_tokenizer_or_neither(backbone, tokenizer, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    saved(lively_model("intent", backbone, tokenizer, labels=["a", "b"]), tokenizer, tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    pipe = pipeline("dialogue-intent", lively_model("intent", backbone, tokenizer), tokenizer=tokenizer)
    monkeypatch.setattr(pipe.tokenizer, "save_pretrained", full)
    with pytest.raises(OSError, match="No space"):
        pipe.save_pretrained(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_leaves_the_earlier_model_whole(backbone, tokenizer, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    saved(lively_model("intent", backbone, tokenizer, labels=["a", "b"]), tokenizer, tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("transformers.modeling_utils.safe_save_file", full)
    with pytest.raises(OSError, match="No space"):
        lively_model("intent", backbone, tokenizer, labels=["c", "d"]).save_pretrained(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_overwrite_that_stops_at_any_file_leaves_no_mixture_that_loads(backbone, tokenizer, tmp_path, monkeypatch):
    old, new = (lively_model("intent", backbone, tokenizer, labels=list(labels)) for labels in ("ab", "cd"))
    replace, mixtures = os.replace, []

    def look_then_replace(source, target):
        if not target.name.startswith(PENDING):  # loading ignores that file
            mixtures.append((tmp_path / "config.json").exists())
        replace(source, target)

    old.save_pretrained(tmp_path)
    monkeypatch.setattr(os, "replace", look_then_replace)
    new.save_pretrained(tmp_path)
    assert len(mixtures) == len(list(tmp_path.iterdir())) and not any(mixtures)
    assert_close(AutoModel.from_pretrained(tmp_path).state_dict(), new.state_dict())


def test_an_overwrite_removes_the_earlier_models_shards_and_index(backbone, tokenizer, tmp_path):
    lively_model("response", backbone, tokenizer).save_pretrained(tmp_path, max_shard_size="20KB")
    blank_model("response", backbone, tokenizer).save_pretrained(tmp_path)
    assert {path.name for path in tmp_path.iterdir() if path.suffix != ".py"} == {"config.json", "model.safetensors"}
