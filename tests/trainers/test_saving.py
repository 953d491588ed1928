import contextlib
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest
import torch
import transformers
from transformers import TrainerCallback

from tests.runs import build
from todkit.configuration.ownership import saved_files
from todkit.errors import UsageError
from todkit.trainers.output_folder import whole_checkpoints

RUN = {"dropout": True, "max_steps": 4, "per_device_train_batch_size": 2, "save_strategy": "steps", "save_steps": 2}
OWN_FILES = ["notes.txt", "model-old.safetensors", "todkit_script.py"]
WATCHERS = []


def audit(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if WATCHERS and (is_write or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")):
        watcher = WATCHERS.pop()
        try:
            watcher(event)
        finally:
            WATCHERS.append(watcher)


@pytest.fixture(scope="module")
def watching():
    """Calls a function before every change that Python makes on the disk."""
    sys.addaudithook(audit)

    @contextlib.contextmanager
    def watch(watcher):
        WATCHERS.append(watcher)
        try:
            yield
        finally:
            WATCHERS.clear()

    return watch


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shown(files):
    return {name: data for name, data in files.items() if not name.startswith(("_", "."))}


def put(files, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def overwriting(backbones, tmp_path):
    """The files of a response model with an adapter and a card, and an intent Trainer that is to replace them."""
    old = build("response", backbones, tmp_path / "out", max_steps=1, lora_rank=2)
    old.train()
    old.save_model()
    old.create_model_card()
    for name in OWN_FILES:
        (tmp_path / "out" / name).write_text("mine")
    new = build("intent", backbones, tmp_path / "out", overwrite_output_dir=True)
    new.processing_class.max_dialogue_length = 9
    return files_of(tmp_path / "out"), new


def test_a_kill_at_any_file_leaves_no_mixture_that_loads_and_the_save_can_be_repeated(overwriting, watching, tmp_path):
    (old, trainer), folder, states = overwriting, tmp_path / "out", []
    with watching(lambda _: states.append(files_of(folder))):
        trainer.save_model()
    new = files_of(folder)
    assert all(old[name] != new[name] for name in ("config.json", "tokenizer_config.json", "README.md"))
    assert all(new[name] == b"mine" for name in OWN_FILES)
    assert not {"responses.index", "adapter/adapter_config.json"} & new.keys()
    assert f"transformers>={'.'.join(transformers.__version__.split('.')[:2])},<".encode() in new["README.md"]
    assert len(states) > 2 * len(new)
    mixtures = [state for state in states if shown(state) not in (old, new)]
    assert len(mixtures) > len(new) and not any("config.json" in state for state in mixtures)
    for state in mixtures:
        again = put({name: data for name, data in state.items() if not name.startswith(".")}, tmp_path / "again")
        assert shown(state).keys() - saved_files(again) == {*OWN_FILES, "README.md"}
    trainer.save_model(again := put(mixtures[len(mixtures) // 2], tmp_path / "again"))
    assert {name for name in files_of(again) if not name.startswith(".")} == new.keys()


@pytest.mark.parametrize("size", [1, 2000], ids=["in any file", "in the tokenizer or the weights"])
def test_a_full_disk_at_any_file_leaves_the_old_model(size, overwriting, watching, tmp_path):
    (old, trainer), limits = overwriting, resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in count():
        opened = count()

        def fill(event, room=room, opened=opened):
            if event == "open" and next(opened) == room:
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))

        try:
            with watching(fill):
                trainer.save_model()
            break
        except OSError as error:
            assert "Could not save" in str(error)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert files_of(tmp_path / "out") == old
    assert room > sum(name.endswith(".py") for name in old) - len(OWN_FILES)


def test_a_kill_at_any_file_leaves_only_whole_checkpoints_and_loses_none(backbones, watching, tmp_path):
    trainer, newest = build("pretrain", backbones, tmp_path, save_total_limit=1, lora_rank=2, **RUN), []

    def look(_):
        whole = whole_checkpoints(tmp_path)
        assert whole == sorted(tmp_path.glob("checkpoint-*"))
        newest.append(whole[-1].name if whole else "")

    with watching(look):
        trainer.train()
    assert newest == sorted(newest) and set(newest) == {"", "checkpoint-2", "checkpoint-4"}


def test_a_second_run_is_refused_while_the_first_lives(backbones, tmp_path):
    second, refusals = build("acts", backbones, tmp_path, overwrite_output_dir=True, max_steps=1), []

    class Intrude(TrainerCallback):
        def on_step_end(self, *_, **__):
            for attempt in (second.train, second.save_model):
                with pytest.raises(UsageError, match="Another run is writing") as refusal:
                    attempt()
                refusals.append(refusal)

    build("intent", backbones, tmp_path, max_steps=1, options={"callbacks": [Intrude]}).train()
    assert len(refusals) == 2 and second.train().global_step == 1


def test_a_run_does_not_save_over_one_that_saved_after_it_trained(backbones, tmp_path):
    first, second = (build(job, backbones, tmp_path, max_steps=1) for job in ("intent", "acts"))
    for step in (first.train, second.train, first.save_model, first.save_model):
        step()
    with pytest.raises(UsageError, match="Another run has saved"):
        second.save_model()
    assert transformers.AutoConfig.from_pretrained(tmp_path).model_type == "todbert_intent"


@pytest.mark.parametrize("name", ["rng_state.pth", "adapter/adapter_model.safetensors"])
def test_a_checkpoint_that_lacks_a_file_is_passed_over(name, backbones, tmp_path, caplog):
    build("intent", backbones, tmp_path, lora_rank=2, **RUN).train()
    (tmp_path / "checkpoint-4" / name).unlink()
    build("intent", backbones, tmp_path, lora_rank=2, **RUN).train(resume_from_checkpoint=True)
    assert f"is missing. Resuming from {tmp_path}/checkpoint-2" in caplog.text


def test_a_damaged_best_checkpoint_is_named_and_the_last_weights_stay(backbones, tmp_path, caplog):
    run = RUN | {"load_best_model_at_end": True, "eval_strategy": "steps", "eval_steps": 2, "learning_rate": 0}
    build("intent", backbones, tmp_path, **run).train()
    os.truncate(file := tmp_path / "checkpoint-2/model.safetensors", 100)
    assert build("intent", backbones, tmp_path, **run | {"max_steps": 6}).train(True).global_step == 6
    assert f"{file} is cut short or damaged. The model keeps" in caplog.text


def test_a_dead_runs_lock_does_not_block(backbones, tmp_path):
    hold = "import filelock, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"
    trainer, pipes = build("intent", backbones, tmp_path, max_steps=1), {"stdin": -1, "stdout": -1}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path / "_todkit_lock"], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(UsageError, match="Another run is writing"):
            trainer.train()
        other.send_signal(signal.SIGKILL)
    assert trainer.train().global_step == 1


def test_any_truncated_file_is_named_and_the_checkpoint_before_is_used(backbones, tmp_path, caplog):
    run = RUN | {"extra_negatives": 1, "negative_sampling": "kmeans", "kmeans_clusters": 2}
    whole = build("pretrain", backbones, tmp_path, **run)
    whole.train()
    files = [file for file in (tmp_path / "checkpoint-4").iterdir() if file.suffix not in (".py", ".jinja")]
    assert {file.suffix for file in files} == {".json", ".safetensors", ".pt", ".pth", ".bin", ".npy", ".npz"}
    for file in files:
        os.truncate(file, file.stat().st_size // 2)
        resumed = build("pretrain", backbones, tmp_path, **run)
        with pytest.raises(UsageError, match=f"{file} is cut short"):
            resumed.train(file.parent)
        resumed.train(resume_from_checkpoint=True)
        assert f"{file} is cut short or damaged. Resuming from {tmp_path}/checkpoint-2" in caplog.text
        torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("kind", ["absent", "closed", "broken pipe"])
def test_a_run_outlives_its_standard_error(kind, backbones, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), write_through=True) as stream:
        if kind == "closed":
            stream.close()
        trainer = build("prototypes", backbones, tmp_path, disable_tqdm=False, logging_steps=1, **RUN)
        with contextlib.redirect_stderr(None if kind == "absent" else stream):
            assert trainer.train().global_step == 4
            assert trainer.evaluate()["eval_loss"] > 0
            trainer.save_model()
    assert (tmp_path / "model.safetensors").is_file()
