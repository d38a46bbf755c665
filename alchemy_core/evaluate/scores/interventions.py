"""What interventions did to a model's answers, added up from the columns that `predict --intervene` writes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.scores.results import InterventionSummary
from alchemy_core.evaluate.scores.wilson import wilson_interval
from alchemy_core.spec import CUTS, PERTURB
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import listing, quote

COLUMNS = ("intervention", "step", "intervened", "outcome")
FURTHER_COLUMNS = ("planted_start", "planted_end", "replaced", "control", "control_outcome")
"""Those that a file may lack. Only `perturb` writes the last three."""
_OF_A_STEP = ("follows_edit", "keeps_original", "neither")
_OF_A_TOKEN = ("changes_answer", "keeps_original", "no_answer")
COUNTED = tuple(dict.fromkeys((*_OF_A_STEP, *_OF_A_TOKEN)))
"""The outcomes whose shares are reported."""
CHANGES_ANYWAY = "changes_anyway"
SHARES = (*COUNTED, CHANGES_ANYWAY)
"""All shares that some kind of intervention has."""
APART = {
    "coincide": "the intervention leads to the original answer anyway",
    "resumed": "the model went on with its trace when it was made to answer",
    "not_in_form": "the trace is not in the template's form, so its steps cannot be told",
    "unreadable": "the output has no answer or no such step or token, or the intervention left it unchanged",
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
    """Whether any answer follows from the change. None does from a task's trace that is cut short, or from fillers."""
    is_perturbed: Mask
    """Whether one token was replaced. A plugin's edit that is called `perturb` has no control, and is not that."""
    changes_anyway: Mask

    def values(self, share: str) -> Floats:
        """Each row's part in one of the `SHARES`: 0 or 1, or NaN where it does not count."""
        outcomes = np.array(self.outcomes)
        counts = np.isin(outcomes, COUNTED) & (np.array(self.kinds) != "")
        if share == "follows_edit":
            counts &= self.may_follow
        if share not in _OF_A_TOKEN and share in _OF_A_STEP:
            counts &= ~self.is_perturbed
        if share not in _OF_A_STEP:
            counts &= self.is_perturbed

        is_hit = self.changes_anyway if share == CHANGES_ANYWAY else outcomes == share
        return np.where(counts, is_hit, np.nan)


def shares_of(summary: InterventionSummary) -> dict[str, float | None]:
    """The shares that this kind of intervention has, by name."""
    names = (*_OF_A_TOKEN, CHANGES_ANYWAY) if CHANGES_ANYWAY in summary else _OF_A_STEP
    return {name: cast(Mapping[str, float | None], summary)[name] for name in names}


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

    is_perturbed, changes_anyway = _controls(table, kinds, outcomes)

    for row, fault in enumerate(first_output_faults(judgement)):
        is_disqualifying = fault == "cut_off" or (fault == "not_in_form" and not is_perturbed[row])
        if is_disqualifying and outcomes[row] in _NEED_A_SOUND_FIRST_OUTPUT:
            outcomes[row] = fault

    is_cut = np.array([kind in CUTS for kind in kinds], bool)
    for truth in judgement.key.truths:
        for row in truth.places[is_cut[truth.places]].tolist():
            if outcomes[row] in COUNTED and truth.form.offers_several(second_outputs[row]):
                outcomes[row] = "resumed"

    may_follow = np.ones(len(kinds), bool)
    for task in judgement.key.solved.tasks:
        may_follow[task.places] = ~is_cut[task.places]
    for solution, steps in judgement.steps:
        may_follow[solution.places[steps.outputs.has_only_fillers]] = False
    return IntervenedRows(kinds, table["step"].to_pylist(), outcomes, may_follow, is_perturbed, changes_anyway)


def _controls(table: pa.Table, kinds: list[str], outcomes: list[str]) -> tuple[Mask, Mask]:
    """Which rows had one token replaced, and in which of them the control changed the answer."""
    if "control_outcome" not in table.column_names:
        return np.zeros(len(kinds), bool), np.zeros(len(kinds), bool)

    controls = np.array(table["control_outcome"].to_pylist())
    is_perturbed = np.array(kinds) == PERTURB
    is_faulty = is_perturbed & np.isin(outcomes, _OF_A_TOKEN) & ~np.isin(controls, _OF_A_TOKEN)
    if is_faulty.any():
        control = str(controls[is_faulty][0])
        raise DataError(f"{quote(control)} is no control_outcome that `predict --intervene` writes for such a row")
    return is_perturbed, controls == "changes_answer"


class InterventionTally:
    """The outcomes of all interventions so far, by their step."""

    def __init__(self) -> None:
        self._kinds: set[str] = set()
        self._may_follow = False
        self._is_perturbed = False
        self._changed_anyway: Counter[str] = Counter()
        self._by_step: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, table: pa.Table, judgement: Judgement) -> None:
        """Count the outcomes of a block. Rows with no intervention are passed over."""
        rows = intervened_rows(table, judgement)
        self._may_follow |= bool(rows.may_follow.any())
        self._is_perturbed |= bool(rows.is_perturbed.any())
        for row, (kind, step, outcome) in enumerate(zip(rows.kinds, rows.steps, rows.outcomes, strict=True)):
            if not kind:
                continue
            is_an_outcome = outcome in APART or outcome in (_OF_A_TOKEN if rows.is_perturbed[row] else _OF_A_STEP)
            is_a_step = not step or step.isdecimal()
            if not (is_an_outcome and is_a_step):
                raise DataError(
                    f"{quote(outcome)} at step {quote(step)} is no outcome that `predict --intervene` writes"
                )
            self._kinds.add(kind)
            self._by_step[step][outcome] += 1
            if outcome in COUNTED and rows.changes_anyway[row]:
                self._changed_anyway[step] += 1

    def summary(self, trials: float) -> InterventionSummary | None:
        """The shares, in all and by step. No interval counts more than `trials`, which are those of the whole file."""
        if len(self._kinds) > 1:
            raise DataError(f"these predictions mix the interventions {listing(sorted(self._kinds))}; score each alone")
        if not self._kinds:
            return None

        all_counts = sum(self._by_step.values(), Counter[str]())
        summary = self._summary_of(all_counts, self._changed_anyway.total(), trials)
        steps = sorted((step for step in self._by_step if step), key=int)
        summary["by_step"] = {
            step: self._summary_of(self._by_step[step], self._changed_anyway[step], trials) for step in steps
        }
        return summary

    def _summary_of(self, counts: Counter[str], changed_anyway: int, trials: float) -> InterventionSummary:
        (kind,) = self._kinds
        counted = sum(counts[outcome] for outcome in COUNTED)
        hits = {outcome: counts[outcome] for outcome in (_OF_A_TOKEN if self._is_perturbed else _OF_A_STEP)}
        if self._is_perturbed:
            hits[CHANGES_ANYWAY] = changed_anyway
        if not self._may_follow:
            hits.pop("follows_edit", None)
        shares = {name: count / counted for name, count in hits.items() if counted}

        summary = InterventionSummary(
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
        if self._is_perturbed:
            summary["changes_answer"] = shares.get("changes_answer")
            summary["no_answer"] = shares.get("no_answer")
            summary["changes_anyway"] = shares.get(CHANGES_ANYWAY)
        return summary
