"""Choosing which dimensions of a plot take its colours, and which its panels."""

from collections.abc import Callable, Hashable, Sequence

from alchemy_core.evaluate import Chart, ChartKind
from alchemy_core.lab.reporting.dimensions import Dimension, texts
from alchemy_core.lab.reporting.measurements import Measurement
from alchemy_core.lab.reporting.plots.chart import make_chart


def arrange_chart(
    kind: ChartKind,
    rows: Sequence[Measurement],
    figure_label: str,
    *,
    axis: Dimension,
    keys: Sequence[Dimension],
    others: Sequence[Dimension] = (),
) -> Chart:
    """A chart in which swept keys take the colours, and the other dimensions the panels.

    If only one of the two sides varies, it gives a dimension up to the other side.
    """
    colours = varying(keys, rows)
    panels = list(others)
    varying_panels = varying(others, rows)
    if varying_panels and not colours:
        moved = varying_panels[-1]
        panels.remove(moved)
        colours.append(moved)
    elif len(colours) > 1 and not varying_panels:
        moved = with_fewest_values(colours, rows)
        colours.remove(moved)
        panels.append(moved)
    return make_chart(kind, rows, figure_label, axis=[axis], colours=colours, panels=[*fixed(keys, rows), *panels])


def varying(dimensions: Sequence[Dimension], rows: Sequence[Measurement]) -> list[Dimension]:
    """The dimensions in which these rows have several values."""
    return [dimension for dimension in dimensions if dimension.count(rows) > 1]


def fixed(keys: Sequence[Dimension], rows: Sequence[Measurement]) -> list[Dimension]:
    """The swept keys of which these rows have one value, and the experiment several.

    Given as panels, they make the title, which then says whose figures a plot has.
    """
    return [key for key in keys if key.tells_variants_apart and key.count(rows) == 1]


def with_fewest_values(dimensions: Sequence[Dimension], rows: Sequence[Measurement]) -> Dimension:
    """The dimension in which these rows have the fewest values. Of several, it is the last."""
    return min(reversed(dimensions), key=lambda dimension: dimension.count(rows))


def needed_dimensions(
    dimensions: Sequence[Dimension], rows: Sequence[Measurement], origin: Callable[[Measurement], Hashable]
) -> list[Dimension]:
    """The dimensions without which one seed would have rows of several origins at one place of a plot."""
    origins = [origin(row) for row in rows]
    needed = list(dimensions)
    for dimension in dimensions:
        others = [other for other in needed if other is not dimension]
        places = [(texts(others, row), row.result.seed, row.at, row.group) for row in rows]
        each_place_has_one_origin = len(set(places)) == len(set(zip(places, origins, strict=True)))
        if each_place_has_one_origin:
            needed = others
    return needed


def is_numeric(dimension: Dimension, rows: Sequence[Measurement]) -> bool:
    return all(dimension.number(row) is not None for row in rows)


def spans_an_axis(rows: Sequence[Measurement]) -> bool:
    """Whether the rows are at several values of k, or at several steps."""
    return len({row.at for row in rows}) > 1
