from datetime import datetime

import numpy as np
import pytest

import todkit
from todkit.trainers.data.entity_values import infer_template, invent_value

CITIES = ["Leeds", "York", "Bath", "Hull", "Derby"]


@pytest.mark.parametrize(
    ("texts", "has_neighbours", "template"),
    [
        (["Friday", "May 3rd", "soon"], False, "date"),
        (["7 pm", "8", "10:30"], False, "time"),
        (["two", "4", "12"], False, "number"),
        (["12345678", "87654321"], False, None),
        (CITIES, False, "name"),
        (CITIES, True, "word"),
        (["visa", "amex"] * 5, False, None),
    ],
)
def test_a_kinds_mentions_choose_its_template(texts, has_neighbours, template):
    assert infer_template(texts, has_neighbours) == template


def test_made_up_values_are_of_their_kind():
    generator = np.random.default_rng(0)
    for _ in range(50):
        assert todkit.resolve(invent_value("7 pm", "time", generator), "time", datetime(2022, 3, 15))
        assert (word := invent_value("ada", "word", generator)).isalpha() and word.islower()
        assert len(code := invent_value("AB-1234", None, generator)) == 7 and code.startswith("AB-")
