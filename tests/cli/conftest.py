import pytest


@pytest.fixture
def complete(alchemy, monkeypatch):
    """What bash is offered at the end of a line, asked as Typer's script asks."""

    def call(line):
        with monkeypatch.context() as patch:
            patch.setenv("_ALCHEMY_COMPLETE", "complete_bash")
            patch.setenv("COMP_WORDS", f"alchemy {line}")
            patch.setenv("COMP_CWORD", str(line.count(" ") + 1))
            return alchemy("").out.split()

    return call
