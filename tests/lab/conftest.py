import pytest


@pytest.fixture(autouse=True)
def _no_report(request, monkeypatch):
    """Writing the report takes longer than these tests' training."""
    if "report" not in request.fixturenames:
        monkeypatch.setattr("alchemy_core.lab.reporting.report_files.write_report", lambda *_: None)


@pytest.fixture
def report(monkeypatch):
    """Asked for by a test that looks at the report.

    Each plot is sketched, but its picture is empty, since rendering is the slow part. The tests of drawing and of the
    page render too.
    """
    empty = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1" viewBox="0 0 1 1"/>'
    monkeypatch.setattr("alchemy_core.evaluate.report.drawing.rendering.render", lambda _: empty)
