"""Recognising a file that was made with another `--rot-n` or `--pos-n`."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from alchemy_core.arrays import columns
from alchemy_core.files.faults import Fault
from alchemy_core.files.read import read_blocks
from alchemy_core.files.shapes import RECORDS, RowBlock
from alchemy_core.files.write import STDIN
from alchemy_core.spec.load import Loader
from alchemy_core.spec.model import Call, Spec
from alchemy_core.validation import expectation
from alchemy_core.validation.file import check_rows
from alchemy_core.validation.recomputing import recompute
from alchemy_core.validation.report import Report

_SAMPLED = 12
_MOST_MISFITS = 2


class _Amount(NamedTuple):
    transformation: str
    flag: str
    published: int


_ROT, _SHIFT = _Amount("F1", "--rot-n", 13), _Amount("F2", "--pos-n", 1)


def try_other_amounts(report: Report, loader: Loader) -> None:
    """If other amounts for F1 and F2 explain the file, say that once in place of a fault for each record."""
    wrong = report.findings.counts["wrong reasoning"] + report.findings.counts["wrong answer"]
    if 2 * wrong < report.records or not report.elements or report.path == STDIN or not report.path.is_file():
        return
    defaults, sample = loader.one(None, need_chains=False), _sample(report)
    shifts = dict.fromkeys([_SHIFT.published, *range(min(max(report.elements), 64))])
    for shift, rot in product(shifts, dict.fromkeys([_ROT.published, *range(26)])):
        changed = {amount: n for amount, n in ((_ROT, rot), (_SHIFT, shift)) if n != amount.published}
        expected = expectation.by_default(_with_amounts(defaults, changed))
        if not changed or recompute(expected.codecs, sample).findings.counts.total() > _MOST_MISFITS:
            continue
        retried = Report(report.path)
        check_rows(retried, expected)
        if 2 * retried.findings.counts.total() < wrong:
            flags = " ".join(f"{amount.flag} {n}" for amount, n in changed.items())
            settings = " ".join(f"--set transformations.{amount.transformation}.n={n}" for amount, n in changed.items())
            report.findings = retried.findings
            report.findings.add_one(Fault("other amounts", found=f"the file was made with {flags}"))
            report.notes = [f"if {flags} was meant, validate with {settings}", *retried.notes]
            return


def _sample(report: Report) -> RowBlock:
    block = next(block for block in read_blocks(report.path, RECORDS, lambda block: block) if len(block.table))
    spread = np.linspace(0, len(block.table) - 1, _SAMPLED).astype(int)
    return RowBlock(columns.take(block.table, spread), block.lines[spread])


def _with_amounts(spec: Spec, amounts: dict[_Amount, int]) -> Spec:
    split = spec.split(None)
    calls = dict(split.rules.transformations)
    for amount, n in amounts.items():
        calls[amount.transformation] = (Call(calls[amount.transformation][0].primitive, {"n": n}),)
    rules = replace(split.rules, transformations=calls)
    return replace(spec, splits={None: replace(split, rules=rules, components=())})
