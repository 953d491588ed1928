"""Lookups, patterns, built-in kinds, types and roles, from files to answers."""

import json
from datetime import datetime
from itertools import product

import numpy as np
import pytest

import todkit
from tests.servers import running
from tests.tasks import CAUSAL, SCHEMA, encode_turns, lively_model
from todkit.inference.entities.rules import EntityRules
from todkit.inference.tagging import TAGS, best_spans, tags_of, with_marginals
from todkit.serving.routes.rasa_entities import rasa_entities

NOW = "2022-03-15T09:00"
NLU = r"""nlu:
- intent: pay
  examples: |
    - from [north]{"entity": "place", "role": "from"} to [station]{"entity": "place", "role": "to"}
    - from [station]{"entity": "place", "role": "from"} to [north]{"entity": "place", "role": "to"}
    - book for [two](count)
- intent: bye
  examples: |
    - thanks bye
- lookup: payee
  examples: |
    - Ada Obi
- regex: account
  examples: |
    - \d{8}
    - (?<=no )\d+
- regex: bye
  examples: |
    - bye
"""
CONFIG = "pipeline:\n- name: DucklingEntityExtractor\n  dimensions: [time, amount-of-money, distance]\n"


@pytest.fixture
def intents(backbone, tokenizer, tmp_path):
    lively_model("prototypes", backbone, tokenizer, **CAUSAL).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    return todkit.load(tmp_path)


def pairs(answer):
    return [(each["entity"], each.get("resolved", each["value"])) for each in answer["entities"]]


def test_a_model_without_a_tagger_finds_by_rules_and_keeps_them(intents, tmp_path):
    text = "pay ada obi $5 from 12345678 tomorrow, not 123456789"
    assert "entities" not in intents(text)
    assert pairs(intents(text, builtins=["date"], now=NOW)) == [("date", "2022-03-16")]
    intents.add_lookups({"payee": ["Ada Obi"]})
    intents.add_patterns({"account": r"\d{8}"})
    intents.add_types({"account": "number"})
    intents.save_pretrained(tmp_path)
    for bot in (intents, todkit.load(tmp_path)):
        assert pairs(bot(text, builtins=["number"])) == [
            ("payee", "Ada Obi"),
            ("account", 12345678),
            ("number", 123456789),
        ]
        live = bot.conversation()
        answers = [live.user("ada obi"), live.assistant("12345678?"), live.user("yes")]
        assert list(map(pairs, answers)) == [[("payee", "Ada Obi")]] * 2 + [[]]
        assert list(map(pairs, bot(live.messages, every_turn=True)["turns"])) == [[("payee", "Ada Obi")], []]


@pytest.mark.parametrize(
    ("method", "given", "cause"),
    [
        ("add_patterns", {"a": r"(?<=x)y"}, r"\(\?<=x\)y.*lookbehind"),
        ("add_patterns", {"a": "("}, "cannot be used"),
        ("add_lookups", {"a": [" "]}, "blank"),
        ("add_lookups", ["a"], "each kind"),
        ("add_types", {"a": "day"}, "unknown"),
    ],
)
def test_a_bad_rule_is_refused_and_changes_nothing(method, given, cause):
    with pytest.raises(todkit.UsageError, match=cause):
        getattr(rules := EntityRules(), method)(given)
    assert rules == EntityRules()


def test_a_pattern_that_would_backtrack_for_ever_ends(tokenizer):
    rules = EntityRules(patterns={"a": ["(a+)+b"]})
    assert rules.apply(encode_turns(tokenizer, "a" * 99)[-1], [], (), {}, {}) == []


