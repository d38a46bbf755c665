"""The long table: a row for each figure of each seed. Every plot and table is a choice of its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from alchemy_core.evaluate import (
    Baseline,
    Interval,
    Scores,
    best_baseline,
    of_mean,
    records_of,
    seed_margin,
    wilson_interval,
)
from alchemy_core.lab.results.columns import BASELINE, METRIC, baseline_columns, groups_in, metric_columns, responses
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.selection import chosen, deciding

RESPONSES = ("follows_edit", "keeps_original", "neither")
PROBES = {"probe": "accuracy", "untrained": "untrained_accuracy", "shuffled": "shuffled_accuracy"}
"""The figures of probes, with their columns."""
FEWEST_PROBLEMS = 20
"""A share of fewer is marked in plots."""
LOGGED = "training."
"""Begins the name of a figure that only a plugin's objective gives."""


class Size(NamedTuple):
    """What a share rests on."""

    records: int
    problems: int
    """The distinct ones."""
    trials: float
    """What its interval counts."""

    @classmethod
    def of(cls, scores: Scores) -> "Size":
        return cls(records_of(scores), scores["problems"], scores["trials"])

    def part(self, records: int) -> "Size":
        """At most, that of some of the records."""
        return Size(records, min(records, self.problems), min(records, self.trials))


@dataclass(frozen=True)
class Measurement:
    outcome: SplitOutcome
    figure: str
    value: float
    size: Size | None = None
    """For a share, what it is of."""
    baseline: Baseline | None = None
    at: int = 0
    """The k, step or layer that it belongs to, if any."""
    intervention: str = ""
    group: str = ""
    """The depth, length or value of a tag that it belongs to, if any."""
    step: str = ""
    """What a probe reads: the number of a step, or `answer`."""


@dataclass(frozen=True)
class Estimate:
    """One figure over the seeds."""

    values: dict[int, float]
    """By seed."""
    size: Size | None = None
    baseline: Baseline | None = None
    unlearned: frozenset[int] = frozenset()
    """The seeds whose runs did not learn their training records."""
    is_bounded: bool = True
    """It lies between 0 and 1."""

    @classmethod
    def of(cls, rows: Sequence[Measurement]) -> "Estimate":
        """All seeds have the same test, so the same baseline. An interval goes by the seed with the fewest records."""
        return cls(
            {row.outcome.seed: row.value for row in rows},
            min((row.size for row in rows if row.size), default=None),
            rows[0].baseline,
            frozenset(row.outcome.seed for row in rows if not row.outcome.stage.control.learned),
            not rows[0].figure.startswith((METRIC, LOGGED, "reward")),
        )

    @property
    def mean(self) -> float:
        return fmean(self.values.values())

    @property
    def is_thin(self) -> bool:
        """Whether it rests on too few problems to be drawn like the others."""
        return self.size is not None and self.size.problems < FEWEST_PROBLEMS

    @property
    def interval(self) -> Interval | None:
        """95%, over the records and the seeds. A figure that is no share has one only over several seeds."""
        values = list(self.values.values())
        if self.size:
            return of_mean(values, Interval(*wilson_interval(self.mean, self.size.trials)))
        if len(values) < 2:
            return None
        if self.is_bounded:
            return of_mean(values, Interval(self.mean, self.mean))
        return Interval(self.mean - seed_margin(values), self.mean + seed_margin(values))


def measurements(outcomes: Sequence[SplitOutcome]) -> list[Measurement]:
    """A figure that does not exist or does not apply has no row. A variant that `select` dropped shows only why."""
    kinds = (_of_answers, _of_outputs, _of_metrics, _of_baselines, _of_interventions, _of_probes, _of_training)
    rows = [row for outcome in chosen(outcomes) for rows_of in kinds for row in rows_of(outcome)]
    return rows + [row for outcome in deciding(outcomes) for row in _of_selection(outcome)]


def only(rows: Iterable[Measurement], *figures: str) -> list[Measurement]:
    return [row for row in rows if row.figure in figures]


def figures_in(rows: Iterable[Measurement], prefix: str = METRIC) -> list[str]:
    """Those that plugins gave."""
    return list(dict.fromkeys(row.figure for row in rows if row.figure.startswith(prefix)))


def groupings_in(rows: Sequence[Measurement]) -> list[str]:
    """The figures by depth, length or tag that have several values."""
    values = Counter(figure for figure, _ in dict.fromkeys((row.figure, row.group) for row in rows))
    return [figure for figure, count in values.items() if count > 1]


def final(rows: Iterable[Measurement]) -> list[Measurement]:
    """Those after each variant's last stage."""
    return [row for row in rows if row.outcome.stage.is_last]


