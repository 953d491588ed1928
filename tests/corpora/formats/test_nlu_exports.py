"""Wit, Dialogflow CX, Snips, nlp.js, Watson's actions, Rasa's stories and character cards, all model-written."""

import json

import pytest

from tests.own_files import data_file, messages_of, records_of
from todkit import DataError
from todkit.corpora.format_table import detect_format
from todkit.corpora.loading import read_source

BOAT = {"entity": "boat", "start": 2, "end": 7, "value": "rowing boat"}
MESSAGES = [[{"role": "user", "content": "a skiff", "intent": "hire", "entities": [BOAT]}]]
VALUES = [{"value": "rowing boat", "synonyms": ["skiff"]}]
WIT_BOAT = {"entity": "boat:boat", "start": 2, "end": 7, "body": "skiff"}
PHRASES = {"trainingPhrases": [{"parts": [{"text": "a "}, {"text": "skiff", "parameterId": "boat"}]}]}
NLPJS = {
    "entities": {"boat": {"options": {"rowing boat": ["skiff"]}}, "berth": "/B\\d+/gi"},
    "data": [{"intent": "hire", "utterances": ["a @boat"]}],
}
EXPORTS = {
    "wit": {
        "app.json": {"name": "boats"},
        "entities/boat.json": {"keywords": [{"keyword": "rowing boat", "synonyms": ["skiff"]}]},
        "utterances/utterances-1.json": {"utterances": [{"text": "a skiff", "intent": "hire", "entities": [WIT_BOAT]}]},
    },
    "dialogflow-cx": {
        "agent.json": {"displayName": "boats"},
        "flows/Start/Start.json": {"displayName": "Start"},
        "entityTypes/craft/entities/en.json": {"entities": VALUES},
        "intents/h/h.json": {"displayName": "hire", "parameters": [{"id": "boat", "entityType": "@craft"}]},
        "intents/h/trainingPhrases/en.json": PHRASES,
    },
    "snips": {
        "a.json": {
            "entities": {"craft": {"data": VALUES}},
            "intents": {
                "hire": {
                    "utterances": [
                        {"data": [{"text": "a "}, {"text": "skiff", "entity": "craft", "slot_name": "boat"}]}
                    ]
                }
            },
        }
    },
    "nlpjs": {"a.json": NLPJS},
    "nlpjs with domains": {"a.json": {"domains": [NLPJS]}},
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_with_its_synonyms_and_no_warning_about_code(tmp_path, caplog, name):
    for path, content in EXPORTS[name].items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(json.dumps(content))
    (tmp_path / "Dockerfile").write_text("FROM python\n")
    (tmp_path / "license_questions.csv").write_text("a,b\n1,2\n")
    assert [record["messages"] for record in read_source(tmp_path)] == MESSAGES
    assert caplog.messages == [f"{tmp_path}: found no dialogues in license_questions.csv."]


def test_a_pattern_of_nlpjs_loses_its_slashes(tmp_path):
    records_of(file := data_file(tmp_path, json.dumps(NLPJS)))
    assert file.findings.entity_rules["berth"] == {"B\\d+": "pattern"}


def test_wit_counts_what_it_leaves_out_and_checks_its_offsets(tmp_path):
    utterance = {"text": "a skiff", "traits": [{"trait": "mood"}], "entities": [{**WIT_BOAT, "entities": [WIT_BOAT]}]}
    file = data_file(tmp_path, json.dumps({"utterances": [utterance]}))
    assert messages_of(file)[0][0]["intent"] == "oos"
    assert file.findings.counts == {"traits": 1, "entities inside another": 1}
    with pytest.raises(DataError, match="'skiff' is marked from 2 to 7, where the text has ' skif'"):
        messages_of(data_file(tmp_path, json.dumps({"utterances": [{**utterance, "text": " a skiff"}]})))


def test_phrases_taken_out_of_their_agent_are_not_named_after_a_folder(tmp_path):
    with pytest.raises(DataError, match="does not name the intent of its phrases"):
        messages_of(data_file(tmp_path, json.dumps(PHRASES), "en.json"))


def test_an_intent_has_its_actions_title_unless_that_is_shared(tmp_path):
    titles = {"a1": "Hire", "a2": "Other", "a3": "Other"}
    skill = {
        "intents": [{"intent": name, "examples": [{"text": name}]} for name in titles],
        "actions": [{"title": title, "condition": {"intent": name}} for name, title in titles.items()],
    }
    messages = messages_of(data_file(tmp_path, json.dumps({"workspace": skill})))
    assert [turn["intent"] for [turn] in messages] == ["Hire", "a2", "a3"]


def test_a_story_is_a_dialogue_of_the_steps_that_have_words(tmp_path):
    steps = "  - user: a skiff\n    intent: hire\n  - action: utter_ok\n  - bot: Done.\n"
    file = data_file(tmp_path, f"stories:\n- steps:\n{steps}- steps:\n  - intent: hire\n", "a.yml")
    turns = [{"role": "user", "content": "a skiff", "intent": "hire"}, {"role": "assistant", "content": "Done."}]
    assert messages_of(file) == [turns]
    assert file.findings.counts == {"steps of stories that have no text": 1, "stories without a user's text": 1}


@pytest.mark.parametrize("user", ["{{user}}", "You"])
def test_a_card_gives_its_examples_and_a_persona(tmp_path, user):
    example = f"<START>\nAt the pier.\n{user}: A skiff?\n{{{{char}}}}: Take two."
    card = {"name": "Ida", "description": "{{char}} rows. She sings.", "first_mes": "Ahoy", "mes_example": example}
    file = data_file(tmp_path, json.dumps({"spec": "chara_card_v2", "data": card}))
    [record] = records_of(file)
    assert detect_format(file) == "character-card"
    assert record["personas"] == {"assistant": {"name": ["Ida"], "facts": ["Ida rows.", "She sings."]}}
    assert record["messages"] == [
        {"role": "user", "content": "A skiff?"},
        {"role": "assistant", "content": "Take two."},
    ]
    assert file.findings.counts == {"greetings": 1, "passages without a speaker": 1}


@pytest.mark.parametrize("value", [{"name": "x", "needs": {"a": "1"}}, [{"id": "x1", "a": {"b": "a skiff"}}] * 2])
def test_json_of_an_unknown_layout_gets_the_formats_and_no_advice_on_columns(tmp_path, value):
    with pytest.raises(DataError, match=r"JSON of an unknown layout.*--format names one of: .*label-studio") as error:
        read_source(data_file(tmp_path, json.dumps(value), "a.json").path)
    assert "--columns" not in str(error.value)
