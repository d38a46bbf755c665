"""Diagnoses added up over records, and laid out as `score --json` prints them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import Numbers, Picked
from alchemy_core.notations.outputs import MALFORMED
from alchemy_core.scoring.diagnosis import ERRORS, FOUR_WAY, Diagnosis, StepFlags
from alchemy_core.spec.model import Chain
from alchemy_core.spec.symbols import chain_label
from alchemy_core.wording import listing, percent

_COLUMNS = (*StepFlags._fields, "first_wrong", "left_out", "mended")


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
    steps: list[StepSummary]
    four_way: dict[str, int]
    errors: dict[str, int]
    malformed: dict[str, int]
    retries: Retries
    gaps: Gaps
    wrong_answers: int
    computed_instead: list[Tie]


class RecordDiagnosis(TypedDict):
    chain: str
    length: int
    four_way: str
    errors: str | None
    malformed: str | None
    first_wrong_step: int | None
    steps_off: list[int]
    steps_retried: list[int]
    steps_left_out: list[int]
    computed_instead: list[str]


@dataclass
class Findings:
    records: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    """Records by the names in `FOUR_WAY`, `ERRORS` and `MALFORMED`; and those with a `retry` or a `gap`."""
    steps: Numbers = field(default_factory=lambda: np.zeros((0, len(_COLUMNS)), np.int64))
    """A row for each step's number, with the counts that `_COLUMNS` names."""
    instead: Counter[Chain] = field(default_factory=Counter)
    instead_keys: Counter[Chain] = field(default_factory=Counter)
    """For each chain, a sum of hashes of the records that it explains."""

    @classmethod
    def of(cls, diagnosis: Diagnosis, picked: Picked, first: int) -> "Findings":
        """Of some records of a diagnosis, in a block that begins at record `first`."""
        flags = StepFlags(*(flag[:, picked] for flag in diagnosis.flags))
        findings = cls(flags.shown.shape[1], steps=np.zeros((diagnosis.steps[-1] + 1, len(_COLUMNS)), np.int64))
        for names, kinds in (
            (FOUR_WAY, diagnosis.four_way),
            (ERRORS, diagnosis.errors),
            (MALFORMED, diagnosis.malformed),
        ):
            counts = np.bincount(kinds[picked] + 1, minlength=len(names) + 1)[1:]
            findings.kinds.update(dict(zip(names, counts.tolist(), strict=True)))
        findings.kinds.update(retry=int(flags.retried.any(axis=0).sum()), gap=int((~flags.shown).any(axis=0).sum()))
        columns = (*flags, diagnosis.first_wrong[:, picked], ~flags.shown, flags.retried & flags.follows)
        findings.steps[diagnosis.steps] = np.sum(columns, axis=2).T
        numbers = first + diagnosis.found.places[picked]
        for chain, hits in diagnosis.instead.items():
            if len(explained := numbers[hits[picked]]):
                findings.instead[chain] = len(explained)
                findings.instead_keys[chain] = int((keyed.hashed(0, explained + 1) >> np.uint64(32)).sum())
        return findings

    def add(self, other: "Findings") -> None:
        self.records += other.records
        self.kinds.update(other.kinds)
        self.instead.update(other.instead)
        self.instead_keys.update(other.instead_keys)
        self.steps = np.pad(self.steps, ((0, max(0, len(other.steps) - len(self.steps))), (0, 0)))
        self.steps[: len(other.steps)] += other.steps

    def summary(self, scored: int) -> DiagnosisSummary:
        """`scored` also counts the records that could not be diagnosed."""
        total = dict(zip(_COLUMNS, self.steps.sum(axis=0).tolist(), strict=True))
        wrong_answers = self.kinds["only_reasoning_right"] + self.kinds["both_wrong"]
        return DiagnosisSummary(
            diagnosed=self.records,
            left_out=scored - self.records,
            steps=self._step_summaries(),
            four_way={name: self.kinds[name] for name in FOUR_WAY},
            errors={name: self.kinds[name] for name in ERRORS},
            malformed={name: self.kinds[name] for name in MALFORMED},
            retries=Retries(
                records=self.kinds["retry"],
                steps=total["retried"],
                rate=_share(total["retried"], total["shown"] - self.records),
                rightly=_share(total["rightly_retried"], total["retried"]),
                mended=_share(total["mended"], total["retried"]),
            ),
            gaps=Gaps(records=self.kinds["gap"], steps=total["left_out"]),
            wrong_answers=wrong_answers,
            computed_instead=[
                Tie(chains=list(map(_label, chains)), records=hits, share=hits / wrong_answers)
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

    def _best_ties(self) -> list[tuple[int, list[Chain]]]:
        """Chains tie when they explain the very same records, which equal counts and sums of hashes show."""
        ties = defaultdict(list)
        for chain in sorted(self.instead, key=_shortest_first):
            ties[self.instead[chain], self.instead_keys[chain]].append(chain)
        ranked = sorted(((hits, chains) for (hits, _), chains in ties.items()), key=lambda tie: -tie[0])
        return [tie for rank, tie in enumerate(ranked) if rank < 3 or tie[0] == ranked[0][0]]


def record_diagnoses(diagnosis: Diagnosis, picked: Numbers) -> list[RecordDiagnosis]:
    """Some records of a diagnosis, each by itself."""
    found, flags, steps = diagnosis.found, diagnosis.flags, np.array(diagnosis.steps)
    first_wrong, is_off = diagnosis.first_wrong, flags.checkable & ~flags.follows
    chains, which = found.codec.engine.distinct_chains(rows.pick(found.trace.problems.chains, picked))
    labels, lengths = list(map(chain_label, chains)), found.lengths
    instead = [(_label(chain), diagnosis.instead[chain]) for chain in sorted(diagnosis.instead, key=_shortest_first)]
    return [
        RecordDiagnosis(
            chain=labels[number],
            length=int(lengths[row]),
            four_way=FOUR_WAY[diagnosis.four_way[row]],
            errors=(*ERRORS, None)[diagnosis.errors[row]],
            malformed=(*MALFORMED, None)[diagnosis.malformed[row]],
            first_wrong_step=next(iter(steps[first_wrong[:, row]].tolist()), None),
            steps_off=steps[is_off[:, row]].tolist(),
            steps_retried=steps[flags.retried[:, row]].tolist(),
            steps_left_out=steps[~flags.shown[:, row]].tolist(),
            computed_instead=[label for label, hits in instead if hits[row]],
        )
        for row, number in zip(picked.tolist(), which.tolist(), strict=True)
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


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _label(chain: Chain) -> str:
    return chain_label(chain) or "(no change)"


def _shortest_first(chain: Chain) -> tuple[int, Chain]:
    return len(chain), chain
