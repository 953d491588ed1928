"""Numbers, amounts of money and durations. text2num reads numbers that are spelt out."""

import re
from decimal import Decimal
from typing import TypedDict

from ..optional import import_optional

Number = int | float
_NUMBER_LANGUAGES = ("en", "fr", "es", "de", "nl", "it", "pt", "da")
_SCALES = {"dozen": 12, "hundred": 100, "k": 1000, "thousand": 1000, "grand": 1000, "million": 10**6, "billion": 10**9}
_SCALES |= {"lakh": 10**5, "lakhs": 10**5, "mil": 10**6, "crore": 10**7, "crores": 10**7, "bn": 10**9}
# Beside a numeral, these make the number another.
_CHANGES_NUMBER = re.compile(
    r"half|\b(?:quarter|point|plus|not|no 1|(?:me|myself) and|(?:hundred|thousand|[mb]illion)s)\b"
    r"|\d ?[mb]\b|^an? \d+(?:rd|th)$|[十百千万萬亿億]"
)
_SCALED = re.compile(rf"(?<![\d.,])(\d+(?:\.\d+)?) ?({'|'.join(_SCALES)})\b")
_SPOKEN_NUMBERS = (
    (r"\b(?:a |one )?(half )?(?:a )?(dozen|grand)\b", lambda found: f"{0.5 if found[1] else 1} {found[2]}"),
    (r"\ban? (?=hundred|thousand|million|billion)", "one "),
    (r"\b(?:a )?(?:couple|pair)(?: of)?\b|\bboth\b|\btwice\b", "2"),
)
_NUMERAL = re.compile(r"(?:(?<![\w.])-)?(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d+|(?=\.\d))(?:[.,]\d+)*")
_SMALL_NUMBERS = {"no": 0, "none": 0, "a": 1, "an": 1, "single": 1, "once": 1, "me": 1, "myself": 1, "half": 0.5}
_PEOPLE = (
    "adult|child|kid|baby|infant|toddler|teen(?:ager)?|senior|man|woman|boy|girl|person|guest|friend|colleague|other|"
    "wife|husband|partner|son|daughter|mother|father|mom|mum|dad|brother|sister|aunt|uncle|niece|nephew"
)
_NAMES_PEOPLE = re.compile(rf"\b(?:(?:{_PEOPLE})s?|children|(?:wo)?men|people|babies)\b")
_NAMES_SPEAKER = re.compile(r"\b(?:me|myself|i|my|our|alone|solo)\b|^an? (?!half|quarter)")
_NOT_ONE = (
    "few|lot|bit|number|dozen|hundred|thousand|million|billion|couple|pair|family|group|team|party|children|people"
)
_ONE_OF_A_PARTY = re.compile(
    rf"(?:me|i|(?:by )?myself)(?: alone| only)?|alone|solo|on my own|(?:the |their |another )?(?:{_PEOPLE})|"
    rf"(?:my|our|his|her|an?)(?: (?!{_NOT_ONE}|grand\b|k\b)[a-z-]+){{1,3}}(?<![^s]s)"
)
_SEVERAL_OF_A_PARTY = re.compile(
    r"(?:my |our |the |their |another )?(\d{1,3})(?: (?:of (?:my|our) )?(?:[a-z]+ )?(?!point|to\b|or\b)[a-z-]{3,})?"
)
CURRENCIES = {
    "CAD": r"ca?\$|canadian dollars?|cad",
    "AUD": r"au?\$|australian dollars?|aud",
    "HKD": r"hk\$|hong kong dollars?|hkd",
    "NZD": r"nz\$|new zealand dollars?|nzd",
    "SGD": r"sg?\$|singapore dollars?|sgd",
    "TWD": r"nt\$|taiwan dollars?|twd",
    "MXN": r"mx\$|mexican pesos?|mxn",
    "BRL": r"r\$|reais|brl",
    "USD": r"(?:us)?\$|(?:us )?dollars?|bucks?|usd",
    "EUR": r"€|euros?|eur",
    "GBP": r"£|pounds?(?: sterling)?|quid|gbp",
    "INR": r"₹|rupees?|rs\.?|inr",
    "JPY": r"¥|yen|jpy",
    "CNY": r"yuan|rmb|cny",
    "CHF": r"swiss francs?|chf",
}
_CURRENCY = re.compile(
    f"(?<![a-z])(?:{'|'.join(f'(?P<{code}>{names})' for code, names in CURRENCIES.items())})(?![a-z])"
)
OTHER_DOLLARS = "cad|aud|nzd|sgd|hkd|twd|mxn"  # written with a "$" too
_CENTS = re.compile(r"(?:(\d+) #,? (?:and )?)?(\d\d?|\d+(?= ?[cp])) ?(cents?|c|pence|p)?")
SECONDS = {"sec": 1, "min": 60, "h": 3600, "day": 86400, "night": 86400, "w": 604800, "fortnight": 1209600}
SECONDS |= {"month": 30 * 86400, "y": 365 * 86400}
TIME_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|night|w(?:ee)?k|fortnight|month|y(?:ea)?r)s?\b|h\b"
_DURATION = re.compile(rf"(\d+(?:\.\d+)?)[ -]?({TIME_UNIT})")


