import pytest
import torch

import todkit
from tests.demo_checkpoints import persona_checkpoint, save, task_checkpoints
from tests.hub import run_against, serve
from tests.multitask import all_and_singles
from tests.tasks import HOTEL, assert_same_answers, lively_model
from todkit.jobs import JOBS


def test_each_checkpoint_gets_its_jobs_pipeline(backbone, gpt2_backbone, make_model, tokenizer, tmp_path):
    folders = task_checkpoints(tmp_path, backbone) | {
        "pretrain": save(tmp_path / "encoder", make_model(), tokenizer),
        "entities": save(tmp_path / "entities", lively_model("entities", backbone, tokenizer), tokenizer),
        "all": save(tmp_path / "all", all_and_singles(backbone, tokenizer)[0], tokenizer),
        "persona": persona_checkpoint(tmp_path / "persona", gpt2_backbone),
        "lm": persona_checkpoint(tmp_path / "lm", gpt2_backbone, stage="lm"),
    }
    assert folders.keys() == JOBS.keys()
    for name, folder in folders.items():
        pipe = todkit.load(folder, device="cpu")
        assert (type(pipe), pipe.task) == (JOBS[name].pipeline(), JOBS[name].task)
    assert len(todkit.load(tmp_path, subfolder="response", top_k=2)(HOTEL)["responses"]) == 2
    with pytest.raises(todkit.UsageError, match="no option 'topk'"):
        todkit.load(folders["response"], topk=2)


def test_a_plain_backbone_gives_the_same_unit_vectors_each_time(backbone, gpt2_backbone):
    first, second = (todkit.load(backbone)("a taxi") for _ in range(2))
    assert first == second
    assert torch.tensor(first["embedding"]).norm() == pytest.approx(1)
    assert todkit.load(backbone).model.config.pooling == "last_turn"
    with pytest.raises(todkit.UsageError, match="gpt2"):
        todkit.load(gpt2_backbone)


@pytest.mark.slow
def test_a_checkpoint_and_its_onnx_export_load_from_a_hubs_subfolders(backbone, tokenizer, tmp_path):
    pytest.importorskip("onnxruntime")
    folder = save(tmp_path / "repo/torch", lively_model("response", backbone, tokenizer), tokenizer)
    todkit.export_model(folder, tmp_path / "repo/onnx", "onnx")
    code = f"""
import json, huggingface_hub as hub, todkit
from todkit.inference.onnx_export import OnnxPipeline
hub.create_repo("me/bot")
commit = hub.upload_folder(repo_id="me/bot", folder_path={str(tmp_path / "repo")!r}).oid
pipes = [todkit.load("me/bot", subfolder=each, revision=commit, top_k=2) for each in ("torch", "onnx")]
print(json.dumps([[isinstance(pipe, OnnxPipeline), pipe("a taxi")] for pipe in pipes]))
"""
    with serve() as hub:
        loaded = run_against(hub, code, tmp_path / "reader")
    expected = todkit.load(folder)("a taxi", top_k=2)
    assert_same_answers(loaded, [[False, expected], [True, expected]])
    with pytest.raises(todkit.UsageError, match="is an ONNX export"):
        todkit.load(tmp_path / "repo/onnx", dtype="bf16")
