"""A model as the routes see it, from the event loop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping

from starlette.requests import ClientDisconnect, Request

from ..inference.answers import Answer
from ..inference.pipeline import BasePipeline, TaskPipeline
from .engines.engine import Engine, Question, Result
from .engines.tasks import TaskEngine
from .limits import Limits
from .refusals import Refusal
from .worker import Worker


def engine_for(pipe: BasePipeline, limits: Limits) -> Engine:
    if isinstance(pipe, TaskPipeline):
        return TaskEngine(pipe, limits)
    from .engines.replies import ReplyEngine  # it imports torch

    return ReplyEngine(pipe, limits)


class Served:
    """`keys` are those of the model's answers, and `waiting` counts the questions that it has taken.

    `observe` is called when a question is taken, and again when it ends, with its answer if it has one.
    """

    fingerprint: str | None = None  # of its files

    def __init__(
        self,
        name: str,
        pipe: BasePipeline,
        limits: Limits,
        min_score: float,
        observe: Callable[["Served", Question, Answer | None], None],
    ) -> None:
        self.name, self.limits, self.engine = name, limits, engine_for(pipe, limits)
        self.keys, self.worker, self.waiting = self.engine.keys, Worker(self.engine), 0
        self.min_score, self._observe = min_score, observe
        self.reported: dict[str, int] = {}  # the numbers that the metrics have of it

    def _with_fallback(self, answer: Answer) -> Answer:
        """Name no intent whose score is under `min_score`. The score and the ranking stay the model's."""
        if "turns" in answer:
            return {"turns": list(map(self._with_fallback, answer["turns"]))}
        if answer.get("intent") in (None, self.engine.oos_label) or answer["score"] >= self.min_score:
            return answer
        fallback = Answer(intent=self.engine.oos_label, fallback=True)
        return answer | fallback | (Answer(intents=[]) if "intents" in answer else {})

    async def answer(self, question: Question, request: Request) -> Result:
        (result,) = [event async for event in self.events(question, request) if isinstance(event, Result)]
        return result

    async def events(self, question: Question, request: Request, streams: bool = False) -> AsyncIterator[str | Result]:
        """Yield the result, and with `streams` each piece of a reply before it. A client may leave meanwhile."""
        if unknown := question.options.keys() - set(self.engine.options):
            known = ", ".join(self.engine.options)
            raise Refusal(400, f"The model {self.name!r} has no option {min(unknown)!r}. It has: {known}.")
        if self.waiting >= self.limits.max_waiting:
            raise Refusal(503, f"The model {self.name!r} has {self.waiting} requests waiting, its limit. Try again.")
        loop = asyncio.get_running_loop()
        arrived: asyncio.Queue[str | Result | Exception] = asyncio.Queue()

        def end(outcome: Result | Exception) -> None:
            self.waiting -= 1
            if isinstance(outcome, Result):
                outcome = outcome._replace(answer=self._with_fallback(outcome.answer))
            arrived.put_nowait(outcome)
            self._observe(self, question, outcome.answer if isinstance(outcome, Result) else None)

        question.on_text = (lambda text: loop.call_soon_threadsafe(arrived.put_nowait, text)) if streams else None
        self.waiting += 1
        self._observe(self, question, None)
        self.worker.submit(question, lambda outcome: loop.call_soon_threadsafe(end, outcome))
        watching = asyncio.create_task(_watch(request, question, arrived))
        try:
            while isinstance(event := await arrived.get(), str):
                yield event
        finally:
            question.is_abandoned = True
            watching.cancel()
        if isinstance(event, Exception):
            raise event
        yield event


async def _watch(request: Request, question: Question, arrived: asyncio.Queue[str | Result | Exception]) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    question.is_abandoned = True
    arrived.put_nowait(ClientDisconnect())


def choose(models: Mapping[str, Served], name: str | None) -> Served:
    if name is None and len(models) == 1:
        return next(iter(models.values()))
    if name is None:
        raise Refusal(400, f'Say which model is to answer: "model" is one of {", ".join(models)}.')
    if name not in models:
        raise Refusal(404, f"There is no model {name!r:.60} for this route. It has: {', '.join(models)}.")
    return models[name]
