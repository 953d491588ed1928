import json
from collections.abc import Sequence

import pytest
import torch

import todkit
from tests.dialogues import chat, write_lines
from tests.runs import broken_and_whole, build
from tests.tasks import turn
from todkit.trainers.data import examples

RUN = {"max_steps": 2, "per_device_train_batch_size": 4}


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(examples, "_SAMPLE", 20)


def numbered(count):
    return [chat(f"{number} nights", f"book {number}") for number in range(count)]


class Endless(Sequence):
    """A million dialogues, of which it counts the readings."""

    readings = 0

    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        self.readings += 1
        assert self.readings < 200
        return chat(f"{index} nights", f"book {index}")


@pytest.mark.parametrize("arguments", [{}, {"extra_negatives": 2}])
def test_the_first_steps_read_a_sample_and_their_own_dialogues(arguments, backbones, tmp_path):
    data = Endless()
    trainer = build("pretrain", backbones, tmp_path, train=lambda _: data, **RUN, **arguments)
    trainer.train()
    assert data.readings == 22 + 2 * 4 * (1 + arguments.get("extra_negatives", 0))
    assert len(set(map(tuple, trainer.train_examples[0, 0].responses))) == 1 + arguments.get("extra_negatives", 0)


@pytest.mark.parametrize("job", ["pretrain", "persona"])
def test_a_rare_unusable_dialogue_gives_way_to_another(job, backbones, tmp_path, caplog):
    data = numbered(100)
    data[0] = data[1] = "hello"
    drawn = build(job, backbones, tmp_path, train=lambda _: data).train_examples
    assert len(drawn) == 100 and "Left out about 5.0% of 100" in caplog.text
    assert len(drawn.collate([drawn[0, index] for index in range(3)])["input_ids"]) == 3


def test_a_broken_record_outside_the_sample_is_named_and_does_not_end_the_run(backbones, tmp_path, caplog):
    data = numbered(100)
    data[7] = {"text": "a taxi"}
    build("pretrain", backbones, tmp_path, train=lambda _: data, num_train_epochs=1).train()
    assert "Dialogue 8 of the dataset" in caplog.text


def test_many_unusable_dialogues_are_left_out_exactly(backbones, tmp_path, caplog):
    trainer = build("pretrain", backbones, tmp_path, train=lambda _: numbered(60) + ["hello"] * 40)
    assert len(trainer.train_examples) == 60 and "Left out 40 of 100" in caplog.text


def test_a_sampled_run_resumes_exactly_and_only_on_its_data(backbones, tmp_path):
    run = {"train": lambda _: numbered(100), "extra_negatives": 1}
    torch.testing.assert_close(*broken_and_whole("pretrain", backbones, tmp_path, **run), atol=0, rtol=0)
    other = build("pretrain", backbones, tmp_path / "broken", train=lambda _: numbered(101))
    with pytest.raises(ValueError, match="the data was 100 dialogues"):
        other.train(resume_from_checkpoint=True)


def test_a_run_that_read_every_dialogue_resumes_as_it_began(backbones, tmp_path, monkeypatch):
    def trainer(folder):
        run = {"save_strategy": "steps", "save_steps": 1, "extra_negatives": 1, "lora_rank": 2} | RUN
        built = build("pretrain", backbones, tmp_path / folder, train=lambda _: ["hello", *numbered(99)], **run)
        built.model.has_new_head = True
        built.fit_model(built.train_examples)
        return built

    with monkeypatch.context() as patch:
        patch.setattr(examples, "_SAMPLE", 1000)
        whole = trainer("whole")
        whole.train()
    file = tmp_path / "whole/checkpoint-1/run_settings.json"
    settings = json.loads(file.read_text()) | {"format_version": 0}
    del settings["pooling"]
    file.write_text(json.dumps(settings))
    resumed = trainer("resumed")
    resumed.train(file.parent)
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("role", ["user", "USER"])
def test_a_large_dataset_gives_the_examples_of_a_list(role, backbones, tmp_path):
    records = [[turn("user", f'"{n}" 你好', intent="rare" if n == 7 else "taxi")] for n in range(100)]
    dataset = todkit.load_dialogues(write_lines(tmp_path / "a.jsonl", records)).select(range(99, -1, -1))
    dataset = dataset.map(lambda each: {"messages": [each["messages"][0] | {"role": role}]}, features=dataset.features)
    fast, plain = (build("intent", backbones, tmp_path, train=lambda _, d=d: d) for d in (dataset, records[::-1]))
    assert fast.model.labels == ["rare", "taxi"]
    assert fast.train_examples.places == plain.train_examples.places
    assert fast.train_examples.dialogues == list(examples.checked_records(dataset))
