import pytest

from one_process import one_process  # noqa: F401


@pytest.fixture
def small_blocks(monkeypatch):
    """A few thousand outputs are then added up over several blocks, as those of a large file are."""
    monkeypatch.setattr("alchemy_core.evaluate.scores.blocks._BLOCK_BYTES", 20_000)
