import json

import pytest
import torch
from torch.nn.functional import cosine_similarity
from transformers import AutoModel, AutoTokenizer

import todkit
from tests.tasks import (
    CAUSAL,
    HOTEL,
    ONTOLOGY,
    TASKS,
    TAXI,
    assert_same_answers,
    blank_model,
    lively_model,
    span_texts,
    trainer_for,
)


@pytest.mark.parametrize("task", TASKS)
def test_a_saved_model_comes_back_with_its_head_and_labels(task, backbone, tokenizer, tmp_path):
    model = lively_model(task, backbone, tokenizer)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    expected = model.answer(tokenizer, [HOTEL, TAXI], every_turn=True)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert type(loaded) is type(model)
    assert_same_answers(
        loaded.answer(AutoTokenizer.from_pretrained(tmp_path), [HOTEL, TAXI], every_turn=True), expected
    )
    assert {file.suffix for file in tmp_path.iterdir()} <= {".json", ".safetensors", ".py", ".jinja", ".index"}

    continued = type(model).from_backbone(tmp_path, tokenizer)
    torch.testing.assert_close(continued.state_dict(), model.state_dict())


@pytest.mark.parametrize("task", TASKS)
def test_a_task_starts_from_the_encoder_of_any_of_our_checkpoints(task, make_model, backbone, tokenizer, tmp_path):
    sources = {"pre": make_model(max_context_length=8), "other": lively_model("tracker", backbone, tokenizer)}
    for name, source in sources.items():
        source.bert.embeddings.LayerNorm.bias.data += 1
        source.save_pretrained(tmp_path / name)
        model = blank_model(
            task, tmp_path / name, tokenizer, replace_head=True, **{"head": "cosine"} if task == "dst" else {}
        )
        torch.testing.assert_close(model.bert.state_dict(), source.bert.state_dict())
        assert model.config.window == 64


@pytest.mark.parametrize("fields", [{}, CAUSAL])
@pytest.mark.parametrize("task", TASKS)
def test_batching_changes_no_answer(task, fields, backbone, tokenizer):
    model, dialogues = lively_model(task, backbone, tokenizer, **fields), [HOTEL, "a taxi", TAXI, HOTEL[1:2]]
    alone = [model.answer(tokenizer, [dialogue], batch_size=1)[0] for dialogue in dialogues]
    assert_same_answers(model.train().answer(tokenizer, dialogues, batch_size=5), alone)
    assert all(module.training for module in model.modules())


def test_the_default_dst_head_is_the_papers_cosine_against_fixed_value_vectors(backbone, tokenizer):
    model = lively_model("dst", backbone, tokenizer)
    slot = model.ontology.slots.index("to")

    def first_state(dialogue):
        return model.bert(**tokenizer.encode_dialogue(dialogue, return_tensors="pt")).last_hidden_state[0, 0]

    values = torch.stack([first_state(value) for value in ["none", "dontcare", *ONTOLOGY["to"]]])
    model.bert.embeddings.LayerNorm.bias.data += 1  # training moves F(X), but not F(v)
    projected = model.head.slot_weights[slot] @ first_state(TAXI) + model.head.slot_biases[slot]
    logits = model(**tokenizer.encode_dialogue(TAXI, return_tensors="pt")).logits
    torch.testing.assert_close(logits[0, slot], cosine_similarity(projected, values) / 0.05, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("task", ["intent", "acts"])
def test_the_default_label_heads_are_linear_on_cls(task, backbone, tokenizer):
    model, inputs = lively_model(task, backbone, tokenizer), tokenizer.encode_dialogue(TAXI, return_tensors="pt")
    expected = model.bert(**inputs).last_hidden_state[:, 0] @ model.head.weight.T + model.head.bias
    torch.testing.assert_close(model(**inputs).logits, expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("task", ["dst", "tracker"])
def test_added_values_keep_the_old_weights_and_are_saved(task, backbone, tokenizer, tmp_path):
    model = lively_model(task, backbone, tokenizer)
    before = {name: tensor.clone() for name, tensor in model.head.state_dict().items()}
    model.add_values(tokenizer, {"area": ["North", "Far East"]})
    vectors = model.head.value_vectors
    torch.testing.assert_close(torch.cat([vectors[:3], vectors[4:]]), before.pop("value_vectors"))
    torch.testing.assert_close({name: model.head.state_dict()[name] for name in before}, before)
    model.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["ontology"]["area"] == ["north", "Far East"]
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path).head.value_vectors, vectors)
    with pytest.raises(ValueError, match=r"no slot 'colour'.*area, nights"):
        model.add_values(tokenizer, {"colour": ["red"]})


def test_added_labels_follow_the_known_ones_whose_weights_stay(backbone, tokenizer):
    model = lively_model("acts", backbone, tokenizer, labels=["z", "b"])
    before = model.head.weight.clone()
    model.task("acts").add_labels(model, ["c", "b", "a"])
    assert model.config.id2label == {0: "z", 1: "b", 2: "a", 3: "c"}
    assert torch.equal(model.head.weight[:2], before)


