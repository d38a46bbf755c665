"""The `@primitive` decorator."""

import inspect
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Alphabets, Explainer, Offer, alphabets_in, name_of
from alchemy_core.plugin.parameters import Parameters, as_json, parameters_of, require_star
from alchemy_core.utils.wording import quote

Batch: TypeAlias = NDArray[np.int64]
"""A read-only `(records, length)` array of alphabet indices."""

Function: TypeAlias = Callable[..., Any]
Shuffled: TypeAlias = Literal["atoms", "positions"]


class NotAtoms(PluginError):
    """A primitive returned something that is no element, in any alphabet."""


@dataclass(frozen=True, eq=False)
class Primitive(Offer):
    """A plugin's function. Calling it calls the function, so authors can test it as they wrote it."""

    kind = "primitive"
    vectorized: bool
    parameters: Parameters
    example: Mapping[str, Any]
    takes_alphabet: bool
    shuffles: Shuffled | None
    explain: Explainer | None = None
    alphabets: tuple[Sequence[str], ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Unused fields are left out, or they would change the digest of every primitive from a notebook."""
        return {name: value for name, value in vars(self).items() if name not in ("explain", "alphabets") or value}

    @property
    def schema(self) -> Mapping[str, Any]:
        return self.parameters.schema

    @property
    def second_parameter(self) -> str | None:
        """The name of the parameter that gets the alphabet, if there is one."""
        return list(inspect.signature(self.function).parameters)[1] if self.takes_alphabet else None

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return self.function(*arguments, **parameters)

    def worked(self, *arguments: Any, **parameters: Any) -> tuple[list[str], list[str]]:
        """Call a plain primitive, and return its atoms and the lines of working that it yielded."""
        return unpacked(self.function(*arguments, **parameters))


@overload
def primitive(function: Function, /, *, name: str | None = None, vectorized: bool = False) -> Primitive: ...
@overload
def primitive(
    *,
    name: str | None = None,
    vectorized: bool = False,
    example: Mapping[str, Any] | None = None,
    shuffles: Shuffled | None = None,
    explain: Explainer | None = None,
    alphabets: Alphabets = (),
) -> Callable[[Function], Primitive]: ...
def primitive(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    vectorized: bool = False,
    example: Mapping[str, Any] | None = None,
    shuffles: Shuffled | None = None,
    explain: Explainer | None = None,
    alphabets: Alphabets = (),
) -> Primitive | Callable[[Function], Primitive]:
    """Make `function(element, alphabet, *, parameters)` a primitive that specs can name.

    It takes a list of atoms and returns atoms; `alphabet` may be left out. A generator that returns its result may
    first yield the lines of its working; `mine.worked(element)` returns the result and those lines.

    name: the name in specs, for a lambda, a partial or a callable object. Default: the function's.
    vectorized: it takes and returns a `Batch`, and so runs once for many records.
    example: parameters for `alchemy plugins list` and `check` to use.
    shuffles: its `seed` picks any one permutation of the "atoms" or of the "positions", so `definitions` may draw
        from all of them.
    explain: a function that says what it does with these values, which `--explain` shows in place of the docstring. It
        gets `alphabet` and the parameters that it names; one that is drawn for each step comes as its own name.
    alphabets: those that it is for, as in `["A C G T", "0-9"]`, for `alchemy plugins list` and `check` to use.
    """

    def decorate(function: Function) -> Primitive:
        called = name_of(function, name, "primitive")
        parameters = parameters_of(function, called, reserved=("primitive", "chain"))
        if parameters.per_row and not vectorized:
            raise PluginError(f"{called}: PerRow is for vectorized primitives; a plain one gets one value at a time")
        takes_alphabet = _takes_alphabet(function, called)
        shown = as_json(example or {})
        atoms = alphabets_in(alphabets)
        return Primitive(called, function, vectorized, parameters, shown, takes_alphabet, shuffles, explain, atoms)

    return decorate if function is None else decorate(function)


def _takes_alphabet(function: Function, name: str) -> bool:
    positional = [p for p in inspect.signature(function).parameters.values() if p.kind is not p.KEYWORD_ONLY]
    if positional and positional[0].name == "alphabet":
        raise PluginError(f"the element comes first; write def {name}(element, alphabet)")
    require_star(function, name, ("element", "alphabet"))
    kinds = [parameter.kind for parameter in positional]
    if len(positional) not in (1, 2) or kinds == [Parameter.POSITIONAL_OR_KEYWORD, Parameter.VAR_KEYWORD]:
        raise PluginError(f"write the primitive as {name}(element, alphabet, *, parameter: int = 1, ...)")
    return len(positional) == 2


def unpacked(result: Any) -> tuple[list[Any], list[str]]:
    """The atoms and the lines of working. What a generator yields is its working only if it also returns atoms."""
    lines: list[Any] = []
    if isinstance(result, Generator):
        try:
            while True:
                lines.append(next(result))
        except StopIteration as stop:
            result, lines = (lines, []) if stop.value is None else (stop.value, lines)
    if isinstance(result, set | frozenset):
        raise NotAtoms("returned a set, whose order changes from one process to the next; sort it")
    if result is None:
        raise NotAtoms("returned None, not a list of atoms; is a `return` missing?")
    if isinstance(result, str | bytes) or not isinstance(result, Iterable):
        raise NotAtoms(f'returned {quote(result)}, not a list of atoms such as ["A", "B"]')
    return list(result), [text for line in lines if (text := _line(line))]


def _line(line: Any) -> str:
    """A line of working is text, or any sequence of words."""
    words = line.split() if isinstance(line, str) else line if isinstance(line, Iterable) else [line]
    return " ".join(map(str, words))
