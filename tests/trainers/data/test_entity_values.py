from datetime import datetime

import numpy as np
import pytest

import todkit
from tests.tasks import blank_model, marked, trainer_for
from todkit.trainers.data.entity_values import infer_template, invent_value

CITIES = ["Leeds", "York", "Bath", "Hull", "Derby"]


@pytest.mark.parametrize(
    ("texts", "template"),
    [
        (["Friday", "May 3rd", "soon"], "date"),
        (["7 pm", "8", "10:30"], "time"),
        (["two", "4", "12"], "number"),
        (["12345678", "87654321"], None),
        (CITIES, "name"),
        (["visa", "amex"] * 5, None),
    ],
)
def test_a_kinds_mentions_choose_its_template(texts, template):
    assert infer_template(texts) == template


def test_made_up_values_are_of_their_kind():
    generator = np.random.default_rng(0)
    for _ in range(50):
        assert todkit.resolve(invent_value("7 pm", "time", generator), "time", datetime(2022, 3, 15))
        assert (word := invent_value("ada", "word", generator)).isalpha() and word.islower()
        assert len(code := invent_value("AB-1234", None, generator)) == 7 and code.startswith("AB-")


def test_only_a_name_beside_another_name_keeps_to_one_word(backbone, tokenizer, tmp_path):
    rows = [
        [marked(f"{city} today, Jo{city} Mc{city}", city=city, day="today", first=f"Jo{city}", last=f"Mc{city}")]
        for city in CITIES
    ]
    model = blank_model("entities", backbone, tokenizer)
    task = trainer_for("entities", model, tokenizer, tmp_path, rows, invent_probability=1.0).task("entities")
    assert task._templates == {"city": "name", "day": "date", "first": "word", "last": "word"}
