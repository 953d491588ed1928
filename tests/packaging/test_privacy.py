"""A push makes nothing public, and uploads nothing but the model, unless the user asks."""

from pathlib import Path

import pytest

from tests.hub import run_against, serve

PUSH = """
import pathlib, sys
sys.path.insert(0, {root!r})
from transformers import TrainingArguments, pipeline
from tests.runs import build
for name in ("during", "final"):
    pathlib.Path(name, "data").mkdir(parents=True)
    for file in (".env", "data/customers.csv", "handler.py", "requirements.txt", "todkit_script.py"):
        pathlib.Path(name, file).write_text("a secret of mine")
steps = {{"count": 2, "max_steps": 1, "save_strategy": "steps"}}
trainer = build("intent", {backbones!r}, "during", push_to_hub=True, **steps)
trainer.train()
model, tokenizer = trainer.model, trainer.processing_class
type(trainer)(model, TrainingArguments("final"), processing_class=tokenizer).push_to_hub()
for name, more in (("open", {{"hub_private_repo": False}}), ("open", {{}})):
    type(trainer)(model, TrainingArguments(name, push_to_hub=True, **more), processing_class=tokenizer)
parts = {{"model": model, "tokenizer": tokenizer}}
for name, part in (parts | {{"config": model.config, "pipeline": pipeline("dialogue-intent", **parts)}}).items():
    part.push_to_hub(name)
    part.save_pretrained(f"saved-{{name}}", push_to_hub=True, repo_id=f"saved-{{name}}")
model.push_to_hub("open-model", private=False)
model.save_pretrained("open-saved", push_to_hub=True, private=False)
print("null")
"""


@pytest.fixture(scope="module")
def hub(backbones, tmp_path_factory):
    with serve() as server:
        code = PUSH.format(root=str(Path(__file__).parents[2]), backbones=backbones)
        run_against(server, code, tmp_path_factory.mktemp("private"))
        yield server


def test_a_new_repository_is_private_unless_the_user_asks(hub):
    public = {"team/open", "team/open-model", "team/open-saved"}
    assert {"team/during", "team/final", "team/tokenizer", "team/saved-pipeline"} < hub.commits.keys()
    assert hub.private == hub.commits.keys() - public and public < hub.commits.keys()


@pytest.mark.parametrize("name", ["during", "final"])
def test_a_push_leaves_the_users_other_files_at_home(name, hub):
    commits = hub.commits[f"team/{name}"]
    assert {"model.safetensors", "tokenizer.json", "README.md", "handler.py"} < commits[-1].keys()
    assert not [file for files in commits for file, data in files.items() if b"a secret of mine" in data]
