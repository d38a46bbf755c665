"""Each row names the model that answered, and a file mixes two only when asked to."""

from pathlib import Path

from helpers import read_rows
from mock_server import completion


def models():
    return [row["model"] for row in read_rows("p.jsonl")]


def test_rows_name_the_model_that_answered_even_when_they_are_reused(ask, server):
    server.answer = lambda body, number: completion(model="m-spring")
    assert ask("--explain").err == ""
    server.answer = lambda body, number: completion(model="m-autumn")
    assert "warning" not in ask("--explain").err
    assert models() == ["m-spring"] * 6


def test_saved_replies_are_not_mixed_with_those_of_a_new_model(ask, server):
    server.answer = lambda body, number: completion(model="m-spring")
    ask()
    before = Path("p.jsonl").read_bytes()

    server.answer = lambda body, number: completion(model="m-autumn")
    assert '"m-autumn" answers after "m-spring"' in ask("--limit 9", status=2).err
    assert Path("p.jsonl").read_bytes() == before

    server.answer = lambda body, number: completion(model="m-spring")
    assert ask("--limit 9 --json").json["files"][0]["usage"]["reused"] == 6
    assert models() == ["m-spring"] * 9


def test_a_router_needs_the_option_each_time(ask, server):
    server.answer = lambda body, number: completion(model=f"m-{number % 2}")
    assert "--mixed-models" in ask(status=2).err
    assert not Path("p.jsonl").exists()
    ask("--mixed-models")
    assert set(models()) == {"m-0", "m-1"}
    ask(status=2)


def test_the_name_on_a_failure_does_not_count(ask, server):
    filtered = completion("", "content_filter", model="guard")
    server.answer = lambda body, number: filtered if number == 1 else completion()
    assert "1 request of 6 failed" in ask(status=1).err
    ask()
    assert models() == ["m"] * 6


def test_a_server_that_ignores_the_name_is_pointed_out(ask, server):
    server.answer = lambda body, number: completion(model="other")
    assert ask().err.count('you asked for "m", and "other" answers') == 1


def test_saved_replies_without_a_name_are_reused_and_pointed_out(ask, server):
    server.answer = lambda body, number: completion(model="")
    ask()
    server.answer = lambda body, number: completion()
    assert "name no model" in ask("--limit 8").err
    assert (models().count(None), models().count("m")) == (6, 2)
