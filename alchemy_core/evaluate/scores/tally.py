"""Adding blocks up: in all, and by chain, length, depth and tag."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.answers.extractor import READ_BY, ReadBy
from alchemy_core.evaluate.judging.judge import VERDICTS
from alchemy_core.evaluate.judging.solver import REASONS
from alchemy_core.evaluate.judging.tags import OWN_TAG, TAGS, Tag, TagValue, sorted_values
from alchemy_core.evaluate.scores import metrics
from alchemy_core.evaluate.scores.blocks import Outcomes, ScoredBlock
from alchemy_core.evaluate.scores.commonest import Commonest
from alchemy_core.evaluate.scores.diagnosis import Diagnosis, Findings
from alchemy_core.evaluate.scores.distinct import DistinctProblems, problem_keys
from alchemy_core.evaluate.scores.horizon import AtDepth, Horizon, horizon_of
from alchemy_core.evaluate.scores.inputs.gold import MOST_NAMED
from alchemy_core.evaluate.scores.interventions import InterventionSummary, InterventionTally
from alchemy_core.evaluate.scores.metrics import Figures, PartScores
from alchemy_core.evaluate.scores.results import AnswerCounts, DiagnosisScores, Example, Results, SampleScores, Scores
from alchemy_core.evaluate.scores.samples import ByRecord, Samples
from alchemy_core.files import MOST_VALUES
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers, Picked
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import plural

EXAMPLES = 3
MAX_TAGGED_STEPS = 50_000
"""Where a tag's values have more steps than this in all, as many long chains do, there are no results by that tag."""
_ENDING = 200


@dataclass
class Totals:
    """The sums over some outputs."""

    verdicts: Numbers = field(default_factory=lambda: np.zeros(len(VERDICTS), np.int64))
    read_by: Numbers = field(default_factory=lambda: np.zeros(len(READ_BY), np.int64))
    strictly_right: int = 0
    other_length: int = 0
    guessing: float = 0
    """NaN once the chance of any row is unknown."""
    with_reasoning: int = 0
    spacing_only: int = 0
    metrics: dict[str, Figures] = field(default_factory=dict)
    """By part, and `with_reasoning`."""
    commonest: Commonest = field(default_factory=Commonest)
    problems: DistinctProblems = field(default_factory=DistinctProblems)
    problems_with_reasoning: DistinctProblems | None = None
    """None as long as all records have reasoning."""
    measured: dict[str, float] = field(default_factory=dict)
    baselines: dict[str, int] = field(default_factory=dict)
    """The right answers of each."""
    findings: Findings = field(default_factory=Findings)

    @classmethod
    def of(cls, block: ScoredBlock, keys: Hashes, places: Picked) -> "Totals":
        """`keys` are the block's `problem_keys`."""
        figures = {part: figures.total(places) for part, figures in block.figures.items()}
        reasoned = np.arange(len(block.table))[places][block.has_reasoning[places]]
        is_all = block.has_reasoning.all()
        figures["with_reasoning"] = figures["reasoning"] if is_all else block.figures["reasoning"].total(reasoned)
        judgement = block.judgement
        return cls(
            np.bincount(judgement.verdicts[places], minlength=len(VERDICTS)),
            np.bincount(judgement.read_by[places] + 1, minlength=len(READ_BY) + 1)[1:],
            int(judgement.strictly_right[places].sum()),
            int(judgement.has_other_length[places].sum()),
            float(judgement.chances[places].sum()),
            int(block.has_reasoning[places].sum()),
            int(block.spacing_only[places].sum()),
            figures,
            Commonest(block.answer_keys[places]),
            DistinctProblems(keys[places]),
            None if is_all else DistinctProblems(keys[reasoned]),
            {name: float(values[places].sum()) for name, values in block.measured.items()},
            {name: int(right[places].sum()) for name, right in block.baselines.items()},
        )

    @classmethod
    def of_diagnosed(cls, block: ScoredBlock, keys: Hashes, diagnosis: Diagnosis, picked: Picked) -> "Totals":
        places = diagnosis.places[picked]
        totals = cls.of(block, keys, rows.ALL if len(places) == len(block.table) else places)
        totals.findings = Findings.of(diagnosis, picked, block.first)
        return totals

    def add(self, other: "Totals") -> None:
        self.verdicts = self.verdicts + other.verdicts
        self.read_by = self.read_by + other.read_by
        self.strictly_right += other.strictly_right
        self.other_length += other.other_length
        self.guessing += other.guessing
        self.with_reasoning += other.with_reasoning
        self.spacing_only += other.spacing_only
        for part, figures in other.metrics.items():
            self.metrics[part] = self.metrics[part].plus(figures) if part in self.metrics else figures
        self.commonest.add(other.commonest)
        if other.problems_with_reasoning and not self.problems_with_reasoning:
            self.problems_with_reasoning = copy(self.problems)
        if self.problems_with_reasoning:
            self.problems_with_reasoning.add(other.problems_with_reasoning or other.problems)
        self.problems.add(other.problems)
        self.measured = {name: self.measured.get(name, 0) + total for name, total in other.measured.items()}
        self.baselines = {name: self.baselines.get(name, 0) + right for name, right in other.baselines.items()}
        self.findings.add(other.findings)

    def scores(self, by_record: ByRecord | None) -> Scores:
        right, wrong, unreadable, cut_off = self.verdicts.tolist()
        count = right + wrong + unreadable + cut_off
        reasoned = self.with_reasoning
        baselines = {name: total / count for name, total in self.baselines.items()}
        by_output = ByRecord(right / count, self.strictly_right / count, baselines, SampleScores())
        accuracy, strict_accuracy, baselines, samples = by_record or by_output
        # Outputs for one problem tend to agree, so they count as one trial.
        problems, trials = self.problems.count()
        trials = min(trials, samples.get("records", count))
        with_reasoning = None
        if reasoned:
            counted = (self.problems_with_reasoning or self.problems).count()
            with_reasoning = self._part("with_reasoning", reasoned, counted.trials)
        return {
            "num_samples": count,
            "problems": problems,
            "trials": trials,
            "accuracy": accuracy,
            "accuracy_interval": metrics.wilson_interval(accuracy, trials),
            "strict_accuracy": strict_accuracy,
            "read_by": dict(zip(READ_BY, self.read_by.tolist(), strict=True)),
            "other_length": self.other_length,
            "guessing": None if math.isnan(self.guessing) else self.guessing / count,
            "commonest_answer_share": self.commonest.count() / count,
            "baselines": baselines,
            "answers": AnswerCounts(right=right, wrong=wrong, unreadable=unreadable, cut_off=cut_off),
            **samples,
            "has_reasoning": bool(self.with_reasoning),
            "spacing_only": self.spacing_only,
            "full": self._part("full", count, trials),
            "reasoning": self._part("reasoning", count, trials),
            "with_reasoning": with_reasoning,
            "answer": self._part("answer", count, trials),
            "metrics": {name: total / count for name, total in self.measured.items()},
            "diagnosis": cast(DiagnosisScores, self.findings.summary(count)),
        }

    def _part(self, name: str, count: int, trials: float) -> PartScores:
        scores = self.metrics[name].summary(count)
        scores["exact_match_interval"] = metrics.wilson_interval(scores["exact_match_accuracy"], trials)
        return scores


