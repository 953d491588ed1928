"""What each pinned release saved opens whole, and answers as it did. `tools/pin_release.py` made the files."""

import contextlib
import json
import tarfile
from pathlib import Path

import pytest
import torch
from transformers import AutoTokenizer

import todkit
from tests.tasks import assert_same_answers
from tools.pin_release import CHECKPOINTS, DIALOGUES, QUESTIONS, RUNS, trainer_of

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/files.tar.xz"))
INT8 = "export-onnx-int8"


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def pinned(request, tmp_path_factory):
    """A release's answers. Its files are in the working directory."""
    with contextlib.chdir(tmp_path_factory.mktemp("release")):
        with tarfile.open(request.param / "files.tar.xz") as archive:
            archive.extractall(filter="data")
        yield json.loads((request.param / "answers.json").read_text())


def class_of(name):
    return getattr(todkit, CHECKPOINTS[name][0])


@pytest.mark.parametrize("name", [name for name in QUESTIONS if name != INT8])
def test_ids_and_answers_are_the_same(pinned, name):
    assert_same_answers(QUESTIONS[name](name), pinned[name])


def test_an_int8_export_gives_a_text_the_same_vector_in_any_batch(pinned):
    pipe, texts = todkit.load(INT8), ["yes", "a taxi to the station please", "for how many nights"]
    together = pipe.model.embed(**pipe.tokenizer.encode_dialogues(texts, None, "pt"))
    alone = [pipe.model.embed(**pipe.tokenizer.encode_dialogue(text, None, "pt"))[0].tolist() for text in texts]
    assert together.tolist() == alone


def test_int8_scores_are_the_same_but_for_each_processor_s_rounding(pinned):
    for answers in zip(QUESTIONS[INT8](INT8), pinned[INT8], strict=True):
        actual, expected = ({each["text"]: each["score"] for each in answer["responses"]} for answer in answers)
        assert actual == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("name", "folder"),
    [*((name, name) for name in CHECKPOINTS), *((name, f"run-{name}/checkpoint-3") for name in RUNS)],
)
def test_every_weight_is_read_and_none_is_missing(pinned, name, folder):
    _, report = class_of(name).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_to_the_weights_that_it_ended_with(pinned, name):
    trainer = trainer_of(name)
    assert trainer.train(resume_from_checkpoint=True).global_step == 4
    finished = class_of(name).from_pretrained(f"finished-{name}").state_dict()
    torch.testing.assert_close(trainer.model.state_dict(), finished, atol=2e-5, rtol=0)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_is_a_backbone_that_gives_all_its_weights(pinned, name):
    built = class_of(name).from_backbone(name, AutoTokenizer.from_pretrained(name))
    torch.testing.assert_close(built.state_dict(), class_of(name).from_pretrained(name).state_dict())


@pytest.mark.parametrize("name", ["pretrain", "causal-pretrain", "causal-tracker", "export-bert"])
def test_a_checkpoint_is_a_backbone_for_another_task(pinned, name):
    tokenizer = todkit.TodBertTokenizer.from_pretrained(name)
    model = todkit.TodBertForResponseSelection.from_backbone(name, tokenizer)
    inputs = tokenizer.encode_dialogues(DIALOGUES, return_tensors="pt")
    source = "causal-pretrain" if "causal" in name else "pretrain"  # all have one encoder
    vectors = torch.tensor(pinned[source]["vectors"])
    expected = torch.nn.functional.normalize(vectors) if model.config.similarity == "cosine" else vectors
    torch.testing.assert_close(model.eval()(**inputs).context_vectors, expected, atol=1e-4, rtol=0)