@pytest.mark.parametrize(
    ("learnt", "kept"),
    [
        (("city", 4, 11, 0.5), "payee"),
        (("city", 4, 7, 0.99), "payee"),
        (("city", 4, 11, 0.99), "city"),
        (("street", 0, 11, 0.5), "street"),
    ],
)
def test_a_lookup_yields_to_a_longer_or_a_sure_learnt_entity(learnt, kept, tokenizer):
    entity = dict(zip(("entity", "start", "end", "score"), learnt, strict=True), value="")
    turn, rules = encode_turns(tokenizer, "the Ada Obi")[-1], EntityRules(lookups={"payee": ["ada obi"]})
    assert [each["entity"] for each in rules.apply(turn, [entity], {"city", "payee"}, {}, {})] == [kept]


def test_the_tagger_chooses_among_kinds_that_share_a_list(tokenizer):
    learnt = {"entity": "to", "start": 4, "end": 9, "value": "north", "score": 0.6}
    turn, rules = encode_turns(tokenizer, "the north")[-1], EntityRules(lookups={"from": ["North"], "to": ["North"]})
    assert pairs({"entities": rules.apply(turn, [learnt], {"from", "to"}, {}, {})}) == [("to", "North")]


@pytest.mark.parametrize("pattern", [r"\d{3}|\d{5}", r"\d{5}\Z", r"\u0031\d{,4}"])
def test_a_pattern_of_python_finds_its_whole_word(pattern, tokenizer):
    found = EntityRules(patterns={"a": [pattern]}).apply(encode_turns(tokenizer, "the 12345")[-1], [], (), {}, {})
    assert pairs({"entities": found}) == [("a", "12345")]


def test_a_role_stays_in_the_shape_of_duckling():
    entity = {"entity": "number", "start": 0, "end": 3, "value": "two", "score": 0.9, "role": "adults", "resolved": 2}
    (shaped,) = rasa_entities("two", [entity], ["number"])
    assert (shaped["value"], shaped["role"]) == (2, "adults")


def test_a_pattern_takes_no_part_of_an_amount_and_no_plain_word_for_a_code(tokenizer):
    rules, turn = EntityRules(patterns={"pin": [r"\d{3}"], "code": ["[A-Z0-9]{6}"]}), "please $300 123 ab12cd"
    found = rules.apply(encode_turns(tokenizer, turn)[-1], [], (), {}, {"money": "money", "number": "number"})
    assert pairs({"entities": found}) == [("money", "$300"), ("pin", "123"), ("code", "ab12cd")]


def test_a_learnt_entity_wins_over_a_built_in_one(tokenizer):
    learnt = {"entity": "day", "start": 5, "end": 11, "value": "Friday", "score": 0.4}
    turn = encode_turns(tokenizer, "next Friday")[-1]
    assert EntityRules().apply(turn, [learnt], {"day"}, {}, {"date": "date"}) == [learnt]


def test_a_typed_slot_is_resolved_under_details(backbone, tokenizer):
    model, schema = (
        lively_model("schema", backbone, tokenizer, **CAUSAL),
        {"nights": {"values": ["two"], "type": "number"}},
    )
    model.rules.add_types({"other": "duration"})
    predictor = model.predictor(tokenizer)
    options = predictor.prepare({"schema": SCHEMA | schema, "details": True})
    state = {"nights": "two", "other": "two hours", "to": "two"}
    slots = predictor._with_values({"state": state, "slots": {slot: {} for slot in state}}, options)["slots"]
    assert slots == {"nights": {"resolved": 2}, "other": {"resolved": 7200}, "to": {}}


def test_a_spans_score_is_its_share_of_all_readings():
    generator, readings = np.random.default_rng(0), {}
    tags, kinds = np.log(generator.dirichlet([0.5] * TAGS, 4)), np.log(generator.dirichlet([1, 1], 4))
    spans = [(first, last, kind) for first in range(4) for last in range(first, 4) for kind in range(2)]
    for chosen in {frozenset(filter(None, each)) for each in product([None, *spans], repeat=4)}:
        units = [unit for first, last, _ in chosen for unit in range(first, last + 1)]
        if len(units) == len(set(units)):
            inside = (tags[range(a, b + 1), tags_of(b - a + 1)].sum() + kinds[a : b + 1, k].sum() for a, b, k in chosen)
            readings[chosen] = np.exp(sum(inside) + np.delete(tags[:, 0], units).sum())
    found = with_marginals(best_spans(tags, kinds), tags, kinds)
    assert found
    for *span, score in found:
        assert score == pytest.approx(
            sum(p for own, p in readings.items() if tuple(span) in own) / sum(readings.values())
        )


