from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

import todkit
from todkit.dialogue import VALUE_TYPES
from todkit.inference.values.finding import find_values

NOW = datetime(2022, 3, 15, 9)  # a Tuesday
VALUES = {
    "date": {
        **{"next Friday": "2022-03-25", "Friday": "2022-03-18", "Tuesday": "2022-03-22", "last Friday": "2022-03-11"},
        **{"the 5th": "2022-04-05", "March 15": "2022-03-15", "the twenty second of June": "2022-06-22"},
        **{"in two weeks": "2022-03-29", "25/12/22": "2022-12-25", "12/25/2022": "2022-12-25", "demain": "2022-03-16"},
        **dict.fromkeys(("3/4/22", "March", "next week", "Feb 30", "Monday 18 March", "5", "in 99999999999 days")),
    },
    "time": {
        **{"25 to 7 p.m.": "18:35", "nine oh five": "09:05", "12 at night": "00:00", "in 2 hours": "11:00"},
        **dict.fromkeys(("25:00", "morning", "13 am", "5pm EST")),
    },
    "datetime": {"tonight at 8": "2022-03-15T20:00", "8 am": "2022-03-16T08:00", "May 5": "2022-05-05"},
    "number": {
        "a hundred and one": 101,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "2 adults": 2,
        "zwei": 2,
        "2 or 3": None,
    },
    "money": {
        "$75": {"amount": 75, "currency": "USD"},
        "five pounds twenty": {"amount": 5.2, "currency": "GBP"},
        "3k": {"amount": 3000, "currency": None},
        "$5 and £3": None,
    },
    "duration": {"an hour and a half": 5400, "1h30": 5400, "one second": 1, "soon": None},
    "email": {"Ada at Example dot com": "Ada@example.com", "ada@": None},
    "phone": {"+44 (0)20 7946 0958": "+442079460958", "123": None},
    "url": {"example.org/a?b=1": "example.org/a?b=1", "example.org/a.": "example.org/a", "javascript:alert(1)": None},
}


@pytest.mark.parametrize(("name", "text"), [(name, text) for name, own in VALUES.items() for text in own])
def test_words_give_their_value_or_none(name, text):
    assert todkit.resolve(text, name, now=NOW) == VALUES[name][text]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        *(
            ("date", text, None)
            for text in ("so", "5pm", "in 5", "Friday the 13th", "3rd Friday of June", "0001-01-01")
        ),
        *(("date", text, "1985-06-25") for text in ("25/6/85", "25 June 85")),
        *(("time", text, None) for text in ("2 to 4pm", "10-11 am")),
        ("datetime", "this morning at 8", "2022-03-15T08:00"),
        ("datetime", "Friday night at 1", "2022-03-19T01:00"),
        ("datetime", "2022-03-20T18:00", "2022-03-20T18:00"),
        ("datetime", "in 36 hours", "2022-03-16T21:00"),
        *(("number", text, None) for text in ("2.5m", "hundreds", "no one", "two three hundred")),
        *(("number", text, None) for text in ("me and my friends", "a few", "my family", "a third")),
        *(("number", *each) for each in {"me and 2 friends": 3, "my wife and I": 2, "a double room": 1}.items()),
        *(("number", text, 5) for text in ("2 adults and 3 children", "me and four of my friends", "2 adults 3 kids")),
        *(("number", text, 3) for text in ("my parents and I", "myself plus two", "my dad, mom and sister")),
        ("number", "4 people, 3 adults and a baby", 4),
        *(("number", text, None) for text in ("2 or 3 adults", "2 adults and some kids", "2 adults for 3 nights")),
        *(
            ("number", text, None)
            for text in ("2 rooms and 4 adults", "2 kids, 5 and 7", "a child and 2 dogs and 3 nights")
        ),
        ("number", "a couple hundred", 200),
        ("number", "two point five", 2.5),
        ("money", "1.500 €", {"amount": 1500, "currency": "EUR"}),
        ("money", "250 pence", {"amount": 2.5, "currency": "GBP"}),
        ("money", "50 Egyptian pounds", {"amount": 50, "currency": None}),
        *(("duration", text, None) for text in ("3 days 2 nights", "weeks")),
        ("phone", "eight hundred five five five one two one two", None),
    ],
)
def test_a_part_of_the_words_does_not_stand_for_the_whole(name, text, value):
    assert todkit.resolve(text, name, now=NOW) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("half a million dollars", {"amount": 500_000, "currency": "USD"}),
        ("5 lakh rupees", {"amount": 500_000, "currency": "INR"}),
        ("$1 000", {"amount": 1000, "currency": "USD"}),
        ("five pounds twenty", {"amount": 5.2, "currency": "GBP"}),
        ("a week on Friday", "2022-03-25"),
        ("Friday after next", "2022-04-01"),
        ("in an hour and a half", "2022-03-15T10:30"),
        ("5pm EST", None),
    ],
)
def test_a_built_in_kind_takes_all_the_words_of_its_value(text, value):
    ((start, end, name),) = find_values(text, frozenset(VALUE_TYPES))
    assert (text[start:end], todkit.resolve(text, name, NOW)) == (text, value)


