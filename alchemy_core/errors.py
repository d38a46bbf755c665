"""Errors that are shown to users as they stand, the logger of warnings, and the phrases that their messages share."""

import difflib
import json
import logging
import math
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TextIO

log = logging.getLogger("alchemy")


class AlchemyError(Exception):
    """A wrong call. The command line prints the message and exits with `status`."""

    status = 2


class SpecError(AlchemyError):
    """A spec is wrong. The message has one line for each fault."""


class PluginError(AlchemyError):
    """A plugin is wrong, or failed on an element."""


class DataError(AlchemyError):
    """A file of records or predictions cannot be used."""

    status = 1


class ParameterError(ValueError):
    """Raised by a primitive whose parameters do not fit the length or the alphabet."""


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
    return f"{figure(count)} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None) -> str:
    """A share that reads 0% or 100% only when it is."""
    if share is None:
        return "-"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.01%" if share < 0.0001 else f"{share:.2%}" if share < 0.001 else f"{min(share, 0.999):.1%}"


def byte_size(count: int) -> str:
    for power, unit in enumerate(("B", "kB", "MB", "GB", "TB", "PB")):
        if count < 1000 ** (power + 1):
            return f"{count / 1000**power:.1f} {unit}" if power else f"{count} B"
    return f"{figure(count)} B"


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join the first few items with commas, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def suggest(name: str, known: Iterable[str]) -> str:
    """End a message with the nearest known name, or else with the known names."""
    folded = {option.casefold(): option for option in known}
    if near := difflib.get_close_matches(name[:100].casefold(), folded, n=1):
        return f"did you mean {quote(folded[near[0]])}?"
    return f"choose from {listing(folded.values(), 16)}" if folded else "there are none"


def standard_output() -> TextIO:
    """Where results go, also while `print` is sent to standard error."""
    return sys.__stdout__ or sys.stdout


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise AlchemyError(f"this needs the {extra} extra; in your clone of Alchemy, run: pip install '.[{extra}]'")
