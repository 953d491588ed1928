"""Find the spans of an English text that look like a typed value."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .dates import MONTH, WEEKDAYS
from .numbers import CURRENCIES, OTHER_DOLLARS, TIME_UNIT
from .resolving import EMAIL

_HOURS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_CARDINAL = (
    rf"(?:{_HOURS}|zero|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b"
)
_SCALE = r"(?:hundred|thousand|million|billion|dozen|grand|lakhs?|crores?|mil)\b"
_DIGITS = r"(?:\d{1,18}(?:[.,]\d{1,9}){0,5}|(?<![^\s$£€¥₹(])\.\d{1,9})"
_DIGITS += rf"(?: 000\b){{0,3}}(?:k\b| ?bn\b| {_SCALE})?"
_SPELT = rf"(?:{_CARDINAL}|(?:half )?a {_SCALE})"
_SPELT += rf"(?:[ -](?:{_CARDINAL}|{_SCALE}(?: and(?= {_CARDINAL}))?|point(?= {_CARDINAL}))){{0,12}}"
_NUMBER = rf"(?:(?:{_DIGITS}|{_SPELT})(?: and a half\b(?: {_SCALE})?)?)"
_SPAN = rf"(?:(?:{_NUMBER}|half an?|a quarter of an|a couple of|an?(?= (?!second|night)))"
_SPAN += rf"[ -]?(?:{TIME_UNIT})(?: and a half)?)"
_NTH = r"(?:\d\d?(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)"
_NTH += r"|tenth|eleventh|twelfth|(?:thir|four|fif|six|seven|eigh|nine)teenth|twentieth|thirtieth)"
_DAY = rf"(?:{_NTH}|\d\d?(?![:.,]\d| ?[ap]\.?m\b))"
_YEAR = r"(?:,? (?:19|20)\d\d)?"
_CALENDAR = rf"(?:(?:{_NTH}(?: of)?|\d\d?(?: of)?(?! may (?!at|to|and|or|until)[a-z])) ?{MONTH}"
_CALENDAR += rf"|{MONTH}\.? (?:the )?{_DAY}){_YEAR}"
_WEEKDAY_NAME = f"(?:{'|'.join(WEEKDAYS)})"
_SURE_WEEKDAY = rf"(?!(?:sat|sun|wed|mon)\b){_WEEKDAY_NAME}"
_PERIOD = r"(?:morning|afternoon|evening|night)"
_ENDS_PHRASE = (
    r"(?=\s*(?:$|[^\w\s%]|(?:at|on|for|to|and|or|until|till|please|in|if|with|today|tomorrow|tonight|next|this)\b))"
)
_DATES = (
    rf"(?:{_WEEKDAY_NAME},? (?:the )?)?{_CALENDAR}",
    r"\d{4}-\d\d-\d\d|\d\d?(?:/\d\d?/|-\d\d?-|\.\d\d?\.)(?:\d{4}|\d\d)|(?:(?<=on )|(?<=by )|(?<=until ))\d\d?/\d\d?",
    rf"day (?:after tomorrow|before yesterday)|today|tonight|tomorrow|tmrw|yesterday|last night|this {_PERIOD}",
    rf"(?:{_SURE_WEEKDAY},? the {_NTH}|(?<=the )\d\d?(?:st|nd|rd|th))(?: of (?:this|next|last) month|{_ENDS_PHRASE})",
    rf"(?:{_SURE_WEEKDAY}|(?<=on ){_WEEKDAY_NAME})(?: (?:next|last|this) week| after next| in {_NUMBER} weeks?)?",
    rf"(?<!for )(?:{_NUMBER}|a) (?:weeks? (?:on|from)|(?:day|week)s? (?:after|before)) (?:{_SURE_WEEKDAY}|tomorrow)",
    rf"(?:(?:next|last|this)(?: week(?: on)?| coming)?|coming) {_WEEKDAY_NAME}",
    rf"in (?:{_NUMBER}|a) (?:day|week|fortnight|month|year)s?",
    rf"(?:{_NUMBER}|a) (?:day|week|fortnight|month|year)s? (?:ago|from (?:now|today))",
)
_HOUR = rf"(?:\d\d?|{_HOURS})"
_MINUTE = rf"(?:[:.]\d\d| \d\d| (?:oh |o )?{_CARDINAL}(?:[ -]{_CARDINAL})?)"
_ZONE = r"(?: (?:[ecmp][sd]t|utc|gmt|bst|ces?t|ist)\b)?"  # taken along, so that the time is not read as a local one
_PART = (
    rf"(?:(?: ?[ap]\.m\.?|(?!(?<=one) am i\b) ?[ap]m\b){_ZONE}| (?:in the |at |(?={_PERIOD}{_ENDS_PHRASE})){_PERIOD}"
)
_PART += r"(?<!\d night)(?<!one night))"
_SHORT_SPAN = (
    rf"(?:{_NUMBER}|an?|half an) (?:min(?:ute)?|h(?:ou)?r)s?(?: and a half|(?: and)? {_NUMBER} min(?:ute)?s?)?"
)
_TIMES = (
    rf"(?:half|quarter|{_NUMBER}(?: min\w*)?) past {_HOUR}{_PART}?",
    rf"quarter to {_HOUR}{_PART}?",
    rf"(?<!from )(?:20|25|twenty(?:[ -]five)?) to {_HOUR}{_PART}?",
    rf"{_HOUR}{_MINUTE}?(?:ish)?(?: o['’ ]?clock{_PART}?|{_PART})",
    rf"\d\d?:\d\d(?::\d\d)?{_ZONE}|(?:12 )?(?:noon|midday|midnight)",
    rf"(?<=\bat ){_HOUR}{_MINUTE}?{_ENDS_PHRASE}",
    rf"in {_SHORT_SPAN}|{_SHORT_SPAN} ago",
)
_MONEY = "|".join(CURRENCIES.values())
_TYPE_PATTERNS = {  # of two matches with the same span, the earlier holds
    "email": (EMAIL,),
    "url": (
        r"(?:https?://|www\.|(?=(?:[\w-]{1,63}\.){1,4}(?:com|org|net|io|gov|edu|co\.uk)\b))[^\s<>\"]{0,2000}[\w/]",
    ),
    "date": _DATES,
    "time": _TIMES,
    "money": (
        rf"(?:(?<!\S)(?<!\d )-)?(?:{_MONEY}) ?{_DIGITS}(?:m\b)?(?: ?(?:{OTHER_DOLLARS})\b)?",
        rf"(?:{_NUMBER}|a) ?(?:{_MONEY})(?: and {_NUMBER} (?:cents?|pence))?|{_NUMBER} (?:cents?|pence)",
        rf"(?:{_NUMBER}|a) (?:dollar|euro|pound)s? (?:\d\d|{_CARDINAL}(?:[ -]{_CARDINAL})?){_ENDS_PHRASE}",
    ),
    "duration": (rf"{_SPAN}(?:,? (?:and )?{_SPAN}){{0,3}}",),
    "phone": (r"(?:\+\d{1,3}[ .-]?)?(?:\(\d{1,5}\)[ .-]?)?\d{2,15}(?:[ .-]\d{2,8}){0,5}",),
    "number": (rf"(?:(?<![\w.])-)?{_NUMBER}",),
}
_DATE_AND_TIME = re.compile(rf"(?: {_PERIOD})?,? (?:(?:at|on|around|by) )?(?:the )?", re.IGNORECASE)


class ValueSpan(NamedTuple):
    start: int
    end: int
    type: str


@cache
def _compiled(name: str) -> list[re.Pattern[str]]:
    whole = r"(?<![\w@])(?<!\d[.,:/])(?:{})(?![\w@]|[.,:/]\d)"
    return [re.compile(whole.format(each), re.IGNORECASE) for each in _TYPE_PATTERNS[name]]


def _is_phone(text: str) -> bool:
    """Under ten digits with no space or sign are more often an order's number."""
    return (10 if text.isdecimal() else 7) <= sum(map(str.isdecimal, text)) <= 15 and not re.fullmatch(
        r"\d+\.\d+", text
    )


