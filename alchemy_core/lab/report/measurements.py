"""The long table: a row for each figure of each seed. Every plot and table is a choice of its rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from alchemy_core.evaluate import Baseline, SampleSize, best_baseline
from alchemy_core.lab.results import columns
from alchemy_core.lab.results.columns import BASELINE
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.selection import chosen_outcomes, deciding_outcomes

PROBES = {"probe": "accuracy", "untrained": "untrained_accuracy", "shuffled": "shuffled_accuracy"}
"""The figures of probes, with their columns."""
LOGGED = "training."
"""Begins the name of a figure that only a plugin's objective gives."""


@dataclass(frozen=True)
class Measurement:
    """A row of the long table: the value of one figure in one outcome."""

    outcome: SplitOutcome
    figure: str
    value: float
    size: SampleSize | None = None
    """For a share, what it is of."""
    baseline: Baseline | None = None
    at: int = 0
    """The k, step or layer that it belongs to, if any."""
    intervention: str = ""
    group: str = ""
    """The depth, length or value of a tag that it belongs to, if any."""
    step: str = ""
    """What a probe reads: the number of a step, or `answer`."""
    is_lower_bound: bool = False
    """Whether the figure is only known to be above this value."""


def measurements(outcomes: Sequence[SplitOutcome]) -> list[Measurement]:
    """The long table of these outcomes.

    A figure that does not exist or does not apply has no row. A variant that `select` dropped has only the figures
    that decided so.
    """
    rows: list[Measurement] = []
    for outcome in chosen_outcomes(outcomes):
        rows += _answer_rows(outcome)
        rows += _output_rows(outcome)
        rows += _metric_rows(outcome)
        rows += _baseline_rows(outcome)
        rows += _intervention_rows(outcome)
        rows += _probe_rows(outcome)
        rows += _training_rows(outcome)
        rows += _until_rows(outcome)
    for outcome in deciding_outcomes(outcomes):
        rows += _selection_rows(outcome)
    return rows


def rows_of(rows: Iterable[Measurement], *figures: str) -> list[Measurement]:
    """The rows that have one of these figures."""
    return [row for row in rows if row.figure in figures]


def final_rows(rows: Iterable[Measurement]) -> list[Measurement]:
    """The rows after each variant's last stage."""
    return [row for row in rows if row.outcome.stage.is_last]


def without_validation(rows: Sequence[Measurement]) -> Sequence[Measurement]:
    """The rows of the test splits, or all rows if there are only validation splits."""
    return [row for row in rows if not row.outcome.is_validation] or rows


def figures_starting_with(prefix: str, rows: Iterable[Measurement]) -> list[str]:
    return list(dict.fromkeys(row.figure for row in rows if row.figure.startswith(prefix)))


def groupings_in(rows: Sequence[Measurement]) -> list[str]:
    """The figures by depth, length or tag that have several values."""
    groups = defaultdict(set)
    for row in rows:
        groups[row.figure].add(row.group)
    return [figure for figure, values in groups.items() if len(values) > 1]


def _answer_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    scores = outcome.scores
    size = SampleSize.from_scores(scores)
    replay = outcome.replay("answer")
    yield Measurement(outcome, "accuracy", scores["accuracy"], size, best_baseline(scores, replay))

    for grouping, groups in columns.groups_in(scores).items():
        for value, group in groups.items():
            group_size = SampleSize.from_scores(group)
            yield Measurement(outcome, grouping, group["accuracy"], group_size, best_baseline(group), group=value)

    if "pass_at_k" in scores:
        for k, share in scores["pass_at_k"].items():
            yield Measurement(outcome, "pass_at_k", share, size, best_baseline(scores, replay, k), at=int(k))
        all_samples = max(map(int, scores["pass_at_k"]))
        yield Measurement(outcome, "majority_accuracy", scores["majority_accuracy"], size, at=all_samples)


