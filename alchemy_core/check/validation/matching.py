"""Finding missing, repeated and extra records by their hashes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.validation.report import SHOWN, FaultSummary, Report
from alchemy_core.check.validation.verdicts import Verdicts
from alchemy_core.files import Fault
from alchemy_core.records import Dataset
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, find
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import quote

MOST_SEARCHED = 50_000_000
MOST_REMEMBERED = 20_000_000


class Matcher:
    """Holds a file's problems to a spec's. Only a file that strays from the spec's order costs memory."""

    def __init__(self, dataset: Dataset, span: range) -> None:
        self._dataset = dataset
        self._span = span
        self._awaited = span
        """The spec's records after those that the file began with, in their order."""
        self._strays: list[tuple[Hashes, Numbers]] = []
        """The keys and lines of all later rows. A row that may not be blamed again has the line 0."""

    def add(self, verdicts: Verdicts) -> None:
        keys = np.zeros(len(verdicts.block.table), np.uint64)
        is_read = np.zeros(len(verdicts.block.table), bool)
        for places, engine, problems in verdicts.asked:
            keys[places], is_read[places] = engine.keys(problems), True
        if not self._advance(keys[is_read]):
            self._strays.append((keys[is_read], verdicts.block.lines[is_read]))

    def finish(self, report: Report) -> None:
        faults = FaultSummary()
        awaited = self._awaited.stop - self._awaited.start
        strays = sum(len(keys) for keys, _ in self._strays)
        if not strays:
            faults.add("missing record", awaited, [self._missing(index) for index in self._awaited[:1]])
        elif awaited > max(MOST_SEARCHED, 10 * strays):  # with so many missing, no search is needed to fail the file
            faults.add("missing record", awaited - strays, [])
        else:
            self._search(faults)
        report.findings.update(faults)
        report.repeated = faults.counts["repeated record"]

    def _keys(self, indices: range) -> Hashes:
        """What these records of the spec are known by."""
        chains = self._dataset.chains
        assert chains is not None
        return chains.engine.keys(chains.problems(indices))

    def _advance(self, keys: Hashes) -> bool:
        """Move past these records, if the file has kept the spec's order up to their end."""
        following = self._awaited[: len(keys)]
        if len(keys) and (self._strays or not following or not np.array_equal(keys, self._keys(following))):
            return False
        self._awaited = self._awaited[len(keys) :]
        return True

    def _search(self, faults: FaultSummary) -> None:
        """Give each awaited record a stray of its own: a spec can have one record twice, as under noise."""
        keys, lines = map(np.concatenate, zip(*self._strays, strict=True))
        order = keys.argsort(kind="stable")
        keys = keys[order]
        lines = lines[order]
        is_repeated = np.concatenate([[False], keys[1:] == keys[:-1]])
        for block in self._dataset.blocks(range(self._span.start, self._awaited.start)):
            places, is_found = find(keys, self._keys(block))
            is_repeated[places[is_found]] = True
        is_left = lines > 0
        taken = np.zeros(len(keys) + 1, np.int32)  # at the first stray of each key, how many of them are given away
        for block in self._dataset.blocks(self._awaited):
            wanted = self._keys(block)
            which = wanted.argsort(kind="stable")
            wanted = wanted[which]
            firsts = keys.searchsorted(wanted)
            places = firsts + taken[firsts] + np.arange(len(wanted)) - wanted.searchsorted(wanted)
            is_found = places < keys.searchsorted(wanted, "right")
            is_left[places[is_found]] = False
            np.add.at(taken, firsts[is_found], 1)
            absent = np.sort(which[~is_found])
            shown = absent[: SHOWN - len(faults.examples)].tolist()
            faults.add("missing record", len(absent), [self._missing(block[place]) for place in shown])
        for kind, flags in (("repeated record", is_left & is_repeated), ("extra record", is_left & ~is_repeated)):
            faults.add(kind, int(flags.sum()), [Fault(kind, line) for line in np.sort(lines[flags])[:SHOWN].tolist()])

    def _missing(self, index: int) -> Fault:
        return Fault(
            "missing record", found=f"{quote(self._dataset[index]['input'])}, record {index + 1:,} of the spec"
        )


