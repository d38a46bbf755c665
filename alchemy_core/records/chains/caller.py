"""Calling a primitive on elements of one length, and checking what it returns."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.plugin import atoms_and_working
from alchemy_core.records.chains.batches import BETWEEN_LINES, DrawnValues, Inputs, Outcome
from alchemy_core.spec import Call
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Picked, Rows
from alchemy_core.utils.wording import quote

MAX_RESULT = 65_536
"""The most atoms that a primitive may return for one element."""

_NEW_ATOMS = "if results have atoms that inputs lack, put all in elements.alphabet, and the inputs' in elements.atoms"
_TOO_LONG = f"returned more than {MAX_RESULT:,} atoms, the most that an element may have"
_EMPTY = "returned an empty element, but an element has at least one atom"


class Caller:
    """Calls primitives over one alphabet, whether they are vectorized or plain Python."""

    def __init__(self, alphabet: tuple[str, ...]) -> None:
        self.alphabet = alphabet

    def __call__(self, call: Call, inputs: Inputs) -> Outcome:
        """Apply the primitive. Its own exceptions pass through; a result that is nonsense is a PluginError."""
        if call.primitive.vectorized:
            outcome = Outcome(self._call_vectorized(call, inputs, {}))
        else:
            outcome = self._call_plain(call, inputs)

        length = outcome.elements.shape[1]
        if length > MAX_RESULT:
            raise PluginError(f"returned {length:,} atoms, but an element has at most {MAX_RESULT:,}")
        return outcome

    def apply(self, call: Call, elements: Rows) -> Rows:
        """Apply the primitive where no parameter is drawn and the working does not matter."""
        return self(call, Inputs(elements)).elements

    def explain_apply(self, call: Call, elements: Rows, error: BaseException) -> str:
        """Say why `apply` failed with this error."""
        return self.explain(call, Inputs(elements), error)

    def explain(self, call: Call, inputs: Inputs, error: BaseException) -> str:
        """Say on which element, and on which of its author's lines, a primitive failed."""
        inputs, error = self._smallest_failure(call, inputs, error)

        failure = call.primitive.describe_failure(error)
        names_a_line = "\n  " in failure
        if not names_a_line:
            failure += call.primitive.definition_line

        second = call.primitive.second_parameter
        if second and not "alphabet".startswith(second) and not isinstance(error, PluginError):
            failure += f"\n  Its parameter {second} gets the alphabet. If specs should set it, put `*,` before it."

        where = "the element" if len(inputs) == 1 else f"a batch of {len(inputs)} that starts with"
        where += f" {quote(self.spell(inputs.elements[0]))}"
        for name, drawn in inputs.drawn.items():
            values = self._python_values(call, name, drawn)
            where += f" with {name} = {quote(values[0])}"
        return f"failed on {where}: {failure}"

    def spell(self, element: Rows) -> str:
        """One element as text, with spaces between its atoms."""
        return " ".join(self._atoms[element[element != PAD]])

    @cached_property
    def _atoms(self) -> NDArray[Any]:
        return np.array(self.alphabet, object)

    @cached_property
    def _indices(self) -> Mapping[str, int]:
        return {atom: index for index, atom in enumerate(self.alphabet)}

    def _smallest_failure(self, call: Call, inputs: Inputs, error: BaseException) -> tuple[Inputs, BaseException]:
        """Halve the batch for as long as one half of it fails too."""
        if len(inputs) > 1:
            for _, half in inputs.halves():
                try:
                    self(call, half)
                except (Exception, SystemExit) as error_of_half:
                    return self._smallest_failure(call, half, error_of_half)
        return inputs, error

    def _python_values(self, call: Call, name: str, drawn: DrawnValues) -> list[Any]:
        """A drawn parameter, for each record, as the primitive's annotation asks for it."""
        if drawn.options is not None:
            values = [drawn.options[number] for number in drawn.numbers.tolist()]
        else:
            values = rows.to_lists(drawn.numbers)
            wants_strings = call.primitive.schema["properties"][name]["items"]["type"] == ["string"]
            if wants_strings:
                values = [self._atoms_of(element) for element in values]
        return call.primitive.parameters.convert_each(name, values)

    def _atoms_of(self, element: list[int]) -> list[str]:
        return [self.alphabet[index] for index in element]

    def _call_vectorized(self, call: Call, inputs: Inputs, bound: Mapping[str, Any]) -> Rows:
        """Make one call for each group of records that can share one.

        Each level of the recursion groups the records by one drawn parameter, and adds its value to `bound`.
        """
        if not inputs.drawn:
            return self._call_once(call, inputs.elements, bound)

        def binding_order(name: str) -> tuple[bool, bool]:
            # Arrays with a value for each row are bound last, once the rows of the call are settled.
            is_per_row = name in call.primitive.parameters.per_row
            has_options = inputs.drawn[name].options is not None
            return is_per_row, has_options

        name = min(inputs.drawn, key=binding_order)
        unbound = {other: drawn for other, drawn in inputs.drawn.items() if other != name}
        rest = Inputs(inputs.elements, unbound)

        parts = []
        for picked, value in self._groups(call, name, inputs.drawn[name]):
            results = self._call_vectorized(call, rest.pick(picked), {**bound, name: value})
            parts.append((picked, results))
        return rows.gather(len(inputs), parts)

    def _groups(self, call: Call, name: str, drawn: DrawnValues) -> Iterator[tuple[Picked, Any]]:
        """The records that can share a call as far as this parameter goes, with the value to pass for them."""
        if name in call.primitive.parameters.per_row:
            if drawn.options is None:
                yield from rows.by_length(drawn.numbers)
            else:
                yield rows.ALL, np.asarray(drawn.options)[drawn.numbers]
            return

        which_value = drawn.numbers
        if drawn.options is None:
            _, which_value = np.unique(drawn.numbers, axis=0, return_inverse=True)
        for _, picked in rows.groups(which_value.ravel()):
            first_record = drawn.pick(picked).pick(slice(1))
            yield picked, self._python_values(call, name, first_record)[0]

    def _call_once(self, call: Call, batch: Rows, bound: Mapping[str, Any]) -> Rows:
        primitive = call.primitive
        parameters = {**call.converted, **bound}

        # A parameter that the spec fixes is repeated, where the primitive wants a value for each row.
        for name in primitive.parameters.per_row - bound.keys():
            value = call.parameters[name]
            if isinstance(value, list):
                value = [self._indices.get(item, item) for item in value]
            parameters[name] = np.broadcast_to(value, (len(batch), *np.shape(value)))

        batch = rows.frozen(batch)
        arguments = (batch, self.alphabet) if primitive.takes_alphabet else (batch,)
        result = primitive.function(*arguments, **parameters)

        _check_shape(result, batch)
        return self._as_elements(result)

    def _as_elements(self, result: NDArray[Any]) -> Rows:
        """The result of a vectorized primitive as padded rows. A masked array drops its masked atoms."""
        if type(result) is np.ndarray:
            return self._checked_indices(result)

        is_kept = ~np.ma.getmaskarray(result)
        lengths = is_kept.sum(axis=1)
        if not lengths.all():
            raise PluginError(_EMPTY)
        indices = self._checked_indices(np.asarray(result)[is_kept])
        return rows.from_flat(indices, lengths)

    def _checked_indices(self, result: NDArray[Any]) -> Rows:
        """The same numbers as int64, once each is known to stand for an atom."""
        indices: Rows = np.ascontiguousarray(result, np.int64)
        if not indices.size:
            raise PluginError(_EMPTY)

        atoms = len(self.alphabet)
        if indices.view(np.uint64).max() >= atoms:  # seen as unsigned, a negative index is too large as well
            foreign = indices[(indices < 0) | (indices >= atoms)][0]
            mend = f"; {_NEW_ATOMS}" if foreign > 0 else ""
            raise PluginError(f"returned the index {foreign}, outside the alphabet's 0 to {atoms - 1}{mend}")
        return indices

    def _call_plain(self, call: Call, inputs: Inputs) -> Outcome:
        """Make one call for each record, on a list of strings."""
        all_atoms: list[Any] = []
        lengths: list[int] = []
        working_by_row = {}
        for result in self._plain_results(call, inputs):
            atoms = result
            if type(result) is not list:
                atoms, lines = atoms_and_working(result)
                if lines:
                    working_by_row[len(lengths)] = BETWEEN_LINES.join(lines)
            if len(atoms) > MAX_RESULT:
                raise PluginError(_TOO_LONG)
            all_atoms += atoms
            lengths.append(len(atoms))
        if not all(lengths):
            raise PluginError(_EMPTY)

        elements = rows.from_flat(self._indices_of(all_atoms), np.array(lengths))
        if not working_by_row:
            return Outcome(elements)
        working = [working_by_row.get(row, "") for row in range(len(lengths))]
        return Outcome(elements, np.array(working, object))

    def _plain_results(self, call: Call, inputs: Inputs) -> Iterator[Any]:
        """Whatever the primitive returns for each record."""
        function = call.primitive.function
        fixed = call.converted
        alphabet = (self.alphabet,) if call.primitive.takes_alphabet else ()

        # Lists that are made and dropped one by one keep the garbage collector idle.
        atoms_by_position = self._atoms.take(inputs.elements.T).tolist()
        elements = map(list, zip(*atoms_by_position, strict=True))

        if not (fixed or inputs.drawn):
            return map(function, elements, *map(repeat, alphabet))
        if not inputs.drawn:
            return (function(element, *alphabet, **fixed) for element in elements)

        by_record = [dict(fixed) for _ in range(len(inputs))]
        for name, drawn in inputs.drawn.items():
            for parameters, value in zip(by_record, self._python_values(call, name, drawn), strict=True):
                parameters[name] = value
        calls = zip(elements, by_record, strict=True)
        return (function(element, *alphabet, **parameters) for element, parameters in calls)

    def _indices_of(self, atoms: list[Any]) -> Numbers:
        try:
            return np.fromiter(map(self._indices.__getitem__, atoms), np.int64, len(atoms))
        except (KeyError, TypeError):
            foreign = next(atom for atom in atoms if atom not in self.alphabet)
            mend = _NEW_ATOMS if isinstance(foreign, str) else "atoms are strings"
            raise PluginError(f"returned {quote(foreign)}, which is not an atom of the alphabet; {mend}") from None


def _check_shape(result: Any, batch: Rows) -> None:
    """Refuse anything but an array of integers with a row for each record."""
    if not isinstance(result, np.ndarray):
        raise PluginError(f"returned {quote(result)}, not an array of integers")
    if result.dtype.kind not in "iu":
        raise PluginError(f"returned an array of {result.dtype}, not an array of integers")
    if result.ndim != 2 or len(result) != len(batch):
        raise PluginError(f"returned the shape {result.shape} for {batch.shape}, not a row for each record")
