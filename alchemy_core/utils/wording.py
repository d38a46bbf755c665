"""The phrases that messages share: quoted values, counts, shares, sizes and suggestions."""

import difflib
import json
import math
import re
import shutil
import textwrap
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def line_width() -> int:
    """The width of the terminal or of `COLUMNS`, and else 100."""
    return shutil.get_terminal_size((100, 24)).columns


def wrapped(text: str) -> str:
    """Break long lines between words, and indent what is carried over."""
    width = line_width()
    return "\n".join(_wrap_line(line, width) for line in text.split("\n"))


def _wrap_line(line: str, width: int) -> str:
    if len(line) <= width:
        return line
    depth = len(line) - len(line.lstrip(" "))
    indent = " " * (depth + 2)
    return textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def quote(value: object, limit: int = 160) -> str:
    """Show a user's value as JSON, cut to `limit` characters."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= limit else text[:limit] + "..."


def figure(count: int) -> str:
    """Write a count of any size: 456,976 or 3.6e90."""
    if count < 10**18:
        return f"{count:,}"
    exponent = int(math.log10(count))
    return f"{count / 10**exponent:.1f}e{exponent}"


def plural(count: int, noun: str) -> str:
    """A count with its noun: "1 record", "1,200 records"."""
    ending = "" if count == 1 else "s"
    return f"{figure(count)} {noun}{ending}"


def percent(share: float | None) -> str:
    """A share as a percentage, which reads 0% or 100% only when it is. None is a dash."""
    if share is None:
        return "-"
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.0001:
        return "<0.01%"
    if share < 0.001:
        return f"{share:.2%}"
    return f"{min(share, 0.999):.1%}"


def decimal(value: float) -> str:
    """A number of any size, to four digits or to its units."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def byte_size(count: int) -> str:
    """A size for people to read: "512 B", "1.5 MB"."""
    if count < 1000:
        return f"{count} B"
    for power, unit in enumerate(("kB", "MB", "GB", "TB", "PB"), 1):
        if count < 1000 ** (power + 1):
            return f"{count / 1000**power:.1f} {unit}"
    return f"{figure(count)} B"


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join the first few items with commas, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """The known name that is most like this one, whatever its case. The list is empty if none is near."""
    by_lower_case = {option.casefold(): option for option in known}
    matches = difflib.get_close_matches(name[:100].casefold(), by_lower_case, n=1)
    return [by_lower_case[match] for match in matches]


def suggest(name: str, known: Iterable[str]) -> str:
    """End a message with the nearest known name, or else with the known names."""
    by_lower_case = {option.casefold(): option for option in known}
    if not by_lower_case:
        return "there are none"
    if near := nearest(name, by_lower_case.values()):
        return f"did you mean {quote(near[0])}?"
    return f"choose from {listing(by_lower_case.values(), 16)}"
