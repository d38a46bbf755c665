import pytest

from mock_server import KEY, MockServer


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("alchemy_core.prediction.policy.SECOND", 0.005)
    with MockServer() as server:
        yield server


@pytest.fixture
def ask(alchemy, server):
    def call(options="", status=0):
        return alchemy(f"predict m F1F2 --chat --limit 6 -o p.jsonl --endpoint {server.url} {options}", status)

    return call
