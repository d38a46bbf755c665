"""The ways in which rows of the long table differ. Each can be an axis, the colours, the panels or a column."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import Measurement
from alchemy_core.lab.results.columns import number_in

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Dimension:
    title: str
    text: Callable[[Measurement], str]
    number: Callable[[Measurement], float | None] = lambda _: None
    """Where a row lies on an axis."""
    heading: Callable[[Measurement], str] | None = None
    """Above a panel, where the text alone would not say what it is."""

    def count(self, rows: Iterable[Measurement]) -> int:
        return len(set(map(self.text, rows)))


def by_keys(labels: Labels) -> list[Dimension]:
    """One for each swept key that `select` does not choose."""
    return [_by_key(labels, key) for key in labels.keys]


def by_selected(labels: Labels) -> list[Dimension]:
    return [_by_key(labels, key) for key in labels.selected]


def _by_key(labels: Labels, key: str) -> Dimension:
    return Dimension(
        labels.key(key),
        lambda row: labels.value(row.outcome, key),
        lambda row: labels.number(row.outcome, key),
        lambda row: labels.setting(row.outcome, key),
    )


def by_split(labels: Labels) -> Dimension:
    return Dimension("", lambda row: labels.split(row.outcome.split))


def by_intervention(labels: Labels) -> Dimension:
    return Dimension("", lambda row: labels.figure(row.intervention))


def by_figure(labels: Labels) -> Dimension:
    return Dimension("", lambda row: labels.figure(row.figure))


def by_place(title: str) -> Dimension:
    """The k, step or layer."""
    return Dimension(title, lambda row: f"{row.at:,}", lambda row: row.at)


def by_group(labels: Labels, grouping: str) -> Dimension:
    """The depth, length or value of a tag."""
    return Dimension(labels.grouping(grouping), lambda row: row.group, lambda row: number_in(row.group))


PROBED_STEP = Dimension("Step", lambda row: row.step, lambda row: number_in(row.step) or math.inf)


def texts(dimensions: Sequence[Dimension], row: Measurement) -> tuple[str, ...]:
    return tuple(dimension.text(row) for dimension in dimensions)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
