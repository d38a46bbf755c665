"""Measuring text, so that it is wrapped and ticks are placed before anything is drawn. Lengths are in inches."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

from matplotlib.font_manager import FontProperties, findfont, get_font

FONTS = ["STIXGeneral", "DejaVu Sans"]
"""Both come with matplotlib. The first matches a paper's Times, and goes into a PDF in a quarter of the time."""
FONT_SIZE = 10
SPACING = 1.1
LINE = SPACING * FONT_SIZE / 72
_GAP = 0.07
_MOST_LINES = 4
_MOST_EVENLY = 10


@cache
def _advance(character: str) -> float:
    for name in FONTS:
        font = get_font(findfont(FontProperties(family=[name])))
        if font.get_char_index(ord(character)):
            font.set_size(FONT_SIZE, 72)
            return float(font.load_char(ord(character)).linearHoriAdvance) / 65536 / 72
    return 1.2 * FONT_SIZE / 72


def width(text: str) -> float:
    return max(sum(map(_advance, line)) for line in text.split("\n"))


def height(texts: Sequence[str]) -> float:
    """That of the tallest."""
    return LINE * max((text.count("\n") + 1 for text in texts if text), default=0)


def wrap(text: str, room: float) -> str:
    """Break between words, and within a word that is too long. Past four lines the middle is left out."""
    return "\n".join(_wrapped(line, room) for line in text.split("\n"))


def _wrapped(text: str, room: float) -> str:
    lines = [""]
    for word in text.split():
        joined = f"{lines[-1]} {word}".lstrip()
        if width(joined) <= room:
            lines[-1] = joined
            continue
        if lines[-1]:
            lines.append("")
        for character in word:
            if lines[-1] and width(lines[-1] + character) > room:
                lines.append("")
            lines[-1] += character
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["\N{HORIZONTAL ELLIPSIS}"]
    return "\n".join(lines)


def place(labels: Mapping[float, str], room: float) -> dict[float, float]:
    """Where each value lies on an axis, from 0 to 1.

    Values over a wide range go on a log scale. A few values whose labels would touch on that scale, such as 0, 0.01
    and 0.3, are spaced evenly.
    """
    values = sorted(labels)
    if len(values) == 1:
        return {values[0]: 0.5}
    is_wide = values[0] > 0 and values[-1] / values[0] > 15 and values[len(values) // 2] < 0.4 * values[-1]
    scaled = [math.log(value) for value in values] if is_wide else values
    places = [(value - scaled[0]) / (scaled[-1] - scaled[0]) for value in scaled]
    ticks = [(at, labels[value]) for at, value in zip(places, values, strict=True)]
    if len(values) <= _MOST_EVENLY and not _all_apart(ticks, room):
        places = [number / (len(values) - 1) for number in range(len(values))]
    return dict(zip(values, places, strict=True))


def thinned(ticks: Sequence[tuple[float, str]], room: float) -> list[tuple[float, str]]:
    """As many ticks as have room: every second, third and so on where they are even, and else from the left."""
    gaps = {round(right - left, 6) for (left, _), (right, _) in pairwise(ticks)}
    if len(gaps) == 1:
        return next(list(ticks[::n]) for n in range(1, len(ticks) + 1) if _all_apart(ticks[::n], room))
    kept = list(ticks[:1])
    for tick in ticks[1:]:
        if _all_apart([kept[-1], tick], room):
            kept.append(tick)
    return kept


def _all_apart(ticks: Sequence[tuple[float, str]], room: float) -> bool:
    return all(
        (right - left) * room >= (width(left_text) + width(right_text)) / 2 + _GAP
        for (left, left_text), (right, right_text) in pairwise(ticks)
    )
