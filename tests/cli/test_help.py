import re
import subprocess
import sys

import pytest

from helpers import commands


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_help_names_every_flag(alchemy, monkeypatch, words):
    monkeypatch.setenv("COLUMNS", "60")
    text = alchemy([*words, "--help"]).out
    assert f"Usage: alchemy {' '.join(words)} [OPTIONS]" in text
    flags = [flag for option in commands()[words].params for flag in option.opts if flag.startswith("-")]
    assert [flag for flag in flags if flag not in text] == []
    assert not re.search(r"<(bool|str|int|float|path|list)|Default: `(None|False|Sentinel)", text, re.I)
    assert re.search(r"^Examples?:\n  alchemy ", text, re.M)


def test_the_originals_scripts_come_apart_and_last(alchemy):
    text = alchemy("--help").out
    main, original = text.partition("Options:")[0].split("With the flags of DataAlchemy's scripts:")
    assert re.findall(r"^  (\w+)", original, re.M) == ["generate", "noise"]
    assert {"run", "experiment", "export"} <= set(re.findall(r"^  (\w+)", main, re.M))

    alone = alchemy("", status=None)
    assert alone.out + alone.err == text


def test_help_imports_no_numpy():
    script = "import sys; sys.modules['numpy'] = None; from alchemy_core.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "experiment" in done.stdout
