"""Compare two models' answers to the same turns, and tell whether the newer is worse beyond chance."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import comb
from typing import NamedTuple

from .reports.outcomes import Outcome, Review

_FALSE_ALARMS = 0.05  # the most that an equally good model fails, shared between the two tests


class Change(NamedTuple):
    task: str
    old: Outcome
    new: Outcome

    @property
    def labels(self) -> frozenset[str]:
        """The names that the wrong one of the two answers confuses."""
        wrong = self.old if self.new.is_right else self.new
        return frozenset(label.name for label in wrong.true ^ wrong.predicted)


class Comparison(NamedTuple):
    broken: list[Change]
    mended: list[Change]
    failures: list[str]  # why the newer model is worse


def sign_test(changes: Iterable[Change]) -> float:
    """Return the chance of so many more worsened than bettered dialogues, if each were as likely to go either way."""
    gains = defaultdict[int, int](int)
    for each in changes:
        gains[each.new.dialogue] += 1 if each.new.is_right else -1
    worse, count = sum(gain < 0 for gain in gains.values()), sum(map(bool, gains.values()))
    return sum(comb(count, number) for number in range(worse, count + 1)) / 2**count


def compare(old: Mapping[str, Review], new: Mapping[str, Review]) -> Comparison:
    """Test each shared task as a whole, and each confusion alone: two swapped intents of many hardly move the whole."""
    tasks, every, failures = [task for task in new if task in old], list[Change](), []
    for task in tasks:
        before = {(each.dialogue, each.turn): each for each in old[task].outcomes}
        pairs = ((before.get((each.dialogue, each.turn), each), each) for each in new[task].outcomes)
        changes = [Change(task, first, second) for first, second in pairs if first.is_right != second.is_right]
        level, by_labels = _FALSE_ALARMS / 2 / len(tasks), defaultdict[frozenset[str], list[Change]](list)
        for each in changes:
            by_labels[each.labels].append(each)
        tests = [(task, changes, level)]
        for names, own in by_labels.items():
            tests.append((f"{task}, {' and '.join(sorted(names))}", own, level / len(by_labels)))
        if len(by_labels) == 1:  # the two tests are the same, and the second names the labels
            del tests[0]
        for title, own, bar in tests:
            if (chance := sign_test(own)) < bar:
                mended = sum(each.new.is_right for each in own)
                failures.append(
                    f"{title}: {len(own) - mended} answers broke and {mended} were mended (p = {chance:.2g})."
                )
        every += changes
    return Comparison(
        [each for each in every if each.old.is_right], [each for each in every if each.new.is_right], failures
    )
