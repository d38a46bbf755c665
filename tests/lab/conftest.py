import pytest


@pytest.fixture(autouse=True)
def _no_plots(request, monkeypatch):
    """Drawing takes longer than these tests' training."""
    if "report" not in request.fixturenames:
        pytest.importorskip("torch")
        monkeypatch.setattr("alchemy_core.lab.report.report_files.write_report", lambda *_: None)


@pytest.fixture
def report():
    """Asked for by a test that looks at the report."""
