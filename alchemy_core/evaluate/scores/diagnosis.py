"""Diagnoses added up over records, and laid out as `score --json` prints them."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict, get_args

import numpy as np

from alchemy_core.evaluate.judging.steps import FourWay, Malformed, StepError, StepFlags, Steps, names_of
from alchemy_core.evaluate.judging.truths import Explanation, Solution
from alchemy_core.plugin import StepFault
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked
from alchemy_core.utils.wording import listing, percent

FOUR_WAY, ERRORS, MALFORMED = map(names_of, (FourWay, StepError, Malformed))
_BY_CHANCE = 0.01
"""Chains that explain wrong answers no better than this often happens by chance are not named."""
_COLUMNS = (*StepFlags._fields, "first_wrong", "mended", "miscomputed")


@dataclass(frozen=True)
class Diagnosis:
    """What the judge found in the rows of one solution."""

    solution: Solution
    steps: Steps
    instead: Mapping[Explanation, Mask]

    @property
    def places(self) -> Numbers:
        return self.solution.places


class StepSummary(TypedDict):
    step: int
    records: int
    accuracy: float
    first_wrong: int
    follows_previous: float | None


class Retries(TypedDict):
    records: int
    steps: int
    rate: float | None
    """The share of the shown steps, the answer apart."""
    rightly: float | None
    """The share of retries that took back an element that did not follow."""
    mended: float | None
    """The share of retries after which the step follows."""


class Gaps(TypedDict):
    records: int
    steps: int


class Tie(TypedDict):
    """Chains that explain the very same wrong answers."""

    chains: list[str]
    records: int
    share: float


class DiagnosisSummary(TypedDict):
    diagnosed: int
    left_out: int
    not_in_form: int
    in_own_words: int
    """Those of them with words that no record has."""
    steps: list[StepSummary]
    four_way: dict[str, int]
    errors: dict[str, int]
    steps_off: dict[str, int]
    """The steps that do not follow, by their `StepFault`."""
    malformed: dict[str, int]
    retries: Retries
    gaps: Gaps
    wrong_answers: int
    computed_instead: list[Tie]


class RecordDiagnosis(TypedDict):
    chain: str
    length: int | None
    in_form: bool
    four_way: str | None
    errors: str | None
    malformed: str | None
    first_wrong_step: int | None
    steps_off: list[int]
    steps_not_ready: list[int]
    steps_needless: list[int]
    steps_retried: list[int]
    steps_left_out: list[int]
    computed_instead: list[str]


@dataclass
class Findings:
    records: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    """Records by the names in `FOUR_WAY`, `ERRORS` and `MALFORMED`; and those that `Findings.of` adds."""
    steps: Numbers = field(default_factory=lambda: np.zeros((0, len(_COLUMNS)), np.int64))
    """A row for each step's number, with the counts that `_COLUMNS` names."""
    instead: Counter[Explanation] = field(default_factory=Counter)
    instead_keys: Counter[Explanation] = field(default_factory=Counter)
    """For each, a sum of hashes of the records that it explains."""
    lucky: float = 0
    """How many of the wrong answers any one chain would explain if they were guesses."""

    @classmethod
    def of(cls, diagnosis: Diagnosis, picked: Picked, first: int) -> "Findings":
        """Of some records of a diagnosis, in a block that begins at record `first`."""
        steps = diagnosis.steps
        flags = StepFlags(*(flag[:, picked] for flag in steps.flags))
        findings = cls(flags.shown.shape[1], steps=np.zeros((steps.numbers[-1] + 1, len(_COLUMNS)), np.int64))
        for names, kinds in ((FOUR_WAY, steps.four_way), (ERRORS, steps.errors), (MALFORMED, steps.malformed)):
            counts = np.bincount(kinds[picked] + 1, minlength=len(names) + 1)[1:]
            findings.kinds.update(dict(zip(names, counts.tolist(), strict=True)))
        findings.kinds.update(
            retry=int(flags.retried.any(axis=0).sum()),
            gap=int(flags.left_out.any(axis=0).sum()),
            in_form=int(steps.in_form[picked].sum()),
            in_own_words=int(steps.has_foreign_words[picked].sum()),
            wrong_answer=int((steps.outputs.is_read & ~steps.outputs.right)[picked].sum()),
        )
        miscomputed = flags.checkable & ~(flags.follows | flags.not_ready | flags.needless)
        counted = (*flags, steps.first_wrong[:, picked], flags.retried & flags.follows, miscomputed)
        findings.steps[steps.numbers] = np.sum(counted, axis=2).T
        if diagnosis.instead:
            chances = diagnosis.solution.chances[picked][~steps.outputs.right[picked]].clip(max=0.5)
            findings.lucky = float((chances / (1 - chances)).sum())
        numbers = first + diagnosis.places[picked]
        for chain, hits in diagnosis.instead.items():
            if len(explained := numbers[hits[picked]]):
                findings.instead[chain] = len(explained)
                findings.instead_keys[chain] = int((keyed.hashed(0, explained + 1) >> np.uint64(32)).sum())
        return findings

    def add(self, other: "Findings") -> None:
        self.records += other.records
        self.lucky += other.lucky
        self.kinds.update(other.kinds)
        self.instead.update(other.instead)
        self.instead_keys.update(other.instead_keys)
        self.steps = np.pad(self.steps, ((0, max(0, len(other.steps) - len(self.steps))), (0, 0)))
        self.steps[: len(other.steps)] += other.steps

    def summary(self, scored: int) -> DiagnosisSummary:
        """`scored` also counts the records that could not be diagnosed."""
        total = dict(zip(_COLUMNS, self.steps.sum(axis=0).tolist(), strict=True))
        wrong_answers = self.kinds["wrong_answer"]
        return DiagnosisSummary(
            diagnosed=self.records,
            left_out=scored - self.records,
            not_in_form=self.records - self.kinds["in_form"],
            in_own_words=self.kinds["in_own_words"],
            steps=self._step_summaries(),
            four_way={name: self.kinds[name] for name in FOUR_WAY},
            errors={name: self.kinds[name] for name in ERRORS},
            steps_off={name: total[name] for name in get_args(StepFault)},
            malformed={name: self.kinds[name] for name in MALFORMED},
            retries=Retries(
                records=self.kinds["retry"],
                steps=total["retried"],
                rate=_share(total["retried"], total["shown"] - self.kinds["in_form"]),
                rightly=_share(total["rightly_retried"], total["retried"]),
                mended=_share(total["mended"], total["retried"]),
            ),
            gaps=Gaps(records=self.kinds["gap"], steps=total["left_out"]),
            wrong_answers=wrong_answers,
            computed_instead=[
                Tie(chains=[chain.label for chain in chains], records=hits, share=hits / wrong_answers)
                for hits, chains in self._best_ties()
            ],
        )

    def _step_summaries(self) -> list[StepSummary]:
        all_counts = (dict(zip(_COLUMNS, row, strict=True)) for row in self.steps.tolist())
        return [
            StepSummary(
                step=step,
                records=counts["shown"],
                accuracy=counts["right"] / counts["shown"],
                first_wrong=counts["first_wrong"],
                follows_previous=_share(counts["follows"], counts["checkable"]),
            )
            for step, counts in enumerate(all_counts)
            if counts["shown"]
        ]

    def _best_ties(self) -> list[tuple[int, list[Explanation]]]:
        """Chains tie when they explain the very same records, which equal counts and sums of hashes show."""
        ties = defaultdict(list)
        for chain in sorted(self.instead):
            ties[self.instead[chain], self.instead_keys[chain]].append(chain)
        ranked = sorted(((hits, chains) for (hits, _), chains in ties.items()), key=lambda tie: -tie[0])
        wrong_answers = self.kinds["wrong_answer"]
        level = _BY_CHANCE / max(1, len(ties))
        ranked = [tie for tie in ranked if _chance_of(tie[0], wrong_answers, self.lucky) < level]
        return [tie for rank, tie in enumerate(ranked) if rank < 3 or tie[0] == ranked[0][0]]


