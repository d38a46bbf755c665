"""What a split or file shows a model, gathered in one pass."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from alchemy_core.arrays import columns, render, rows
from alchemy_core.arrays.keysets import KeySet
from alchemy_core.data.dataset import Dataset
from alchemy_core.data.recorder import Group
from alchemy_core.engine.narration import truthful
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.read import read_tables
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.spec.model import Chain
from alchemy_core.wording import figure

MAX_RECORDS = 50_000_000

Batches: TypeAlias = Callable[[], Iterator[Group]]


@dataclass
class Profile:
    batches: Batches
    records: int = 0
    left_out: int = 0
    chains: Counter[tuple[Codec, Chain]] = field(default_factory=Counter)
    lengths: set[int] = field(default_factory=set)
    placed_atoms: set[tuple[int, str]] = field(default_factory=set)
    """Each atom of an input element, with its position."""
    tokens: set[str] = field(default_factory=set)
    elements: KeySet = field(default_factory=KeySet)
    shown: KeySet = field(default_factory=KeySet)
    """The elements in traces and answers."""
    prompts: KeySet = field(default_factory=KeySet)

    def gather(self) -> "Profile":
        for _, codec, trace, narration, fields in self.batches():
            engine = codec.engine
            self.records += len(trace)
            chains, which = engine.distinct_chains(trace.problems.chains)
            self.chains.update({(codec, c): n for c, n in zip(chains, np.bincount(which).tolist(), strict=True)})
            elements = trace.states[0]
            self.lengths.update(length for length, _ in rows.groups(rows.lengths(elements)))
            for position, column in enumerate(elements.T):
                self.placed_atoms.update((position, atom) for atom in engine.atoms.used(column))
            self.tokens.update(render.words((*fields["input"], *fields["output"])))
            self.elements.add(engine.atoms.keys(elements))
            self.prompts.add(render.keys(fields["input"], len(trace)))
            for shown in (narration.answer, *(narration.elements[step] for step in codec.shown(narration.depth))):
                self.shown.add(engine.atoms.keys(shown))
        return self


def profile_datasets(datasets: Sequence[Dataset]) -> Profile:
    if (size := sum(dataset.size for dataset in datasets)) > MAX_RECORDS:
        raise AlchemyError(
            f"{datasets[0].name} has {figure(size)} records, but an audit reads at most {MAX_RECORDS:,}; give it a size"
        )

    def batches() -> Iterator[Group]:
        for dataset in datasets:
            for block in dataset.blocks():
                yield from dataset.groups(block)

    return Profile(batches).gather()


def profile_files(paths: Sequence[Path], rulebook: Rulebook) -> Profile:
    total = 0

    def batches() -> Iterator[Group]:
        nonlocal total
        total = 0
        for table in (table for path in paths for table in read_tables(path)):
            if (total := total + len(table)) > MAX_RECORDS:
                raise AlchemyError(f"{paths[0]}: an audit reads at most {MAX_RECORDS:,} records")
            for found in rulebook.recognise(columns.whole(table["input"]), columns.whole(table["output"])):
                for picked, fields in found.codec.write(truthful(found.trace)):
                    trace = found.trace.pick(picked)
                    yield Group(found.places[picked], found.codec, trace, truthful(trace), fields)

    profile = Profile(batches).gather()
    if not profile.records:
        raise DataError(f"{paths[0]}: no record follows the known rules; give the file's --spec")
    profile.left_out = total - profile.records
    return profile
