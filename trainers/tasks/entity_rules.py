"""Give a model the lookups, patterns and types that its data and its arguments name."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from ...configuration.synonyms import tidy_synonyms, with_own_values
from ...corpora.entities import are_spans
from ...corpora.findings import short_list
from ...dialogue import Record, intents_of
from ...errors import UsageError
from ...inference.entities.lookup_table import LookupTable
from ..job_trainer import JobTrainer
from ..lora import plain_model

logger = logging.getLogger(__name__)

_MAX_CHECKED_TEXTS = 10_000


def _ordinary_words(lookups: Mapping[str, list[str]], records: Sequence[Record]) -> set[str]:
    """Return the entries that the data mostly leaves unmarked, such as the name "Will", of kinds that it does mark."""
    table, votes, kinds = LookupTable(lookups), Counter[tuple[str, str]](), set[str]()
    messages = (each for record in records for each in record["messages"] if are_spans(each.get("entities")))
    for message in islice(messages, _MAX_CHECKED_TEXTS):
        kinds.update(each["entity"] for each in message["entities"])
        for match in table.find(message["content"], ()):
            is_marked = any(each["start"] < match.end and match.start < each["end"] for each in message["entities"])
            votes[match.kind, match.entry] += 1 if is_marked else -1
    return {entry for (kind, entry), count in votes.items() if count < -1 and kind in kinds and " " not in entry}


def learn_rules(trainer: JobTrainer, records: Sequence[Record]) -> None:
    model, args, given = plain_model(trainer.model), trainer.args, defaultdict[str, dict[str, list[str]]](dict)
    rules, tagger = model.rules, model.processors.get("entities")
    intents = {name for record in records for each in record["messages"] for name in intents_of(each)}
    for kind, own in trainer.splits.entity_rules.items():
        # Rasa also names a list or a pattern after the intent that it hints at.
        for text, rule in own.items() if kind not in intents or kind in getattr(tagger, "kinds", ()) else ():
            given[rule].setdefault(kind, []).append(text)
    if ordinary := given["lookup"] and _ordinary_words(given["lookup"], records):
        logger.info(
            "The examples have these entries as ordinary words, so context decides: %s.", short_list(sorted(ordinary))
        )
    rules.add_lookups(
        {kind: [each for each in own if each not in (ordinary or ())] for kind, own in given["lookup"].items()}
    )
    for kind, pattern in ((kind, pattern) for kind, own in given["pattern"].items() for pattern in own):
        try:
            rules.add_patterns({kind: pattern})
        except UsageError as error:
            logger.warning("Left out a pattern of %r. %s", kind, error)
    rules.add_types({kind: own[-1] for kind, own in given["type"].items()} | (args.types or {}))
    listed = rules.builtins | {name: kind for kind, own in given["builtin"].items() for name in own}
    rules.builtins = listed if args.builtins is None else rules.builtins_of(args.builtins)
    if not tagger and (rules.lookups or rules.patterns):
        rules.synonyms = with_own_values(tidy_synonyms(rules.synonyms, trainer.splits.synonyms))
    tracker = model.processors.get("dst")
    known = {
        *getattr(tagger, "kinds", ()),
        *rules.lookups,
        *rules.patterns,
        *(tracker.ontology.slots if tracker else ()),
    }
    if unknown := (args.types or {}).keys() - known:
        raise UsageError(
            f"types names {min(unknown)!r}, which is no kind of entity or slot. They are: {short_list(sorted(known))}."
        )
