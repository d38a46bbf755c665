"""What every kind of plugin has in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from alchemy_core.errors import PluginError


@dataclass(frozen=True, eq=False)
class Offer:
    """A function under one of the decorators, by the name that specs use. Each kind of plugin is a subclass."""

    kind: ClassVar[str]
    """The name of its decorator, which messages and manifests use too."""
    name: str
    function: Callable[..., Any]


def name_of(function: Callable[..., Any], given: str | None, decorator: str) -> str:
    name = given or getattr(function, "__name__", None)
    if not name:
        raise PluginError(f'{function!r} has no name; give it one with {decorator}(..., name="mine")')
    return name
