"""The text of a plot. Vega does not break lines, so that is done here, by an estimate of their width."""

import re
import unicodedata
from collections.abc import Iterable

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
"""The first comes with vl-convert. The next two have the same widths, so that a browser keeps the layout."""
FONT_SIZE = 9
LINE_HEIGHT = 11

_MOST_LINES = 4
_WIDTHS = dict.fromkeys(" !'(),-./:;I[\\]fijlrt|", 0.28) | dict.fromkeys("%@MWm", 0.93)
"""The characters that are far from the usual width, in ems."""
_NOT_IN_XML = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A text with its control characters spelled out."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def width(lines: Iterable[str]) -> float:
    """About how wide the longest of these lines is."""
    return FONT_SIZE * max((sum(map(_ems, line)) for line in lines), default=0)


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 1
    return _WIDTHS.get(character, 0.7 if character.isupper() else 0.56)


def wrap(text: str, room: float) -> list[str]:
    """Break a text into lines that fit. Past four lines for one of its own, the middle is left out."""
    lines = []
    for line in printable(text).splitlines():
        lines += _wrap_line(line, room)
    return lines


def _wrap_line(line: str, room: float) -> list[str]:
    pieces: list[str] = []
    for word in re.findall(r"\S+\s*", line):
        pieces += [word] if width([word.rstrip()]) <= room else word  # one that is too long breaks anywhere

    lines = [""]
    for piece in pieces:
        if lines[-1] and not piece.isspace() and width([lines[-1] + piece.rstrip()]) > room:
            lines.append("")
        lines[-1] += piece
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["\N{HORIZONTAL ELLIPSIS}"]
    return [line.rstrip() for line in lines]
