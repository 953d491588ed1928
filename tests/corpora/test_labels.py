"""Labels that look alike are one label."""

import pytest

from todkit import DataError
from todkit.corpora.records import to_record


def labelled(name, **more):
    entity = {"entity": name, "start": 0, "end": 6}
    message = {"role": "user", "content": "\u2066York\u2069", "intent": name, "acts": [name], "state": {name: "x"}}
    return to_record([message | {"entities": [entity]} | more])["messages"][0]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("cafe\u0301", "café"),
        ("\ufeffre\u200bfund\u200e\xa0", "refund"),
        ("re\u200dfund", "refund"),
        ("ｒｅｆｕｎｄ", "refund"),
        ("1.0", "1"),
        ('"bike"', "bike"),
        *((name, name) for name in ("1.10", "007", "#billing", "m²", "می\u200cخواهم", "ทำ", "NA")),
    ],
)
def test_a_label_has_one_spelling(typed, name):
    message = labelled(typed)
    assert (message["intent"], message["acts"], message["state"]) == (name, [name], {name: "x"})
    assert message["entities"] == [{"entity": name, "start": 0, "end": 6, "value": "York"}]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!", "#NV", "Err:502"])
def test_a_formula_that_failed_is_no_label(error):
    with pytest.raises(DataError, match="spreadsheet's error"):
        labelled("city", intent=error)
