"""DSTC2 as released: a folder for each call, with the system's side in `log.json` and the user's in `label.json`."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ...dialogue import Record
from ...errors import DataError
from ..io.files import DataFile, short_list
from ..splits import split_of_path

logger = logging.getLogger(__name__)


def detect(file: DataFile) -> bool:
    return file.has_objects_with("session-id", "turns") and file.path.name.startswith(("log.json", "label.json"))


def read(file: DataFile) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    is_label = file.path.name.startswith("label.json")
    wanted = "log.json" if is_label else "label.json"
    beside = (file.path.with_name(wanted + suffix) for suffix in ("", ".gz", ".xz", ".bz2"))
    other = next((path for path in beside if path.is_file()), None)
    if other is None:
        file.reject("line 1", f"half of the call is missing. Put its {wanted} in the same folder.")
    elif not is_label:  # labels are read with their log
        for _, log in file.values():
            yield f"with {other.name}", partial(_convert, file, log, other)


def _convert(file: DataFile, log: Any, label_path: Path) -> dict[str, Any]:
    labels: Any = next((value for _, value in DataFile(label_path).values()), None)
    if log["session-id"] != labels["session-id"] or len(log["turns"]) != len(labels["turns"]):
        raise DataError('the two files must have the same "session-id" and number of turns. Fetch them again.')
    messages: list[dict[str, Any]] = []
    for turn, label in zip(log["turns"], labels["turns"], strict=True):
        acts = sorted({act["act"].lower() for act in turn["output"]["dialog-acts"]})
        messages += [
            {"role": "assistant", "content": turn["output"]["transcript"].strip(), "acts": acts},
            {"role": "user", "content": label["transcription"].strip(), "state": label["goal-labels"]},
        ]
    return {"id": log["session-id"], "split": _listed_split(file, log["session-id"]), "messages": messages}


def _listed_split(file: DataFile, call: str) -> str | None:
    for folder in file.folders_above():
        for path in sorted(folder.glob("scripts/config/[!.]*.flist")):
            if call in _listed_calls(path, path.stat().st_mtime_ns) and (split := split_of_path(path)):
                return split
    return None


@lru_cache(maxsize=16)
def _listed_calls(path: Path, modified: int) -> frozenset[str]:
    """Parse a list of `group/call` lines once for its thousands of calls, and again when it changes."""
    return frozenset(Path(line.strip()).name for line in DataFile(path).lines())


def each_call_once(source: str, records: list[Record], origins: list[tuple[str, str]]) -> list[Record]:
    """The records of a source without its further copies of DSTC2. `origins` has each record's format and file name.

    The conversion to WOZ's layout goes whole, even a split that only it has: it lacks the acts and spells a slot
    differently, so a model trained on the original would be scored wrongly on it.
    """
    if all(format != "dstc2" for format, _ in origins):
        return records
    kept, converted, repeats = [], [], 0
    calls: dict[str | None, Record] = {}
    for record, (format, name) in zip(records, origins, strict=True):
        if format == "woz" and "dstc2" in name.lower():
            converted.append(name)
        elif format == "dstc2" and calls.setdefault(record["id"], record) is not record:
            repeats += 1
        else:
            kept.append(record)
    if repeats:
        logger.warning("%s: left out %d repeats of DSTC2 calls.", source, repeats)
    if converted:
        logger.warning(
            "%s: read DSTC2 in its own layout, and left out the conversion in %s. To read that, name it alone.",
            source,
            short_list(converted),
        )
    if unlisted := sum(call["split"] is None for call in calls.values()):
        logger.warning(
            "%s: %d DSTC2 calls are in no list, and count as training data. "
            "Put scripts/config/*.flist beside the data folder or the archive.",
            source,
            unlisted,
        )
    return kept
