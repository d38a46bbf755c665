"""Drawing the arguments and definitions that complete an element and a chain to a problem."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.members import members
from alchemy_core.records.sampling.space import MAX_NUMBER
from alchemy_core.spec import Argument
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows

_MOST_WEIGHED = 10_000


class Drawer:
    """Draws for elements of one length. A second element has the same `positions`: the atoms allowed at each."""

    def __init__(self, engine: Engine, positions: Sequence[Numbers]) -> None:
        self._engine = engine
        self._rules = engine.rules
        self._positions = positions
        self._members = {name: members(engine, name, len(positions)) for name in self._rules.definitions}
        self.draws = engine.draws

    def complete(self, elements: Rows, chains: Rows, streams: Hashes, rounds: Numbers | None = None) -> Problems:
        """Each record's values follow from its stream. Records of one stream differ if their `rounds` do."""
        if not self.draws:
            return Problems(elements, chains)
        digits = _Digits(streams, rounds)
        functions = {}
        examples = {}
        for name, family in self._members.items():
            is_used = (chains == self._engine.names.numbers[name]).any(axis=1, keepdims=True)
            numbers = digits.take(name, np.where(is_used, family.count, 1), np.ones((1, 1), np.int64))
            functions[name] = family.functions(numbers[:, 0])
        arguments = self._arguments(chains, digits) if self._rules.arguments else None
        for name, definition in self._rules.definitions.items():
            if definition.examples:
                examples[name] = self._examples(digits.streams_for(name, "examples"), definition.examples)
        return Problems(elements, chains, arguments, functions, examples)

    def least_variety(self, chains: Chains) -> int:
        """How many different problems each of these chains makes with one element, at least."""
        if not self.draws or chains.drawable > _MOST_WEIGHED:  # so many chains give records enough
            return 1
        names = self._engine.names.tokens
        for_step = [
            math.prod(radix for argument in self._rules.arguments.get(name, ()) for radix in self._radices(argument))
            for name in names
        ]
        least = MAX_NUMBER
        for chain in (chain for block in chains.blocks() for chain in block):
            counts = np.bincount(chain[chain != PAD], minlength=len(names)).tolist()
            variety = 1
            for name, count, choices in zip(names, counts, for_step, strict=True):
                variety *= min(choices, MAX_NUMBER) ** min(count, 62)
                variety *= self._members[name].count if count and name in self._members else 1
            least = min(least, variety)
        return least

    def _radices(self, argument: Argument) -> list[int]:
        """How many values each of its cells may have."""
        return [len(argument.choices)] if argument.choices else [len(atoms) for atoms in self._positions]

    def _arguments(self, chains: Rows, digits: "_Digits") -> Rows:
        all_arguments = self._rules.arguments.values()
        width = max(len(self._radices(argument)) for arguments in all_arguments for argument in arguments)
        cells = np.full((*chains.shape, max(map(len, all_arguments)), width), PAD)
        for name, arguments in self._rules.arguments.items():
            is_here = (chains == self._engine.names.numbers[name])[:, :, None]  # (records, depth, 1)
            occurrences = is_here.cumsum(axis=1)
            for place, argument in enumerate(arguments):
                radices = np.array(self._radices(argument))
                counters = (occurrences * len(radices) + np.arange(len(radices))).reshape(len(chains), -1)
                each = np.where(is_here, radices, 1).reshape(len(chains), -1)
                drawn = digits.take(f"{name} {argument.name}", each, counters).reshape(*chains.shape, len(radices))
                if not argument.choices:
                    drawn = np.stack([atoms.take(drawn[:, :, at]) for at, atoms in enumerate(self._positions)], axis=2)
                np.copyto(cells[:, :, place, : len(radices)], drawn, where=is_here)
        return cells

    def _examples(self, streams: Hashes, count: int) -> Rows:
        counters = np.arange(1, count * len(self._positions) + 1)
        atoms = keyed.below(keyed.hashed(streams[:, None], counters), np.array([len(self._rules.alphabet)]))
        return atoms.reshape(len(streams), count, -1)


@lru_cache(maxsize=64)
def drawer_of_any_atoms(engine: Engine, length: int) -> Drawer:
    """For elements that are not the split's own."""
    return Drawer(engine, [np.arange(len(engine.rules.alphabet))] * length)


class AnyLengthDrawer(Drawer):
    """Draws for the elements of a file or a source. A second element is as long as the first, and has any atoms."""

    def __init__(self, engine: Engine, shortest: int) -> None:
        super().__init__(engine, [np.arange(len(engine.rules.alphabet))] * shortest)

    def complete(self, elements: Rows, chains: Rows, streams: Hashes, rounds: Numbers | None = None) -> Problems:
        parts = []
        for picked, even in rows.by_length(elements):
            drawer = drawer_of_any_atoms(self._engine, even.shape[1])
            turns = None if rounds is None else rounds[picked]
            parts.append((picked, drawer.complete(even, rows.pick(chains, picked), streams[picked], turns)))
        return Problems.gather(len(elements), parts)


class _Digits:
    """Random digits that spell out a record's round, so that no two rounds of one stream get the same ones.

    Each digit is a hash, shifted by the round's own next digit, which then also stirs the stream.
    """

    def __init__(self, streams: Hashes, rounds: Numbers | None) -> None:
        self._streams = streams
        self._rest = np.zeros(1, np.int64) if rounds is None else rounds

    def streams_for(self, *purpose: str) -> Hashes:
        return keyed.hashed(self._streams, np.array([keyed.key(*purpose)], np.uint64))

    def take(self, purpose: str, radices: Rows, counters: Rows) -> Rows:
        """(records, columns): a digit below each radix. Within a record and purpose, counters must differ."""
        columns: list[Numbers] = []
        for radix, counter in zip(radices.T, counters.T, strict=True):
            if not self._rest.any():
                break
            self._rest, shift = np.divmod(self._rest, radix)
            offset = keyed.below(keyed.hashed(self.streams_for(purpose), counter), radix)
            columns.append((offset + shift) % radix)
            self._streams = np.where(shift > 0, keyed.hashed(self._streams, shift), self._streams)
        done = len(columns)
        others = keyed.below(keyed.hashed(self.streams_for(purpose)[:, None], counters[:, done:]), radices[:, done:])
        return np.column_stack([*columns, others]) if columns else others
