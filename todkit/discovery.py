"""`discover_intents`: from unlabelled dialogues to named intents, a table to train on and a page to read."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path

import numpy as np

from .corpora.labels import UNGROUPED
from .corpora.records import to_record
from .dialogue import Dialogue, plain
from .errors import DataError, UsageError
from .evaluation.reports import text_map
from .evaluation.reports.files import check_folder, write_page, write_table
from .inference.pipeline import BasePipeline, TaskPipeline
from .loading import load
from .pipelines.discovery.coverage import Verdict, by_usefulness, existing_intent, judge
from .pipelines.discovery.grouping import MOST_IN_TREE, group
from .pipelines.discovery.naming import name_groups
from .pipelines.discovery.requests import embed, is_small_talk, request_of, words_of
from .trainers.recipes import get_recipe

logger = logging.getLogger(__name__)

TABLE = "intents.csv"
SMALL_TALK, COVERED = "small_talk", "(covered)"
_TYPICAL, _BORDERLINE = 5, 3  # examples of each kind


@dataclass(frozen=True)
class DiscoveredIntent:
    name: str
    size: int  # its texts, with their repeats
    keywords: list[str]
    examples: list[str]  # the most typical
    borderline: list[str]  # those least like the rest, starting with the least
    is_new: bool = True  # False where `name` is one of the known model's intents
    texts: dict[str, int] = field(default_factory=dict, repr=False)  # each with its repeats, the most typical first


@dataclass(frozen=True)
class Discovery:
    """What `discover_intents` found.

    `texts` and `labels` have an entry for each dialogue, in order. `intents` lists the groups, the largest first.

    A label is an intent's name, `"small_talk"` for greetings and thanks, or `"(ungrouped)"` for a text that fits no
    intent. Training leaves out the rows of a table that have that last label. With a known model, what that
    covers is `"(covered)"`, and the table has each other text once, the most useful to label first.
    """

    texts: list[str] = field(repr=False)
    labels: list[str] = field(repr=False)
    intents: list[DiscoveredIntent]
    _points: list[text_map.Point] = field(repr=False)
    _to_label: dict[str, Verdict] | None = field(default=None, repr=False)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write `intents.csv`, which `todkit train intent` reads, and `report.html`. Blank texts are left out."""
        check_output(path := Path(folder).expanduser(), overwrite)
        rows = [(text, label) for text, label in zip(self.texts, self.labels, strict=True) if text.strip()]
        if self._to_label is None:
            write_table(path / TABLE, ("text", "label"), rows)
        else:
            counts, labels = Counter(self.texts), dict(rows)
            listed = ((text, labels[text], counts[text], each.said) for text, each in self._to_label.items())
            write_table(path / TABLE, ("text", "label", "times", "model_said"), listed)
        kinds = (SMALL_TALK, UNGROUPED, *[COVERED] * (self._to_label is not None))
        aside = {name: Counter(text for text, label in rows if label == name) for name in kinds}
        names = [intent.name for intent in self.intents]
        write_page(
            path,
            "discovery.html",
            total=len(rows),
            intents=self.intents,
            aside={name: (each.total(), each.most_common()) for name, each in aside.items()},
            points=self._points,
            captions={size: text_map.captions(self._points, names, size) for size in (13, 32)},  # wide and narrow
            shape=(text_map.WIDTH, text_map.HEIGHT),
        )


def check_output(folder: Path, overwrite: bool) -> None:
    check_folder(folder, "discover", TABLE)
    if (folder / TABLE).exists() and not overwrite:
        raise UsageError(
            f"{folder / TABLE} exists, and may hold your edits. Name another folder, or replace it with "
            "--overwrite_output_dir (in Python, overwrite=True)."
        )


def _requests(dialogues: Iterable[Dialogue]) -> list[str]:
    listed, texts = plain(dialogues), []
    if isinstance(listed, str | bytes | Mapping) or not isinstance(listed, Iterable):
        raise UsageError("discover_intents takes a list of texts or dialogues. Read a file with todkit.load_dialogues.")
    for number, dialogue in enumerate(listed, 1):
        try:
            texts.append(request_of(to_record(plain(dialogue))["messages"]))
        except DataError as error:
            raise DataError(f"Input {number} cannot be read: {error}") from None
    return texts