def goes_by_index(dataset: Dataset) -> bool:
    """Whether a record's own fields leave something open."""
    if (chains := dataset.only_chains) is None:
        return True
    has_examples = any(definition.examples for definition in dataset.split.rules.definitions.values())
    return bool(dataset.split.noise or has_examples or len(chains.codecs) > 1 or chains.codecs[0].rules.edits)


class TextMatcher(Matcher):
    """For records that only their index settles. They are known by their text, and a wrong one by its prompt."""

    def add(self, verdicts: Verdicts) -> None:
        table = verdicts.block.table
        lines = verdicts.block.lines.copy()
        keys = text_keys(table)
        following = self._awaited[: len(table)]
        places = np.arange(len(following))
        indices = list(following)
        if not self._advance(keys):
            if self._span.stop - self._span.start > MOST_REMEMBERED:  # so large a spec is only ever compared in order
                wrong = places
            else:
                places, indices, wrong = self._look_up(table, keys)
            if len(wrong):
                meant = self._dataset.table([indices[number] for number in wrong.tolist()])
                verdicts.compare(places[wrong], meant)
                keys[places[wrong]], lines[places[wrong]] = text_keys(meant), 0
            if not self._advance(keys):
                self._strays.append((keys, lines))
        if indices and (chains := self._dataset.only_chains):
            verdicts.asked.append((places, chains.engine, chains.problems(indices)))

    def _keys(self, indices: range) -> Hashes:
        return text_keys(self._dataset.table(indices))

    def _look_up(self, table: pa.Table, keys: Hashes) -> tuple[Numbers, list[int], Numbers]:
        """The places of the rows that stand for a record, the indices of those, and which have only its prompt."""
        known, offsets = self._index
        records, is_record = find(known, keys)
        prompts, has_prompt = find(known, text_keys(table, ["input"]))
        places = np.flatnonzero(is_record | has_prompt)
        found = offsets[np.where(is_record, records, prompts)[places]].tolist()  # indices may be too large for NumPy
        return places, [self._span.start + offset for offset in found], np.flatnonzero(~is_record[places])

    @cached_property
    def _index(self) -> tuple[Hashes, Numbers]:
        """The sorted keys of the spec's records and of their prompts, and where in the span each first stands."""
        tables = map(self._dataset.table, self._dataset.blocks(self._span))
        pairs = [np.stack([text_keys(table), text_keys(table, ["input"])], axis=1) for table in tables]
        known, firsts = np.unique(np.concatenate(pairs), return_index=True)
        return known, firsts // 2


class Repeats:
    """Counts the records that repeat an earlier one, where no spec says which there should be."""

    def __init__(self) -> None:
        self._looked_at = 0
        self._keys = KeySet()

    def add(self, verdicts: Verdicts) -> None:
        if self._looked_at < MOST_REMEMBERED:
            self._keys.add(text_keys(verdicts.block.table, ("input", "output")))
            self._looked_at += len(verdicts.block.table)

    def finish(self, report: Report) -> None:
        report.repeated = count = self._looked_at - len(self._keys.sorted())
        if count:
            report.notes.append(f"repeated records: {count:,} of the {report.records:,} are the same as an earlier one")
        if MOST_REMEMBERED <= self._looked_at < report.records:
            note = f"only the first {self._looked_at:,} records were searched for repeats; with its --spec, all are"
            report.notes.append(note)


def text_keys(table: pa.Table, names: Sequence[str] = FIELDS) -> Hashes:
    """A hash of these fields of each row. It holds only within this process."""
    joined = pc.binary_join_element_wise(*(table[name] for name in names), columns.scalar("\0"))
    return np.fromiter(map(hash, joined.cast(pa.binary()).to_pylist()), np.int64, len(table)).view(np.uint64)
