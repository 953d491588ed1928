"""The configuration of dialogue state tracking."""

from typing import cast

from ..dialogue import Json
from .checks import check_choice, check_range
from .ontology import tidy_ontology
from .schema import tidy_schema
from .todbert import TodBertConfig


class TodBertDSTConfig(TodBertConfig):
    """Dialogue state tracking.

    Args:
        head: `"cosine"` is the paper's cos(G_j(F(X)), F(v)) / `temperature`. `"tracker"` carries or changes each
            slot's value at every user turn, and can copy a value from the text. `"schema"` is a tracker that knows
            a slot only by its name, description and values, and so can be given new slots after training.
        ontology: Each slot's values, besides `none` and `dontcare`. A Trainer adds those of its data.
        schema: For that head, the slots to track when a call names none. A Trainer adds those of its data.
        max_value_length: The most tokens that a tracker finds or copies as one value.
        scorer: `"spans"`, in which each slot scores the tokens directly. Older trackers have `"attention"`.
    """

    model_type = "todbert_dst"

    head: str = "cosine"
    ontology: dict[str, list[str]] | None = None
    schema: dict[str, Json] | list[Json] | None = None
    max_value_length: int = 10
    scorer: str = "spans"

    def check(self) -> None:
        super().check()
        check_choice(self, "head", "cosine", "tracker", "schema")
        check_choice(self, "scorer", "attention", "spans")
        check_range(self, "max_value_length", at_least=1)
        self.ontology = tidy_ontology(self.ontology or {})
        self.schema = cast(dict[str, Json], tidy_schema(self.schema or {})) or None
