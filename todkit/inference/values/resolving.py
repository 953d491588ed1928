"""From a span of text and a type to a value."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time

from ...dialogue import VALUE_TYPES, visible_text
from ...errors import UsageError
from .dates import resolve_date, resolve_datetime, resolve_time
from .numbers import Money, Number, resolve_duration, resolve_money, resolve_number, with_digits

Resolved = str | Number | Money | None
_MAX_VALUE_CHARACTERS, _MAX_ADDRESS_CHARACTERS = 100, 2000
EMAIL = r"[\w%+-][\w.%+'-]{0,63}@(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}"
URL = r"(?:https?://)?(?:[^\W_][\w-]{0,62}\.){1,8}(?:[^\W\d_]{2,24}|\d{1,3})(?::\d{1,5})?(?:[/?#][^\s<>\"]*)?"


def _email(text: str) -> str | None:
    address = re.sub(" dot ", ".", re.sub(" at ", "@", text, flags=re.IGNORECASE), flags=re.IGNORECASE).rstrip(".")
    name, at, domain = address.rpartition("@")
    return name + at + domain.lower() if re.fullmatch(EMAIL, address) else None


def _url(text: str) -> str | None:
    address = text.rstrip(".,;:!?")
    return address if re.fullmatch(URL, address, re.IGNORECASE) and not re.fullmatch(r"[\d.]+", address) else None


def _phone(text: str) -> str | None:
    """Return the digits, with the plus of a country's code."""
    if re.search(r"hundred (?!and |oh\b)[a-z]", text):  # "eight hundred five five five" has no 805
        return None
    words = re.sub(r"\bdouble (\w+)", r"\1 \1", re.sub(r"\boh\b", "zero", text)).replace("plus ", "+")
    digits = re.sub(r"[ ().-]", "", re.sub(r"^(\+\d+) ?\(0\)", r"\1", with_digits(words)))
    return digits if re.fullmatch(r"\+?[0-9]{7,15}", digits) else None


def _iso(moment: date | time | None) -> str | None:
    if isinstance(moment, datetime | time):
        return moment.strftime("%H:%M" if isinstance(moment, time) else "%Y-%m-%dT%H:%M")
    return None if moment is None else moment.isoformat()


_RESOLVERS: dict[str, Callable[[str, datetime], Resolved]] = {
    "date": lambda text, now: _iso(resolve_date(text, now)),
    "time": lambda text, now: _iso(resolve_time(text, now)),
    "datetime": lambda text, now: _iso(resolve_datetime(text, now)),
    "number": lambda text, _: resolve_number(text),
    "money": lambda text, _: resolve_money(text),
    "duration": lambda text, _: resolve_duration(text),
    "phone": lambda text, _: _phone(text),
}


def check_value_type(name: object) -> str:
    if not isinstance(name, str) or name not in VALUE_TYPES:
        raise UsageError(f"The type {name!r:.60} is unknown. Choose one of: {', '.join(VALUE_TYPES)}.")
    return name


def check_now(now: object) -> datetime:
    """Return the moment that relative dates count from: a datetime, its ISO text, or else this machine's clock."""
    with suppress(ValueError):
        now = datetime.fromisoformat(now) if isinstance(now, str) else now
    if now is not None and not (isinstance(now, datetime) and 1900 <= now.year < 3000):
        raise UsageError(f'now must be a datetime, or text such as "2022-03-15T09:00+01:00", not {now!r:.60}.')
    return now or datetime.now().astimezone()


def resolve(text: str, type: str, now: datetime | str | None = None) -> Resolved:
    """Turn words such as "next Friday" into a value of a type, or into None if they do not clearly give one.

    Args:
        type: `date` gives `"2022-03-25"`, `time` `"18:35"`, and `datetime` `"2022-03-25T18:35"` or a date alone.
            `number` gives a number, `money` `{"amount": 75, "currency": "USD"}` and `duration` seconds. `email`,
            `phone` and `url` give text.
        now: What "tomorrow" counts from, in the user's time zone. By default it is this machine's clock.
    """
    check_value_type(type)
    if not isinstance(text, str):
        raise UsageError(f"resolve takes text, not {text!r:.60}.")
    moment, plain = check_now(now), " ".join(unicodedata.normalize("NFKC", visible_text(text)).split())
    if type in ("email", "url"):
        return (_email if type == "email" else _url)(plain) if len(plain) <= _MAX_ADDRESS_CHARACTERS else None
    if len(plain) > _MAX_VALUE_CHARACTERS or not plain.isprintable():
        return None
    return _RESOLVERS[type](plain.lower().rstrip("!?,. "), moment)
