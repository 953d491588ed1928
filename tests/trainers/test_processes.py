import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.runs import assert_same_steps, gradients
from todkit.trainers.data.sampling import EpochBatches

ROOT = Path(__file__).parents[2]
# Of 11 examples, the last batch gives one process two and the other one.
JOINED = {
    "paper": ("pretrain", {}),
    "extra-negatives": ("fast-pretrain", {"extra_negatives": 2}),
    "cached": ("causal-pretrain", {"mini_batch_size": 1}),
    "accumulated": ("fast-pretrain", {"gradient_accumulation_steps": 2}),
    "uneven": ("pretrain", {"mini_batch_size": 1, "count": 7, "ddp_find_unused_parameters": False}),
    "mlm": ("mlm", {}),
    "lm": ("lm", {"activation_checkpointing": True}),
    "tracker": ("tracker", {"frozen_layers": 1}),
    "response": ("causal-response", {}),
    "lora": ("causal-response", {"lora_rank": 2, "mini_batch_size": 1}),
    "persona": ("persona", {"predict_with_generate": True}),
}
RESUMED = ["fast-pretrain", "all", "persona"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch(launcher, *words):
    command = [sys.executable, "-m", *launcher, *map(str, words)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)  # a deadlock must end
    assert done.returncode == 0, "\n".join(line for line in done.stderr.splitlines() if line.startswith("[rank"))
    return done


def torchrun():
    return ["torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1", f"--master_port={free_port()}"]


@pytest.fixture(scope="module")
def results(backbones, tmp_path_factory):
    """What each of two gloo processes saw."""
    folder, two = tmp_path_factory.mktemp("processes"), {"per_device_train_batch_size": 2, "count": 11}
    runs = {name: ("gradients", job, two | arguments) for name, (job, arguments) in JOINED.items()}
    runs["apart"] = ("gradients", "pretrain", two | {"gather_across_devices": False})
    runs["muon"] = ("broken_and_whole", "causal-response", {"count": 11, "stop": 2, "max_steps": 3, "muon_factor": 5})
    runs |= {f"resumed-{job}": ("broken_and_whole", job, {"count": 11, "stop": 4}) for job in RESUMED}
    (folder / "plan.json").write_text(json.dumps([backbones, runs]))
    launch(torchrun(), "-m", "tests.runs", folder / "plan.json")
    return [torch.load(folder / f"results-{rank}.pt") for rank in (0, 1)]


@pytest.mark.parametrize("name", JOINED)
def test_two_processes_have_the_gradients_and_metrics_of_one_on_the_joined_batch(name, results, backbones, tmp_path):
    job, arguments = JOINED[name]
    plain = arguments | {"mini_batch_size": None} if "mini_batch_size" in arguments else arguments
    expected = gradients(job, backbones, tmp_path, per_device_train_batch_size=4, **{"count": 11} | plain)
    for seen in results:
        assert_same_steps(seen[name], expected)
        assert seen[name]["metrics"] == pytest.approx(expected["metrics"], rel=1e-5)


def test_processes_take_the_same_muon_steps_also_after_resuming(results):
    for weights in (*results[0]["muon"], results[1]["muon"][0]):
        torch.testing.assert_close(weights, results[1]["muon"][1], atol=0, rtol=0)


def test_without_gathering_there_are_fewer_negatives(results):
    apart, joined = (results[0][name]["losses"][0] for name in ("apart", "paper"))
    assert apart["rcl_loss"] < joined["rcl_loss"]
    assert apart["mlm_loss"] == pytest.approx(joined["mlm_loss"])


@pytest.mark.parametrize("job", RESUMED)
def test_a_signal_to_one_process_stops_both_and_they_resume_exactly(job, results):
    for seen in results:
        torch.testing.assert_close(*seen[f"resumed-{job}"], atol=0, rtol=0)


@pytest.mark.slow
def test_the_command_under_accelerate_reports_and_saves_once(backbone, tmp_path):
    launcher = ["accelerate.commands.launch", "--multi_gpu", "--num_processes=2", "--main_process_ip=127.0.0.1"]
    words = ["pretrain", "--model", backbone, "--output_dir", tmp_path, "--max_steps=2", "--max_eval_dialogues=3"]
    done = launch([*launcher, f"--main_process_port={free_port()}"], "-m", "todkit", *words, "--save_steps=2")
    assert json.loads(done.stdout)["steps"] == 2
    assert done.stderr.count("Saved to") == 1
    assert json.loads((tmp_path / "checkpoint-2/run_settings.json").read_text())["world_size"] == 2


@given(st.integers(4, 40), st.integers(1, 5), st.integers(1, 4))
def test_processes_take_equally_many_batches_and_each_example_once(total, size, processes):
    loaders = [EpochBatches(total, size, 0, lambda: 0, False, process, processes) for process in range(processes)]
    batches = [batch for loader in loaders for batch in loader]
    assert {len(list(loader)) for loader in loaders} == {len(loaders[0])}
    assert sorted(index for batch in batches for _, index in batch) == list(range(total))
    assert all(1 <= len(batch) <= size + 1 for batch in batches)
