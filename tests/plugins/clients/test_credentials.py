"""A server gets only the key that is meant for it. The rule for OpenAI's own address is tested without a request."""

from pathlib import Path

import pytest

from alchemy_clients.endpoints.credentials import credentials_for
from alchemy_core.evaluate.predictions.predict import predict
from helpers import files
from mock_server import KEY, MockServer, completion

OTHER_KEY = "another-made-up-key-9876543210"
ACCOUNT = {
    "OPENAI_ADMIN_KEY": "private-admin",
    "OPENAI_ORG_ID": "private-organisation",
    "OPENAI_PROJECT_ID": "private-project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway-Token: private-token\nauthorization: Bearer private-login",
}


@pytest.fixture(autouse=True)
def _account(monkeypatch):
    monkeypatch.setenv("MY_KEY", OTHER_KEY)
    for name, value in ACCOUNT.items():
        monkeypatch.setenv(name, value)


def seen_by(server):
    assert server.headers
    return "".join(map(str, server.headers))


@pytest.mark.parametrize(
    ("address", "configured", "gets_key"),
    [
        ("https://api.openai.com/v1", "", True),
        ("https://API.OpenAI.com:443/v1", "", True),
        ("https://eu.api.openai.com/v1", "", True),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.com:8443/v1", "", False),
        ("https://api.openai.com.example/v1", "", False),
        ("https://myapi.openai.com/v1", "", False),
        ("https://gateway.example/api.openai.com/v1", "", False),
        ("https://gateway.example/openai", " https://Gateway.example:443/openai/ ", True),
        ("https://gateway.example/other", "https://gateway.example/openai", False),
        ("http://gateway.example/openai", "https://gateway.example/openai", False),
        ("http://127.0.0.1:8001/v1", "http://127.0.0.1:8000/v1", False),
        ("http://127.0.0.1:8000/v1", "http://[no address", False),
    ],
)
def test_which_addresses_get_the_openai_key(address, configured, gets_key):
    environment = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": configured, "MY_KEY": OTHER_KEY}
    assert credentials_for(address, None, environment).key == (KEY if gets_key else "")
    assert credentials_for(address, "MY_KEY", environment).key == OTHER_KEY


@pytest.mark.parametrize(("option", "sent"), [("", None), ("--api-key-env MY_KEY", f"Bearer {OTHER_KEY}")])
def test_another_server_gets_nothing_of_the_openai_account(ask, server, option, sent):
    ask(option)
    assert {headers["Authorization"] for headers in server.headers} == {sent}
    assert KEY not in seen_by(server)
    assert "private" not in seen_by(server)


def test_the_server_that_stands_for_openai_gets_the_account(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/")
    ask()
    headers = server.headers[-1]
    assert headers.get_all("Authorization") == [f"Bearer {KEY}"]
    assert (headers["OpenAI-Organization"], headers["OpenAI-Project"]) == ("private-organisation", "private-project")
    assert "private-admin" not in seen_by(server)


def test_the_admin_key_never_stands_in_for_a_missing_key(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    ask()
    assert server.keys == {None}


@pytest.mark.parametrize("option", ["", "--api-key-env MY_KEY"])
def test_a_redirect_to_another_server_carries_nothing(ask, server, monkeypatch, option):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with MockServer() as other:
        server.answer = lambda body, number: (307, b"", {"Location": f"{other.url}/chat/completions"})
        ask(option)
    assert (len(other.bodies), other.keys) == (6, {None})
    assert "private" not in seen_by(other)


def test_python_has_the_same_rule(server):
    for name, variable in (("without.jsonl", None), ("with.jsonl", "MY_KEY")):
        predict("m", "F1", output=name, limit=1, chat=True, endpoint=server.url, api_key_env=variable)
    assert server.keys == {None, f"Bearer {OTHER_KEY}"}


@pytest.mark.parametrize(
    ("option", "advice"), [("", "add --api-key-env NAME"), ("--api-key-env MY_KEY", "comes from MY_KEY")]
)
@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_says_which_key_was_sent(ask, server, status, option, advice):
    server.answer = lambda body, number: (status, {"error": {"message": "who are you?"}})
    assert advice in " ".join(ask(option, status=2).err.split())


@pytest.mark.parametrize("name", ["NO_SUCH_KEY", "''", OTHER_KEY])
def test_a_variable_that_is_not_set_is_refused_and_not_shown(ask, server, name):
    message = ask(f"--api-key-env {name}", status=2).err
    assert "not set" in message
    assert OTHER_KEY not in message
    assert not server.headers


def test_a_key_without_a_server_is_refused(alchemy):
    assert "--endpoint" in alchemy("predict m F1 -o p.jsonl --api-key-env MY_KEY", 2).err


def test_neither_key_is_stored(ask, server):
    server.answer = lambda body, number: completion(f"{OTHER_KEY} and {body['token']}")
    ask(f"--api-key-env MY_KEY --param token={KEY}")
    stored = "".join(Path(name).read_text() for name in files())
    assert KEY not in stored
    assert OTHER_KEY not in stored
