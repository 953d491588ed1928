"""Find where an English message says not to do something. An encoder reads "don't pay" much as it reads "pay"."""

import re
from typing import NamedTuple

_SUBJECT = r"(?:i|we) (?:(?:really|actually|just|definitely|certainly|still|also) )?"
_DO_NOT = r"(?:do ?n'?t|do ?not|do nto|dn'?t|dno'?t|dotn)"
# After these, "don't" asks for the thing, describes the speaker, or reports a fault.
_NO_ACTION = r"(?!(?:forget|fail|hesitate|mind|worry|know|understand|have|see|get it|think|remember|recogni[sz]e|like"
_NO_ACTION += r"|recall|care|believe|receive|\w+[^e]ed|got|had|heard|seen|been|miss|let me|i|we|they|you(?! dare)"
_NO_ACTION += r"|works?|arrives?|appears?|shows|show up|comes?|came|go(?:es)? through|went|lives?|seems?)\b)"
_OPENER = r"(?:please|pls|plz|no|nope|nah|ugh|wait|stop|actually|just|ok|okay|oh|hey|hi|sorry|um|well|then|thanks|also)"
_STARTS_CLAUSE = rf"(?:^|(?<=[.,;:!?\n–—-])|\b(?:but|so|and|please|pls|plz)\b)\s*(?:{_OPENER}\b[ ,.!]*){{0,3}}"
_WISH = r"(?:want|wanna|wish|need|intend|plan|consent|agree|authori[sz]e|approve|ask|request|told|tell|said|mean)"
# "I didn't authorise this payment" reports what has happened.
_DISPUTE = r"(?:did ?n'?t|did not|never) (?:\w+ )?(?:authori[sz]|approv|request|ask|agree|consent)\w* (?:for |to )?"
_DISPUTE += r"(?:this|that|these|those|the|any|it)\b"
_NOT_CHOSEN = r"(?:receiving|getting|seeing|finding|hearing|understanding|being|having|feeling|following|earning"
_NOT_CHOSEN += r"|working|recogni[sz]ing)\b"
_FRAMES = (
    rf"{_STARTS_CLAUSE}(?:{_DO_NOT}|never(?! mind\W*$)|avoid|quit|no more|no longer)\b {_NO_ACTION}(?=\w)",
    rf"{_STARTS_CLAUSE}(?:(?:stop|skip) (?=\w+ing\b)"
    r"|(?:forget|scrap|scratch|disregard|never ?mind|nvm) "
    r"(?=(?:about|the|that|what i|i asked|\w+ing)\b))",
    rf"{_STARTS_CLAUSE}(?:not (?:interested|ready|going to|gonna)|no way)",
    rf"\b{_SUBJECT}(?!{_DISPUTE})(?:{_DO_NOT}|no longer|never|did ?n'?t|did not) "
    rf"(?:\w+ly |even |ever |think (?:i|we) )?{_WISH}(?:e?d|t)?\b",
    r"\b(?:i|we)(?:'?d| would)? (?:rather|prefer)(?: \w+){0,3}? (?:not|did ?n'?t|do ?n'?t)\b",
    r"\b(?:i'?m|i am|we're|we are) (?:not|no longer) "
    r"(?:asking|looking|trying|interested|planning|ready|comfortable|willing|going to|gonna"
    r"|in the mood|ok(?:ay)? with)\b",
    r"\b(?:i|we)(?: have|'?ve)? (?:refuse|decline|decided? (?:not|against))\b",
    r"\b(?:i|we)(?: will not| won'?t)(?= (?:be \w+ing|need)\b)",
    r"\b(?:i|we)(?:'?ll| will| can|'?d| would) (?:(?:like|have) to decline|(?:do|go|live) without)\b",
    r"\b(?:pass on|changed (?:my|our) minds? about|opt(?:ing)? out of|count me out of|i'?m against|enough with)\b",
    r"\b(?:let'?s not|(?:can|could|would|will) you (?:please )?(?:not|avoid|mind not)|not another|spare me)\b",
    r"\b(?:(?:said|told \w+|asked you) not to|(?:if|as soon) you did ?n'?t|make sure (?:nobody|no one|not to))\b",
    rf"\b(?:i'?m|i am|we're|we are) not (?!{_NOT_CHOSEN})(?=\w+ing\b)|\b{_DO_NOT} feel like\b",
    # "No tracking number" is a complaint, and "no puedo" is Spanish. These are refusals.
    rf"{_STARTS_CLAUSE}no (?=(?:\w+ ){{1,3}}(?:please|pls|thanks|thx|needed|required|necessary|for me)\b(?! help))",
    rf"\bso no (?=\w+(?: \w+)?\W*$)|{_STARTS_CLAUSE}no (?=\w+ing(?:[.,!]|$))",
    r"\bleave (?=(?:\w+ ){1,5}(?:alone|be|un\w+|(?:as|how|where) (?:it|they|is))\b)|\bhands off\b",
    r"\byou(?: are|'re)? (?:not (?:authori[sz]ed|allowed|to)"
    r"|(?:must|should|need|may|better)(?: not|n'?t)(?! have\b))\b",
    rf"\b(?:{_DO_NOT}|does ?n'?t|does not) need\b|\byou {_DO_NOT} have to\b|\bhold off\b|\brefrain from\b",
    r"\b(?:no|zero) (?:need|interest in|intention|desire|point|reason to|call for)\b|\bunder no circumstances\b",
)
# These follow what they refuse, as in "a new card is not needed".
_AFTERWORDS = r"\b(?:(?:is|are|was)(?: not|n'?t)|won'?t be) (?:needed|necessary|wanted|what i want)"
_AFTERWORDS += r"|\bis (?:out of the question|unnecessary|a bad idea|a hard no|the last thing i want)"
_AFTERWORDS += r"|\?+ (?:um+ |hell |absolutely )?(?:no|nope|nah|not|not a chance|not (?:today|now)|no way)"
_AFTERWORDS += r"(?: thanks| thank you)?(?:[.,!]|$)"
_ENDS_CLAUSE = r"(?<![.,;!?])(?<!\b[md]r)(?<!\bms)(?<!\bmrs)[.,;!?]+(?:\s|$)|$|(?<!\bto )\b(?:just|only)\b"
_ENDS_CLAUSE += (
    r"|\b(?:but|instead|because|so|how|(?:can|could) (?:i|you)|i(?: want| wanna| need|(?: would|'?d) like))\b"
)
_REFUSAL = re.compile(rf"(?:{'|'.join(_FRAMES)})(?P<refused>.*?)(?={_ENDS_CLAUSE})", re.IGNORECASE | re.MULTILINE)
_REFUSED_BEFORE = re.compile(rf"(?:^|(?<=[.,;!?]))(?P<refused>[^.,;!?]{{,120}}?)(?:{_AFTERWORDS})", re.IGNORECASE)
_EMPHASIS = re.compile(
    rf"\b({_DO_NOT})(?: just\b|,? (?:under any circumstances|for any reason|i repeat,?(?: {_DO_NOT})?|ever)\b,?)",
    re.IGNORECASE,
)
_COURTESY = re.compile(r"(?:\W|\b(?:please|pls|plz|thanks|thank you|thx|ok|okay)\b)*", re.IGNORECASE)
_PLAIN_SIGNS = str.maketrans("’‘´`ʼ", "'''''", '*"“”')
_MAX_REFUSAL_CHARACTERS = 2000


