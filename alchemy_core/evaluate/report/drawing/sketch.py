"""A chart as plain marks in the units of its data, with its axes and legends."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from alchemy_core.evaluate.report.chart import Chart, Point
from alchemy_core.evaluate.report.drawing.styles import HATCHED, Style
from alchemy_core.evaluate.report.output_sets import Filters

MarkKind: TypeAlias = Literal["hatch", "rect", "rule", "line", "point", "text"]
"""Later kinds lie above earlier ones. A hatch is one rule of a hatched box."""
Spot: TypeAlias = tuple[float, float]

_ONE_COLUMN = 360
_SEVERAL_COLUMNS = 504
_LEAST_PANEL_WIDTH = 60
_HATCH_GAP = 5
PANEL_GAP = 18


class Tip(NamedTuple):
    """What a mark says to a reader who points at it, and what it opens."""

    text: str
    outputs: Filters | None
    takes_clicks: bool = True
    """False for a mark that would take them from one below it. The keyboard still reaches it."""


@dataclass(frozen=True)
class Mark:
    """A box or a rule between two spots, a line through several, or a symbol or a text at one."""

    kind: MarkKind
    panel: str
    style: Style
    spots: Sequence[Spot]
    tip: Tip | None = None
    text: str = ""


@dataclass(frozen=True)
class Axis:
    """An axis that all panels share. It runs from `start`, at the left or the bottom, to `end`."""

    title: str
    start: float
    end: float
    length: float
    ticks: Mapping[float, Sequence[str]] | None = None
    """The lines of each tick's label. Without them, Vega chooses round numbers."""
    is_log: bool = False
    has_grid: bool = False

    @property
    def unit(self) -> float:
        """The length of 1, on a linear axis."""
        return self.length / (self.end - self.start)


@dataclass
class Sketch:
    """All that is drawn for a chart."""

    chart: Chart
    columns: int
    across: Axis
    up: Axis
    marks: list[Mark] = field(default_factory=list)
    colours_title: str = ""
    colours: dict[str, Style] = field(default_factory=dict)
    """The legend of the colours."""
    meanings: dict[str, Style] = field(default_factory=dict)
    """The legend of all other marks."""

    @property
    def width(self) -> float:
        """The room for the title and the legends."""
        return _full_width(self.columns)

    def add(
        self, kind: MarkKind, panel: str, style: Style, *spots: Spot, tip: Tip | None = None, text: str = ""
    ) -> None:
        """Add a mark, unless its place is not known."""
        if all(map(_is_known, spots)):
            self.marks.append(Mark(kind, panel, style, spots, tip, text))

    def hatch(self, panel: str, bottom_left: Spot, top_right: Spot) -> None:
        """Fill a box with diagonal rules."""
        left, bottom = bottom_left
        right, top = top_right
        width = (right - left) * self.across.unit
        height = (top - bottom) * self.up.unit

        def spot(x: float, y: float) -> Spot:
            return left + x / self.across.unit, bottom + y / self.up.unit

        for start in range(-math.floor(height), math.ceil(width), _HATCH_GAP):  # where it meets the bottom line
            first = max(start, 0)
            last = min(start + height, width)
            self.add("hatch", panel, HATCHED, spot(first, first - start), spot(last, last - start))

    def add_line(self, panel: str, style: Style, spots: Iterable[Spot]) -> list[Spot]:
        """Add a line, with a gap wherever a value is not known. Returns the spots that it joins to no other."""
        alone = []
        for is_known, run in groupby(spots, _is_known):
            joined = list(run)
            if is_known and len(joined) > 1:
                self.marks.append(Mark("line", panel, style, joined))
            elif is_known:
                alone += joined
        return alone


def _is_known(spot: Spot) -> bool:
    return math.isfinite(spot[0]) and math.isfinite(spot[1])


class Series(NamedTuple):
    """One series in one panel."""

    panel: str
    name: str
    number: int
    points: list[Point]
    """From left to right."""


def series_of(chart: Chart) -> list[Series]:
    """Each series of each panel."""
    points = defaultdict(list)
    for point in chart.points:
        points[point.panel, point.series].append(point)

    names = chart.series
    found = []
    for (panel, name), of_series in points.items():
        of_series.sort(key=lambda point: point.x)
        found.append(Series(panel, name, names.index(name), of_series))
    return found


def grid_for(chart: Chart, tick_width: float = 25) -> tuple[int, float]:
    """How many panels are in a row, and how wide each is. `tick_width` is that of the labels on their left."""
    count = len(chart.panels)
    left = tick_width + 22
    most_columns = 4 if left < 110 else 3
    fewest_rows = math.ceil(count / most_columns)
    columns = min(count, chart.columns or math.ceil(count / fewest_rows))
    return columns, max(_LEAST_PANEL_WIDTH, (_full_width(columns) - left) // columns - PANEL_GAP)


def panel_height(panel_width: float) -> float:
    """The height of a panel of lines or tracks."""
    return min(170, max(95, int(0.7 * panel_width)))


def _full_width(columns: int) -> int:
    return _ONE_COLUMN if columns == 1 else _SEVERAL_COLUMNS
