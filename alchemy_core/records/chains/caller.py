"""Calling a primitive on rows of one length, and holding it to its contract."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.plugin import definition_line, describe_failure, source_file, unpacked
from alchemy_core.records.chains.problems import Working
from alchemy_core.spec import Call
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Picked, Rows
from alchemy_core.utils.wording import quote

MAX_RESULT = 65_536
LINE_BREAK = " ; "
"""What stands between the lines of a step's working."""
_NEW_ATOMS = "if results have atoms that inputs lack, put all in elements.alphabet, and the inputs' in elements.atoms"
_TOO_LONG = f"returned more than {MAX_RESULT:,} atoms, the most that an element may have"
_EMPTY = "returned an empty element, but an element has at least one atom"


class Outcome(NamedTuple):
    elements: Rows
    working: Working = None


def gather_outcomes(count: int, parts: Sequence[tuple[Picked, Outcome]]) -> Outcome:
    elements = rows.gather(count, [(picked, outcome.elements) for picked, outcome in parts])
    if all(outcome.working is None for _, outcome in parts):
        return Outcome(elements)
    working = np.full(count, "", object)
    for picked, outcome in parts:
        if outcome.working is not None:
            working[picked] = outcome.working
    return Outcome(elements, working)


class Drawn(NamedTuple):
    """One parameter, for each record: a place among `options` or, with None for those, a second element."""

    numbers: Rows
    options: Sequence[Any] | None


@dataclass(frozen=True)
class Inputs:
    """Elements, with the parameters that were drawn for them."""

    elements: Rows
    drawn: Mapping[str, Drawn] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.elements)

    def pick(self, picked: Picked, length: int | None = None) -> "Inputs":
        drawn = {name: Drawn(rows.pick(numbers, picked), options) for name, (numbers, options) in self.drawn.items()}
        return Inputs(rows.pick(self.elements, picked)[:, :length], drawn)

    def halves(self) -> list[tuple[Picked, "Inputs"]]:
        middle = (len(self) + 1) // 2
        return [(half, self.pick(half)) for half in (slice(0, middle), slice(middle, len(self)))]


