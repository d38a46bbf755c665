"""Drawing the arguments and definitions that complete an element and a chain to a problem."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.members import family_members
from alchemy_core.spec import Argument
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows

_MOST_CHAINS_WEIGHED = 10_000
_MOST_STEPS_WEIGHED = 62
"""With two values at each of so many steps, a chain already has MAX_NUMBER problems."""


class _RandomDigits:
    """A source of random digits, in which no two rounds of one stream get the same ones.

    Each digit is a hash, shifted by the next digit of the record's round. That shift then also stirs the stream.
    """

    def __init__(self, streams: Hashes, rounds: Numbers | None) -> None:
        self._streams = streams
        self._rest_of_rounds = np.zeros(1, np.int64) if rounds is None else rounds

    def streams_for(self, *purpose: str) -> Hashes:
        """Each record's own stream for a purpose."""
        return keyed.hashed(self._streams, np.array([keyed.key(*purpose)], np.uint64))

    def take(self, purpose: str, radices: Rows, counters: Rows) -> Rows:
        """A digit below each radix, as (records, columns). Within a record and purpose, counters must differ."""
        # Columns are taken one by one, for as long as some round has digits left.
        columns: list[Numbers] = []
        for radix, counter in zip(radices.T, counters.T, strict=True):
            if not self._rest_of_rounds.any():
                break
            self._rest_of_rounds, shift = np.divmod(self._rest_of_rounds, radix)
            digit = keyed.below(keyed.hashed(self.streams_for(purpose), counter), radix)
            columns.append((digit + shift) % radix)
            self._streams = np.where(shift > 0, keyed.hashed(self._streams, shift), self._streams)

        done = len(columns)
        hashes = keyed.hashed(self.streams_for(purpose)[:, None], counters[:, done:])
        other_columns = keyed.below(hashes, radices[:, done:])
        return np.column_stack([*columns, other_columns]) if columns else other_columns


