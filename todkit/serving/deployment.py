"""The models that a server answers with, and how new ones take their place."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..configuration.hub import find_file
from ..errors import UsageError
from ..inference.answers import Answer
from ..inference.pipeline import BasePipeline, TaskPipeline
from ..inference.processors.base import Options
from ..loading import load
from .answer_log import AnswerLog
from .engines.engine import Question, TooCostly
from .limits import Limits
from .metrics import Metrics
from .served import Served

logger = logging.getLogger(__name__)

_MODEL_FILES = ("config.json", "tokenizer*.json", "entity_rules.json", "*.safetensors", "*.onnx*", "*.npz", "*.index")


def fingerprint(source: str) -> str:
    """Return a hash of the files that a model's answers depend on."""
    digest, config = hashlib.sha256(), find_file(source, "config.json", {"local_files_only": True})
    for path in sorted({path for pattern in _MODEL_FILES for path in config.parent.glob(pattern)} if config else ()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


class Deployment:
    """`models` holds each model under its name. A request keeps the one that it began with."""

    def __init__(
        self, limits: Limits, min_score: float = 0, log_file: Path | None = None, reply_defaults: Options | None = None
    ) -> None:
        self.reply_defaults = reply_defaults or {}  # such as the persona, for the models that write replies
        self.limits, self.min_score, self.metrics = limits, min_score, Metrics()
        self.log = AnswerLog(log_file) if log_file else None
        self.models: dict[str, Served] = {}

    def add(self, pipelines: Mapping[str, BasePipeline]) -> Self:
        """Serve pipelines that are open already. Their models must not change meanwhile."""
        self.models.update({name: self._served(name, pipe) for name, pipe in pipelines.items()})
        return self

    def _served(self, name: str, pipe: BasePipeline) -> Served:
        if not isinstance(pipe, TaskPipeline):
            pipe.set_defaults(self.reply_defaults)
        return Served(name, pipe, self.limits, self.min_score, self._observe)

    def _observe(self, model: Served, question: Question, answer: Answer | None) -> None:
        self.metrics.update(model)
        if answer is None:
            return
        answer = answer["turns"][-1] if answer.get("turns") else answer
        self.metrics.count_intent(model, answer)
        if self.log:
            self.log.write(model.name, question.dialogue, answer, model.engine.oos_label)

    def _open(self, name: str, source: str) -> Served:
        source = os.path.realpath(source) if os.path.isdir(source) else source  # a link may move meanwhile
        model = self._served(name, load(source))
        model.fingerprint = fingerprint(source)
        if name in self.models and (lost := set(self.models[name].keys).difference(model.keys, ["intents"])):
            raise UsageError(f"{source} gives no {min(lost)!r}, which clients get now. Restart the server to use it.")
        with suppress(TooCostly):
            (trial,) = model.engine.answer([model.engine.plan(Question("hello", model.engine.trial_options))])
            json.dumps(trial.answer, allow_nan=False)
        return model

    def load(self, sources: Mapping[str, str]) -> None:
        """Open these folders or Hub names. No model is replaced unless each one has answered."""
        opened = {name: self._open(name, source) for name, source in sources.items()}
        if self.reply_defaults and not any("response" in model.keys for model in opened.values()):
            raise UsageError(
                f"--{min(self.reply_defaults)} is for a model that writes replies, and none of these does."
            )
        for model in opened.values():
            self.metrics.update(model)
        self.models.update(opened)

    def reload(self, sources: Mapping[str, str]) -> None:
        try:
            self.load(sources)
        except Exception as error:  # whatever is wrong with the new files, the old models must go on
            self.metrics.reloads.labels("failed").inc()
            logger.error("The old models go on answering, as the new ones failed: %s", error)
        else:
            self.metrics.reloads.labels("done").inc()
            logger.info("Now serving %s.", ", ".join(f"{name} ({self.models[name].fingerprint})" for name in sources))
