"""The diagnosis of outputs' steps, added up over records."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from alchemy_core.evaluate.judging.solutions import OtherChain, Solution
from alchemy_core.evaluate.judging.steps import FourWay, Malformed, StepError, StepFlags, Steps
from alchemy_core.evaluate.scores.computed_instead import ComputedInstead
from alchemy_core.evaluate.scores.results import DiagnosisSummary, Gaps, Retries, StepSummary
from alchemy_core.plugin import StepFault
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked

_STEP_COUNTS = (*StepFlags._fields, "first_wrong", "mended", "miscomputed")
"""What is counted for each step."""


@dataclass(frozen=True)
class Diagnosis:
    """What the judge found in the rows of one solution."""

    solution: Solution
    steps: Steps
    computed_instead: Mapping[OtherChain, Mask]

    @property
    def places(self) -> Numbers:
        return self.solution.places


@dataclass
class DiagnosisTotals:
    """The sums over the diagnoses of some outputs."""

    outputs: Counter[str] = field(default_factory=Counter)
    """The number of outputs, in all and with each property that `from_rows` names."""
    four_way: Numbers = field(default_factory=FourWay.no_counts)
    errors: Numbers = field(default_factory=StepError.no_counts)
    malformed: Numbers = field(default_factory=Malformed.no_counts)
    by_step: Numbers = field(default_factory=lambda: np.zeros((0, len(_STEP_COUNTS)), np.int64))
    """A row for each step's number, with a column for each of `_STEP_COUNTS`."""
    computed_instead: ComputedInstead = field(default_factory=ComputedInstead)

    @classmethod
    def from_rows(cls, diagnosis: Diagnosis, picked: Picked, first_record: int) -> "DiagnosisTotals":
        """The sums over some rows of a diagnosis, in a block that begins at `first_record`."""
        steps = diagnosis.steps
        flags = steps.flags.pick(picked)
        has_wrong_answer = steps.outputs.is_read & ~steps.outputs.right
        outputs = Counter(
            diagnosed=flags.shown.shape[1],
            in_form=int(steps.in_form[picked].sum()),
            in_own_words=int(steps.has_foreign_words[picked].sum()),
            with_a_retry=int(flags.retried.any(axis=0).sum()),
            with_a_gap=int(flags.left_out.any(axis=0).sum()),
            with_a_wrong_answer=int(has_wrong_answer[picked].sum()),
        )
        return cls(
            outputs=outputs,
            four_way=FourWay.counts(steps.four_way[picked]),
            errors=StepError.counts(steps.errors[picked]),
            malformed=Malformed.counts(steps.malformed[picked]),
            by_step=_counts_by_step(steps.numbers, flags, steps.first_wrong[:, picked]),
            computed_instead=_computed_instead(diagnosis, picked, first_record),
        )

    def add(self, other: "DiagnosisTotals") -> None:
        if not other.outputs:
            return
        self.outputs.update(other.outputs)
        self.four_way += other.four_way
        self.errors += other.errors
        self.malformed += other.malformed
        self.computed_instead.add(other.computed_instead)

        lacking_steps = len(other.by_step) - len(self.by_step)
        if lacking_steps > 0:
            self.by_step = np.pad(self.by_step, ((0, lacking_steps), (0, 0)))
        self.by_step[: len(other.by_step)] += other.by_step

    def summary(self, scored: int) -> DiagnosisSummary:
        """The sums as results show them. `scored` also counts the outputs that could not be diagnosed."""
        outputs = self.outputs
        steps = dict(zip(_STEP_COUNTS, self.by_step.sum(axis=0).tolist(), strict=True))
        shown_before_answers = steps["shown"] - outputs["in_form"]
        retries = Retries(
            records=outputs["with_a_retry"],
            steps=steps["retried"],
            rate=_share(steps["retried"], shown_before_answers),
            rightly=_share(steps["rightly_retried"], steps["retried"]),
            mended=_share(steps["mended"], steps["retried"]),
        )
        return DiagnosisSummary(
            diagnosed=outputs["diagnosed"],
            left_out=scored - outputs["diagnosed"],
            not_in_form=outputs["diagnosed"] - outputs["in_form"],
            in_own_words=outputs["in_own_words"],
            steps=self._step_summaries(),
            four_way=FourWay.by_name(self.four_way),
            errors=StepError.by_name(self.errors),
            steps_off={fault: steps[fault] for fault in get_args(StepFault)},
            malformed=Malformed.by_name(self.malformed),
            retries=retries,
            gaps=Gaps(records=outputs["with_a_gap"], steps=steps["left_out"]),
            wrong_answers=outputs["with_a_wrong_answer"],
            computed_instead=self.computed_instead.best(outputs["with_a_wrong_answer"]),
        )

    def _step_summaries(self) -> list[StepSummary]:
        summaries = []
        for step, row in enumerate(self.by_step.tolist()):
            counts = dict(zip(_STEP_COUNTS, row, strict=True))
            if not counts["shown"]:
                continue
            summary = StepSummary(
                step=step,
                records=counts["shown"],
                accuracy=counts["right"] / counts["shown"],
                first_wrong=counts["first_wrong"],
                follows_previous=_share(counts["follows"], counts["checkable"]),
            )
            summaries.append(summary)
        return summaries


def _counts_by_step(numbers: list[int], flags: StepFlags, first_wrong: Mask) -> Numbers:
    """A row for each step's number, with a column for each of `_STEP_COUNTS`."""
    mended = flags.retried & flags.follows
    miscomputed = flags.checkable & ~(flags.follows | flags.not_ready | flags.needless)
    counted = (*flags, first_wrong, mended, miscomputed)  # (counts, steps, outputs)

    by_step = np.zeros((numbers[-1] + 1, len(_STEP_COUNTS)), np.int64)
    by_step[numbers] = np.sum(counted, axis=2).T
    return by_step


def _computed_instead(diagnosis: Diagnosis, picked: Picked, first_record: int) -> ComputedInstead:
    counted = ComputedInstead()
    if not diagnosis.computed_instead:
        return counted

    is_wrong = ~diagnosis.steps.outputs.right[picked]
    counted.add_chances(diagnosis.solution.chances[picked][is_wrong])
    records = first_record + diagnosis.places[picked]
    for chain, is_explained in diagnosis.computed_instead.items():
        counted.add_records(chain, records[is_explained[picked]])
    return counted


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
