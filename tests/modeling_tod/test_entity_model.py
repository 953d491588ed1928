import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import todkit
from tests.runs import NO_DROPOUT
from tests.tasks import CAUSAL, blank_model, lively_model, marked, trainer_for, turn
from todkit.inference.tagging import OUTSIDE, best_spans, tags_of
from todkit.tokenization.units import units_of, without_attached_symbols


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("at 7pm, O'Hare", ["at", "7", "pm", ",", "O", "'", "Hare"]),
        ("cafe\u0301s Київ Việt दिल्ली", ["cafe\u0301s", "Київ", "Việt", "दिल्ली"]),
        ("去北京 서울에 ที่นี่", ["去", "北", "京", "서", "울", "에", "ที่", "นี่"]),
        ("Oslo👩‍👩‍👧👍🏽❤️🇳🇴🇸🇪", ["Oslo", "👩‍👩‍👧", "👍🏽", "❤️", "🇳🇴", "🇸🇪"]),
        ("\ufeffa\u200bb\0\n", ["a", "b"]),
    ],
)
def test_units_are_words_numbers_whole_emoji_and_unspaced_characters(text, units):
    assert [text[start:end] for start, end in units_of(text)] == units


@given(st.text())
def test_units_never_overlap_and_hiding_symbols_moves_nothing(text):
    edges = [edge for unit in units_of(text) for edge in unit]
    assert edges == sorted(edges) and len(without_attached_symbols(text)) == len(text)


def every_reading(count, kinds):
    if not count:
        yield []
        return
    yield from every_reading(count - 1, kinds)
    for first, kind in itertools.product(range(count), range(kinds)):
        yield from ([*rest, (first, count - 1, kind)] for rest in every_reading(first, kinds))


@pytest.mark.parametrize("seed", range(12))
def test_the_best_spans_are_the_best_of_every_reading(seed):
    generator, count = np.random.default_rng(seed), seed % 6
    roles, kinds = (np.log(generator.dirichlet([0.5] * size, count)) for size in (5, 2))

    def total(spans):
        scores = roles[:, OUTSIDE].copy()
        for first, last, kind in spans:
            own = np.arange(first, last + 1)
            scores[own] = roles[own, tags_of(len(own))] + kinds[own, kind]
        return scores.sum()

    assert [each[:3] for each in best_spans(roles, kinds)] == max(every_reading(count, 2), key=total)


AWKWARD = [
    marked("😀😀 a taxi to north🚕 please", area="north"),
    marked("你好去北京吧", city="北京"),
    marked("ไปกรุงเทพนะ", city="กรุงเทพ"),
    marked("book  Cafe\u0301 Lune\nat 7pm", name="Cafe\u0301 Lune", hour="7"),
    marked("a 🍕 please [SEP]", food="🍕"),
    turn("user", " ", entities=[]),
]


@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-roberta"])
def test_offsets_are_exact_with_any_tokenizer(name, backbone, encoders, tmp_path):
    folder = backbone if name == "bert" else encoders(name)
    tokenizer, data = todkit.TodBertTokenizer.from_pretrained(folder), [[each] for each in AWKWARD]
    model = blank_model("entities", folder, tokenizer, **CAUSAL | NO_DROPOUT)
    trainer_for("entities", model, tokenizer, tmp_path, data, max_steps=80, learning_rate=1e-2).train()
    for message, answer in zip(AWKWARD, model.answer(tokenizer, data), strict=True):
        true = [each | {"value": message["content"][each["start"] : each["end"]]} for each in message["entities"]]
        assert all(0.5 < each.pop("score") <= 1 for each in answer["entities"])
        assert answer["entities"] == true


def test_requested_slots_are_read_as_the_agents_question(backbone, tokenizer):
    model = lively_model("entities", backbone, tokenizer, **CAUSAL)
    asked = model.answer(tokenizer, [[turn("user", "two please", requested_slots=["how_many"])]])
    assert asked == model.answer(tokenizer, [[turn("assistant", "how many?"), turn("user", "two please")]])
    assert asked != model.answer(tokenizer, ["two please"])


def test_a_long_turn_is_read_whole_and_emoji_count_only_if_they_were_trained(backbone, tokenizer):
    model, text = lively_model("entities", backbone, tokenizer, max_context_length=12), "yes " * 50 + "a cheap hotel"
    with torch.no_grad():
        model.head.roles.bias[-1] += 50  # every unit is an entity
    (answer,) = model.answer(tokenizer, [text])
    assert [each["value"] for each in answer["entities"]] == text.split() and "truncated" not in answer
    assert answer["entities"][-1]["end"] == len(text)
    for allowed, values in ((False, ["north"]), (True, ["north", "🙏", "👍"])):
        model.config.symbols_in_entities = allowed
        assert [each["value"] for each in model.answer(tokenizer, ["north🙏 👍"])[0]["entities"]] == values


def test_synonyms_come_from_the_data_and_from_calls(backbone, tokenizer, tmp_path):
    def said(text, value=None):
        return [turn("user", text, entities=[{"entity": "car", "start": 0, "end": len(text), "value": value}])]

    model = blank_model("entities", backbone, tokenizer, **NO_DROPOUT)
    data = [said("Cab", "taxi"), said("van"), said("bus", "coach"), said("bus"), said("bus"), said("limo")]
    trainer_for("entities", model, tokenizer, tmp_path, data, max_steps=20, learning_rate=1e-2).train()
    model.add_synonyms({"*": {"LIMO": "limousine", "cab": "cabin"}, "other": {"van": "lorry"}})
    answers = model.answer(tokenizer, ["CAB", "Van", "bus", "limo"])
    assert [each["entities"][0]["value"] for each in answers] == ["taxi", "Van", "bus", "limousine"]
    with pytest.raises(todkit.UsageError, match="Give synonyms as in"):
        model.add_synonyms({"cab": "taxi"})
