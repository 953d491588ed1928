"""Measure the persona rule against KvPI's human labels, and its hit rates on four persona corpora.

The variants were compared on the first half of KvPI's rows, so the second half is the one to quote. Figures are
percentages.
"""

import argparse
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.measuring import corpus_path, hardware
from benchmarks.recording import minutes_so_far, record
from todkit.corpora.io.files import DataFile
from todkit.corpora.loading import read_source
from todkit.corpora.records import Record
from todkit.evaluation.persona_rule import shows_persona

Persona = dict[str, Any]
Rule = Callable[[str, Persona], bool]

# KvPI's own scoring script names the labels in another order, which its rows do not bear out.
LABELS = {"1": "entailed", "0": "irrelevant", "2": "contradicted"}
GENDER_CHARACTERS = {"男": "男哥弟爷叔", "女": "女姐妹娘"}


def bare_words(reply: str, persona: Persona) -> bool:
    """The starting point: a gender character counts wherever it stands."""
    has_gender = any(character in reply for character in GENDER_CHARACTERS[persona["gender"]])
    return has_gender or shows_persona(reply, persona | {"gender": None})


def in_clauses(rule: Rule, keep: Callable[[str], Any]) -> Rule:
    return lambda reply, persona: any(
        rule(clause, persona) for clause in re.split("[，。！？,.!?~～；…]", reply) if keep(clause)
    )


RULES: dict[str, Rule] = {
    "always true": lambda reply, persona: True,
    "bare words": bare_words,
    "bare words, first person needed": lambda reply, persona: (
        bool(re.search("[我俺咱]|本人", reply)) and bare_words(reply, persona)
    ),
    "bare words, no negated clauses": in_clauses(bare_words, lambda clause: not re.search("不是|不在|没", clause)),
    "bare words, no clauses on others": in_clauses(
        bare_words, lambda clause: "我" in clause or not re.search("[你您他她]", clause)
    ),
    "shows_persona": shows_persona,
}


def read_kvpi(path: str) -> list[tuple[str, Persona, str]]:
    rows = []
    for line in DataFile(Path(path)).lines():
        pair, label, _, profile, *_ = line.split("\t")  # the profile in the first column is not always quoted
        values = map(str.strip, re.split("星座|地点|性别", profile)[1:])
        persona = dict(zip(("constellation", "location", "gender"), values, strict=True))
        rows.append((pair.partition("<SEP>")[2].strip(), persona, LABELS[label]))
    return rows


def percent(hits: Sequence[bool]) -> float:
    return round(100 * sum(hits) / max(len(hits), 1), 1)


def against_labels(rule: Rule, rows: list[tuple[str, Persona, str]]) -> dict[str, float]:
    """Precision, recall and F1 for "entailed", and how often the rule fires on each label."""
    hits = {name: [rule(reply, persona) for reply, persona, label in rows if label == name] for name in LABELS.values()}
    right, fired = sum(hits["entailed"]), sum(map(sum, hits.values()))
    return {
        "precision": round(100 * right / max(fired, 1), 1),
        "recall": percent(hits["entailed"]),
        "f1": round(200 * right / (fired + len(hits["entailed"])), 1),
    } | {name: percent(found) for name, found in hits.items()}


def replies(records: list[Record], turns: slice) -> list[tuple[str, Persona]]:
    return [
        (message["content"], dict((each["personas"] or {}).get(message.get("speaker", message["role"])) or {}))
        for each in records
        for message in each["messages"][turns]
    ]


def hit_rates(pairs: list[tuple[str, Persona]]) -> dict[str, float]:
    """Chance is the rate against the persona of a reply drawn at random, over at least 20,000 draws."""
    dice = random.Random(0)
    repeated = pairs * (20_000 // len(pairs) + 1)
    return {
        "replies": len(pairs),
        "own": percent([shows_persona(reply, persona) for reply, persona in pairs]),
        "chance": percent([shows_persona(reply, dice.choice(pairs)[1]) for reply, _ in repeated]),
    }


def show(title: str, table: dict[str, dict[str, float]]) -> None:
    print(f"{title:36}" + "".join(f"{column:>13}" for column in next(iter(table.values()))))
    for name, row in table.items():
        print(f"{name:36}" + "".join(f"{value:>13}" for value in row.values()))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of corpora (default: TODKIT_DATA)")
    folder = parser.parse_args().data

    def path(relative: str) -> str:
        return str(Path(folder, relative)) if folder else corpus_path(relative)

    rows = read_kvpi(path("persona-kvpi/KvPI_test.txt.xz"))
    results = {}
    for half, part in {"first": rows[: len(rows) // 2], "second": rows[len(rows) // 2 :]}.items():
        table = results[f"kvpi_{half}_half"] = {name: against_labels(rule, part) for name, rule in RULES.items()}
        show(f"KvPI, {half} half ({len(part)} rows)", table)

    corpora = {
        "ConvAI2 valid, second speaker": ("persona-convai2/valid_self_original_no_cands.txt.xz", slice(1, None, 2)),
        "Synthetic-Persona-Chat valid": ("persona-spc/Synthetic-Persona-Chat_valid.csv.xz", slice(None)),
        "Synthetic-Persona-Chat test": ("persona-spc/Synthetic-Persona-Chat_test.csv.xz", slice(None)),
        "PersonalDialog biased": ("persona-personaldialog/test_data_biased.json.xz", slice(-1, None)),
        "RealPersonaChat": ("persona-realpersonachat/real_persona_chat.tar.xz", slice(1, None)),
    }
    pairs = {name: replies(read_source(path(relative)), turns) for name, (relative, turns) in corpora.items()}
    pairs["RealPersonaChat, facts alone"] = [(reply, {"facts": p["facts"]}) for reply, p in pairs["RealPersonaChat"]]
    results["hit_rates"] = {name: hit_rates(found) for name, found in pairs.items()}
    show("Hit rates", results["hit_rates"])
    record("persona_rule/kvpi", results, 0, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
