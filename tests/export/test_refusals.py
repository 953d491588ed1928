import sys

import pytest
from transformers import BertTokenizer

import todkit
from tests.exports import exported, saved
from tests.tasks import blank_model


@pytest.fixture
def refused(tokenizer, tmp_path):
    def check(model, format, reason, tokenizer=tokenizer, **options):
        with pytest.raises(ValueError, match=reason):
            exported(model, tokenizer, tmp_path, format, **options)
        assert [path.name for path in tmp_path.iterdir()] == ["checkpoint"]

    return check


@pytest.mark.parametrize("format", ["transformers", "sentence-transformers"])
def test_stock_formats_refuse_int8(format, refused, make_model):
    refused(make_model(), format, "only in ONNX", int8=True)


def test_a_checkpoint_that_cannot_be_exported_is_refused(refused, backbone, tokenizer, make_model):
    refused(make_model(), "gguf", "transformers, sentence-transformers, onnx")
    refused(blank_model("intent", backbone, tokenizer), "onnx", "has no labels")
    refused(make_model(), "transformers", "lacks its tokenizer", tokenizer=BertTokenizer())


def test_a_persona_model_is_refused(refused, make_persona_model, persona_tokenizer):
    refused(make_persona_model(), "onnx", "PersonaSparse.*trust_remote_code", tokenizer=persona_tokenizer)


@pytest.mark.parametrize(
    ("package", "format", "remedy"),
    [
        ("onnx", "onnx", r"todkit\[onnx\]"),
        ("onnxruntime", "onnx", r"todkit\[onnx\]"),
        ("sentence_transformers", "sentence-transformers", "pip install sentence-transformers"),
    ],
)
def test_a_missing_package_is_named(package, format, remedy, refused, make_model, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    refused(make_model(), format, remedy)


@pytest.mark.parametrize("format", ["transformers", "sentence-transformers", "onnx"])
def test_an_export_that_differs_from_the_checkpoint_is_not_kept(format, refused, make_model, monkeypatch):
    # A change to our model that no export follows.
    embed, forward = todkit.TodBertModel.embed, todkit.TodBertForPreTraining.forward
    monkeypatch.setattr(todkit.TodBertModel, "embed", lambda *a, **k: embed(*a, **k) * 1.01)
    monkeypatch.setattr(todkit.TodBertForPreTraining, "forward", lambda *a, **k: [forward(*a, **k).logits * 1.01])
    refused(make_model(), format, "differ from the checkpoint's")


def test_weights_that_int8_ruins_are_refused(refused, make_model):
    model = make_model()
    model.bert.embeddings.LayerNorm.bias.data[0] = 1e4  # this sets each token's scale, and the next layer removes it
    first = model.bert.layers[0].attention
    first.output.dense.bias.data[0] = -1e4
    for projection in (first.self.query, first.self.key, first.self.value):
        projection.weight.data[:, 0] = 0
    first.self.value.weight.data *= 100
    refused(model, "onnx", "without int8", int8=True)


def test_only_a_new_or_empty_folder_is_written(make_model, tokenizer, tmp_path, monkeypatch):
    checkpoint = saved(make_model().bert, tokenizer, tmp_path / "checkpoint")
    files = {path: path.read_bytes() for path in (tmp_path / "checkpoint").iterdir()}
    for taken in (checkpoint, f"{checkpoint}/config.json"):
        with pytest.raises(ValueError, match="overwrites nothing"):
            todkit.export_model(checkpoint, taken, "transformers")
    assert {path: path.read_bytes() for path in (tmp_path / "checkpoint").iterdir()} == files

    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    for folder in (".", tmp_path / "new/nested"):
        todkit.export_model(checkpoint, folder, "transformers")
    listed = [sorted(path.name for path in (tmp_path / name).iterdir()) for name in ("empty", "new/nested")]
    assert listed[0] == listed[1]
    assert '"BertModel"' in (tmp_path / "empty/config.json").read_text()


def test_a_tilde_is_the_home_folder(make_model, tokenizer, tmp_path, monkeypatch):
    saved(make_model(), tokenizer, tmp_path / "checkpoint")
    monkeypatch.setenv("HOME", str(tmp_path))
    todkit.export_model("~/checkpoint", "~/export", "transformers")
    with pytest.raises(ValueError, match="overwrites nothing"):
        todkit.export_model("~/checkpoint", tmp_path / "export", "transformers")
