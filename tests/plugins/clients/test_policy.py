"""A server's trouble is never the model's mistake, and the same command again always gets further."""

import json
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest

import alchemy_core
from helpers import read_rows, write_rows
from mock_server import MockServer, completion, failure, question

RIGHT = {record["input"]: record["output"] for record in alchemy_core.load("F1F2", overrides={"elements.length": 1})}
ALL = "--set elements.length=1 --limit 26"


def perfect(body):
    return completion(RIGHT.get(question(body), "OK"))


def usage(result):
    return result.json["files"][0]["usage"]


@pytest.mark.parametrize(
    "trouble",
    [
        completion("N", "insufficient_system_resource"),
        completion("N", "aborted"),
        (200, {"error": {"code": 502, "message": "upstream"}}),
        (200, {"error": {"code": "429", "message": "slow down"}}),
        (200, {"choices": [{"message": {"content": "N"}, "error": {"code": 503}}]}),
        failure(429, "requests", "rate_limit_exceeded"),
        (402, {"error": {"message": "budget in flight"}}, {"Retry-After": "1"}),
        (503, b"", {"Retry-After": formatdate(0, usegmt=True)}),
        (503, b"", {"Retry-After": "nan"}),
    ],
)
def test_passing_trouble_is_retried_and_counted(ask, alchemy, server, trouble):
    server.answer = lambda body, number: trouble if number % 4 == 0 else perfect(body)
    spent = usage(ask(f"{ALL} --concurrency 1 --json"))
    assert (spent["requests"], spent["retries"]) == (len(server.bodies), 8)
    assert alchemy("score p.jsonl --json").json["accuracy"] == 1


@pytest.mark.parametrize(
    "trouble",
    [
        completion("N", "content_filter: RECITATION"),
        completion("", "refusal"),
        completion("N", "aborted"),
        (403, {"error": {"message": "flagged"}}),
        (404, {"error": {"message": "no provider takes so long a prompt"}}),
        (504, b""),
    ],
)
def test_twenty_prompts_that_always_fail_keep_no_other_from_its_answer(ask, alchemy, server, trouble):
    server.answer = lambda body, number: trouble if question(body) in list(RIGHT)[:20] else perfect(body)
    for _ in range(2):
        assert "20 requests of 26 failed" in ask(ALL, status=1).err
        scores = alchemy("score p.jsonl --json", 1).json
        assert (scores["accuracy"], scores["failed"]) == (1, 20)
        Path("p.jsonl").unlink()
    server.answer = lambda body, number: perfect(body)
    assert usage(ask(f"{ALL} --json"))["requests"] == 20


def test_untried_requests_go_first_and_an_outage_then_holds_up_no_file(ask, server):
    server.answer = lambda body, number: perfect(body) if question(body) in list(RIGHT)[20:] else (500, b"")
    assert "in a row" in ask(f"{ALL} --concurrency 1", status=1).err
    assert "20 requests of 26 failed" in ask(f"{ALL} --concurrency 1", status=1).err
    assert [row["predict"] for row in read_rows("p.jsonl")] == [None] * 20 + list(RIGHT.values())[20:]


@pytest.mark.parametrize(
    "choice", [{"message": {"content": "N"}, "finish_reason": "model_length"}, {"finish_reason": "length"}]
)
def test_a_reply_that_ran_out_of_tokens_is_cut_off(ask, alchemy, server, choice):
    server.answer = lambda body, number: (200, {"choices": [choice]})
    ask()
    assert alchemy("score p.jsonl --json").json["answers"]["cut_off"] == 6


def test_a_reply_that_ends_for_an_unknown_reason_is_kept_but_not_scored(ask, alchemy, server):
    server.answer = lambda body, number: completion("N", "tired") if number <= 20 else perfect(body)
    assert 'unknown finish_reason "tired"' in ask(ALL, status=1).err
    scores = alchemy("score p.jsonl --json", 1).json
    assert (scores["accuracy"], scores["failed"]) == (1, 20)

    write_rows("whole.jsonl", [row | {"finish_reason": "stop"} for row in read_rows("p.jsonl")])
    scores = alchemy("score whole.jsonl --json").json
    assert (scores["num_samples"], scores["failed"]) == (26, 0)


def test_a_limit_by_the_minute_is_waited_out(ask, server):
    times = []

    def answer(body, number):
        times.append(time.monotonic())
        return (429, {"error": "slow down"}) if times[-1] - times[0] < 61 * 0.005 else completion()

    server.answer = answer
    ask("--limit 1")


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "86400"}, {"retry-after-ms": "86400000"}])
def test_a_limit_that_never_lifts_is_given_up(ask, server, headers):
    server.answer = lambda body, number: (429, {"error": "for today"}, headers)
    assert "429: for today" in ask(status=1).err


