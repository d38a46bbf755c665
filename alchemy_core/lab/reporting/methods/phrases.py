"""Phrases about settings, and keeping only those that hold for all variants."""

from collections.abc import Iterable
from typing import TypeAlias

Phrases: TypeAlias = dict[str, str]
"""A phrase for each of some aspects, such as `layers` or `alphabet`."""


def agreed(of_each: Iterable[Phrases]) -> Phrases:
    """The phrases that all have alike. An aspect in which they differ is not spoken of."""
    shared, *others = of_each
    for other in others:
        shared = {aspect: phrase for aspect, phrase in shared.items() if other.get(aspect) == phrase}
    return dict(shared)


def joined(phrases: Iterable[str], last: str = "and") -> str:
    """As in `a, b and c`."""
    *others, final = [*phrases] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def with_clause(phrases: Iterable[str]) -> str:
    """As in ` with a, b and c`, or nothing."""
    text = joined(phrases)
    return f" with {text}" if text else ""


def named(name: object) -> str:
    """A user's name within a sentence."""
    return f"\N{LEFT DOUBLE QUOTATION MARK}{name}\N{RIGHT DOUBLE QUOTATION MARK}"


def number(value: object) -> str:
    """A setting's number, as in `20,000` or `0.008`."""
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:g}" if isinstance(value, float) else str(value)


def counted(value: object, noun: str) -> str:
    """As in `1 layer` or `2-8 atoms`."""
    return f"{number(value)} {noun}" + ("" if str(value) == "1" else "s")
