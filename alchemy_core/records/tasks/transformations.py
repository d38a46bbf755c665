"""A spec's transformations and elements, as they are given to a task that builds its problems from them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np

from alchemy_core.errors import ParameterError
from alchemy_core.records.chains.batches import DrawnValues, Inputs
from alchemy_core.records.chains.caller import MAX_RESULT, Caller
from alchemy_core.spec import Call, Elements, Rules
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.wording import quote

_LIST_OF_ATOMS = list[str]
_LONGEST_CACHED = 63
"""In characters. Short elements come again and again, and a call costs as much for one element as for many."""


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

        self._second_parameters = {}
        for name, arguments in rules.arguments.items():
            if len(arguments) == 1 and arguments[0].choices is None:
                self._second_parameters[name] = arguments[0].name
        self.binary = tuple(self._second_parameters)

        with_drawn_values = {*rules.arguments, *rules.definitions}
        self.unary = tuple(name for name in rules.transformations if name not in with_drawn_values)

        self._calls = rules.transformations
        self._elements = elements
        self._caller = Caller(rules.alphabet)
        self._index_of = {atom: index for index, atom in enumerate(rules.alphabet)}
        self._atom_at = dict(enumerate(rules.alphabet))
        self._apply_cached = lru_cache(maxsize=2**16)(self._apply)

    def draw(self, rng: Random) -> str:
        """An input element."""
        elements = rng.choice(self._elements)
        if elements.part or elements.custom:
            raise ParameterError("a task draws elements by their length and atoms, and takes no part, file or source")
        return " ".join(map(rng.choice, elements.positions))

    def apply(self, name: str, element: str, second: str = "") -> str:
        """Apply a transformation. Raises ValueError for an element that it refuses."""
        if len(element) + len(second) <= _LONGEST_CACHED:
            return self._apply_cached(name, element, second)
        return self._apply(name, element, second)

    def _apply(self, name: str, element: str, second: str) -> str:
        atoms = element.split()
        drawn = {self._second_parameters[name]: second.split()} if second else {}
        for call in self._calls[name]:
            try:
                atoms = self._call_directly(call, atoms, drawn) or self._call_as_batch(call, atoms, drawn)
            except Exception as error:
                failure = call.primitive.describe_failure(error)
                raise ValueError(f"{name} failed on {quote(element)}: {failure}") from None
        return " ".join(atoms)

    def _call_directly(self, call: Call, atoms: list[str], drawn: dict[str, list[str]]) -> list[str] | None:
        """Call a primitive without a `Caller`, which is made for batches and much slower for one element.

        Returns None unless the parameters need no conversion, and the result is plainly an element.
        """
        primitive = call.primitive
        if primitive.parameters.per_row:
            return None
        for name in drawn:
            if primitive.parameters.annotations[name] != _LIST_OF_ATOMS:
                return None

        element = self._as_batch(atoms) if primitive.vectorized else list(atoms)
        arguments = (element, self.alphabet) if primitive.takes_alphabet else (element,)
        result = primitive.function(*arguments, **(call.converted | drawn))
        if primitive.vectorized:
            result = self._atoms_of_batch(result)

        is_element = type(result) is list and len(result) <= MAX_RESULT and self.atoms.issuperset(result)
        return result if is_element else None

    def _call_as_batch(self, call: Call, atoms: list[str], drawn: Mapping[str, list[str]]) -> list[str]:
        values = {name: DrawnValues(self._as_batch(second), None) for name, second in drawn.items()}
        outcome = self._caller(call, Inputs(self._as_batch(atoms), values))
        return self._caller.spell(outcome.elements[0]).split()

    def _as_batch(self, atoms: list[str]) -> Rows:
        return np.array([[self._index_of[atom] for atom in atoms]])

    def _atoms_of_batch(self, result: Any) -> list[str | None] | None:
        """The atoms of a plain array with one row, with None for an index outside the alphabet. Otherwise None."""
        if type(result) is np.ndarray and result.dtype == np.int64 and result.shape[:-1] == (1,):
            return list(map(self._atom_at.get, result[0].tolist()))
        return None
