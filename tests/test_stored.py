"""What users stored with 0.1.0 still opens. Every file in `stored/fb0cd18` was made by that release.

Its results folder lacks the report, plots and tables, which are drawn from the rest.
"""

import csv
import json
import runpy
import shutil
from pathlib import Path

import pytest

import alchemy_core
from helpers import ROOT, files, read_rows, write_rows
from mock_server import MockServer

STORED = ROOT / "tests" / "stored" / "fb0cd18"
WITH_STEPS = {"template": "cot"}


@pytest.fixture(autouse=True)
def _stored(_own_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.fixture
def lab():
    pytest.importorskip("torch")
    return pytest.importorskip("alchemy_core.lab")


def test_a_spec_of_tasks_writes_the_same_bytes():
    written = alchemy_core.run("tasks.yaml", output="again", plugins=["plugin.py"])
    assert len(written) == 6
    for file in written:
        assert file.path.read_bytes() == Path("data/tasks", file.path.name).read_bytes()


def test_task_data_is_held_to_its_manifests():
    reports = [report.as_dict() for report in alchemy_core.validate("data", plugins=["plugin.py"])]
    assert [(report["valid"], report["checked_against"]) for report in reports] == [(True, "its manifest")] * 6


@pytest.mark.parametrize("name", ["element_parts/test", "chain_parts/test", "idle_edits", "two_moduli"])
def test_data_opens_even_if_its_spec_is_careless(name):
    """The specs in `careless` have a key without effect, a leak, or prompts with two answers."""
    path = f"careless/{name}.jsonl"
    (report,) = alchemy_core.validate(path)
    assert report.valid
    write_rows("p.jsonl", [{"prompt": row["input"], "predict": row["output"]} for row in read_rows(path)])
    assert alchemy_core.score_file("p.jsonl", gold=path)["accuracy"] == 1


def test_predictions_are_judged_by_their_manifest():
    results = alchemy_core.score_file("predicted/p.jsonl")
    assert (results["answers"]["right"], results["answers"]["wrong"]) == (6, 2)
    assert results["diagnosis"]["steps"][0]["first_wrong"] == 2


def test_a_rotary_checkpoint_predicts_as_it_did(lab):
    lab.predict("rotary", "lab.yaml", split="test", overrides=WITH_STEPS, output="again.jsonl")
    assert [row["predict"] for row in read_rows("again.jsonl")] == [
        row["predict"] for row in read_rows("predicted/p.jsonl")
    ]


def test_a_results_folder_keeps_its_models_and_outputs(lab):
    kept = {path: Path(path).read_bytes() for path in files("results") if path.endswith((".jsonl", ".safetensors"))}
    then = list(csv.DictReader(Path("results/results.csv").read_text().splitlines()))

    done = lab.experiment("lab.yaml", "results")

    assert done.trained == 0
    assert kept == {path: Path(path).read_bytes() for path in kept}
    assert [row["variant"] for row in done.rows] == [row["variant"] for row in then]
    assert set(then[0]) <= set(done.rows[0])


def test_a_reply_journal_spares_all_requests(alchemy):
    pytest.importorskip("openai")
    replies = read_rows("asked/p.jsonl")
    Path("asked/p.jsonl").unlink()
    with MockServer(port=18732) as server:  # the address is part of each request's key
        options = "--set template=cot --split test --chat --explain --limit 3"
        alchemy(f"predict m lab.yaml {options} -o asked/p.jsonl --endpoint {server.url}")
    assert server.bodies == []
    again = read_rows("asked/p.jsonl")
    assert [{key: row[key] for key in replies[0]} for row in again] == replies


def test_an_exported_task_still_scores():
    process_results = runpy.run_path("stored_chat.py")["process_results"]
    record = {"output": "N O P Q [F2] <answer> O P Q N"}
    replies = ["**Answer:** OPQN", record["output"], "**Answer:** OPQA"]
    assert [process_results(record, [reply])["accuracy"] for reply in replies] == [1, 1, 0]


def test_a_run_that_lacks_a_key_equals_one_that_has_its_default(lab):
    """0.1.0 did not store `objective`, just as today's runs lack the keys of later releases."""
    stored = json.loads(Path("rotary/run.json").read_text())
    assert "objective" not in stored["training"]
    assert stored.items() <= lab.train("lab.yaml", output="rotary", overrides=WITH_STEPS).items()

    with pytest.raises(alchemy_core.AlchemyError, match=r"holds another run \(it differs in training"):
        lab.train("lab.yaml", output="rotary", overrides=WITH_STEPS | {"training.objective": "grpo"})
