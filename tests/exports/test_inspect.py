"""Our task in the real Inspect, against a server on this machine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from helpers import DESIGN_PLUGIN, read_rows
from mock_server import completion, question

pytestmark = pytest.mark.clients

SPEC = (
    "transformations: {D: {primitive: drop_repeats}, F1: {n: 2}}\nchain: D F1\nsize: 6\nsplits: {train: {}, test: {}}"
)


@pytest.fixture(autouse=True)
def _private(monkeypatch, tmp_path):
    pytest.importorskip("inspect_ai")
    monkeypatch.setenv("MINE_API_KEY", "none")
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


def test_inspect_and_score_agree(alchemy, write, server):
    write("s.yaml", SPEC)
    write("mine.py", DESIGN_PLUGIN)
    records = list(alchemy_core.load("s.yaml", "test", plugins=["mine.py"]))
    replies = [
        completion(records[0]["output"]),
        completion(f"So:\n\n**Answer:** {records[1]['answer']}"),
        completion(f"<answer> {records[2]['element']}"),
        completion("First I", "length"),
        completion("", "content_filter"),
        completion("I cannot say."),
    ]
    by_input = {record["input"]: reply for record, reply in zip(records, replies, strict=True)}
    server.answer = lambda body, number: by_input[question(body).rpartition("\n")[2]]
    line = "eval alchemy_core/spec -T spec=s.yaml -T split=test -T plugins=mine.py --model openai-api/mine/m"
    line += f" --model-base-url {server.url} --display none"
    subprocess.run([sys.executable, "-m", "inspect_ai", *line.split()], check=True)
    alchemy("export trl s.yaml --split test --plugin mine.py --explain -o rows.jsonl")
    assert set(map(question, server.bodies)) == {row["prompt"] for row in read_rows("rows.jsonl")}

    from inspect_ai.log import read_eval_log

    (path,) = Path("logs").glob("*.eval")
    Path("s.yaml").unlink()
    theirs, ours = read_eval_log(path), alchemy(f"score {path} --plugin mine.py --json").json
    assert theirs.results.scores[0].metrics["accuracy"].value == ours["accuracy"] == 2 / 5
    assert (ours["answers"], ours["failed"]) == ({"right": 2, "wrong": 1, "unreadable": 1, "cut_off": 1}, 1)
    assert ours["diagnosis"]["diagnosed"] == 5
    path.write_bytes(path.read_bytes()[:300])
    assert "not a whole log" in alchemy(f"score {path}", 1).err


def run(server, **arguments):
    """Inspect's own mock model would download a tokenizer."""
    import inspect_ai

    options = {"model": "openai-api/mine/m", "model_base_url": server.url, "display": "none", "log_format": "json"}
    (found,) = inspect_ai.eval("alchemy_core/spec", task_args=arguments, **options)
    return found.location


def test_epochs_are_samples_and_depths_give_a_horizon(alchemy, server):
    overrides = {"size": 6, "chains.depth": [1, 2, 3], "decoding.temperature": 1, "decoding.samples": 2}
    scores = alchemy(f"score {run(server, spec='tasks/horizon', overrides=overrides)} --json").json
    assert (scores["pass_at_k"], sum(scores["answers"].values())) == ({"1": 0, "2": 0}, 12)
    assert (scores["horizon"] is not None, len(server.bodies)) == (True, 12)


def test_a_spec_too_large_for_memory_is_refused(server):
    with pytest.raises(alchemy_core.AlchemyError, match="456,976 records"):
        run(server, spec="F1F2")


def test_a_task_is_judged_by_its_rules(alchemy, server):
    dataset = alchemy_core.load("tasks/variables", "test", overrides={"size": 4})
    outputs = {record["input"]: record["output"] for record in dataset}
    server.answer = lambda body, number: completion(outputs[question(body).rpartition("\n")[2]])
    path = run(server, spec="tasks/variables", split="test", overrides={"size": 4})
    scores = alchemy(f"score {path} --json").json
    assert (scores["accuracy"], scores["diagnosis"]["diagnosed"]) == (1, 4)
    assert json.loads(Path(path).read_text())["results"]["scores"][0]["metrics"]["accuracy"]["value"] == 1
