"""The server's counters, for Prometheus. Several worker processes share theirs through a folder."""

import os
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from ..inference.answers import Answer
from .served import Served

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # the library reads this variable when it is imported
_OF_A_MODEL: dict[str, tuple[str, Callable[[Served], int]]] = {
    "answers_total": ("Requests that were answered.", lambda model: model.worker.answers),
    "batches_total": ("Batches that they were answered in.", lambda model: model.worker.batches),
    "tokens_total": ("Tokens in those batches.", lambda model: model.worker.tokens),
    "reused_tokens_total": ("Those that the cache spared the encoder.", lambda model: model.engine.reused_tokens),
    "waiting": ("Requests that were taken and are not yet answered.", lambda model: model.waiting),
}
_SCORE_BUCKETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self._requests = Counter("todkit_requests", "Requests.", ["route", "status"], registry=own)
        self._seconds = Histogram(
            "todkit_request_seconds", "The time until a response starts.", ["route"], registry=own
        )
        self._intents = Counter("todkit_intents", "Answers with each intent.", ["model", "intent"], registry=own)
        self._fallbacks = Counter("todkit_fallbacks", "Answers that name no intent.", ["model", "reason"], registry=own)
        self._scores = Histogram(
            "todkit_intent_score", "The best intent's score.", ["model"], buckets=_SCORE_BUCKETS, registry=own
        )
        self.reloads = Counter("todkit_reloads", "Attempts to load the models anew.", ["outcome"], registry=own)
        self._cache_bytes = self._gauge("cache_bytes", "The size of the cache of conversations.")
        self._of_a_model = {
            name: Counter(f"todkit_{name}", meaning, ["model"], registry=own)
            if name.endswith("_total")
            else self._gauge(name, meaning)
            for name, (meaning, _) in _OF_A_MODEL.items()
        }
        ProcessCollector(registry=own)
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(shared := CollectorRegistry())
            self._registry = shared

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"todkit_{name}", meaning, ["model"], registry=self._registry, multiprocess_mode="sum")

    def count(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def update(self, model: Served) -> None:
        """Add what has changed in a model's numbers. So the counters go on when a new model takes its name."""
        for name, (_, value_of) in _OF_A_MODEL.items():
            if (value := value_of(model)) != model.reported.get(name):
                self._of_a_model[name].labels(model.name).inc(value - model.reported.get(name, 0))
                model.reported[name] = value
        self._cache_bytes.labels(model.name).set(model.engine.cache_bytes)

    def count_intent(self, model: Served, answer: Answer) -> None:
        if (intent := answer.get("intent")) is None:
            return
        self._intents.labels(model.name, intent).inc()
        self._scores.labels(model.name).observe(answer["score"])
        if intent == model.engine.oos_label:
            self._fallbacks.labels(model.name, "min_score" if "fallback" in answer else "out_of_scope").inc()

    def as_text(self) -> bytes:
        return generate_latest(self._registry)