class Drawer:
    """Draws arguments and definitions for elements of one length.

    `positions` has the atoms allowed at each position of a second element.
    """

    def __init__(self, engine: Engine, positions: Sequence[Numbers]) -> None:
        self._engine = engine
        self._rules = engine.rules
        self._positions = positions
        self._members = {name: family_members(engine, name, len(positions)) for name in self._rules.definitions}
        self.draws = engine.draws
        """Whether there is anything to draw."""

    def complete(self, elements: Rows, chains: Rows, streams: Hashes, rounds: Numbers | None = None) -> Problems:
        """The problems of these elements and chains.

        Each record's values follow from its stream. Records of one stream differ if their `rounds` do.
        """
        if not self.draws:
            return Problems(elements, chains)

        digits = _RandomDigits(streams, rounds)
        functions = {name: self._draw_functions(name, chains, digits) for name in self._rules.definitions}
        arguments = self._draw_arguments(chains, digits) if self._rules.arguments else None

        examples = {}
        for name, definition in self._rules.definitions.items():
            if definition.examples:
                examples[name] = self._draw_examples(digits.streams_for(name, "examples"), definition.examples)
        return Problems(elements, chains, arguments, functions, examples)

    def least_variety(self, chains: Chains) -> int:
        """How many different problems each of these chains makes with one element, at least."""
        if not self.draws or chains.drawable > _MOST_CHAINS_WEIGHED:  # so many chains give records enough
            return 1

        names = self._engine.names.tokens
        value_counts = {name: self._count_argument_values(name) for name in names}

        least = MAX_NUMBER
        for steps in chain.from_iterable(chains.blocks()):
            uses = np.bincount(steps[steps != PAD], minlength=len(names)).tolist()
            variety = 1
            for name, times in zip(names, uses, strict=True):
                variety *= value_counts[name] ** min(times, _MOST_STEPS_WEIGHED)
                if times and name in self._members:
                    variety *= self._members[name].size
            least = min(least, variety)
        return least

    def _count_argument_values(self, name: str) -> int:
        """How many combinations of arguments one step of this transformation may have, up to MAX_NUMBER."""
        arguments = self._rules.arguments.get(name, ())
        count = math.prod(math.prod(self._radices(argument)) for argument in arguments)
        return min(count, MAX_NUMBER)

    def _radices(self, argument: Argument) -> list[int]:
        """How many values each cell of an argument may have."""
        if argument.choices:
            return [len(argument.choices)]
        return [len(atoms) for atoms in self._positions]

    def _draw_functions(self, name: str, chains: Rows, digits: _RandomDigits) -> Rows:
        """A function for each record. Those whose chains lack the transformation get the first, which none uses."""
        members = self._members[name]
        is_used = (chains == self._engine.names.numbers[name]).any(axis=1, keepdims=True)
        radices = np.where(is_used, members.size, 1)
        numbers = digits.take(name, radices, counters=np.ones((1, 1), np.int64))
        return members.functions(numbers[:, 0])

    def _draw_arguments(self, chains: Rows, digits: _RandomDigits) -> Rows:
        """The cells of all arguments: (records, depth, argument, cell)."""
        by_transformation = self._rules.arguments.values()
        most_arguments = max(map(len, by_transformation))
        most_cells = max(len(self._radices(argument)) for argument in chain.from_iterable(by_transformation))
        cells = np.full((*chains.shape, most_arguments, most_cells), PAD)

        for name, arguments in self._rules.arguments.items():
            is_here = (chains == self._engine.names.numbers[name])[:, :, None]  # (records, depth, 1)
            for place, argument in enumerate(arguments):
                drawn = self._draw_argument(name, argument, is_here, digits)
                np.copyto(cells[:, :, place, : drawn.shape[2]], drawn, where=is_here)
        return cells

    def _draw_argument(self, name: str, argument: Argument, is_here: rows.Mask, digits: _RandomDigits) -> Rows:
        """The cells of one argument, as (records, depth, cell). They count only at the steps that `is_here` marks."""
        count, depth, _ = is_here.shape
        radices = np.array(self._radices(argument))

        # Counters go by the first use of the transformation, the second, ..., whichever steps those are.
        occurrences = is_here.cumsum(axis=1)
        counters = occurrences * len(radices) + np.arange(len(radices))
        radices_by_step = np.where(is_here, radices, 1)

        drawn = digits.take(f"{name} {argument.name}", radices_by_step.reshape(count, -1), counters.reshape(count, -1))
        drawn = drawn.reshape(count, depth, len(radices))
        if argument.choices:
            return drawn

        atoms = [allowed.take(drawn[:, :, position]) for position, allowed in enumerate(self._positions)]
        return np.stack(atoms, axis=2)

    def _draw_examples(self, streams: Hashes, count: int) -> Rows:
        """The inputs of so many examples for each record, which may have any atoms."""
        counters = np.arange(1, count * len(self._positions) + 1)
        hashes = keyed.hashed(streams[:, None], counters)
        atoms = keyed.below(hashes, np.array([len(self._rules.alphabet)]))
        return atoms.reshape(len(streams), count, -1)


class AnyLengthDrawer(Drawer):
    """Draws for the elements of a file or a source. A second element is as long as the first, and has any atoms."""

    def __init__(self, engine: Engine, shortest: int) -> None:
        super().__init__(engine, _any_atoms(engine, shortest))

    def complete(self, elements: Rows, chains: Rows, streams: Hashes, rounds: Numbers | None = None) -> Problems:
        parts = []
        for picked, of_one_length in rows.by_length(elements):
            drawer = drawer_of_any_atoms(self._engine, of_one_length.shape[1])
            their_rounds = None if rounds is None else rounds[picked]
            problems = drawer.complete(of_one_length, rows.pick(chains, picked), streams[picked], their_rounds)
            parts.append((picked, problems))
        return Problems.gather(len(elements), parts)


@lru_cache(maxsize=64)
def drawer_of_any_atoms(engine: Engine, length: int) -> Drawer:
    """A drawer for elements of this length that need not be the split's own."""
    return Drawer(engine, _any_atoms(engine, length))


def _any_atoms(engine: Engine, length: int) -> list[Numbers]:
    return [np.arange(len(engine.rules.alphabet))] * length
