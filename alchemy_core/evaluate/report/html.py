"""A page as one HTML file, which holds all that it shows and asks no server for anything."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from urllib.parse import quote

import jinja2

from alchemy_core.evaluate.judging.solver import REASONS
from alchemy_core.evaluate.report.packing import pack_outputs
from alchemy_core.evaluate.report.page import Fold, Page, Plot, ShownTable, Verbatim
from alchemy_core.evaluate.scores.interventions import APART

_SCRIPTS = ("words.js", "table.js", "filters.js", "texts.js", "cards.js", "controls.js")
_MOST_WARNINGS = 5


def render_page(page: Page) -> str:
    """Fill in the template."""
    script = "\n".join(map(_asset, _SCRIPTS))
    digest = hashlib.sha256(script.encode()).digest()
    html = _template().render(
        page=page,
        outputs=pack_outputs(page.outputs),
        reasons={"judged_by_label": REASONS, "outcome": APART},
        most_warnings=_MOST_WARNINGS,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(digest).decode(),
    )
    return html.encode(errors="backslashreplace").decode()  # a file's name may hold what UTF-8 cannot


def _asset(name: str) -> str:
    return files(__package__).joinpath("browser", name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["url"] = quote
    for name, kind in {"plot": Plot, "table": ShownTable, "code": Verbatim, "fold": Fold}.items():
        environment.tests[name] = lambda block, kind=kind: isinstance(block, kind)
    return environment.from_string(_asset("page.html"))
