import signal

import pytest
import torch

from tests.runs import Signal, build
from todkit.trainers.blending import weights_of

RUN = {"max_steps": 3, "per_device_train_batch_size": 4, "learning_rate": 1e-2}


def test_the_encoder_ends_part_of_the_way_back_also_after_resuming(backbones, tmp_path):
    plain = build("pretrain", backbones, tmp_path / "plain", **RUN)
    start = weights_of(plain.model.bert)
    plain.train()
    expected = {name: 0.75 * each + 0.25 * start[name] for name, each in weights_of(plain.model.bert).items()}

    trainer = build("pretrain", backbones, tmp_path / "blended", backbone_share=0.25, **RUN)
    trainer.add_callback(Signal(2, signal.SIGTERM))
    with pytest.raises(SystemExit):
        trainer.train()
    trainer.train(resume_from_checkpoint=True)
    torch.testing.assert_close(weights_of(trainer.model.bert), expected)

    moved = build(
        "pretrain", [str(tmp_path / "blended/checkpoint-2")], tmp_path / "blended", backbone_share=0.25, **RUN
    )
    with pytest.raises(ValueError, match="the backbone's digest"):
        moved.train(resume_from_checkpoint=True)
