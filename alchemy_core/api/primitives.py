"""The `@primitive` decorator."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.offers import Offer, name_of
from alchemy_core.api.parameters import Parameters, as_json, parameters_of
from alchemy_core.errors import PluginError

Batch: TypeAlias = NDArray[np.int64]
"""A read-only `(records, length)` array of alphabet indices."""

Function: TypeAlias = Callable[..., Any]
Rule: TypeAlias = Callable[..., str | None]
Shuffled: TypeAlias = Literal["atoms", "positions"]


@dataclass(frozen=True, eq=False)
class Primitive(Offer):
    """A plugin's function. Calling it calls the function, so authors can test it as they wrote it."""

    kind = "primitive"
    vectorized: bool
    parameters: Parameters
    example: Mapping[str, Any]
    takes_alphabet: bool
    shuffles: Shuffled | None
    rule: Rule | None

    @property
    def schema(self) -> Mapping[str, Any]:
        return self.parameters.schema

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return self.function(*arguments, **parameters)


@overload
def primitive(function: Function, /, *, name: str | None = None, vectorized: bool = False) -> Primitive: ...
@overload
def primitive(
    *,
    name: str | None = None,
    vectorized: bool = False,
    example: Mapping[str, Any] | None = None,
    shuffles: Shuffled | None = None,
    rule: Rule | None = None,
) -> Callable[[Function], Primitive]: ...
def primitive(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    vectorized: bool = False,
    example: Mapping[str, Any] | None = None,
    shuffles: Shuffled | None = None,
    rule: Rule | None = None,
) -> Primitive | Callable[[Function], Primitive]:
    """Make `function(element, alphabet, *, parameters)` a primitive that specs can name.

    It takes a list of atoms and returns atoms; `alphabet` may be left out. A generator that returns its result may
    first yield the lines of its working.

    name: the name in specs, for a lambda, a partial or a callable object. Default: the function's.
    vectorized: it takes and returns a `Batch`, and so runs once for many records.
    example: parameters for `alchemy plugins list` and `check` to use.
    shuffles: its `seed` picks any one permutation of the "atoms" or of the "positions", so `definitions` may draw
        from all of them.
    rule: a function that says what it does with these values, for `--explain` to show in place of the docstring. It
        gets `alphabet` and the parameters that it names; one that is drawn for each step comes as its own name.
    """

    def decorate(function: Function) -> Primitive:
        called = name_of(function, name, "primitive")
        parameters = parameters_of(function, called, reserved=("primitive", "chain"))
        if parameters.per_row and not vectorized:
            raise PluginError(f"{called}: PerRow is for vectorized primitives; a plain one gets one value at a time")
        takes_alphabet = _takes_alphabet(function, called)
        shown = as_json(example or {})
        return Primitive(called, function, vectorized, parameters, shown, takes_alphabet, shuffles, rule)

    return decorate if function is None else decorate(function)


def _takes_alphabet(function: Function, name: str) -> bool:
    positional = [p for p in inspect.signature(function).parameters.values() if p.kind is not p.KEYWORD_ONLY]
    # In `(element, n=1)`, n would be handed the alphabet.
    if len(positional) not in (1, 2) or isinstance(positional[-1].default, int | float):
        raise PluginError(f"write the primitive as {name}(element, alphabet, *, parameter: int = 1, ...)")
    return len(positional) == 2