def _candidates(text: str) -> Iterator[ValueSpan]:
    for name in _TYPE_PATTERNS:
        for found in (found for pattern in _compiled(name) for found in pattern.finditer(text)):
            if name != "phone" or _is_phone(found[0]):
                yield ValueSpan(*found.span(), name)


def _with_datetimes(spans: list[ValueSpan], text: str) -> list[ValueSpan]:
    joined: list[ValueSpan] = []
    for before, span in zip([None, *spans], spans, strict=False):
        is_pair = before and {before.type, span.type} == {"date", "time"} and joined[-1].start == before.start
        if is_pair and _DATE_AND_TIME.fullmatch(text, joined[-1].end, span.start):
            joined[-1] = joined[-1]._replace(end=span.end)
        else:
            joined.append(span._replace(type="datetime") if span.type in ("date", "time") else span)
    return joined


def find_values(text: str, types: frozenset[str]) -> list[ValueSpan]:
    """Return the spans of these types, in order. Of all types the longest span holds, so "$5" is no `number`."""
    taken, spans = bytearray(len(text)), list[ValueSpan]()
    candidates = (span for span in _candidates(text) if span.type != "phone" or "phone" in types)
    for span in sorted(candidates, key=lambda span: span.start - span.end):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            spans.append(span)
    spans = _with_datetimes(sorted(spans), text) if "datetime" in types else sorted(spans)
    return [span for span in spans if span.type in types]
