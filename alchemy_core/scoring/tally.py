"""Adding blocks up: in all, and by chain, length and depth."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow.compute as pc

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Numbers, Picked
from alchemy_core.errors import DataError
from alchemy_core.runtime import log
from alchemy_core.scoring import metrics
from alchemy_core.scoring.accuracy import VERDICTS
from alchemy_core.scoring.blocks import Block, ScoredBlock
from alchemy_core.scoring.commonest import Commonest
from alchemy_core.scoring.diagnosis import Diagnosis
from alchemy_core.scoring.findings import Findings
from alchemy_core.scoring.horizon import AtDepth, horizon_of
from alchemy_core.scoring.interventions import InterventionTally
from alchemy_core.scoring.joining import MOST_NAMED
from alchemy_core.scoring.metrics import Figures
from alchemy_core.scoring.results import AnswerCounts, DiagnosisScores, Example, Results, SampleScores, Scores
from alchemy_core.scoring.samples import Samples
from alchemy_core.spec.symbols import chain_label
from alchemy_core.wording import plural

Key = TypeVar("Key", int, str)

EXAMPLES = 3
MAX_CHAIN_STEPS = 50_000
"""Past so many steps in all the distinct chains, there are no results by chain."""
_ENDING = 200


@dataclass
class Totals:
    """The sums over some outputs."""

    verdicts: Numbers = field(default_factory=lambda: np.zeros(len(VERDICTS), np.int64))
    guessing: float = 0
    with_reasoning: int = 0
    spacing_only: int = 0
    metrics: dict[str, Figures] = field(default_factory=dict)
    """By part, and `with_reasoning`."""
    commonest: Commonest = field(default_factory=Commonest)
    findings: Findings = field(default_factory=Findings)

    @classmethod
    def of(cls, block: ScoredBlock, places: Picked) -> "Totals":
        figures = {part: figures.total(places) for part, figures in block.figures.items()}
        reasoned = np.arange(len(block.table))[places][block.has_reasoning[places]]
        is_all = block.has_reasoning.all()
        figures["with_reasoning"] = figures["reasoning"] if is_all else block.figures["reasoning"].total(reasoned)
        return cls(
            np.bincount(block.judged.verdicts[places], minlength=len(VERDICTS)),
            float(block.judged.guessing[places].sum()),
            int(block.has_reasoning[places].sum()),
            int(block.spacing_only[places].sum()),
            figures,
            Commonest(block.answer_keys[places]),
        )

    @classmethod
    def of_diagnosed(cls, block: ScoredBlock, diagnosis: Diagnosis, picked: Picked) -> "Totals":
        places = diagnosis.found.places[picked]
        totals = cls.of(block, rows.ALL if len(places) == len(block.table) else places)
        totals.findings = Findings.of(diagnosis, picked, block.first)
        return totals

    def add(self, other: "Totals") -> None:
        self.verdicts = self.verdicts + other.verdicts
        self.guessing += other.guessing
        self.with_reasoning += other.with_reasoning
        self.spacing_only += other.spacing_only
        for part, figures in other.metrics.items():
            self.metrics[part] = self.metrics[part].plus(figures) if part in self.metrics else figures
        self.commonest.add(other.commonest)
        self.findings.add(other.findings)

    def scores(self, samples: SampleScores) -> Scores:
        right, wrong, unreadable, cut_off = self.verdicts.tolist()
        count, reasoned = right + wrong + unreadable + cut_off, self.with_reasoning
        return {
            "num_samples": count,
            "accuracy": right / count,
            # The samples of a record tend to agree, so they count as one trial.
            "accuracy_interval": metrics.wilson_interval(right / count, samples.get("records", count)),
            "guessing": self.guessing / count,
            "commonest_answer_share": self.commonest.count() / count,
            "answers": AnswerCounts(right=right, wrong=wrong, unreadable=unreadable, cut_off=cut_off),
            **samples,
            "has_reasoning": bool(self.with_reasoning),
            "spacing_only": self.spacing_only,
            "full": self.metrics["full"].summary(count),
            "reasoning": self.metrics["reasoning"].summary(count),
            "with_reasoning": self.metrics["with_reasoning"].summary(reasoned) if reasoned else None,
            "answer": self.metrics["answer"].summary(count),
            "diagnosis": cast(DiagnosisScores, self.findings.summary(count)),
        }


class Tally:
    """The totals of all blocks so far. Only records with a diagnosis have a chain, a length and a depth."""

    def __init__(self) -> None:
        self._overall = Totals()
        self._by_chain: dict[str, Totals] = defaultdict(Totals)
        self._by_length: dict[int, Totals] = defaultdict(Totals)
        self._by_depth: dict[int, Totals] = defaultdict(Totals)
        self._chain_steps = 0
        self._samples = Samples()
        self._interventions = InterventionTally()
        self._inexact: list[dict[str, Any]] = []
        self._examples: dict[str, list[Example]] = {verdict: [] for verdict in VERDICTS if verdict != "right"}
        self._unanswerable = 0
        self._bleu_applies = dict.fromkeys(metrics.PARTS, True)
        self._failed = 0
        self._failures: list[dict[str, Any]] = []

    def add(self, block: Block) -> None:
        self._failed += len(block.failures)
        self._failures += block.failures[: MOST_NAMED - len(self._failures)]
        if (scored := block.scored) is None:
            return
        self._overall.add(Totals.of(scored, rows.ALL))
        for diagnosis in scored.diagnoses:
            self._add_groups(scored, diagnosis)
        self._keep_examples(scored)
        for part, figures in scored.figures.items():
            self._bleu_applies[part] &= figures.suit_bleu()
        self._unanswerable += int((columns.numbers(pc.binary_length(scored.judged.answers)) == 0).sum())
        if "sample" in scored.table.column_names:
            self._samples.add(scored)
        if "outcome" in scored.table.column_names:
            self._interventions.add(scored.table)

    def _add_groups(self, block: ScoredBlock, diagnosis: Diagnosis) -> None:
        whole = Totals.of_diagnosed(block, diagnosis, rows.ALL)

        def totals(picked: Picked) -> Totals:
            return whole if picked is rows.ALL else Totals.of_diagnosed(block, diagnosis, picked)

        self._overall.findings.add(whole.findings)
        self._by_depth[diagnosis.found.trace.depth].add(whole)
        for length, picked in rows.groups(diagnosis.found.lengths):
            self._by_length[length].add(totals(picked))
        if self._chain_steps > MAX_CHAIN_STEPS:
            return
        chains, which = diagnosis.found.chains()
        labels = list(map(chain_label, chains))
        self._chain_steps += diagnosis.found.trace.depth * len(set(labels) - self._by_chain.keys())
        if self._chain_steps > MAX_CHAIN_STEPS:
            self._by_chain.clear()
            return
        for number, picked in rows.groups(which):
            self._by_chain[labels[number]].add(totals(picked))

    def _keep_examples(self, block: ScoredBlock) -> None:
        inexact = np.flatnonzero(block.figures["full"].scores[0] == 0)
        self._inexact += block.details(inexact[: EXAMPLES - len(self._inexact)])
        for verdict, examples in self._examples.items():
            places = np.flatnonzero(block.judged.verdicts == VERDICTS.index(verdict))
            examples += map(_example, block.details(places[: EXAMPLES - len(examples)]))

    def results(self, search_depth: int) -> Results:
        if not self._overall.verdicts.any():
            if not self._failed:
                raise DataError("there are no predictions")
            raise DataError(
                f"all {plural(self._failed, 'request')} failed, the first with {self._failures[0]['error']}"
            )
        if self._unanswerable:
            log.warning(f"there is no answer in {plural(self._unanswerable, 'label')}, so no output for it is right")
        sampled = self._samples.scores()
        overall = self._overall.scores(sampled.overall)
        overall["diagnosis"]["search_depth"], overall["diagnosis"]["examples"] = search_depth, self._inexact
        by_depth = _by_key(self._by_depth, sampled.by_depth)
        points = [
            AtDepth(int(depth), scores.get("records", scores["num_samples"]), scores["accuracy"], scores["guessing"])
            for depth, scores in by_depth.items()
        ]
        return {
            **overall,
            "bleu_applies": self._bleu_applies,
            "failed": self._failed,
            "failed_records": [_name_of(failure) for failure in self._failures],
            "missing": 0,
            "missing_records": [],
            "horizon": horizon_of(points),
            "intervention": self._interventions.summary(),
            "answer_examples": [example for examples in self._examples.values() for example in examples],
            "by_chain": _by_key(self._by_chain, sampled.by_chain),
            "by_length": _by_key(self._by_length, sampled.by_length),
            "by_depth": by_depth,
        }


def _by_key(totals: dict[Key, Totals], sampled: dict[Key, SampleScores]) -> dict[str, Scores]:
    return {str(key): totals[key].scores(sampled.get(key, {})) for key in sorted(totals)}


def _example(row: dict[str, Any]) -> Example:
    ending = row["predict"].strip()[-_ENDING:]
    return Example(
        record=row["record"], verdict=row["verdict"], answer=row["true_answer"], read=row["read"], ending=ending
    )


def _name_of(failure: dict[str, Any]) -> int | str:
    """A failed request's id, or else its row."""
    name = str(failure.get("id") or failure["record"])
    return int(name) if name.isdecimal() and len(name) < 19 and name == str(int(name)) else name
