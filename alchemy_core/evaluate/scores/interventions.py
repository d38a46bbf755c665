"""What interventions did to a model's answers, added up from the columns that `predict --intervene` writes."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.scores.results import InterventionSummary
from alchemy_core.evaluate.scores.wilson import wilson_interval
from alchemy_core.spec import CUTS
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import listing, quote

COLUMNS = ("intervention", "step", "intervened", "outcome")
COUNTED = ("follows_edit", "keeps_original", "neither")
"""The outcomes whose shares are reported."""
APART = {
    "coincide": "the intervention leads to the original answer anyway",
    "resumed": "the model went on with its trace when it was made to answer",
    "not_in_form": "the trace is not in the template's form, so its steps cannot be told",
    "unreadable": "the output has no answer or no such step, or the intervention left it unchanged",
    "unknown_rules": "the rules of the prompt are not known",
    "cut_off": "an output reached the token limit",
    "failed": "a request failed, or gave only reasoning",
}
"""The outcomes that are left out of the shares."""
_NEED_A_SOUND_FIRST_OUTPUT = (*COUNTED, "coincide", "resumed")


class IntervenedRows(NamedTuple):
    """The interventions of a block. Each list has a text for each row, which is empty where it had none."""

    kinds: list[str]
    steps: list[str]
    outcomes: list[str]
    may_follow: Mask
    """Whether any answer follows from the change. None does from the trace of a task that is cut short."""


def first_output_faults(judgement: Judgement) -> list[str]:
    """For each output, the outcome that says why no intervention on it could be counted, or an empty text."""
    faults = np.full(len(judgement.verdicts), "", object)
    faults[judgement.verdicts == Verdict.UNREADABLE] = "unreadable"
    faults[~judgement.in_form] = "not_in_form"
    faults[~judgement.is_solved] = "unknown_rules"
    faults[judgement.verdicts == Verdict.CUT_OFF] = "cut_off"
    return list(faults)


def intervened_rows(table: pa.Table, judgement: Judgement) -> IntervenedRows:
    """Read the interventions of a block. The judge has the last word on what a file counts."""
    kinds = table["intervention"].to_pylist()
    second_outputs = table["intervened"].to_pylist()
    outcomes = table["outcome"].to_pylist()

    for row, fault in enumerate(first_output_faults(judgement)):
        if fault in ("not_in_form", "cut_off") and outcomes[row] in _NEED_A_SOUND_FIRST_OUTPUT:
            outcomes[row] = fault

    is_cut = np.array([kind in CUTS for kind in kinds], bool)
    for truth in judgement.key.truths:
        for row in truth.places[is_cut[truth.places]].tolist():
            if outcomes[row] in COUNTED and truth.form.offers_several(second_outputs[row]):
                outcomes[row] = "resumed"

    may_follow = np.ones(len(kinds), bool)
    for solution in judgement.key.solved.tasks:
        may_follow[solution.places] = ~is_cut[solution.places]
    return IntervenedRows(kinds, table["step"].to_pylist(), outcomes, may_follow)


class InterventionTally:
    """The outcomes of all interventions so far, by their step."""

    def __init__(self) -> None:
        self._kinds: set[str] = set()
        self._may_follow = False
        self._by_step: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, table: pa.Table, judgement: Judgement) -> None:
        """Count the outcomes of a block. Rows with no intervention are passed over."""
        rows = intervened_rows(table, judgement)
        self._may_follow |= bool(rows.may_follow.any())
        for kind, step, outcome in zip(rows.kinds, rows.steps, rows.outcomes, strict=True):
            if not kind:
                continue
            is_an_outcome = outcome in COUNTED or outcome in APART
            is_a_step = not step or step.isdecimal()
            if not (is_an_outcome and is_a_step):
                raise DataError(
                    f"{quote(outcome)} at step {quote(step)} is no outcome that `predict --intervene` writes"
                )
            self._kinds.add(kind)
            self._by_step[step][outcome] += 1

    def summary(self, trials: float) -> InterventionSummary | None:
        """The shares, in all and by step. No interval counts more than `trials`, which are those of the whole file."""
        if len(self._kinds) > 1:
            raise DataError(f"these predictions mix the interventions {listing(sorted(self._kinds))}; score each alone")
        if not self._kinds:
            return None

        all_counts = sum(self._by_step.values(), Counter[str]())
        summary = self._summary_of(all_counts, trials)
        steps = sorted((step for step in self._by_step if step), key=int)
        summary["by_step"] = {step: self._summary_of(self._by_step[step], trials) for step in steps}
        return summary

    def _summary_of(self, counts: Counter[str], trials: float) -> InterventionSummary:
        (kind,) = self._kinds
        counted = sum(counts[outcome] for outcome in COUNTED)
        shares = {}
        if counted:
            shares = {outcome: counts[outcome] / counted for outcome in COUNTED}
        if not self._may_follow:
            shares.pop("follows_edit", None)

        return InterventionSummary(
            kind=kind,
            records=counts.total(),
            counted=counted,
            follows_edit=shares.get("follows_edit"),
            keeps_original=shares.get("keeps_original"),
            neither=shares.get("neither"),
            intervals={outcome: wilson_interval(share, min(counted, trials)) for outcome, share in shares.items()},
            coincide=counts["coincide"],
            resumed=counts["resumed"],
            not_in_form=counts["not_in_form"],
            unreadable=counts["unreadable"],
            unknown_rules=counts["unknown_rules"],
            cut_off=counts["cut_off"],
            failed=counts["failed"],
        )
