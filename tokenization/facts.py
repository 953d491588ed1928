"""A persona's facts as text: what one says, and whether a reply says the same. The word lists are English."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..dialogue import in_words
from .personas import FACTS

SMALL_TALK = (
    *("Hi", "Hello there", "Hey, anyone there?", "Good morning", "Good evening", "How are you?", "How is it going?"),
    *("What's up?", "How was your day?", "Having a good day?", "How have you been?", "Are you okay?", "What's new?"),
    *("Nice to meet you", "Thanks", "Thank you very much", "Bye", "See you later", "Good night", "Have a nice day"),
    *("Okay", "Yes", "No", "Great", "Cool", "Wow", "Really?", "Haha", "Sorry", "Never mind", "Guess what?", "Hmm"),
    *("Lovely weather, isn't it?", "Can we chat for a bit?", "Can I ask you something?", "Can you help me?"),
    *("Cheers", "Yo", "How are things?", "How was your weekend?"),
)
_FUNCTION_TEXT = """
    a an the this that these those some any all each every i me my mine we us our you your yours u ur he him his she her
    it its they them their there here what whats which who whose whom when where why how much many is are am was were be
    been being do does did done have has had having get got can could will would shall should may might must to of in on
    at for from by with about as into and or but so if than then too also just very really please tell know want like
    kind sort yes yeah ever s t m d ll re ve don doesn didn isn aren not no
"""
_FUNCTION_WORDS = frozenset(_FUNCTION_TEXT.split())
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_FIGURE = re.compile(
    rf"(?:(?<![^\s(])[-−])?(?:[$£€¥₹] ?)?\d+(?:[.,:]\d+)*(?: ?(?:%|[ap]\.?m\b))?|\b(?:{'|'.join(_NUMBER_WORDS)}"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|dozen)\b(?<!no one)",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nobody|nothing|neither|nor|without|cannot|nope)\b|n['’]t\b", re.IGNORECASE
)
_INNER_NAME = re.compile(r"(?<=[\w,;:] )[A-Z][\w-]+")
_ASKING = re.compile(
    r"[?？؟]|(?:^|[.!,;]\s*|\b(?:and|so|but) )(?:what(?! an? )|which|who|whose|when|where|why|how"
    r"|is|are|am|was|were|do|does|did|have (?!an? )\w+|has|can|could|will|would|should|may|any)(?:'?s)?\b(?!['’]t)"
    r"|^(?:do|are|is|ca|wo)n['’]?t (?:you|it|there|i)\b|^(?:anything|ever|whereabouts|(?:got|seen) any)\b"
    r"|(?:^|[.!] )(?:name|state|introduce) (?:a|me|your|the|one)\b|\bi['’]?(?:d like|m curious| can['’]?t find)\b"
    r"|\b(?:(?:tell|remind) me|explain|describe|give me|show me|send me|list|wonder(?:ing)?|let me know"
    r"|(?<!good )(?<!nice )to know|i (?:need|want)(?= \w)|looking for)\b",
    re.IGNORECASE,
)
_QUESTION_TAG = re.compile(
    r", (?:eh|huh|(?:is|are|was|do|does|did)(?:n['’]?t)? (?:it|they|he|she|we))\W*$", re.IGNORECASE
)
_REMARK = re.compile(
    r"\b(?:i|im|ive|my|we|you|u|ur|that|thats|it|its|this|he|she|they|is|are|was|so|too|what|thanks?|thx|cheers|great"
    r"|nice|cool|good|love|lovely|wow|ok|okay|lol|haha|sounds)\b",
    re.IGNORECASE,
)
_AMOUNT = r"[$£€¥₹%]|\b(?:dollars?|pounds?|euros?|cents?|pence|percent|free|included)\b"
_DURATION = (
    r"\b(?:second|minute|min|hour|day|night|week|fortnight|month|year|decade|life)s?\b|\b(?:since|until|instant)"
)
_MOMENT = (
    r"\d|\b(?:noon|midnight|morning|afternoon|evening|night|\w*day|week|weekend|month|year|spring|summer|autumn|fall"
    r"|winter|january|february|march|april|may|june|july|august|september|october|november|december)s?\b"
    r"|\b(?:always|daily|weekly|monthly|yearly|when|after|before|once|at any time)\b"
)
# How a question opens, and what an answer to it has. The first that fits decides.
_ANSWER_TYPES = [
    (re.compile(asking, re.IGNORECASE), re.compile(answer, re.IGNORECASE))
    for asking, answer in (
        (r"\bhow much (?:is|are|was|were|do|does|did|will|would|for)\b(?!.*\bweigh)", _AMOUNT),
        (r"\bwhat\b.*\b(?:costs?|charge|price|pay|earn)\b", _AMOUNT),
        (r"\bhow long\b", _DURATION + r"|\d ?(?:k?m|cm|metres?|meters?|miles?|f[eo]+t|pages)\b"),
        (r"\bhow far\b(?! ahead| in advance)", r"\b(?:k?m|(?:kilo)?met(?:re|er)|mile|yard|block|minute|hour)s?\b|\dkm"),
        (r"\bhow (?:many|much|old|tall|big|fast|heavy)\b", _FIGURE.pattern + r"|\b(?:unlimited|only|single|twins)\b"),
        (r"(?:^|[.!,;?] *)when\b|\bwhat (?:time|day|year)\b", f"{_MOMENT}|{_DURATION}"),
        (r"\bwhere(?:abouts)?\b", r"\b(?:in|at|on|from|near|behind|by|to|off|under|next|opposite|beside|address)\b"),
        (r"\b(?:who|whose|whos|called|name|title)\b", f"(?-i:{_INNER_NAME.pattern}|^(?!(?:I|We|My|Our|The|An?)\\b))"),
    )
]
_ASKED_FACT = re.compile(r"Q: (.+?)\nA: (.+)", re.DOTALL)
_MAX_KEYWORDS, _MIN_CARRIED_SHARE = 6, 0.75


class Fact(NamedTuple):
    text: str  # as it is said
    question: str  # that a table gives for it, if any
    source: str  # as the persona has it


def _as_sentence(key: str, values: Sequence[str]) -> str:
    if key == "tags":  # the paper's key for interests
        key = "interests" if values[1:] else "interest"
    return f"My {in_words(key)} {'are' if key.endswith('s') and values[1:] else 'is'} {', '.join(values)}."


def facts_of(persona: Mapping[str, Sequence[str]]) -> list[Fact]:
    """Return a persona's attributes as sentences, and its facts. One may be "Q: a question\\nA: its answer"."""
    facts = [Fact(_as_sentence(key, own), "", "") for key, own in persona.items() if key != FACTS]
    pairs = ((each, _ASKED_FACT.fullmatch(each)) for each in persona.get(FACTS, ()))
    return facts + [Fact(found[2], found[1], each) if found else Fact(each, "", each) for each, found in pairs]


