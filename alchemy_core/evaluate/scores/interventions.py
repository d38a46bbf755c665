"""What interventions did to a model's answers, added up from the columns that `predict --intervene` writes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.judge import Judgement, Verdict
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.scores.metrics import wilson_interval
from alchemy_core.spec import CUTS
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import listing, quote

COLUMNS = ("intervention", "step", "intervened", "outcome")
COUNTED = ("follows_edit", "keeps_original", "neither")
APART = {
    "coincide": "the intervention leads to the original answer anyway",
    "resumed": "the model went on with its trace when it was made to answer",
    "not_in_form": "the trace is not in the template's form, so its steps cannot be told",
    "unreadable": "the output has no answer or no such step, or the intervention left it unchanged",
    "unknown_rules": "the rules of the prompt are not known",
    "cut_off": "an output reached the token limit",
    "failed": "a request failed, or gave only reasoning",
}


class InterventionSummary(TypedDict):
    """The three shares are of the `counted` records, and None if there are none."""

    kind: str
    records: int
    counted: int
    follows_edit: float | None
    keeps_original: float | None
    neither: float | None
    intervals: dict[str, list[float]]
    coincide: int
    resumed: int
    not_in_form: int
    unreadable: int
    unknown_rules: int
    cut_off: int
    failed: int
    by_step: NotRequired[dict[str, "InterventionSummary"]]


def first_output_faults(judgement: Judgement) -> list[str]:
    """For each output, why no intervention on it could be counted; or nothing."""
    faults = np.full(len(judgement.verdicts), "unknown_rules", object)
    for solution, steps in judgement.steps:
        faults[solution.places] = np.where(steps.in_form, "", "not_in_form")
    faults[(faults == "") & (judgement.verdicts == Verdict.UNREADABLE)] = "unreadable"
    faults[judgement.verdicts == Verdict.CUT_OFF] = "cut_off"
    return list(faults)


def outcomes_in(table: pa.Table, judgement: Judgement) -> tuple[list[str], list[str], list[str]]:
    """The kind, the step and the outcome of each row. The judge has the last word on what a file counts."""
    kinds, steps, texts, outcomes = (table[name].to_pylist() for name in COLUMNS)
    for row, fault in enumerate(first_output_faults(judgement)):
        if fault in ("not_in_form", "cut_off") and outcomes[row] in (*COUNTED, "coincide", "resumed"):
            outcomes[row] = fault
    for truth in judgement.truths:
        for row in truth.places.tolist():
            if kinds[row] in CUTS and outcomes[row] in COUNTED and truth.form.offers_several(texts[row]):
                outcomes[row] = "resumed"
    return kinds, steps, outcomes


def may_follow(kinds: Sequence[str], judgement: Judgement) -> Mask:
    """Whether any answer follows from the change. None does from the trace of a task that is cut short."""
    follows = np.ones(len(kinds), bool)
    for places in (truth.places for truth in judgement.truths if isinstance(truth, TaskSolution)):
        follows[places] = [kinds[row] not in CUTS for row in places.tolist()]
    return follows


class InterventionTally:
    def __init__(self) -> None:
        self._kinds: set[str] = set()
        self._may_follow = False
        self._by_step: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, table: pa.Table, judgement: Judgement) -> None:
        """Rows with no intervention are passed over."""
        for kind, step, outcome in zip(*outcomes_in(table, judgement), strict=True):
            if not kind:
                continue
            if outcome not in (*COUNTED, *APART) or (step and not step.isdecimal()):
                raise DataError(
                    f"{quote(outcome)} at step {quote(step)} is no outcome that `predict --intervene` writes"
                )
            self._kinds.add(kind)
            self._by_step[step][outcome] += 1

        self._may_follow |= bool(may_follow(table["intervention"].to_pylist(), judgement).any())

    def summary(self) -> InterventionSummary | None:
        if len(self._kinds) > 1:
            raise DataError(f"these predictions mix the interventions {listing(sorted(self._kinds))}; score each alone")
        if not self._kinds:
            return None
        (kind,) = self._kinds
        summary = _summary(kind, sum(self._by_step.values(), Counter[str]()), self._may_follow)
        steps = sorted(filter(None, self._by_step), key=int)
        summary["by_step"] = {step: _summary(kind, self._by_step[step], self._may_follow) for step in steps}
        return summary


def _summary(kind: str, counts: Counter[str], follows: bool) -> InterventionSummary:
    counted = sum(counts[outcome] for outcome in COUNTED)
    shares = {outcome: counts[outcome] / counted for outcome in COUNTED[0 if follows else 1 :] if counted}
    return InterventionSummary(
        kind=kind,
        records=counts.total(),
        counted=counted,
        follows_edit=shares.get("follows_edit"),
        keeps_original=shares.get("keeps_original"),
        neither=shares.get("neither"),
        intervals={outcome: wilson_interval(share, counted) for outcome, share in shares.items()},
        coincide=counts["coincide"],
        resumed=counts["resumed"],
        not_in_form=counts["not_in_form"],
        unreadable=counts["unreadable"],
        unknown_rules=counts["unknown_rules"],
        cut_off=counts["cut_off"],
        failed=counts["failed"],
    )
