import pytest
import torch
from datasets import Dataset
from torch.utils.data import IterableDataset

from tests.runs import assert_same_steps, broken_and_whole, build, gradients
from tests.tasks import turn
from todkit import DataError


class Stream(IterableDataset):
    def __init__(self, records):
        self.records = records

    def __iter__(self):
        return iter(self.records)


@pytest.mark.parametrize("job", ["pretrain", "prototypes", "tracker", "acts", "response", "persona", "lm"])
def test_a_stream_that_fits_its_buffer_trains_like_a_list(job, backbones, tmp_path):
    arguments = {"max_steps": 3, "per_device_train_batch_size": 8, "count": 6}
    arguments |= {"learn_from_label_names": True} if job == "prototypes" else {}
    streamed = gradients(job, backbones, tmp_path, train=Stream, **arguments)
    assert_same_steps(streamed, gradients(job, backbones, tmp_path, **arguments))


def test_every_dialogue_of_a_longer_stream_is_seen_once_in_a_pass(backbones, tmp_path):
    texts = [f"{number} nights" for number in range(10)]
    stream = Dataset.from_list([{"messages": [turn("user", text)]} for text in texts]).to_iterable_dataset()
    arguments = {"max_steps": 9, "stream_buffer_size": 4, "per_device_train_batch_size": 2}
    trainer = build("lm", backbones, tmp_path, train=lambda _: stream, **arguments)
    batches = iter(trainer.get_train_dataloader())
    for _ in range(2):
        rows = [row for _ in range(5) for row in next(batches)["input_ids"]]
        assert sorted(trainer.processing_class.decode(row, skip_special_tokens=True) for row in rows) == texts
    assert "eval_perplexity" in trainer.evaluate(stream)


def test_a_stream_resumes_exactly(backbones, tmp_path):
    options = {"train": Stream, "stream_buffer_size": 4, "count": 7, "gradient_accumulation_steps": 2}
    torch.testing.assert_close(*broken_and_whole("pretrain", backbones, tmp_path, **options), atol=0, rtol=0)


def test_a_stream_needs_a_length_for_the_run_and_must_restart(backbones, tmp_path):
    with pytest.raises(ValueError, match="max_steps or max_minutes"):
        build("pretrain", backbones, tmp_path, train=Stream)
    with pytest.raises(ValueError, match="Set eval_steps"):
        build("pretrain", backbones, tmp_path, train=Stream, max_steps=9, early_stopping_patience=1)
    with pytest.raises(DataError, match="must start again"):
        build("pretrain", backbones, tmp_path, train=lambda records: Stream(iter(records)), max_steps=2).train()
    timed = build("pretrain", backbones, tmp_path, train=Stream, max_minutes=1e-6)
    assert timed.train().global_step == 1
