from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def _no_report(request, monkeypatch):
    """Writing the report takes longer than these tests' training."""
    if "report" not in request.fixturenames and find_spec("jinja2"):
        monkeypatch.setattr("alchemy_core.lab.report.report_files.write_report", lambda *_: None)


@pytest.fixture
def report(monkeypatch):
    """Asked for by a test that looks at the report.

    Each plot is drawn, but its files hold only their suffix, since laying it out and saving it is the slow part.
    The tests of drawing and of the page do that too.
    """
    from alchemy_core.lab.report import drawing

    def render(chart):
        drawing.draw(chart)
        return {"pdf": b"pdf", "png": b"png"}

    monkeypatch.setattr(drawing, "render", render)
