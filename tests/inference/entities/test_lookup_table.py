import pytest
from hypothesis import given
from hypothesis import strategies as st

from todkit.inference.entities.lookup_table import LookupTable

TABLE = LookupTable(
    {"payee": ["Ada Obi", "Oluwaseun Adeyemi", "King's Lynn", "12345678", "老王"], "shop": ["shopping"]}
)


def found(table, text, is_unknown=True):
    return [(text[each.start : each.end], each.entry) for each in table.find(text, [(0, len(text))] * is_unknown)]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("pay ADA  obi's bill", [("ADA  obi", "Ada Obi")]),
        ("to king’s lynn", [("king’s lynn", "King's Lynn")]),
        ("oluwaseun adeyme", []),
        ("oluwasuen adeyemi", [("oluwasuen adeyemi", "Oluwaseun Adeyemi")]),
        ("给老王打钱", [("老王", "老王")]),
        ("canada obi, ada obie, 12345679, A12345678", []),
    ],
)
def test_entries_match_as_whole_words_and_long_ones_with_a_slip(text, matches):
    assert found(TABLE, text) == matches


def test_a_slip_is_found_among_entries_that_end_alike():
    table = LookupTable({"school": [f"{a}{a}{b}{b} primary school" for a in "abcdefghijkl" for b in "abcdefghijkl"]})
    assert found(table, "aabz primary school") == [("aabz primary school", "aabb primary school")]


def test_a_real_word_is_no_slip():
    assert found(TABLE, "shipping", is_unknown=False) == []


@given(st.text("ab", min_size=8, max_size=10), st.text("ab", min_size=7, max_size=11))
def test_the_index_finds_what_trying_every_slip_does(entry, typed):
    cuts = [(entry[:at], entry[at:]) for at in range(len(entry) + 1)]
    slips = {a + new + rest for a, b in cuts for new in ("", "a", "b") for rest in (b, b[1:])}
    slips |= {a + b[1::-1] + b[2:] for a, b in cuts}
    for text in (typed, *sorted(slips)):
        assert bool(found(LookupTable({"kind": [entry]}), text)) == (text in slips)