def content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in _FUNCTION_WORDS]


def stem(word: str) -> str:
    return re.sub("(?<=...)(?:ing|ed|es|e|s|ly)$", "", word)


def asks_something(text: str) -> bool:
    """Tell a question or a request from a remark, which may end in a tag such as "isn't it?"."""
    return bool(_ASKING.search(_QUESTION_TAG.sub("", text.strip())))


def is_keywords(text: str) -> bool:
    """Tell whether a text is typed as for a search, like "opening hours" or "price of a day ticket"."""
    return 0 < len(text.split()) <= _MAX_KEYWORDS and text.rstrip()[-1] not in ".!" and not _REMARK.search(text)


def asks_yes_or_no(text: str) -> bool:
    return bool(re.match(r"\s*(?:do|does|did|is|are|can|have|has|will)\b", text, re.IGNORECASE))


def is_denial(text: str) -> bool:
    return bool(_NEGATION.search(text))


def has_answer_type(question: str, fact: Fact) -> bool:
    """Tell whether a fact has the price, time, count, place or name that a question asks for. A denial answers any."""
    wanted = next((answer for asking, answer in _ANSWER_TYPES if asking.search(question)), None)
    return bool(not wanted or fact.question or wanted.search(fact.text) or is_denial(fact.text))


def figures_in(text: str) -> list[str]:
    """Return the numbers in order, each with its minus, currency sign, percent sign or half of the day."""
    spelt = (each.lower().replace("−", "-") for each in _FIGURE.findall(text))
    found = (re.sub(r" |,(?=\d{3}(?!\d))|(?<=[ap])\.", "", each) for each in spelt)  # any other comma is a decimal one
    return [str(_NUMBER_WORDS.index(each)) if each in _NUMBER_WORDS else each for each in found]


def carries(reply: str, fact: str, question: str) -> bool:
    """Tell whether a reply has the fact's figures, names and negations, no others, and most of its other news."""
    said, asked = (set(map(stem, content_words(text))) for text in (reply, question))
    news = set(map(stem, content_words(_FIGURE.sub("", fact)))) - asked
    names = {*_INNER_NAME.findall(fact), *(word for word in fact.split()[:1] if content_words(word) == [word.lower()])}
    return (
        figures_in(reply) == figures_in(fact)
        and len(_NEGATION.findall(reply)) == len(_NEGATION.findall(fact))
        and all(name.lower() in reply.lower() for name in names)
        and all(name.lower() in fact.lower() for name in _INNER_NAME.findall(reply))
        and bool(news or figures_in(fact))  # else nothing shows which way the reply answers
        and len(news & said) >= _MIN_CARRIED_SHARE * len(news)
    )


def without_other_figures(reply: str, facts: Iterable[Fact]) -> str:
    """Drop each sentence that has a figure and does not carry some fact."""
    texts, sentences = [each.text for each in facts], re.split(r"(?<=[.!?])\s+|\n+", reply)
    return " ".join(each for each in sentences if not figures_in(each) or any(carries(each, own, "") for own in texts))