class Refusal(NamedTuple):
    """For "Don't pay, just show it": "pay, just show it", "cancel pay, just show it" and ", just show it"."""

    affirmed: str  # the text without the words that refuse
    cancelled: str  # with "cancel" in their place
    rest: str  # without what they refuse too. It is empty if only courtesy is left


def split_refusals(text: str) -> Refusal | None:
    """Return None for a text that refuses nothing."""
    start, tail = text[:_MAX_REFUSAL_CHARACTERS].translate(_PLAIN_SIGNS), text[_MAX_REFUSAL_CHARACTERS:]
    start = _EMPHASIS.sub(r"\1", re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", start))

    def rewritten(template: str) -> str:
        def replace(found: re.Match[str]) -> str:
            return found.expand(template) if any(map(str.isalnum, found["refused"])) else found[0]

        return " ".join((_REFUSED_BEFORE.sub(replace, _REFUSAL.sub(replace, start)) + tail).split())

    if not (_REFUSAL.search(start) or _REFUSED_BEFORE.search(start)):
        return None
    affirmed, cancelled, rest = map(rewritten, (r" \g<refused>", r" cancel \g<refused>", " "))
    return None if affirmed == rest else Refusal(affirmed, cancelled, "" if _COURTESY.fullmatch(rest) else rest)
