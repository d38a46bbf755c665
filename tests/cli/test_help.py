import re

import pytest

from helpers import commands


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_help_names_every_flag_and_no_python_type(alchemy, monkeypatch, words):
    monkeypatch.setenv("COLUMNS", "200")
    text = alchemy([*words, "--help"]).out
    assert not re.search(r"<(bool|list|path|str|int)|x>=|<=x", text)
    assert re.search(rf"Usage: alchemy {' '.join(words)} \[OPTIONS\][^{{}}\n]*\n", text)
    flags = [flag for option in commands()[words].params for flag in option.opts if flag.startswith("-")]
    assert [flag for flag in flags if flag not in text] == []


def test_help_gives_choices_and_defaults(alchemy, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert re.search(
        r"--domain \w+ .*element, transformation, instruction, all\. Default: all", alchemy("noise -h").out
    )
