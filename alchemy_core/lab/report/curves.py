"""Joining test splits into one curve by depth, by length or by a tag."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from statistics import fmean

from alchemy_core.lab.report.dimensions import Dimension, grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import Measurement
from alchemy_core.lab.results.columns import tag_of
from alchemy_core.spec import flattened
from alchemy_core.utils.wording import listing

_RANGES = {"by_depth": "chains.depth", "by_length": "elements.length"}


def joined(rows: Sequence[Measurement], labels: Labels) -> tuple[list[Measurement], Dimension]:
    """One row for each curve, seed and value, and the curve that a row is on. A validation split is on none."""
    rows = [row for row in rows if not row.outcome.is_validation] or rows
    curve_of = _curves(rows)
    alike = grouped(rows, lambda row: (curve_of[row.outcome.split], row.outcome.variant, row.outcome.seed, row.group))
    curve = Dimension("", lambda row: listing(map(labels.split, curve_of[row.outcome.split]), 3))
    return [_pooled(same) for same in alike.values()], curve


def _curves(rows: Sequence[Measurement]) -> dict[str, tuple[str, ...]]:
    """Splits join where they share no value, or differ only in its range. The most alike join first."""
    splits = grouped(rows, lambda row: row.outcome.split)
    places = {name: {(row.outcome.variant, row.group) for row in own} for name, own in splits.items()}
    settings = {name: _other_settings(own) for name, own in splits.items()}
    curves: dict[str, tuple[str, ...]] = {name: (name,) for name in splits}
    for first, second in sorted(combinations(splits, 2), key=lambda pair: len(settings[pair[0]] ^ settings[pair[1]])):
        pairs = product(curves[first], curves[second])
        if first not in curves[second] and all(
            settings[a] == settings[b] or not places[a] & places[b] for a, b in pairs
        ):
            both = tuple(name for name in splits if name in (*curves[first], *curves[second]))
            curves |= dict.fromkeys(both, both)
    return curves


def _other_settings(rows: Sequence[Measurement]) -> set[tuple[str, str, str]]:
    """Those of one split in each variant, apart from its size and the key that gives its range."""
    grouping = rows[0].figure
    ranged = _RANGES.get(grouping, f"task.{tag_of(grouping)}")
    return {
        (outcome.variant, key, repr(value))
        for outcome in {row.outcome.variant: row.outcome for row in rows}.values()
        for key, value in flattened(outcome.spec.document["splits"][outcome.split]).items()
        if key not in ("size", ranged)
    }


def _pooled(rows: Sequence[Measurement]) -> Measurement:
    if len(rows) == 1:
        return rows[0]
    sizes = [row.size for row in rows if row.size]
    records = [size.records for size in sizes]
    # The splits may have the same problems, so the interval goes by the largest.
    size = max(sizes)._replace(records=sum(records))
    baseline = max((row.baseline for row in rows), key=lambda baseline: baseline.share if baseline else 0)
    return replace(rows[0], value=fmean([row.value for row in rows], records), size=size, baseline=baseline)