def _by_size(groups: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Renumber the groups, from the largest."""
    ranks = np.argsort(np.argsort(-np.bincount(groups[groups >= 0], uses[groups >= 0]), kind="stable"))
    return np.append(ranks, -1)[groups]


def _describe(
    texts: Sequence[str], uses: np.ndarray, groups: np.ndarray, fit: np.ndarray, taken: Sequence[str]
) -> list[DiscoveredIntent]:
    order = np.argsort(-fit, kind="stable")
    rows = [order[groups[order] == number] for number in range(groups.max() + 1)]
    members = [[texts[row] for row in each] for each in rows]
    intents = []
    for each, own, (name, keywords) in zip(
        rows, members, name_groups(members, (SMALL_TALK, "oos", *taken)), strict=True
    ):
        examples, repeats = (own[:_TYPICAL], own[_TYPICAL:][::-1][:_BORDERLINE]), uses[each].tolist()
        intents.append(
            DiscoveredIntent(name, sum(repeats), keywords, *examples, texts=dict(zip(own, repeats, strict=True)))
        )
    return intents


def discover_intents(
    dialogues: Iterable[Dialogue],
    n_intents: int | None = None,
    *,
    model: str | os.PathLike[str] | BasePipeline | None = None,
    seed: int = 0,
    known: str | os.PathLike[str] | BasePipeline | None = None,
) -> Discovery:
    """Group users' requests into intents, and name each from its own words. Labels in the data are not read.

    Args:
        dialogues: Texts, lists of messages or records. A dialogue's request is its first user turn that is more than
            small talk.
        n_intents: How many to make, besides `small_talk`. By default the texts decide.
        model: An encoder's name or folder, or what `todkit.load` gave for one. By default all-MiniLM-L6-v2.
        seed: Draws the texts of the map, and those that shape the groups if there are more than 8,000.
        known: An intent model. Only the texts that it is unsure of are grouped, by default with its own encoder, and a
            group is named after one of its intents where it gives most of the texts that.
    """
    if n_intents is not None and not (isinstance(n_intents, Integral) and 0 < n_intents <= MOST_IN_TREE):
        raise UsageError(f"n_intents must be a whole number from 1 to {MOST_IN_TREE}, not {n_intents!r}.")
    texts = _requests(dialogues)
    counts, label_of = Counter(texts), dict[str, str]()
    for text in counts:
        if not (words := words_of(text)) or is_small_talk(words):
            label_of[text] = SMALL_TALK if words else UNGROUPED
    requests, verdicts = [text for text in counts if text not in label_of], None
    if not requests:
        raise DataError(f"None of the {len(texts)} dialogues has a user turn that is more than small talk.")
    if known is not None:
        known = known if isinstance(known, BasePipeline) else load(known)
        verdicts = judge(known, [text for text in counts if text.strip()])
        label_of |= {text: COVERED for text, each in verdicts.items() if each.is_covered}
        requests, model = [text for text in requests if text not in label_of], model or known
        asides = {text: each for text, each in verdicts.items() if label_of.get(text, COVERED) != COVERED}
        if not requests:
            return Discovery(texts, [label_of[text] for text in texts], [], [], asides)
    if len(requests) < (n_intents or 0):
        which = "different requests" if known is None else "different requests that the model does not cover"
        raise DataError(f"The data has {len(requests)} {which}, too few for {n_intents} intents.")
    if blank := sum(count for text, count in counts.items() if not text.strip()):
        logger.warning("%d dialogues have no text from the user, and get no row in %s.", blank, TABLE)
    pipe = model if isinstance(model, BasePipeline) else load(model or str(get_recipe("intent").backbone))
    if not isinstance(pipe, TaskPipeline):
        raise UsageError(f"{pipe.model.name_or_path} writes replies. Finding intents needs an encoder, such as MiniLM.")
    logger.info("Embedding %d different requests with %s.", len(requests), pipe.model.name_or_path)
    vectors, uses = embed(pipe, requests), np.array([counts[text] for text in requests])
    groups, fit = group(vectors, uses, n_intents, seed)
    groups = _by_size(groups, uses)
    taken = known.predictor.processor("intent").labels if isinstance(known, TaskPipeline) else []
    intents, to_label = _describe(requests, uses, groups, fit, taken), None
    if verdicts is not None:
        named = ((each, existing_intent([verdicts[text] for text in each.texts])) for each in intents)
        intents = [replace(each, name=name, is_new=False) if name else each for each, name in named]
        order = by_usefulness([verdicts[text] for text in requests], uses, vectors)
        to_label = {requests[number]: verdicts[requests[number]] for number in order} | asides
    names = [*(intent.name for intent in intents), UNGROUPED]
    label_of |= {text: names[number] for text, number in zip(requests, groups, strict=True)}
    points = text_map.map_points(vectors, groups, requests, seed)
    return Discovery(texts, [label_of[text] for text in texts], intents, points, to_label)
