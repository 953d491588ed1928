"""Score a tracker on SGD's frames. A frame is one service in one user turn."""

from collections import defaultdict
from pathlib import Path

import todkit
from benchmarks.measuring import corpus_path
from benchmarks.understanding.tasks import Records
from todkit.configuration.ontology import value_key
from todkit.configuration.schema import Schema
from todkit.dialogue import Json, services_of
from todkit.evaluation.state import GoldState, calibration_error, frame_accuracy, is_right
from todkit.evaluation.tasks.state import StateEvaluator


def schema_file(split: str) -> str:
    return str(min(Path(corpus_path(f"sgd/{split}")).glob("schema.json*")))


def services_in(schema: Schema) -> set[str]:
    return {slot["service"] for slot in schema.values()}


def score_frames(model: str, split: str, records: Records) -> dict[str, Json]:
    """Score dialogues of one of SGD's splits, on the services that training had and on the others."""
    pipe, schema = todkit.load(model, batch_size=8), todkit.read_schema(schema_file(split))
    seen = services_in(todkit.read_schema(schema_file("train")))
    slots = {each: {name for name in schema if schema[name]["service"] == each} for each in services_in(schema)}
    frames: dict[str, list[tuple[set[str], GoldState, dict[str, str]]]] = defaultdict(list)
    scores: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for dialogue, answer in zip(
        records, pipe.model.answer(pipe.tokenizer, records, True, schema=schema, details=True), strict=True
    ):
        steps = StateEvaluator(pipe.model.config).find_targets(dialogue)
        for turn in (each for each in answer["turns"] if "state" in each):
            true = steps[turn["turn"]].state
            for service in services_of(dialogue["messages"][turn["turn"]]):
                own = [slot for slot in turn["state"] if slot in slots[service]]
                for kind in ("all", "seen" if service in seen else "unseen"):
                    frames[kind].append((slots[service], true, turn["state"]))
                    scores[kind] += [
                        (turn["slots"][slot]["score"], is_right(turn["state"][slot], true.get(slot, ()), value_key))
                        for slot in own
                    ]
    return {"dialogues": len(records)} | {
        kind: {
            "frames": len(own),
            "exact": round(frame_accuracy(own, str.casefold), 2),
            "any_spelling": round(frame_accuracy(own, value_key), 2),
            "calibration_error": round(calibration_error(scores[kind]), 2),
        }
        for kind, own in frames.items()
    }
