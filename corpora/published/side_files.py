"""Files that are published beside a corpus's dialogues and hold none."""

import re
from pathlib import Path

_NAMES = (
    r"(readme|licen[cs]e|datalicense|attribution)(\.(md|txt|json|rst))?",
    # MultiWOZ, whose taxi_db.json is not valid JSON
    r"(attraction|bus|hospital|hotel|police|restaurant|taxi|train)_db\.json",
    r"(val|test)listfile\.(txt|json)",
    r"(dialogue|dialog|system)_acts\.json",
    r"slot_descriptions\.json|tokenization\.md",
    r"schema\.json|ontology(_dstc\w+)?\.json|kvret_entities\.json|camrest(db|otgy)\.json",
    # Taskmaster-1's instructions to its writers
    r"(agent|user)[-_]instruc\w+_(2-person|self-dialogs)_.+\.txt",
)
_SIDE_FILE = re.compile(rf"({'|'.join(_NAMES)})(\.(gz|xz|bz2))?", re.IGNORECASE)


def is_side_file(path: Path) -> bool:
    """Whether the name gives the file away, so that it need not be parsed and no example in it is taken for data."""
    return bool(_SIDE_FILE.fullmatch(path.name))
