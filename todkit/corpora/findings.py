"""What reading a source found, left out and guessed."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..dialogue import Json
from ..errors import DataError, printable

logger = logging.getLogger(__name__)

_SHOWN = 10
# Code and settings, in which nobody expects dialogues. `todkit inspect` still lists them.
_PROJECT_FILE = re.compile(
    r".*\.(pyc?|ipynb|[jt]sx?|sh|bat|css|toml|lock|cfg|ini|env|png|jpe?g|gif|svg|ico)"
    r"|(dockerfile|makefile|procfile|readme|licen[cs]e|changelog|contributing)([-.][a-z]{2})?(\.md|\.rst|\.txt)?"
    r"|dockerfile\.\w+|requirements[\w-]*\.txt"
    r"|(config|credentials|endpoints|domain|rules|docker-compose)[\w.-]*\.ya?ml|package(-lock)?\.json",
    re.IGNORECASE,
)


def short_list(names: Iterable[str]) -> str:
    """The first distinct names and a count of the rest, for a message."""
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _SHOWN
    return printable(", ".join(distinct[:_SHOWN])) + (f" and {rest} more" if rest > 0 else "")


@dataclass
class Findings:
    """It is complete once the source's last record has been read."""

    formats: dict[str, int] = field(default_factory=Counter)  # the number of files in each
    passed_over: list[str] = field(default_factory=list)  # the names of files of no use
    counts: dict[str, int] = field(default_factory=Counter)  # of what was left out, by reason
    first: dict[str, str] = field(default_factory=dict)  # the first place of each reason
    notes: list[str] = field(default_factory=list)  # guesses that the user should check
    synonyms: dict[str, dict[str, str]] = field(default_factory=dict)  # that the files list, by kind of entity
    entity_rules: dict[str, dict[str, str]] = field(default_factory=dict)  # lookups, patterns and types, likewise

    def skip(self, reason: str, place: str, count: int = 1) -> None:
        """`reason` is a plural noun phrase, such as "tool calls"."""
        reason = printable(reason)
        self.counts[reason] += count
        self.first.setdefault(reason, printable(place))

    @property
    def skipped(self) -> list[dict[str, Json]]:
        return [{"what": what, "count": count, "first": self.first[what]} for what, count in self.counts.items()]

    @contextmanager
    def renaming(self, rename: Callable[[str], str]) -> Iterator[None]:
        """Name temporary files as the user knows them, in what is found and in an error."""
        try:
            yield
        except DataError as error:
            raise type(error)(rename(str(error))) from None
        self.notes = list(map(rename, self.notes))
        self.first = {reason: rename(place) for reason, place in self.first.items()}

    def warn(self, source: object, wanted: str = "dialogues") -> None:
        if names := [name for name in self.passed_over if not _PROJECT_FILE.fullmatch(name.partition(" (in ")[0])]:
            logger.warning("%s: found no %s in %s.", source, wanted, short_list(names))
        if len(self.formats) > 1:
            logger.warning("%s: read files in several formats: %s.", source, ", ".join(self.formats))
        for note in self.notes[:_SHOWN]:
            logger.warning("%s", note)
        if len(self.notes) > _SHOWN:
            logger.warning("`todkit inspect` shows %d more such notes.", len(self.notes) - _SHOWN)
        for what, count in self.counts.items():
            logger.warning("%s: left out %d %s. The first: %s", source, count, what, self.first[what])
