"""The `@notation` decorator: how problems and narrations are spelled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from alchemy_core.api.offers import Offer, name_of


@dataclass(frozen=True, eq=False)
class Notation(Offer):
    kind = "notation"
    function: Callable[[Sequence[str]], Mapping[str, str]]


def notation(function: Callable[[Sequence[str]], Mapping[str, str]], *, name: str | None = None) -> Notation:
    """Make `function(alphabet)` a notation. It returns the patterns that a spec could give under `notation`."""
    return Notation(name_of(function, name, "notation"), function)
