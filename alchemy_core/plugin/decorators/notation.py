"""The `@notation` decorator: how problems and narrations are spelled."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, overload

from alchemy_core.plugin.decorators.base import Plugin, plugin_name

NotationFunction: TypeAlias = Callable[[Sequence[str]], Mapping[str, str]]


class Notation(Plugin):
    """A function from an alphabet to the patterns in which records are spelled."""

    kind = "notation"
    function: NotationFunction


@overload
def notation(function: NotationFunction, *, name: str | None = None) -> Notation: ...
@overload
def notation(*, name: str | None = None) -> Callable[[NotationFunction], Notation]: ...
def notation(
    function: NotationFunction | None = None, *, name: str | None = None
) -> Notation | Callable[..., Notation]:
    """Make `function(alphabet)` a notation. It returns the patterns that a spec could give under `notation`."""
    if function is None:
        return lambda function: notation(function, name=name)
    return Notation(plugin_name(function, name, "notation"), function)
