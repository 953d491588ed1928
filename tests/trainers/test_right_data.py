"""Which dialogues a run learns, and what an evaluation says of them."""

import json
import signal
from functools import partial

import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import AutoConfig

import todkit
from tests.dialogues import chat, write_lines
from tests.exports import saved
from tests.multitask import all_and_singles
from tests.runs import NO_DROPOUT, Signal, build, sample
from tests.tasks import CAUSAL, HOTEL, blank_model, lively_model, marked, trainer_for, turn
from tests.trainers.data.test_streams import Stream
from todkit.cli.main import main

NO_DEV = {"eval_dataset": None}
LETTERS = "abcdefghijklmnopqrstuvwxyz"
# Nothing tells a letter's intent, so a model is right only on the rows that it has learnt.
ROWS = [[turn("user", f"{each} {each}", intent="xyz"[number % 3])] for number, each in enumerate(LETTERS)]
LONG_ENOUGH = {"num_train_epochs": 60, "per_device_train_batch_size": 32, "learning_rate": 5e-3}


def texts(records):
    return [[message["content"] for message in record["messages"]] for record in records]


def intents(model, tokenizer, rows):
    return [answer["intent"] for answer in model.answer(tokenizer, rows)]


def command(capsys, *words):
    assert main([str(word) for word in words]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("job", "kind"),
    [("intent", list), ("all", todkit.load_dialogues), ("pretrain", Stream), ("persona", list), ("tracker", Stream)],
)
def test_marked_records_and_their_copies_are_not_trained_on(job, kind, backbones, tmp_path):
    train, (dev, test) = (data := sample(job, 6))[:4], data[4:]
    records = [dev | {"split": "validation"}, test | {"split": "test"}, *train, dev, test]
    trainer = build(job, backbones, tmp_path, train=lambda _: kind(records), options=NO_DEV, max_steps=1)
    assert texts(trainer.train_examples.records()) == texts(train)
    assert texts(trainer.eval_dataset) == texts([dev])
    trainer.train()
    assert "eval_training_overlap" not in trainer.evaluate([dev, test])


def test_a_large_corpus_skips_held_out_dialogues_when_they_are_due(backbones, tmp_path, monkeypatch):
    monkeypatch.setattr("todkit.trainers.data.examples._SAMPLE", 20)
    rows = [{"messages": chat(f"{n % 50} nights", "yes"), "split": "dev" if n < 10 else None} for n in range(100)]
    examples = build("pretrain", backbones, tmp_path, train=lambda _: Dataset.from_list(rows), options=NO_DEV)
    examples = examples.train_examples
    drawn = texts(examples.record(index, np.random.default_rng(index)) for index in range(len(examples)))
    assert examples.is_sampled and {each[0] for each in drawn} == {f"{n} nights" for n in range(10, 50)}


def test_a_named_test_file_beside_training_data_is_not_trained_on(backbone, tmp_path, capsys):
    files = write_lines(tmp_path / "train.jsonl", ROWS[:6]), write_lines(tmp_path / "test.jsonl", ROWS[6:])
    main(["train", "intent", *files, "--model", backbone, "--output_dir", str(tmp_path / "out"), "--max_steps=1"])
    assert "6 to train on" in capsys.readouterr().err


@pytest.mark.parametrize("job", ["entities", "all"])
def test_a_files_synonyms_reach_the_model(job, backbones, tmp_path):
    nlu = "nlu:\n- intent: book\n  examples: |\n    - a [cab](car)\n- synonym: taxi\n  examples: |\n    - minicab\n"
    (tmp_path / "nlu.yml").write_text(nlu)
    data = todkit.load_dialogues(tmp_path / "nlu.yml")
    model = build(job, backbones, tmp_path / "out", train=lambda _: data).model
    assert (model.part("entities") if job == "all" else model).config.synonyms == {"*": {"minicab": "taxi"}}


