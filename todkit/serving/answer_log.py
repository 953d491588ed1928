"""A file of what users said and what the models answered, as records that `discover` and `train` read."""

import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path

from ..dialogue import Dialogue, Json, exchanges, messages_of
from ..inference.answers import Answer

logger = logging.getLogger(__name__)

_SPAN_KEYS = ("entity", "start", "end", "value", "role")


def _labels(answer: Answer, oos_label: str | None) -> dict[str, Json]:
    """A refusal is no label: such a text is most often one that the model has yet to learn."""
    labels: dict[str, Json] = {}
    if answer.get("intent") in (None, oos_label) and "intent" in answer:
        return labels
    if len(several := answer.get("intents", ())) > 1:
        labels["intents"] = [each["intent"] for each in several]
    elif "intent" in answer:
        labels["intent"] = answer["intent"]
    if "entities" in answer:
        learnt = (each for each in answer["entities"] if each.get("source") != "builtin")
        labels["entities"] = [{key: each[key] for key in _SPAN_KEYS if key in each} for each in learnt]  # type: ignore[literal-required]
    return labels


class AnswerLog:
    """Only its owner can read a new file. It is opened for each record, so that it can be rotated."""

    def __init__(self, path: Path) -> None:
        self.path, self._is_failing = path, False
        self._append(b"")

    def _append(self, data: bytes) -> None:
        with open(self.path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(data)  # in one call, so that workers' lines do not mix

    def write(self, model: str, dialogue: Dialogue, answer: Answer, oos_label: str | None) -> None:
        """Record the last exchange alone, as each request repeats the ones before it."""
        messages = messages_of(dialogue)
        if messages[-1]["role"] != "user" or not messages[-1]["content"].strip():
            return
        last = exchanges([each["role"] for each in messages])[-1]
        turns: list[dict[str, object]] = [
            {"role": messages[n]["role"], "content": messages[n]["content"]} for n in last
        ]
        time = datetime.now(UTC).isoformat(timespec="seconds")
        kept = {key: value for key, value in answer.items() if key != "embedding"}
        turns[-1] |= _labels(answer, oos_label) | {"served": {"time": time, "model": model, "answer": kept}}
        try:
            self._append(json.dumps({"messages": turns}, ensure_ascii=False).encode(errors="replace") + b"\n")
            self._is_failing = False
        except OSError as error:  # the user still gets the answer
            if not self._is_failing:
                logger.error("Answers are not being logged: %s", error)
            self._is_failing = True