@pytest.mark.parametrize("text", ["5-7 May", "May 5-7", "5th to 7th May", "5 or 7 May"])
def test_a_range_of_days_is_no_date(text):
    assert todkit.resolve(text, "date", NOW) is None


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("my balance is -$20.50", [(-20.5, "USD")]),
        ("$10-$20", [(10, "USD"), (20, "USD")]),
        ("$10 -$20", [(10, "USD"), (20, "USD")]),
        ("send $20 CAD now", [(20, "CAD")]),
        ("send $20 NZD now", [(20, "NZD")]),
        ("HK$20 or $.99", [(20, "HKD"), (0.99, "USD")]),
    ],
)
def test_an_amount_keeps_its_sign_and_its_currency_code(text, amounts):
    found = [todkit.resolve(text[start:end], name) for start, end, name in find_values(text, frozenset({"money"}))]
    assert found == [{"amount": amount, "currency": currency} for amount, currency in amounts]


def test_values_count_from_now_in_its_time_zone():
    assert todkit.resolve("tomorrow", "date", "2022-03-15T23:30-08:00") == "2022-03-16"
    before_the_clocks_change = datetime(2022, 3, 27, 0, 30, tzinfo=ZoneInfo("Europe/London"))
    assert todkit.resolve("in an hour", "time", before_the_clocks_change) == "02:30"


@pytest.mark.parametrize(
    ("words", "cause"), [(("a", "day"), "unknown"), ((5, "date"), "text"), (("a", "date", 5), "now")]
)
def test_a_mistake_is_named(words, cause):
    with pytest.raises(todkit.UsageError, match=cause):
        todkit.resolve(*words)


PIECES = "0 5 31 99 2022 1e9 . , - / : $ p k h half a last in ago may Friday th pm to past week the second ² ٣ 😀"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), max_size=7).map("".join))
def test_no_text_is_an_error(text):
    for name in VALUE_TYPES:
        assert isinstance(todkit.resolve(text, name, NOW), str | int | float | dict | None)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Pay $300 on my visa next Friday", {"$300": "money", "next Friday": "date"}),
        ("four of us at 7 for two hours", {"four": "number", "7": "time", "two hours": "duration"}),
        (
            "a@b.co, +44 20 7946 0958 or www.b.co/c.",
            {"a@b.co": "email", "+44 20 7946 0958": "phone", "www.b.co/c": "url"},
        ),
        ("I sat in the sun on the 2nd floor for a second, may I?", {}),
        ("which one am I on, the 2 evening classes?", {"one": "number", "2": "number"}),
    ],
)
def test_built_in_kinds_are_found(text, found):
    spans = find_values(text, frozenset(VALUE_TYPES) - {"datetime"})
    assert {text[start:end]: name for start, end, name in spans} == found
