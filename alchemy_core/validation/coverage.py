"""Counting distinct elements, and comparing a file's records with a spec's, in as little memory as can be."""

from collections.abc import Iterator

import numpy as np

from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.keysets import KeySet, find
from alchemy_core.arrays.rows import Numbers, Rows
from alchemy_core.data.dataset import Dataset
from alchemy_core.engine.engine import Engine
from alchemy_core.files.read import Fault
from alchemy_core.wording import quote

_MAX_BITS = 2**29
_MAX_SEARCHED = 50_000_000


class ElementSet:
    """The elements of one length that were seen: a bit for each possible one or, if too many, their hashes."""

    def __init__(self, engine: Engine, length: int) -> None:
        self.possible: int = len(engine.rules.alphabet) ** length
        self._engine = engine
        self._bits = np.zeros(self.possible // 8 + 1, np.uint8) if self.possible <= _MAX_BITS else None
        self._keys = KeySet()

    def add(self, elements: Rows) -> None:
        if self._bits is None:
            self._keys.add(self._engine.atoms.keys(elements))
        else:
            numbers = elements @ len(self._engine.rules.alphabet) ** np.arange(elements.shape[1])[::-1]
            np.bitwise_or.at(self._bits, numbers >> 3, (1 << (numbers & 7)).astype(np.uint8))

    def __len__(self) -> int:
        return len(self._keys.sorted()) if self._bits is None else int(np.bitwise_count(self._bits).sum())


class Coverage:
    """Finds missing, repeated and extra records. Only a file that strays from the spec's order costs memory."""

    def __init__(self, dataset: Dataset, span: range) -> None:
        self._dataset, self._span = dataset, span
        self._matched = span.start
        self._keys: list[Hashes] = []
        self._lines: list[Numbers] = []

    def add(self, keys: Hashes, lines: Numbers) -> None:
        if not len(keys):
            return
        stop = self._matched + len(keys)
        if not self._keys and stop <= self._span.stop and (self._expected(range(self._matched, stop)) == keys).all():
            self._matched = stop
        else:
            self._keys.append(keys)
            self._lines.append(lines)

    def faults(self, shown: int) -> Iterator[tuple[str, int, list[Fault]]]:
        """Each kind of fault, with its count and its first few cases."""
        left = self._span.stop - self._matched
        found = sum(map(len, self._keys))
        if not found or left > max(_MAX_SEARCHED, 10 * found):
            # With so many missing, no search is needed to fail the file.
            if left:
                first = [] if found else [self._missing(self._matched)]
                yield "missing record", left - found, first
            return
        keys, lines = np.concatenate(self._keys), np.concatenate(self._lines)
        order = keys.argsort(kind="stable")
        keys, lines = keys[order], lines[order]
        repeated = np.concatenate([[False], keys[1:] == keys[:-1]])
        wanted = repeated.copy()
        missing = 0
        examples: list[Fault] = []
        for block in self._dataset.blocks(range(self._span.start, self._matched)):
            places, present = find(keys, self._expected(block))
            repeated[places[present]] = wanted[places[present]] = True
        for block in self._dataset.blocks(range(self._matched, self._span.stop)):
            places, present = find(keys, self._expected(block))
            wanted[places[present]] = True
            missing += int((~present).sum())
            examples += [self._missing(block[place]) for place in np.flatnonzero(~present)[: shown - len(examples)]]
        yield "missing record", missing, examples
        for kind, flags in (("repeated record", repeated), ("extra record", ~wanted)):
            yield (kind, int(flags.sum()), [Fault(kind, line) for line in np.sort(lines[flags])[:shown].tolist()])

    def _expected(self, span: range) -> Hashes:
        return self._dataset.engine.keys(self._dataset.problems(span))

    def _missing(self, index: int) -> Fault:
        return Fault(
            "missing record", found=f"{quote(self._dataset[index]['input'])}, record {index + 1:,} of the spec"
        )
