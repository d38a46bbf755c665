"""The long table: a row for each figure of each seed. Every plot and table is a choice of its rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from alchemy_core.evaluate import Baseline, Filters, SampleSize
from alchemy_core.lab.reporting.stored.results import Result


@dataclass(frozen=True)
class Measurement:
    """A row of the long table: the value of one figure in one result."""

    result: Result
    figure: str
    value: float
    size: SampleSize | None = None
    """For a share, what it is of."""
    baseline: Baseline | None = None
    at: int = 0
    """The k, step, position or layer that it belongs to, if any."""
    intervention: str = ""
    group: str = ""
    """The depth, length or value of a tag that it belongs to, if any."""
    step: str = ""
    """What a probe reads: the number of a step, `answer`, or `tags.NAME`."""
    is_lower_bound: bool = False
    """Whether the figure is only known to be above this value."""
    outputs: Filters | None = None
    """The outputs that it counts, of all seeds. None for a figure that counts none, or where they are not kept."""


def rows_of(rows: Iterable[Measurement], *figures: str) -> list[Measurement]:
    """The rows that have one of these figures."""
    return [row for row in rows if row.figure in figures]


def final_rows(rows: Iterable[Measurement]) -> list[Measurement]:
    """The rows after each variant's last stage."""
    return [row for row in rows if row.result.stage.is_last]


def without_validation(rows: Sequence[Measurement]) -> Sequence[Measurement]:
    """The rows of the test splits, or all rows if there are only validation splits."""
    return [row for row in rows if not row.result.is_validation] or rows


def figures_starting_with(prefix: str, rows: Iterable[Measurement]) -> list[str]:
    return list(dict.fromkeys(row.figure for row in rows if row.figure.startswith(prefix)))


def groupings_in(rows: Sequence[Measurement]) -> list[str]:
    """The figures by depth, length or tag that have several values."""
    groups = defaultdict(set)
    for row in rows:
        groups[row.figure].add(row.group)
    return [figure for figure, values in groups.items() if len(values) > 1]
