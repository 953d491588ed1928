import pytest
import torch
from safetensors.torch import load_file, save_file

import todkit
from tests.runs import build
from todkit.modeling_tod.lora_difference import DIFFERENCE_FILE, from_difference, read_base, to_difference


def test_a_lora_run_opens_from_its_small_difference_and_only_on_its_own_base(backbones, tmp_path):
    trainer = build("persona", backbones, tmp_path, lora_rank=1)
    trainer.train()
    trainer.save_model()
    whole, base = tmp_path / "model.safetensors", read_base(backbones[1])
    expected = type(trainer.model).from_pretrained(tmp_path).state_dict()
    save_file(stored := to_difference(load_file(whole), base, 1), tmp_path / DIFFERENCE_FILE, {"base": backbones[1]})
    assert 2 * (tmp_path / DIFFERENCE_FILE).stat().st_size < whole.stat().st_size
    whole.unlink()
    torch.testing.assert_close(todkit.load(tmp_path).model.state_dict(), expected)
    with pytest.raises(todkit.UsageError, match="no longer those"):
        from_difference(stored, {name: each * 1.001 for name, each in base.items()}, "base")


def test_changed_rows_in_bf16_and_a_grown_table_of_low_rank_are_restored():
    base = {"rows": torch.randn(9, 8).bfloat16().float(), "grown": torch.randn(9, 8)}
    weights = {"rows": base["rows"].bfloat16(), "grown": torch.cat([base["grown"], torch.zeros(1, 8)]) + 1}
    weights["rows"][3] += 1
    stored = to_difference(weights, base, 1)
    assert {"rows/values", "grown/left"} <= stored.keys()
    torch.testing.assert_close(from_difference(stored, base, "base"), weights, check_dtype=False)
