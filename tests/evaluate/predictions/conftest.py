import pytest


@pytest.fixture
def ask(alchemy, server):
    def call(options="", status=0):
        return alchemy(f"predict m F1F2 --chat --limit 6 -o p.jsonl --endpoint {server.url} {options}", status)

    return call
