import json

import pytest

from tests.own_files import data_file, messages_of, records_of, spans_of
from todkit import DataError

NLU = """version: "3.1"
nlu:
- intent: yes
  examples: |
    - 007
    - to [York](city:york) at [nine]{"entity": "time"} for [two][{"entity": "a"}, {"entity": "b"}] [sic]
- synonym: york
  examples: |
    - Jorvik
- intent: 007
  examples:
  - text: no
responses: {}
"""


def test_examples_lose_their_markup_and_stay_text(tmp_path):
    file = data_file(tmp_path, NLU, "nlu.yml")
    examples = [(message["content"], message["intent"]) for [message] in messages_of(file)]
    assert examples == [("007", "yes"), ("to York at nine for two [sic]", "yes"), ("no", "007")]
    assert file.findings.counts == {"sections other than nlu": 1}


def test_each_notation_gives_spans_of_the_text_without_markup(tmp_path):
    assert spans_of(data_file(tmp_path, NLU)) == [
        [],
        [("city", "York", "york"), ("time", "nine", "nine"), ("a", "two", "two"), ("b", "two", "two")],
        [],
    ]


YAML = """nlu:
- intent: go
  examples: |
    - 🚕 to [ JORVIK ](city), [Big Smoke](city:London)
    - [big smoke]{"entity": "city", "role": "from"}
- synonym: York
  examples: |
    - Jorvik
- regex: code
  examples: |
    - [a-z](b)
"""
MARKDOWN = """<!-- Written
by the team -->
## intent:go
- 🚕 to [ JORVIK ](city), [Big Smoke](city:London) <!-- checked -->
* [big smoke]{"entity": "city", "role": "from"}

## synonym:York
- Jorvik

## regex:code
- [a-z](b)
"""
EXAMPLES = [
    {
        "text": "🚕 to  JORVIK , Big Smoke",
        "intent": "go",
        "entities": [
            {"start": 15, "end": 24, "entity": "city", "value": "London"},
            {"start": 6, "end": 12, "entity": "city", "value": "JORVIK"},
        ],
    },
    {
        "text": "big smoke",
        "intent": "go",
        "entities": [{"start": 0, "end": 9, "entity": "city", "role": "from", "value": "London"}],
    },
]
SYNONYMS = [{"value": "York", "synonyms": ["Jorvik"]}]
CODE = [{"name": "code", "pattern": "[a-z](b)"}]
JSON = json.dumps({"rasa_nlu_data": {"common_examples": EXAMPLES, "entity_synonyms": SYNONYMS, "regex_features": CODE}})


@pytest.mark.parametrize("content", [YAML, MARKDOWN, JSON], ids=["yaml", "markdown", "json"])
def test_every_version_gives_the_same_texts_and_synonyms(tmp_path, content):
    file = data_file(tmp_path, content)
    assert [(each["content"], each["intent"]) for [each] in messages_of(file)] == [
        (example["text"], "go") for example in EXAMPLES
    ]
    assert not file.findings.counts and file.findings.entity_rules == {"code": {"[a-z](b)": "pattern"}}
    assert messages_of(file)[1][0]["entities"][0]["role"] == "from"
    assert spans_of(file) == [
        [("city", "JORVIK", "York"), ("city", "Big Smoke", "London")],
        [("city", "big smoke", "London")],
    ]


def test_a_file_that_marks_no_entity_says_nothing_about_them(tmp_path):
    file = data_file(tmp_path, "nlu:\n- intent: hi\n  examples: |\n    - Hello\n")
    assert messages_of(file) == [[{"role": "user", "content": "Hello", "intent": "hi"}]]


def test_an_example_with_broken_markup_keeps_its_intent_and_is_not_taught_to_have_no_entities(tmp_path):
    file = data_file(tmp_path, YAML.replace('"role": "from"', "from"))
    assert messages_of(file)[1] == [{"role": "user", "content": "big smoke", "intent": "go"}]
    assert any("markup is not JSON" in reason and "line 5" in place for reason, place in file.findings.first.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NLU.replace("- 007", "007"), "line 5: an example is"),
        (NLU.replace("- synonym", "- synonim"), "line 7: an item needs"),
        (NLU + "a: [", "broken YAML"),
        (NLU + "a: &a [b]\nc: [*a, *a]", "line 15: YAML aliases"),
        (NLU + "a: " + "[" * 70 + "]" * 70, "too deep"),
        (MARKDOWN.replace("## synonym", "## synonim"), "line 7: expected"),
        (JSON.replace('"end": 24', '"end": 25'), "item 1 of common_examples: .* lies outside its text"),
        (JSON.replace('"value": "York", ', ""), "not a valid rasa file .*lacks the field 'value'"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        records_of(data_file(tmp_path, text))
