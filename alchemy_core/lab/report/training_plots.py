"""The plots over the steps of training: each test split's accuracy, the loss and the reward."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from alchemy_core.lab.report.chart import Chart, Track, grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.layout import Layout
from alchemy_core.lab.results import Experiment, Outcome, TrainedStage

_CAPTIONS = {
    "curves": "The share of right final answers on each test split during training.",
    "loss": "The loss during training.",
    "reward": "In GRPO, the mean reward of the samples; in self-labelling, the share of the labels that are right.",
    "kept": "The share of prompts that got a label in self-labelling, or unequal rewards in GRPO.",
}


@dataclass(frozen=True)
class _Run:
    """The stages of one variant and seed, in order."""

    outcome: Outcome
    stages: Sequence[TrainedStage]

    def history(self, name: str) -> dict[int, float]:
        """A field of the checks, by the step over all stages."""
        return {
            stage.steps_before + check.step: value
            for stage in self.stages
            for check in stage.history
            if (value := getattr(check, name)) is not None and (name, stage.objective) != ("loss", "grpo")
        }


def training_charts(experiment: Experiment, labels: Labels) -> list[Chart]:
    """Those that have something to show."""
    runs = []
    for outcomes in grouped(experiment.stage_outcomes, lambda outcome: (outcome.variant, outcome.seed)).values():
        stages = {outcome.stage.number: outcome.stage for outcome in outcomes}
        runs.append(_Run(outcomes[0], [stages[number] for number in sorted(stages)]))
    charts = [
        _curves(runs, Layout(labels, experiment.stage_outcomes, labels.keys)),
        *(_history(runs, labels, name) for name in ("loss", "reward", "kept")),
    ]
    return [chart for chart in charts if chart.tracks]


def _curves(runs: Sequence[_Run], layout: Layout) -> Chart:
    tracks = []
    for run in runs:
        by_split: dict[str, dict[int, float]] = {}
        for stage in run.stages:
            for point in stage.curve:
                by_split.setdefault(point.split, {})[stage.steps_before + point.step] = point.accuracy
        for split, values in by_split.items():
            panel, series = layout.panel(run.outcome, split), layout.series(run.outcome, split)
            tracks.append(Track(panel, series, list(values), list(values.values())))
    return _chart("curves", layout.labels.figure("accuracy"), runs, layout, tracks)


def _history(runs: Sequence[_Run], labels: Labels, name: str) -> Chart:
    keys = [key for key in labels.keys if _changes_a_model(key, runs)]
    layout = Layout(labels, [run.outcome for run in runs], keys, by_split=False)
    tracks = []
    for run in {(layout.variant(run.outcome), run.outcome.seed): run for run in runs}.values():
        panel, series = layout.panel(run.outcome), layout.series(run.outcome)
        if values := run.history(name):
            tracks.append(Track(panel, series, list(values), list(values.values())))
        if name == "loss" and (values := run.history("validation_loss")):
            tracks.append(Track(panel, series, list(values), list(values.values()), is_validation=True))
    chart = _chart(name, labels.figure(name), runs, layout, tracks)
    return replace(chart, scale="log") if name == "loss" else chart


def _changes_a_model(key: str, runs: Sequence[_Run]) -> bool:
    """A swept key may change only the tests, and then it has no line of its own."""

    def all_else(run: _Run) -> tuple[int | str, ...]:
        return run.outcome.seed, *(value for other, value in run.outcome.swept.items() if other != key)

    return any(len({run.stages[-1].folder for run in alike}) > 1 for alike in grouped(runs, all_else).values())


def _chart(name: str, figure_label: str, runs: Sequence[_Run], layout: Layout, tracks: Sequence[Track]) -> Chart:
    ends = {tuple(stage.steps_before for stage in run.stages if stage.steps_before) for run in runs}
    agreed = ends.pop() if len(ends) == 1 else ()
    chart = Chart(name, _CAPTIONS[name], figure_label, "Training step", layout.series_label, kind="tracks")
    return replace(chart, tracks=tracks, stage_ends=agreed)
