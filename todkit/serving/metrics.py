"""The server's counters, for Prometheus."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from .served import Served

_OF_A_MODEL: dict[str, tuple[str, Callable[[Served], int]]] = {
    "answers_total": ("Requests that were answered.", lambda model: model.worker.answers),
    "batches_total": ("Batches that they were answered in.", lambda model: model.worker.batches),
    "tokens_total": ("Tokens in those batches.", lambda model: model.worker.tokens),
    "reused_tokens_total": ("Those that the cache spared the encoder.", lambda model: model.engine.reused_tokens),
    "waiting": ("Requests that were taken and are not yet answered.", lambda model: model.waiting),
    "cache_bytes": ("The size of the cache of conversations.", lambda model: model.engine.cache_bytes),
}


class Metrics(Collector):
    def __init__(self, models: Mapping[str, Served]) -> None:
        self.models, self.registry = models, CollectorRegistry()
        self._requests = Counter("todkit_requests", "Requests.", ["route", "status"], registry=self.registry)
        self._seconds = Histogram(
            "todkit_request_seconds", "The time until a response starts.", ["route"], registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def count(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        for name, (meaning, value_of) in _OF_A_MODEL.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"todkit_{name}", meaning, labels=["model"])
            for model in self.models.values():
                family.add_metric([model.name], value_of(model))
            yield family
