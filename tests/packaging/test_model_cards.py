import ast
import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

import todkit
from tests.hub import TOKEN, WITHOUT_TODKIT, run_against, serve
from tests.runs import build
from tests.speed import slow
from tests.tasks import assert_same_answers, turn

JOBS = ["pretrain", "prototypes", "tracker", "schema", "acts", "response", "all", "persona", "lm"]

PUSH = """
import os, sys
sys.path.insert(0, {root!r})
from tests.runs import build
for job in {jobs!r}:
    pushing = {{"push_to_hub": True, "hub_token": os.environ["HF_TOKEN"], "hub_always_push": True}}
    lora = {{"lora_rank": 2}} if job == "acts" else {{}}
    steps = {{"max_steps": 2, "save_strategy": "steps", "save_steps": 1}}
    trainer = build(job, {backbones!r}, job, count=4, **steps, **pushing, **lora)
    trainer.train()
    trainer.push_to_hub(dataset="the sample", license="cc-by-4.0")
for folder, more in (("first", {{"lora_rank": 2}}), ("second", {{}})):
    trainer = build("response", {backbones!r}, folder, count=4, hub_model_id="team/twice", **steps, **pushing, **more)
    trainer.train()
    if more:
        trainer.push_to_hub()
print("null")
"""
RUN_SNIPPETS = """
import contextlib, io, json
printed = []
for snippet in {snippets!r}:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(snippet)
    printed.append(output.getvalue())
print(json.dumps(printed))
"""
FAILING = """
import json, sys
sys.path.insert(0, {root!r})
from tests.runs import build
trainer = build("pretrain", {backbones!r}, "out", max_steps=2, save_strategy="steps", **{more})
trainer.train()
try:
    trainer.push_to_hub()
except OSError as error:
    reloaded = type(trainer.model).from_pretrained("out").state_dict()
    is_whole = all(reloaded[name].equal(each) for name, each in trainer.model.state_dict().items())
    print(json.dumps([str(error), is_whole]))
"""
ROOT = str(Path(__file__).parents[2])


def snippet_of(files):
    return re.search(r"```python\n(.*?)```", files["README.md"].decode(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def hub(backbones, tmp_path_factory):
    with serve() as server:
        server.folder = tmp_path_factory.mktemp("pushed")
        run_against(server, PUSH.format(root=ROOT, jobs=JOBS, backbones=backbones), server.folder)
        yield server


def test_each_cards_snippet_gives_our_outputs_without_todkit_after_and_during_training(hub, tmp_path, capsys):
    snippets, expected = [], []
    for job in JOBS:
        commits = hub.commits[f"team/{job}"]
        hub.commits[f"team/early-{job}"] = commits[:2]
        for name, files, folder in ((job, commits[-1], job), (f"early-{job}", commits[1], f"{job}/checkpoint-1")):
            snippets.append(snippet_of(files).replace(f"team/{job}", f"team/{name}"))
            local = snippet_of(files).replace(f'"team/{job}", trust_remote_code=True', repr(str(hub.folder / folder)))
            exec(local)
            expected.append(ast.literal_eval(capsys.readouterr().out))
    printed = run_against(hub, WITHOUT_TODKIT + RUN_SNIPPETS.format(snippets=snippets), tmp_path)
    assert_same_answers([ast.literal_eval(each) for each in printed], expected)


@pytest.mark.parametrize("job", JOBS)
def test_a_pushed_card_is_complete_and_names_no_local_path_and_no_file_holds_the_token(job, hub):
    card = ModelCard(hub.commits[f"team/{job}"][-1]["README.md"].decode())
    assert card.data.license == "cc-by-4.0" and "todkit" in card.data.tags
    for fact in ("4 dialogues, from the sample", "| steps | 2 |", "| loss | ", "## Limits", "a local checkpoint"):
        assert fact in card.text
    assert str(hub.folder.parent) not in card.content
    pushed = [data for files in hub.commits[f"team/{job}"] for data in files.values()]
    saved = [path.read_bytes() for path in (hub.folder / job).rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in pushed + saved)


def test_an_earlier_models_index_and_adapter_leave_the_repository(hub):
    own_files = {"responses.index", "adapter/adapter_config.json"}
    assert any(own_files <= files.keys() for files in hub.commits["team/twice"])
    assert not own_files & hub.commits["team/twice"][-1].keys()


def test_only_the_dev_data_is_reported_as_dev(backbones, tmp_path):
    trainer = build("acts", backbones, tmp_path)
    loss = trainer.evaluate()["eval_loss"]
    assert trainer.evaluate(trainer.train_dataset)["eval_loss"] != loss
    trainer.create_model_card()
    assert f"| loss | {loss:.5g} |" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(("refused", "more"), [*slow(("/create", {})), ("/commit/", {"push_to_hub": True})])
def test_a_failed_push_leaves_the_local_model_whole(refused, more, backbones, tmp_path):
    with serve() as server:
        server.refused = refused
        message, is_whole = run_against(server, FAILING.format(root=ROOT, backbones=backbones, more=more), tmp_path)
    assert "The model is whole in out" in message and is_whole


def test_a_card_keeps_users_text_as_text_and_takes_the_base_models_licence(backbones, tmp_path):
    base = shutil.copytree(backbones[0], tmp_path / "base")
    (base / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    records = [
        [turn("user", "a taxi", intent=name)] for name in ("<script>x</script>", "[a](b) | *c*\n# d", "book_taxi")
    ]
    build("intent", [str(base)], tmp_path / "out", train=lambda _: records).create_model_card()
    card = ModelCard.load(tmp_path / "out/README.md")
    assert card.data.license == "apache-2.0"
    assert "&lt;script&gt;x&lt;/script&gt;, &#91;a&#93;(b) &#124; &#42;c&#42; &#35; d, book_taxi" in card.text
    assert "not evaluated" in card.text


def test_a_card_that_a_person_wrote_is_kept(backbones, tmp_path):
    trainer, file = build("pretrain", backbones, tmp_path), tmp_path / "README.md"
    trainer.create_model_card()
    trainer.create_model_card(license="mit")
    assert ModelCard.load(file).data.license == "mit"
    file.write_text("Mine.")
    trainer.create_model_card()
    assert file.read_text() == "Mine."


@pytest.mark.parametrize(("given", "meant"), [("MIT", "mit"), ("Apache 2.0", "apache-2.0"), ("ours", "other")])
def test_a_licence_that_the_hub_would_refuse_is_refused_before_training(given, meant, tmp_path):
    assert todkit.TodBertTaskArguments(tmp_path, hub_license=meant).hub_license == meant
    with pytest.raises(todkit.UsageError, match=f"hub_license.*'{meant}'"):
        todkit.TodBertTaskArguments(tmp_path, hub_license=given)
