"""Rendering a chart. Altair and vl-convert are slow to start, so they are imported only for that."""

import mmap
import sys
from collections.abc import Collection
from functools import cache, cached_property
from html import escape

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.report.chart import Chart
from alchemy_core.evaluate.report.drawing import text
from alchemy_core.evaluate.report.drawing.kinds import sketch_of
from alchemy_core.evaluate.report.drawing.page_svg import page_svg
from alchemy_core.evaluate.report.drawing.pdf_order import in_fixed_order
from alchemy_core.evaluate.report.drawing.sketch import Sketch

_DOTS_PER_INCH = 200
_RESERVED_GIB = 66
"""The addresses that vl-convert's JavaScript engine reserves as it starts. It uses hardly any of them."""
_IN_NO_FONT = "\u0378"


class Drawing:
    """A drawn chart. Each form is made when it is first asked for, and the same chart gives the same bytes."""

    def __init__(self, vega_svg: str, sketch: Sketch) -> None:
        self._vega_svg = vega_svg
        self._sketch = sketch

    @cached_property
    def svg(self) -> str:
        """An element for an HTML page, whose CSS may set `--ink`, `--grid`, `--shade` and `--paper`."""
        return page_svg(self._vega_svg, self._sketch)

    @cached_property
    def png(self) -> bytes:
        import vl_convert

        return vl_convert.svg_to_png(self._vega_svg, ppi=_DOTS_PER_INCH)

    @cached_property
    def pdf(self) -> bytes:
        import vl_convert

        return in_fixed_order(vl_convert.svg_to_pdf(self._vega_svg))


@cache
def why_no_plots() -> str | None:
    """Why this process cannot draw, if it cannot. vl-convert would end the process instead of raising an error."""
    if sys.platform != "linux":
        return None
    try:
        mmap.mmap(-1, _RESERVED_GIB << 30, flags=mmap.MAP_PRIVATE, prot=0).close()
    except OSError:
        return f"no plot can be drawn with under {_RESERVED_GIB} GiB of free virtual memory; raise `ulimit -v`"
    return None


def draw(chart: Chart) -> Drawing:
    """Draw a chart that has at least one point."""
    if reason := why_no_plots():
        raise AlchemyError(reason)
    sketch = sketch_of(chart)
    return Drawing(render(sketch), sketch)


def render(sketch: Sketch) -> str:
    """Vega's SVG of a sketch. Vega may fetch nothing for it."""
    import vl_convert

    from alchemy_core.evaluate.report.drawing.vega_lite import specification

    return vl_convert.vegalite_to_svg(specification(sketch), allowed_base_urls=[])


def characters_without_a_font(characters: Collection[str]) -> str:
    """Those of these characters that PNG and PDF show as a box, because no installed font has them."""
    unusual = [character for character in sorted(characters) if not text.printable(character).isascii()]
    if not unusual:
        return ""
    box = _picture_of(_IN_NO_FONT)
    return "".join(character for character in unusual if _picture_of(character) == box)


def _picture_of(character: str) -> bytes:
    import vl_convert

    element = f'<text y="20" font-size="20" font-family="{text.FONT}">{escape(character)}</text>'
    return vl_convert.svg_to_png(f'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="30">{element}</svg>')
