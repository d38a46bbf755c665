"""Every shipped experiment runs, and the command behind docs/results.md can take its figures from it."""

import csv

import pytest
import yaml

from alchemy_core.spec.loader import Loader
from helpers import ROOT

pytest.importorskip("torch")

import failing
import studies
import tuning
from alchemy_core import lab

NAMES = sorted(path.stem for path in (ROOT / "specs" / "experiments").glob("*.yaml"))
MOST = {"size": 24, "count": 12, "steps": 2, "evaluate_every": 2}


def shrunk(value):
    """The same settings with few records and steps."""
    if isinstance(value, list):
        return [shrunk(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: min(item, MOST[key]) if key in MOST and isinstance(item, int) else shrunk(item)
        for key, item in value.items()
    }


def test_every_experiment_is_listed():
    assert sorted([*studies.STUDIES, *studies.UNPUBLISHED]) == NAMES


@pytest.mark.parametrize("name", tuning.TUNED)
def test_tuning_uses_other_seeds_and_no_test_records(name):
    trial = tuning.trial(name, [100], tuning.TUNED[name].rates)
    assert Loader().variants(trial)
    assert "0.9, 1.0" not in str(trial)
    tried = [row for row in studies.read(studies.PUBLISHED / "tuning.csv") if row["study"] == name]
    assert min(int(row["seed"]) for row in tried) >= 100
    assert {float(row["lr"]) for row in tried} == set(tuning.TUNED[name].rates)


@pytest.mark.parametrize("name", failing.ARMS)
def test_an_arm_that_was_given_to_tune_is_one_variant_that_failed_its_control(name):
    arm = failing.ARMS[name]
    assert len(Loader().variants(failing.plain_spec(arm))) == 1

    picked = {f"sweep.{key}": str(value) for key, value in arm.picked.items()}
    rows = [row for row in studies.read(studies.PUBLISHED / f"{arm.study}.csv") if picked.items() <= row.items()]
    assert {row["learned"] for row in rows} == {"False"}
    assert name in [row["arm"] for row in studies.read(studies.PUBLISHED / "failing.csv")]


def test_the_full_recipe_is_a_valid_spec():
    assert len(Loader().variants("experiments/paper")) == 4


@pytest.mark.parametrize("name", [name for name in NAMES if name != "paper"])
def test_an_experiment_runs_and_has_the_published_columns(name):
    first = Loader().variants(f"experiments/{name}")[0]
    spec = {"size": MOST["size"]} | shrunk(dict(first.document)) | {"seeds": [0]}
    if name == "pretrained":  # a local checkpoint, so that nothing is downloaded
        lab.train({key: value for key, value in spec.items() if key != "model"}, output="base")
        spec["model"] = {"pretrained": "base"}
    done = lab.experiment(spec, "results")
    columns = studies.STUDIES.get(name, studies.Study()).columns.split()
    assert set(columns) - {"selected"} <= set(done.rows[0])  # one variant has nothing to select


@pytest.mark.parametrize("name", studies.STUDIES)
def test_the_published_figures_have_every_seed_and_variant_of_their_spec(name):
    spec = yaml.safe_load((ROOT / "specs" / "experiments" / f"{name}.yaml").read_text())
    with (studies.PUBLISHED / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {int(row["seed"]) for row in rows} == set(spec.get("seeds", [0]))
    for key, values in spec.get("sweep", {}).items():
        assert len({row[f"sweep.{key}"] for row in rows}) == len(values)
