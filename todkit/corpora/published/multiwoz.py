"""Readers of MultiWOZ's releases, and of Schema-Guided Dialogue, whose layout MultiWOZ 2.2 shares."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import groupby
from pathlib import Path

from ...dialogue import Dialogue, Entity, Message, Skip, slot_name
from ...errors import DataError
from ..formats.items import Item, each_value, entries
from ..formats.spans import Span, as_entities, innermost
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour, parsed_once
from ..io.nodes import Node
from .layouts import act_names, alternating, missing_lists, named_split, role_of

Acts = dict[str, dict[int, list[str]]]  # by dialogue id without `.json`, then by the turn's position
_UNSET = ("", "not mentioned", "none")
_SPLIT_LISTS = {"dev": "valListFile", "test": "testListFile"}
_PUBLISHED_ID = re.compile(r"(P?MUL|S?SNG|WOZ)\d+")
_LISTED_ID = re.compile(r'[^\s",\[\]]+')  # one a line, even in the lists named .json; a real JSON list will do too
# The conversion to text put brackets round slot values, not always in pairs.
_NO_BRACKETS = str.maketrans("", "", "[]")


def _act_types(acts: Iterable[str]) -> list[str]:
    """Acts without their domain: `Hotel-Request` becomes `request`."""
    return sorted({act.split("-")[-1].lower() for act in acts})


def _acts_near(file: DataFile) -> Acts:
    """The acts that a release of MultiWOZ keeps in a file of their own, beside `file` or one folder up."""
    path = neighbour(file.folders_above()[:2], "dialogue_acts.json", "system_acts.json", "dialog_acts.json")
    return {} if path is None else _read_acts(path)


@parsed_once
def _read_acts(path: Path) -> Acts:
    dialogues = Node(DataFile(path).document)
    try:
        return {
            # 2.2 numbers all turns from 0. The other releases number the system's from 1.
            key.removesuffix(".json"): {
                int(number) if "0" in turns.fields else 2 * int(number) - 1: _act_types(turn.get("dialog_act", turn))
                for number, turn in turns.fields.items()
                if isinstance(turn, dict)  # else "No Annotation"
            }
            for key, turns in dialogues.items()
        }
    except (TypeError, ValueError):
        raise DataError(f"{path} must map dialogue ids to numbered turns and their acts. Fetch it again.") from None


def read_multiwoz(file: DataFile) -> Drafts:
    """MultiWOZ 2.0, 2.1, 2.3 and 2.4: one JSON object that maps ids to dialogues."""
    near = file.folders_above()[:2]
    lists = {split: neighbour(near, f"{name}.txt", f"{name}.json") for split, name in _SPLIT_LISTS.items()}
    listed = {
        key.removesuffix(".json"): split
        for split, path in lists.items()
        for line in (DataFile(path).lines() if path else ())
        for key in _LISTED_ID.findall(line)
    }
    missing = [f"{_SPLIT_LISTS[split]}.txt" for split, path in lists.items() if path is None]
    unlisted = named_split(file) if missing else "train"
    acts = _acts_near(file)
    for key, dialogue in entries(file, "MultiWOZ is one JSON object that maps ids to dialogues"):
        identifier = key.removesuffix(".json")
        split = listed.get(identifier, unlisted)
        if split is None and (file.path.name.startswith("data.json") or _PUBLISHED_ID.fullmatch(identifier)):
            raise missing_lists(file, " and ".join(missing))
        yield f"dialogue {key}", partial(_multiwoz, identifier, split, acts.get(identifier, {}), dialogue)


def _multiwoz(identifier: str, split: str | None, acts: dict[int, list[str]], dialogue: Node) -> Dialogue:
    turns = list(dialogue["log"])
    if any("dialog_act" in turn.fields for turn in turns):  # later releases correct the acts in place
        acts = {}
    messages = alternating(turn["text"].text for turn in turns)
    for position in range(1, len(turns), 2):
        if metadata := turns[position].get("metadata"):  # the state after a user turn is stored on the answer to it
            messages[position - 1]["state"] = _state(metadata)
        if isinstance(inline := turns[position].get("dialog_act").value, dict):
            messages[position]["acts"] = _act_types(inline)
        elif position in acts:
            messages[position]["acts"] = acts[position]
    return {"id": identifier, "split": split, "messages": messages}


def _state(metadata: Node) -> dict[str, str]:
    """Slots get the names that MultiWOZ 2.2 gives them, such as `train-leaveat` and `hotel-bookday`."""
    return {
        f"{domain}-{prefix}{slot.lower()}": text
        for domain, parts in metadata.items()
        for part, prefix in (("semi", ""), ("book", "book"))
        for slot, value in parts.get(part, {}).fields.items()
        if value and slot != "booked" and (text := str(value).strip()) not in _UNSET
    }


def read_sgd(file: DataFile) -> Drafts:
    return each_value(partial(_sgd, _acts_near(file), file.has("turns/[]/frames/[]/slots/[]/exclusive_end")))(file)


def _entities(text: str, frames: list[Node], skip: Skip) -> list[Entity]:
    """A fault in a span is counted and no error, since a published corpus is not the user's to mend."""
    spans = []
    for frame in frames:
        for slot in frame.get("slots", []):
            start, end = slot.get("start").value, slot.get("exclusive_end").value
            if isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= len(text):
                spans.append(Span(slot_name(frame["service"].text, slot["slot"].text), start, end))
            elif start is not None:  # MultiWOZ 2.2 lists the slots that are copied from another too
                skip("entities outside their text")
    return as_entities(text, innermost(spans, skip))


