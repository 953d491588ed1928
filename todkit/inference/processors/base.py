"""The base of every task's processor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

from ...dialogue import Dialogue
from ...errors import UsageError
from ...tokenization.turns import TurnEncoder, pad_rows
from ...tokenization.windows import Turn, Window, alone, cut_windows
from ..answers import Answer
from ..backend import Arrays

if TYPE_CHECKING:
    from ...configuration.todbert import TodBertConfig
    from ..beliefs import Belief
    from ..predictor import Predictor

Options = Mapping[str, object]
Beliefs = dict[str, "Belief"]  # a dialogue's, by slot
Decoded = TypeVar("Decoded")  # what a head's outputs say about one turn in one row


def top_k_option(options: Options, default: int) -> int:
    if not isinstance(count := options.get("top_k", default), Integral) or int(count) < 1:
        raise UsageError(f"top_k must be a whole number above 0, not {count!r}.")
    return int(count)


class Processor(Generic[Decoded]):
    """A task's text handling. A task supplies `decode`, `answer` and `empty_answer`."""

    name: ClassVar[str]  # of its task
    options: ClassVar[tuple[str, ...]] = ()  # those that a call may give
    splits_words = False  # see `TurnEncoder.encode_turns`
    reads_requested_slots = False
    reads_whole_turns = False  # its `chunks` leave nothing of a long turn unread

    def __init__(self, config: TodBertConfig) -> None:
        self.config = config

    @property
    def labels(self) -> list[str]:
        if not getattr(self.config, "labels", None):
            raise UsageError("The model has no labels. Train it, or list them in its config's `labels`.")
        return self.config.labels

    def as_dialogue(self, dialogue: Dialogue) -> Dialogue:
        """Return what a caller's input means to this task, where it is the only one."""
        return dialogue

    def answered_turns(self, roles: Sequence[str]) -> list[int]:
        """Return the places of the messages that this task answers."""
        return [index for index, role in enumerate(roles) if role == "user"]

    def prepare(self, options: Options, predictor: Predictor) -> Options:
        """Check a call's options, and return those that the other methods need in another form."""
        return {}

    def needs_every_turn(self, options: Options) -> bool:
        """Tell whether the last answer builds on those before it."""
        return False

    def windows(
        self, turns: Sequence[Turn], answered: Sequence[int], encoder: TurnEncoder, options: Options
    ) -> list[Window]:
        return cut_windows(turns, answered, self.config.window, self.config.turn_causal, encoder.cls_token_id)

    def rows(self, window: Window) -> list[Window]:
        """Return the rows of input for a window, which hold each answered turn once. Training reads these."""
        if getattr(self.config, "reads_history", None) is False:
            return alone(window, cast(int, self.config.sys_token_id))
        return [window]

    def chunks(self, row: Window, encoder: TurnEncoder) -> list[Window]:
        """Return the rows that answer in place of one whose last turn was cut."""
        if not self.reads_whole_turns or not (whole := row.turns[-1].whole):
            return [row]
        return [row.with_last_turn(chunk) for chunk in whole.chunks(self.room_in(row))]

    def room_in(self, row: Window) -> int:
        """Return how many tokens a row can hold of its last turn."""
        return self.config.window - len(row.ids) + len(row.turns[-1].ids)

    def encode(self, rows: Sequence[Window], options: Options) -> Arrays:
        """Build the model's inputs."""
        ids, mask = pad_rows([row.ids for row in rows])
        return {"input_ids": ids, "attention_mask": mask, "turn_mask": pad_rows([row.turn_mask for row in rows])[0]}

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> Sequence[Decoded]:
        """Split the head's outputs into a result for each answered turn of each row."""
        raise NotImplementedError

    def answer(self, turn: Turn, results: Sequence[Decoded], beliefs: Beliefs, options: Options) -> Answer:
        """Answer a turn from the result of each of its chunks. A tracker updates the dialogue's `beliefs`."""
        raise NotImplementedError

    def empty_answer(self, options: Options) -> Answer:
        """Return the answer before the first turn that has one."""
        raise NotImplementedError
