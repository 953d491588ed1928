"""Read the training splits that the starter learns from."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import todkit
from benchmarks.measuring import corpus_path
from todkit.corpora.io.files import DataFile
from todkit.corpora.io.nodes import Node
from todkit.dialogue import Record, plain_name, slot_name

from .scenes import Changes, Exchange, Slot

MULTIDOGO_DOMAINS = ("airline", "fastfood", "media", "software")  # insurance stays a test
HELD_OUT = ("woz2", "multiwoz21/val.json.xz", "multiwoz21/test.json.xz")
_UNTIDY_END = re.compile(r"[ .,!?]+$|(?<=\w) (people|persons?|guests)$")


@dataclass
class SchemaGuided:
    dialogues: list[list[Exchange]]
    wordings: dict[str, list[Slot]]  # each slot as SGD has it, and in the five paraphrases of SGD-X
    canonical: dict[str, dict[str, str]]  # for each slot, the standard form of each spelling


def _services(folder: str) -> Node:
    return Node(DataFile(min(Path(corpus_path(folder)).glob("schema.json*"))).document)


def _wordings() -> dict[str, list[Slot]]:
    tracked, wordings = todkit.read_schema(min(Path(corpus_path("sgd/train")).glob("schema.json*"))), {}
    for services in zip(*map(_services, ["sgd/train", *(f"sgd_x/v{n}/train" for n in range(1, 6))]), strict=True):
        service = services[0]["service_name"].text.lower()
        for slots in zip(*(each["slots"] for each in services), strict=True):
            if (key := slot_name(service, slots[0]["name"].text)) in tracked:
                values = tracked[key].get("values", [])
                wordings[key] = [Slot(each["name"].text, each["description"].text, service, values) for each in slots]
    return wordings


def read_sgd() -> SchemaGuided:
    """Read SGD's own files, as todkit's records lack the standard forms of values."""
    corpus = SchemaGuided([], _wordings(), defaultdict(dict))
    for path in sorted(Path(corpus_path("sgd/train")).glob("dialogues_*")):
        for dialogue in DataFile(path).document:
            exchanges, states = [Exchange("", "")], defaultdict[str, Changes](dict)
            for turn in dialogue["turns"]:
                actions = [(frame["service"], action) for frame in turn["frames"] for action in frame["actions"]]
                for service, action in actions:
                    pairs = zip(action["values"], action["canonical_values"], strict=True)
                    corpus.canonical[slot_name(service, action["slot"])].update(pairs)
                if turn["speaker"] == "SYSTEM":
                    acts = sorted({action["act"].lower() for _, action in actions})
                    asked = [slot_name(name, action["slot"]) for name, action in actions if action["act"] == "REQUEST"]
                    exchanges.append(Exchange(turn["utterance"], "", acts=acts, requested=asked))
                    continue
                exchanges[-1].user = turn["utterance"]
                for frame in turn["frames"]:
                    service = frame["service"].lower()
                    state = {slot_name(service, name): own for name, own in frame["state"]["slot_values"].items()}
                    before, states[service] = states[service], state
                    changed = (key for key in before | state if before.get(key) != state.get(key))
                    exchanges[-1].changes |= {key: state.get(key, []) for key in changed if key in corpus.wordings}
                    exchanges[-1].services.append(service)
            corpus.dialogues.append(exchanges)
    return corpus


def read_multidogo(domain: str, split: str = "train") -> list[list[Exchange]]:
    """Return each conversation's customer turns. The corpus lacks the agent's, so todkit's records stand alone."""
    rows = csv.DictReader(DataFile(Path(corpus_path(f"multidogo/{domain}/{split}.tsv.xz"))).lines(), delimiter="\t")
    dialogues = defaultdict(list)
    for row in rows:
        labels, words, changes = row["slot-labels"].split(), row["utterance"].split(), Changes()
        if words and len(labels) == len(words):
            for label, run in groupby(zip(labels, words, strict=True), key=lambda pair: pair[0]):
                if label != "O":
                    changes.setdefault(label, []).append(" ".join(word for _, word in run))
            dialogues[row["conversationId"]].append(Exchange("", " ".join(words), changes))
    return list(dialogues.values())


def read_tagged(path: str) -> dict[str, list[Exchange]]:
    """Return single texts with their entities, by intent."""
    texts = defaultdict(list)
    for record in todkit.load_dialogues(corpus_path(path)):
        message = record["messages"][0]
        changes = {each["entity"]: [_UNTIDY_END.sub("", each["value"])] for each in message.get("entities", [])}
        texts[message.get("intent", "")].append(Exchange("", message["content"], changes))
    return texts


def _opening(record: Record) -> str:
    return plain_name(record["messages"][0]["content"])


def read_unlabelled() -> list[Record]:
    """Return freely written dialogues. MultiWOZ took some from WOZ, so none may open as a held-out one does."""
    held_out = {_opening(each) for path in HELD_OUT for each in todkit.load_dialogues(corpus_path(path))}
    multiwoz, taskmaster = (todkit.load_dialogues(corpus_path(n)) for n in ("multiwoz22/text", "taskmaster/TM-4-2024"))
    return [each for each in (*multiwoz, *taskmaster) if _opening(each) not in held_out]


def read_small_talk() -> Iterator[str]:
    """Yield sentences about films, sport and science. No benchmark here takes its test set from them."""
    for record in todkit.load_dialogues(corpus_path("persona-topicalchat")):
        for turn in record["messages"]:
            yield from (each for each in re.split(r"(?<=[.!?])\s+", turn["content"]) if each.count(" ") > 2)