def _sgd(multiwoz_acts: Acts, has_spans: bool, dialogue: Item) -> Dialogue:
    identifier = str(dialogue["dialogue_id"].value)
    acts_apart = multiwoz_acts.get(identifier.removesuffix(".json"), {})
    messages, declared = [], {name.lower() for name in dialogue.get("services", []).texts()}
    services: dict[str, dict[str, str]] = {}  # a turn restates only the services that it is about
    for position, turn in enumerate(dialogue["turns"]):
        message: Message = {"role": role_of(turn["speaker"].text, "user", "system"), "content": turn["utterance"].text}
        frames = list(turn.get("frames", []))
        for frame in frames:
            if state := frame.get("state"):
                service, values = frame["service"].text.lower(), state["slot_values"].items()
                services[service] = {slot_name(service, slot): "|".join(each.texts()) for slot, each in values}
                message["state"] = {slot: value for slots in services.values() for slot, value in slots.items()}
                if service in declared:  # MultiWOZ 2.2 has a frame for each idle service too
                    message.setdefault("services", []).append(service)
                if (intent := state["active_intent"].text) != "NONE":
                    message["intent"] = intent
        if message["role"] == "user" and has_spans:
            message["entities"] = _entities(message["content"], frames, dialogue.skip)
        elif message["role"] == "assistant":
            acts = act_names((action for frame in frames for action in frame.get("actions", [])), "act")
            if acts := acts or acts_apart.get(position, []):
                message["acts"] = acts
        messages.append(message)
    return {"id": identifier, "messages": messages}


def is_text(file: DataFile) -> bool:
    runs = [(filled, len(list(lines))) for filled, lines in groupby(file.head, key=lambda line: bool(line.strip()))]
    whole = runs[:-1]  # the head may cut the last run short
    return (
        len(runs) > 2  # one dialogue looks like any other text
        and runs[0][0]
        and all(length % 2 == 0 if filled else length == 2 for filled, length in whole)
        and not any(line.startswith((" ", "\t", "#")) for line in file.head)
    )


def read_text(file: DataFile) -> Drafts:
    """MultiWOZ 2.2 as plain text: one utterance a line, the user first, two blank lines between dialogues."""
    for lines in file.blocks():
        yield f"line {min(lines)}", partial(alternating, [line.translate(_NO_BRACKETS) for line in lines.values()])