class Tally:
    """The totals of all blocks so far. Only records with a diagnosis have a chain, a length and a depth."""

    def __init__(self) -> None:
        self._overall = Totals()
        self._by_tag: dict[str, dict[TagValue, Totals]] = {name: defaultdict(Totals) for name in TAGS}
        self._tagged_steps: Counter[str] = Counter()
        self._too_many: set[str] = set()
        self._samples = Samples()
        self._interventions = InterventionTally()
        self._inexact: list[dict[str, Any]] = []
        self._examples: dict[str, list[Example]] = {verdict: [] for verdict in VERDICTS if verdict != "right"}
        self._reading_examples: dict[str, Example] = {}
        self._reasons = np.zeros(len(REASONS), np.int64)
        self._unlabelled = 0
        self._bleu_applies = dict.fromkeys(metrics.PARTS, True)
        self._failed = 0
        self._failures: list[dict[str, Any]] = []

    def add(self, block: Outcomes) -> None:
        self._failed += len(block.failures)
        self._failures += block.failures[: MOST_NAMED - len(self._failures)]
        if (scored := block.scored) is None:
            return
        keys = problem_keys(scored.table, scored.judgement.answers, scored.numbers)
        self._overall.add(Totals.of(scored, keys, rows.ALL))
        for diagnosis in scored.diagnoses:
            self._add_groups(scored, keys, diagnosis)
        for name, tag in scored.judgement.tags.items():
            if name not in (*TAGS, *self._too_many):
                self._add_own_tag(scored, keys, name, tag)
        self._keep_examples(scored)
        for part, figures in scored.figures.items():
            self._bleu_applies[part] &= figures.suit_bleu()
        self._reasons += np.bincount(scored.judgement.reasons + 1, minlength=len(REASONS) + 1)[1:]
        self._unlabelled += int(columns.is_empty(scored.table["label"]).sum())
        if "sample" in scored.table.column_names:
            self._samples.add(scored)
        if "outcome" in scored.table.column_names:
            self._interventions.add(scored.table, scored.judgement)

    def _add_groups(self, block: ScoredBlock, keys: Hashes, diagnosis: Diagnosis) -> None:
        whole = Totals.of_diagnosed(block, keys, diagnosis, rows.ALL)

        def totals(picked: Picked) -> Totals:
            return whole if picked is rows.ALL else Totals.of_diagnosed(block, keys, diagnosis, picked)

        self._overall.findings.add(whole.findings)
        for name, (values, which) in diagnosis.solution.tags.items():
            if self._tagged_steps[name] > MAX_TAGGED_STEPS:
                continue
            groups = self._by_tag[name]
            if isinstance(values[0], str):  # numbers, such as depths, are few
                self._tagged_steps[name] += diagnosis.steps.numbers[-1] * len(set(values) - groups.keys())
            if self._tagged_steps[name] > MAX_TAGGED_STEPS:
                groups.clear()
                continue
            for number, picked in rows.groups(which):
                groups[values[number]].add(totals(picked))

    def _add_own_tag(self, block: ScoredBlock, keys: Hashes, name: str, tag: Tag) -> None:
        """A file's column gives one to rows without a diagnosis too."""
        groups = self._by_tag.setdefault(name, defaultdict(Totals))
        if len(groups.keys() | tag.values) > MOST_VALUES:
            log.info(f"there are no results by {name.removeprefix(OWN_TAG)}, which has over {MOST_VALUES:,} values")
            self._too_many.add(name)
            del self._by_tag[name]
            return
        for number, picked in rows.groups(tag.which):
            if number >= 0:
                groups[tag.values[number]].add(Totals.of(block, keys, picked))
        for diagnosis in block.diagnoses:
            for number, picked in rows.groups(tag.which[diagnosis.places]):
                if number >= 0:
                    groups[tag.values[number]].findings.add(Findings.of(diagnosis, picked, block.first))

    def _keep_examples(self, block: ScoredBlock) -> None:
        inexact = np.flatnonzero(block.figures["full"].scores[0] == 0)
        self._inexact += block.details(inexact[: EXAMPLES - len(self._inexact)])
        for verdict, examples in self._examples.items():
            places = np.flatnonzero(block.judgement.verdicts == VERDICTS.index(verdict))
            examples += map(_example, block.details(places[: EXAMPLES - len(examples)]))
        doubtful = {"guess": block.judgement.read_by == ReadBy.GUESS, "other_length": block.judgement.has_other_length}
        for name, flags in doubtful.items():
            if name not in self._reading_examples and flags.any():
                self._reading_examples[name] = _example(*block.details(np.flatnonzero(flags)[:1]))

    def results(self, search_depth: int) -> Results:
        if not self._overall.verdicts.any():
            if not self._failed:
                raise DataError("there are no predictions")
            raise DataError(
                f"all {plural(self._failed, 'request')} failed, the first with {self._failures[0]['error']}"
            )
        sampled = self._samples.scores()
        overall = self._overall.scores(sampled.overall)
        overall["diagnosis"]["search_depth"], overall["diagnosis"]["examples"] = search_depth, self._inexact
        by_tag = {
            name: {
                str(value): groups[value].scores(sampled.by_tag.get((name, value))) for value in sorted_values(groups)
            }
            for name, groups in self._by_tag.items()
        }
        own = {name.removeprefix(OWN_TAG): groups for name, groups in by_tag.items() if name not in TAGS}
        return {
            **overall,
            "bleu_applies": self._bleu_applies,
            "failed": self._failed,
            "failed_records": [_name_of(failure) for failure in self._failures],
            "missing": 0,
            "missing_records": [],
            "horizon": _horizon(by_tag["depth"]),
            "intervention": _with_trials(self._interventions.summary(), overall["trials"]),
            "answer_examples": [example for examples in self._examples.values() for example in examples],
            "reading_examples": self._reading_examples,
            "judged_by_label": {
                name: count for name, count in zip(REASONS, self._reasons.tolist(), strict=True) if count
            },
            "unlabelled": self._unlabelled,
            "labels_are_edited": False,
            "by_chain": by_tag["chain"],
            "by_length": by_tag["length"],
            "by_depth": by_tag["depth"],
            "by_tag": own,
            "horizon_by_tag": {name: horizon for name, groups in own.items() if (horizon := _horizon(groups))},
        }


