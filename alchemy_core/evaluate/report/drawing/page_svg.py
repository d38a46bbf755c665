"""Vega's SVG, made fit for a page: small, with links, and in colours that the page can change."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from alchemy_core.evaluate.report.drawing.sketch import Sketch, Tip
from alchemy_core.evaluate.report.drawing.styles import CSS_VARIABLES
from alchemy_core.evaluate.report.drawing.text import FONT, printable
from alchemy_core.evaluate.report.output_sets import outputs_link

_PIXELS_FOR_A_POINT = 1.6
_UNUSED = ("class", "role", "aria-label", "aria-roledescription", "aria-hidden", "pointer-events", "font-family")
_DEFAULTS = {"stroke-dasharray": "", "transform": "translate(0,0)", "font-weight": "normal"}
_DEFAULTS |= dict.fromkeys(("opacity", "fill-opacity", "stroke-opacity"), "1")
_GEOMETRY = ("d", "transform", "x2", "y2")
_LONG_NUMBER = re.compile(r"\d+\.\d{3,}(e-\d+)?")
_MARK = re.compile(r"mark (\d+)")


def page_svg(vega_svg: str, sketch: Sketch) -> str:
    """An `<svg>` element to put into HTML. It has no ids, so any number of them can share a page."""
    root = ElementTree.fromstring(vega_svg)
    width = round(_PIXELS_FOR_A_POINT * float(root.attrib["width"]))
    root.tag = "svg"
    root[:] = list(_children(root, sketch))
    root.attrib = {
        "xmlns": "http://www.w3.org/2000/svg",
        "viewBox": root.attrib["viewBox"],
        "width": str(width),
        "font-family": FONT,
        "pointer-events": "none",
        "role": "group",
        "aria-label": _name(sketch),
    }
    return ElementTree.tostring(root, encoding="unicode")


def _name(sketch: Sketch) -> str:
    chart = sketch.chart
    return printable(f"{chart.figure_label} by {chart.axis_label}" if chart.axis_label else chart.figure_label)


def _children(parent: Element, sketch: Sketch) -> Iterator[Element]:
    """The children of an element, without those that show nothing, and without groups that do nothing."""
    for element in parent:
        if element.get("class") in ("background", "foreground") or element.get("opacity") == "0":
            continue
        mark = _MARK.fullmatch(element.get("aria-label", ""))
        element.tag = element.tag.rpartition("}")[2]
        element[:] = list(_children(element, sketch))
        _tidy_attributes(element)

        if mark and (tip := sketch.marks[int(mark[1])].tip):
            yield _with_tip(element, tip)
        elif element.tag == "g" and not (element.attrib and len(element)):
            yield from element
        else:
            yield element


def _tidy_attributes(element: Element) -> None:
    for name, value in list(element.items()):
        if name in _UNUSED or _DEFAULTS.get(name) == value:
            del element.attrib[name]
        elif name in _GEOMETRY:
            element.set(name, _LONG_NUMBER.sub(lambda match: f"{round(float(match[0]), 2):g}", value))
        elif value in CSS_VARIABLES:
            element.set(name, f"var({CSS_VARIABLES[value]},{value})")


def _with_tip(shape: Element, tip: Tip) -> Element:
    """A link around a mark, or only a name for it where it has no outputs."""
    outer = Element("g", role="img") if tip.outputs is None else Element("a", href=outputs_link(tip.outputs))
    ElementTree.SubElement(outer, "title").text = printable(tip.text)
    outer.append(shape)
    if tip.takes_clicks:
        outer.set("pointer-events", "all")
    if shape.get("stroke") == "none" and shape.get("fill") != "none":
        shape.set("stroke-width", "3")  # it is not painted, but makes a dot easier to hit
    return outer
