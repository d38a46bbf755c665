"""Shell completion."""

import pytest

from helpers import commands


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("exp", ["experiment", "export"]),
        ("--version exp", ["experiment", "export"]),
        ("run --sha", ["--shards", "--shard"]),
        ("schema p", ["published"]),
        ("run F2 F1F1", ["F1F1", "F1F1.yaml", "F1F1F1", "F1F1s/"]),
        ("score p.jsonl --gold shifts/l", ["shifts/length", "shifts/long.yaml"]),
        ("preview min", []),  # so that the shell completes files by itself
    ],
)
def test_what_is_offered(complete, write, line, offered):
    for name in ("F1F1.yaml", "F1F1s/a.yaml", "F1F1 $(odd).yaml", "shifts/long.yaml", "mine.yaml"):
        write(name, "chain: F1")
    assert complete(line) == offered


def test_each_place_for_a_spec_offers_the_shipped_ones():
    for path, command in commands().items():
        for parameter in command.params:
            if "SPEC" in (parameter.metavar or ""):
                assert [item.value for item in parameter.shell_complete(None, "F2F1")] == ["F2F1"], (path, parameter)
