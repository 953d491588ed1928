import re
import sys
from pathlib import Path

import pytest

import todkit
from tests.exports import saved
from tests.hub import WITHOUT_TODKIT, run_against, serve
from tests.tasks import CAUSAL, HOTEL, REPLIES, TAXI, assert_same_answers, lively_model

PUSH = """
import pathlib, sys
sys.path.insert(0, {root!r})
import todkit
from tests.runs import build
ranker, encoder, slots = map(todkit.load, ("ranker", "encoder", "slots"))
for part in (ranker.model, ranker.tokenizer):
    part.push_to_hub("team/ranker")
for part in (encoder.model, encoder.tokenizer):
    part.save_pretrained("encoder", push_to_hub=True, repo_id="team/encoder")
slots.push_to_hub("team/slots")
pathlib.Path("bot").mkdir()
pathlib.Path("bot/requirements.txt").write_text("mine")
handler = pathlib.Path(todkit.configuration.endpoint_handler.__file__).read_text()
pathlib.Path("bot/handler.py").write_text("# Mine.\\n" + handler)
build("persona", {backbones!r}, "bot", count=2, hub_model_id="team/bot").push_to_hub()
during = {{"push_to_hub": True, "max_steps": 1, "save_strategy": "steps", "save_steps": 1}}
build("intent", {backbones!r}, "intent", count=2, hub_model_id="team/intent", **during).train()
print("null")
"""
# As Hugging Face's inference toolkit does it, from a copy of the repository.
HANDLE = """
import importlib.util, json
answers = []
for name, request in {requests!r}:
    spec = importlib.util.spec_from_file_location("handler", name + "/handler.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    handler = module.EndpointHandler(name)
    try:
        answers.append(handler(request))
    except ValueError as error:
        answers.append(str(error))
handler.model.push_to_hub("team/again")
print(json.dumps(answers))
"""
REQUESTS = [
    ("ranker", [HOTEL, "a taxi"], {"candidates": REPLIES[:3], "top_k": 2}),
    ("encoder", [{"messages": TAXI}, "north"], {}),
    ("slots", HOTEL, {"schema": {"to": "where to"}, "details": True}),
    ("bot", "Any pets?", {"persona": ["I keep bees."], "alpha": 0.9}),
    ("intent", "a taxi", {"top_k": 2}),
]
MISTAKES = [("ranker", {"candidates": "ranker/config.json"}, "list of"), ("bot", {"streamer": 1}, "no parameter")]


@pytest.fixture(scope="module")
def hub(backbones, tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("pushing"), todkit.TodBertTokenizer.from_pretrained(backbones[0])
    encoder = todkit.TodBertModel.from_backbone(backbones[0], tokenizer, similarity="cosine")
    saved(encoder, tokenizer, folder / "encoder")
    for name, task in (("ranker", "response"), ("slots", "schema")):
        saved(lively_model(task, backbones[0], tokenizer, **CAUSAL), tokenizer, folder / name)
    with serve() as server:
        server.folder = folder
        run_against(server, PUSH.format(root=str(Path(__file__).parents[2]), backbones=backbones), folder)
        yield server


def test_after_any_push_the_handler_gives_the_pipelines_answers_without_todkit(hub, tmp_path):
    for name, *_ in REQUESTS:
        (tmp_path / name).mkdir()
        for file, data in hub.commits[f"team/{name}"][-1].items():
            (tmp_path / name / file).write_bytes(data)
    requests = [(name, {"inputs": inputs, "parameters": options}) for name, inputs, options in REQUESTS]
    requests += [(name, {"inputs": "a", "parameters": options}) for name, options, _ in MISTAKES]
    answers = run_against(hub, WITHOUT_TODKIT + HANDLE.format(requests=requests), tmp_path)
    expected = [todkit.load(tmp_path / name)(inputs, **options) for name, inputs, options in REQUESTS]
    assert_same_answers(answers[: len(expected)], expected)
    assert all(cause in said for (*_, cause), said in zip(MISTAKES, answers[len(expected) :], strict=True))
    assert hub.commits["team/again"][-1]["handler.py"] == hub.commits["team/slots"][-1]["handler.py"]


def test_the_requirements_cover_what_the_code_imports_and_a_persons_own_are_kept(hub):
    in_the_container = {"huggingface_hub", "numpy", "safetensors", "tokenizers", "torch", "transformers"}
    for name in ("ranker", "encoder", "slots", "intent"):
        files = hub.commits[f"team/{name}"][-1]
        code = b"".join(data for file, data in files.items() if file.endswith(".py")).decode()
        imported = set(re.findall(r"^(?:from|import) (\w+)", code, re.MULTILINE)) - sys.stdlib_module_names
        imported |= set(re.findall(r'import_optional\("\w+", "([\w-]+)"', code))
        required = set(re.findall(r"^[\w-]+", files["requirements.txt"].decode(), re.MULTILINE))
        assert imported - in_the_container == required
    assert hub.commits["team/bot"][-1]["requirements.txt"] == b"mine"
    assert hub.commits["team/bot"][-1]["handler.py"].startswith(b"# Mine.")
    assert not (hub.folder / "encoder/handler.py").exists()
