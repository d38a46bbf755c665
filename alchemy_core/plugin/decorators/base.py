"""What every kind of plugin has in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, cast

from alchemy_core.errors import PluginError

Alphabets: TypeAlias = str | Sequence[Sequence[str]]
Explainer: TypeAlias = Callable[..., str | None]
"""Says in plain language what a plugin does, with the values that it names filled in."""


@dataclass(frozen=True, eq=False)
class Offer:
    """A function under one of the decorators, by the name that specs use. Each kind of plugin is a subclass."""

    kind: ClassVar[str]
    """The name of its decorator, which messages and manifests use too."""
    name: str
    function: Callable[..., Any]


def alphabets_in(given: Alphabets) -> tuple[Sequence[str], ...]:
    """One alphabet may stand alone: as text, or as a list of single characters."""
    if given and all(isinstance(atom, str) and len(atom) == 1 for atom in given):
        return (cast(Sequence[str], given),)
    return tuple(given)


def name_of(function: Callable[..., Any], given: str | None, decorator: str) -> str:
    if not callable(function):
        raise PluginError(f"@{decorator} takes its options by keyword, as in @{decorator}(name={function!r})")
    name = given or getattr(function, "__name__", None)
    if not name:
        raise PluginError(f'{function!r} has no name; give it one with {decorator}(..., name="mine")')
    return name
