"""Drawing a chart: as SVG for the page, and as PNG and PDF for a paper.

Each kind of chart becomes a `Sketch` of plain marks, in the units of its data. Vega-Lite lays that out with axes,
panels and legends, and vl-convert renders it without a browser. All lengths are in points.
"""
