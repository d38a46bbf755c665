"""Limits, stalls and faults of servers. `test_real_server.py` has the ordinary course of things."""

import errno
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import oracle
from helpers import COMMAND, files, read_rows, wait_for
from mock_server import KEY, MockServer, completion, continuation, question

pytest.importorskip("openai")


def test_replies_that_arrive_out_of_order_meet_their_records(ask, server):
    server.answer = lambda body, number: time.sleep(0.1 / number) or completion(question(body))
    ask()
    assert [row["predict"] for row in read_rows("p.jsonl")] == [row["prompt"] for row in read_rows("p.jsonl")]


def test_concurrency_is_used_and_bounded(ask, server):
    together = threading.Barrier(3, timeout=20)
    server.answer = lambda body, number: (together.wait(), completion())[1]
    ask("--concurrency 3")
    assert server.most_active == 3


@pytest.mark.parametrize("headers", [{"Retry-After": "100"}, {"retry-after-ms": "100000"}])
def test_the_servers_own_pause_is_kept(ask, server, headers):
    times = []

    def answer(body, number):
        times.append(time.monotonic())
        return (429, {"error": "slow down"}, headers) if number == 1 else completion()

    server.answer = answer
    ask("--limit 1")
    assert times[1] - times[0] >= 0.5


def test_a_stalled_request_is_sent_again(ask, server):
    server.answer = lambda body, number: time.sleep(3 * (number == 1)) or completion(f"try {min(number, 2)}")
    ask("--limit 1 --timeout 0.5")
    assert read_rows("p.jsonl")[0]["predict"] == "try 2"


@pytest.mark.parametrize(
    "broken",
    [
        (200, b'{"choices": [{"mess'),
        (200, b"<html>", {"Content-Type": "text/html"}),
        (200, b"\xff\xfe\xfd"),
        (200, None),
        (200, {"choices": []}),
        (200, {"choices": [{"message": None}]}),
        (200, {"error": {"message": "upstream"}}),
        completion(None, None),
        completion("", "content_filter"),
        (400, {"error": {"message": "too long"}}),
    ],
)
def test_a_failed_request_is_marked_and_repeated_alone(ask, server, broken):
    server.answer = lambda body, number: broken if number == 1 else completion()
    assert "1 request of 6 failed" in ask(status=1).err
    assert [row["predict"] for row in read_rows("p.jsonl") if row["error"]] == [None]
    ask()
    assert (len(server.bodies), [row["error"] for row in read_rows("p.jsonl")]) == (7, [None] * 6)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_wrong_key_or_model_stops_at_once_with_the_reason(ask, server, status):
    server.answer = lambda body, number: time.sleep(0.02) or (status, {"error": {"message": f"no luck for {KEY}"}})
    assert "no luck for [the key]" in ask("--limit 500 --concurrency 2 --api-key-env OPENAI_API_KEY", 2).err
    assert len(server.bodies) < 50
    assert not Path("p.jsonl").exists()


def test_a_long_outage_stops_the_run(ask, server):
    server.answer = lambda body, number: completion() if number < 3 else (200, {"error": "overloaded"})
    assert "in a row" in ask("--limit 500", status=1).err


def test_a_server_that_has_gone_is_named(alchemy):
    with MockServer() as server:
        pass
    assert "cannot reach" in alchemy(f"predict m F1 --limit 1 -o p.jsonl --endpoint {server.url}", 2).err


@pytest.mark.parametrize("address", ["''", "127.0.0.1:1", "http://me:secret@127.0.0.1:1/v1"])
def test_what_is_no_address_is_refused(alchemy, server, monkeypatch, address):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert "secret" not in alchemy(f"predict m F1 --limit 1 -o p.jsonl --endpoint {address}", 2).err
    assert not server.bodies


def test_the_key_is_sent_and_never_stored(ask, server):
    server.answer = lambda body, number: (400, {"error": KEY}) if number == 1 else completion(KEY, reasoning=KEY)
    result = ask(f"--api-key-env OPENAI_API_KEY --param api_key={KEY}", status=1)
    assert server.keys == {f"Bearer {KEY}"}
    assert KEY not in result.out + result.err + "".join(Path(name).read_text() for name in files())


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_pays_for_nothing_twice(ask, server, end):
    released = threading.Event()
    server.answer = lambda body, number: (number > 4 and released.wait(60), completion())[1]
    line = f"predict m F1F2 --chat --limit 6 -o p.jsonl --endpoint {server.url}"
    journal = Path(".p.jsonl.replies")
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        wait_for(lambda: len(server.bodies) == 6 and journal.read_text().count("\n") == 4)
        assert "another run" in ask(status=2).err
        process.send_signal(end)
        assert b"Traceback" not in process.communicate(timeout=20)[1]
    released.set()
    journal.write_text(journal.read_text() + '{"request": "cut sh')
    assert ask("--json").json["files"][0]["usage"]["requests"] == 2
    assert ask("--json").json["files"][0]["usage"]["reused"] == 6
    assert files() == [".p.jsonl.manifest", ".p.jsonl.replies", "p.jsonl"]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_admits_one_run_at_a_time(ask, server, monkeypatch, code):
    from alchemy_clients.endpoints.journal import journal_beside

    def flock(file, operation):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    with journal_beside(Path("p.jsonl")):
        assert "another run" in ask(status=2).err
    ask()
    assert files() == [".p.jsonl.manifest", ".p.jsonl.replies", "p.jsonl"]