def _of_answers(outcome: SplitOutcome) -> Iterator[Measurement]:
    scores = outcome.scores
    size = Size.of(outcome.scores)
    replay = outcome.replay("answer")
    yield Measurement(outcome, "accuracy", scores["accuracy"], size, best_baseline(scores, replay))
    for figure, groups in groups_in(scores).items():
        for value, group in groups.items():
            yield Measurement(outcome, figure, group["accuracy"], Size.of(group), best_baseline(group), group=value)
    if "pass_at_k" in scores:
        for k, share in scores["pass_at_k"].items():
            yield Measurement(outcome, "pass_at_k", share, size, best_baseline(scores, replay, k), int(k))
        all_samples = max(map(int, scores["pass_at_k"]))
        yield Measurement(outcome, "majority_accuracy", scores["majority_accuracy"], size, at=all_samples)


def _of_selection(outcome: SplitOutcome) -> Iterator[Measurement]:
    yield Measurement(outcome, "selection", outcome.scores["accuracy"], Size.of(outcome.scores))
    if (loss := outcome.stage.kept.validation_loss) is not None:
        yield Measurement(outcome, "selection_loss", loss)


def _of_outputs(outcome: SplitOutcome) -> Iterator[Measurement]:
    if outcome.has_edited_labels:
        return
    scores = outcome.scores
    size = Size.of(outcome.scores)
    traced = scores["with_reasoning"]
    for_answers = best_baseline(scores, outcome.replay("answer"))
    for_outputs = outcome.replay("full") if traced else for_answers  # no guess writes a trace
    yield Measurement(outcome, "exact_match", scores["full"]["exact_match_accuracy"], size, for_outputs)
    yield Measurement(outcome, "answer_exact_match", scores["answer"]["exact_match_accuracy"], size, for_answers)
    if traced:
        share = traced["exact_match_accuracy"]
        yield Measurement(outcome, "reasoning_exact_match", share, baseline=outcome.replay("reasoning"))
    yield Measurement(outcome, "edit_distance", scores["full"]["avg_edit_distance"])
    if scores["bleu_applies"]["full"]:
        yield Measurement(outcome, "corpus_bleu", scores["full"]["corpus_bleu"])


def _of_metrics(outcome: SplitOutcome) -> Iterator[Measurement]:
    for figure, mean in metric_columns(outcome.scores).items():
        yield Measurement(outcome, figure, mean)


def _of_baselines(outcome: SplitOutcome) -> Iterator[Measurement]:
    """All that are known, of which the other figures carry only the highest."""
    scores = outcome.scores
    replay = outcome.replay("answer")
    found = {
        f"{BASELINE}guessing": scores["guessing"],
        f"{BASELINE}commonest answer": scores["commonest_answer_share"],
        f"{BASELINE}replay": replay.share if replay else None,
        **baseline_columns(scores),
    }
    for figure, share in found.items():
        if share is not None:
            yield Measurement(outcome, figure, share)


def _of_interventions(outcome: SplitOutcome) -> Iterator[Measurement]:
    """The responses over all steps are at 0. Where no trace could be changed, there are none."""
    for kind, summary in outcome.interventions.items():
        yield Measurement(outcome, "left_out", 1 - summary["counted"] / summary["records"], intervention=kind)
        for step, found in {"0": summary, **summary["by_step"]}.items():
            size = Size.of(outcome.scores).part(found["counted"])
            for figure, share in responses(found).items():
                if share is not None:
                    yield Measurement(outcome, figure, share, size, at=int(step), intervention=kind)


def _of_probes(outcome: SplitOutcome) -> Iterator[Measurement]:
    for row in outcome.probes:
        records = int(row["records"] or 0)
        layer = int(row["layer"] or 0)
        size = Size(records, records, records)
        for figure, column in PROBES.items():
            yield Measurement(outcome, figure, float(row[column] or 0), size, at=layer, step=str(row["step"]))


def _of_training(outcome: SplitOutcome) -> Iterator[Measurement]:
    """Steps count on through the stages."""
    stage = outcome.stage
    for point in stage.curve:
        if point.split == outcome.split:
            yield Measurement(outcome, "curve", point.accuracy, at=stage.steps_before + point.step)
    for check in stage.history:
        loss = None if stage.learns_from == "rewards" else check.loss  # that is about 0, whatever the model can do
        found = {"loss": loss, "validation_loss": check.validation_loss}
        found |= {name if name in ("reward", "kept") else LOGGED + name: value for name, value in check.figures.items()}
        for figure, value in found.items():
            if value is not None:
                yield Measurement(outcome, figure, value, at=stage.steps_before + check.step)
