"""The `@elements` decorator, for a source of inputs."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Alphabets, Offer, alphabets_in, name_of
from alchemy_core.plugin.parameters import Parameters, parameters_of, require_star

DrawElement: TypeAlias = Callable[..., Iterable[str]]


@dataclass(frozen=True, eq=False)
class ElementSource(Offer):
    kind = "elements"
    parameters: Parameters
    takes_alphabet: bool
    takes_length: bool
    alphabets: tuple[Sequence[str], ...]

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return self.function(*arguments, **parameters)


@overload
def elements(function: DrawElement, /, *, name: str | None = None, alphabets: Alphabets = ()) -> ElementSource: ...
@overload
def elements(*, name: str | None = None, alphabets: Alphabets = ()) -> Callable[[DrawElement], ElementSource]: ...
def elements(
    function: DrawElement | None = None, /, *, name: str | None = None, alphabets: Alphabets = ()
) -> ElementSource | Callable[[DrawElement], ElementSource]:
    """Make `function(rng, alphabet, *, parameters)` a source of input elements, for the key `elements.source`.

    It returns the atoms of one element. `rng` has the methods of `random.Random`, and `alphabet` may be left out. A
    parameter named `length` gets one of the spec's `elements.length`.

    alphabets: those that it is for, as in `["A C G T", "0-9"]`, for `alchemy plugins list` and `check` to use.
    """

    def decorate(function: DrawElement) -> ElementSource:
        called = name_of(function, name, "elements")
        named = inspect.signature(function).parameters
        positional = [p for p in named.values() if p.kind is not p.KEYWORD_ONLY and p.name != "length"]
        require_star(function, called, ("rng", "alphabet", "length") if "length" in named else ("rng", "alphabet"))
        if len(positional) not in (1, 2) or positional[-1].default is not inspect.Parameter.empty:
            raise PluginError(f"write the source as {called}(rng, alphabet, *, parameter: int = 1, ...)")
        parameters = parameters_of(function, called, reserved=("name",), ours=("length",))
        takes = len(positional) == 2, "length" in named
        return ElementSource(called, function, parameters, *takes, alphabets_in(alphabets))

    return decorate if function is None else decorate(function)
