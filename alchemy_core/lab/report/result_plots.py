"""The plots of test results: by variant, stage, depth, length and k, and under interventions."""

from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.lab.report import measures
from alchemy_core.lab.report.chart import Chart, Point, distinct, grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.layout import Layout
from alchemy_core.lab.report.measures import Measure
from alchemy_core.lab.results import Experiment, Outcome

_CAPTIONS = {
    "accuracy": "The share of right final answers.",
    "exact_match": "The share of outputs that equal their label, with all reasoning.",
    "answer_exact_match": "The share of answers that are right and spelled just as in their label.",
    "edit_distance": "The edit distance from the whole output to its label, as a share of the longer one.",
}
_RESPONSES = (
    "The model's own trace is changed, and it goes on. Its answer is then the one that follows from the change, the "
    "original one, or neither. Records on which the first two agree are left out."
)
_MOST_STAGES_SIDE_BY_SIDE = 3


def result_charts(experiment: Experiment, labels: Labels) -> list[Chart]:
    """Those that have something to show."""
    charts = [
        *(_by_variant(experiment, labels, column) for column in _CAPTIONS),
        _by_stage(experiment, labels),
        _by_group(experiment, labels, "depth"),
        _by_group(experiment, labels, "length"),
        _pass_at_k(experiment, labels),
        _interventions(experiment, labels),
        _interventions_by_step(experiment, labels),
    ]
    return [chart for chart in charts if chart]


def _by_variant(experiment: Experiment, labels: Labels, column: str) -> Chart:
    """Lines along the swept key with the most numbers, if one has three or more; otherwise bars."""
    found = measures.whole(experiment.final_cells, column)
    outcomes = _outcomes(found)
    chart = Chart(column, _CAPTIONS[column], labels.figure(column), "")
    if column == "edit_distance":
        chart = replace(chart, scale="linear")
    numbers = {key: {labels.number(outcome, key) for outcome in outcomes} for key in labels.keys}
    numeric = [key for key in labels.keys if len(numbers[key]) > 2 and None not in numbers[key]]
    if not numeric:
        return _as_bars(chart, found, labels)
    axis = max(numeric, key=lambda key: len(numbers[key]))
    layout = Layout(labels, outcomes, [key for key in labels.keys if key != axis])

    def place(measure: Measure) -> tuple[float, str]:
        return labels.number(measure.outcome, axis) or 0.0, labels.value(measure.outcome, axis)

    points = layout.lines(found, place)
    return replace(chart, axis_label=labels.key(axis), series_label=layout.series_label, points=points)


def _as_bars(chart: Chart, found: Sequence[Measure], labels: Labels) -> Chart:
    """A row for each variant and a panel for each split. Of several keys, that with the fewest values is coloured."""
    layout = Layout(labels, _outcomes(found), labels.keys)
    if not layout.keys:
        points = [Point("", "", labels.split(measure.outcome.split), measure.estimate) for measure in found]
        return replace(chart, kind="bars", points=points)
    coloured = [layout.key_with_fewest_values()] if len(layout.keys) > 1 else []
    rows = Layout(labels, _outcomes(found), [key for key in layout.keys if key not in coloured])
    colours = Layout(labels, _outcomes(found), coloured)
    points = []
    for measure in found:
        outcome = measure.outcome
        points.append(
            Point(labels.split(outcome.split), colours.variant(outcome), rows.variant(outcome), measure.estimate)
        )
    return replace(chart, kind="bars", axis_label=rows.variant_label, series_label=colours.variant_label, points=points)


def _by_stage(experiment: Experiment, labels: Labels) -> Chart | None:
    by_number = grouped(experiment.stage_outcomes, lambda outcome: outcome.stage.number)
    if len(by_number) < 2:
        return None
    # Variants may differ in what a stage is, and then the stages go by their numbers.
    names = {number: distinct(map(labels.stage, outcomes)) for number, outcomes in by_number.items()}
    ticks = {number: texts[0] for number, texts in names.items()}
    keys = distinct(key for outcome in experiment.stage_outcomes for key in outcome.stage.swept)
    if len(set(ticks.values())) == 1 or any(len(texts) > 1 for texts in names.values()):
        ticks = {number: str(number) for number in ticks}
        keys = []
    layout = Layout(labels, experiment.stage_outcomes, labels.keys)

    def place(measure: Measure) -> tuple[float, str]:
        return measure.outcome.stage.number, ticks[measure.outcome.stage.number]

    return Chart(
        "stages",
        "The share of right final answers after each stage of training.",
        labels.figure("accuracy"),
        f"{', '.join(map(labels.key, keys))}, stage by stage" if keys else "After stage",
        layout.series_label,
        points=layout.lines(measures.whole(experiment.stage_cells, "accuracy"), place),
    )


