"""What bars, lines and cells show of an estimate beside its mean: its seeds, its tip, and their legend."""

from collections.abc import Iterator

from alchemy_core.evaluate.report.chart import FEWEST_PROBLEMS, Chart, Point
from alchemy_core.evaluate.report.drawing import styles
from alchemy_core.evaluate.report.drawing.sketch import Tip
from alchemy_core.evaluate.report.drawing.styles import Style
from alchemy_core.utils.wording import decimal, percent

FEW_PROBLEMS = f"Under {FEWEST_PROBLEMS} problems"
_LEAST_BASELINE = 0.01
"""The lowest baseline that is drawn. A lower one would lie on the axis."""


def seed_marks(chart: Chart, point: Point) -> Iterator[tuple[float, Style, Tip]]:
    """A dot for each of several seeds, a cross for any that did not learn, and an arrowhead for a lower bound."""
    estimate = point.estimate
    for seed, value in estimate.values.items():
        figure = _spelled(chart, value)
        if seed in estimate.lower_bounds:
            style = _arrowhead(chart)
            figure = f"more than {figure}"
        elif seed in estimate.unlearned:
            style = styles.UNLEARNED
            figure += " (did not learn)"
        elif len(estimate.values) > 1:
            style = styles.SEED
        else:
            continue
        outputs = None if point.outputs is None else {**point.outputs, "seed": [str(seed)]}
        yield value, style, Tip(f"{_name(chart, point)}, seed {seed}: {figure}", outputs)


def tip_of(chart: Chart, point: Point) -> Tip:
    """`Test, CoT, Depth 3: 85.0% (95% interval 80.1% to 89.2%)`, and the outputs of all seeds."""
    estimate = point.estimate
    figure = "no mean" if estimate.lower_bounds else _spelled(chart, estimate.mean)
    if interval := estimate.interval:
        figure += f" (95% interval {_spelled(chart, interval.low)} to {_spelled(chart, interval.high)})"
    if estimate.has_few_problems:
        figure += f", {FEW_PROBLEMS.lower()}"
    return Tip(f"{_name(chart, point)}: {figure}", point.outputs)


def _name(chart: Chart, point: Point) -> str:
    series = f"{chart.series_label} {point.series}" if chart.kind == "cells" else point.series
    parts = [*point.panel.splitlines(), series, f"{chart.axis_label} {point.tick}"]
    return ", ".join(part.strip() for part in parts if part.strip()) or chart.figure_label


def _spelled(chart: Chart, value: float) -> str:
    return percent(value) if chart.scale == "share" else decimal(value)


def _arrowhead(chart: Chart) -> Style:
    return styles.ARROW_RIGHT if chart.kind == "bars" else styles.ARROW_UP


def baseline_names(chart: Chart) -> list[str]:
    """The names of the baselines that are high enough to be seen."""
    baselines = (point.estimate.baseline for point in chart.points)
    return sorted({baseline.name for baseline in baselines if baseline and baseline.share >= _LEAST_BASELINE})


def legend(chart: Chart) -> dict[str, Style]:
    """An entry for each kind of mark that the estimates of bars or lines have."""
    estimates = [point.estimate for point in chart.points]
    has_bars = chart.kind == "bars"
    entries = {}
    if any(len(estimate.values) > max(1, len(estimate.unlearned | estimate.lower_bounds)) for estimate in estimates):
        entries["One seed"] = styles.SEED
    if any(estimate.unlearned - estimate.lower_bounds for estimate in estimates):
        entries["Did not learn"] = styles.UNLEARNED
    if any(estimate.lower_bounds for estimate in estimates):
        entries["Not learned by then"] = _arrowhead(chart)
    if any(estimate.has_few_problems for estimate in estimates):
        entries[FEW_PROBLEMS] = styles.HOLLOW if has_bars else styles.STAR
    if any(estimate.interval for estimate in estimates):
        entries["95% interval"] = styles.INTERVAL if has_bars else styles.UPRIGHT_INTERVAL
    if names := baseline_names(chart):
        entries[f"Best baseline: {' or '.join(names)}"] = styles.BASELINE
    return entries
