"""Recognising a file that was made with another `--rot-n` or `--pos-n`."""

from itertools import product

import numpy as np

from alchemy_core.check.validation import expectation
from alchemy_core.check.validation.file import check_rows
from alchemy_core.check.validation.recomputing import recompute
from alchemy_core.check.validation.report import Report
from alchemy_core.files import AMOUNT_FLAGS, RECORDS, STDIN, Fault, RowBlock, read_blocks
from alchemy_core.spec import Loader
from alchemy_core.utils.arrays import columns

_SAMPLED = 12
_MOST_MISFITS = 2
_PUBLISHED = {"F1": 13, "F2": 1}


def try_other_amounts(report: Report, loader: Loader) -> bool:
    """Whether other amounts for F1 and F2 explain the file. If so, say that once in place of each record's fault."""
    wrong = report.findings.counts["wrong reasoning"] + report.findings.counts["wrong answer"]
    if 2 * wrong < report.records or not report.elements or report.path == STDIN or not report.path.is_file():
        return False
    sample = _sample(report)
    shifts = dict.fromkeys([_PUBLISHED["F2"], *range(min(max(report.elements), 64))])
    for shift, rot in product(shifts, dict.fromkeys([_PUBLISHED["F1"], *range(26)])):
        changed = {name: n for name, n in (("F1", rot), ("F2", shift)) if n != _PUBLISHED[name]}
        overrides = {f"transformations.{name}.n": n for name, n in changed.items()}
        expected = expectation.by_default(loader.replacing(overrides))
        if not changed or recompute(expected.rulebook, sample).findings.counts.total() > _MOST_MISFITS:
            continue
        retried = Report(report.path)
        check_rows(retried, expected)
        if 2 * retried.findings.counts.total() < wrong:
            flags = " ".join(f"{AMOUNT_FLAGS[name]} {n}" for name, n in changed.items())
            settings = " ".join(f"--set {key}={n}" for key, n in overrides.items())
            report.findings = retried.findings
            report.findings.add_one(Fault("other amounts", found=f"the file was made with {flags}"))
            report.notes = [f"if {flags} was meant, validate with {settings}", *retried.notes]
            return True
    return False


def _sample(report: Report) -> RowBlock:
    block = next(block for block in read_blocks(report.path, RECORDS, lambda block: block) if len(block.table))
    spread = np.linspace(0, len(block.table) - 1, _SAMPLED).astype(int)
    return RowBlock(columns.take(block.table, spread), block.lines[spread])