def _by_group(experiment: Experiment, labels: Labels, group: str) -> Chart | None:
    """By depth or by length. Splits that never meet at one of them lie along one line."""
    found = list(measures.by_group(experiment.final_cells, group))
    if not _spans_an_axis(found):
        return None
    keys = [key for key in labels.keys if not _is_the_axis(key, found, group)]
    places = {(labels.variant(measure.outcome, keys), measure.at) for measure in found}
    is_joined = len(places) == len(found) and len({measure.outcome.split for measure in found}) > 1
    layout = Layout(labels, _outcomes(found), keys, by_split=not is_joined)
    source = ", from the one test split that has it" if is_joined else ""
    return Chart(
        f"by_{group}",
        f"The share of right final answers at each {group}{source}.",
        labels.figure("accuracy"),
        labels.figure(group),
        layout.series_label,
        points=layout.lines(found, _at),
    )


def _is_the_axis(key: str, found: Sequence[Measure], group: str) -> bool:
    """Whether this swept key is just the depth or length that is tested."""
    return key.endswith(f".{group}") and all(measure.outcome.swept[key] == str(measure.at) for measure in found)


def _pass_at_k(experiment: Experiment, labels: Labels) -> Chart | None:
    """With few stages each has its line, so that a model stands beside the one that it started from."""
    by_stage = 1 < len({outcome.stage.number for outcome in experiment.stage_outcomes}) <= _MOST_STAGES_SIDE_BY_SIDE
    found = list(measures.pass_at_k(experiment.stage_cells if by_stage else experiment.final_cells))
    if not _spans_an_axis(found):
        return None
    layout = Layout(labels, _outcomes(found), labels.keys)
    chart = Chart("pass_at_k", "The share of records with a right answer among k samples.", "pass@k", "Samples (k)")
    if not by_stage:
        return replace(chart, series_label=layout.series_label, points=layout.lines(found, _at))
    names = _stage_names(experiment.stage_outcomes, layout)
    points = {}
    for measure in found:
        panel, series = (
            labels.split(measure.outcome.split),
            names[measure.outcome.variant, measure.outcome.stage.number],
        )
        points[panel, series, measure.at] = Point(panel, series, str(measure.at), measure.estimate, measure.at)
    return replace(chart, series_label=layout.variant_label, points=list(points.values()))


def _stage_names(outcomes: Sequence[Outcome], layout: Layout) -> dict[tuple[str, int], str]:
    """By variant and number. Where all variants share a stage and its predictions, they share its name."""
    names = {}
    for number, staged in grouped(outcomes, lambda outcome: outcome.stage.number).items():
        by_variant = grouped(staged, lambda outcome: outcome.variant)
        is_shared = len({tuple(outcome.predictions for outcome in tests) for tests in by_variant.values()}) == 1
        for variant, (outcome, *_) in by_variant.items():
            name = layout.labels.stage(outcome) if is_shared else layout.variant(outcome)
            names[variant, number] = f"Stage {number}: {name}"
    return names


def _interventions(experiment: Experiment, labels: Labels) -> Chart | None:
    found = _split_by_split(list(measures.interventions(experiment.final_cells)))
    if not found:
        return None
    layout = Layout(labels, _outcomes(found), labels.keys)
    points = []
    for measure in found:
        if layout.keys:
            panel, row = _title(measure, layout), layout.variant(measure.outcome)
        else:
            panel, row = labels.figure(measure.intervention), labels.split(measure.outcome.split)
        points.append(Point(panel, labels.figure(measure.response), row, measure.estimate))
    chart = Chart("interventions", _RESPONSES, "Share of answers", layout.variant_label, kind="bars")
    return replace(chart, points=points, columns=_columns(found))


def _interventions_by_step(experiment: Experiment, labels: Labels) -> Chart | None:
    """For one variant, the responses take the colours. For several, each response has a row of panels."""
    found = list(measures.interventions_by_step(experiment.final_cells))
    if not _spans_an_axis(found):
        return None
    layout = Layout(labels, _outcomes(found), labels.keys)
    if layout.keys:
        found.sort(key=lambda measure: measures.RESPONSES.index(measure.response))
    points = []
    for measure in _split_by_split(found):
        panel, series = _title(measure, layout), labels.figure(measure.response)
        if layout.keys:
            panel, series = f"{panel}\n{series}", layout.variant(measure.outcome)
        points.append(Point(panel, series, str(measure.at), measure.estimate, measure.at))
    return Chart(
        "interventions_by_step",
        "The same, by the step at which the trace is changed.",
        "Share of answers",
        "Step that is changed",
        layout.variant_label,
        points=points,
        columns=_columns(found) or len(measures.RESPONSES),
    )


def _title(measure: Measure, layout: Layout) -> str:
    kind = layout.labels.figure(measure.intervention)
    return f"{layout.labels.split(measure.outcome.split)}\n{kind}" if layout.has_splits else kind


def _columns(found: Sequence[Measure]) -> int | None:
    """A column for each kind of intervention, where there are several."""
    kinds = len({measure.intervention for measure in found})
    return kinds if kinds > 1 else None


def _split_by_split(found: Sequence[Measure]) -> list[Measure]:
    return [measure for group in grouped(found, lambda measure: measure.outcome.split).values() for measure in group]


def _spans_an_axis(found: Sequence[Measure]) -> bool:
    return len({measure.at for measure in found}) > 1


def _outcomes(found: Sequence[Measure]) -> list[Outcome]:
    return [measure.outcome for measure in found]


def _at(measure: Measure) -> tuple[float, str]:
    return measure.at, f"{measure.at:,}"
