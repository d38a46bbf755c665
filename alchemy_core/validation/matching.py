"""Checking records that only their index settles, as with noise or edits, by finding each among the spec's."""

from functools import cached_property

import numpy as np

from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.keysets import find
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.data.dataset import Dataset
from alchemy_core.spec.schema import FIELDS
from alchemy_core.validation.coverage import MOST_REMEMBERED, blame_lines, missing_record
from alchemy_core.validation.report import SHOWN, Findings
from alchemy_core.validation.verdicts import Asked, Verdicts, equal, text_keys


def goes_by_index(dataset: Dataset) -> bool:
    """Whether a record's own fields leave something open."""
    has_examples = any(definition.examples for definition in dataset.split.rules.definitions.values())
    return bool(dataset.split.noise or has_examples or len(dataset.codecs) > 1 or dataset.codecs[0].rules.edits)


class Matching:
    """Rows are compared in order. From the first block that differs they are looked up, in any order."""

    def __init__(self, dataset: Dataset, span: range) -> None:
        self._dataset, self._span = dataset, span
        self._size = span.stop - span.start
        self._in_order = 0
        """So many rows were compared with the spec's first records."""
        self._has_strayed = False

    def add(self, verdicts: Verdicts) -> None:
        table = verdicts.block.table
        if not len(table):
            return
        if not self._has_strayed:
            following = self._span[self._in_order : self._in_order + len(table)]
            expected = self._dataset.table(following) if following else table[:0]
            is_same = len(expected) == len(table) and all(equal(table[name], expected[name]).all() for name in FIELDS)
            if is_same or self._size > MOST_REMEMBERED:  # so large a spec is only ever compared in order
                places = np.arange(len(expected))
                verdicts.compare(places, expected)
                blame_lines(
                    verdicts.findings, "extra record", verdicts.block.lines, np.arange(len(table)) >= len(places)
                )
                self._note(verdicts, places, self._in_order + places)
                self._in_order += len(places)
                return
            self._has_strayed = True
        self._look_up(verdicts)

    def finish(self) -> Findings:
        findings = Findings()
        if self._has_strayed:
            is_awaited = self._index.awaited > 0
            count, first = (
                int(self._index.awaited[is_awaited].sum()),
                np.sort(self._index.firsts[is_awaited])[:SHOWN].tolist(),
            )
        else:
            count = self._size - self._in_order
            first = [self._in_order] if count else []
        findings.add("missing record", count, [missing_record(self._dataset, self._span[offset]) for offset in first])
        return findings

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self._dataset, self._span, self._in_order)

    def _look_up(self, verdicts: Verdicts) -> None:
        """A row is a record of the spec, or has the prompt of one and is wrong, or is extra."""
        table, lines, index = verdicts.block.table, verdicts.block.lines, self._index
        records, is_record = find(index.records, text_keys(table, FIELDS))
        prompts, has_prompt = find(index.prompts, text_keys(table, ["input"]))
        records = np.where(is_record, records, index.record_of_prompt[prompts])
        is_known = is_record | has_prompt
        is_repeated = np.zeros(len(table), bool)
        is_repeated[is_known] = index.claim(records[is_known])
        if len(wrong := np.flatnonzero(has_prompt & ~is_record)):
            verdicts.compare(wrong, self._dataset.table(self._indices(index.firsts[records[wrong]])))
        blame_lines(verdicts.findings, "repeated record", lines, is_repeated & is_record)
        blame_lines(verdicts.findings, "extra record", lines, ~is_known)
        self._note(verdicts, np.flatnonzero(is_known), index.firsts[records[is_known]])

    def _note(self, verdicts: Verdicts, places: Numbers, offsets: Numbers) -> None:
        if len(places):
            verdicts.asked.append(Asked(places, self._dataset.engine, self._dataset.problems(self._indices(offsets))))

    def _indices(self, offsets: Numbers) -> list[int]:
        return [self._span.start + offset for offset in offsets.tolist()]  # they may be too large for NumPy


class _Index:
    """The hashes of a spec's distinct records, in order of the hashes. Noise can make two records the same."""

    def __init__(self, dataset: Dataset, span: range, seen: int) -> None:
        tables = map(dataset.table, dataset.blocks(span))
        keys = [(text_keys(table, FIELDS), text_keys(table, ["input"])) for table in tables]
        records, prompts = (np.concatenate(column) for column in zip(*keys, strict=True))
        self.records: Hashes
        self.records, self.firsts, which = np.unique(records, return_index=True, return_inverse=True)
        self.awaited = np.bincount(which[seen:], minlength=len(self.records))
        """How often each record is still to come."""
        self.prompts, with_prompt = np.unique(prompts, return_index=True)
        self.record_of_prompt = which[with_prompt]

    def claim(self, records: Numbers) -> Mask:
        """Count these records as found. Returns which of them were one too many."""
        order = records.argsort(kind="stable")
        earlier = np.empty(len(records), np.int64)  # how often the same record stands before it
        earlier[order] = np.arange(len(records)) - records[order].searchsorted(records[order])
        is_surplus: Mask = earlier >= self.awaited[records]
        np.subtract.at(self.awaited, records, 1)
        return is_surplus
