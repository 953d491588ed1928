"""A thread that answers one model's requests in batches."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Generic

from starlette.requests import ClientDisconnect

from .engines.engine import Engine, P, Question, Result

Deliver = Callable[[Result | Exception], object]


class Worker(Generic[P]):
    """Takes whatever is waiting, up to a budget of tokens, and never waits for more.

    Each question gets exactly one delivery: its result, or the exception that it alone raises.
    """

    def __init__(self, engine: Engine[P]) -> None:
        self.engine = engine
        self.batches = self.answers = self.tokens = 0
        self._queue: SimpleQueue[tuple[Question, Deliver]] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1)

    def submit(self, question: Question, deliver: Deliver) -> None:
        self._queue.put((question, deliver))
        self._thread.submit(self._work)

    def _work(self) -> None:
        for batch in self._batches():
            for together in batch.values():
                self._answer(together)

    def _batches(self) -> Iterator[dict[str, list[tuple[P, Deliver]]]]:
        """Plan the questions that wait, and yield them by group whenever the budget is spent or none is left."""
        batch: dict[str, list[tuple[P, Deliver]]] = {}
        tokens = 0
        while not self._queue.empty():
            question, deliver = self._queue.get()
            try:
                if question.is_abandoned:
                    raise ClientDisconnect
                group, plan = self.engine.group(question), self.engine.plan(question)
            except Exception as error:
                deliver(error)
            else:
                if batch and tokens + plan.tokens > self.engine.limits.batch_tokens:
                    yield batch
                    batch, tokens = {}, 0
                batch.setdefault(group, []).append((plan, deliver))
                tokens += plan.tokens
        yield batch

    def _answer(self, together: list[tuple[P, Deliver]]) -> None:
        try:
            results = self.engine.answer([plan for plan, _ in together])
        except Exception as error:
            for plan, deliver in together:
                # A stream cannot start again, as part of it may have gone out.
                if len(together) == 1 or plan.question.on_text:
                    deliver(error)
                else:
                    self._answer([(plan, deliver)])
            return
        self.batches += 1
        self.answers += len(together)
        self.tokens += sum(plan.tokens for plan, _ in together)
        for (_, deliver), result in zip(together, results, strict=True):
            deliver(result)
