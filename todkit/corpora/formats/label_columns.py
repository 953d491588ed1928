"""The columns of a table that label a text: its intent and its entities."""

import re
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress

from ...dialogue import Json
from ...errors import DataError
from ..entities import EXAMPLE, are_spans
from ..io.columns import Names, is_among
from ..io.tables import Table, cell_text, cell_value, is_blank

ENTITIES = {"entities": ("entities",)}
_SPELT = ("label_text label_name intent_name intent_text", "intent label category class category_name class_name")
_FLAGS = dict.fromkeys(("true", "yes", "x"), True) | dict.fromkeys(("false", "no", ""), False)
_NUMBERING = ("id index unnamed0 no row",)
_PREFIX = re.compile("(intent|label|category|class)_(?=.)")


def _number(cell: Json) -> float | None:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return None


def _are_numbers(cells: Sequence[Json]) -> bool:
    """Most will do, since one cell may hold a slip."""
    return 2 * sum(_number(cell) is not None for cell in cells) > len(cells)


def intent_names(table: Table, names: Names) -> Names:
    """`names`, but where the intents are numbers and another column spells them out, with that column."""
    found = table.candidates(names).get("intent", [])
    if "intent" in table.file.columns or len(found) != 1 or not _are_numbers(table.first_cells(found[0])):
        return names
    for at in (at for group in _SPELT for at, name in enumerate(table.header) if is_among(name, [group])):
        if table.first_cells(at) and not _are_numbers(table.first_cells(at)):
            rows = table.quietly().fields({}, at={"number": found[0], "name": at})
            # A column such as `category` may hold wider groups.
            pairs = (
                set() if is_among(table.header[at], _SPELT[:1]) else {tuple(map(str, row.values())) for _, row in rows}
            )
            if len(pairs) == len({number for number, _ in pairs}) == len({name for _, name in pairs}):
                return {**names, "intent": [table.name_at(at)]}
    return names


def _flag(cell: Json) -> bool | None:
    number = None if is_blank(cell) else _number(cell)
    return bool(number) if number in (0, 1) else _FLAGS.get("" if is_blank(cell) else str(cell).strip().lower())


def one_hot_columns(table: Table, taken: Container[int]) -> dict[str, int]:
    """The position of each intent's column, in a table that marks a row's intent with a 1 there."""

    def holds_flags(at: int) -> bool:
        cells = table.first_cells(at)
        return 3 * sum(_flag(cell) is None for cell in cells) <= len(cells)

    named = ((at, name) for at, name in enumerate(table.header) if name and not is_among(name, _NUMBERING))
    flags = {name: at for at, name in named if at not in taken and holds_flags(at)}
    marks = [[at for at in flags.values() if at < len(row) and _flag(row[at])] for row in table.first_rows]
    # Columns such as `read` and `urgent` are flags too, but of these a row often has none or several.
    is_one_hot = sum(len(each) == 1 for each in marks) > 0.7 * len(marks)
    is_varied = (
        len({at for each in marks for at in each}) > 1 or sum(bool(table.first_cells(at)) for at in flags.values()) > 1
    )
    if not (is_one_hot and is_varied):
        return {}
    prefixes = {found[0] if (found := _PREFIX.match(name)) else "" for name in flags}  # as pandas.get_dummies adds
    return {name.removeprefix(min(prefixes) if len(prefixes) == 1 else ""): at for name, at in flags.items()}


def marked_intent(cells: Mapping[str, Json]) -> str:
    """The one intent that a row marks."""
    if unclear := [name for name, cell in cells.items() if _flag(cell) is None]:
        raise DataError(f"the column {unclear[0]!r} must hold 0 or 1, not {cells[unclear[0]]!r:.40}. Mend that row.")
    if len(marked := [name for name, cell in cells.items() if _flag(cell)]) != 1:
        raise DataError(f"the row marks {' and '.join(marked) or 'no intent'}. Mark exactly one, or remove that row.")
    return marked[0]


def intents_in(cell: Json) -> Json:
    """Return the intents that a cell lists, as a list or with commas or semicolons. A blank cell has none."""
    names = listed if isinstance(listed := cell_value(cell), list) else re.split("[,;]", cell_text(listed))
    return list(map(cell_text, names))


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
