"""Entities: the spans of a user's turn that name a thing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from transformers.utils import can_return_tuple

from ..configuration.synonyms import tidy_synonyms, value_for
from ..configuration.tasks import TodBertEntitiesConfig
from ..dialogue import Dialogue, in_words, messages_of, names_under
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.units import is_symbol, units_in
from ..tokenization.windows import Turn, Window
from .answers import Answer, FoundEntity, Reading
from .backbones.turn_cache import TurnCache
from .heads.tagger import OUTSIDE, ROLES, TaggerHead, best_spans
from .labelled import TodBertLabelModel
from .layout import Layout, plan
from .task import TodBertTaskOutput
from .todbert import Batch


def tagged_turns(windows: Sequence[Window]) -> Iterator[tuple[int, int, Turn]]:
    """Each answered turn, after its row and the column of its marker."""
    for row, window in enumerate(windows):
        column = 1
        for turn in window.turns:
            if turn.index in window.answered:
                yield row, column, turn
            column += len(turn.ids)


class TodBertForEntities(TodBertLabelModel):
    """Finds the entities of a user turn. Answers `{"entities": [{"entity", "start", "end", "value", "score"}]}`.

    Offsets count the code points of the turn's text, and `end` is exclusive.
    """

    config_class = TodBertEntitiesConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForEntities"}
    head_fields = ("labels",)
    splits_words = True

    def _new_head(self) -> TaggerHead:
        return TaggerHead(self.config)

    def add_synonyms(self, synonyms: Mapping[str, Mapping[str, str]]) -> None:
        """Give spellings a value, as in `{"city": {"NYC": "New York"}}`. Those under `"*"` hold for every kind."""
        self.config.synonyms = tidy_synonyms(self.config.synonyms, synonyms)

    def annotated(self, tokenizer: TodBertTokenizer, turns: list[Turn], dialogue: Dialogue) -> list[Turn]:
        # What the agent had asked for takes the place of the empty turn before an opening user.
        if turns[0].index < 0 and (asked := names_under("requested_slots", messages_of(dialogue)[0])):
            question = {"role": "assistant", "content": ", ".join(map(in_words, asked)) + "?"}
            turns[0] = tokenizer.encode_turns([question], -1)[0]
        return turns

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        return plan(self.config, batch["input_ids"], batch.get("attention_mask"), batch.get("turn_mask"))

    def inputs(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        units = [
            np.pad(units_in(turn)[:, 2:], ((0, 0), (1, 0))) + [row, column, column, 0]  # noqa: RUF005
            for row, column, turn in tagged_turns(self.rows(windows))
        ]
        return super().inputs(windows) | {"units": torch.from_numpy(np.concatenate(units))}

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
        layout: Layout | None = None,
        units: Tensor | None = None,
    ) -> TodBertTaskOutput:
        """Score the units of the answered turns: their words, numbers and signs. `inputs` builds the arguments.

        Args:
            labels: [units, 2], each one's role and the place of its kind in `config.labels`, or -100.
            units: [units, 4], each one's row, first and last column, and place among the units that share a token.

        Returns:
            `logits` [units, 5 + kinds]: for being outside an entity, or its first, an inner, its last or its only unit,
            and then for each kind.
        """
        if units is None:
            raise UsageError("The model reads the text's words too. Call model.answer(tokenizer, dialogues).")
        states, layout = self.token_states(input_ids, layout, cache, attention_mask=attention_mask, turn_mask=turn_mask)
        return TodBertTaskOutput(*self.head(states, layout, units, labels))

    def read(self, outputs: TodBertTaskOutput, windows: Sequence[Window], **_: object) -> list[Reading]:
        logits, names, done = outputs["logits"].float(), self.labels, 0
        roles, kinds = (part.log_softmax(1).cpu().numpy() for part in (logits[:, :ROLES], logits[:, ROLES:]))
        readings: list[Reading] = []
        for *_place, turn in tagged_turns(windows):
            units, found = units_in(turn), []
            own, done = slice(done, done + len(units)), done + len(units)
            if not self.config.symbols_in_entities:
                roles[own][
                    np.array([is_symbol(turn.text[start]) for start in units[:, 0]], bool), OUTSIDE + 1 :
                ] = -np.inf
            for first, last, kind, score in best_spans(roles[own], kinds[own]):
                start, end = int(units[first, 0]), int(units[last, 1])
                value = value_for(self.config.synonyms, names[kind], turn.text[start:end])
                found.append(FoundEntity(entity=names[kind], start=start, end=end, value=value, score=score))
            readings.append({"entities": found})
        return readings

    def no_answer(self) -> Answer:
        return {"entities": []}
