"""Making a chart: rows of the long table, dealt out to an axis, colours and panels."""

from collections.abc import Sequence

from alchemy_core.evaluate import Chart, ChartKind, Point
from alchemy_core.lab.reporting.dimensions import Dimension, grouped, texts
from alchemy_core.lab.reporting.estimates import estimate_of_seeds
from alchemy_core.lab.reporting.measurements import Measurement


def make_chart(
    kind: ChartKind,
    rows: Sequence[Measurement],
    figure_label: str,
    *,
    axis: Sequence[Dimension],
    colours: Sequence[Dimension] = (),
    panels: Sequence[Dimension] = (),
) -> Chart:
    """Deal rows out to an axis, colours and panels. Rows that agree in all three are the seeds of one point."""
    constant = [dimension for dimension in panels if dimension.count(rows) == 1]
    panels = [dimension for dimension in panels if dimension not in constant]
    for dimension in reversed(panels):
        rows = _brought_together(rows, dimension)

    points = []
    for seeds in grouped(rows, lambda row: texts([*panels, *colours, *axis], row)).values():
        first = seeds[0]
        point = Point(
            panel="\n".join(_headings(panels, first)),
            series="; ".join(texts(colours, first)),
            tick="; ".join(texts(axis, first)),
            estimate=estimate_of_seeds(seeds),
            x=axis[0].number(first) or 0.0,
            trained_on=first.result.stage.trained_on.get(first.figure, {}),
            outputs=next((row.outputs for row in seeds if row.outputs), None),
        )
        points.append(point)

    return Chart(
        kind,
        points,
        figure_label,
        axis_label=_joined_titles(axis),
        series_label=_joined_titles(colours),
        title=", ".join(_headings(constant, rows[0])),  # what all panels would say
        columns=panels[-1].count(rows) if len(panels) > 1 else None,
    )


def _brought_together(rows: Sequence[Measurement], dimension: Dimension) -> list[Measurement]:
    """The rows, reordered so that those with one value follow each other."""
    ordered = []
    for alike in grouped(rows, dimension.text).values():
        ordered += alike
    return ordered


def _headings(dimensions: Sequence[Dimension], row: Measurement) -> list[str]:
    return [dimension.heading(row) if dimension.heading else dimension.text(row) for dimension in dimensions]


def _joined_titles(dimensions: Sequence[Dimension]) -> str:
    return "; ".join(dimension.title for dimension in dimensions if dimension.title)
