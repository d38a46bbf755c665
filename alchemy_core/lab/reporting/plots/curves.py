"""Joining test splits into one curve by depth, by length or by a tag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from statistics import fmean
from typing import TypeAlias

from alchemy_core.lab.reporting.dimensions import Dimension, grouped
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import Measurement, without_validation
from alchemy_core.lab.results.columns import grouped_by
from alchemy_core.utils.plain_data import flattened
from alchemy_core.utils.wording import listing

_RANGE_KEYS = {"by_depth": "chains.depth", "by_length": "elements.length"}

Curve: TypeAlias = tuple[str, ...]
"""The names of the splits that are drawn as one."""


def join_splits(rows: Sequence[Measurement], labels: Labels) -> tuple[list[Measurement], Dimension]:
    """One row for each curve, seed and value, and the dimension of the curves. A validation split is on none."""
    rows = without_validation(rows)
    curve_of = _curves(rows)

    def point_of(row: Measurement) -> tuple[object, ...]:
        return curve_of[row.result.split], row.result.variant.name, row.result.seed, row.group

    def curve_name(row: Measurement) -> str:
        return listing(map(labels.split, curve_of[row.result.split]), 3)

    pooled = [_pooled(same_point) for same_point in grouped(rows, point_of).values()]
    return pooled, Dimension("", curve_name)


@dataclass(frozen=True)
class _SplitProfile:
    """What decides whether a split may share a curve with another."""

    points: set[tuple[str, str]]
    """Each variant with each value that the split has in it."""
    settings: set[tuple[str, str, str]]
    """Each variant with each key and value of the split, apart from its size and the key that gives its range."""

    @classmethod
    def from_rows(cls, rows: Sequence[Measurement]) -> "_SplitProfile":
        grouping = rows[0].figure
        range_key = _RANGE_KEYS.get(grouping, f"task.{grouped_by(grouping)}")

        settings = set()
        split = rows[0].result.split
        for variant in {row.result.variant for row in rows}:
            keys = variant.splits.get(split) or {"name": split}  # splits whose settings are not known are not alike
            for key, value in flattened(keys).items():
                if key not in ("size", range_key):
                    settings.add((variant.name, key, repr(value)))
        return cls({(row.result.variant.name, row.group) for row in rows}, settings)

    def may_join(self, other: "_SplitProfile") -> bool:
        """Whether the two share no value, or differ only in their range."""
        return self.points.isdisjoint(other.points) or self.settings == other.settings


def _curves(rows: Sequence[Measurement]) -> dict[str, Curve]:
    """The curve that each split is on. The splits that are most alike join first."""
    by_split = grouped(rows, lambda row: row.result.split)
    profiles = {name: _SplitProfile.from_rows(of_split) for name, of_split in by_split.items()}

    def differing_settings(pair: tuple[str, str]) -> int:
        first, second = pair
        return len(profiles[first].settings ^ profiles[second].settings)

    curves: dict[str, Curve] = {name: (name,) for name in profiles}
    for first, second in sorted(combinations(profiles, 2), key=differing_settings):
        if first in curves[second]:
            continue
        if all(profiles[one].may_join(profiles[other]) for one, other in product(curves[first], curves[second])):
            members = curves[first] + curves[second]
            joined = tuple(name for name in profiles if name in members)
            curves |= dict.fromkeys(joined, joined)
    return curves


def _pooled(rows: Sequence[Measurement]) -> Measurement:
    """The rows of several splits at one point, as one."""
    if len(rows) == 1:
        return rows[0]

    sizes = [row.size for row in rows if row.size]
    records = [size.records for size in sizes]
    mean = fmean([row.value for row in rows], weights=records)

    # The splits may have the same problems, so the interval goes by the largest.
    size = max(sizes)._replace(records=sum(records))
    highest_baseline = max((row.baseline for row in rows), key=lambda baseline: baseline.share if baseline else 0)
    outputs = rows[0].outputs and {**rows[0].outputs, "split": [row.result.split for row in rows]}
    return replace(rows[0], value=mean, size=size, baseline=highest_baseline, outputs=outputs)
