"""Users' baselines and the shortcut, in experiments on a task that does not say its chance."""

from pathlib import Path

import pytest

from helpers import read_rows
from lab_helpers import TINY, read_csv

pytest.importorskip("torch")

from alchemy_core import PluginError, SpecError, lab

TASK = """
from alchemy_core import Problem, task

@task
def front(rng, *, count: int = 2):
    digits = [str(rng.randrange(8)) for _ in range(count)]
    steps = [" ".join(digits[:end]) for end in range(count - 1, 0, -1)]
    return Problem(" ".join(digits), steps=steps, answer=digits[0] if count > 2 else max(digits))
"""
BASELINE = "from alchemy_core import baseline\n@baseline\ndef mine(problem):\n    return {}\n"
SPEC = {
    "task": {"name": "front", "count": "2-4"},
    "splits": {"train": {"task": {"part": [0, 0.7]}, "size": 200}, "test": {"task": {"part": [0.7, 1]}, "size": 90}},
    "model": TINY["model"],
    "training": TINY["training"],
}


def share(rows, answer):
    return sum(answer(row["prompt"].split()[:-2]) == row["label"][-1] for row in rows) / len(rows)


def test_baselines_count_the_records_that_the_accuracy_counts_and_train_nothing(write):
    plugins = [write("front.py", TASK)]
    done = lab.experiment(SPEC, "out", plugins=plugins)
    (row,) = done.rows
    counted = read_rows(Path("out", row["predictions"]))
    assert 0 < row["left_out"] == 90 - len(counted)
    assert (row["baseline"], row["shortcut_place"]) == ("shortcut", "word 1 from the start")
    assert row["baselines.shortcut"] == share(counted, lambda words: words[0])
    assert "word 1 from the start" in str(done)
    by_depth = read_csv("out/by_depth.csv")
    assert by_depth[-1]["baselines.shortcut"] == "1.0"
    assert {line["guess_accuracy"] for line in (*by_depth, *read_csv("out/results.csv"))} == {""}

    stamps = {path: path.stat().st_mtime_ns for path in Path("out/runs").rglob("*.jsonl") if "without" not in path.name}
    for body, answer, tested in (("max(problem)", max, 1), ("max(problem)", max, 0), ("min(problem.split())", min, 1)):
        mine = write("mine.py", BASELINE.format(body))
        done = lab.experiment(SPEC | {"baselines": ["mine"]}, "out", plugins=[*plugins, mine])
        assert (done.trained, done.tested) == (0, tested)
        assert float(read_csv("out/results.csv")[0]["baselines.mine"]) == share(counted, answer)
    assert "baselines.mine" in read_csv("out/by_tag.csv")[0]
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_the_report_has_every_known_baseline(report, write):
    plugins = [
        write("front.py", TASK),
        write("mine.py", BASELINE.format("problem[0] if problem[4:] else max(problem)")),
    ]
    lab.experiment(SPEC | {"baselines": ["mine"]}, "out", plugins=plugins)
    assert "100% (mine)" in Path("out/tables/results.md").read_text()
    header = Path("out/tables/baselines.md").read_text().splitlines()[0]
    assert header.endswith("| commonest answer | mine | shortcut |") and "guessing" not in header
    assert "tables/baselines.tex" in Path("out/report.html").read_text()


def test_a_failing_baseline_stops_an_experiment_before_it_trains(write):
    with pytest.raises(PluginError, match="the baseline mine returned None"):
        lab.experiment(TINY | {"baselines": ["mine"]}, "out", plugins=write("mine.py", BASELINE.format("None")))
    assert not Path("out").exists()


def test_baselines_are_not_swept(write):
    plugin = write("mine.py", BASELINE.format("'A'"))
    with pytest.raises(SpecError, match="sweep none"):
        lab.experiment(TINY | {"sweep": {"baselines": [["mine"], []]}}, "out", plugins=plugin)
