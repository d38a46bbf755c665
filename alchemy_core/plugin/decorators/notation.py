"""The `@notation` decorator: how problems and narrations are spelled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, overload

from alchemy_core.plugin.decorators.base import Offer, name_of

Patterns: TypeAlias = Callable[[Sequence[str]], Mapping[str, str]]


@dataclass(frozen=True, eq=False)
class Notation(Offer):
    kind = "notation"
    function: Patterns


@overload
def notation(function: Patterns, *, name: str | None = None) -> Notation: ...
@overload
def notation(*, name: str | None = None) -> Callable[[Patterns], Notation]: ...
def notation(function: Patterns | None = None, *, name: str | None = None) -> Notation | Callable[..., Notation]:
    """Make `function(alphabet)` a notation. It returns the patterns that a spec could give under `notation`."""
    if function is None:
        return lambda function: notation(function, name=name)
    return Notation(name_of(function, name, "notation"), function)
