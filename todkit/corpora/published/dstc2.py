"""DSTC2 as released: a folder for each call, with the system's side in `log.json` and the user's in `label.json`."""

import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...dialogue import Dialogue, Message, Record
from ...errors import DataError
from ..findings import short_list
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour, parsed_once
from ..io.nodes import Node
from ..split_names import split_of_file, split_of_name
from .layouts import act_names, said

logger = logging.getLogger(__name__)


def detect(file: DataFile) -> bool:
    return file.has("session-id turns") and file.path.name.startswith(("log.json", "label.json"))


def read(file: DataFile) -> Drafts:
    is_label = file.path.name.startswith("label.json")
    wanted = "log.json" if is_label else "label.json"
    other = neighbour([file.path.parent], wanted)
    if other is None:
        file.reject("line 1", f"half of the call is missing. Put its {wanted} in the same folder.")
    elif not is_label:  # labels are read with their log
        for _, log in file.values():
            yield f"with {other.name}", partial(_convert, file, Node(log), other)


def _convert(file: DataFile, log: Node, label_path: Path) -> Dialogue:
    labels, call = Node(DataFile(label_path).document), log["session-id"].text
    if call != labels["session-id"].text or len(list(log["turns"])) != len(list(labels["turns"])):
        raise DataError('the two files must have the same "session-id" and number of turns. Fetch them again.')
    messages: list[Message] = []
    for turn, label in zip(log["turns"], labels["turns"], strict=True):
        messages += [
            {
                **said("assistant", turn["output"]["transcript"]),
                "acts": act_names(turn["output"]["dialog-acts"], "act"),
            },
            {**said("user", label["transcription"]), "state": label["goal-labels"].fields},
        ]
    return {"id": call, "split": _split(file, call), "messages": messages}


def _split(file: DataFile, call: str) -> str:
    """Return a call's split by the lists, or else by its group or the name of its folder or archive."""
    folders, found = file.folders_above(), set()
    for path in (path for folder in folders for path in sorted(folder.glob("scripts/config/[!.]*.flist"))):
        if split := split_of_file(path, read=list):
            if call in _listed_calls(path):
                return split
            found.add(split)
    group = file.path.absolute().parent.parent.name
    if group.startswith("Mar13_S2"):  # the test calls were made with a dialogue manager of their own
        return "test"
    is_published = group.startswith("Mar13_S")
    if not (missing := sorted(({"dev"} if is_published else {"dev", "test"}) - found)):
        return "train"
    if is_published and "train" in found:
        return "dev"
    holders = [folder.name for folder in folders[1:4]] + ([file.archive.path.name] if file.archive else [])
    if split := next(filter(None, map(split_of_name, holders)), None):
        return split
    lists = " and ".join(f"scripts/config/dstc2_{split}.flist" for split in missing)
    raise DataError(
        f"the call's split is unknown without {lists}. Put the release's scripts folder beside the data folder or the "
        "archive. If the calls are all of one split, put them in a folder named train, dev or test."
    )


@parsed_once
def _listed_calls(path: Path) -> frozenset[str]:
    """The calls in a list of `group/call` lines."""
    return frozenset(Path(line.strip()).name for line in DataFile(path).lines())


class Origin(NamedTuple):
    format: str
    file_name: str

    @property
    def is_conversion(self) -> bool:
        return self.format == "woz" and "dstc2" in self.file_name.lower()


def each_call_once(source: str, records: list[tuple[Record, Origin]]) -> list[Record]:
    """The records of a source without its further copies of DSTC2.

    The conversion to WOZ's layout goes whole, even a split that only it has: it lacks the acts and spells a slot
    differently, so a model trained on the original would be scored wrongly on it.
    """
    originals = [record for record, origin in records if origin.format == "dstc2"]
    calls = {record["id"]: record for record in reversed(originals)}  # the first of each
    if not calls:
        return [record for record, _ in records]
    if len(calls) < len(originals):
        logger.warning("%s: left out %d repeats of DSTC2 calls.", source, len(originals) - len(calls))
    if converted := short_list(origin.file_name for _, origin in records if origin.is_conversion):
        reason = "read DSTC2 in its own layout, and left out the conversion in"
        logger.warning("%s: %s %s. To read that, name it alone.", source, reason, converted)
    others = ((record, origin) for record, origin in records if not origin.is_conversion)
    return [record for record, origin in others if origin.format != "dstc2" or calls[record["id"]] is record]
