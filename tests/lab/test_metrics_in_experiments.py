from pathlib import Path

import pytest

from helpers import read_rows
from lab_helpers import TINY, read_csv

pytest.importorskip("torch")

from alchemy_core import SpecError, lab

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
    assert "plots/metrics.words.pdf" in Path("out/report.html").read_text()
    assert not caplog.text
    lab.experiment(TINY, "out")
    assert not [*Path("out/plots").glob("metrics*"), *Path("out/tables").glob("metrics*")]


def test_metrics_are_not_swept():
    with pytest.raises(SpecError, match="sweep none"):
        lab.experiment(TINY | {"sweep": {"metrics": [["words"], ["atoms_right"]]}}, "out")
