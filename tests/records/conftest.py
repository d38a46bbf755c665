import pytest


@pytest.fixture
def second_process():
    """Ask for this where a dataset must be compared with its records in a real second process."""


@pytest.fixture(autouse=True)
def _one_process(request, monkeypatch):
    """Starting a process for each dataset that runs plain Python would take half the time of these tests."""
    if "second_process" not in request.fixturenames:
        monkeypatch.setattr(
            "alchemy_core.records.refusals.reproducibility.in_second_process",
            lambda function, *arguments: function(*arguments),
        )
