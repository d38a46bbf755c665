"""A sketch as a Vega-Lite specification.

No text of a user's may become part of an expression. Labels are the values of parameters, in which fixed expressions
look them up. Every mark has a description, since Vega-Lite would otherwise write an expression with the titles in it.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import altair as alt

from alchemy_core.evaluate.report.drawing.sketch import Mark, MarkKind, Sketch
from alchemy_core.evaluate.report.drawing.styles import GRID, INK, PAPER, Style
from alchemy_core.evaluate.report.drawing.text import FONT, FONT_SIZE, LETTER_WIDTH, LINE_HEIGHT, wrap

_LOOK = {"fill": "fill", "stroke": "stroke", "strokeWidth": "stroke_width", "strokeDash": "dashes"}
_LOOK |= {"shape": "shape", "size": "size"}
"""The field of `Style` that each property of a mark shows."""
_OPACITIES = {"fillOpacity": "opacity", "strokeOpacity": "opacity"}  # with `opacity`, a PDF is four times as large
_PANEL_GAP = 18
_NAME_ROOM = 120
_BESIDE_AN_ENTRY = 30

_TEXT = {"labelFontSize": FONT_SIZE, "labelColor": INK, "labelLimit": 0, "labelLineHeight": LINE_HEIGHT}
_TEXT |= {"titleFontSize": FONT_SIZE, "titleColor": INK, "titleLimit": 0, "titleFontWeight": "normal"}
_AXIS = {"domainColor": INK, "domainWidth": 0.6, "tickColor": INK, "tickWidth": 0.6, "gridColor": GRID}
_AXIS |= {"gridWidth": 0.6, "tickSize": 3, "tickRound": False, "translate": 0, "maxExtent": 500}
_CONFIG = {
    "font": FONT,
    "background": PAPER,
    "view": {"stroke": None},
    "title": {"fontSize": FONT_SIZE, "fontWeight": "normal", "color": INK, "anchor": "middle"},
    "axis": {**_TEXT, **_AXIS, "labelFlush": False, "labelOverlap": "greedy", "labelSeparation": 3},
    "header": {**_TEXT, "titleOrient": "bottom", "titlePadding": 4, "labelPadding": 4},
    "legend": {**_TEXT, "titleFontWeight": "bold", "titleAnchor": "middle", "labelOffset": 7, "columnPadding": 14},
    "point": {"opacity": 1},
    "line": {"strokeJoin": "round"},
    "text": {"fontSize": FONT_SIZE - 1},
}


class _Sizes(NamedTuple):
    """How many panels are in a row, how large each is, and the room for the title and the legends."""

    columns: int
    width: float
    height: float
    room: float


def specification(sketch: Sketch) -> dict[str, Any]:
    """The title, the panels and the legends, one below the other. A mark is described by its number."""
    chart = sketch.chart
    sizes = _sizes(sketch)
    labels: dict[str, Any] = {"panels": [wrap(panel, sizes.width) for panel in chart.panels]}
    views = [_panels(sketch, sizes, labels)]
    if len(sketch.colours) > 1:
        title = chart.figure_label if chart.kind == "cells" else chart.series_label
        views.append(_legend("colours", title, sketch.colours, sizes.room, labels))
    if sketch.meanings:
        by_length = dict(sorted(sketch.meanings.items(), key=lambda entry: len(entry[0])))
        views.append(_legend("meanings", "", by_length, sizes.room, labels))
    whole: Any = alt.vconcat(*views, center=True, spacing=9, title=wrap(chart.title, sizes.room) or alt.Undefined)
    whole = whole.resolve_scale(**dict.fromkeys([*_LOOK, "opacity"], "independent"))

    panels = chart.panels
    rows = [_row(number, mark, panels.index(mark.panel)) for number, mark in enumerate(sketch.marks)]
    rows += [{"panel": number} for number in range(len(panels))]  # so that one without marks keeps its place
    params = [{"name": name, "value": value} for name, value in labels.items()]
    # As a part of another chart, it is left alone by any theme that a notebook has set.
    layout = whole.to_dict(validate=False, context={"top_level": False})
    return {**layout, "config": _CONFIG, "params": params, "datasets": {"marks": rows}}


def _row(number: int, mark: Mark, panel: int) -> dict[str, Any]:
    row = {"kind": mark.kind, "panel": panel, "name": f"mark {number}", "text": mark.text, "shift": mark.shift}
    row |= vars(mark.style)
    places, values = zip(*mark.spots, strict=True)
    if mark.kind == "line":
        return {**row, "place": places, "value": values}
    return {
        **row,
        **vars(mark.style),
        "place": places[0],
        "value": values[0],
        "place2": places[-1],
        "value2": values[-1],
    }


def _sizes(sketch: Sketch) -> _Sizes:
    chart = sketch.chart
    count = len(chart.panels)
    left = 45.0
    if chart.kind == "bars":
        left = 25 + min(_NAME_ROOM, LETTER_WIDTH * max(map(len, chart.ticks)))
    fewest_rows = math.ceil(count / (4 if left < 110 else 3))
    columns = min(count, chart.columns or math.ceil(count / fewest_rows))
    room = 360 if columns == 1 else 504
    width = max(60, (room - left) // columns - _PANEL_GAP)

    height = min(170, max(95, int(0.7 * width)))
    if chart.kind == "cells":
        height = min(160, 16 * max(3, len(chart.series)))
    elif chart.kind == "bars":
        lines = max(len(wrap(tick, _NAME_ROOM)) for tick in chart.ticks)
        height = max(50, len(chart.ticks) * max(LINE_HEIGHT * lines + 6, 10 * len(chart.series) + 12))
    return _Sizes(columns, width, height, room)


def _panels(sketch: Sketch, sizes: _Sizes, labels: dict[str, Any]) -> Any:
    chart = sketch.chart
    place = _place_axis(sketch, sizes, labels)
    value = _value_axis(sketch, labels)
    across_title = chart.axis_label
    up_title = chart.series_label if chart.kind == "cells" else chart.figure_label
    place_channel, value_channel = "xy"
    if chart.kind == "bars":
        across_title, up_title = up_title, across_title
        place_channel, value_channel = "yx"
    titles = {"x": None, "y": wrap(up_title, sizes.height + 2 * LINE_HEIGHT) or None}
    place["title"] = titles[place_channel]
    value["title"] = titles[value_channel]

    kinds = {"band", "point", *(mark.kind for mark in sketch.marks)}
    if sizes.width < 15 * len(chart.ticks) or sizes.height < 10 * len(chart.series):
        kinds.discard("text")  # the cells have no room for it
    layers = []
    for kind in filter(kinds.__contains__, get_args(MarkKind)):
        axes = {place_channel: place} if kind == "band" else {place_channel: place, value_channel: value}
        layers.append(_layer(kind, axes))

    header = alt.Header(labelExpr="panels[datum.value]", labels=any(chart.panels), labelLimit=sizes.width + _PANEL_GAP)
    facet = alt.Facet("panel:O", header=header, title=wrap(across_title, sizes.columns * sizes.width) or None)
    panel = alt.layer(*layers, data=alt.NamedData("marks"), width=sizes.width, height=sizes.height)
    return panel.facet(facet, columns=sizes.columns, spacing={"column": _PANEL_GAP, "row": 10}).resolve_axis(
        x="independent"
    )


def _layer(kind: MarkKind, axes: Mapping[str, dict[str, Any]]) -> Any:
    """All marks of one kind, each with the style that its row gives."""
    encoding = {channel: {"type": "quantitative", **axis} for channel, axis in axes.items()}
    encoding["description"] = {"field": "name"}
    looks = _LOOK | _OPACITIES | {"xOffset": "shift", "x2Offset": "shift", "text": "text"}
    transform: list[Any] = [{"filter": {"field": "kind", "equal": kind}}]
    if kind != "point":
        del looks["shape"], looks["size"]
    if kind == "line":
        transform.append({"flatten": ["place", "value"]})
        encoding["detail"] = {"field": "name"}
    elif kind in ("band", "rect", "rule"):
        encoding |= {f"{channel}2": {"field": f"{axis['field']}2"} for channel, axis in axes.items()}

    mark: Any = {name: {"expr": f"datum.{field}"} for name, field in looks.items()}
    mark["type"] = "rect" if kind == "band" else kind
    return alt.Chart(mark=mark, encoding=alt.FacetedEncoding(**encoding), transform=transform)


def _place_axis(sketch: Sketch, sizes: _Sizes, labels: dict[str, Any]) -> dict[str, Any]:
    kind = sketch.chart.kind
    scale: dict[str, Any] = {"type": "log" if sketch.has_log_places else "linear", "nice": False}
    places = [*(sketch.ticks or ()), *(place for mark in sketch.marks for place, _ in mark.spots)]
    if kind == "lines":
        scale |= {"domain": _extent(places), "padding": max(12, 0.3 * sizes.width / len(set(places)))}
    elif kind == "tracks":
        scale["domain"] = _extent([0, *places])
    if sketch.ticks is None:
        axis = {"grid": False, "format": ",.9~g", "tickCount": max(3, sizes.width // 45)}
        if kind == "tracks":
            axis["tickMinStep"] = 1
        return {"field": "place", "scale": scale, "axis": axis}

    count = len(sketch.ticks)
    if kind != "lines":
        scale |= {"domain": [-0.5, count - 0.5], "reverse": kind == "bars"}
    room = _NAME_ROOM if kind == "bars" else max(50, 0.85 * sizes.width / count)
    ticks = {place: wrap(tick, room) for place, tick in sketch.ticks.items()}
    if kind == "cells":  # they are counted from the last, which is the answer
        every = math.ceil(LETTER_WIDTH * (len(sketch.ticks[count - 1]) + 3) / 2 * count / sizes.width)
        ticks = {place: ticks[place] for place in range(count - 1, -1, -every)}
    return {"field": "place", "scale": scale, "axis": _named_ticks("place", ticks, labels, is_upright=kind == "bars")}


def _value_axis(sketch: Sketch, labels: dict[str, Any]) -> dict[str, Any]:
    chart = sketch.chart
    values = [value for mark in sketch.marks if mark.kind != "band" for _, value in mark.spots]
    scale: dict[str, Any] = {"domain": _extent([0, *values]), "nice": False, "padding": 5}
    axis: dict[str, Any] = {"tickCount": 4, "labelExpr": "format(datum.value, ',.9~g')"}
    if chart.kind == "cells":
        scale = {"domain": [-0.5, len(chart.series) - 0.5], "nice": False}
        rows = {float(row): wrap(name, _NAME_ROOM) for row, name in enumerate(chart.series)}
        axis = _named_ticks("value", rows, labels, is_upright=True)
    elif chart.scale == "share":
        scale["domain"] = [0, 1]
        axis = {"values": [0, 0.25, 0.5, 0.75, 1], "format": "%", "labelOverlap": "parity"}
    elif chart.scale == "log":
        scale |= {"type": "log", "domain": _extent(values or [1])}
        axis = {"tickCount": 4, "format": "~g"}
    return {"field": "value", "scale": scale, "axis": axis}


def _extent(numbers: Sequence[float]) -> list[float]:
    """The domain of a scale. Vega-Lite fails to find it for layers within panels."""
    return [min(numbers), max(numbers)]


def _named_ticks(name: str, ticks: Mapping[float, list[str]], labels: dict[str, Any], *, is_upright: bool) -> Any:
    """An axis whose ticks have these labels, which this adds to the parameters."""
    labels[f"{name}_ticks"] = list(ticks)
    labels[f"{name}_labels"] = list(ticks.values())
    lines = f"{name}_labels[indexof({name}_ticks, datum.value)]"
    axis = {"grid": False, "values": list(ticks), "labelExpr": lines}
    if is_upright:  # the middle of the lines belongs at the tick
        axis["labelOffset"] = {"expr": f"(1 - length({lines})) * {LINE_HEIGHT / 2}"}
    return axis


def _legend(name: str, title: str, entries: Mapping[str, Style], room: float, labels: dict[str, Any]) -> Any:
    """An empty view that only has a legend. This adds the names of its entries to the parameters."""
    labels[name] = [wrap(entry, room - _BESIDE_AN_ENTRY) for entry in entries]
    widths = [LETTER_WIDTH * len(entry) + _BESIDE_AN_ENTRY for entry in entries]
    columns = len(entries) if sum(widths) < room else max(1, int(room / sum(sorted(widths)[-2:]) * 2))
    legend = {"title": wrap(title, room) or None, "labelExpr": f"{name}[datum.value]", "symbolLimit": 0}
    legend |= {"orient": "bottom", "direction": "horizontal", "columns": columns, "offset": 0}

    encoding: dict[str, Any] = {"description": {"field": "name"}}
    for channel, field in (_LOOK | {"opacity": "opacity"}).items():
        looks = [getattr(style, field) for style in entries.values()]
        scale = {"type": "ordinal", "domain": list(range(len(entries))), "range": looks}
        encoding[channel] = {"field": "entry", "type": "nominal", "scale": scale, "legend": legend}
    return alt.Chart(alt.InlineData([]), mark="point", encoding=alt.FacetedEncoding(**encoding), width=1, height=1)
