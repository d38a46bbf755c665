"""Progress in a log, and the token counts of `preview`."""

from types import SimpleNamespace

import pytest

from alchemy_core import load
from alchemy_core.cli import terminal


def test_redirected_progress_is_a_few_plain_lines(monkeypatch, capsys):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    with terminal.progress_bar("steps") as progress:
        for second in range(1, 201):
            clock.seconds = second
            progress(10, 4000)

    printed = capsys.readouterr()
    assert not printed.out
    assert printed.err.splitlines()[0] == "100 of 4,000 steps (2%) after 0:00:10"
    assert [line[-4:] for line in printed.err.splitlines()] == ["0:10", "0:20", "0:40", "1:20", "2:20", "3:20"]


def test_preview_counts_tokens(alchemy):
    printed = alchemy("preview F1F2 --set elements.length=3-4 --set size=20").out
    assert "tokens (words, in a sample of 16): prompt 6-7, output 8-10, both with the end token 15-18" in printed


@pytest.mark.parametrize(("tokenizer", "unit"), [("symbols", "words"), ("characters", "characters")])
def test_the_counts_are_those_of_the_models_tokenizer(alchemy, tokenizer, unit):
    pytest.importorskip("tokenizers")
    from alchemy_core.lab.models.builtin_tokenizers import character_tokenizer, symbol_tokenizer

    (dataset,) = alchemy(f"preview F1F2 --set model.tokenizer={tokenizer} --json").json["datasets"]
    record = load("F1F2")[0]
    text = f"{record['input']} {record['output']}"
    made = symbol_tokenizer(text.split()) if unit == "words" else character_tokenizer(text)
    tokens, (in_prompt,) = made.records([record["input"]], [record["output"]])

    counts = dataset["tokens"]
    assert (counts["unit"], counts["input"]["max"], counts["record"]["max"]) == (unit, in_prompt, tokens.shape[1])
