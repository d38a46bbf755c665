"""Our task in the real Inspect, against a server on this machine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from helpers import DESIGN_PLUGIN, read_rows
from mock_server import completion, failure, question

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
    theirs = read_eval_log(path)
    names = (theirs.eval.task, theirs.plan.steps[0].solver, theirs.eval.scorers[0].name)
    assert names == ("alchemy_core/spec", "alchemy_core/ask", "verdict")  # as in all earlier logs
    ours = alchemy(f"score {path} --plugin mine.py --json", status=1).json  # one request has failed
    assert theirs.results.scores[0].metrics["accuracy"].value == ours["accuracy"] == 2 / 5
    assert (ours["answers"], ours["failed"]) == ({"right": 2, "wrong": 1, "unreadable": 1, "cut_off": 1}, 1)
    assert ours["diagnosis"]["diagnosed"] == 5
    path.write_bytes(path.read_bytes()[:300])
    assert "not a whole log" in alchemy(f"score {path}", 1).err


def run(server, options=(), **arguments):
    """Inspect's own mock model would download a tokenizer."""
    import inspect_ai

    usual = {"model": "openai-api/mine/m", "model_base_url": server.url, "display": "none", "log_format": "json"}
    (found,) = inspect_ai.eval("alchemy_core/spec", task_args=arguments, **(usual | dict(options)))
    return found.location


def their_accuracy(path):
    return json.loads(Path(path).read_text())["results"]["scores"][0]["metrics"]["accuracy"]["value"]


def answers_in_turn(server, *replies):
    """For each record of a small spec, the replies to its requests. None stands for the right one."""
    records = list(alchemy_core.load("F1F2", overrides={"size": len(replies)}))
    waiting = {
        record["input"]: [reply or completion(record["output"]) for reply in own]
        for record, own in zip(records, replies, strict=True)
    }
    server.answer = lambda body, number: waiting[question(body).rpartition("\n")[2]].pop(0)


@pytest.mark.parametrize(
    ("trouble", "accuracy", "failed"),
    [
        (failure(400, "invalid_request_error", "context_length_exceeded"), 1, 1),
        (completion("N O", "aborted"), 1, 1),
        (completion("N O", "model_length"), 0.5, 0),
    ],
)
def test_inspect_and_predict_take_the_same_requests_for_failed(alchemy, server, trouble, accuracy, failed):
    answers_in_turn(server, [None], [trouble])
    path = run(server, spec="F1F2", overrides={"size": 2})
    assert their_accuracy(path) == accuracy

    answers_in_turn(server, [None], [trouble] * 7)
    alchemy(f"predict m F1F2 --set size=2 --chat --concurrency 1 --endpoint {server.url} -o p.jsonl", status=failed)
    for predictions in (path, "p.jsonl"):
        scores = alchemy(f"score {predictions} --json", status=None).json
        assert (scores["accuracy"], scores["failed"]) == (accuracy, failed)


def test_each_record_counts_once_though_some_of_its_epochs_fail(alchemy, server):
    wrong = completion("<answer> A")
    answers_in_turn(server, [None, completion("", "content_filter")], [wrong, wrong])
    path = run(server, spec="F1F2", overrides={"size": 2, "decoding.temperature": 1, "decoding.samples": 2})
    assert their_accuracy(path) == alchemy(f"score {path} --json", status=None).json["accuracy"] == 0.5


def test_samples_that_a_stopped_run_never_reached_have_failed(alchemy, server):
    refused = failure(400, "invalid_request_error", None)
    server.answer = lambda body, number: completion() if number == 1 else refused
    path = run(server, {"max_samples": 1}, spec="F1F2", overrides={"size": 9})
    scores = alchemy(f"score {path} --json", status=None).json
    assert len(server.bodies) < 9
    assert (scores["num_samples"], scores["failed"]) == (1, 8)


SAMPLING = {"size": 1, "decoding.temperature": 1, "decoding.top_k": 3}


@pytest.mark.parametrize(("options", "top_k"), [({}, 3), ({"top_k": 5}, 5), ({"model": "vllm/m"}, 3)])
def test_top_k_is_sent(server, options, top_k):
    run(server, {"extra_body": {"min_p": 0}, **options}, spec="F1F2", overrides=SAMPLING)
    assert [(body["top_k"], body["min_p"]) for body in server.bodies] == [(top_k, 0)]


def test_top_k_is_refused_where_it_would_be_dropped(server):
    path = run(server, {"model": "ollama/m"}, spec="F1F2", overrides=SAMPLING)
    assert "does not send top_k" in json.loads(Path(path).read_text())["error"]["message"]
    assert server.bodies == []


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
    assert their_accuracy(path) == 1
