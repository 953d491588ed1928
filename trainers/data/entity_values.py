"""Made-up entities, and made-up texts without any, for a tagger that has few examples. The words are English."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...inference.values.dates import MONTH_NAMES
from ...inference.values.finding import find_values

_MIN_NAMES, _MIN_DISTINCT_SHARE, _MIN_TYPED_SHARE = 4, 0.5, 0.4
_FOUND_TYPES = frozenset(("date", "time", "number", "money", "duration", "email", "phone"))
_FIELDS = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "month": " ".join([*MONTH_NAMES, *(name[:3] for name in MONTH_NAMES)]),
    "nth": "1st 2nd 3rd 4th 5th 7th 9th 11th 12th 15th 18th 20th 21st 22nd 23rd 26th 30th 31st",
    "day": " ".join(map(str, range(1, 29))),
    "year": " ".join(map(str, range(2015, 2035))),
    "count": "2 3 4 5 6 7 8 9 10 11 12 two three four five six seven eight nine ten",
    "hour": " ".join(map(str, range(1, 13))),
    "minute": "00 05 10 15 20 25 30 30 35 40 45 50 55",
    "part": "am pm a.m. p.m. pm",
    "period": "morning afternoon evening",
    "unit": "days weeks months",
    "start": "b br c ch d f g gr h j k kh l m n p r s sh st t th v w z",
    "vowel": "a a e e i o o u ai ou",
    "end": "ton ley ford bury ham mi na ra son ez ov ski ni ya ndo ck rt ll wick mouth",
    "real": (
        "Amara Ben Carla Darnell Elif Farid Greta Hugo Imani Jorge Keiko Lamar Mei Nadia Omar Priya Quinn Rosa Sven "
        "Tariq Uma Vera Wes Yusuf Zoe Abbott Baker Castro Dunn Ellis Fox Grant Hale Ito Jensen Khan Lowe Mason "
        "Novak Okafor Price Reed Stone Tran Vogel Wood Young"
    ),
    "prefix": "St New North South West East Upper Port San El Great",
    "noun": (
        "news test help update problem question information idea mistake trouble support service progress answer "
        "detail stuff advice chance reason change issue thing word luck hurry doubt need joke reply message "
        "status point difference"
    ),
}
_TEMPLATES = {
    "date": (
        "{weekday}|next {weekday}|this {weekday}|last {weekday}|{weekday} next week|{nth}|{nth} of {month}|"
        "{month} {nth}|{month} the {nth}|{nth} {month}|{day} {month}|{month} {day}|{day} {month} {year}|"
        "{weekday} {nth} {month}|{day}/{hour}/{year}|today|tomorrow|yesterday|in {count} {unit}|"
        "{count} {unit} ago"
    ),
    "time": (
        "{hour} {part}|{hour}{part}|{hour}:{minute}|{hour}:{minute} {part}|{hour}.{minute}|{hour} {minute} {part}|"
        "half past {hour}|quarter to {hour}|quarter past {hour} {part}|{count} o'clock|20 past {hour}|"
        "10 to {hour} {part}|{hour}:{minute} in the {period}|{count} in the {period}|midday"
    ),
    "number": "{count}",
    "word": (
        "{start}{vowel}{end}|{start}{vowel}{start}{vowel}|{vowel}{start}{vowel}{end}|{start}{vowel}{start}{vowel}{end}|"
        "{real}|{real}|{real}{end}"
    ),
    "name": (
        "{word}|{word} {word}|{word} {word}|{own} {word}|{word} {own}|{prefix} {own}|{word}-on-{own}|"
        "{word}-{word}|{word}'s {own}|{own} upon {word}"
    ),
    "small_talk": (
        "{noun}|any {noun} on my {noun}|is there any {noun}|what about the {noun}|I have a question about {noun}|"
        "this is a {noun}|I need some {noun}|thanks for the {noun}|no {noun} yet|can I talk to {noun}|"
        "more {noun} please|I am in {noun}|go to {noun}|tell me about your {noun}|where is the {noun}|hello|"
        "ok thanks|never mind|sorry, what?"
    ),
}


def _pick(options: Sequence[str], generator: np.random.Generator) -> str:
    return options[int(generator.integers(len(options)))]


def fill_template(name: str, generator: np.random.Generator, own: str = "") -> str:
    def field(found: re.Match[str]) -> str:
        if found[1] == "word":
            return fill_template("word", generator).title()
        return own if found[1] == "own" else _pick(_FIELDS[found[1]].split(), generator)

    return re.sub(r"\{(\w+)\}", field, _pick(_TEMPLATES[name].split("|"), generator))


def infer_template(texts: Sequence[str]) -> str | None:
    """Return the template for a kind with these mentions, or None for one with a few fixed values."""
    whole = (
        span.type for text in texts for span in find_values(text, _FOUND_TYPES) if span.end - span.start == len(text)
    )
    types = Counter(whole)
    if typed := [name for name in ("date", "time") if types[name] >= _MIN_TYPED_SHARE * len(texts)]:
        return typed[0]
    if all(len(text) < 3 or not any(map(str.isdecimal, text)) for text in texts) and types["number"] > len(texts) / 2:
        return "number"
    distinct = {text.casefold() for text in texts if re.fullmatch(r"[A-Za-zÀ-ž][A-Za-zÀ-ž .'’&-]*", text)}
    is_open = len(distinct) >= max(_MIN_NAMES, _MIN_DISTINCT_SHARE * len(texts))
    return "name" if is_open else None


def invent_value(text: str, template: str | None, generator: np.random.Generator) -> str:
    """Return a value like this one. Without a template only its digits change."""
    if template is None:
        return re.sub(r"(?<=\d)\d|[1-9]", lambda _: str(generator.integers(1, 10)), text)
    value = fill_template(template, generator, text)
    if template in ("word", "name"):
        return value.lower() if text.islower() else value[0].upper() + value[1:]
    return value
