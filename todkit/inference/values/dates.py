"""Dates and times. dateparser reads what is written out, and the rules here what people say in English."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from ..optional import import_optional
from .numbers import resolve_duration, with_digits

WEEKDAYS = (
    "mon(?:day)?",
    "tue(?:s|sday)?",
    "wed(?:s|nesday)?",
    "thu(?:rs?|rsday)?",
    "fri(?:day)?",
    "sat(?:urday)?",
    "sun(?:day)?",
)
MONTH_NAMES = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October"]
MONTH_NAMES += ["November", "December"]
MONTH = f"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTH_NAMES).lower()}|sept)"
_WEEKDAY = re.compile(rf"\b(?:{'|'.join(f'({each})' for each in WEEKDAYS)})\b,?")
_PART_OF_DAY = "morning|afternoon|evening|night"
_OTHER_LANGUAGES = [
    "de",
    "es",
    "fr",
    "it",
    "nl",
    "pt",
    "pl",
    "tr",
    "sv",
    "da",
    "ru",
    "uk",
    "ar",
    "hi",
    "id",
    "ja",
    "zh",
    "ko",
]
_SPOKEN_DATES = (
    (r"\bday after tomorrow\b", "in 2 days"),
    (r"\bday before yesterday\b", "2 days ago"),
    (r"\blast night\b", "yesterday"),
    (rf"\btonight\b|\bthis (?:{_PART_OF_DAY})\b|\b2day\b|^(?:right )?now$", "today"),
    (r"\b(?:tmrw?|tomm?orr?ow)\b", "tomorrow"),
    (r"\ban? fortnight\b", "2 weeks"),
    (r"\ban? (?=day|week|month|year)", "1 "),
    (r"(?:in )?(\d+ \w+?)(?:['’]? time|(?: away)? from (?:now|today))$", r"in \1"),
    (rf"\b(?:in )?(?:{_PART_OF_DAY})\b", ""),
)
_SHIFTED = re.compile(r"(\d{1,3}) (day|week)s? (?:(from|after|before) )?(?!ago|in )(.+)")  # "a week on Friday"
# Other languages have weekdays that are shortened to "so", "do", "man" and "son".
_NOT_FOREIGN = re.compile(
    rf"\b(?:{MONTH}|next|last|this|week|day|year|month)\b|(?:\b|\d)[ap]m\b|^(?!hoy)[a-z]{{1,3}}$|^(?:in|at|to) \d+$"
)
_CLOCK = re.compile(
    r"(?:(?P<minutes>\d+|half|quarter)(?: min\w*)? (?P<side>past|after|to|till?|before) |(?P<half>half ))?"
    r"(?P<hour>\d\d?)(?:(?:[:.h]| |-)?(?P<minute>\d\d)(?::\d\d)?)?(?: ?(?:o['’ ]?clock|hours|hrs|h))?"
    rf"(?: ?(?P<part>[ap])\.? ?m\b\.?)?(?:,? ?(?:in |at |this )?(?:to)?(?P<period>{_PART_OF_DAY}))?"
)


def _parse_date(text: str, now: datetime, languages: list[str], prefer: str = "future") -> datetime | None:
    base = now.replace(tzinfo=None) if re.search("[a-z]{3} ago|^in ", text) or languages[1:] else _eve_of(now, text)
    settings = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": prefer, "PARSERS": ["relative-time", "absolute-time"]}
    parser = import_optional("dateparser", "dateparser").DateDataParser
    with suppress(OverflowError, ValueError):
        found = parser(languages, settings=settings).get_date_data(text)
        return found.date_obj if found.period == "day" or re.search(r"\d [a-z]+ ago|^in \d", text) else None
    return None


def _eve_of(now: datetime, text: str) -> datetime:
    """A written date counts from just before midnight, so that today's lies ahead too."""
    midnight = datetime.combine(now.date(), time())
    return midnight - timedelta(seconds=bool(re.search(MONTH, text)))


def _weekday_date(number: int, rest: str, today: date) -> date | None:
    """A bare weekday lies ahead. "Next Friday" is in next week, which starts on Monday."""
    in_this_week = today + timedelta(number - today.weekday())
    weeks = {"next": 1, "next week": 1, "last week": -1, "this week": 0, "after next": 2}.get(rest)
    if found := re.fullmatch(r"in (\d{1,3}) weeks?|(\d{1,3}) weeks? ago", rest):
        weeks = int(found[1]) if found[1] else -int(found[2])
    if weeks is not None:
        return in_this_week + timedelta(weeks=weeks)
    if rest in ("last", "past", "this past"):
        return in_this_week - timedelta(7 * (in_this_week >= today))
    is_over = in_this_week < today or (in_this_week == today and rest != "this")
    return in_this_week + timedelta(7 * is_over) if rest in ("", "this", "coming", "this coming") else None


