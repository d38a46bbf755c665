"""The page of `score --report`: accuracy by depth for one model or several, as one HTML file with no scripts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle
from pathlib import Path

import numpy as np

from alchemy_core.evaluate.scores.baselines import best_baseline
from alchemy_core.evaluate.scores.horizon import describe_crossing, describe_step_error, expected_accuracy
from alchemy_core.evaluate.scores.results import Results
from alchemy_core.files import read_manifest
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import percent

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#555555", "#8c564b")
"""The first six are Okabe and Ito's, which stay apart for colour-blind readers."""
_WIDTH = 860
_HEIGHT = 430
_LEFT = 64
_RIGHT = 836
_TOP = 14
_BOTTOM = 378
_DOTTED = 'stroke="#444" stroke-width="2" stroke-dasharray="2 4"'
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2327; background: #fff; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd } a { color: #0b63a5 }
figure { margin: 1.2rem 0 } img { max-width: 100%; display: block }
svg { width: 100%; max-width: 900px; height: auto } svg text { font-size: 14px; fill: #333 }
figcaption, .quiet { color: #5f6b73 } figcaption { font-size: 14px } .key { margin-right: 1.5em }
pre { overflow-x: auto; background: #f5f6f7; padding: .7rem; font-size: 13px }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: .2rem .55rem; text-align: right }
th { border-bottom: 2px solid #bbb; vertical-align: bottom } td { border-top: 1px solid #e4e4e4; white-space: nowrap }
.warning { color: #8a5300; margin-left: 1.1rem } .flag { color: #b3261e }
details { margin: .4rem 0 } summary { cursor: pointer } details > :not(summary) { margin-left: 1.1rem }
"""
_NOTE = (
    "Points are accuracies, with 95% intervals. A dashed line is the fit of a constant error rate per step, and is "
    "drawn only where it describes the points. The dotted line is the highest baseline at each depth: a score that "
    "needs no model."
)


@dataclass(frozen=True)
class _Axis:
    """Depths across the plot, on a logarithmic scale where they span more than a factor of 20."""

    low: int
    high: int

    @property
    def is_logarithmic(self) -> bool:
        return self.high > 20 * self.low

    def x(self, depth: float) -> float:
        low, high, at = (math.log(value) if self.is_logarithmic else value for value in (self.low, self.high, depth))
        share = (at - low) / (high - low) if high > low else 0.5
        return round(_LEFT + 20 + share * (_RIGHT - _LEFT - 40), 1)

    def ticks(self) -> list[int]:
        round_numbers = [factor * 10**power for power in range(4) for factor in (1, 2, 5)]
        if self.is_logarithmic:
            return [tick for tick in round_numbers if self.low <= tick <= self.high]
        step = next(step for step in round_numbers if (self.high - self.low) / step <= 20)
        return [tick for tick in range(self.low, self.high + 1) if tick % step == 0]


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def model_names(paths: Sequence[Path]) -> list[str]:
    """The models that wrote these files, as their manifests say; or else, and where two agree, the files' names."""
    manifests = [read_manifest(path) for path in paths]
    models = [manifest and (manifest.made_from or {}).get("model") for manifest in manifests]
    return [
        str(model) if model and models.count(model) == 1 else str(path)
        for path, model in zip(paths, models, strict=True)
    ]


def page(models: Mapping[str, Results]) -> str:
    """The results of each model, under its name."""
    depths = sorted({int(depth) for results in models.values() for depth in results["by_depth"]})
    parts = [_summary(models)]
    if depths:
        keys = [
            f'<span class="key"><span style="color: {colour}">&#9679;</span> {escape(name)}</span>'
            for name, colour in zip(models, cycle(COLOURS))
        ]
        keys += _baseline_key(models)
        plot = _plot(list(models.values()), _Axis(depths[0], depths[-1]))
        parts = [f"<p>{' '.join(keys)}</p>", plot, f'<p class="quiet">{_NOTE}</p>', *parts, _by_depth(models, depths)]
    else:
        parts.append("<p>No prompt was recognised, so depths are unknown. Give the records' <code>--spec</code>.</p>")
    return document("Accuracy by depth", "\n".join(parts))


def _baseline_key(models: Mapping[str, Results]) -> list[str]:
    """The legend of the dotted line, if there is one."""
    groups = [group for results in models.values() for group in results["by_depth"].values()]
    names = sorted({best.name for best in map(best_baseline, groups) if best})
    if not names:
        return []
    return [f'<span class="key">&middot;&middot;&middot;&middot; Best baseline: {escape(" or ".join(names))}</span>']


def document(title: str, body: str) -> str:
    """A whole page around this HTML. An experiment's report has the same."""
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
    titles = f"<title>{escape(title)}: Alchemy report</title>\n<h1>{escape(title)}</h1>"
    return f'<!doctype html>\n<html lang="en">{head}{titles}\n{body}\n</html>\n'


def _with_interval(share: float, interval: Sequence[float]) -> str:
    return f"{percent(share)} ({' to '.join(map(percent, interval))})"


def _summary(models: Mapping[str, Results]) -> str:
    titles = ("outputs", "accuracy", "below 80%", "below 50%", "error rate per step", "unreadable", "cut off")
    cells = []
    for results in models.values():
        horizon = results["horizon"]
        answers = results["answers"]
        cells.append(
            (
                f"{results['num_samples']:,}",
                _with_interval(results["accuracy"], results["accuracy_interval"]),
                describe_crossing(horizon, horizon["below_80"]) if horizon else "-",
                describe_crossing(horizon, horizon["below_50"]) if horizon else "-",
                describe_step_error(horizon) if horizon else "-",
                f"{answers['unreadable']:,}",
                f"{answers['cut_off']:,}",
                f"{results['failed'] + results['missing']:,}",
                f"{results['diagnosis']['left_out']:,}",
            )
        )
    rows = list(zip((*titles, "failed or missing, not scored", "of unknown depth"), *cells, strict=True))
    for name in dict.fromkeys(name for results in models.values() for name in results["baselines"]):
        rows.append((f"baseline: {name}", *(percent(results["baselines"].get(name)) for results in models.values())))
    return Table(("", *models), rows).html()


def _by_depth(models: Mapping[str, Results], depths: Sequence[int]) -> str:
    rows = []
    for depth in map(str, depths):
        cells = []
        for results in models.values():
            if (group := results["by_depth"].get(depth)) is None:
                cells.append("-")
                continue
            cut_off = f", {group['answers']['cut_off']:,} cut off" if group["answers"]["cut_off"] else ""
            baselines = "".join(f"; {name} {percent(share)}" for name, share in group["baselines"].items())
            accuracy = _with_interval(group["accuracy"], group["accuracy_interval"])
            cells.append(f"{accuracy} of {group['num_samples']:,}{cut_off}{baselines}")
        rows.append((depth, *cells))
    return Table(("depth", *models), rows).html()


def _plot(models: Sequence[Results], axis: _Axis) -> str:
    shapes = list(_frame(axis))
    for number, (results, colour) in enumerate(zip(models, cycle(COLOURS))):
        shift = 4 * (number - (len(models) - 1) / 2)  # so that the intervals of one depth stand side by side
        shapes += [f'<g stroke="{colour}" fill="{colour}">', *_series(results, axis, shift), "</g>"]
    start = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Accuracy by depth">'
    return "\n".join([start, *shapes, "</svg>"])


def _frame(axis: _Axis) -> Iterator[str]:
    for share in (0, 0.2, 0.5, 0.8, 1):
        colour = "#999" if share in (0.5, 0.8) else "#e4e4e4"
        yield f'<path d="M{_LEFT} {_y(share)}H{_RIGHT}" stroke="{colour}"/>'
        yield f'<text x="{_LEFT - 8}" y="{_y(share) + 5}" text-anchor="end">{share:.0%}</text>'
    for tick in axis.ticks():
        yield f'<path d="M{axis.x(tick)} {_BOTTOM}v6" stroke="#999"/>'
        yield f'<text x="{axis.x(tick)}" y="{_BOTTOM + 22}" text-anchor="middle">{tick}</text>'
    title = "depth, in steps" + (" (logarithmic)" if axis.is_logarithmic else "")
    yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 6}" text-anchor="middle">{title}</text>'
    yield f'<text transform="translate(14 {_y(0.5)}) rotate(-90)" text-anchor="middle">accuracy</text>'


def _series(results: Results, axis: _Axis, shift: float) -> Iterator[str]:
    groups = {int(depth): group for depth, group in results["by_depth"].items()}
    depths = list(groups)
    guesses = [group["guessing"] or 0 for group in groups.values()]

    def line(places: Sequence[float], shares: Sequence[float], style: str, shift: float = 0) -> str:
        points = " ".join(f"{axis.x(at) + shift},{_y(share)}" for at, share in zip(places, shares, strict=True))
        return f'<polyline points="{points}" fill="none" {style}/>'

    baselines = {depth: best.share for depth, group in groups.items() if (best := best_baseline(group))}
    yield line(list(baselines), list(baselines.values()), _DOTTED)
    if len(baselines) == 1:  # a line through one point cannot be seen
        ((depth, share),) = baselines.items()
        yield f'<path d="M{axis.x(depth) - 40} {_y(share)}h80" {_DOTTED}/>'
    if (horizon := results["horizon"]) and horizon["step_error_fits"]:
        places = np.geomspace(depths[0], depths[-1], 120).tolist()
        floors = np.interp(places, depths, guesses).tolist()
        error = horizon["step_error"] or 0
        fitted = [float(expected_accuracy(at, error, floor)) for at, floor in zip(places, floors, strict=True)]
        yield line(places, fitted, 'stroke-width="2" stroke-dasharray="7 5"')
    else:
        yield line(depths, [group["accuracy"] for group in groups.values()], 'opacity="0.5"', shift)
    is_dense = len(groups) > 40
    for depth, group in groups.items():
        x = axis.x(depth) + shift
        (low, high) = group["accuracy_interval"]
        yield f'<path d="M{x} {_y(low)}V{_y(high)}" opacity="{0.15 if is_dense else 0.6}"/>'
        tip = f"<title>depth {depth}: {escape(percent(group['accuracy']))}</title>"
        yield f'<circle cx="{x}" cy="{_y(group["accuracy"])}" r="{2 if is_dense else 4}">{tip}</circle>'
