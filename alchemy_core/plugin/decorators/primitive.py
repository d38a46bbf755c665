"""The `@primitive` decorator, for a function that turns one element into another."""

import inspect
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Alphabets, Explainer, Plugin, as_alphabets, plugin_name
from alchemy_core.plugin.json_types import as_json
from alchemy_core.plugin.parameters import Parameters, PluginSignature
from alchemy_core.utils.wording import quote

Batch: TypeAlias = NDArray[np.int64]
"""A read-only `(records, length)` array of alphabet indices."""

Function: TypeAlias = Callable[..., Any]
Shuffled: TypeAlias = Literal["atoms", "positions"]
"""What a primitive's `seed` permutes."""


class NotAtoms(PluginError):
    """A primitive returned something that is no element, in any alphabet."""


@dataclass(frozen=True, eq=False)
class Primitive(Plugin):
    """A function from one element to another. Calling it calls the function, so authors can test it as written."""

    kind = "primitive"
    vectorized: bool
    parameters: Parameters
    example: Mapping[str, Any]
    takes_alphabet: bool
    shuffles: Shuffled | None
    explain: Explainer | None = None
    alphabets: tuple[Sequence[str], ...] = ()

    @property
    def schema(self) -> Mapping[str, Any]:
        return self.parameters.schema

    @property
    def second_parameter(self) -> str | None:
        """The name of the parameter that gets the alphabet, if there is one."""
        if not self.takes_alphabet:
            return None
        names = list(inspect.signature(self.function).parameters)
        return names[1]

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return self.function(*arguments, **parameters)

    def worked(self, *arguments: Any, **parameters: Any) -> tuple[list[str], list[str]]:
        """Call a plain primitive, and return its atoms and the lines of working that it yielded."""
        return atoms_and_working(self.function(*arguments, **parameters))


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
    shuffles: "atoms" or "positions", if its `seed` picks a random permutation of those. `definitions` then draws from
        all permutations, and not only from those of the first seeds.
    explain: a function that returns the text for `--explain`, in place of the docstring. It may take `alphabet` and any
        of the primitive's parameters. If `n` is drawn for each step, it gets the text "n" in place of a value.
    alphabets: the alphabets on which `alchemy plugins list` and `check` try it, as in `["A C G T", "0-9"]`.
    """

    def decorate(function: Function) -> Primitive:
        spec_name = plugin_name(function, name, "primitive")
        signature = PluginSignature(function, spec_name)
        parameters = signature.spec_parameters(reserved=("primitive", "chain"))
        if parameters.per_row and not vectorized:
            raise PluginError(f"{spec_name}: PerRow is for vectorized primitives; a plain one gets one value at a time")
        _check_positional_parameters(signature, spec_name)

        return Primitive(
            spec_name,
            function,
            vectorized=vectorized,
            parameters=parameters,
            example=as_json(example or {}),
            takes_alphabet=len(signature.others) == 2,
            shuffles=shuffles,
            explain=explain,
            alphabets=as_alphabets(alphabets),
        )

    return decorate if function is None else decorate(function)


def _check_positional_parameters(signature: PluginSignature, name: str) -> None:
    """A primitive takes the element, and perhaps the alphabet after it."""
    positional = signature.others
    if positional and positional[0].name == "alphabet":
        raise PluginError(f"the element comes first; write def {name}(element, alphabet)")
    signature.require_star(passed=("element", "alphabet"))

    kinds = [parameter.kind for parameter in positional]
    if len(positional) not in (1, 2) or kinds == [Parameter.POSITIONAL_OR_KEYWORD, Parameter.VAR_KEYWORD]:
        raise PluginError(f"write the primitive as {name}(element, alphabet, *, parameter: int = 1, ...)")


def atoms_and_working(result: Any) -> tuple[list[Any], list[str]]:
    """What a plain primitive returned, as its atoms and its lines of working."""
    lines: list[str] = []
    if isinstance(result, Generator):
        result, lines = _run_generator(result)

    if isinstance(result, set | frozenset):
        raise NotAtoms("returned a set, whose order changes from one process to the next; sort it")
    if result is None:
        raise NotAtoms("returned None, not a list of atoms; is a `return` missing?")
    if isinstance(result, str | bytes) or not isinstance(result, Iterable):
        raise NotAtoms(f'returned {quote(result)}, not a list of atoms such as ["A", "B"]')
    return list(result), lines


def _run_generator(generator: Generator[Any, None, Any]) -> tuple[Any, list[str]]:
    """Its result and its working. If it returns nothing, what it yields is the result."""
    yielded = []
    try:
        while True:
            yielded.append(next(generator))
    except StopIteration as stop:
        returned = stop.value

    if returned is None:
        return yielded, []
    return returned, [line for line in map(_line_of_working, yielded) if line]


def _line_of_working(line: Any) -> str:
    """A yielded line as text with single spaces. It may be text, any sequence of words, or one value."""
    if isinstance(line, str):
        return " ".join(line.split())
    if isinstance(line, Iterable):
        return " ".join(map(str, line))
    return str(line)
