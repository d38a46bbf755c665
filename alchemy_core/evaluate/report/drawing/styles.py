"""How marks look."""

from dataclasses import dataclass, replace

INK = "#222222"
GRID = "#dddddd"
SHADE = "#e6e6e6"
PAPER = "#ffffff"
CSS_VARIABLES = {INK: "--ink", GRID: "--grid", SHADE: "--shade", PAPER: "--paper"}
"""The colours that a page may change, as it does in the dark."""
NO_COLOUR = "none"

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8833ee", "#c9b97a", "#a0204a")
"""The colours of the series, which stay apart for colour-blind readers. The first six are Okabe and Ito's."""

_BOX = "M-2-1.1H2V1.1H-2Z"
_PLUS = "M-1-.3H-.3V-1H.3V-.3H1V.3H.3V1H-.3V.3H-1Z"
_BOW_TIE = "M-1-1L1 1V-1L-1 1Z"
_STAR = "M0-1.4L.34-.45L1.33-.43L.53 .17L.83 1.13L0 .56L-.83 1.13L-.53 .17L-1.33-.43L-.34-.45Z"
_MARKERS = ("circle", "square", "diamond", "triangle-up", "triangle-down", _PLUS, "triangle-left", _BOW_TIE)
_DASHES = ((), (5, 2), (5, 2, 1, 2), (1.5, 1.5))


@dataclass(frozen=True)
class Style:
    """The look of a mark, and of its entry in a legend."""

    fill: str = NO_COLOUR
    stroke: str = NO_COLOUR
    stroke_width: float = 0.8
    dashes: tuple[float, ...] = ()
    opacity: float = 1
    shape: str = _BOX
    """A symbol of Vega's, or an SVG path around 0. A box or a line has this shape only in the legend."""
    size: float = 44
    """The area of the square around the symbol. Above 44, it may lie lower in a legend than its neighbours."""

    def coloured(self, colour: str) -> "Style":
        """This style with a series' colour in place of ink."""
        fill = colour if self.fill == INK else self.fill
        stroke = colour if self.stroke == INK else self.stroke
        return replace(self, fill=fill, stroke=stroke)


LINE = Style(stroke=INK, stroke_width=1.3, shape="M-2.4 0H2.4")
FAINT_LINE = replace(LINE, stroke_width=0.6, opacity=0.5)
FITTED = replace(LINE, stroke_width=2.2, opacity=0.6)
BASELINE = replace(LINE, stroke_width=0.9, dashes=(3.5, 2))
INTERVAL = replace(LINE, stroke_width=0.8)
UPRIGHT_INTERVAL = Style(stroke=INK, opacity=0.6, shape="M0-1.4V1.4")
RULE = replace(UPRIGHT_INTERVAL, stroke_width=0.6, opacity=0.4)

SEED = Style(fill=INK, opacity=0.8, shape="circle", size=7)
UNLEARNED = Style(stroke=INK, stroke_width=0.9, shape="M-1-1L1 1M-1 1L1-1", size=16)
ARROW_UP = Style(fill=INK, opacity=0.8, shape="M0-1L.8 1L0 .4L-.8 1Z", size=40)
ARROW_RIGHT = replace(ARROW_UP, shape="M1 0L-1 .8L-.4 0L-1-.8Z")
STAR = Style(fill=INK, opacity=0.5, shape=_STAR)

BAR = Style(fill=INK, stroke=INK, stroke_width=0.6, opacity=0.65)
"""Its outline shows a bar at 0."""
HOLLOW = Style(stroke=INK)
TRAINED = Style(fill=SHADE, opacity=0.7)
"""The grid shows through it."""
HATCHED = Style(stroke=INK, stroke_width=0.6, opacity=0.22, shape="M-2.2 1L-.2-1M-1 1L1-1M.2 1L2.2-1")
INVISIBLE = Style()


def colour_of(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def marker_of(series: int) -> Style:
    """The mark of a mean. Series differ in its shape as well, for print without colour."""
    shape = _MARKERS[series % len(_MARKERS)]
    return Style(fill=PAPER, stroke=colour_of(series), stroke_width=1.1, shape=shape, size=24)


def track_of(series: int) -> Style:
    """The line of a track. Tracks have no markers, so where the colours begin again, dashes tell them apart."""
    dashes = _DASHES[series // len(COLOURS) % len(_DASHES)]
    return replace(LINE, stroke=colour_of(series), dashes=dashes)
