"""One spelling for each label, however a spreadsheet or an editor saved it."""

import re
import unicodedata
from functools import lru_cache

from ..dialogue import plain_name, visible_text
from ..errors import DataError

UNGROUPED = "(ungrouped)"  # in a table of `todkit discover`, marks a text that has no label yet
_OUT_OF_SCOPE_NAMES = re.compile(r"oos|outof(scope|domain)|nonodesdetected|(nlu|default|amazon)?fallback(intent)?")
_INVISIBLE = re.compile(
    "[\x00-\x08\x7f\u034f\u180e\u2061-\u2064\u3164\ufe00-\ufe0f]"
    # Joiners are part of the spelling inside Persian and Indic words, and inside emoji.
    "|(?<![^\x00-\u024f])[\u200c\u200d]+|[\u200c\u200d]+(?![^\x00-\u024f])"
)
_OTHER_WIDTH = re.compile("[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff3f\uff41-\uff5a\uff66-\uff9f]+")  # and ligatures
_QUOTED = re.compile("""["'“”„‘’]([^"'“”„‘’]+)["'“”‘’]""")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
# What a failed formula shows in Excel, in its commonest languages, in Google Sheets and in LibreOffice.
SPREADSHEET_ERROR = re.compile(
    r"#(N/[ABD]|NV|YOK|Н/Д|GETTING_DATA)|Err:5\d\d"
    r"|#[¡¿]?(NULL|DIV/0|VALUE|REF|NAME|NUM|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR"
    r"|WERT|BEZUG|ZAHL|VALEUR|NOM|NOMBRE|NOME|VALOR|VALORE|RIF|ARG|ADR|NAZWA|DEĞER|BAŞV|AD|ЗНАЧ|ССЫЛКА|ИМЯ)[!?]"
)


@lru_cache(maxsize=4096)
def means_out_of_scope(label: str) -> bool:
    """Tell whether a label is one of the names that bot builders and corpora have for out of scope."""
    return bool(_OUT_OF_SCOPE_NAMES.fullmatch(plain_name(label)))


@lru_cache(maxsize=4096)
def normalize_label(label: str) -> str:
    """Return the name of an intent, an act, a slot or a kind of entity without the differences that nobody means."""
    label = _INVISIBLE.sub("", visible_text(label))
    label = _OTHER_WIDTH.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), label)
    label = " ".join(unicodedata.normalize("NFC", label).split())
    for wrapping in (_QUOTED, _WHOLE_NUMBER):
        label = found[1].strip() if (found := wrapping.fullmatch(label)) else label
    if SPREADSHEET_ERROR.fullmatch(label):
        raise DataError(f"the label {label!r} is a spreadsheet's error. Mend its formula, or remove that row.")
    return label