def _day_of_month(day: int, rest: str, today: date) -> date | None:
    """A bare day of the month is the next one that there is."""
    steps = {
        "": (0, 1, 2),
        "next": (0, 1, 2),
        "last": (0, -1, -2),
        "this month": (0,),
        "next month": (1,),
        "last month": (-1,),
    }
    for step in steps.get(rest, ()):
        year, month = divmod(12 * today.year + today.month - 1 + step, 12)
        is_wrong_side = not step and rest != "this month" and (day >= today.day) == (rest == "last")
        if 0 < day <= calendar.monthrange(year, month + 1)[1] and not is_wrong_side:
            return date(year, month + 1, day)
    return None


def _numeric_date(first: int, second: int, year: str | None, now: datetime) -> date | None:
    """Return None for 3/4, which is in April or March."""
    if (first != second and max(first, second) <= 12) or not 0 < min(first, second) <= 12:
        return None
    written = f"{max(first, second)} {MONTH_NAMES[min(first, second) - 1].lower()}"
    if year and len(year) == 2:
        year = str(_full_year(int(year), now))
    return _written_date(f"{written} {year}" if year else written, now)


def _full_year(short: int, now: datetime) -> int:
    """A year of two digits lies at most twenty years ahead, as a date of birth does not."""
    return now.year + 20 - (now.year + 20 - short) % 100


def _written_date(words: str, now: datetime) -> date | None:
    if re.search(r"(?<![\w-])\d\d?(?:st|nd|rd|th)? ?(?:[-–&]|to|and|or) ?\d\d?(?!\d)", words):  # "5-7 May" is a range
        return None
    words, is_past = re.subn(r"^last (?=\d|[a-z]+ \d)", "", words)
    words = re.sub(r"^(?:next|this) (?=\d|[a-z]+ \d)", "", words)
    if re.search(rf"\b{MONTH}\b", words):  # a month needs its day, which the library would take for a year if too large
        if short := re.fullmatch(rf"(\d\d?\w* {MONTH}|{MONTH} \d\d?\w*),? ['’]?(\d\d)", words):
            words = f"{short[1]} {_full_year(int(short[2]), now)}"
        days = re.findall(r"\b(\d\d?)(?:st|nd|rd|th)?\b", words)
        found = _parse_date(words, now, ["en"], "past" if is_past else "future") if days else None
        return found.date() if found and found.day in map(int, days) and found.year >= 1900 else None
    if re.fullmatch(r"today|tomorrow|yesterday|in \d+ \w+|\d+ \w+ ago", words):
        return (found := _parse_date(words, now, ["en"])) and found.date()
    return None


def _date_in_digits(words: str, now: datetime) -> date | None:
    if ordinal := re.fullmatch(r"(last |next )?(\d\d?)(?:st|nd|rd|th)( \w+ month)?", words):
        return _day_of_month(int(ordinal[2]), (ordinal[1] or ordinal[3] or "").strip(), now.date())
    if iso := re.fullmatch(r"((?:19|2\d)\d\d)[-/.](\d\d?)[-/.](\d\d?)", words):
        with suppress(ValueError):
            return date(*map(int, iso.groups()))
    numeric = re.fullmatch(r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d))?", words)
    return _numeric_date(int(numeric[1]), int(numeric[2]), numeric[3], now) if numeric else None


