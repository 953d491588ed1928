"""Find where an English message says not to do something. An encoder reads "don't pay" much as it reads "pay"."""

import re
from typing import NamedTuple

_SUBJECT = r"(?:i|we) (?:(?:really|actually|just|definitely|certainly|still|also) )?"
_DO_NOT = r"(?:do ?n['’]?t|do not)"
# After these, "don't" asks for the thing or describes the speaker.
_NO_ACTION = r"(?!(?:forget|fail|hesitate|mind|worry|know|understand|have|see|get it|think|remember|recogni[sz]e|like"
_NO_ACTION += (
    r"|recall|care|believe|receive|\w+[^e]ed|got|had|heard|seen|been|miss|let me forget|i|we|they|you(?! dare))\b)"
)
_OPENER = r"(?:please|pls|plz|no|nope|wait|stop|actually|just|ok|okay|oh|hey|hi|sorry|um|well|then|thanks|also)"
_STARTS_CLAUSE = rf"(?:^|(?<=[.,;:!?\n–—-])|\b(?:but|so|and|please|pls|plz)\b)\s*(?:{_OPENER}\b[ ,.!]*){{0,3}}"
# "No new card" refuses a thing. These words after "no" go on with an answer, or open a complaint.
_ANSWER = r"(?:thanks?|thx|i|it|its|that|thats|no|not|one|problem|idea|worries|sir|more)\b"
_WISH = r"(?:want|wanna|wish|need|intend|plan|consent|agree|authori[sz]e|approve|ask|request|told|tell|said|mean)"
_FRAMES = (
    rf"{_STARTS_CLAUSE}(?:{_DO_NOT}|never(?! mind\W*$)|avoid|quit|no more|no longer)\b {_NO_ACTION}(?=\w)",
    rf"{_STARTS_CLAUSE}(?:(?:stop|skip) (?=\w+ing\b)|(?:forget|scrap|never ?mind) (?=(?:about|the|that)\b))",
    rf"{_STARTS_CLAUSE}(?:not (?:interested|ready|going to|gonna)|no way|no (?=(?!{_ANSWER})\w+(?: \w+)?(?:[.,!]|$)))",
    rf"\b{_SUBJECT}(?:{_DO_NOT}|no longer|never|did ?n['’]?t|did not) (?:\w+ly |even |ever )?{_WISH}(?:e?d|t)?\b",
    r"\b(?:i|we)(?:['’]?d| would)? (?:rather|prefer)(?: \w+){0,3}? (?:not|did ?n['’]?t|do ?n['’]?t)\b",
    r"\b(?:i['’]?m|i am|we['’]re|we are) (?:not|no longer) "
    r"(?:asking|looking|trying|interested|planning|ready|comfortable|willing|going to|gonna)\b",
    r"\b(?:i|we)(?: have|['’]ve)? (?:refuse|decline|decided? (?:not|against)|changed (?:my|our) minds? about)\b",
    r"\b(?:i|we)(?: will not| won['’]?t)(?= (?:be \w+ing|need)\b)",
    r"\b(?:i|we)(?:['’]?ll| will| can) (?:pass on|do without)\b",
    r"\byou(?: are|['’]re)? (?:not (?:authori[sz]ed|allowed|to)|(?:must|should|need|may|better)(?: not|n['’]?t))\b",
    rf"\b(?:{_DO_NOT}|does ?n['’]?t|does not) need\b|\byou {_DO_NOT} have to\b|\bhold off\b|\brefrain from\b",
    r"\bno (?:need|interest|intention|desire)\b|\bunder no circumstances\b",
)
# These follow what they refuse, as in "a new card is not needed".
_AFTERWORDS = r"\b(?:(?:is|are|was)(?: not|n['’]?t)|won['’]?t be) (?:needed|necessary|wanted|what i want)"
_AFTERWORDS += "|is out of the question"
_ENDS_CLAUSE = r"[.,;!?]+(?:\s|$)|\b(?:but|just|instead|because|only|so|how|(?:can|could) (?:i|you))\b|$"
_REFUSAL = re.compile(rf"(?:{'|'.join(_FRAMES)})(?P<refused>.*?)(?={_ENDS_CLAUSE})", re.IGNORECASE | re.MULTILINE)
_REFUSED_BEFORE = re.compile(rf"(?:^|(?<=[.,;!?]))(?P<refused>[^.,;!?]{{,120}}?)(?:{_AFTERWORDS})", re.IGNORECASE)
_MAX_REFUSAL_CHARACTERS = 2000


class Refusal(NamedTuple):
    """For "Don't pay, just show it": "pay, just show it", "cancel pay, just show it" and ", just show it"."""

    affirmed: str  # the text without the words that refuse
    cancelled: str  # with "cancel" in their place
    rest: str  # without what they refuse too


def split_refusals(text: str) -> Refusal | None:
    """Return None for a text that refuses nothing."""
    start, tail = re.sub(r"[^\S\n]+", " ", text[:_MAX_REFUSAL_CHARACTERS]), text[_MAX_REFUSAL_CHARACTERS:]

    def rewritten(template: str) -> str:
        def replace(found: re.Match[str]) -> str:
            return found.expand(template) if any(map(str.isalnum, found["refused"])) else found[0]

        return " ".join((_REFUSED_BEFORE.sub(replace, _REFUSAL.sub(replace, start)) + tail).split())

    if not (_REFUSAL.search(start) or _REFUSED_BEFORE.search(start)):
        return None
    refusal = Refusal(*map(rewritten, (r" \g<refused>", r" cancel \g<refused>", " ")))
    return None if refusal.affirmed == refusal.rest else refusal
