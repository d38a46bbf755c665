"""How marks look, and what the legend says that they mean."""

from dataclasses import dataclass, replace

from alchemy_core.evaluate.report.chart import FEWEST_PROBLEMS

INK = "#222222"
GRID = "#dddddd"
SHADE = "#e6e6e6"
PAPER = "#ffffff"
CSS_VARIABLES = {INK: "--ink", GRID: "--grid", SHADE: "--shade", PAPER: "--paper"}
"""The colours that a page may change, as it does in the dark."""
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8833ee", "#c9b97a", "#a0204a")
"""The colours of the series, which stay apart for colour-blind readers. The first six are Okabe and Ito's."""
FEW_PROBLEMS = f"Under {FEWEST_PROBLEMS} problems"

_STAR = "M0-1.4L.34-.45L1.33-.43L.53 .17L.83 1.13L0 .56L-.83 1.13L-.53 .17L-1.33-.43L-.34-.45Z"
_MARKERS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-left", "triangle-right")
_DASHES = ((), (5, 2), (5, 2, 1, 2), (1.5, 1.5))


@dataclass(frozen=True)
class Style:
    """The look of a mark. One with a meaning gets an entry in the legend."""

    meaning: str = ""
    fill: str = "none"
    stroke: str = "none"
    stroke_width: float = 0.8
    dashes: tuple[float, ...] = ()
    opacity: float = 1
    shape: str = "M-2-1.1H2V1.1H-2Z"
    """A symbol of Vega's, or an SVG path around 0. A box or a line has this shape only in the legend."""
    size: float = 44
    """The area of the square around the symbol. Above 44, it may lie lower in a legend than its neighbours."""

    def of_series(self, series: int | None) -> "Style":
        """This style with a series' colour in place of ink."""
        colours = {} if series is None else {INK: COLOURS[series % len(COLOURS)]}
        return replace(self, fill=colours.get(self.fill, self.fill), stroke=colours.get(self.stroke, self.stroke))


LINE = Style(stroke=INK, stroke_width=1.3, shape="M-2.5 0H2.5")
SEED_TRACK = replace(LINE, meaning="One seed", stroke_width=0.6, opacity=0.5)
FITTED = replace(LINE, stroke_width=2.2, opacity=0.6)
THRESHOLD = replace(LINE, stroke_width=0.6, opacity=0.4)
BASELINE = replace(LINE, stroke_width=0.9, dashes=(3.5, 2))
INTERVAL = replace(LINE, meaning="95% interval", stroke_width=0.8)
UPRIGHT_INTERVAL = replace(INTERVAL, opacity=0.55, shape="M0-1.4V1.4")
STAGE_END = replace(UPRIGHT_INTERVAL, meaning="End of a stage", stroke_width=0.6, opacity=0.4)

SEED = Style("One seed", fill=INK, opacity=0.8, shape="circle", size=7)
UNLEARNED = Style("Did not learn", stroke=INK, stroke_width=0.9, shape="M-1-1L1 1M-1 1L1-1", size=16)
ARROW_UP = Style("Not learned by then", fill=INK, opacity=0.8, shape="M0-1L.8 1L0 .4L-.8 1Z")
ARROW_RIGHT = replace(ARROW_UP, shape="M1 0L-1 .8L-.4 0L-1-.8Z")
STAR = Style(FEW_PROBLEMS, fill=INK, opacity=0.5, shape=_STAR)

BAR = Style(fill=INK, stroke=INK, stroke_width=0.6, opacity=0.65)  # its outline shows a bar at 0
HOLLOW = Style(FEW_PROBLEMS, stroke=INK)
TRAINED = Style("Trained on", fill=SHADE, opacity=0.7)  # the grid shows through it
PARTLY_TRAINED = Style("Trained on by some, or without labels", SHADE, INK, dashes=(1, 2), opacity=0.35)


def marker_of(series: int) -> Style:
    """The mark of a mean. Series differ in its shape as well, for print without colour."""
    return Style(fill=PAPER, stroke=INK, stroke_width=1.1, shape=_MARKERS[series % len(_MARKERS)], size=24)


def track_of(series: int) -> Style:
    """The line of a track. Tracks have no markers, so where the colours begin again, dashes tell them apart."""
    return replace(LINE, dashes=_DASHES[series // len(COLOURS) % len(_DASHES)])
