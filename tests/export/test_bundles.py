import json
import re
import subprocess
import sys
from importlib import metadata

import pytest

import todkit
from tests.exports import saved
from tests.multitask import all_and_singles
from tests.servers import client_of
from tests.tasks import HOTEL, assert_same_answers, lively_model
from todkit.cli.main import main
from todkit.export.agreement import agreement
from todkit.export.bundles import add_endpoint_handler

# Only the folder's own code, the standard library and the packages that it lists can be imported.
ISOLATED = """
import runpy, sys
class Guard:
    def find_spec(name, path, target=None):
        if name in {absent!r}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Guard)
sys.path.insert(0, ".")
import todkit
assert todkit.__file__.startswith(__import__("os").getcwd())
"""


def isolated(folder, listed):
    def plain(name):
        return re.sub("[-_.]", "", name).lower()

    required = {plain(line.partition("==")[0]) for line in listed.splitlines()}
    owners = metadata.packages_distributions().items()
    absent = {name for name, own in owners if required.isdisjoint(map(plain, own))} - {"todkit"}
    assert {"torch", "transformers", "onnx"} <= absent
    return [sys.executable, "-I", "-c"], ISOLATED.format(absent=absent - set(sys.stdlib_module_names))


def test_an_app_serves_by_itself_and_an_endpoint_needs_no_torch(backbone, tokenizer, tmp_path):
    checkpoint = saved(lively_model("prototypes", backbone, tokenizer), tokenizer, tmp_path / "checkpoint")
    app, expected = tmp_path / "app", todkit.load(checkpoint)(HOTEL, top_k=2)
    report = todkit.export_model(checkpoint, app, "app", eval_data=["a taxi", "thanks"])
    assert report["agreement"] == {"turns": 2, "intent": 100}
    listed, dockerfile = (app / "requirements.txt").read_text(), (app / "Dockerfile").read_text()
    assert all("==" in line for line in listed.splitlines()) and "\nUSER 10001\n" in dockerfile

    python, prelude = isolated(app, listed)
    words = json.loads(re.search("ENTRYPOINT (.+)", dockerfile)[1])[3:-2]  # without its public address
    code = prelude + "runpy.run_module('todkit', run_name='__main__')"
    with subprocess.Popen([*python, code, *words, "--port=0"], cwd=app, stdout=subprocess.PIPE, text=True) as server:
        try:
            with client_of(server.stdout.readline().strip()) as client:
                assert_same_answers(client.post("/v1/answer", json={"messages": HOTEL, "top_k": 2}).json(), expected)
        finally:
            server.kill()

    add_endpoint_handler(app)
    assert not re.search("[=<>]|torch|transformers", (app / "requirements.txt").read_text())
    request = {"inputs": HOTEL, "parameters": {"top_k": 2}}
    code = prelude + f"import handler, json; print(json.dumps(handler.EndpointHandler('.')({request!r})))"
    assert_same_answers(json.loads(subprocess.check_output([*python, code], cwd=app)), expected)


def test_agreement_counts_the_answers_that_a_threshold_changes(backbone, tokenizer):
    ours, theirs = (all_and_singles(backbone, tokenizer)[0].predictor(tokenizer) for _ in range(2))
    assert set(agreement(ours, ours, [HOTEL]).values()) == {len(HOTEL), 100}
    theirs.processors["acts"].config.act_threshold = 1
    ours.processors["acts"].config.act_threshold = 0
    assert agreement(ours, theirs, [HOTEL])["acts"] == 0


def test_texts_to_compare_on_are_only_for_onnx(tmp_path):
    for format, data in (("transformers", ["a"]), ("onnx", "dev.csv")):
        with pytest.raises(todkit.UsageError, match="eval_data is for ONNX"):
            todkit.export_model("none", tmp_path / "export", format, eval_data=data)


@pytest.mark.parametrize(("name", "heading"), [("texts.txt", ""), ("texts.csv", "text\n")])
def test_the_command_compares_on_texts_without_labels(name, heading, tmp_path, monkeypatch, capsys):
    (tmp_path / name).write_text(f"{heading}a taxi\nthanks\n")
    monkeypatch.setattr("todkit.cli.export.export_model", lambda *given: [each["messages"] for each in given[-1]])
    assert main(["export", str(tmp_path), "unused", "--format=onnx", f"--eval_data={tmp_path / name}"]) == 0
    assert [turn["content"] for (turn,) in json.loads(capsys.readouterr().out)] == ["a taxi", "thanks"]
