"""Recognising a file that was made with another `--rot-n` or `--pos-n`."""

from dataclasses import replace
from itertools import product

import numpy as np

from alchemy_core.arrays import columns
from alchemy_core.files.read import RECORDS, Block, Fault, read_blocks
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.spec.load import Loader
from alchemy_core.spec.model import Call, Spec
from alchemy_core.validation import expectation
from alchemy_core.validation.file import Report, check_file
from alchemy_core.validation.records import check_clean


def try_other_amounts(report: Report, loader: Loader) -> None:
    """If other amounts for F1 and F2 explain the file, say that once in place of a fault for each record."""
    wrong = sum(report.findings.counts[f"wrong {name}"] for name in ("reasoning", "answer"))
    if 2 * wrong < report.records or not report.elements or not report.path.is_file():
        return
    block = next(own for own in read_blocks(report.path, RECORDS, lambda own: own, 1) if len(own.table))
    spread = np.linspace(0, len(block.table) - 1, 12).astype(int)
    sample = Block(columns.take(block.table, spread), block.lines[spread])
    spec = loader.one(None, need_chains=False)
    shifts = dict.fromkeys([1, *range(min(max(report.elements), 64))])
    for shift, rot in product(shifts, dict.fromkeys([13, *range(26)])):
        other = _with_amounts(spec, {"F1": rot, "F2": shift})
        if sum(check_clean(Rulebook.of(other, or_no_trace=True).codecs, sample).findings.counts.values()) > 2:
            continue
        retried = Report(report.path)
        check_file(retried, expectation.by_default(other), noisy=False)
        if 2 * retried.findings.counts.total() < wrong:
            changed = [own for own in (("F1", "--rot-n", rot, 13), ("F2", "--pos-n", shift, 1)) if own[2] != own[3]]
            flags = " ".join(f"{flag} {amount}" for _, flag, amount, _ in changed)
            sets = " ".join(f"--set transformations.{name}.n={amount}" for name, _, amount, _ in changed)
            report.findings = retried.findings
            report.findings.add("other amounts", 1, [Fault("other amounts", found=f"the file was made with {flags}")])
            report.notes.append(f"if {flags} was meant, validate with {sets}")
            return


def _with_amounts(spec: Spec, amounts: dict[str, int]) -> Spec:
    split = spec.split(None)
    calls = dict(split.rules.transformations)
    calls |= {name: (Call(calls[name][0].primitive, {"n": amount}),) for name, amount in amounts.items()}
    rules = replace(split.rules, transformations=calls)
    return replace(spec, splits={None: replace(split, rules=rules, components=())})
