"""A sketch as a Vega-Lite specification.

No text of a user's may become part of an expression. Labels are the values of parameters, in which fixed expressions
look them up. Every mark has a description, since Vega-Lite would otherwise write an expression with the titles in it.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, get_args

import altair as alt

from alchemy_core.evaluate.report.drawing import styles, text
from alchemy_core.evaluate.report.drawing.sketch import PANEL_GAP, Axis, Mark, MarkKind, Sketch
from alchemy_core.evaluate.report.drawing.styles import Style

# The field of `Style` that each channel shows. The channel `opacity` would make a group of each mark in a PDF.
_FILL = {alt.Fill: "fill", alt.FillOpacity: "opacity"}
_STROKE = {alt.Stroke: "stroke", alt.StrokeWidth: "stroke_width", alt.StrokeOpacity: "opacity"}
_DASHES = {alt.StrokeDash: "dashes"}
_SYMBOL = {alt.Shape: "shape", alt.Size: "size"}
_PAINT_IN_LEGENDS = {alt.Fill: "fill", alt.Stroke: "stroke", alt.StrokeWidth: "stroke_width", alt.Opacity: "opacity"}
_BESIDE_AN_ENTRY = 34

_LABEL = {"labelFontSize": text.FONT_SIZE, "labelColor": styles.INK, "labelLimit": 0}
_TITLE = {
    "titleFontSize": text.FONT_SIZE,
    "titleColor": styles.INK,
    "titleFontWeight": "normal",
    "titleLimit": 0,
    "titleLineHeight": text.LINE_HEIGHT,
}
_AXIS_LINES = {"domainColor": styles.INK, "domainWidth": 0.6, "tickColor": styles.INK, "tickWidth": 0.6, "tickSize": 3}
_GRID = {"gridColor": styles.GRID, "gridWidth": 0.6}
_CONFIG = {
    "font": text.FONT,
    "background": styles.PAPER,
    "padding": 6,
    "view": {"stroke": None},
    "title": {"fontSize": text.FONT_SIZE, "fontWeight": "normal", "color": styles.INK, "anchor": "middle"},
    "axis": {**_LABEL, **_TITLE, **_AXIS_LINES, **_GRID, "labelFlush": False, "tickRound": False, "translate": 0},
    "header": {**_LABEL, **_TITLE, "titlePadding": 4, "labelPadding": 4, "labelLineHeight": text.LINE_HEIGHT},
    "legend": {**_LABEL, **_TITLE, "symbolLimit": 0, "labelOffset": 7, "columnPadding": 14, "titlePadding": 3},
    "point": {"opacity": 1},
    "line": {"strokeJoin": "round"},
    "text": {"fontSize": text.FONT_SIZE - 1},
}


def specification(sketch: Sketch) -> dict[str, Any]:
    """The title, the panels and the legends, one below the other. A mark with a tip is described by its number."""
    views = [_panels(sketch)]
    if len(sketch.colours) > 1:
        views.append(_legend("colours", sketch.colours_title, sketch.colours, sketch.width))
    if sketch.meanings:
        views.append(_legend("meanings", "", sketch.meanings, sketch.width))
    title = text.wrap(sketch.chart.title, sketch.width)
    whole: Any = alt.vconcat(*views, center=True, spacing=6, title=title or alt.Undefined)
    channels = ("fill", "stroke", "strokeWidth", "opacity", "strokeDash", "shape", "size")
    whole = whole.resolve_scale(**dict.fromkeys(channels, "independent"))

    panels = sketch.chart.panels
    rows = [_row(number, mark, panels.index(mark.panel)) for number, mark in enumerate(sketch.marks)]
    params = [{"name": name, "value": value} for name, value in _labels(sketch).items()]

    # As a part of another chart, it is left alone by any theme that a notebook has set.
    layout = whole.to_dict(validate=False, context={"top_level": False})
    return {**layout, "config": _CONFIG, "params": params, "datasets": {"marks": rows}}


def _labels(sketch: Sketch) -> dict[str, Sequence[Any]]:
    """The parameters: each label as its lines, and the places of the ticks."""
    labels: dict[str, Sequence[Any]] = {
        "panels": [text.wrap(panel, sketch.across.length) for panel in sketch.chart.panels],
        "colours": _entry_names(sketch.colours, sketch.width),
        "meanings": _entry_names(sketch.meanings, sketch.width),
    }
    for name, axis in (("across", sketch.across), ("up", sketch.up)):
        ticks = axis.ticks or {}
        labels[f"{name}_ticks"] = list(ticks)
        labels[f"{name}_labels"] = list(ticks.values())
    return labels


def _row(number: int, mark: Mark, panel: int) -> dict[str, Any]:
    row = {"kind": mark.kind, "panel": panel, "number": number, "text": mark.text, **vars(mark.style)}
    row["tip"] = f"mark {number}" if mark.tip else ""
    if mark.kind == "line":
        row["x"], row["y"] = zip(*mark.spots, strict=True)
    else:
        row["x"], row["y"] = mark.spots[0]
        row["x2"], row["y2"] = mark.spots[-1]
    return row


def _panels(sketch: Sketch) -> Any:
    kinds = {mark.kind for mark in sketch.marks}
    layers = [_layer(kind) for kind in get_args(MarkKind) if kind in kinds]
    up_title = text.wrap(sketch.up.title, sketch.up.length + 2 * text.LINE_HEIGHT)
    panel = alt.layer(*layers, data=alt.NamedData("marks"), width=sketch.across.length, height=sketch.up.length).encode(
        alt.X("x:Q", scale=_scale(sketch.across), axis=_axis("across", sketch.across, title=None)),
        alt.Y("y:Q", scale=_scale(sketch.up), axis=_axis("up", sketch.up, title=up_title or None)),
        alt.Description("tip:N"),
    )
    across_title = text.wrap(sketch.across.title, sketch.columns * sketch.across.length)
    header = alt.Header(labelExpr="panels[datum.value]", labels=any(sketch.chart.panels), titleOrient="bottom")
    return panel.facet(
        alt.Facet("panel:O", header=header, title=across_title or None),
        columns=sketch.columns,
        spacing={"column": PANEL_GAP, "row": 10},
    ).resolve_axis(x="independent")


@cache
def _layer(kind: MarkKind) -> Any:
    """All marks of one kind."""
    chart = alt.Chart().transform_filter(alt.FieldEqualPredicate(field="kind", equal=kind))
    far_corner = (alt.X2("x2"), alt.Y2("y2"))
    match kind:
        case "rect":
            return chart.mark_rect().encode(*far_corner, *_from_rows(_FILL | _STROKE))
        case "hatch" | "rule":
            return chart.mark_rule().encode(*far_corner, *_from_rows(_STROKE | _DASHES))
        case "line":
            lines = chart.transform_flatten(["x", "y"]).mark_line()
            return lines.encode(alt.Detail("number:N"), *_from_rows(_STROKE | _DASHES))
        case "point":
            return chart.mark_point().encode(*_from_rows(_FILL | _STROKE | _SYMBOL))
        case "text":
            return chart.mark_text().encode(alt.Text("text:N"), *_from_rows(_FILL))


def _from_rows(channels: Mapping[Any, str]) -> list[Any]:
    """Channels that need no scale, since each row has its own style."""
    return [channel(field=field, type="nominal", scale=None) for channel, field in channels.items()]


def _scale(axis: Axis) -> Any:
    return alt.Scale(type="log" if axis.is_log else "linear", domain=[axis.start, axis.end], nice=False, zero=False)


def _axis(name: str, axis: Axis, title: Any) -> Any:
    if axis.ticks is None:
        ticks: dict[str, Any] = {"tickCount": 4, "labelExpr": "format(datum.value, ',.9~g')", "labelSeparation": 5}
    else:
        lines = f"{name}_labels[indexof({name}_ticks, datum.value)]"
        ticks = {"values": list(axis.ticks), "labelExpr": lines}
        if name == "up":  # the middle of the lines belongs at the tick
            ticks["labelOffset"] = alt.ExprRef(f"(1 - length({lines})) * {text.LINE_HEIGHT / 2}")
    return alt.Axis(title=title, grid=axis.has_grid, labelLineHeight=text.LINE_HEIGHT, **ticks)


def _entry_names(entries: Mapping[str, Style], room: float) -> list[list[str]]:
    return [text.wrap(name, room - _BESIDE_AN_ENTRY) for name in entries]


def _legend(name: str, title: str, entries: Mapping[str, Style], room: float) -> Any:
    """An empty view, which only has a legend."""
    widths = [text.width(lines) + _BESIDE_AN_ENTRY for lines in _entry_names(entries, room)]
    legend = alt.Legend(
        title=text.wrap(title, room) or None,
        titleAnchor="middle",
        labelExpr=f"{name}[datum.value]",
        orient="bottom",
        direction="horizontal",
        columns=_legend_columns(widths, room),
        offset=0,
    )
    channels = []
    for channel, field in (_PAINT_IN_LEGENDS | _DASHES | _SYMBOL).items():
        looks = [getattr(style, field) for style in entries.values()]
        scale = {"type": "ordinal", "domain": list(range(len(entries))), "range": looks}
        channels.append(channel(field="entry", type="nominal", scale=scale, legend=legend))
    return alt.Chart(alt.InlineData([]), mark="point", width=1, height=1).encode(alt.Description("tip:N"), *channels)


def _legend_columns(widths: Sequence[float], room: float) -> int:
    """The columns that fit entries of these widths into the fewest rows."""
    for rows in range(1, len(widths)):
        columns = math.ceil(len(widths) / rows)
        if sum(max(widths[column::columns]) for column in range(columns)) <= room:
            return columns
    return 1