def resolve_date(text: str, now: datetime) -> date | None:
    """Return None for what is longer than a day, such as "March", and for a date with the wrong weekday."""
    words = re.sub(
        r"\b(?:the|of|on|for|by)\b",
        "",
        with_digits(re.sub(r"(?<=\w )second$", "2nd", text.replace("twenty second", "22nd"))),
    )
    for pattern, replacement in _SPOKEN_DATES:
        words = re.sub(pattern, replacement, " ".join(words.split()))
    weekday = _WEEKDAY.search(words)
    if weekday and re.search(r"\b[1-5](?:st|nd|rd|th) $", words[: weekday.start()]) and words[weekday.end() :].strip():
        return None  # "the 3rd Friday of June"
    if (shift := _SHIFTED.fullmatch(words)) and (weekday or shift[4] in ("today", "tomorrow")):
        days = int(shift[1]) * (7 if shift[2] == "week" else 1) * (-1 if shift[3] == "before" else 1)
        return (start := resolve_date(shift[4], now)) and start + timedelta(days)
    words = " ".join(_WEEKDAY.sub("", words, 1).split())
    if weekday and (found := _weekday_date((weekday.lastindex or 1) - 1, words, now.date())):
        return found
    found = _date_in_digits(words, now) or _written_date(words, now)
    if found or weekday or not re.search(r"[^\W\d_]", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", words)):
        return None if found and weekday and found.weekday() + 1 != weekday.lastindex else found
    if _NOT_FOREIGN.search(words):
        return None
    return (other := _parse_date(text, now, _OTHER_LANGUAGES)) and other.date()


def moment_after(text: str, now: datetime) -> datetime | None:
    """Return the moment that "in two hours" or "ten minutes ago" names. A change of the clocks is no time passed."""
    found = re.fullmatch(r"in (.+)|(.+) from now|(.+) ago", text)
    seconds = 0 if text in ("now", "right now") else found and resolve_duration(found[found.lastindex or 0])
    if seconds is None or seconds >= 86400 * (1 if re.search("day|night|we?e?k|month|y(?:ea)?r", text) else 100):
        return None
    passed = timedelta(seconds=-seconds if found and found[3] else seconds)
    return (now.astimezone(UTC) + passed).astimezone(now.tzinfo) if now.tzinfo else now + passed


def resolve_time(text: str, now: datetime) -> time | None:
    """An hour with no part of the day is taken as it is written."""
    if moment := moment_after(text, now):
        return moment.time()
    words = re.sub(r"\b(?:at|about|around|by|the|a(?= quarter)|sharp)\b|-?ish\b", " ", with_digits(text))
    words = re.sub(r"(?<=\d) (?:oh?|0) (?=\d\b)", " 0", " ".join(words.split()))
    words = re.sub(r"(?:12 )?midnight", "12 am", re.sub(r"\b(?:12 )?(?:noon|midday)", "12 pm", words))
    if not (clock := _CLOCK.fullmatch(re.sub(rf"^(?:this |to)?({_PART_OF_DAY}) (.+)", r"\2 \1", words))):
        return None
    hour, minute, period = int(clock["hour"]), int(clock["minute"] or 0), clock["period"]
    offset = {"half": 30, "quarter": 15, None: 30 * bool(clock["half"])}.get(clock["minutes"])
    offset = int(clock["minutes"]) if offset is None else offset
    if hour > 24 or max(minute, offset) > 59 or (hour > 12 and clock["part"] == "a"):
        return None
    if re.match(r"(?:[1-46-9]|1[12]) (?:to|till?) |\d\d?-1[0-2]\b", words):  # "2 to 4 pm" and "10-11" are ranges
        return None
    if hour <= 12 and (clock["part"] or period):
        is_late = period == "afternoon" or (period == "evening" and hour < 12) or (period == "night" and 5 <= hour < 12)
        hour = hour % 12 + 12 * (clock["part"] == "p" if clock["part"] else is_late)
    total = 60 * hour + minute + (offset if clock["side"] in (None, "past", "after") else -offset)
    return time(*divmod(total % 1440, 60))


def resolve_datetime(text: str, now: datetime) -> datetime | date | None:
    """Read a date, a time, or one after the other. A time alone is the next one that there is."""
    if moment := moment_after(text, now):
        return moment
    if clock := resolve_time(text, now):
        is_over = clock < now.time().replace(second=0, microsecond=0)
        if re.search(rf"\b(?:this (?:{_PART_OF_DAY})|tonight)\b", text):
            is_over = is_over and "night" in text and clock.hour < 5
        return datetime.combine(now.date() + timedelta(is_over), clock)
    text = re.sub(r"(?<=-\d\d)t(?=\d\d:)", " ", text)  # as ISO writes it
    for cut in re.finditer(r",? (?:at |on )?", text):
        for first, second in ((text[: cut.start()], text[cut.end() :]), (text[cut.end() :], text[: cut.start()])):
            if second.isdecimal() and f"at {second}" not in text:  # the day or the year of a date
                continue
            period = re.search(rf"(?:{_PART_OF_DAY})$", first)  # "tonight at 8"
            clock = (period and resolve_time(f"{second} {period[0]}", now)) or resolve_time(second, now)
            if clock and (day := resolve_date(first, now)):
                is_after_midnight = clock.hour < 5 and bool(re.search(r"(?<!at )\b(?:to)?night\b", text))
                return datetime.combine(day + timedelta(is_after_midnight), clock)
    return None if re.search(r"\d:\d\d|\d ?[ap]\.?m\b", text) else resolve_date(text, now)  # a time was not read
