"""Turning rows of the long table into a table, and the kinds of column that it can have."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from alchemy_core.evaluate import Estimate
from alchemy_core.lab.reporting.dimensions import Dimension, grouped, texts
from alchemy_core.lab.reporting.estimates import estimate_of_seeds
from alchemy_core.lab.reporting.measurements import Measurement, rows_of
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import percent

ABSENT = "-"
_UNLEARNED = "!"


class FigureColumn(NamedTuple):
    """A column of a table that shows one figure."""

    heading: str
    figure: str
    format_cell: Callable[[Estimate], str]


def pivot(rows: Sequence[Measurement], dimensions: Sequence[Dimension], columns: Sequence[FigureColumn]) -> Table:
    """A table with a line for each combination of the dimensions. A column with no figure at all is left out."""
    rows = rows_of(rows, *(column.figure for column in columns))
    lines = grouped(rows, lambda row: texts(dimensions, row))

    header = [dimension.title for dimension in dimensions]
    table_rows = [list(names) for names in lines]
    has_marks = False
    for column in columns:
        cells = [_cell(column, line) for line in lines.values()]
        if set(cells) == {ABSENT}:
            continue
        header.append(column.heading)
        for table_row, cell in zip(table_rows, cells, strict=True):
            table_row.append(cell)
        has_marks |= any(cell.endswith(_UNLEARNED) for cell in cells)

    notes = [f"{_UNLEARNED} marks a model that did not learn its training records."] if has_marks else []
    return Table(header, table_rows, left=len(dimensions), notes=notes)


def filled_headings(lines: Sequence[Mapping[str, str]]) -> list[str]:
    """The headings under which some line has a cell that is not absent."""
    filled = set()
    for cells in lines:
        filled |= {heading for heading, cell in cells.items() if cell != ABSENT}
    return [heading for heading in lines[0] if heading in filled]


def _cell(column: FigureColumn, line: Sequence[Measurement]) -> str:
    seeds = rows_of(line, column.figure)
    return column.format_cell(estimate_of_seeds(seeds)) if seeds else ABSENT


def mean_column(heading: str, figure: str, format_mean: Callable[[float], str] = percent) -> FigureColumn:
    return FigureColumn(heading, figure, lambda estimate: format_mean(estimate.mean))


def share_column(heading: str, figure: str) -> FigureColumn:
    """A share, which is marked if a model did not learn."""
    return FigureColumn(heading, figure, _marked_share)


def share_with_interval(heading: str, figure: str) -> list[FigureColumn]:
    return [share_column(heading, figure), FigureColumn("95% interval", figure, _interval)]


def baseline_column(figure: str) -> FigureColumn:
    """The highest baseline of a figure, with its name."""
    return FigureColumn("Baseline", figure, _baseline)


def records_column(figure: str) -> FigureColumn:
    """How many records a share is of."""
    return FigureColumn("Records", figure, _records)


def steps_columns(heading: str, figure: str) -> list[FigureColumn]:
    """The steps that the seeds needed. They have a mean only if all learned."""
    return [
        FigureColumn("Seeds that met until", figure, _seeds_with_a_value),
        FigureColumn(heading, figure, _mean_steps),
        FigureColumn("95% interval", figure, _interval_of_steps),
        FigureColumn("By seed", figure, _steps_by_seed),
    ]


def _seeds_with_a_value(estimate: Estimate) -> str:
    seeds = len(estimate.values)
    return f"{seeds - len(estimate.lower_bounds)} of {seeds}"


def _mean_steps(estimate: Estimate) -> str:
    return ABSENT if estimate.lower_bounds else f"{estimate.mean:,.0f}"


def _interval_of_steps(estimate: Estimate) -> str:
    if len(set(estimate.values.values())) == 1:  # the rounding up to a check hides how the seeds differ
        return ABSENT
    return " to ".join(f"{end:,.0f}" for end in estimate.interval or ()) or ABSENT


def _steps_by_seed(estimate: Estimate) -> str:
    if len(estimate.values) == 1 and not estimate.lower_bounds:
        return ABSENT  # it would repeat the mean

    steps = []
    for seed, value in estimate.values.items():
        over = ">" if seed in estimate.lower_bounds else ""
        steps.append(f"{over}{value:,.0f}")
    return "; ".join(steps)


def _marked_share(estimate: Estimate) -> str:
    mark = _UNLEARNED if estimate.unlearned else ""
    return percent(estimate.mean) + mark


def _interval(estimate: Estimate) -> str:
    return " to ".join(map(percent, estimate.interval or ()))


def _baseline(estimate: Estimate) -> str:
    baseline = estimate.baseline
    if baseline is None:
        return ABSENT
    at_least = "\N{GREATER-THAN OR EQUAL TO}" if baseline.is_lower_bound else ""
    return f"{at_least}{percent(baseline.share)} ({baseline.name})"


def _records(estimate: Estimate) -> str:
    size = estimate.size
    assert size
    if size.problems < size.records:
        return f"{size.records:,} ({size.problems:,} distinct)"
    return f"{size.records:,}"
