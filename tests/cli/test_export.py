from tests.dialogues import write_lines
from tests.exports import saved
from tests.tasks import CAUSAL, HOTEL, TAXI, assert_same_answers, lively_model


def test_predict_answers_from_an_onnx_export(todkit_, backbone, tokenizer, tmp_path):
    checkpoint = saved(lively_model("entities", backbone, tokenizer, **CAUSAL), tokenizer, tmp_path / "checkpoint")
    data = write_lines(tmp_path / "logs.jsonl", [{"messages": HOTEL}, {"messages": TAXI}])
    status, (report,), _ = todkit_("export", checkpoint, tmp_path / "onnx", "--format", "onnx")
    assert (status, report["dropped"]) == (0, [])
    assert report["difference"] < 1e-4
    status, answers, _ = todkit_("predict", tmp_path / "onnx", data, "--every_turn")
    assert (status, len(answers)) == (0, 2)
    assert_same_answers(answers, todkit_("predict", checkpoint, data, "--every_turn")[1])


def test_export_says_what_it_drops_and_what_it_refuses(todkit_, backbone, tokenizer, tmp_path):
    checkpoint = saved(lively_model("tracker", backbone, tokenizer), tokenizer, tmp_path / "checkpoint")
    status, _, notes = todkit_("export", checkpoint, tmp_path / "stock", "--format", "transformers")
    assert status == 0
    assert "no place for the task head" in notes
    for model, flag, reason in [(checkpoint, ["--int8"], "only in ONNX"), (tmp_path / "absent", [], "no such folder")]:
        status, printed, notes = todkit_("export", model, tmp_path / "other", "--format", "transformers", *flag)
        assert (status, printed) == (2, [])
        assert reason in notes
