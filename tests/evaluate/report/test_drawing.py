"""Plots are checked as Vega has laid them out."""

import json
import re
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import altair
import pytest
import vl_convert

from alchemy_core.evaluate.report.chart import Chart, Estimate, Point, SampleSize
from alchemy_core.evaluate.report.drawing import styles, text
from alchemy_core.evaluate.report.drawing.kinds import sketch_of
from alchemy_core.evaluate.report.drawing.rendering import characters_without_a_font, draw
from alchemy_core.evaluate.report.drawing.vega_lite import specification
from alchemy_core.evaluate.scores.baselines import Baseline

SVG = "{http://www.w3.org/2000/svg}"
LONG = "a name that goes on and on, with $\\frac{ and a_word_that_is_far_longer_than_any_panel_is_wide in it"


def chart(kind, ticks, panels=("",), series=("",), label="Accuracy", **fields):
    estimate = Estimate({0: 0.2, 1: 0.8}, SampleSize(100, 100, 100), Baseline(label, 0.1))
    trained_on = dict.fromkeys(ticks.values(), True)
    points = []
    for panel in panels:
        for name in series:
            for x, tick in ticks.items():
                points.append(Point(panel, name, tick, estimate, x, trained_on, {"split": [panel]}))
    return Chart(kind, points, label, label, label, label, **fields)


def text_boxes(element, x=0.0, y=0.0):
    """Each line of text that is not turned, with about its left, right, top and bottom."""
    transform = element.get("transform", "")
    if moved := re.match(r"translate\((.*?),(.*?)\)", transform):
        x += float(moved[1])
        y += float(moved[2])
    if element.tag != f"{SVG}text":
        for child in element:
            yield from text_boxes(child, x, y)
    elif "rotate" not in transform:
        for line in list(element) or [element]:
            y += float(line.get("dy", 0))
            width = 0.8 * text.LETTER_WIDTH * len(line.text or "")
            left = x - width * {"start": 0, "middle": 0.5, "end": 1}[element.get("text-anchor")]
            yield line.text, left, left + width, y - 7, y + 1


NAMES = {n: f"{n} {LONG}" for n in range(3)}
CROWDED = {
    "lines": chart("lines", NAMES, [LONG, "b", "c"], list(NAMES.values()), LONG),
    "bars": chart("bars", NAMES, "abcde", "ab", scale="linear"),
    "cells": chart("cells", {**{n: str(n) for n in range(30)}, 99: "answer"}, [LONG, "b"], list(map(str, range(16)))),
    "tracks": chart("tracks", {1: "", 10**6: ""}, "abcd", [f"series {n}" for n in range(12)], scale="log"),
}


@pytest.mark.parametrize("kind", CROWDED)
def test_no_text_touches_another_or_leaves_the_figure(kind):
    root = ElementTree.fromstring(draw(CROWDED[kind]).svg)
    *_, width, height = map(float, root.get("viewBox").split())
    boxes = list(text_boxes(root))
    assert len(boxes) > 20
    assert kind != "cells" or "answer" in [box[0] for box in boxes]
    for name, left, right, top, bottom in boxes:
        assert 0 <= left <= right <= width and 0 <= top < bottom <= height, name
    for one, other in combinations(boxes, 2):
        assert one[2] <= other[1] or other[2] <= one[1] or one[4] <= other[3] or other[4] <= one[3], (one, other)


@pytest.mark.parametrize("kind", ["bars", "lines"])
def test_a_mean_and_each_seed_link_to_their_outputs(kind):
    linked = Point("", "CoT", "3", Estimate({7: 0.2, 8: 0.4}, unlearned=frozenset([8])), 3, outputs={"model": ["a&b"]})
    plain = Point("", "CoT", "4", Estimate({7: 1}), 4)
    svg = draw(Chart(kind, [linked, plain], "Accuracy", "Depth")).svg

    links = ElementTree.fromstring(svg).iter(f"{SVG}a")
    assert [(link.get("href"), link.findtext(f"{SVG}title")) for link in links] == [
        ("#outputs?model=a%26b", "CoT, Depth 3: 30.0% (95% interval 0% to 100%)"),
        ("#outputs?model=a%26b&seed=7", "CoT, Depth 3, seed 7: 20.0%"),
        ("#outputs?model=a%26b&seed=8", "CoT, Depth 3, seed 8: 40.0% (did not learn)"),
    ]
    assert "CoT, Depth 4: 100%" in svg


