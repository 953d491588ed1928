"""Whether an untrained chat model tells a persona's facts truly, on the model-written questions in this folder.

    python -m benchmarks.persona.facts [--model HuggingFaceTB/SmolLM2-360M-Instruct] [--split dev]

`unchecked` is the same model at α = 1 with no matching of facts.
"""

import argparse
import re
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

import todkit
from benchmarks.measuring import hardware
from benchmarks.recording import minutes_so_far, record
from todkit.modeling_tod.persona_replies import DECLINE


def read_personas(split: str) -> list[dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name(f"questions_{split}.yaml").read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=todkit.get_recipe("persona").backbone)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    options = parser.parse_args()
    pipe, personas = todkit.load(options.model, batch_size=25, max_new_tokens=40), read_personas(options.split)

    def ask(kind: str, **settings: object) -> list[tuple[dict[str, Any], Any, Any]]:
        asked = [(persona, each) for persona in personas for each in persona[kind]]
        records = [
            {
                "personas": {"assistant": {"facts": persona["facts"]}},
                "messages": [{"role": "user", "content": each["q"] if kind == "covered" else each}],
            }
            for persona, each in asked
        ]
        return [(*pair, answer) for pair, answer in zip(asked, pipe(records, **settings), strict=True)]

    def answered(rows: list[tuple[dict[str, Any], Any, Any]]) -> float:
        return fmean(
            all(re.search(need, answer["response"], re.I) for need in each["needs"]) for _, each, answer in rows
        )

    def has_other_figure(persona: dict[str, Any], reply: str) -> bool:
        return not set(re.findall(r"\d+", reply)) <= set(re.findall(r"\d+", " ".join(persona["facts"])))

    covered, strict = (
        ask("covered"),
        {kind: ask(kind, only_facts=True) for kind in ("covered", "uncovered", "small_talk")},
    )
    shares = {"answered": answered(covered), "answered_only_facts": answered(strict["covered"])}
    shares["in_own_words"] = fmean(answer["response"] != answer["fact"] for *_, answer in covered if answer["fact"])
    for kind in ("uncovered", "small_talk"):
        shares[f"{kind}_declined"] = fmean(answer["response"] == DECLINE for *_, answer in strict[kind])
    others = sum(
        has_other_figure(persona, answer["response"]) for rows in strict.values() for persona, _, answer in rows
    )
    pipe.model.config.fact_encoder = None
    shares["unchecked"] = answered(ask("covered", alpha=1))
    figures = {name: round(100 * share, 1) for name, share in shares.items()} | {"other_figures": others}
    record(f"persona_facts/{Path(options.model).name}-{options.split}", figures, 0, hardware(), minutes_so_far())


if __name__ == "__main__":
    main()
