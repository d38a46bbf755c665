"""A chart as plain marks, in the units of its data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from alchemy_core.evaluate.report.chart import Chart
from alchemy_core.evaluate.report.drawing.styles import SEED, Style
from alchemy_core.evaluate.report.output_sets import Filters

MarkKind: TypeAlias = Literal["band", "rect", "rule", "line", "point", "text"]
"""Later kinds lie above earlier ones. A band lies between two places, and spans all values."""
Spot: TypeAlias = tuple[float, float]
"""A place on the axis of the ticks, and a value."""


class Tip(NamedTuple):
    """What a mark says to a reader who points at it, and what it opens."""

    text: str
    outputs: Filters | None
    takes_clicks: bool = True
    """False for a mark that would take them from one below it. The keyboard still reaches it."""


class Mark(NamedTuple):
    """A band, box or rule between two spots, a line through several, or a symbol or a text at one."""

    kind: MarkKind
    panel: str
    style: Style
    spots: Sequence[Spot]
    shift: float
    tip: Tip | None
    text: str


@dataclass
class Sketch:
    """All that is drawn for a chart."""

    chart: Chart
    ticks: Mapping[float, str] | None = None
    """The label of each place. Without them, Vega chooses round numbers."""
    has_log_places: bool = False
    colours: dict[str, Style] = field(default_factory=dict)
    """The legend of the colours."""
    meanings: dict[str, Style] = field(default_factory=dict)
    """The legend of all other marks."""
    marks: list[Mark] = field(default_factory=list)


class Pen(NamedTuple):
    """Adds marks to one panel of a sketch, in the colour of a series or in ink."""

    sketch: Sketch
    panel: str
    series: int | None = None
    shift: float = 0
    """How far to the right of their places the marks lie."""

    def add(self, kind: MarkKind, style: Style, *spots: Spot, tip: Tip | None = None, text: str = "") -> None:
        """Add a mark, unless a value of it is not known."""
        if all(math.isfinite(value) for _, value in spots):
            self.sketch.marks.append(Mark(kind, self.panel, style.of_series(self.series), spots, self.shift, tip, text))
            if style.meaning:
                self.sketch.meanings.setdefault(style.meaning, style)

    def line(self, style: Style, spots: Iterable[Spot], alone: Style | None = None) -> None:
        """Add a line, with a gap where a value is not known. A spot between two gaps gets a symbol."""
        for _, run in groupby(spots, lambda spot: math.isfinite(spot[1])):
            joined = list(run)
            if len(joined) > 1:
                self.add("line", style, *joined)
            else:
                self.add("point", alone or replace(SEED, meaning="", opacity=style.opacity, size=10), *joined)
