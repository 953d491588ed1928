import pytest

from tests.own_files import data_file, messages_of, records_of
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
    assert file.findings.counts == {"entity annotations": 3, "synonyms": 1, "sections other than nlu": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NLU.replace("- 007", "007"), "line 5: an example is"),
        (NLU.replace("- synonym", "- synonim"), "line 7: an item needs"),
        (NLU + "a: [", "broken YAML"),
        (NLU + "a: &a [b]\nc: [*a, *a]", "line 15: YAML aliases"),
        (NLU + "a: " + "[" * 70 + "]" * 70, "too deep"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        records_of(data_file(tmp_path, text))
