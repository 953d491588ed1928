"""The columns of a table that label a text: its intent and its entities."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...dialogue import Json
from ...errors import DataError
from ..entities import EXAMPLE, are_spans
from ..io.columns import Names
from ..io.tables import Table, cell_value, is_blank

ENTITIES = {"entities": ("entities",)}


def entity_column(table: Table) -> Names:
    """The column `entities`, if it is in our layout. Under that name, tables hold much else."""
    if "entities" in table.file.columns:
        return ENTITIES
    with suppress(DataError):
        for _, row in table.quietly().fields(ENTITIES) if table.candidates(ENTITIES) else ():
            if entities_in(row):  # the first filled cell decides
                return ENTITIES
    return {}


def entities_in(row: dict[str, Json]) -> Sequence[Mapping[str, object]] | None:
    """A row's entities, of which a blank cell has none. None stands for a table without the column."""
    if is_blank(row.get("entities")):
        return [] if "entities" in row else None
    if not are_spans(spans := cell_value(row["entities"])):
        raise DataError(f"the entities must be a list such as {EXAMPLE}. Mend or remove that row.")
    return spans
