"""The text of a plot."""

import re
import textwrap

from rich.cells import cell_len

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
"""The first comes with vl-convert. The next two have the same widths, so that a browser keeps the layout."""
FONT_SIZE = 9
LINE_HEIGHT = 11
LETTER_WIDTH = 4.6

_MOST_LINES = 4
_NOT_IN_XML = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A text with its control characters spelled out."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def wrap(text: str, room: float) -> list[str]:
    """Break a text into lines, which Vega does not do. Past four for one of its own, the middle is left out."""
    wrapped = []
    for line in filter(None, printable(text).splitlines()):
        letter_width = LETTER_WIDTH * max(1, cell_len(line) / len(line))  # a Chinese character is two letters wide
        lines = textwrap.wrap(line, max(1, int(room / letter_width)))
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 2 : -1] = ["\N{HORIZONTAL ELLIPSIS}"]
        wrapped += lines
    return wrapped