def test_mentions_are_whole_words_in_any_spelling(backbone, tokenizer):
    ontology = {"at": ["05:15"], "n": ["2"], "to": ["The King's Inn", "in"]}
    model = blank_model("tracker", backbone, tokenizer, ontology=ontology, max_value_length=12)
    text = "Two to kings INN, at 5:15."
    known = set(span_texts(model, tokenizer, text, lambda number: number > 1))
    unknown = set(span_texts(model, tokenizer, text, lambda number: number == 1))
    assert known == {"Two", "kings INN", "5:15"}
    assert {"kings", "INN, at", "15"} <= unknown
    assert not {"king", "INN,", "15.", "5:"} & unknown


@pytest.mark.parametrize(("task", "fields"), [("tracker", {}), ("tracker", {"scorer": "attention"}), ("schema", {})])
def test_what_a_tracker_could_write_sums_to_one_and_holds_nothing_from_later_turns(task, fields, backbone, tokenizer):
    model, seen = lively_model(task, backbone, tokenizer, **CAUSAL | fields), []
    score = model.head.score
    model.head.score = lambda windows: seen.append((windows, score(windows))) or seen[-1][1]
    model.answer(tokenizer, [HOTEL])
    ((row, (gates, score_values)),) = seen
    answers, slots = torch.ones_like(gates).nonzero().T
    options = score_values(answers, slots)
    torch.testing.assert_close(options.named.sum(1) + options.spans.sum(1), torch.ones(len(answers)))
    by_first_token = options.spans.unflatten(1, (row.states.shape[1], -1)).sum(2)
    later = row.ages[answers] < 0
    assert later.any() and not by_first_token[later].any() and by_first_token[~later].any()


@pytest.mark.parametrize(
    ("config", "fields", "message"),
    [
        ("TodBertIntentConfig", {"labels": ["a", "a"]}, "'a' twice"),
        ("TodBertIntentConfig", {"labels": "ab"}, "labels must be a list of strings"),
        ("TodBertIntentConfig", {"labels": ["a", 1]}, "labels must be a list of strings"),
        ("TodBertIntentConfig", {"oos_threshold": 1.005}, "oos_threshold must be between -1 and 1"),
        ("TodBertMultiTaskConfig", {"head_weights": {"acts": "1"}}, "head_weights gives jobs a number"),
        ("TodBertMultiTaskConfig", {"head_weights": {"acts": -1}}, "head_weights gives jobs a number of 0 or more"),
        ("TodBertMultiTaskConfig", {"head_defaults": {"dst": 1}}, "head_defaults gives jobs their fields"),
        ("PersonaSparseConfig", {"fixed_alpha": 1.5}, "fixed_alpha must be between 0 and 1"),
        ("TodBertIntentConfig", {"head": "tracker"}, "linear, prototypes"),
        ("TodBertActsConfig", {"act_threshold": 1.5}, "act_threshold"),
        ("TodBertDSTConfig", {"ontology": ["area"]}, "maps slots to values"),
    ],
)
def test_impossible_fields_are_refused_by_name(config, fields, message):
    with pytest.raises(ValueError, match=message):
        getattr(todkit, config)(**fields)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("task", TASKS)
def test_cuda_gives_the_cpus_answers(task, backbone, tokenizer):
    model = lively_model(task, backbone, tokenizer, **CAUSAL)
    expected = model.answer(tokenizer, [HOTEL, TAXI])
    assert_same_answers(model.cuda().answer(tokenizer, [HOTEL, TAXI]), expected)


def test_another_kind_of_head_starts_without_the_old_labels(backbone, tokenizer, tmp_path):
    lively_model("intent", backbone, tokenizer).save_pretrained(tmp_path)
    assert blank_model("prototypes", tmp_path, tokenizer, replace_head=True).config.labels is None


def test_an_attention_tracker_trains_further_and_a_new_head_is_never_one(backbone, tokenizer, tmp_path):
    old = lively_model("tracker", backbone, tokenizer, scorer="attention")
    old.save_pretrained(tmp_path / "old")
    kept = todkit.TodBertForDST.from_backbone(tmp_path / "old", tokenizer)
    torch.testing.assert_close(kept.state_dict(), old.state_dict())
    trainer_for("tracker", kept, tokenizer, tmp_path / "run", [HOTEL], max_steps=2).train()
    assert not kept.head.gate.weight.equal(old.head.gate.weight)
    new = todkit.TodBertForDST.from_backbone(tmp_path / "old", tokenizer, ontology={"a": ["north"]}, replace_head=True)
    assert new.config.scorer == "spans" and hasattr(new.head, "scorer") and new.answer(tokenizer, [HOTEL])
    with pytest.raises(todkit.UsageError, match="only for opening older trackers"):
        todkit.TodBertForDST.from_backbone(backbone, tokenizer, head="tracker", scorer="attention")
