"""What each kind of chart shows, checked before it is rendered."""

import math

import pytest

from alchemy_core.evaluate.report.chart import Chart, Estimate, FittedCurve, Point, SampleSize
from alchemy_core.evaluate.report.drawing import styles, text
from alchemy_core.evaluate.report.drawing.rendering import sketch_of
from alchemy_core.evaluate.scores.baselines import Baseline

SEEDS = Estimate({0: 0.2, 1: 0.4, 2: 0.9}, SampleSize(100, 100, 100))


def sketched(kind, estimates, series=("",), panels=("",), **fields):
    places = [(panel, name, x) for panel in panels for name in series for x in estimates]
    points = [Point(panel, name, f"{x:g}", estimates[x], x) for panel, name, x in places]
    return sketch_of(Chart(kind, points, "Accuracy", "Axis", **fields))


def marks(sketch, kind, like=None):
    return [mark for mark in sketch.marks if mark.kind == kind and (not like or mark.style.shape == like.shape)]


def figures(sketch, found):
    """Where some marks lie on the axis of the figure."""
    side = 0 if sketch.chart.kind == "bars" else 1
    return [spot[side] for mark in found for spot in mark.spots]


def tick_labels(sketch):
    return [" ".join(lines) for _, lines in sorted(sketch.across.ticks.items())]


@pytest.mark.parametrize("kind", ["bars", "lines"])
def test_seeds_are_dots_crosses_or_arrowheads_and_a_lower_bound_has_no_mean(kind):
    failed = Estimate({0: 10, 1: 30}, unlearned=frozenset([1]), is_bounded=False)
    unfinished = Estimate({0: 50, 1: 70}, lower_bounds=frozenset([1]), is_bounded=False)
    sketch = sketched(kind, {1: failed, 2: unfinished}, scale="linear")

    shown = {name: figures(sketch, marks(sketch, "point", style)) for name, style in sketch.meanings.items()}
    dots = [mark for mark in marks(sketch, "point", styles.SEED) if mark.style.size == styles.SEED.size]
    assert (figures(sketch, dots), shown["Did not learn"], shown["Not learned by then"]) == ([10, 50], [30], [70])
    assert figures(sketch, marks(sketch, "rule")) == list(failed.interval)
    assert not any(60 in spot for mark in sketch.marks for spot in mark.spots)

    axis = sketch.across if kind == "bars" else sketch.up
    assert axis.start < failed.interval.low < failed.interval.high < axis.end


def test_a_share_of_few_problems_is_not_drawn_like_the_others():
    estimates = {x: Estimate({0: x / 4}, SampleSize(500, 19 if x == 3 else 20, 19)) for x in (1, 2, 3, 4)}
    lines, bars, cells = (sketched(kind, estimates) for kind in ("lines", "bars", "cells"))
    assert all("Under 20 problems" in sketch.meanings for sketch in (lines, bars, cells))

    assert figures(lines, marks(lines, "line")) == [0.25, 0.5]
    assert figures(lines, marks(lines, "point", styles.STAR)) == [0.75]
    hollow = [mark for mark in marks(bars, "rect") if mark.style == styles.HOLLOW.coloured(styles.COLOURS[0])]
    assert figures(bars, hollow) == [0, 0.75]
    assert [mark.text for mark in marks(cells, "text")] == ["25", "50", "100"]
    assert {round(x, 6) for mark in marks(cells, "hatch") for x, _ in mark.spots} >= {1.5, 2.5}


def test_a_baseline_is_named_and_takes_a_colour_only_where_series_differ_in_it():
    def sketch_with(*shares):
        estimates = [Estimate({0: 1}, baseline=Baseline("guessing", share)) for share in shares]
        points = [Point("", str(number), "1", estimate, 1) for number, estimate in enumerate(estimates)]
        return sketch_of(Chart("lines", points, ""))

    def baselines(sketch):
        return [(mark.style.stroke, mark.spots[0][1]) for mark in sketch.marks if mark.style.dashes]

    assert "Best baseline: guessing" in sketch_with(0.1).meanings
    assert baselines(sketch_with(0.1, 0.1)) == [(styles.INK, 0.1)]
    assert baselines(sketch_with(0.1, 0.3)) == [(styles.COLOURS[0], 0.1), (styles.COLOURS[1], 0.3)]
    assert baselines(sketch_with(0.001)) == []


