import logging

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from tokenizers import Tokenizer
from transformers import pipeline

import todkit
from tests.exports import exported
from tests.tasks import CAUSAL, HOTEL, REPLIES, TASKS, TAXI, assert_same_answers, lively_model
from todkit.export.check import relative_difference
from todkit.export.onnx_graph import _quietly
from todkit.inference.onnx_session import OnnxGraph
from todkit.tokenization.turns import pad_rows

DIALOGUES = [HOTEL, TAXI, "a taxi [SYS] please", TAXI[:1], HOTEL * 4, "north " * 99]


def both(task, backbone, tokenizer, folder, int8=False, **fields):
    """A task's pipeline under PyTorch, and under ONNX Runtime."""
    model = lively_model(task, backbone, tokenizer, **fields)
    exported(model, tokenizer, folder, "onnx", int8=int8)
    return pipeline(TASKS[task][2], model=model, tokenizer=tokenizer), todkit.onnx_pipeline(folder / "export")


def assert_same_pipelines(ours, theirs, **more):
    for options in (more, {"every_turn": True, "batch_size": 5}):
        assert_same_answers(theirs(DIALOGUES, **options), ours(DIALOGUES, **options))
    live = [each.conversation() for each in (theirs, ours)]
    for message in HOTEL:
        assert_same_answers(*(each.add(message["role"], message["content"]) for each in live))