def test_a_run_ends_by_learning_its_held_out_rows_and_reports_them_unseen(backbone, tokenizer, tmp_path):
    torch.manual_seed(0)
    model = blank_model("intent", backbone, tokenizer, **CAUSAL | NO_DROPOUT)
    trainer = trainer_for("intent", model, tokenizer, tmp_path, ROWS, dev_share=0.2, **LONG_ENOUGH)
    trainer.train()
    assert intents(model, tokenizer, ROWS) == [row[0]["intent"] for row in ROWS]
    assert trainer.evaluate()["eval_accuracy"] < 100
    trainer.create_model_card()
    assert "dev, before a last stage" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("job", "arguments"),
    [("all", {"early_stopping_patience": 9, "tune_act_thresholds": True}), ("prototypes", {"lora_rank": 2})],
)
def test_a_resumed_run_has_the_same_last_stage(job, arguments, backbones, tmp_path):
    def trainer(folder):
        return build(job, backbones, tmp_path / folder, True, 20, options=NO_DEV, max_steps=3, **arguments)

    whole, broken, resumed = map(trainer, ("whole", "broken", "broken"))
    broken.add_callback(Signal(2, signal.SIGTERM))
    torch.manual_seed(0)
    whole.train()
    with pytest.raises(SystemExit):
        torch.manual_seed(0)
        broken.train()
    torch.manual_seed(0)
    resumed.train(resume_from_checkpoint=True)
    assert resumed.evaluate(list(resumed.eval_dataset))["eval_training_overlap"] == 100
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(("flags", "learnt"), [((), 26), (("--max_minutes=9",), 26), (("--shots=2",), 6)])
def test_the_command_says_what_its_figures_describe(flags, learnt, backbone, tmp_path, capsys):
    data, out = write_lines(tmp_path / "a.jsonl", ROWS), tmp_path / "out"
    report = command(capsys, "train", "intent", data, "--model", backbone, "--output_dir", out, "--max_steps=1", *flags)
    assert ("dev_figures" in report) == (learnt == 26) and "training_overlap" not in report["dev"]["after"]
    metrics = command(capsys, "evaluate", out, data, "--report", tmp_path / "report")
    assert metrics["training_overlap"] == round(100 * learnt / 26, 4)
    assert f"trained on {100 * learnt / 26:.1f}% of these" in (tmp_path / "report/report.html").read_text()
    hashes = out / "training_hashes.npz"
    hashes.write_bytes(hashes.read_bytes()[:50])
    assert main(["evaluate", str(out), data]) == 2 and f"{hashes.name} is cut short" in capsys.readouterr().err
    hashes.unlink()
    assert command(capsys, "evaluate", out, data).keys() == metrics.keys() - {"training_overlap"}


def test_the_overlap_with_a_large_corpus_is_estimated_from_few_hashes(backbones, tmp_path, monkeypatch):
    monkeypatch.setattr("todkit.evaluation.overlap._MOST", 100)
    rows = [[turn("user", str(number), intent="xy"[number % 2])] for number in range(800)]
    trainer = build(
        "intent", backbones, tmp_path, train=lambda _: rows[:400], max_steps=1, per_device_eval_batch_size=400
    )
    trainer.train()
    trainer.save_model()
    assert np.load(tmp_path / "training_hashes.npz")["todbert_intent"].shape == (100,)
    assert trainer.evaluate(rows)["eval_training_overlap"] == pytest.approx(50, abs=10)


LATE = {
    "prototypes": (turn("user", "bye", intent="late"), "late"),
    "acts": (turn("assistant", "bye", acts=["late"]), "late"),
    "entities": (marked("bye", late="bye"), "late"),
    "tracker": (turn("user", "bye", state={"area": "late"}), "area=late"),
}


@pytest.mark.parametrize("job", LATE)
def test_a_stream_learns_a_late_label_or_stops_and_names_it(job, backbones, tmp_path, monkeypatch):
    def train():
        stream, run = Stream([HOTEL] * 9 + [[LATE[job][0]]]), {"max_steps": 9, "stream_buffer_size": 2}
        trainer = build(job, backbones, tmp_path, train=lambda _: stream, options=NO_DEV, **run)
        trainer.train()
        return trainer.model.config

    config = train()
    assert "late" in (config.ontology["area"] if job == "tracker" else config.labels)
    monkeypatch.setattr("todkit.trainers.data.dividing._MAX_SCANNED", 1)
    with pytest.raises(todkit.DataError, match=f"'{LATE[job][1]}'.*start of the stream"):
        train()


def test_a_stream_gives_late_replies_and_persona_attributes(backbones, tmp_path):
    late = {"personas": {"assistant": {"location": "Late"}}, "messages": chat("hi", "late")}
    run = {"train": lambda data: Stream([*data, late]), "max_steps": 1, "stream_buffer_size": 2}
    assert "late" in str(build("persona", backbones, tmp_path, **run).processing_class.attribute_values).lower()
    (trainer := build("response", backbones, tmp_path, **run)).train()
    assert "late" in trainer.model.index.texts


