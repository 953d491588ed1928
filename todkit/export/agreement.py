"""Measure how often an ONNX export gives its checkpoint's answer, after every threshold and rule."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from ..corpora.sample import task_dialogues
from ..dialogue import Dialogue, Json, in_words
from ..errors import UsageError
from ..inference.answers import Answer
from ..inference.predictor import Predictor

MAX_DIALOGUES = 1000
_SAMPLE_DIALOGUES, _MAX_OWN_TEXTS = 8, 100


def stand_in_dialogues(predictor: Predictor) -> list[Dialogue]:
    """Some of the embedded sample, and the names of the model's intents, which are nearer to its own subject."""
    labels = predictor.processors["intent"].labels if "intent" in predictor.processors else []
    return [*task_dialogues()[-_SAMPLE_DIALOGUES:], *map(in_words, labels[:_MAX_OWN_TEXTS])]


def _decisions(answer: Answer) -> dict[str, object]:
    """What a bot would act on, without the scores."""
    found: dict[str, object] = {key: answer.get(key) for key in ("intent", "acts", "state") if key in answer}
    if "intents" in answer:
        found["intents"] = {each["intent"] for each in answer["intents"]}
    if "entities" in answer:
        found["entities"] = [
            (each["entity"], each.get("role"), each["start"], each["end"]) for each in answer["entities"]
        ]
    if answer.get("responses"):
        found["responses"] = answer["responses"][0]["text"]
    return found


def agreement(ours: Predictor, theirs: Predictor, dialogues: Sequence[Dialogue]) -> dict[str, Json]:
    """Return the number of answered `turns`, and for each key of the answers the percentage that are the same."""
    try:
        options = [each.prepare({"every_turn": True}) for each in (ours, theirs)]
    except UsageError:  # it answers only with a call's schema or candidates
        return {"turns": 0}
    expected, found = (
        [_decisions(turn) for answer in each.answer(dialogues, own, 16) for turn in answer["turns"]]
        for each, own in zip((ours, theirs), options, strict=True)
    )
    same = defaultdict[str, list[bool]](list)
    for first, second in zip(expected, found, strict=True):
        for key, value in first.items():
            same[key].append(second.get(key) == value)
    return {"turns": len(expected), **{key: round(100 * fmean(own), 2) for key, own in same.items()}}
