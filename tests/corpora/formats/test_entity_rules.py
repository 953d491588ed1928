"""The lookups, patterns, types and roles in bot builders' exports."""

import json

import pytest

import todkit
from todkit.corpora.synonyms import synonyms_of

PATTERN = {"id": {r"\d+": "pattern"}}
LOOKUP = {"boat": {"skiff": "lookup"}}
DATE = {"day": {"date": "type"}}
LEX = "Bot/BotLocales/en_GB"
EXPORTS = {
    "luis": {
        "a.json": {
            "luis_schema_version": "7",
            "utterances": [{"text": "a b", "intent": "go", "entities": []}],
            "closedLists": [{"name": "boat", "subLists": [{"canonicalForm": "Skiff"}]}],
            "regex_entities": [{"name": "id", "regexPattern": r"\d+"}],
            "prebuiltEntities": [{"name": "datetimeV2"}, {"name": "age"}],
        }
    },
    "watson": {
        "a.json": {
            "intents": [{"intent": "go", "examples": [{"text": "a b"}]}],
            "entities": [
                {"entity": "boat", "values": [{"value": "Skiff"}]},
                {"entity": "id", "values": [{"value": "any", "patterns": [r"\d+"]}]},
                {"entity": "sys-date", "values": []},
            ],
        }
    },
    "dialogflow": {
        "agent.json": {},
        "entities/ids.json": {"isRegexp": True},
        "entities/ids_entries_en.json": [{"value": r"\d+", "synonyms": [r"\d+"]}],
        "entities/boats_entries_en.json": [{"value": "Skiff", "synonyms": ["Skiff"]}],
        "intents/go.json": {"name": "go"},
        "intents/go_usersays_en.json": [
            {"data": [{"text": f"{text} ", "meta": f"@{kind}", "alias": alias}]}
            for text, kind, alias in (("7", "ids", "id"), ("skiff", "boats", "boat"), ("today", "sys.date", "day"))
        ],
    },
    "lex": {
        "Manifest.json": {"metaData": {}},
        "Bot/Bot.json": {"name": "Bot"},
        f"{LEX}/Intents/go/Intent.json": {"name": "go", "sampleUtterances": [{"utterance": "a {boat} {day}"}]},
        **{
            f"{LEX}/Intents/go/Slots/{name}/Slot.json": {"name": name, "slotTypeName": kind}
            for name, kind in (("boat", "Boats"), ("id", "Ids"), ("day", "AMAZON.Date"))
        },
        f"{LEX}/SlotTypes/Boats/SlotType.json": {
            "name": "Boats",
            "slotTypeValues": [{"sampleValue": {"value": "Skiff"}, "synonyms": None}],
        },
        f"{LEX}/SlotTypes/Ids/SlotType.json": {
            "name": "Ids",
            "valueSelectionSetting": {"regexFilter": {"pattern": r"\d+"}},
        },
    },
}
TYPES = {"luis": {"datetimeV2": {"datetime": "builtin"}}, "watson": {"sys-date": {"date": "builtin"}}}


@pytest.mark.parametrize("builder", EXPORTS)
def test_an_export_brings_its_rules(builder, tmp_path, caplog):
    for name, document in EXPORTS[builder].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(document))
    dialogues = todkit.load_dialogues(tmp_path)
    assert synonyms_of(dialogues, "entity_rules") == PATTERN | LOOKUP | TYPES.get(builder, DATE)
    assert synonyms_of(dialogues) == {"boat": {"skiff": "Skiff"}} and not caplog.text
    assert builder != "lex" or dialogues[0]["messages"][0]["content"] == "a Skiff tomorrow"


def test_odd_rules_and_an_odd_config_do_not_stop_a_rasa_file(tmp_path):
    data = {
        "common_examples": [{"text": "a b", "intent": "go"}],
        "regex_features": [{"pattern": "a"}],
        "lookup_tables": [{"name": "zip", "elements": [123]}, {"name": "town", "file_path": "towns.txt"}],
    }
    (tmp_path / "nlu.json").write_text(json.dumps({"rasa_nlu_data": data}))
    (tmp_path / "config.yml").write_text("? [a]\n: b\n")
    assert synonyms_of(todkit.load_dialogues(tmp_path / "nlu.json"), "entity_rules") == {"zip": {"123": "lookup"}}
