import math
from pathlib import Path

import numpy as np
import pytest

from alchemy_core import load, score
from alchemy_core.evaluate.scores.horizon import AtDepth, horizon_of
from helpers import make, write_rows
from report_pages import links_in

pytestmark = pytest.mark.usefixtures("one_process")
DEPTHS = [1, 2, 4, 8, 16, 32, 64]


def horizon(accuracies, records=100, guessing=0.0):
    return horizon_of([AtDepth(depth, records, accuracy, guessing) for depth, accuracy in accuracies.items()])


def test_a_known_error_is_recovered_above_guessing():
    found = horizon({depth: 0.25 + 0.75 * 0.95**depth for depth in range(1, 41)}, guessing=0.25)
    assert found["step_error"] == pytest.approx(0.05, rel=0.005)
    assert (found["below_80"]["depth"], found["below_50"]["depth"], found["step_error_fits"]) == (7, 22, True)


@pytest.mark.parametrize("depths", [DEPTHS, range(1, 41)], ids=["sparse", "dense"])
def test_intervals_cover_the_truth(depths):
    random, error = np.random.default_rng(0), 0.04
    depth_50 = math.ceil(math.log(0.5) / math.log(1 - error))
    runs = [horizon({d: random.binomial(20, (1 - error) ** d) / 20 for d in depths}, 20) for _ in range(100)]
    crossings = [run["below_50"]["interval"] for run in runs]
    assert sum(low <= depth_50 <= (high or math.inf) for low, high in crossings) >= 92
    assert sum(low <= error <= high for low, high in (run["step_error_interval"] for run in runs)) >= 90
    assert sum(run["step_error_fits"] for run in runs) >= 95


def test_a_cliff_is_placed_exactly_and_is_no_constant_error():
    found = horizon({depth: float(depth < 5) for depth in range(1, 9)})
    assert found["below_80"] == found["below_50"] == {"depth": 5, "interval": [5, 5]}
    assert not found["step_error_fits"]


def test_the_interval_spans_depths_that_were_not_tried():
    assert horizon({1: 1, 16: 1, 32: 0})["below_50"]["interval"] == [17, 32]


def test_a_model_that_never_breaks_has_no_depth():
    found = horizon(dict.fromkeys(DEPTHS, 1))
    assert (found["below_80"], found["step_error"]) == ({"depth": None, "interval": [65, None]}, 0)


def predictions(name, limit):
    rows = make(chains={"depth": [1, 2, 3, 4, 5, 6], "of": ["F1", "F2"]}, size=1260)
    write_rows(
        name,
        (
            {
                "prompt": row["input"],
                "label": row["output"],
                "predict": row["answer"] if row["input"].count("[") <= limit else "A",
            }
            for row in rows
        ),
    )


def test_score_prints_the_horizon(alchemy):
    predictions("p.jsonl", 4)
    assert "Accuracy falls below 80%: at depth 5 (95% interval 5 to 5)" in alchemy("score p.jsonl").out


def test_the_report_draws_each_model_under_its_name(alchemy):
    predictions("<b>.jsonl", 4)
    predictions("good.jsonl", 6)
    results = alchemy("score '<b>.jsonl' good.jsonl --report r.html --json").json
    page = Path("r.html").read_text()
    points = {(filters["model"][0], filters["depth"][0]): ": 100%" in title for title, filters in links_in("r.html")}
    assert list(points.values()) == [True] * 4 + [False] * 2 + [True] * 6
    assert ("<b>" in page, "&lt;b&gt;.jsonl" in page, "not up to depth 6" in page) == (False, True, True)
    assert results["files"]["good.jsonl"]["accuracy"] == 1


def test_a_report_never_replaces_data(alchemy):
    predictions("p.jsonl", 4)
    assert ".html" in alchemy("score p.jsonl --report p.jsonl", 2).err


def test_the_shipped_task_has_fresh_tables_and_a_horizon():
    rows = list(load("tasks/horizon", overrides={"size": 32}))
    assert len({row["transformation"].partition("<def>")[2] for row in rows}) == 32
    replies = [row["output"] if len(row["output"]) < 200 else "I give up." for row in rows]
    found = score(replies, [row["output"] for row in rows], [row["input"] for row in rows], spec="tasks/horizon")
    assert (found["horizon"]["shallowest"], found["horizon"]["deepest"]) == (1, 256)
    assert 16 < found["horizon"]["below_50"]["depth"] <= 24