@pytest.mark.parametrize("scale", ["share", "linear", "log"])
def test_a_mark_lies_at_the_tick_of_its_value_on_a_scale_that_all_panels_share(scale):
    points = [Point(panel, "", "x", Estimate({0: value})) for panel, value in (("a", 0.1), ("b", 1))]
    root = ElementTree.fromstring(draw(Chart("lines", points, "", scale=scale)).svg)
    heights = {name: top for name, _, _, top, _ in text_boxes(root)}
    for mark in root.iterfind(f".//{SVG}g[@role='img']/{SVG}path"):
        mark.attrib["text-anchor"] = "middle"
        mark.tag = f"{SVG}text"
        mark.text = "mark"
    low, high = [top for name, _, _, top, _ in text_boxes(root) if name == "mark"]

    top_tick = heights["100%" if scale == "share" else "1"]
    if scale == "log":
        span = heights["0.1"] - top_tick
    else:
        span = 0.9 * (heights["0%" if scale == "share" else "0"] - top_tick)
    assert high == pytest.approx(top_tick - 3, abs=0.5)  # a text's base line is 3 below its middle
    assert low - high == pytest.approx(span, abs=0.5)


def test_users_labels_stay_text_and_the_page_can_recolour_the_rest():
    label = "</script>'\"\\f{datum.x}[0]&"
    hostile = chart("lines", {1: "1", 2: "\0\ud800\uffff"}, [label, "mark 0"], [label, "b"], label)
    drawing = draw(hostile)
    root = ElementTree.fromstring(drawing.svg)
    shown = ["".join(element.itertext()) for element in root.iter(f"{SVG}text")]
    assert shown.count(label) == 6
    assert r"\x00\ud800\uffff" in shown
    assert "</script>" not in drawing.svg

    compiled = json.dumps(vl_convert.vegalite_to_vega(specification(sketch_of(hostile))))
    expressions = re.findall(r'"(?:signal|expr|update|field)": "((?:[^"\\]|\\.)*)"', compiled)
    assert expressions and not any("script" in expression for expression in expressions)

    attributes = [pair for element in root.iter() for pair in element.items()]
    paints = {value for name, value in attributes if name in ("fill", "stroke")}
    variables = {f"var({name},{colour})" for colour, name in styles.CSS_VARIABLES.items()}
    assert paints == {"none", *styles.COLOURS[:2], *variables}
    assert "id" not in dict(attributes)


def test_the_files_do_not_depend_on_the_time_or_on_a_notebooks_theme():
    small = chart("bars", {1: "in several fonts, if there are any: ∀ ☃ 思"})
    first = draw(small)
    with altair.theme.enable("dark"):
        second = draw(small)
    assert (first.svg, first.png, first.pdf) == (second.svg, second.png, second.pdf)
    assert first.png.startswith(b"\x89PNG")
    assert b"/FontFile2" in first.pdf
    assert not re.search(rb"/Type3|/CreationDate", first.pdf)  # publishers refuse Type 3 fonts

    offsets = re.findall(rb"(\d{10}) 00000 n", first.pdf)
    assert all(first.pdf.startswith(b"%d 0 obj" % n, int(offset)) for n, offset in enumerate(offsets, 1))
    assert {int(n) for n in re.findall(rb"(\d+) 0 R", first.pdf)} == set(range(1, len(offsets) + 1))


UNDER_A_LIMIT = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))
from alchemy_core.evaluate.report.chart import Chart, Estimate, Point
from alchemy_core.evaluate.report.drawing.rendering import draw
draw(Chart("bars", [Point("", "", "", Estimate({0: 1}))], ""))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_on_virtual_memory_is_an_error_and_no_crash():
    done = subprocess.run([sys.executable, "-c", UNDER_A_LIMIT], capture_output=True, text=True)
    assert done.returncode == 1
    assert "AlchemyError: no plot can be drawn" in done.stderr


def test_only_characters_that_no_font_has_are_named():
    assert characters_without_a_font("a<é≥\0\u0379") == "\u0379"
