"""Plots are checked as matplotlib has laid them out."""

from itertools import combinations

import pytest

matplotlib = pytest.importorskip("matplotlib")

from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: E402
from matplotlib.figure import FigureBase  # noqa: E402
from matplotlib.legend import Legend  # noqa: E402

from alchemy_core.evaluate.report.chart import Chart, Estimate, Point, SampleSize  # noqa: E402
from alchemy_core.lab.report.drawing import STYLE, draw, render  # noqa: E402

LONG = "a name that goes on and on, with $\\frac{ and WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW in it"


def chart(xs, panels=("",), series=("",), values=(0.2, 0.4, 0.9), kind="lines", **fields):
    ticks = xs if isinstance(xs, dict) else {x: f"{x:g}" for x in xs}
    estimate = Estimate(dict(enumerate(values)), SampleSize(100, 100, 100))
    points = [Point(panel, name, tick, estimate, x) for panel in panels for name in series for x, tick in ticks.items()]
    return Chart(kind, points, "Accuracy", "Axis", **fields)


def laid_out(chart):
    """The figure, and the box of each text."""
    with matplotlib.rc_context(STYLE):
        figure = draw(chart)
        FigureCanvasAgg(figure).draw()
        texts = [text for part in figure.findobj(FigureBase) for text in part.texts]
        texts += [text for legend in figure.findobj(Legend) for text in (*legend.texts, legend.get_title())]
        for axes in figure.axes:
            low, high = sorted(axes.get_ylim())  # a locator also gives ticks beyond the limits, which are not drawn
            beside = [label for label in axes.get_yticklabels() if low <= label.get_position()[1] <= high]
            texts += [axes.title, *axes.get_xticklabels(), *beside]
        return figure, [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]


CROWDED = {
    "a zero beside a hundredth": chart([0, 0.01, 0.1, 0.3], panels="abc"),
    "many powers of ten": chart([1e-5, 0.01, 0.1, 1, 5, 10], panels="abcd"),
    "hundreds of depths": chart(range(1, 300), panels="ab"),
    "uneven depths": chart([*range(1, 12), 20, 50, 100, 101, 256], panels="abcd"),
    "long stage names": chart({n: f"{n} {LONG}" for n in range(3)}, panels="abc"),
    "long names of series": chart(
        [1, 2], panels=[LONG, "b"], series=[f"{n} {LONG}" for n in range(8)], series_label=LONG
    ),
    "many series": chart([1, 2], series=[f"series {n}" for n in range(20)]),
    "long names of bars": chart({n: f"{n} {LONG}" for n in range(3)}, panels="abcde", series="ab", kind="bars"),
    "narrow bars": chart([1, 2], panels="abcd", kind="bars", scale="linear", values=[0.001, 0.0012]),
    "a deep heat map": chart(
        {**{n: str(n) for n in range(1, 21)}, 99: "answer"}, "abc", list(map(str, range(31))), kind="cells"
    ),
    "a small heat map": chart({1: "1", 2: "2", 3: "answer"}, [LONG, *"bcdef"], "012", kind="cells", columns=3),
    "many steps": chart([1, 10**6], panels="abcd", values=[3, 0], kind="tracks", scale="log"),
}


@pytest.mark.parametrize("name", CROWDED)
def test_no_text_touches_another_or_leaves_the_figure(name):
    figure, boxes = laid_out(CROWDED[name])
    assert [(a[0], b[0]) for a, b in combinations(boxes, 2) if a[1].overlaps(b[1])] == []
    assert [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4] == []


def test_few_values_all_keep_their_ticks():
    figure, _ = laid_out(CROWDED["a zero beside a hundredth"])
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == ["0", "0.01", "0.1", "0.3"]


def test_panels_share_their_scale():
    points = [Point(panel, "", "1", Estimate({0: value}), 1) for panel, value in (("a", 0.01), ("b", 0.8))]
    first, second = draw(Chart("lines", points, "", scale="linear")).axes
    assert first.get_ylim() == second.get_ylim()
    assert first.get_ylim()[1] >= 0.8


def test_each_seed_is_a_point_beside_the_mean():
    (axes,) = draw(chart([1])).axes
    assert [list(line.get_ydata()) for line in axes.lines] == [[0.5], [0.2, 0.4, 0.9]]


@pytest.mark.parametrize("kind", ["lines", "cells", "bars"])
def test_a_share_of_few_problems_is_not_drawn_like_the_others(kind):
    sizes = {1: SampleSize(20, 20, 20), 2: SampleSize(500, 19, 19)}
    points = [Point("", "0", str(x), Estimate({0: x / 2}, size), x) for x, size in sizes.items()]
    figure, texts = laid_out(Chart(kind, points, "Accuracy", "Axis"))
    assert "Under 20 problems" in dict(texts)
    axes = figure.axes[0]
    if kind == "lines":
        assert list(axes.lines[0].get_ydata()) == pytest.approx([0.5, float("nan")], nan_ok=True)
    elif kind == "cells":
        assert axes.collections[0].get_array().tolist() == [[0.5, None]]
    else:
        assert [alpha > 0 for *_, alpha in axes.collections[0].get_facecolor()] == [True, False]


def bands(*trained):
    """Each band's ends, on an axis from 1 to 11, and whether it is plain."""
    estimate = Estimate({0: 1})
    points = [Point("", str(n), str(x), estimate, x, own) for n, own in enumerate(trained) for x in (1, 11)]
    (axes,) = draw(Chart("lines", points, "")).axes
    ends = [(band.get_x(), band.get_x() + band.get_width(), not band.get_hatch()) for band in axes.patches]
    return [(round(1 + 10 * start, 3), round(1 + 10 * end, 3), is_plain) for start, end, is_plain in ends]


def test_the_trained_range_is_shaded_with_its_gaps_even_where_nothing_was_tested():
    assert bands(dict.fromkeys("2347", True)) == [(1.5, 4.5, True), (6.5, 7.5, True)]


def test_what_only_some_were_trained_on_or_without_labels_is_hatched():
    assert bands({"3": True, "4": True, "5": False}, {"3": True, "5": False}) == [(2.5, 3.5, True), (3.5, 5.5, False)]


def test_the_files_do_not_depend_on_the_time_or_on_a_notebooks_style():
    first = render(chart([1, 2]))
    with matplotlib.rc_context({"axes.facecolor": "red", "savefig.bbox": "tight"}):
        assert render(chart([1, 2])) == first
    assert b"/Type3" not in first["pdf"]


def test_no_two_tracks_look_alike():
    (axes,) = draw(chart([1, 2], series=list(map(str, range(27))), values=[0.5], kind="tracks")).axes
    assert len({(line.get_color(), line.get_linestyle()) for line in axes.lines}) == 27