def test_the_marker_of_a_killed_run_does_not_stop_the_next(ask, monkeypatch):
    def flock(file, operation):
        raise OSError(errno.ENOSYS, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    dies = "import filelock, os; lock = filelock.SoftFileLock('.p.jsonl.replies.lock'); lock.acquire(); os._exit(0)"
    subprocess.run([COMMAND[0], "-c", dies], check=True)
    assert files() == [".p.jsonl.replies.lock"]
    ask()
    assert len(read_rows("p.jsonl")) == 6


@pytest.mark.parametrize(
    ("change", "more"), [("--limit 8", 2), ("--concurrency 1", 0), ("--param a=1", 6), ("--explain", 6)]
)
def test_only_the_same_request_is_reused(ask, server, change, more):
    ask()
    ask(change)
    assert len(server.bodies) == 6 + more


def test_a_servers_parameters_are_passed_on(ask, server):
    ask("--param temperature=null --param effort=low --param template.think=false --max-new-tokens 9")
    del server.bodies[0]["messages"]
    assert server.bodies[0] == {"model": "m", "max_tokens": 9, "effort": "low", "template": {"think": False}}


def test_each_sample_has_a_seed_and_a_row(ask, server):
    ask("--limit 2 --samples 3 --temperature 1")
    assert len({body["seed"] for body in server.bodies}) == 6
    assert [row["sample"] for row in read_rows("p.jsonl")] == [1, 2, 3] * 2


def test_reasoning_that_uses_all_tokens_is_kept_and_is_no_failure(ask, server):
    server.answer = lambda body, number: completion(None, "length", reasoning_content="Hm \ud800")
    assert "6 requests: 60 tokens in, 18 out" in ask().out
    row = read_rows("p.jsonl")[0]
    assert (row["predict"], row["finish_reason"], row["reasoning_content"]) == ("", "length", "Hm \\ud800")


def test_an_endpoint_needs_no_torch(server):
    hide = "import sys; sys.modules.update(torch=None, transformers=None); from alchemy_core.cli import main; main()"
    line = f"predict m F1 --limit 1 -o p.parquet --chat --endpoint {server.url}"
    subprocess.run([COMMAND[0], "-c", hide, *line.split()], check=True)
    assert len(server.bodies) == 1


def test_an_intervention_goes_on_from_the_changed_trace(alchemy, server):
    def answer(body, number):
        """A model that reads its own trace."""
        element, _, begun = body["prompt"].partition(" [F1] [F2] <think>")
        first = begun.split() or oracle.record(element.split(), ["F1"])["answer"].split()
        rest = f" [F2] <answer> {oracle.record(first, ['F2'])['answer']}"
        return continuation(rest if begun else " ".join(first) + rest)

    server.answer = answer
    alchemy(f"predict m F1F2 --limit 4 --intervene slip --endpoint {server.url} -o p.jsonl")
    results = alchemy("score p.jsonl --json").json
    assert (results["accuracy"], results["intervention"]["follows_edit"]) == (1, 1)
    assert "follows the intervention" in alchemy("score p.jsonl").out


def test_perturb_asks_a_server_three_times_for_each_record(alchemy, server):
    def answer(body, number):
        question, _, begun = body["prompt"].partition(" <think>")
        words = begun.split() + oracle.apply(question.split()[:4], ["F1"])[len(begun.split()) :]
        return continuation(" ".join(["", *words[len(begun.split()) :], "so the answer is", *words]))

    server.answer = answer
    alchemy(f"predict m F1F2 --limit 4 --intervene perturb --step 2 --endpoint {server.url} -o p.jsonl")
    summary = alchemy("score p.jsonl --json").json["intervention"]
    assert (len(server.bodies), summary["changes_answer"], summary["changes_anyway"]) == (12, 1, 0)


def test_a_chat_server_that_starts_anew_is_refused_for_interventions(ask, server):
    server.answer = lambda body, number: completion("A B C D [F2] <answer> A A A A")
    assert "does not continue" in ask("--intervene slip", status=2).err