def record_diagnoses(diagnosis: Diagnosis, picked: Numbers) -> list[RecordDiagnosis]:
    """Some records of a diagnosis, each by itself."""
    judged = diagnosis.steps
    flags = diagnosis.steps.flags
    steps = np.array(diagnosis.steps.numbers)
    first_wrong = judged.first_wrong
    is_off = flags.checkable & flags.is_off
    chains = diagnosis.solution.tags["chain"]
    lengths = diagnosis.solution.tags.get("length")
    instead = [(chain.label, diagnosis.instead[chain]) for chain in sorted(diagnosis.instead)]
    return [
        RecordDiagnosis(
            chain=str(chains.values[chains.which[row]]),
            length=int(lengths.values[lengths.which[row]]) if lengths else None,
            in_form=bool(judged.in_form[row]),
            four_way=(*FOUR_WAY, None)[judged.four_way[row]],
            errors=(*ERRORS, None)[judged.errors[row]],
            malformed=(*MALFORMED, None)[judged.malformed[row]],
            first_wrong_step=next(iter(steps[first_wrong[:, row]].tolist()), None),
            steps_off=steps[is_off[:, row]].tolist(),
            steps_not_ready=steps[flags.not_ready[:, row]].tolist(),
            steps_needless=steps[flags.needless[:, row]].tolist(),
            steps_retried=steps[flags.retried[:, row]].tolist(),
            steps_left_out=steps[flags.left_out[:, row]].tolist(),
            computed_instead=[label for label, hits in instead if hits[row]],
        )
        for row in picked.tolist()
    ]


def sentences(diagnosis: DiagnosisSummary) -> list[str]:
    """What the model computed instead, in words, where a chain explains more than chance would."""
    lines = []
    for tie in diagnosis["computed_instead"]:
        first, *others = tie["chains"]
        if tie["share"] >= 0.05:
            alike = f" (or {listing(others, 12)})" if others else ""
            lines.append(f"{percent(tie['share'])} of the wrong answers equal chain {first}{alike}")
    return lines


def _chance_of(hits: int, trials: int, expected: float) -> float:
    """Chernoff's bound on the chance of so many hits or more."""
    if hits <= expected:
        return 1
    surprise = hits * math.log(hits / max(expected, 1e-300))
    if hits < trials:
        surprise += (trials - hits) * math.log((trials - hits) / (trials - expected))
    return math.exp(-surprise)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
