import doctest

import pytest

from tests.speed import slow
from todkit.corpora.loading import read_source
from todkit.evaluation import persona_rule
from todkit.evaluation.persona_rule import shows_persona


@pytest.mark.parametrize(
    ("fact", "hit", "miss"),
    [
        ("I have two cats.", "My CAT's asleep", "I have a catalogue"),
        ("I really love tea.", "Tea, please", "I really love you"),
        ("I go by bus.", "The bus is late", "Go by car"),
        ("私は毎朝コーヒーを飲む。", "コーヒーが好き", "コーヒーカップを買った"),
        ("自分は料理が得意です。", "料理をします", "自分は料理人です"),
        ("私はDIYと登山をする。", "登山ですね", "DIYですね"),
        ("我喜欢打篮球。", "周末去看篮 球赛", "我喜欢你"),
        ("我有一只猫。", "猫在睡觉", "我有一只狗"),
    ],
)
def test_a_fact_shows_by_its_content_words(fact, hit, miss):
    for facts in (fact, ["", fact]):
        assert shows_persona(hit, {"facts": facts}) is True
        assert shows_persona(miss, {"facts": facts}) is False


@pytest.mark.parametrize(
    ("persona", "hit", "miss"),
    [
        ({"location": "北京 海淀区"}, "我在海 淀", "我在上海"),
        ({"loc": "海外 日本"}, "日本很热", "我在海外"),
        ({"tags": ["宅", "旅游"]}, "去旅游吧", "宅在家"),
        ({"tags": ["NBA"]}, "看nba吗", "unbalanced"),
        ({"constellation": "天蝎座"}, "我是天蝎", "我是天秤座"),
        ({"gender": "female"}, "我是女生", "我是男生"),
        ({"gender": "男"}, "我一个大男人", "我知道，那个男人"),
        ({"gender": "Female"}, "女性です", "私の彼女です"),
        ({"gender": "male"}, "I'm a tall guy", "Oh man, I'm a woman"),
        ({"Location": "New York, US"}, "I love new york!", "That is new to us"),
        ({"region_of_residence": "東京都 港区"}, "港区に住んでいます", "港に行きます"),
        ({"job": "software engineer"}, "We engineers nap", "The engine stalled"),
        ({"age": 34}, "I'm 34.", "I owe 340"),
        ({"age": 34.0}, "我34岁", "我134斤"),
        ({"skills": ["C++", None]}, "I write c++ daily", "I write C"),
        ({"vegetarian": True, "smoker": False}, "I'm vegetarian", "False, no smoker"),
        ({"pet": "parrot", "education": "Other"}, "A parrot!", "The other pet"),
    ],
)
def test_an_attribute_shows_by_its_value(persona, hit, miss):
    assert shows_persona(hit, persona) is True
    assert shows_persona(miss, persona) is False


@pytest.mark.parametrize("persona", [None, {}, {"facts": None, "location": "", "tags": [], "job": " ", "age": None}])
def test_an_empty_persona_never_shows(persona):
    assert not any(shows_persona(reply, persona) for reply in ("", "None of the facts", "我在这"))


def test_the_documented_examples_hold():
    assert doctest.testmod(persona_rule) == (0, 2)


@pytest.mark.parametrize(
    ("source", "turns", "rate"),
    [
        ("persona-convai2/valid_both_original_no_cands.txt.xz", slice(1, None, 2), 50.9),
        ("persona-convai2/valid_both_original_no_cands.txt.xz", slice(0, None, 2), 49.4),
        ("persona-convai2/sample_with_cands.txt.xz", slice(1, None, 2), 49.8),
        *slow(("persona-realpersonachat/real_persona_chat.tar.xz", slice(1, None), 4.7)),
    ],
)
def test_rates_on_real_facts_equal_an_independent_count(real_data, source, turns, rate):
    hits = [
        shows_persona(turn["content"], {"facts": record["personas"][turn.get("speaker", turn["role"])]["facts"]})
        for record in read_source(real_data / source)
        for turn in record["messages"][turns]
    ]
    assert round(100 * sum(hits) / len(hits), 1) == rate