# An export takes seconds, so each of these tests checks all that its one can show.
def test_exported_intents_keep_their_threshold_and_need_only_the_runtime(backbone, tokenizer, tmp_path):
    tokenizer.backend_tokenizer.enable_padding(length=32)  # as MiniLM's file does
    tokenizer.backend_tokenizer.enable_truncation(4)
    ours, theirs = both("prototypes", backbone, tokenizer, tmp_path, oos_threshold=0.99, **CAUSAL)
    assert_same_pipelines(ours, theirs, oos_threshold=-1)
    assert theirs("a taxi")["intent"] == "oos" != theirs("a taxi", oos_threshold=-1)["intent"]

    plain = Tokenizer.from_file(str(tmp_path / "export/tokenizer.json"))
    ids = np.array([plain.encode("[CLS] [SYS] [USR] a taxi", add_special_tokens=False).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "turn_mask": np.zeros_like(ids)}
    (logits,) = onnxruntime.InferenceSession(tmp_path / "export/model.onnx").run(["logits"], inputs)
    expected = ours.model(**tokenizer.encode_dialogue("a taxi", return_tensors="pt")).logits
    torch.testing.assert_close(torch.from_numpy(logits), expected, atol=1e-4, rtol=0)
    assert b"site-packages" not in (tmp_path / "export/model.onnx").read_bytes()


@pytest.mark.slow
def test_a_schema_is_saved_into_the_export_s_own_folder_and_a_lost_file_is_named(backbone, tokenizer, tmp_path):
    ours, _ = both("schema", backbone, tokenizer, tmp_path, **CAUSAL)
    schema = {"place": {"description": "where to"}}
    todkit.load(tmp_path / "export", schema=schema).save_pretrained(tmp_path / "export")
    assert_same_answers(todkit.load(tmp_path / "export")(DIALOGUES), ours(DIALOGUES, schema=schema))
    for name in ("head_dst.onnx", "tables.npz"):
        (tmp_path / "export" / name).unlink()
        with pytest.raises(todkit.UsageError, match=name):
            todkit.load(tmp_path / "export")


@pytest.mark.slow
def test_an_export_whose_slots_have_one_value_each_takes_more(backbone, tokenizer, tmp_path):
    ours, theirs = both("tracker", backbone, tokenizer, tmp_path, ontology={"price": ["cheap"]}, **CAUSAL)
    for pipe in (ours, theirs):
        pipe.add_values({"price": ["two", "north"]})
    assert_same_pipelines(ours, theirs, details=True)


@pytest.mark.slow
def test_an_export_with_one_intent_takes_more(backbone, tokenizer, tmp_path):
    ours, theirs = both("prototypes", backbone, tokenizer, tmp_path, labels=["hotel"], **CAUSAL)
    for pipe in (ours, theirs):
        pipe.add_intents({"taxi": ["a taxi"], "bye": ["bye"]})
    assert_same_pipelines(ours, theirs, top_k=3)


def test_an_exported_encoder_gives_the_same_vectors(make_model, tokenizer, tmp_path):
    model = make_model()
    assert exported(model, tokenizer, tmp_path, "onnx")["dropped"] == ["the MLM head"]
    onnx.checker.check_model(tmp_path / "export/model.onnx", full_check=True)
    ours = pipeline("dialogue-embedding", model=model, tokenizer=tokenizer)
    theirs = todkit.onnx_pipeline(tmp_path / "export", threads=1)
    assert_same_answers(theirs(DIALOGUES, batch_size=4), ours(DIALOGUES, batch_size=4))
    with pytest.raises(ValueError, match="the model takes 64 tokens"):
        theirs("a " * 200, max_length=99)


@pytest.mark.parametrize("int8", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_export_takes_new_candidates_and_only_its_checkpoints_index(int8, backbone, tokenizer, tmp_path):
    ours, theirs = both("cosine-response", backbone, tokenizer, tmp_path, int8, pooling="last_turn")
    if not int8:
        assert_same_pipelines(ours, theirs)
    new = ["a cheap hotel", "thanks"]
    expected = {each["text"]: each["score"] for each in ours("a taxi", candidates=new)["responses"]}
    for candidates in (new, ours.index(new)):
        scores = {each["text"]: each["score"] for each in theirs("a taxi", candidates=candidates)["responses"]}
        assert scores == pytest.approx(expected, abs=0.02 if int8 else 1e-4)
    with pytest.raises(ValueError, match="Another model built"):
        theirs("a taxi", candidates=todkit.ResponseIndex(REPLIES, torch.eye(4, 32)))


def test_int8_quantizes_each_encoder_matrix_but_not_the_head_and_scales_each_token_alone(backbone, tokenizer, tmp_path):
    ours, theirs = both("prototypes", backbone, tokenizer, tmp_path, int8=True, **CAUSAL)
    nodes = onnx.load(tmp_path / "export/model.onnx").graph.node
    assert sum(node.op_type == "MatMulInteger" for node in nodes) == 6 * ours.model.config.num_hidden_layers
    rows = [tokenizer.dialogue_ids(each) for each in DIALOGUES]
    exact, rounded = ours.predictor.embed(rows), theirs.predictor.embed(rows)
    assert 1e-4 < relative_difference(rounded, exact) < 0.05
    assert (rounded == theirs.predictor.embed(rows, batch_size=1)).all()
    standard, (ids, mask) = OnnxGraph(tmp_path / "export/model.onnx"), pad_rows(rows)
    together = standard({"input_ids": ids, "attention_mask": mask, "turn_mask": 0 * ids})["embedding"]
    assert relative_difference(together, exact) < 0.05

    live = theirs.conversation()
    answers = [live.add(message["role"], message["content"]) for message in HOTEL]
    assert_same_answers(answers, theirs([HOTEL[:end] for end in range(1, len(HOTEL) + 1)]))
    assert live._cache.reused_tokens > 0

    (tmp_path / "export/model.onnx.data").write_bytes(b"")  # as while a new model is copied over it
    assert (rounded == theirs.predictor.embed(rows)).all()
    with pytest.raises(todkit.UsageError, match="Export it again"):
        todkit.load(tmp_path / "export")
    assert [each["intent"] for each in theirs(DIALOGUES)] == [each["intent"] for each in ours(DIALOGUES)]


def test_a_folder_without_a_whole_graph_is_refused(make_model, tmp_path):
    make_model().config.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="todkit export MODEL"):
        todkit.onnx_pipeline(tmp_path)
    (tmp_path / "model.onnx").write_text("half")
    with pytest.raises(ValueError, match="Export it again"):
        todkit.onnx_pipeline(tmp_path)


def test_logging_that_a_program_turned_off_stays_off(monkeypatch):
    monkeypatch.setattr(logging.root.manager, "disable", logging.ERROR)
    with _quietly():
        pass
    assert logging.root.manager.disable == logging.ERROR
    logging.disable(logging.NOTSET)  # loggers have cached what is off
