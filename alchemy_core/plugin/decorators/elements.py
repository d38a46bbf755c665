"""The `@elements` decorator, for a source of inputs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Alphabets, Plugin, as_alphabets, plugin_name
from alchemy_core.plugin.parameters import Parameters, PluginSignature, has_default

DrawElement: TypeAlias = Callable[..., Iterable[str]]


@dataclass(frozen=True, eq=False)
class ElementSource(Plugin):
    """A function that draws one input element."""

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

    alphabets: the alphabets on which `alchemy plugins list` and `check` try it, as in `["A C G T", "0-9"]`.
    """
    if function is None:
        return lambda function: elements(function, name=name, alphabets=alphabets)

    name = plugin_name(function, name, "elements")
    signature = PluginSignature(function, name)
    takes_length = "length" in signature.by_name
    signature.require_star(passed=("rng", "alphabet", "length") if takes_length else ("rng", "alphabet"))
    positional = [parameter for parameter in signature.others if parameter.name != "length"]
    if len(positional) not in (1, 2) or has_default(positional[-1]):
        raise PluginError(f"write the source as {name}(rng, alphabet, *, parameter: int = 1, ...)")

    return ElementSource(
        name,
        function,
        parameters=signature.spec_parameters(reserved=("name",), passed=("length",)),
        takes_alphabet=len(positional) == 2,
        takes_length=takes_length,
        alphabets=as_alphabets(alphabets),
    )
