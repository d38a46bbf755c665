"""What each kind of chart shows, checked before it is rendered."""

import math

import pytest
from rich.cells import cell_len

from alchemy_core.evaluate.report.chart import Chart, Estimate, FittedCurve, Point, SampleSize
from alchemy_core.evaluate.report.drawing import styles, text
from alchemy_core.evaluate.report.drawing.kinds import sketch_of
from alchemy_core.evaluate.scores.baselines import Baseline

SEEDS = Estimate({0: 0.2, 1: 0.4, 2: 0.9}, SampleSize(100, 100, 100))


def sketched(kind, estimates, series=("",), panels=("",), **fields):
    places = [(panel, name, x) for panel in panels for name in series for x in estimates]
    points = [Point(panel, name, f"{x:g}", estimates[x], x) for panel, name, x in places]
    return sketch_of(Chart(kind, points, "Accuracy", "Axis", **fields))


def marks(sketch, kind, like=None):
    return [mark for mark in sketch.marks if mark.kind == kind and (not like or mark.style.shape == like.shape)]


def figures(found):
    return [value for mark in found for _, value in mark.spots]


@pytest.mark.parametrize("kind", ["bars", "lines"])
def test_seeds_are_dots_crosses_or_arrowheads_and_a_lower_bound_has_no_mean(kind):
    failed = Estimate({0: 10, 1: 30}, unlearned=frozenset([1]), is_bounded=False)
    unfinished = Estimate({0: 50, 1: 70}, lower_bounds=frozenset([1]), is_bounded=False)
    sketch = sketched(kind, {1: failed, 2: unfinished}, scale="linear")

    shown = {name: figures(marks(sketch, "point", style)) for name, style in sketch.meanings.items()}
    dots = [mark for mark in marks(sketch, "point", styles.SEED) if mark.style.size == styles.SEED.size]
    assert (figures(dots), shown["Did not learn"], shown["Not learned by then"]) == ([10, 50], [30], [70])
    assert figures(marks(sketch, "rule")) == list(failed.interval)
    assert not any(60 in spot for mark in sketch.marks for spot in mark.spots)


def test_a_share_of_few_problems_is_not_drawn_like_the_others():
    estimates = {x: Estimate({0: x / 4}, SampleSize(500, 19 if x == 3 else 20, 19)) for x in (1, 2, 3, 4)}
    lines, bars, cells = (sketched(kind, estimates) for kind in ("lines", "bars", "cells"))
    assert all("Under 20 problems" in sketch.meanings for sketch in (lines, bars, cells))

    assert figures(marks(lines, "line")) == [0.25, 0.5]
    assert figures(marks(lines, "point", styles.STAR)) == [0.75]
    hollow = [mark for mark in marks(bars, "rect") if mark.style == styles.HOLLOW.of_series(0)]
    assert figures(hollow) == [0, 0.75]
    assert [mark.text for mark in marks(cells, "text")] == ["25", "50", "100"]
    assert [mark.style.fill == "none" for mark in marks(cells, "rect")] == [False, False, True, False]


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


def bands(*trained):
    """The ends of each band on an axis from 1 to 11, and whether it is the plain one."""
    points = [Point("", str(n), str(x), Estimate({0: 1}), x, own) for n, own in enumerate(trained) for x in (1, 11)]
    found = marks(sketch_of(Chart("lines", points, "")), "band")
    return [(mark.spots[0][0], mark.spots[1][0], mark.style == styles.TRAINED) for mark in found]


def test_the_trained_range_is_shaded_with_its_gaps_even_where_nothing_was_tested():
    assert bands(dict.fromkeys("2347", True)) == [(1.5, 4.5, True), (6.5, 7.5, True)]


def test_what_only_some_were_trained_on_or_without_labels_is_paler():
    assert bands({"3": True, "4": True, "5": False}, {"3": True, "5": False}) == [(2.5, 3.5, True), (3.5, 5.5, False)]


@pytest.mark.parametrize(
    ("xs", "places", "is_log"),
    [([1, 2, 3, 10], [1, 2, 3, 10], False), ([1, 2, 4], [1, 2, 4], True), ([0, 0.01, 0.1, 0.3], [0, 1, 2, 3], False)],
)
def test_few_values_are_named_and_are_spaced_evenly_only_if_they_would_crowd(xs, places, is_log):
    sketch = sketched("lines", dict.fromkeys(xs, SEEDS))
    assert (sketch.ticks, sketch.has_log_places) == (dict(zip(places, map(str, xs), strict=True)), is_log)


def test_a_fitted_curve_replaces_the_line_of_its_series():
    curve = FittedCurve("Fit", "a", {1: 0.9, 2: 0.8, 16: 0.1})
    sketch = sketched("lines", dict.fromkeys([1, 4, 16], SEEDS), series="ab", fitted_curves=[curve])
    fitted, joined = marks(sketch, "line")
    assert (figures([fitted]), figures([joined])) == ([0.9, 0.8, 0.1], [0.5] * 3)
    assert "Fit" in sketch.meanings


def test_the_mean_of_tracks_ends_where_the_first_seed_does_and_zero_stays_on_a_log_scale():
    estimates = {10: Estimate({0: 4, 1: 2}), 20: Estimate({0: 2, 1: 0}), 30: Estimate({0: 1})}
    sketch = sketched("tracks", estimates, scale="log", stage_ends=[15])
    assert [figures([line]) for line in marks(sketch, "line")] == [[4, 2, 1], [2, 1e-8], [3, 1]]
    assert [mark.spots[0][0] for mark in marks(sketch, "band")] == [15]


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_value_that_is_no_number_is_a_gap(scale):
    values = [1, 2, math.nan, 3, math.inf]
    sketch = sketched("tracks", {x: Estimate({0: value}) for x, value in enumerate(values)}, scale=scale)
    assert (figures(marks(sketch, "line")), figures(marks(sketch, "point"))) == ([1, 2], [3])


@pytest.mark.parametrize("kind", ["lines", "tracks"])
def test_no_two_series_look_alike(kind):
    assert len(set(sketched(kind, {1: SEEDS}, series=list(map(str, range(36)))).colours.values())) == 36


@pytest.mark.parametrize("label", ["word " * 100, "W" * 500, "思维链" * 100])
def test_a_long_label_keeps_its_start_and_its_end(label):
    lines = text.wrap(f"A {label} Z", 100)
    assert (len(lines), lines[0][0], lines[2], lines[-1][-1]) == (4, "A", "…", "Z")
    assert max(map(cell_len, lines)) * text.LETTER_WIDTH <= 105
