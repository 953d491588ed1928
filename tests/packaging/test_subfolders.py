"""A checkpoint in a subfolder loads without todkit, with the code at the root of its folder or repository."""

import json
from pathlib import Path

import pytest
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from tests.hub import WITHOUT_TODKIT, run_against, serve
from tests.speed import slow

TRAIN = """
import sys
sys.path.insert(0, {root!r})
from tests.runs import build
steps = {{"count": 4, "max_steps": 2, "save_strategy": "steps", "save_steps": 1}}
build({job!r}, {backbones!r}, "unsaved", **steps).train()
trainer = build({job!r}, {backbones!r}, "pushed", push_to_hub=True, hub_strategy="checkpoint", **steps)
trainer.args.hub_always_push = True
trainer.train()
trainer.push_to_hub()
print("null")
"""
DESCRIBE = """
def describe(name, subfolder, **options):
    model = AutoModel.from_pretrained(name, subfolder=subfolder, **options)
    tokenizer = AutoTokenizer.from_pretrained(name, subfolder=subfolder, **options)
    inputs = tokenizer.encode_dialogue("a taxi", return_tensors="pt")
    if model.can_generate():
        return model.generate(**inputs, do_sample=False).tolist()
    return model(**inputs).logits.tolist()
"""
LOAD = """
import json
from transformers import AutoModel, AutoTokenizer
print(json.dumps([describe(*place, trust_remote_code=True) for place in {places}]))
"""


@pytest.mark.parametrize("job", ["intent", *slow("persona")])
def test_a_runs_checkpoints_load_by_subfolder_without_todkit(job, backbones, tmp_path):
    local = [(str(tmp_path / "unsaved"), "checkpoint-1"), (str(tmp_path / "pushed"), "checkpoint-2")]
    local.append((str(tmp_path / "pushed"), ""))
    places = json.dumps([*local, ("team/pushed", "last-checkpoint"), ("team/pushed", "")])
    with serve() as hub:
        run_against(hub, TRAIN.format(root=str(Path(__file__).parents[2]), job=job, backbones=backbones), tmp_path)
        loaded = run_against(hub, WITHOUT_TODKIT + DESCRIBE + LOAD.format(places=places), tmp_path / "reader")
    exec(DESCRIBE, names := {"AutoModel": AutoModel, "AutoTokenizer": AutoTokenizer})
    assert_close(loaded, [names["describe"](*place) for place in (*local, *local[1:])])
