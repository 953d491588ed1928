import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

import todkit
from tests.starters import pack_tiny_starter
from tests.tasks import HOTEL
from todkit.starter.difference import quantize


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TODKIT_CACHE", str(tmp_path / "cache"))


def test_only_the_rows_that_changed_are_stored():
    stored = quantize(torch.tensor([[0.0, 0.0], [2.54, -1.0], [0.0, 0.0], [0.0, -0.127]]))
    assert stored["rows"].tolist() == [1, 3] and stored["steps"].tolist() == [[127, -50], [0, -127]]
    assert stored["scales"].flatten().tolist() == pytest.approx([0.02, 0.001])


def test_the_path_is_an_ordinary_checkpoint_with_the_trained_weights(tiny_starter):
    built, trained = (AutoModel.from_pretrained(each).state_dict() for each in (todkit.starter_path(), tiny_starter))
    assert built.keys() == trained.keys()
    for key, weight in trained.items():
        tolerance = 0 if "layer.0" in key else 4e-4 if "layer.1" in key else weight.abs().max() / 250
        assert (built[key] - weight).abs().max() <= tolerance, key
    tokenizers = [AutoTokenizer.from_pretrained(each) for each in (todkit.starter_path(), tiny_starter)]
    assert len({tuple(each.dialogue_ids([*HOTEL * 3, {"role": "user", "content": "👍"}])) for each in tokenizers}) == 1
    assert "A tiny starter" in Path(todkit.starter_path(), "README.md").read_text()


def test_it_is_built_once_and_leaves_the_random_numbers_alone(tiny_starter):
    before = torch.get_rng_state()
    weights = Path(todkit.starter_path(), "model.safetensors")
    assert torch.equal(torch.get_rng_state(), before)
    built = weights.stat().st_mtime_ns
    assert Path(todkit.starter_path(), "model.safetensors").stat().st_mtime_ns == built


def test_a_programs_default_dtype_does_not_round_the_cached_weights(tiny_starter):
    torch.set_default_dtype(torch.bfloat16)
    try:
        weights = load_file(Path(todkit.starter_path(), "model.safetensors"))
    finally:
        torch.set_default_dtype(torch.float32)
    assert {each.dtype for each in weights.values()} == {torch.float32}


def test_a_build_that_was_killed_is_done_again(tiny_starter, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(todkit.TodBertForMultiTask, "save_own_files", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            todkit.starter_path()
    assert "state" in todkit.load("todkit:starter")("a taxi")


def test_of_two_processes_one_builds_and_both_get_the_whole(shipped_files):
    code = f"""
import logging, os, pathlib, sys, todkit.starter.difference
from todkit.starter import cache
logging.basicConfig(level="INFO")
cache.SHIPPED = pathlib.Path({str(shipped_files)!r})
print(flush=True)
sys.stdin.read()
print(sorted(os.listdir(cache.starter_path())))
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) for _ in range(2)]
    for each in processes:
        each.stdout.readline()
    for each in processes:
        each.stdin.close()
    (first, second), notes = [each.stdout.read() for each in processes], [each.stderr.read() for each in processes]
    assert [each.wait() for each in processes] == [0, 0], notes
    assert first == second and "model.safetensors" in first and "".join(notes).count("Building") == 1


def test_a_base_with_other_weights_is_refused(backbone, tmp_path, monkeypatch):
    base = shutil.copytree(backbone, tmp_path / "base")
    monkeypatch.setattr("todkit.starter.cache.SHIPPED", pack_tiny_starter(str(base), tmp_path / "shipped"))
    weights = load_file(base / "model.safetensors")
    save_file({key: each + 1e-3 for key, each in weights.items()}, base / "model.safetensors")
    with pytest.raises(todkit.UsageError, match="not those that it was trained from"):
        todkit.load("todkit:starter")
    assert not list((tmp_path / "cache").rglob("*.safetensors"))
