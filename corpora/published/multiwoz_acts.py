"""The file in which a release of MultiWOZ keeps its dialogue acts, apart from the dialogues."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from ...errors import DataError
from ..io.files import DataFile
from ..io.nodes import Node
from .layouts import neighbour

Acts = dict[str, dict[int, list[str]]]  # by dialogue id without `.json`, then by the turn's position


def act_types(acts: Iterable[str]) -> list[str]:
    """Acts without their domain: `Hotel-Request` becomes `request`."""
    return sorted({act.split("-")[-1].lower() for act in acts})


def acts_near(file: DataFile) -> Acts:
    """The acts in such a file beside `file` or one folder up, if there is one."""
    path = neighbour(file.folders_above()[:2], "dialogue_acts.json", "system_acts.json", "dialog_acts.json")
    return {} if path is None else _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _read(path: Path, modified: int) -> Acts:
    """Parse the file once for all the files of dialogues, and again when it changes."""
    dialogues = Node(DataFile(path).document)
    try:
        return {
            # 2.2 numbers all turns from 0. The other releases number the system's from 1.
            key.removesuffix(".json"): {
                int(number) if "0" in turns.fields else 2 * int(number) - 1: act_types(turn.get("dialog_act", turn))
                for number, turn in turns.fields.items()
                if isinstance(turn, dict)  # else "No Annotation"
            }
            for key, turns in dialogues.items()
        }
    except (TypeError, ValueError):
        raise DataError(f"{path} must map dialogue ids to numbered turns and their acts. Fetch it again.") from None
