"""Taskmaster 1 to 4. Either side may open, and turns need not alternate."""

from functools import partial

from ...dialogue import Dialogue
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .layouts import each_value, having, role_of, said

detect = having("conversation_id", "utterances/[]/index", "utterances/[]/speaker", "utterances/[]/text")


def read(file: DataFile) -> Drafts:
    # Only Taskmaster-1 has these lists, and they cover only its written dialogues.
    listed = {
        line.split(",")[0].strip(): split
        for split in ("train", "dev", "test")
        for path in file.path.parent.glob(f"train-dev-test/{split}.csv*")
        for line in DataFile(path).lines()
    }
    return each_value(partial(_convert, listed))(file)


def _convert(listed: dict[str, str], dialogue: Node) -> Dialogue:
    identifier, turns = str(dialogue["conversation_id"].value), dialogue["utterances"]
    messages = [said(role_of(turn["speaker"].text, "user", "assistant"), turn["text"]) for turn in turns]
    return {"id": identifier, "split": listed.get(identifier), "messages": messages}