@dataclass(frozen=True)
class Caller:
    """Calls primitives over one alphabet."""

    alphabet: tuple[str, ...]

    @cached_property
    def _atoms(self) -> NDArray[Any]:
        return np.array(self.alphabet, object)

    @cached_property
    def _indices(self) -> Mapping[str, int]:
        return {atom: index for index, atom in enumerate(self.alphabet)}

    def __call__(self, call: Call, inputs: Inputs) -> Outcome:
        """Apply the primitive. Its own exceptions pass through; a result that is nonsense is a PluginError."""
        if call.primitive.vectorized:
            outcome = Outcome(self._vectorized(call, inputs, {}))
        else:
            outcome = self._plain(call, inputs)
        if (length := outcome.elements.shape[1]) > MAX_RESULT:
            raise PluginError(f"returned {length:,} atoms, but an element has at most {MAX_RESULT:,}")
        return outcome

    def apply(self, call: Call, elements: Rows) -> Rows:
        """The same, where nothing is drawn and the working does not matter."""
        return self(call, Inputs(elements)).elements

    def explain(self, call: Call, inputs: Inputs, error: BaseException) -> str:
        """Say on which element, and on which of its author's lines, a primitive failed."""
        while len(inputs) > 1:
            for _, half in inputs.halves():
                try:
                    self(call, half)
                except (Exception, SystemExit) as narrower:
                    inputs = half
                    error = narrower
                    break
            else:
                break
        failure = describe_failure(error, source_file(call.primitive))
        if "\n  " not in failure:
            failure += definition_line(call.primitive)
        second = call.primitive.second_parameter
        if second and not "alphabet".startswith(second) and not isinstance(error, PluginError):
            failure += f"\n  Its parameter {second} gets the alphabet. If specs should set it, put `*,` before it."
        where = "the element" if len(inputs) == 1 else f"a batch of {len(inputs)} that starts with"
        drawn = "".join(
            f" with {name} = {quote(self._values(call, name, values)[0])}" for name, values in inputs.drawn.items()
        )
        return f"failed on {where} {quote(self.spell(inputs.elements[0]))}{drawn}: {failure}"

    def spell(self, element: Rows) -> str:
        return " ".join(self._atoms[element[element != PAD]])

    def _values(self, call: Call, name: str, drawn: Drawn) -> list[Any]:
        """A drawn parameter, for each record, as the primitive's annotation asks for it."""
        if drawn.options is not None:
            values = [drawn.options[number] for number in drawn.numbers.tolist()]
        else:
            values = rows.to_lists(drawn.numbers)
            if call.primitive.schema["properties"][name]["items"]["type"] == ["string"]:
                values = [[self.alphabet[number] for number in row] for row in values]
        return call.primitive.parameters.convert_each(name, values)

    def _vectorized(self, call: Call, inputs: Inputs, bound: Mapping[str, Any]) -> Rows:
        """One call for each group of records that can share one. `bound` holds what this group is known to share."""
        if not inputs.drawn:
            return self._once(call, inputs.elements, bound)
        # Arrays with a value for each row are bound last, once the rows of the call are settled.
        per_row = call.primitive.parameters.per_row
        name = min(inputs.drawn, key=lambda name: (name in per_row, inputs.drawn[name].options is not None))
        rest = replace(inputs, drawn={other: drawn for other, drawn in inputs.drawn.items() if other != name})
        parts = [
            (picked, self._vectorized(call, rest.pick(picked), {**bound, name: value}))
            for picked, value in self._groups(call, name, inputs.drawn[name])
        ]
        return rows.gather(len(inputs), parts)

    def _groups(self, call: Call, name: str, drawn: Drawn) -> Iterator[tuple[Picked, Any]]:
        if name not in call.primitive.parameters.per_row:
            is_element = drawn.options is None
            kinds = np.unique(drawn.numbers, axis=0, return_inverse=True)[1] if is_element else drawn.numbers
            for _, picked in rows.groups(kinds.ravel()):
                first = rows.pick(drawn.numbers, picked)[:1]
                yield picked, self._values(call, name, Drawn(first, drawn.options))[0]
        elif drawn.options is None:
            yield from rows.by_length(drawn.numbers)
        else:
            yield rows.ALL, np.asarray(drawn.options)[drawn.numbers]

    def _once(self, call: Call, batch: Rows, bound: Mapping[str, Any]) -> Rows:
        primitive = call.primitive
        parameters = {**call.converted, **bound}
        for name in primitive.parameters.per_row - bound.keys():
            value = call.parameters[name]
            if isinstance(value, list):
                value = [self._indices.get(item, item) for item in value]
            parameters[name] = np.broadcast_to(value, (len(batch), *np.shape(value)))
        batch = rows.frozen(batch)
        given = (batch, self.alphabet) if primitive.takes_alphabet else (batch,)
        return self._checked(primitive.function(*given, **parameters), batch)

    def _checked(self, result: Any, batch: Rows) -> Rows:
        if not isinstance(result, np.ndarray) or result.dtype.kind not in "iu":
            found = f"an array of {result.dtype}" if isinstance(result, np.ndarray) else quote(result)
            raise PluginError(f"returned {found}, not an array of integers")
        if result.ndim != 2 or len(result) != len(batch):
            raise PluginError(f"returned the shape {result.shape} for {batch.shape}, not a row for each record")
        counts = None
        if type(result) is not np.ndarray:  # a masked array drops its masked atoms
            keep = ~np.ma.getmaskarray(result)
            result = np.asarray(result)[keep]
            counts = keep.sum(axis=1)
        values: Rows = np.ascontiguousarray(result, np.int64)
        if not values.size or (counts is not None and not counts.all()):
            raise PluginError(_EMPTY)
        if values.view(np.uint64).max() >= len(self.alphabet):
            found = values[(values < 0) | (values >= len(self.alphabet))][0]
            mend = f"; {_NEW_ATOMS}" if found > 0 else ""
            raise PluginError(f"returned the index {found}, outside the alphabet's 0 to {len(self.alphabet) - 1}{mend}")
        return values if counts is None else rows.from_flat(values, counts)

    def _plain(self, call: Call, inputs: Inputs) -> Outcome:
        atoms: list[Any] = []
        counts: list[int] = []
        scratchpads = {}
        for result in self._results(call, inputs):
            if type(result) is not list:
                result, lines = unpacked(result)
                if lines:
                    scratchpads[len(counts)] = LINE_BREAK.join(lines)
            if len(result) > MAX_RESULT:
                raise PluginError(_TOO_LONG)
            atoms += result
            counts.append(len(result))
        if not all(counts):
            raise PluginError(_EMPTY)
        try:
            values = np.fromiter(map(self._indices.__getitem__, atoms), np.int64, len(atoms))
        except (KeyError, TypeError):
            foreign = next(atom for atom in atoms if atom not in self.alphabet)
            mend = _NEW_ATOMS if isinstance(foreign, str) else "atoms are strings"
            raise PluginError(f"returned {quote(foreign)}, which is not an atom of the alphabet; {mend}") from None
        working = np.array([scratchpads.get(row, "") for row in range(len(counts))], object) if scratchpads else None
        return Outcome(rows.from_flat(values, np.array(counts)), working)

    def _results(self, call: Call, inputs: Inputs) -> Iterator[Any]:
        function = call.primitive.function
        fixed = call.converted
        # Lists that are made and dropped one by one keep the garbage collector idle.
        elements = map(list, zip(*self._atoms.take(inputs.elements.T).tolist(), strict=True))
        alphabet = (self.alphabet,) if call.primitive.takes_alphabet else ()
        if not (fixed or inputs.drawn):
            return map(function, elements, *map(repeat, alphabet))
        each = [dict(fixed) for _ in range(len(inputs))] if inputs.drawn else [fixed] * len(inputs)
        for name, drawn in inputs.drawn.items():
            for parameters, value in zip(each, self._values(call, name, drawn), strict=True):
                parameters[name] = value
        return (function(element, *alphabet, **parameters) for element, parameters in zip(elements, each, strict=True))
