"""Kill a training run at random moments of saving and resuming, and check that it loses nothing.

Each life is a fork of this process, which resumes the run and saves after every step. After each kill, every
`checkpoint-*` folder must be whole, the newest must be no older than the last that the run reported, and a model in the
output folder must load. At the end the weights must be those of a run that was never killed.
"""

import argparse
import contextlib
import gc
import json
import multiprocessing
import random
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoTokenizer, TrainerCallback, TrainerState, TrainingArguments, set_seed
from transformers.utils.logging import disable_progress_bar

import todkit
from todkit.configuration.staging import SCRATCH_PREFIX
from todkit.trainers.output_folder import damage_of, step_checkpoints, step_of

TIMED_STEPS = 3  # a life lasts up to twice as long as these take


class Report(TrainerCallback):
    """Sends each finished checkpoint's step, and then replaces the model in the output folder."""

    def __init__(self, trainer: todkit.PersonaSparseTrainer, pipe: Connection) -> None:
        self.trainer, self.pipe = trainer, pipe

    def on_save(self, args: TrainingArguments, state: TrainerState, *_: object, **__: object) -> None:
        self.pipe.send(state.global_step)
        self.trainer.save_model()


def build(folder: Path, steps: int, save_steps: int = 10**6) -> todkit.PersonaSparseTrainer:
    set_seed(0)
    texts = [f"a table for {number}" for number in range(16)]
    tokenizer = todkit.PersonaSparseTokenizer.from_characters(texts)
    model = todkit.PersonaSparseEncoderDecoder.from_scratch(tokenizer, n_embd=32, n_layer=1, n_head=2)
    args = todkit.PersonaSparseTrainingArguments(
        str(folder), stage="lm", max_steps=steps, lr_scheduler_type="constant", use_cpu=True, disable_tqdm=True
    )
    args.save_steps, args.save_total_limit, args.logging_strategy = save_steps, 1, "no"
    return todkit.PersonaSparseTrainer(model, args, train_dataset=texts, processing_class=tokenizer)


def live(folder: Path, pipe: Connection) -> None:
    trainer = build(folder, 10**6, save_steps=1)
    trainer.add_callback(Report(trainer, pipe))
    pipe.send(0)
    trainer.train(resume_from_checkpoint=True)


def kill_once(folder: Path, seconds: float) -> int:
    """Let the run live for that long, and return the last step that it reported as saved."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    life = multiprocessing.get_context("fork").Process(target=live, args=(folder, theirs))
    life.start()
    theirs.close()
    reported = ours.recv()
    time.sleep(seconds)
    if not life.is_alive():
        sys.exit("The run ended by itself.")
    life.kill()
    life.join()
    with contextlib.suppress(EOFError):
        while True:
            reported = ours.recv()
    return reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    kills = parser.parse_args().kills
    torch.set_num_threads(1)  # a fork does not inherit a pool of threads
    disable_progress_bar()
    with TemporaryDirectory() as scratch:
        folder, in_a_save, newest = Path(scratch, "killed"), 0, 0
        build(Path(scratch, "warm-up"), 1).train()
        gc.freeze()  # or each life would begin by copying this process's memory
        start = time.monotonic()
        build(folder, TIMED_STEPS, save_steps=1).train()
        lifetime = 2 * (time.monotonic() - start)
        for _ in range(kills):
            finished = max(newest, kill_once(folder, random.uniform(0, lifetime)))
            in_a_save += any(folder.glob(f"{SCRATCH_PREFIX}*"))
            checkpoints = step_checkpoints(folder)
            if damage := next(filter(None, map(damage_of, checkpoints)), None):
                sys.exit(damage)
            if (newest := max((step_of(each) or 0 for each in checkpoints), default=0)) < finished:
                sys.exit(f"The checkpoint of step {finished} is lost.")
            if (folder / "config.json").exists():
                todkit.PersonaSparseEncoderDecoder.from_pretrained(folder)
                AutoTokenizer.from_pretrained(folder)
        resumed, unbroken = build(folder, newest + 2), build(Path(scratch, "unbroken"), newest + 2)
        set_seed(unbroken.args.seed)
        unbroken.train()
        resumed.train(resume_from_checkpoint=True)
        torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), atol=0, rtol=0)
    print(json.dumps({"kills": kills, "kills_in_a_save": in_a_save, "steps": newest + 2}))


if __name__ == "__main__":
    main()