class Money(TypedDict):
    amount: Number
    currency: str | None  # an ISO code, if the text names one


def with_digits(text: str, language: str = "en") -> str:
    """Write a text's numbers in digits: "a hundred and five" gives "105", and "3k" gives "3000"."""

    def scaled(words: str) -> str:
        return _SCALED.sub(lambda found: f"{(Decimal(found[1]) * _SCALES[found[2]]).normalize():f}", words)

    convert = import_optional("text_to_num", "text2num").alpha2digit
    if language != "en":
        return str(convert(text, language, threshold=0))
    # "Second" after a number is the unit.
    text = re.sub(r"(?<=\w )(?<!twenty )(?<!the )second$", "seconds", scaled(text))
    text = re.sub(r"\b(?:a )?couple(?: of)? (?=hundred|thousand|million)", "two ", text)
    text = scaled(re.sub(r"(?<!and a )\bhalf a (?=[mb]illion)", "0.5 ", text))
    text = scaled(convert(re.sub(_SPOKEN_NUMBERS[1][0], "one ", text), "en", threshold=0))
    for pattern, replacement in _SPOKEN_NUMBERS:
        text = re.sub(pattern, replacement, text)
    return scaled(re.sub(r"(\d+) and a half\b", r"\1.5", text))


def _parse_numeral(numeral: str) -> Number | None:
    """A point is the decimal mark unless it repeats or a comma follows. A comma is one unless it groups digits."""
    digits = re.sub("[ '’]", "", numeral)
    if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"-?\d{1,3}(\.\d{3})+,\d+|-?\d{1,3}(\.\d{3}){2,}|-?\d+,\d+", digits):
        digits = digits.replace(".", "").replace(",", ".")
    if not re.fullmatch(r"-?\d*(\.\d+)?", digits):
        return None
    return int(value) if (value := Decimal(digits)) == int(value) else float(value)


def _count_party(text: str) -> Number | None:
    """Count what a list names: "me, my wife and 2 kids" gives 4. "My friends" could be any number."""
    counts, words = [], re.sub("^(?:just|only|for) ", "", with_digits(text))
    for part in re.split(r",? (?:and|with|plus|&|\+) |, |(?<=adults) (?=\d)", words):
        if not (_NAMES_SPEAKER.search(text) or _NAMES_PEOPLE.search(part)):  # "2 rooms and 4 adults" is no party
            return None
        if (counted := _SEVERAL_OF_A_PARTY.fullmatch(part)) and not re.search(
            f"{_CHANGES_NUMBER.pattern}|{TIME_UNIT}|couple", part
        ):
            counts.append(int(counted[1]))
        elif re.fullmatch("(?:my|our|his|her) (?:parents|twins)", part):
            counts.append(2)
        elif _ONE_OF_A_PARTY.fullmatch(part):
            counts.append(1)
        else:
            return None
    # "4 people, 3 adults and a baby" gives the sum first.
    return counts[0] if re.match(r"\d+ (?:people|persons|guests),", words) and counts[1:] else sum(counts)


