"""Metrics of generated replies. All are percentages."""

import random
import re
import string
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from ..dialogue import Json

Persona = Mapping[str, Json]
PersonaRule = Callable[[str, Persona], bool]

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLE = re.compile(r"\b(a|an|the)\b")
_STRANGERS = 20


def words(text: str) -> list[str]:
    """Lower-case words without punctuation. Each Chinese or Japanese character is a word."""
    return _WORD.findall(text.lower())


def overlap_f1(reply: str, reference: str) -> float:
    """The harmonic mean of word precision and recall."""
    return _f1(words(reply), words(reference))


def convai2_f1(reply: str, reference: str) -> float:
    """The F1 of the ConvAI2 competition, which turns ASCII punctuation into spaces and drops the articles."""
    ours, theirs = (_ARTICLE.sub(" ", _PUNCTUATION.sub(" ", text.lower())).split() for text in (reply, reference))
    return _f1(ours, theirs)


def _f1(ours: list[str], theirs: list[str]) -> float:
    return 200 * (Counter(ours) & Counter(theirs)).total() / max(len(ours) + len(theirs), 1)


def distinct(replies: Sequence[str], n: int) -> float:
    """Different n-grams among all the replies' n-grams."""
    grams = [tuple(row[start : start + n]) for row in map(words, replies) for start in range(len(row) - n + 1)]
    return 100 * len(set(grams)) / max(len(grams), 1)


def bleu(replies: Sequence[str], references: Sequence[str]) -> float:
    """sacreBLEU's corpus BLEU-4, over `words`."""
    from sacrebleu import corpus_bleu

    ours, theirs = ([" ".join(words(text)) for text in texts] for texts in (replies, references))
    return corpus_bleu(ours, [theirs], tokenize="none").score


def persona_rates(replies: Sequence[str], personas: Sequence[Persona], rule: PersonaRule) -> dict[str, float]:
    """How often a reply shows its own persona, and by chance another of the set. Replies without one do not count."""
    pairs = [(reply, persona) for reply, persona in zip(replies, personas, strict=True) if persona]
    if not pairs:
        return {}
    rates = {"persona_rate": 100 * fmean(rule(reply, persona) for reply, persona in pairs)}
    everyone, generator = list({repr(persona): persona for _, persona in pairs}.values()), random.Random(0)
    if len(everyone) > 1:
        drawn = (generator.sample(everyone, min(_STRANGERS, len(everyone))) for _ in pairs)
        rates["chance_persona_rate"] = 100 * fmean(
            fmean(rule(reply, other) for other in others if other != own)
            for (reply, own), others in zip(pairs, drawn, strict=True)
        )
    return rates


def reply_metrics(
    replies: Sequence[str], references: Sequence[str], personas: Sequence[Persona], rule: PersonaRule
) -> dict[str, float]:
    return {
        "bleu": bleu(replies, references),
        "f1": fmean(map(overlap_f1, replies, references)),
        "convai2_f1": fmean(map(convai2_f1, replies, references)),
        "distinct_1": distinct(replies, 1),
        "distinct_2": distinct(replies, 2),
        **persona_rates(replies, personas, rule),
    }
