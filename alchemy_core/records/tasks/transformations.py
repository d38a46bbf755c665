"""What a task that nests a spec's transformations is given."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random

import numpy as np

from alchemy_core.errors import ParameterError
from alchemy_core.plugin import describe_failure, source_file
from alchemy_core.records.chains.caller import MAX_RESULT, Caller, Drawn, Inputs
from alchemy_core.spec import Call, Elements, Rules
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.wording import quote

_SHORT = 64
_ATOMS = list[str]


class Transformations:
    """The transformations and elements of a spec, one at a time. An element is text, with spaces between its atoms.

    alphabet: all atoms, in their order; `atoms` has them as a set.
    names: the name of each transformation, by its token such as `[F1]`.
    unary: the names of the transformations that take one element.
    binary: the names of those that take a second one.
    """

    def __init__(self, rules: Rules, elements: Sequence[Elements]) -> None:
        self.alphabet = rules.alphabet
        self.atoms = frozenset(rules.alphabet)
        self.names = {rules.spelling.token(name): name for name in rules.transformations}
        self._second = {
            name: drawn[0].name for name, drawn in rules.arguments.items() if [a.choices for a in drawn] == [None]
        }
        drawn = {*rules.arguments, *rules.definitions}
        self.unary = tuple(name for name in rules.transformations if name not in drawn)
        self.binary = tuple(self._second)
        self._calls = rules.transformations
        self._elements = elements
        self._caller = Caller(rules.alphabet)
        self._numbers = {atom: number for number, atom in enumerate(rules.alphabet)}
        self._by_number = dict(enumerate(rules.alphabet))
        self._recalled = lru_cache(maxsize=2**16)(
            self._applied
        )  # a primitive costs as much for one element as for many

    def draw(self, rng: Random) -> str:
        """An input element."""
        elements = rng.choice(self._elements)
        if elements.part or elements.own:
            raise ParameterError("a task draws elements by their length and atoms, and takes no part, file or source")
        return " ".join(map(rng.choice, elements.positions))

    def apply(self, name: str, element: str, second: str = "") -> str:
        """Raises ValueError for an element that the transformation refuses."""
        return (self._recalled if len(element) + len(second) < _SHORT else self._applied)(name, element, second)

    def _applied(self, name: str, element: str, second: str) -> str:
        atoms = element.split()
        drawn = {self._second[name]: second.split()} if second else {}
        for call in self._calls[name]:
            try:
                atoms = self._directly(call, atoms, drawn) or self._by_engine(call, atoms, drawn)
            except Exception as error:
                failure = describe_failure(error, source_file(call.primitive))
                raise ValueError(f"{name} failed on {quote(element)}: {failure}") from None
        return " ".join(atoms)

    def _directly(self, call: Call, atoms: list[str], drawn: dict[str, list[str]]) -> list[str] | None:
        """Much quicker than the engine, which is made for batches. None unless the result is plainly an element."""
        primitive = call.primitive
        if primitive.parameters.per_row or (drawn and primitive.parameters.annotations[next(iter(drawn))] != _ATOMS):
            return None
        given = self._row(atoms) if primitive.vectorized else list(atoms)
        result = primitive.function(given, *[self.alphabet] * primitive.takes_alphabet, **(call.converted | drawn))
        if (
            primitive.vectorized
            and type(result) is np.ndarray
            and result.dtype == np.int64
            and result.shape[:-1] == (1,)
        ):
            result = list(map(self._by_number.get, result[0].tolist()))
        elif primitive.vectorized:
            return None
        return result if type(result) is list and len(result) <= MAX_RESULT and self.atoms.issuperset(result) else None

    def _by_engine(self, call: Call, atoms: list[str], drawn: Mapping[str, list[str]]) -> list[str]:
        inputs = Inputs(self._row(atoms), {name: Drawn(self._row(second), None) for name, second in drawn.items()})
        return self._caller.spell(self._caller(call, inputs).elements[0]).split()

    def _row(self, atoms: list[str]) -> Rows:
        return np.array([list(map(self._numbers.__getitem__, atoms))])
