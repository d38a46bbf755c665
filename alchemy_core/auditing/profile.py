"""What a split or file shows a model, gathered in one pass."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.keysets import KeySet
from alchemy_core.arrays.rows import PAD, Rows
from alchemy_core.arrays.vocabulary import Field
from alchemy_core.data.dataset import Dataset
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.read import read_tables
from alchemy_core.notations.prompts import recognise
from alchemy_core.spec.model import Chain
from alchemy_core.wording import figure

MAX_RECORDS = 50_000_000

Batches: TypeAlias = Callable[[], Iterator[tuple[Engine, Trace, dict[str, Field]]]]


@dataclass
class Profile:
    batches: Batches
    records: int = 0
    left_out: int = 0
    chains: Counter[tuple[Engine, Chain]] = field(default_factory=Counter)
    lengths: set[int] = field(default_factory=set)
    placed_atoms: set[tuple[int, str]] = field(default_factory=set)
    """Each atom of an input element, with its position."""
    tokens: set[str] = field(default_factory=set)
    elements: KeySet = field(default_factory=KeySet)
    shown: KeySet = field(default_factory=KeySet)
    """The elements in traces and answers."""
    prompts: KeySet = field(default_factory=KeySet)

    def gather(self) -> "Profile":
        for engine, trace, fields in self.batches():
            self.records += len(trace)
            chains, which = engine.distinct_chains(trace.chains)
            self.chains.update({(engine, c): n for c, n in zip(chains, np.bincount(which).tolist(), strict=True)})
            elements = trace.states[0]
            self.lengths.update(length for length, _ in rows.groups(rows.lengths(elements)))
            for position, column in enumerate(elements.T):
                self.placed_atoms.update((position, atom) for atom in _tokens(engine, column))
            for piece in (*fields["input"], *fields["output"]):
                self.tokens.update(piece.split() if isinstance(piece, str) else _tokens(engine, piece))
            self.elements.add(engine.keys(elements))
            self.prompts.add(engine.vocabulary.keys(fields["input"], len(trace)))
            for step in engine.shown(trace.depth):
                self.shown.add(engine.keys(trace.states[step]))
        return self


def _tokens(engine: Engine, numbers: Rows) -> tuple[str, ...]:
    return engine.vocabulary.words(np.flatnonzero(np.bincount(numbers.ravel() - PAD)) + PAD)


def profile_datasets(datasets: Sequence[Dataset]) -> Profile:
    if (size := sum(dataset.size for dataset in datasets)) > MAX_RECORDS:
        raise AlchemyError(
            f"{datasets[0].name} has {figure(size)} records, but an audit reads at most {MAX_RECORDS:,}; give it a size"
        )

    def batches() -> Iterator[tuple[Engine, Trace, dict[str, Field]]]:
        for dataset in datasets:
            for block in dataset.blocks():
                yield from ((dataset.engine, trace, fields) for _, trace, fields in dataset.batches(block))

    return Profile(batches).gather()


def profile_files(paths: Sequence[Path], engines: Sequence[Engine]) -> Profile:
    total = 0

    def batches() -> Iterator[tuple[Engine, Trace, dict[str, Field]]]:
        nonlocal total
        total = 0
        for table in (table for path in paths for table in read_tables(path)):
            if (total := total + len(table)) > MAX_RECORDS:
                raise AlchemyError(f"{paths[0]}: an audit reads at most {MAX_RECORDS:,} records")
            for found in recognise(engines, columns.whole(table["input"]), columns.whole(table["output"])):
                yield found.engine, found.trace, found.engine.fields(found.trace)

    profile = Profile(batches).gather()
    if not profile.records:
        raise DataError(f"{paths[0]}: no record follows the known rules; give the file's --spec")
    profile.left_out = total - profile.records
    return profile