def resolve_number(text: str) -> Number | None:
    """Return the one number that a text has, or the size of the party that it lists."""
    if (count := _count_party(text)) or (_NAMES_PEOPLE.search(text) and re.search(r"(?:s|children|men) and ", text)):
        return count
    for language in _NUMBER_LANGUAGES:
        words = with_digits(text, language)
        if numerals := _NUMERAL.findall(re.sub(r"\b(?:minus|negative) ", "-", words)):
            is_whole = language == "en" or re.fullmatch(r"[-\d.,]+", words)  # else "the bill is due" has a 2
            is_two = numerals[1:] or (" " in numerals[0] and numerals[0].lstrip("-") not in text)  # "two three hundred"
            is_changed = any(map(_CHANGES_NUMBER.search, (words, text.replace("half", "").replace("point", ""))))
            return _parse_numeral(numerals[0]) if is_whole and not is_two and not is_changed else None
        if (small := re.sub("^(?:just |only |a (?=single|half))", "", text)) in _SMALL_NUMBERS:
            return _SMALL_NUMBERS[small]
    return None


def resolve_money(text: str) -> Money | None:
    text = re.sub(rf"(?<![a-z])\$(?=.*(?<![a-z])(?:{OTHER_DOLLARS})$)", "", text)  # "$20 CAD" is not in USD
    codes = {found.lastgroup for found in _CURRENCY.finditer(text)}
    marked = re.sub(r"^an? (?=#)", "1 ", " ".join(_CURRENCY.sub(" # ", text).split()))
    if len(codes) > 1 or "%" in text:
        return None
    if re.search(
        r"\d (?!(?:m|more|british|american|indian|japanese|chinese) #)[a-z][a-z ]* #$", with_digits(marked)
    ):  # "50 Egyptian pounds"
        codes.clear()
    if grouped := re.search(r"(?<![\d.,])[1-9]\d{0,2}(\.)\d{3}(?![\d.,]| ?(?:k|m|bn|[mb]illion)\b)", marked):
        if not codes & {"EUR", "BRL"}:  # where "1.500" is surely no fraction
            return None
        marked = marked[: grouped.start(1)] + marked[grouped.end(1) :]
    if (cents := _CENTS.fullmatch(with_digits(marked))) and (cents[1] or cents[3]):  # "five pounds twenty"
        currency = codes.pop() if codes else "GBP" if cents[3].startswith("p") else None
        return Money(amount=round(int(cents[1] or 0) + int(cents[2]) / 100, 2), currency=currency)
    amount = resolve_number(re.sub(r"(?<=\d) ?m\b", " million", marked.replace("- # ", "-").replace("#", "").strip()))
    return None if amount is None else Money(amount=amount, currency=codes.pop() if codes else None)


def resolve_duration(text: str) -> Number | None:
    """Return seconds. A month has 30 days, and a year 365."""
    words = re.sub(r"\b(?:a |1 )?quarter (?:of )?(?:an )?(?=hour)", "0.25 ", with_digits(text))
    words = re.sub(rf"\b(?:a )?half[ -](?:an? )?(?={TIME_UNIT})", "0.5 ", words)
    words = re.sub(rf"(?:\ban? |^(?!\w+s\b))(?={TIME_UNIT})", "1 ", words)
    words = re.sub(rf"(\d+) ({TIME_UNIT}) and a half", r"\1.5 \2", words)
    words = re.sub(r"(?<=\d) ?(?:h|hours?) ?(\d\d) ?m?$", r" hours \1 minutes", words)
    if re.sub(r"\b(?:and|for|about|around|of)\b|[ ,]", "", _DURATION.sub("", words)) or not _DURATION.search(words):
        return None
    if re.search(r"\bdays?\b", words) and "night" in words.replace("fortnight", ""):  # "3 days 2 nights" is no sum
        return None
    parts = ((Decimal(count), unit) for count, unit in _DURATION.findall(words))
    total = sum(count * next(each for name, each in SECONDS.items() if unit.startswith(name)) for count, unit in parts)
    return _parse_numeral(f"{total:f}")