def _with_trials(summary: InterventionSummary | None, trials: float) -> InterventionSummary | None:
    """No interval of an intervention counts more trials than the whole file has."""
    if summary is None:
        return None
    for found in (summary, *summary["by_step"].values()):
        shares = cast(Mapping[str, float], found)
        counted = min(found["counted"], trials)
        found["intervals"] = {name: metrics.wilson_interval(shares[name], counted) for name in found["intervals"]}
    return summary


def _horizon(groups: Mapping[str, Scores]) -> Horizon | None:
    """Over values that are all whole numbers."""
    if not all(value.isascii() and value.isdigit() and len(value) < 10 for value in groups):
        return None
    points = (AtDepth(int(at), of["trials"], of["accuracy"], of["guessing"]) for at, of in groups.items())
    return horizon_of(sorted(points, key=lambda point: point.depth))


def _example(row: dict[str, Any]) -> Example:
    ending = row["predict"].strip()[-_ENDING:]
    return Example(
        record=row["record"], verdict=row["verdict"], answer=row["true_answer"], read=row["read"], ending=ending
    )


def _name_of(failure: dict[str, Any]) -> int | str:
    """A failed request's id, or else its row."""
    name = str(failure.get("id") or failure["record"])
    return int(name) if name.isdecimal() and len(name) < 19 and name == str(int(name)) else name