def _selection_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    yield Measurement(outcome, "selection", outcome.scores["accuracy"], SampleSize.from_scores(outcome.scores))

    loss = outcome.stage.kept.validation_loss
    if loss is not None:
        yield Measurement(outcome, "selection_loss", loss)


def _output_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    """The figures that compare outputs with their labels."""
    if outcome.has_edited_labels:
        return

    scores = outcome.scores
    size = SampleSize.from_scores(scores)
    with_reasoning = scores["with_reasoning"]
    answer_baseline = best_baseline(scores, outcome.replay("answer"))
    output_baseline = outcome.replay("full") if with_reasoning else answer_baseline  # no guess writes a trace

    yield Measurement(outcome, "exact_match", scores["full"]["exact_match_accuracy"], size, output_baseline)
    yield Measurement(outcome, "answer_exact_match", scores["answer"]["exact_match_accuracy"], size, answer_baseline)
    if with_reasoning:
        share = with_reasoning["exact_match_accuracy"]
        yield Measurement(outcome, "reasoning_exact_match", share, baseline=outcome.replay("reasoning"))
    yield Measurement(outcome, "edit_distance", scores["full"]["avg_edit_distance"])
    if scores["bleu_applies"]["full"]:
        yield Measurement(outcome, "corpus_bleu", scores["full"]["corpus_bleu"])


def _metric_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    for figure, mean in columns.metric_columns(outcome.scores).items():
        yield Measurement(outcome, figure, mean)


def _baseline_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    """Every baseline that is known. The other figures carry only the highest."""
    scores = outcome.scores
    replay = outcome.replay("answer")
    shares = {
        f"{BASELINE}guessing": scores["guessing"],
        f"{BASELINE}commonest answer": scores["commonest_answer_share"],
        f"{BASELINE}replay": replay.share if replay else None,
        **columns.baseline_columns(scores),
    }
    for figure, share in shares.items():
        if share is not None:
            yield Measurement(outcome, figure, share)


def _intervention_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    """The responses at each step, and at 0 those over all steps. Where no trace could be changed, there are none."""
    for kind, summary in outcome.interventions.items():
        yield Measurement(outcome, "left_out", 1 - summary["counted"] / summary["records"], intervention=kind)

        by_step = {"0": summary, **summary["by_step"]}
        for step, of_step in by_step.items():
            size = SampleSize.from_scores(outcome.scores).of_subset(of_step["counted"])
            for response, share in columns.response_shares(of_step).items():
                if share is not None:
                    yield Measurement(outcome, response, share, size, at=int(step), intervention=kind)


def _probe_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    for row in outcome.probes:
        records = int(row["records"] or 0)
        layer = int(row["layer"] or 0)
        size = SampleSize(records, problems=records, trials=records)
        for figure, column in PROBES.items():
            yield Measurement(outcome, figure, float(row[column] or 0), size, at=layer, step=str(row["step"]))


def _until_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    stage = outcome.stage
    if stage.steps_to_learn is not None:
        yield Measurement(outcome, "steps_to_learn", stage.steps_to_learn)
    elif stage.not_learned_by is not None:
        yield Measurement(outcome, "steps_to_learn", stage.not_learned_by, is_lower_bound=True)


def _training_rows(outcome: SplitOutcome) -> Iterator[Measurement]:
    """The curves, the losses and the objective's figures. Steps count on through the stages."""
    stage = outcome.stage
    for point in stage.curve:
        if point.split == outcome.split:
            yield Measurement(outcome, "curve", point.accuracy, at=stage.steps_before + point.step)

    for check in stage.history:
        step = stage.steps_before + check.step
        if stage.learns_from != "rewards":  # there the loss is about 0, whatever the model can do
            yield Measurement(outcome, "loss", check.loss, at=step)
        if check.validation_loss is not None:
            yield Measurement(outcome, "validation_loss", check.validation_loss, at=step)
        for name, value in check.figures.items():
            figure = name if name in ("reward", "kept") else LOGGED + name
            yield Measurement(outcome, figure, value, at=step)