def bands(kind, *trained):
    """The left and right end of each mark of a kind, on an axis from 1 to 11."""
    points = [Point("", str(n), str(x), Estimate({0: 1}), x, own) for n, own in enumerate(trained) for x in (1, 11)]
    found = marks(sketch_of(Chart("lines", points, "")), kind)
    return [tuple(round(1 + 10 * x, 3) for x, _ in mark.spots) for mark in found]


def test_the_trained_range_is_shaded_with_its_gaps_even_where_nothing_was_tested():
    assert bands("rect", dict.fromkeys("2347", True)) == [(1.5, 4.5), (6.5, 7.5)]


def test_what_only_some_were_trained_on_or_without_labels_is_hatched():
    trained = ({"3": True, "4": True, "5": False}, {"3": True, "5": False})
    starts, ends = zip(*bands("hatch", *trained), strict=True)
    assert (bands("rect", *trained), min(starts), max(ends)) == ([(2.5, 3.5)], 3.5, 5.5)


@pytest.mark.parametrize(
    ("xs", "labels"),
    [([0, 0.01, 0.1, 0.3], ["0", "0.01", "0.1", "0.3"]), (range(1, 300), ["50", "100", "150", "200", "250"])],
)
def test_few_values_all_keep_their_ticks_and_many_keep_the_round_ones(xs, labels):
    assert tick_labels(sketched("lines", dict.fromkeys(xs, Estimate({0: 1})), panels="ab")) == labels


def test_a_crowded_heat_map_still_names_the_answer():
    points = [Point("", "0", str(x), SEEDS, x) for x in range(40)] + [Point("", "0", "answer", SEEDS, math.inf)]
    assert tick_labels(sketch_of(Chart("cells", points, "")))[-1] == "answer"


def test_a_fitted_curve_replaces_the_line_of_its_series_and_follows_a_log_scale():
    curve = FittedCurve("Fit", "a", {1: 0.9, 2: 0.8, 16: 0.1})
    sketch = sketched("lines", dict.fromkeys([1, 4, 16], SEEDS), series="ab", fitted_curves=[curve])
    fitted, joined = marks(sketch, "line")
    assert (figures(sketch, [fitted]), figures(sketch, [joined])) == ([0.9, 0.8, 0.1], [0.5] * 3)
    assert fitted.spots[1][0] - fitted.spots[0][0] == pytest.approx(0.25)
    assert "Fit" in sketch.meanings


def test_the_mean_of_tracks_ends_where_the_first_seed_does_and_zero_stays_on_a_log_scale():
    estimates = {10: Estimate({0: 4, 1: 2}), 20: Estimate({0: 2, 1: 0}), 30: Estimate({0: 1})}
    sketch = sketched("tracks", estimates, scale="log", stage_ends=[15])
    assert [figures(sketch, [line]) for line in marks(sketch, "line")] == [[4, 2, 1], [2, 1e-8], [3, 1]]
    assert [mark.spots[0][0] for mark in marks(sketch, "rule")] == [15]
    assert 0 < sketch.up.start < 1e-8


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_value_that_is_no_number_is_a_gap(scale):
    values = [1, 2, math.nan, 3, math.inf]
    sketch = sketched("tracks", {x: Estimate({0: value}) for x, value in enumerate(values)}, scale=scale)
    assert (figures(sketch, marks(sketch, "line")), figures(sketch, marks(sketch, "point"))) == ([1, 2], [1, 2, 3])
    assert 3 < sketch.up.end < 4


@pytest.mark.parametrize("kind", ["lines", "tracks"])
def test_no_two_series_look_alike(kind):
    assert len(set(sketched(kind, {1: SEEDS}, series=list(map(str, range(36)))).colours.values())) == 36


@pytest.mark.parametrize("label", ["word " * 100, "W" * 500, "思维链" * 100])
def test_a_long_label_keeps_its_start_and_its_end(label):
    lines = text.wrap(f"A {label} Z", 100)
    assert (len(lines), lines[0][0], lines[2], lines[-1][-1]) == (4, "A", "…", "Z")
    assert text.width(lines) <= 100
