"""Finding missing, repeated and extra records by their hashes."""

import numpy as np

from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.keysets import KeySet, find
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.data.dataset import Dataset
from alchemy_core.files.faults import Fault
from alchemy_core.validation.report import SHOWN, Findings
from alchemy_core.validation.verdicts import Verdicts, text_keys
from alchemy_core.wording import quote

MOST_SEARCHED = 50_000_000
MOST_REMEMBERED = 20_000_000


class Coverage:
    """Holds a file's problems to a spec's. Only a file that strays from the spec's order costs memory."""

    def __init__(self, dataset: Dataset, span: range) -> None:
        self._dataset, self._span = dataset, span
        self._in_order = span.start
        """Up to this index, the file had the spec's records in their order."""
        self._stray_keys: list[Hashes] = []
        self._stray_lines: list[Numbers] = []

    def add(self, verdicts: Verdicts) -> None:
        keys, is_read = np.zeros(len(verdicts.block.table), np.uint64), np.zeros(len(verdicts.block.table), bool)
        for places, engine, problems in verdicts.asked:
            keys[places], is_read[places] = engine.keys(problems), True
        if not is_read.any():
            return
        keys, following = keys[is_read], range(self._in_order, self._in_order + int(is_read.sum()))
        if not self._stray_keys and following.stop <= self._span.stop and (self._expected(following) == keys).all():
            self._in_order = following.stop
        else:
            self._stray_keys.append(keys)
            self._stray_lines.append(verdicts.block.lines[is_read])

    def finish(self) -> Findings:
        findings = Findings()
        awaited, strays = self._span.stop - self._in_order, sum(map(len, self._stray_keys))
        if not strays and awaited:
            findings.add("missing record", awaited, [missing_record(self._dataset, self._in_order)])
        elif awaited > max(MOST_SEARCHED, 10 * strays):  # with so many missing, no search is needed to fail the file
            findings.add("missing record", awaited - strays, [])
        elif strays:
            self._search(findings)
        return findings

    def _search(self, findings: Findings) -> None:
        """Look up each record of the spec among the strays."""
        keys, lines = np.concatenate(self._stray_keys), np.concatenate(self._stray_lines)
        order = keys.argsort(kind="stable")
        keys, lines = keys[order], lines[order]
        is_repeated = np.concatenate([[False], keys[1:] == keys[:-1]])
        is_wanted = np.zeros(len(keys), bool)
        for block in self._dataset.blocks(range(self._span.start, self._in_order)):
            places, is_found = find(keys, self._expected(block))
            is_repeated[places[is_found]] = True
        for block in self._dataset.blocks(range(self._in_order, self._span.stop)):
            places, is_found = find(keys, self._expected(block))
            is_wanted[places[is_found]] = True
            absent = np.flatnonzero(~is_found)
            shown = absent[: SHOWN - len(findings.examples)].tolist()
            findings.add("missing record", len(absent), [missing_record(self._dataset, block[at]) for at in shown])
        blame_lines(findings, "repeated record", lines, is_repeated)
        blame_lines(findings, "extra record", lines, ~is_wanted & ~is_repeated)

    def _expected(self, indices: range) -> Hashes:
        return self._dataset.engine.keys(self._dataset.problems(indices))


class Repeats:
    """Counts the records that repeat an earlier one, where no spec says which there should be."""

    def __init__(self) -> None:
        self.looked_at = 0
        self._keys = KeySet()

    def add(self, verdicts: Verdicts) -> None:
        if self.looked_at < MOST_REMEMBERED and len(verdicts.block.table):
            self._keys.add(text_keys(verdicts.block.table, ("input", "output")))
            self.looked_at += len(verdicts.block.table)

    def count(self) -> int:
        return self.looked_at - len(self._keys.sorted())


def missing_record(dataset: Dataset, index: int) -> Fault:
    return Fault("missing record", found=f"{quote(dataset[index]['input'])}, record {index + 1:,} of the spec")


def blame_lines(findings: Findings, kind: str, lines: Numbers, flags: Mask) -> None:
    findings.add(kind, int(flags.sum()), [Fault(kind, line) for line in np.sort(lines[flags])[:SHOWN].tolist()])
