"""The ways in which rows of the long table differ. Each can be an axis, the colours, the panels or a column."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from alchemy_core.lab.planning.swept_values import number_in
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import Measurement

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Dimension:
    """One way in which rows differ, such as a swept key or the split."""

    title: str
    text: Callable[[Measurement], str]
    """A row's value, in words."""
    number: Callable[[Measurement], float | None] = lambda _: None
    """Where a row lies on an axis."""
    heading: Callable[[Measurement], str] | None = None
    """What stands above a row's panel, where its text alone would not say what it is."""
    tells_variants_apart: bool = False
    """Whether the shown variants differ in it, though some rows may not."""

    def count(self, rows: Iterable[Measurement]) -> int:
        """How many different values these rows have."""
        return len(set(map(self.text, rows)))


def by_keys(labels: Labels) -> list[Dimension]:
    """A dimension for each swept key that `select` does not choose."""
    return [_by_key(labels, key) for key in labels.keys]


def by_selected(labels: Labels) -> list[Dimension]:
    """A dimension for each swept key that `select` chooses."""
    return [_by_key(labels, key) for key in labels.selected]


def _by_key(labels: Labels, key: str) -> Dimension:
    return Dimension(
        title=labels.key(key),
        text=lambda row: labels.value(row.result, key),
        number=lambda row: labels.number(row.result, key),
        heading=lambda row: labels.setting(row.result, key),
        tells_variants_apart=labels.value_count(key) > 1,
    )


def by_split(labels: Labels) -> Dimension:
    return Dimension("", lambda row: labels.split(row.result.split))


def by_stage(labels: Labels) -> Dimension:
    return Dimension("Stage", lambda row: labels.numbered_stage(row.result))


def by_intervention(labels: Labels) -> Dimension:
    return Dimension("", lambda row: labels.figure(row.intervention))


def by_figure(labels: Labels) -> Dimension:
    return Dimension("", lambda row: labels.figure(row.figure))


def by_place(title: str) -> Dimension:
    """The dimension of the k, the step or the layer."""
    return Dimension(title, lambda row: f"{row.at:,}", lambda row: row.at)


def by_group(labels: Labels, grouping: str) -> Dimension:
    """The dimension of the depth, the length or a tag."""
    return Dimension(labels.grouping(grouping), lambda row: row.group, lambda row: number_in(row.group))


def by_probed(labels: Labels) -> Dimension:
    """What a probe reads. The answer and the tags come after the steps."""
    return Dimension("Step", lambda row: labels.probed(row.step), _probed_place)


def _probed_place(row: Measurement) -> float:
    return number_in(row.step) or (sys.maxsize if row.step == "answer" else math.inf)


def texts(dimensions: Sequence[Dimension], row: Measurement) -> tuple[str, ...]:
    """A row's value in each of these dimensions."""
    return tuple(dimension.text(row) for dimension in dimensions)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by their keys, which keep the order in which they first appear."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
