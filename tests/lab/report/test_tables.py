import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from alchemy_core.lab.results.outcomes import Control
from alchemy_core.utils.tables import Table
from lab_helpers import tables_of
from made_up import AUDIT, made_up

SPEC = {"chain": "F1 F2", "size": 20, "splits": {"train": {}, "test": {}}}
ODD = ["[F1] a_b", "*x* & 5% #1", "<b>|$x$", "\\input{x} ~^`", 'a--b "é"']
ODD_TABLE = Table(["name", "share"], [[name, "<0.01%!"] for name in ODD], 1)


def test_markdown_keeps_text_as_text():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(ODD_TABLE.markdown())
    cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.type == "inline"]
    assert cells[2::2] == [[("text", name)] for name in ODD]


def test_the_mark_of_a_run_that_did_not_learn_is_explained():
    (table,) = made_up(SPEC, seeds=[0], stages=[{"control": Control(0.5)}]).summary
    assert table.rows[0][table.header.index("Accuracy")].endswith("%!")
    for text in (table.markdown(), table.latex(), table.html(), table.lines()[-1]):
        assert "! marks a model that did not learn" in text


def test_latex_escapes_what_it_would_read():
    assert r"{[}F1{]} a\_b & \textless{}0.01\%! \\" in ODD_TABLE.latex().splitlines()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_line():
    wide = Table(["A long heading"] * 12, [["\N{GREATER-THAN OR EQUAL TO}50%"] * 12], 1)
    Path("table.tex").write_text(f"{ODD_TABLE.latex()}\n\\noindent{wide.latex()}", encoding="utf-8")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, text=True)
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout


def test_one_seed_has_the_interval_over_its_records():
    experiment = made_up(SPEC, seeds=[0])
    (table,) = experiment.summary
    low, high = (float(end.strip("%")) / 100 for end in table.rows[0][table.header.index("95% interval")].split(" to "))
    assert [low, high] == pytest.approx(experiment.outcomes[0].scores["full"]["exact_match_interval"], abs=1e-3)


def test_a_key_may_be_labelled_like_a_column():
    (table,) = made_up(SPEC | {"sweep": {"seed": [5]}, "labels": {"seed": "Split"}}, seeds=[0]).summary
    assert (table.header[:2], table.rows[0][:2]) == (["Split", "Split"], ["5", "test"])


def test_no_figure_is_given_for_reasoning_where_there_is_none():
    made_up(SPEC | {"sweep": {"template": ["cot", "no_cot"]}}, seeds=[0])
    table = tables_of()["outputs"]
    with_trace, without = (row[table.header.index("Exact reasoning")] for row in table.rows)
    assert (with_trace[-1], without) == ("%", "-")


def test_a_replay_baseline_that_is_only_a_bound_says_so(monkeypatch):
    monkeypatch.setitem(AUDIT["replay"], "lower_bound", True)
    (table,) = made_up(SPEC, seeds=[0]).summary
    assert table.rows[0][table.header.index("Baseline")] == "\N{GREATER-THAN OR EQUAL TO}10.0% (replay)"
