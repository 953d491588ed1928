"""Files of corpora and bots that are not read: those that hold no dialogues, and those that would be misread."""

import re
from pathlib import Path

from ...errors import DataError
from ..io.files import DataFile

_NAMES = (
    r"(readme|licen[cs]e|datalicense|attribution|copying|notice|changelog|citation)(\.(md|txt|json|rst|cff))?",
    r"readme[-_.]\w+\.md|license[-.](mit|apache|bsd|l?gpl|cc)[\w.-]*",
    # MultiWOZ, whose taxi_db.json is not valid JSON
    r"(attraction|bus|hospital|hotel|police|restaurant|taxi|train)_db\.json",
    r"(val|test)listfile\.(txt|json)",
    r"(dialogue|dialog|system)_acts\.json",
    r"slot_descriptions\.json|tokenization\.md",
    r"schema\.json|ontology(_dstc\w+)?\.json|kvret_entities\.json|camrest(db|otgy)\.json",
    # What `rasa test` writes, which holds the test texts
    r"(intent|response_selection|\w+(classifier|extractor))_(errors|successes|report)\.json|story_report\.json",
    # Taskmaster-1's instructions to its writers
    r"(agent|user)[-_]instruc\w+_(2-person|self-dialogs)_.+\.txt",
)
_SIDE_FILE = re.compile(rf"({'|'.join(_NAMES)})(\.(gz|xz|bz2))?", re.IGNORECASE)
_NUMBERED = re.compile(r"\d+ ")
_BABI = re.compile(r"\d+ (<SILENCE>\t|.*\tapi_call |resto_\S+ R_\w+ )")
_KVPI = re.compile(r"\{'(constellation|loc|gender)':[^\t]*\} <SEP> [^\t]*\t\d\t\d\t")


def is_side_file(path: Path) -> bool:
    """Whether the name gives the file away, so that it need not be parsed and no example in it is taken for data."""
    return bool(_SIDE_FILE.fullmatch(path.name))


def refuse_unsupported(file: DataFile) -> None:
    if _KVPI.match(file.first_line):
        reason = "KvPI is not supported, as its rows are single responses with no dialogue"
    elif all(map(_NUMBERED.match, file.filled_head)) and any(map(_BABI.match, file.filled_head)):
        reason = "bAbI dialog is not supported, as its turns are mixed with API calls, database facts and silences"
    else:
        return
    raise DataError(f"{file.path}: {reason}. Leave the file out, or convert it to JSON Lines records.")
