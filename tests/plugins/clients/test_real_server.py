"""A small chat model from the Hub, behind `transformers serve`."""

import os
import socket
import subprocess
import sys
import time

import pytest

from helpers import read_rows

pytestmark = pytest.mark.clients

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FEW = "F1 --limit 2 --shots 2 --examples some.jsonl --max-new-tokens 6"


@pytest.fixture(scope="module")
def url():
    for module in ("openai", "fastapi", "uvicorn", "torch"):
        pytest.importorskip(module)
    import huggingface_hub

    try:
        huggingface_hub.snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"the Hub cannot be reached: {error}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    serve = f"-m transformers.cli.transformers serve {MODEL} --host 127.0.0.1 --port {port} --dtype float32"
    with subprocess.Popen([sys.executable, *serve.split()], env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            deadline = time.monotonic() + 300
            while not is_up():
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def _examples(alchemy, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    alchemy("run F1 --set size=8 -o some.jsonl")


@pytest.mark.parametrize("route", ["", "--chat"])
def test_a_server_replies_as_the_model_does_here(alchemy, url, route):
    usage = alchemy(f"predict {MODEL} {FEW} {route} --endpoint {url} -o far.jsonl --json").json["files"][0]["usage"]
    alchemy(f"predict {MODEL} {FEW} {route} -o near.jsonl")
    far, near = ([row["predict"] for row in read_rows(name)] for name in ("far.jsonl", "near.jsonl"))
    assert far == near != ["", ""]
    assert usage["prompt_tokens"] > usage["completion_tokens"] > 0
    assert alchemy("score far.jsonl --json").json["diagnosis"]["diagnosed"] == 2


def test_a_wrong_model_gets_the_servers_reason(alchemy, url):
    assert MODEL in alchemy(f"predict nobody {FEW} --chat --endpoint {url} -o p.jsonl", 2).err
