"""Small training runs of every kind of job. As a script under torchrun, it does those that a JSON file lists."""

import json
import os
import signal
import sys
from pathlib import Path

import torch
from transformers import TrainerCallback, set_seed

import todkit
from tests.tasks import CAUSAL, TASKS, blank_model

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
RANKING = {"similarity": "cosine", "pooling": "last_turn", "symmetric_loss": True, "mask_equal_responses": True}
FIELDS = {
    "pretrain": {},
    "fast-pretrain": RANKING,
    "causal-pretrain": RANKING | CAUSAL,
    "mlm": {"rcl_weight": 0},
    "response": RANKING,
    "causal-response": RANKING | CAUSAL,
    "tracker": CAUSAL,
    "schema": CAUSAL,
    "all": RANKING | CAUSAL | {"head_defaults": {"dst": {"head": "tracker", "scorer": "spans"}}},
}
EVERY_TRAINER = ["pretrain", "intent", "tracker", "acts", "response", "persona"]


def sample(job, count):
    """Dialogues of several lengths. In every third the replies are the same, which `mask_equal_responses` must see."""
    records = list(
        todkit.load_sample(
            "train", {"persona": "persona", "lm": "persona", "entities": "entities", "all": "entities"}.get(job, "task")
        ).take(count)
    )
    for number, record in enumerate(records):
        record["messages"] = record["messages"][: 4 + number % 3 * 2]
        for message in record["messages"]:
            message["content"] = (
                "yes" if number % 3 == 0 and message["role"] == "assistant" else message["content"][:24]
            )
            if "entities" in message:
                message["entities"] = [each for each in message["entities"] if each["end"] <= len(message["content"])]
    return records


def build(job, backbones, folder, dropout=False, count=9, train=None, options=None, **arguments):
    """A job's Trainer, with the same first weights in every call. `backbones` are a BERT and a GPT-2."""
    set_seed(0)
    quiet = {"disable_tqdm": True, "save_strategy": "no", "learning_rate": 1e-3, "per_device_eval_batch_size": 2}
    if job in ("persona", "lm"):
        tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(backbones[1])
        rates = {} if dropout else {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
        model = todkit.PersonaSparseEncoderDecoder.from_backbone(backbones[1], tokenizer, **rates)
        model.generation_config.max_new_tokens = 3
        trainer, arguments = todkit.PersonaSparseTrainer, arguments | {"stage": job}
    else:
        tokenizer = todkit.TodBertTokenizer.from_pretrained(backbones[0])
        fields, task = FIELDS.get(job, {}) | ({} if dropout else NO_DROPOUT), job.removeprefix("causal-")
        if task in TASKS:
            model, trainer = blank_model(task, backbones[0], tokenizer, **fields), getattr(todkit, TASKS[task][1])
        elif job == "all":
            model = todkit.TodBertForMultiTask.from_backbone(backbones[0], tokenizer, **fields)
            trainer = todkit.TodBertMultiTaskTrainer
        else:
            model = todkit.TodBertForPreTraining.from_backbone(backbones[0], tokenizer, **fields)
            trainer = todkit.TodBertPreTrainer
    args, data = trainer.arguments_class(str(folder), **quiet | arguments), sample(job, count)
    train = data if train is None else train(data)
    # A Trainer would leave copies of the dev dialogues out of training.
    dev = [each | {"messages": [*each["messages"], {"role": "user", "content": "bye"}]} for each in data[:5]]
    stock = {"train_dataset": train, "eval_dataset": dev, "processing_class": tokenizer} | (options or {})
    return trainer(None if "model_init" in stock else model, args, **stock)


class Gradients(TrainerCallback):
    def __init__(self):
        self.steps = []

    def on_pre_optimizer_step(self, args, state, control, model, **_):
        self.steps.append({name: each.grad.clone() for name, each in model.named_parameters() if each.grad is not None})


class Signal(TrainerCallback):
    """Signals its own process in the course of a step."""

    def __init__(self, step, number):
        self.step, self.number = step, number

    def on_step_begin(self, args, state, control, **_):
        if state.global_step + 1 == self.step and args.process_index == args.world_size - 1:
            os.kill(os.getpid(), self.number)


def gradients(job, backbones, folder, **arguments):
    """The gradient and logged loss of every step of an epoch, at fixed weights, and the metrics."""
    fixed = {"learning_rate": 0, "max_grad_norm": 0, "num_train_epochs": 1, "logging_steps": 1}
    trainer, seen = build(job, backbones, folder, **fixed | arguments), Gradients()
    trainer.add_callback(seen)
    trainer.train()
    losses = [
        {name: entry[name] for name in ("loss", *trainer.loss_weights) if name in entry}
        for entry in trainer.state.log_history
    ]
    metrics = {name: value for name, value in trainer.evaluate().items() if not name.endswith(("time", "second"))}
    return {"gradients": seen.steps, "losses": losses, "metrics": metrics}


def broken_and_whole(job, backbones, folder, stop=3, **arguments):
    """The weights of a run that SIGTERM stopped and that was resumed, and those of an unbroken one."""
    arguments = {"dropout": True, "max_steps": 5, "per_device_train_batch_size": 2} | arguments
    whole = build(job, backbones, Path(folder, "whole"), **arguments)
    whole.train()
    broken = build(job, backbones, Path(folder, "broken"), **arguments)
    broken.add_callback(Signal(stop, signal.SIGTERM))
    try:
        broken.train()
    except SystemExit as stopped:
        assert stopped.code == 128 + signal.SIGTERM
    assert broken.state.global_step == stop
    resumed = build(job, backbones, Path(folder, "broken"), **arguments)
    resumed.train(resume_from_checkpoint=True)
    return resumed.model.state_dict(), whole.model.state_dict()


def assert_same_steps(actual, expected):
    assert any(each.any() for each in expected["gradients"][0].values())
    torch.testing.assert_close(actual["gradients"], expected["gradients"], atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(actual["losses"], expected["losses"], atol=1e-4, rtol=1e-5)


if __name__ == "__main__":
    plan = Path(sys.argv[1])
    backbones, runs = json.loads(plan.read_text())
    results = {
        name: globals()[kind](job, backbones, plan.parent / name, **arguments)
        for name, (kind, job, arguments) in runs.items()
    }
    torch.save(results, plan.parent / f"results-{os.environ['RANK']}.pt")
