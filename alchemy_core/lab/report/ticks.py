"""Measuring text, so that it is wrapped and ticks are placed before anything is drawn. Lengths are in inches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font

FONTS = ["STIXGeneral", "DejaVu Sans"]
"""Both come with matplotlib. The first matches a paper's Times, and goes into a PDF in a quarter of the time."""
FONT_SIZE = 10
SPACING = 1.1
LINE = SPACING * FONT_SIZE / 72
_GAP = 0.07
_WIDEST_TICK = 0.9
_MOST_LINES = 4
_MOST_EVENLY = 10


@cache
def family_with(character: str) -> str | None:
    """The first of our fonts that has this character, or else any installed one."""
    upright = {font.name for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)}
    installed = sorted(name for name in upright if not name.startswith("Last Resort"))  # it has a box for each
    return next((name for name in (*FONTS, *installed) if _font(name).get_char_index(ord(character))), None)


def _font(family: str) -> FT2Font:
    return get_font(findfont(FontProperties(family=[family])))


@cache
def _advance(character: str) -> float:
    if not (family := family_with(character)):
        return 1.2 * FONT_SIZE / 72
    font = _font(family)
    font.set_size(FONT_SIZE, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance) / 65536 / 72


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


@dataclass(frozen=True)
class Axis:
    """The values lie from 0 to 1, over `length` inches. `margin` is beside them on each side, on the same scale."""

    places: Mapping[float, float]
    ticks: Sequence[tuple[float, str]]
    length: float
    margin: float


def axis(labels: Mapping[float, str], panel_width: float) -> Axis:
    """A horizontal axis for these values, with as many of their labels as fit."""
    longest_word = max((width(word) for text in labels.values() for word in text.split()), default=0.0)
    label_room = min(_WIDEST_TICK, max(longest_word, 0.85 * panel_width / len(labels)))
    labels = {value: wrap(text, label_room) for value, text in labels.items()}
    overhang = max(width(labels[min(labels)]), width(labels[max(labels)])) / 2 - 0.1
    margin = max(0.07, 0.4 / len(labels), overhang / max(0.3, panel_width - 2 * overhang))
    length = panel_width / (1 + 2 * margin)
    places = _places(labels, length)
    return Axis(places, thinned([(at, labels[value]) for value, at in places.items()], length), length, margin)


def _places(labels: Mapping[float, str], room: float) -> dict[float, float]:
    """Where each value lies on an axis, from 0 to 1.

    A few values whose labels would touch, such as 0, 0.01 and 0.3, are spaced evenly.
    """
    values = sorted(labels)
    if len(values) == 1:
        return {values[0]: 0.5}
    scaled = [math.log(value) for value in values] if _suits_a_log_scale(values) else values
    places = [(value - scaled[0]) / (scaled[-1] - scaled[0]) for value in scaled]
    ticks = [(at, labels[value]) for at, value in zip(places, values, strict=True)]
    if len(values) <= _MOST_EVENLY and not _all_apart(ticks, room):
        places = [number / (len(values) - 1) for number in range(len(values))]
    return dict(zip(values, places, strict=True))


def _suits_a_log_scale(values: Sequence[float]) -> bool:
    """Sorted values that grow by one factor, or that span a wide range and crowd at its low end."""
    if values[0] <= 0:
        return False
    factors = {round(larger / smaller, 6) for smaller, larger in pairwise(values)}
    return len(factors) == 1 or (values[-1] / values[0] > 15 and values[len(values) // 2] < 0.4 * values[-1])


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