@pytest.mark.parametrize("job", ["intent", "dst"])
def test_a_trained_head_outranks_the_recipe_but_not_a_flag(job, backbone, tmp_path, capsys):
    def train(model, out, rows, *flags):
        data = write_lines(tmp_path / f"{out}.jsonl", rows)
        command(capsys, "train", job, data, "--model", model, "--output_dir", tmp_path / out, "--max_steps=1", *flags)
        return AutoConfig.from_pretrained(tmp_path / out)

    first, other = train(backbone, "first", [HOTEL], "--recipe=paper"), {"intent": "prototypes", "dst": "tracker"}[job]
    further = train(tmp_path / "first", "further", [HOTEL[:3]])
    for name in ("head", "pooling", "turn_causal", "labels" if job == "intent" else "ontology"):
        assert getattr(further, name) == getattr(first, name)
    assert train(tmp_path / "first", "other", [HOTEL], "--head", other).head == other


@pytest.mark.parametrize("task", ["intent", "prototypes"])
def test_intents_that_new_data_lacks_keep_working(task, backbone, tokenizer, tmp_path):
    rows = [[turn("user", f"{name} " * n, intent=name)] for name in ("taxi", "hotel", "bye") for n in (2, 3)]
    torch.manual_seed(0)
    model = blank_model(task, backbone, tokenizer, **CAUSAL | NO_DROPOUT)
    for data, steps in ((rows[:4], 5), (rows[4:], 40)):
        trainer_for(task, model, tokenizer, tmp_path, data, max_steps=steps, learning_rate=2e-3).train()
    assert intents(model, tokenizer, rows) == [row[0]["intent"] for row in rows]


def test_a_stale_threshold_does_not_refuse_the_new_data(backbone, tokenizer, tmp_path):
    model = blank_model("prototypes", backbone, tokenizer, oos_threshold=1.0, **CAUSAL)
    trainer_for("prototypes", model, tokenizer, tmp_path, ROWS[:9], max_steps=1).train()
    assert "oos" not in intents(model, tokenizer, ROWS[:9])


@pytest.mark.parametrize(("data", "taught"), [(ROWS[:6], "intent"), ([chat("a", "yes"), chat("b", "bye")], "response")])
def test_a_head_that_gets_no_labels_keeps_its_answers(data, taught, backbone, tokenizer, tmp_path):
    model, _ = all_and_singles(backbone, tokenizer)
    before, args = model.answer(tokenizer, [HOTEL])[0], {"max_steps": 3, "learning_rate": 1e-2, "save_strategy": "no"}
    args = todkit.TodBertTaskArguments(str(tmp_path), **args)
    todkit.TodBertMultiTaskTrainer(model, args, train_dataset=data, processing_class=tokenizer).train()
    after, own = model.answer(tokenizer, [HOTEL])[0], {"intent": {"intent", "score"}, "response": {"responses"}}[taught]
    assert {key for key in before if before[key] != after[key]} <= own and before != after


@pytest.mark.parametrize(
    ("job", "task", "is_kept"),
    [("intent", "intent", 0), ("dst", "dst", 0), ("acts", "acts", 1), ("entities", "entities", 1)],
)
def test_a_recipe_never_drops_a_trained_head_unasked(job, task, is_kept, backbone, tokenizer, tmp_path):
    old = lively_model(task, backbone, tokenizer)
    start = partial(type(old).from_backbone, saved(old, tokenizer, tmp_path), tokenizer)
    recipe = todkit.get_recipe(job).config | {"max_context_length": 64}
    if not is_kept:
        with pytest.raises(todkit.UsageError, match=r"its head would be lost.*without that field or a recipe's"):
            start(**recipe)
        assert start(**recipe, replace_head=True).config.head == recipe["head"]
    torch.testing.assert_close(start(**recipe if is_kept else {}).head.state_dict(), old.head.state_dict())


@pytest.mark.parametrize("job", ["intent", "all", "pretrain", "persona"])
def test_the_error_says_so_if_every_usable_dialogue_is_in_the_evaluation_data(job, backbones, tmp_path):
    data = sample(job, 3)
    with pytest.raises(todkit.DataError, match="3 training dialogues are also in the evaluation data"):
        build(job, backbones, tmp_path, train=lambda _: [*data, "hello"], options={"eval_dataset": data})


def test_it_says_so_for_a_large_corpus_too(backbones, tmp_path, monkeypatch):
    monkeypatch.setattr("todkit.trainers.data.examples._SAMPLE", 20)
    data = [chat(f"{number} nights", "yes") for number in range(60)]
    trainer = build("pretrain", backbones, tmp_path, train=lambda _: ["hello", *data], options={"eval_dataset": data})
    with pytest.raises(todkit.DataError, match="Every usable training dialogue is also in the evaluation data"):
        trainer.train()
