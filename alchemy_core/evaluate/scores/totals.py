"""The sums over one group of outputs, and the figures that follow from them."""

import math
from copy import copy
from dataclasses import dataclass, field

import numpy as np

from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.judgement import Verdict
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.commonest import CommonestAnswer
from alchemy_core.evaluate.scores.diagnosis import Diagnosis, DiagnosisTotals
from alchemy_core.evaluate.scores.distinct import DistinctProblems
from alchemy_core.evaluate.scores.metrics import PartFigures
from alchemy_core.evaluate.scores.results import AnswerCounts, PartScores, SampleScores, Scores
from alchemy_core.evaluate.scores.samples import Accuracies
from alchemy_core.evaluate.scores.wilson import wilson_interval
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Numbers, Picked


@dataclass
class Totals:
    """The sums over some outputs."""

    verdicts: Numbers = field(default_factory=Verdict.no_counts)
    read_by: Numbers = field(default_factory=ReadBy.no_counts)
    strictly_right: int = 0
    other_length: int = 0
    with_reasoning: int = 0
    spacing_only: int = 0
    guessing: float = 0
    """NaN once the chance of any row is unknown."""
    figures: dict[str, PartFigures] = field(default_factory=dict)
    """By part. `with_reasoning` is the reasoning of those records that have any."""
    commonest: CommonestAnswer = field(default_factory=CommonestAnswer)
    problems: DistinctProblems = field(default_factory=DistinctProblems)
    problems_with_reasoning: DistinctProblems | None = None
    """None as long as all records have reasoning."""
    metrics: dict[str, float] = field(default_factory=dict)
    """By the name of a plugin's metric."""
    baselines: dict[str, int] = field(default_factory=dict)
    """The right answers of each plugin's baseline."""
    diagnosis: DiagnosisTotals = field(default_factory=DiagnosisTotals)

    @classmethod
    def from_rows(cls, block: ScoredBlock, places: Picked) -> "Totals":
        """The sums over some rows of a block, without their diagnosis."""
        figures = {part: of_part.total(places) for part, of_part in block.figures.items()}
        if block.has_reasoning.all():
            figures["with_reasoning"] = figures["reasoning"]
            problems_with_reasoning = None
        else:
            indices = np.arange(len(block.table))[places]
            with_reasoning = indices[block.has_reasoning[places]]
            figures["with_reasoning"] = block.figures["reasoning"].total(with_reasoning)
            problems_with_reasoning = DistinctProblems(block.problem_keys[with_reasoning])

        judgement = block.judgement
        return cls(
            verdicts=Verdict.counts(judgement.verdicts[places]),
            read_by=ReadBy.counts(judgement.read_by[places]),
            strictly_right=int(judgement.strictly_right[places].sum()),
            other_length=int(judgement.has_other_length[places].sum()),
            with_reasoning=int(block.has_reasoning[places].sum()),
            spacing_only=int(block.spacing_only[places].sum()),
            guessing=float(judgement.key.chances[places].sum()),
            figures=figures,
            commonest=CommonestAnswer(block.answer_keys[places]),
            problems=DistinctProblems(block.problem_keys[places]),
            problems_with_reasoning=problems_with_reasoning,
            metrics={name: float(values[places].sum()) for name, values in block.metric_values.items()},
            baselines={name: int(right[places].sum()) for name, right in block.baselines.items()},
        )

    @classmethod
    def from_diagnosed(cls, block: ScoredBlock, diagnosis: Diagnosis, picked: Picked) -> "Totals":
        """The sums over some rows of one of a block's diagnoses."""
        places = diagnosis.places[picked]
        is_whole_block = len(places) == len(block.table)
        totals = cls.from_rows(block, rows.ALL if is_whole_block else places)
        totals.diagnosis = DiagnosisTotals.from_rows(diagnosis, picked, block.first_record)
        return totals

    def add(self, other: "Totals") -> None:
        """Add the sums over rows of one block."""
        self.verdicts += other.verdicts
        self.read_by += other.read_by
        self.strictly_right += other.strictly_right
        self.other_length += other.other_length
        self.with_reasoning += other.with_reasoning
        self.spacing_only += other.spacing_only
        self.guessing += other.guessing
        self.commonest.add(other.commonest)
        self.diagnosis.add(other.diagnosis)
        self._add_problems(other)

        for part, figures in other.figures.items():
            earlier = self.figures.get(part)
            self.figures[part] = earlier.plus(figures) if earlier else figures
        for name, total in other.metrics.items():
            self.metrics[name] = self.metrics.get(name, 0) + total
        for name, right in other.baselines.items():
            self.baselines[name] = self.baselines.get(name, 0) + right

    def _add_problems(self, other: "Totals") -> None:
        if other.problems_with_reasoning and not self.problems_with_reasoning:
            self.problems_with_reasoning = copy(self.problems)
        if self.problems_with_reasoning:
            self.problems_with_reasoning.add(other.problems_with_reasoning or other.problems)
        self.problems.add(other.problems)

    def scores(self, by_record: Accuracies | None) -> Scores:
        """The figures of this group. `by_record` has its accuracies where records have several samples."""
        count = int(self.verdicts.sum())
        right, wrong, unreadable, cut_off = self.verdicts.tolist()
        accuracies = by_record or self._accuracies_by_output(count)

        # Outputs for one problem tend to agree, so they count as one trial.
        problems, trials = self.problems.count()
        trials = min(trials, accuracies.of_samples.get("records", count))
        return {
            "num_samples": count,
            "problems": problems,
            "trials": trials,
            "accuracy": accuracies.accuracy,
            "accuracy_interval": wilson_interval(accuracies.accuracy, trials),
            "strict_accuracy": accuracies.strict_accuracy,
            "read_by": ReadBy.by_name(self.read_by),
            "other_length": self.other_length,
            "guessing": None if math.isnan(self.guessing) else self.guessing / count,
            "commonest_answer_share": self.commonest.count() / count,
            "baselines": accuracies.baselines,
            "answers": AnswerCounts(right=right, wrong=wrong, unreadable=unreadable, cut_off=cut_off),
            **accuracies.of_samples,
            "has_reasoning": bool(self.with_reasoning),
            "spacing_only": self.spacing_only,
            "full": self.figures["full"].summary(count, trials),
            "reasoning": self.figures["reasoning"].summary(count, trials),
            "with_reasoning": self._scores_with_reasoning(),
            "answer": self.figures["answer"].summary(count, trials),
            "metrics": {name: total / count for name, total in self.metrics.items()},
            "diagnosis": self.diagnosis.summary(count),
        }

    def _accuracies_by_output(self, count: int) -> Accuracies:
        return Accuracies(
            accuracy=int(self.verdicts[Verdict.RIGHT]) / count,
            strict_accuracy=self.strictly_right / count,
            baselines={name: right / count for name, right in self.baselines.items()},
            of_samples=SampleScores(),
        )

    def _scores_with_reasoning(self) -> PartScores | None:
        if not self.with_reasoning:
            return None
        problems = self.problems_with_reasoning or self.problems
        return self.figures["with_reasoning"].summary(self.with_reasoning, problems.count().trials)
