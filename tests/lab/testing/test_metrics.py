from pathlib import Path
from statistics import fmean

import pytest

from helpers import read_rows
from lab_helpers import TINY, read_csv

pytest.importorskip("torch")

from alchemy_core import AlchemyError, SpecError, compare, lab

DEBT = "from alchemy_core import metric\n@metric\ndef accuracy(row):\n    return {} - len(row.output)\n"


def test_a_metric_is_a_column_that_follows_its_code_and_predicts_nothing_again(write):
    assert not [name for name in lab.experiment(TINY, "out").rows[0] if name.startswith("metrics")]
    stamps = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*.jsonl")}
    for offset, tested in ((0, 1), (0, 0), (5, 1)):
        done = lab.experiment(TINY | {"metrics": ["accuracy"]}, "out", plugins=write("m.py", DEBT.format(offset)))
        (row,) = read_csv("out/results.csv")
        lengths = [len(line["predict"]) for line in read_rows(Path("out", row["predictions"]))]
        assert float(row["metrics.accuracy"]) == pytest.approx(offset - sum(lengths) / 8)
        assert (done.trained, done.tested, 0 <= float(row["accuracy"]) <= 1) == (0, tested, True)
    assert read_csv("out/by_depth.csv")[0]["metrics.accuracy"] == row["metrics.accuracy"]
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_a_metric_has_a_plot_and_a_table_until_it_is_dropped(report, caplog):
    done = lab.experiment(TINY | {"metrics": ["words"], "labels": {"metrics.words": "Verbosity"}}, "out")
    assert "Verbosity" in repr(done)
    assert "Verbosity" in Path("out/tables/metrics.md").read_text()
    assert "tables/metrics.tex" in Path("out/report.html").read_text()
    assert Path("out/plots/metrics.words.pdf").exists()
    assert not caplog.text
    lab.experiment(TINY, "out")
    assert not [*Path("out/plots").glob("metrics*"), *Path("out/tables").glob("metrics*")]


def test_metrics_are_not_swept():
    with pytest.raises(SpecError, match="sweep none"):
        lab.experiment(TINY | {"sweep": {"metrics": [["words"], ["atoms_right"]]}}, "out")


def test_compare_gives_the_means_of_any_column(write):
    plugin = write("m.py", DEBT.format(0))
    keys = {"seeds": [0, 1], "sweep": {"training.steps": [25, 60]}, "interventions": ["slip", "truncate"]}
    rows = lab.experiment(TINY | keys | {"metrics": ["accuracy"]}, "out", plugins=plugin).rows
    for column, plugins, by_record in (
        ("slip_follows_edit", (), True),
        ("metrics.accuracy", plugin, True),
        ("metrics.accuracy", (), False),
        ("corpus_bleu", (), False),
    ):
        found = compare("out/steps=25", "out", measure=column, plugins=plugins)
        (measured,) = (split["measured"] for split in found["splits"])
        means = [fmean(row[column] for row in side if row[column] is not None) for side in (rows[:2], rows[2:])]
        assert ([measured["a"], measured["b"]], bool(measured["over_records"])) == (pytest.approx(means), by_record)
        assert not [line for line in found["warnings"] if "other values" in line]
    edited = compare("out/steps=25", "out", measure="metrics.accuracy", plugins=write("m.py", DEBT.format(1)))
    assert "other values than in the results" in edited["warnings"][0]
    with pytest.raises(AlchemyError, match="name one of slip_follows_edit"):
        compare("out/steps=25", "out", measure="truncated_follows_edit")
