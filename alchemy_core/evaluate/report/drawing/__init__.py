"""Drawing a chart: as SVG for the page, and as PNG and PDF for a paper.

A chart becomes a `Sketch` of plain marks. Vega-Lite gives it scales, ticks, panels and legends, and vl-convert renders
that without a browser. All lengths are in points.
"""