@pytest.mark.parametrize(
    "trouble",
    [
        (402, {"error": "no credit"}),
        failure(429, "insufficient_quota", "insufficient_quota"),
        failure(429, "insufficient_quota", "credit_balance_exhausted"),
        failure(429, "insufficient_quota", "organization_spend_limit_exceeded"),
        failure(429, "insufficient_quota", "a_code_of_next_year"),
        failure(429, "billing_not_active", "billing_not_active"),
        failure(429, None, "api_key_spend_limit_exceeded"),
        failure(429, None, "organization_usage_limit_exceeded"),
        failure(200, "insufficient_quota", "project_spend_limit_exceeded"),
    ],
)
def test_an_empty_account_ends_the_run(ask, server, trouble):
    server.answer = lambda body, number: trouble if number > 2 else completion()
    assert "Add credit" in ask("--concurrency 1", status=2).err
    assert len(server.bodies) <= 6  # none was sent twice
    server.answer = lambda body, number: completion()
    assert usage(ask("--json"))["reused"] == 2


def test_a_slow_request_is_started_twice_and_counted(ask, server):
    server.answer = lambda body, number: time.sleep(3) or completion()
    assert "2 requests (1 repeated, 2 timed out" in ask("--limit 1 --timeout 0.3", status=1).err
    assert len(server.bodies) == 2


@pytest.mark.parametrize(
    ("options", "temperature", "top_p"),
    [
        ("", 0, None),
        ("--temperature 0.7", 0.7, 1),
        ("--temperature 0.7 --param top_p=null", 0.7, None),
        ("--temperature 0.7 --param temperature=null", None, None),
        ("--temperature 0.7 --top-p 0.9 --param top_p=0.5", 0.7, 0.5),
    ],
)
def test_the_manifest_has_the_settings_that_were_sent(ask, server, options, temperature, top_p):
    ask(options)
    stored = json.loads(Path(".p.jsonl.manifest").read_text())["made_from"]["decoding"]
    for settings in (server.bodies[0], stored):
        assert (settings.get("temperature"), settings.get("top_p"), settings.get("top_k")) == (temperature, top_p, None)


def test_another_query_is_another_address(ask, server):
    for query, total in (("", 6), ("?deployment=a", 12), ("?deployment=b", 18), ("?deployment=a", 18)):
        ask(f"--endpoint {server.url}{query}")
        assert len(server.bodies) == total


def test_a_journal_of_the_first_version_is_reused_but_for_what_was_no_answer(ask, server):
    from alchemy_core.utils.plain_data import fingerprint

    options = f"{ALL} --temperature 1 --concurrency 1"
    ask(options)
    lines = []
    for index, body in enumerate(server.bodies):
        del body["top_p"]
        reply = {"predict": "old", "finish_reason": {0: "aborted", 1: "model_length"}.get(index, "stop")}
        lines.append({"request": fingerprint(server.url, body, index, 0), "reply": reply})
    write_rows(".p.jsonl.replies", lines)
    for _ in range(2):
        ask(options)
        assert server.bodies[26:] == server.bodies[:1]
    assert [row["finish_reason"] for row in read_rows("p.jsonl")[:3]] == ["stop", "length", "stop"]


def test_a_journal_of_the_first_version_says_that_explained_prompts_are_asked_anew(ask, server):
    earlier = write_rows(".p.jsonl.replies", [{"request": "0123", "reply": {"predict": "old"}}]).read_bytes()
    assert "another wording" not in ask().err
    for _ in range(2):
        assert "another wording" in " ".join(ask("--explain").err.split())
    assert len(server.bodies) == 12
    assert Path(".p.jsonl.replies").read_bytes().startswith(earlier)


@pytest.mark.parametrize("continues", [True, False])
def test_a_template_that_puts_an_empty_thought_before_a_begun_message(ask, server, continues):
    def answer(body, number):
        """A message takes a token for each word and five around them, and an empty thought takes four."""
        tokens = sum(len(message["content"].split()) + 5 for message in body["messages"]) + 3
        if body["messages"][-1]["role"] == "assistant":
            tokens += 4 - 5 * continues
        return 200, completion("A B C D [F2] <answer> A A A A")[1] | {"usage": {"prompt_tokens": tokens}}

    server.answer = answer
    ask("--intervene slip", status=0 if continues else 2)


@pytest.mark.parametrize(("name", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_a_server_on_this_machine_is_reached_without_the_proxy(ask, server, monkeypatch, name, scheme):
    for exception in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(exception, raising=False)
    with MockServer() as proxy:
        for variable in (name, name.lower()):
            monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.server_port}")
        ask()
        assert (len(server.bodies), proxy.keys) == (6, set())
        monkeypatch.setattr("alchemy_clients.endpoints.addresses.is_loopback", lambda host: False)
        monkeypatch.setitem(sys.modules, "socksio", None)
        if scheme == "http":
            ask("--param again=1")
            assert len(proxy.bodies) == 6
        else:
            assert "pip install socksio" in ask("--param again=1", status=2).err