@pytest.fixture(scope="module")
def project(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "bot/data").mkdir(parents=True)
    (folder / "bot/data/nlu.yml").write_text(NLU)
    (folder / "bot/config.yml").write_text(CONFIG)
    flags = {"max_steps": 80, "learning_rate": 3e-3, "typo_probability": 0.0, "invent_probability": 0.0}
    todkit.train("all", folder / "bot", folder / "model", model=backbone, types={"count": "number"}, **flags)
    return folder


def test_roles_are_learnt_and_scored_and_a_type_gives_a_value(project):
    bot = todkit.load(project / "model")
    found = bot("from station to north")["entities"]
    assert [(each["entity"], each["role"], each["value"]) for each in found] == [
        ("place", "from", "station"),
        ("place", "to", "north"),
    ]
    assert pairs(bot("book for two")) == [("count", 2)] and bot("thanks bye")["entities"] == []
    evaluator = todkit.jobs.JOBS["entities"].evaluator()(bot.predictor.processor("entities").config)
    swapped = [each | {"role": "to"} for each in found]
    record = {"messages": [{"role": "user", "content": "from station to north", "entities": swapped}]}
    assert evaluator.metrics(evaluator.answer(bot.predictor, [record]), bot.predictor)["f1"] == 50


@pytest.mark.parametrize("backend", ["torch", pytest.param("onnx", marks=pytest.mark.slow)])
def test_a_rasa_project_is_served_in_the_shapes_of_its_extractors(backend, project, monkeypatch):
    folder = project / "model"
    if backend == "onnx":
        folder = todkit.export_model(folder, project / "export", "onnx")["output_dir"]
    bot, text = todkit.load(folder, now=NOW), "$300 ada obi 12345678 next Friday"
    monkeypatch.setattr("todkit.inference.processors.entities.best_spans", lambda *_: [])  # a tiny tagger guesses
    with running({"nlu": bot}) as client:
        money, payee, account, day = client.post("/model/parse", json={"text": text}).json()["entities"]
        monkeypatch.undo()
        (first, _) = client.post("/model/parse", json={"text": "from north to station"}).json()["entities"]
    assert money == {
        **{"entity": "amount-of-money", "start": 0, "end": 4, "text": "$300", "value": 300, "confidence": 1.0},
        **{"additional_info": {"value": 300, "type": "value", "unit": "$"}, "extractor": "DucklingEntityExtractor"},
    }
    assert [(each["entity"], each["value"], each["extractor"]) for each in (payee, account)] == [
        ("payee", "Ada Obi", "RegexEntityExtractor"),
        ("account", "12345678", "RegexEntityExtractor"),
    ]
    assert (day["entity"], day["additional_info"]["grain"]) == ("time", "day")
    assert day["value"] == datetime(2022, 3, 25).astimezone().isoformat(timespec="milliseconds")
    assert (first["role"], first["confidence_role"]) == ("from", first["confidence_entity"])


def test_rules_travel_with_converted_data_and_a_wrong_type_is_named(project, backbone, tmp_path):
    records = list(todkit.load_dialogues(project / "bot"))
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    bot = todkit.train("intent", tmp_path / "a.jsonl", tmp_path / "a", model=backbone, max_steps=1)
    assert bot.model.rules == EntityRules(
        {"payee": ["Ada Obi"]}, {"account": [r"\d{8}"]}, {}, {"datetime": "time", "money": "amount-of-money"}
    )
    with pytest.raises(todkit.UsageError, match=r"'cuont'.*count"):
        todkit.train("entities", records, tmp_path / "b", model=backbone, types={"cuont": "number"})
