"""The manual's snippets run as they are written, in a folder where the backbones' names lead to tiny models."""

import functools
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import todkit
from tests.decoders import save_decoder
from tests.tasks import CAUSAL, REPLIES, lively_model
from todkit.cli.main import main
from todkit.cli.parsers import build_parsers
from todkit.modeling_tod.fact_matching import fact_matcher
from todkit.trainers.arguments import DialogueTrainingArguments
from todkit.trainers.dialogue_trainer import DialogueTrainer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
SERVES_FOREVER = ("demo", "serve")  # only parsed here; the browser test and tests/serving run them
# tests/serving gives the first a server, and tests/packaging runs the second where todkit cannot be imported.
TESTED_ELSEWHERE = ("from openai import", "trust_remote_code")


def snippets(page):
    """Each block of Python, and each `todkit` command."""
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        lines = code.replace("\\\n", "").splitlines() if language == "sh" else []
        commands = [shlex.split(line, comments=True) for line in lines if line.startswith("todkit ")]
        yield from [code] if language == "python" and not any(each in code for each in TESTED_ELSEWHERE) else []
        yield from (words[1:] for words in commands if words[1] != "--help")


def write_bots(folder):
    """A Rasa project and a Dialogflow agent."""
    for part in ("data", "tests"):
        (folder / "my-bot" / part).mkdir(parents=True)
    shutil.copy(ROOT / "examples/nlu.yml", folder / "my-bot/data")
    shutil.copy(ROOT / "examples/domain.yml", folder / "my-bot")
    (folder / "my-bot/config.yml").write_text("pipeline: [{name: DucklingEntityExtractor}]")
    story = "stories:\n- steps:\n  - {user: 'Is it in [Hull](city)?', intent: track_parcel}"
    (folder / "my-bot/tests/test_stories.yml").write_text(story)
    with zipfile.ZipFile(folder / "agent.zip", "w") as agent:
        for intent in ("taxi", "hotel"):
            phrases = [{"data": [{"text": f"A {intent} for {count}"}]} for count in range(5)]
            agent.writestr(f"intents/{intent}_usersays_en.json", json.dumps(phrases))


@pytest.fixture(scope="module")
def readers_files(backbones, tmp_path_factory):
    """What the pages take a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(backbones[0], folder / todkit.get_recipe("pretrain").backbone)
    save_decoder("llama", folder / todkit.get_recipe("persona").backbone)
    shutil.copytree(backbones[0], folder / todkit.get_recipe("pretrain", "paper").backbone)
    records = list(todkit.load_sample("train", "entities").take(8))
    for name in ("logs.jsonl", "more-logs.jsonl", "test.jsonl", "sgd/a.jsonl", "multiwoz/a.jsonl", "clinc150/a.jsonl"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("".join(json.dumps(each) + "\n" for each in records))
    (folder / "clinc150/test.csv").write_text("text,label\nA taxi,book_taxi\nA hotel,book_hotel\n")
    slots = {slot: "" for record in records for each in record["messages"] for slot in each.get("state", ())}
    (folder / "schema.json").write_text(json.dumps(slots))
    (folder / "logs.csv").write_text("id,speaker,text\n1,user,A taxi\n1,assistant,Where to?\n")
    (folder / "replies.txt").write_text("\n".join(REPLIES))
    (folder / "examples").mkdir()
    for name in ("intents.csv", "nlu.yml", "shop_logs.csv", "bike_hire.csv"):
        shutil.copy(ROOT / "examples" / name, folder / "examples")
    write_bots(folder)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbones[0])
    encoder = todkit.TodBertForPreTraining.from_backbone(
        backbones[0], tokenizer, **todkit.get_recipe("pretrain").config
    )
    models = {
        "runs/quickstart": encoder,
        "runs/intent": lively_model("prototypes", backbones[0], tokenizer, **CAUSAL),
        "ranker": lively_model("response", backbones[0], tokenizer),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    shutil.copytree(folder / "runs/intent", folder / "runs/last-week")
    return folder


@pytest.fixture
def in_readers_folder(readers_files, tiny_starter, tmp_path, monkeypatch):
    """There, a run takes one small step, the sample is short, and a push saves to a folder of the repository's name."""
    check, load = DialogueTrainingArguments.__post_init__, todkit.load_sample

    def shortened(args):
        args.max_steps = 1
        check(args)

    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    monkeypatch.setattr(DialogueTrainingArguments, "__post_init__", shortened)
    monkeypatch.setattr(todkit, "load_sample", functools.wraps(load)(lambda *a, **k: load(*a, **k).take(6)), False)
    monkeypatch.setattr(DialogueTrainer, "push_to_hub", lambda self: self.save_model(self.args.hub_model_id))
    monkeypatch.setattr(sys, "stdin", io.StringIO("Hello\n"))
    yield
    fact_matcher.cache_clear()  # it holds a tiny model under the real one's name


def run_command(words):
    if words[0] in SERVES_FOREVER:
        build_parsers()[words[0]].parse_intermixed_args(words[1:])
        return
    if "--resume_from_checkpoint" in words:
        run_command([word.replace("--resume_from_checkpoint", "--save_steps=500") for word in words])
    assert main(words + ["--max_eval_dialogues=2"] * (words[0] in ("pretrain", "train"))) == 0, words


@pytest.mark.parametrize("page", [page for page in PAGES if any(snippets(page))], ids=lambda page: page.name)
def test_a_pages_snippets_run(page, in_readers_folder):
    frame = pd.DataFrame({"id": [1, 1], "speaker": ["Anna", "Bot"], "text": ["A taxi", "Where to?"]})
    names = {"todkit": todkit, "frame": frame}
    for snippet in snippets(page):
        if isinstance(snippet, str):
            exec(snippet, names)
        else:
            run_command(snippet)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_each_equation_names_a_function_and_a_test_that_exist():
    rows = re.findall(r"\| `([\w/]+\.py)`: `(\w+)` \| `(\w+)` \|", (ROOT / "docs/equations.md").read_text("utf-8"))
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    assert len(rows) > 20
    for file, name, test in rows:
        source = (ROOT / file if (ROOT / file).exists() else ROOT / "modeling_tod" / file).read_text("utf-8")
        assert re.search(rf"(def|class) {name}\b", source) and f"def {test}(" in tests, (name, test)


def test_the_results_page_is_what_the_recorded_results_give():
    subprocess.run([sys.executable, "-m", "benchmarks.report", "--check"], cwd=ROOT, check=True)
