"""An intent model of 0.1.0 reads each turn alone if its card shows that it learnt from single texts."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoModel, AutoTokenizer

import todkit
from tests.dialogues import chat
from tests.tasks import assert_same_answers

RELEASE = "0.1.0"
# The lines of a card of 0.1.0 that bear on this.
CARD = """# bot

A TOD-BERT model that names the intent of a user turn. It was trained with todkit, from {base}.

Data: 1,065 dialogues, from {sources}.

| Setting | Value |
| --- | --- |
| oos_threshold | {threshold} |
"""
FACTS = {"base": "sentence-transformers/all-MiniLM-L6-v2", "sources": "nlu.yml", "threshold": 0.2858168363571167}
DIALOGUE = chat("a cheap hotel please", "where", "a taxi")


@pytest.fixture
def save_pushed(pinned, tmp_path):
    def save(settings=None, **facts):
        folder = Path(shutil.copytree("prototypes", tmp_path / "bot"))
        config = json.loads((folder / "config.json").read_text()) | {"oos_threshold": FACTS["threshold"]}
        (folder / "config.json").write_text(json.dumps(config | (settings or {})))
        (folder / "README.md").write_text(CARD.format(**FACTS | facts))
        return folder

    return save


@pytest.mark.parametrize("sources", ["nlu.yml", "nlu.yml, more.yaml, clinc150"])
def test_earlier_turns_do_not_sway_a_model_of_single_texts(save_pushed, sources):
    classify = todkit.load(save_pushed(sources=sources))
    assert_same_answers(classify(DIALOGUE, top_k=5), classify("a taxi", top_k=5))


@pytest.mark.parametrize(
    "facts",
    [
        {"sources": "logs.csv"},  # a table may hold dialogues
        {"sources": "nlu.yml, logs.jsonl"},
        {"base": "team/intents"},
        {"base": "a local checkpoint, intents"},
        {"threshold": 0.31},  # the card of an earlier model in the same folder
        {"settings": {"reads_history": None}},  # a later release saved it
    ],
    ids=str,
)
def test_a_model_that_may_have_learnt_from_dialogues_reads_them(save_pushed, facts):
    classify = todkit.load(save_pushed(**facts))
    assert classify(DIALOGUE)["score"] != pytest.approx(classify("a taxi")["score"], abs=1e-3)


@pytest.mark.parametrize(("given", "expected"), [({}, False), ({"reads_history": True}, True)])
def test_it_holds_for_each_way_to_open_a_model_unless_the_caller_says_otherwise(save_pushed, given, expected, tmp_path):
    folder, model_class = save_pushed(), todkit.TodBertForIntentRecognition
    for model in (
        AutoModel.from_pretrained(folder, **given),
        model_class.from_pretrained(tmp_path, subfolder="bot", **given),
        model_class.from_backbone(folder, AutoTokenizer.from_pretrained(folder), **given),
    ):
        model.save_pretrained(tmp_path / "again")
        assert json.loads((tmp_path / "again/config.json").read_text())["reads_history"] is expected
