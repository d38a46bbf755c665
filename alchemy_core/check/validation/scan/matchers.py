"""Matching a file's rows with a spec's records by their hashes, to find missing, repeated and extra ones."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.expectation import RecordRange
from alchemy_core.check.validation.report import MOST_EXAMPLES, FaultSummary, Report
from alchemy_core.check.validation.scan.block_result import BlockResult, ParsedProblems
from alchemy_core.check.validation.scan.strays import ALREADY_BLAMED, Strays
from alchemy_core.check.validation.scan.texts import hash_rows
from alchemy_core.files import Fault
from alchemy_core.records import Dataset
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import find
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.wording import quote

_MOST_SEARCHED = 50_000_000
_MOST_INDEXED = 20_000_000


def depends_on_index(dataset: Dataset) -> bool:
    """Whether a record cannot be recomputed from its own element and chain, but only from its index in the spec."""
    chains = dataset.only_chains
    if chains is None:
        return True
    has_examples = any(definition.examples for definition in dataset.split.rules.definitions.values())
    has_several_templates = len(chains.codecs) > 1
    return bool(dataset.split.noise or has_examples or has_several_templates or chains.codecs[0].rules.edits)


class Matcher(ABC):
    """Matches a file's rows with the expected records, block by block.

    Rows that keep the spec's order cost no memory. From the first block that does not, all rows are *strays*, whose
    hashes are kept and matched at the end.
    """

    def __init__(self, expected: RecordRange) -> None:
        self._dataset = expected.dataset
        self._expected = expected
        self._remaining = expected.indices
        """The indices of the records after those that the file began with, in their order."""
        self._stray_hashes: list[Hashes] = []
        self._stray_lines: list[Numbers] = []

    @abstractmethod
    def add(self, result: BlockResult) -> None:
        """Match the next block of the file."""

    @abstractmethod
    def _expected_hashes(self, indices: range) -> Hashes:
        """The hashes of these records of the spec."""

    def finish(self, report: Report) -> None:
        """Add the missing, repeated and extra records to the report."""
        faults = FaultSummary()
        remaining = RecordRange(self._dataset, self._remaining).size
        strays = sum(map(len, self._stray_hashes))
        if not strays:
            first_missing = [self._missing_fault(index) for index in self._remaining[:1]]
            faults.add("missing record", remaining, first_missing)
        elif remaining > max(_MOST_SEARCHED, 10 * strays):  # with so many missing, the file fails without a search
            faults.add("missing record", remaining - strays)
        else:
            faults = self._match_strays()

        report.findings.update(faults)
        report.repeated = faults.counts["repeated record"]

    def _advance_if_in_order(self, hashes: Hashes) -> bool:
        """Move past these rows, if they and all before them are the spec's records in its order."""
        if not len(hashes):
            return True
        following = self._remaining[: len(hashes)]
        if self._stray_hashes or not following:
            return False
        if not np.array_equal(hashes, self._expected_hashes(following)):
            return False
        self._remaining = self._remaining[len(hashes) :]
        return True

    def _add_rows(self, hashes: Hashes, lines: Numbers) -> None:
        if not self._advance_if_in_order(hashes):
            self._stray_hashes.append(hashes)
            self._stray_lines.append(lines)

    def _match_strays(self) -> FaultSummary:
        strays = Strays(np.concatenate(self._stray_hashes), np.concatenate(self._stray_lines))
        matched_in_order = range(self._expected.indices.start, self._remaining.start)
        for block in self._dataset.blocks(matched_in_order):
            strays.mark_as_repeats(self._expected_hashes(block))

        faults = FaultSummary()
        for block in self._dataset.blocks(self._remaining):
            missing = strays.claim(self._expected_hashes(block))
            shown = missing[: MOST_EXAMPLES - len(faults.examples)].tolist()
            faults.add("missing record", len(missing), [self._missing_fault(block[place]) for place in shown])
        faults.update(strays.unclaimed_faults())
        return faults

    def _missing_fault(self, index: int) -> Fault:
        prompt = quote(self._dataset[index]["input"])
        return Fault("missing record", found=f"{prompt}, record {index + 1:,} of the spec")


class ProblemMatcher(Matcher):
    """Matches rows that were recomputed, by their elements and chains."""

    def add(self, result: BlockResult) -> None:
        hashes = np.zeros(len(result.block.table), np.uint64)
        is_parsed = np.zeros(len(result.block.table), bool)
        for parsed in result.parsed:
            hashes[parsed.places] = parsed.engine.keys(parsed.problems)
            is_parsed[parsed.places] = True
        self._add_rows(hashes[is_parsed], result.block.lines[is_parsed])

    def _expected_hashes(self, indices: range) -> Hashes:
        chains = self._dataset.chains
        assert chains is not None
        return chains.engine.keys(chains.problems(indices))


class _Counterparts(NamedTuple):
    """The records of the spec that some rows stand for."""

    places: Numbers
    indices: list[int]
    """The index of the record for each place. These may be too large for NumPy."""
    may_differ: Mask


class TextMatcher(Matcher):
    """Matches rows by their whole text, where only an index gives a record. It also finds the wrong rows.

    A row that has a record's prompt, but not all its text, is blamed and then stands for that record.
    """

    def add(self, result: BlockResult) -> None:
        table = result.block.table
        hashes = hash_rows(table)
        following = list(self._remaining[: len(table)])
        counterparts = _Counterparts(np.arange(len(following)), following, np.ones(len(following), bool))

        if not self._advance_if_in_order(hashes):
            if self._expected.size <= _MOST_INDEXED:  # a larger spec is only ever compared in order
                counterparts = self._look_up(table, hashes)
            self._compare_and_add(result, hashes, counterparts)

        chains = self._dataset.only_chains
        if chains and counterparts.indices:
            problems = chains.problems(counterparts.indices)
            result.parsed.append(ParsedProblems(counterparts.places, chains.engine, problems))

    def _expected_hashes(self, indices: range) -> Hashes:
        return hash_rows(self._dataset.table(indices))

    def _compare_and_add(self, result: BlockResult, hashes: Hashes, counterparts: _Counterparts) -> None:
        """Blame the rows that differ from their records, and then match them as if they were right."""
        lines = result.block.lines.copy()
        positions = np.flatnonzero(counterparts.may_differ)
        if len(positions):
            places = counterparts.places[positions]
            records = self._dataset.table([counterparts.indices[position] for position in positions.tolist()])
            result.compare(places, records)
            hashes[places] = hash_rows(records)
            lines[places] = ALREADY_BLAMED
        self._add_rows(hashes, lines)

    def _look_up(self, table: pa.Table, hashes: Hashes) -> _Counterparts:
        """Find each row's record by its whole text, or else by its prompt."""
        known_hashes, offsets = self._index
        by_text, has_text = find(known_hashes, hashes)
        by_prompt, has_prompt = find(known_hashes, hash_rows(table, ["input"]))

        places = np.flatnonzero(has_text | has_prompt)
        entries = np.where(has_text, by_text, by_prompt)[places]
        start = self._expected.indices.start
        indices = [start + offset for offset in offsets[entries].tolist()]
        return _Counterparts(places, indices, ~has_text[places])

    @cached_property
    def _index(self) -> tuple[Hashes, Numbers]:
        """The sorted hashes of the expected records and of their prompts, and the first record that has each."""
        pairs = []
        for block in self._expected.blocks():
            records = self._dataset.table(block)
            pairs.append(np.stack([hash_rows(records), hash_rows(records, ["input"])], axis=1))
        hashes, first_positions = np.unique(np.concatenate(pairs), return_index=True)
        return hashes, first_positions // 2
