"""The text of a plot: its fonts, and how much of it fits. Lengths are in inches."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

FONTS = ["STIXGeneral", "DejaVu Sans"]
"""The fonts, which come with matplotlib. The first matches a paper's Times, and goes into a PDF four times as fast."""
FONT_SIZE = 10
LINE_SPACING = 1.2
LINE = LINE_SPACING * FONT_SIZE / 72
_GAP = 0.07
_MOST_LINES = 4
_MOST_EVENLY = 10


@cache
def family_with(character: str) -> str | None:
    """The first of our fonts that has this character, or else any installed one."""
    upright = {font.name for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)}
    installed = sorted(name for name in upright if not name.startswith("Last Resort"))  # it has a box for each
    for family in (*FONTS, *installed):
        font = get_font(findfont(FontProperties(family=[family])))
        if font.get_char_index(ord(character)):
            return family
    return None


def width(text: str) -> float:
    """The width of a text's longest line, in the fonts that matplotlib is set to."""
    sizes = (text_to_path.get_text_width_height_descent(line, FontProperties(), False) for line in text.split("\n"))
    return max(points for points, _, _ in sizes) / 72


def height(texts: Iterable[str]) -> float:
    """The height of the tallest of these texts."""
    line_counts = [text.count("\n") + 1 for text in texts if text]
    return LINE * max(line_counts, default=0)


def wrap(text: str, room: float) -> str:
    """Break a text into lines that fit, which constrained layout does not do. Past four, the middle is left out."""
    if "\n" in text:
        return "\n".join(wrap(line, room) for line in text.split("\n"))

    wrapped = text
    columns = len(text)
    while columns > 1:
        taken = width(wrapped)
        if taken <= room:
            break
        estimate = int(1.2 * columns * room / taken)
        columns = max(1, min(columns - 1, estimate))
        lines = textwrap.wrap(text, columns)
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 2 : -1] = ["\N{HORIZONTAL ELLIPSIS}"]
        wrapped = "\n".join(lines)
    return wrapped


def places(labels: Mapping[float, str], room: float) -> dict[float, float]:
    """Where each value lies on an axis, from 0 to 1.

    A few values whose labels would touch, such as 0, 0.01 and 0.3, are spaced evenly.
    """
    values = sorted(labels)
    if len(values) == 1:
        return {values[0]: 0.5}

    scaled = [math.log(value) for value in values] if _suits_a_log_scale(values) else values
    spots = [(value - scaled[0]) / (scaled[-1] - scaled[0]) for value in scaled]
    ticks = {spot: labels[value] for spot, value in zip(spots, values, strict=True)}
    if len(values) <= _MOST_EVENLY and len(thinned(ticks, room)) < len(values):
        spots = [number / (len(values) - 1) for number in range(len(values))]
    return dict(zip(values, spots, strict=True))


def _suits_a_log_scale(values: Sequence[float]) -> bool:
    """Whether sorted values grow by about one factor, or span a wide range and crowd at its low end."""
    if values[0] <= 0:
        return False
    factors = {round(larger / smaller, 6) for smaller, larger in pairwise(values)}
    is_steady = len(factors) == 1 or 2 <= min(factors) <= max(factors) < 1.3 * min(factors)

    is_wide = values[-1] / values[0] > 15
    is_crowded_at_low_end = values[len(values) // 2] < 0.4 * values[-1]
    return is_steady or (is_wide and is_crowded_at_low_end)


def thinned(ticks: Mapping[float, str], room: float) -> dict[float, str]:
    """The ticks that have room on an axis from 0 to 1, taken from the left."""
    least_distance = (max(map(width, ticks.values())) + _GAP) / room
    kept: dict[float, str] = {}
    for spot, label in ticks.items():
        if not kept or spot - max(kept) >= least_distance:
            kept[spot] = label
    return kept
