import json
import os
import shlex
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mock_server import KEY, MockServer

os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1", WANDB_MODE="disabled", OMP_NUM_THREADS="1", NO_COLOR="1"
)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def unwrapped(self):
        """The output on one line, for sentences that may be broken anywhere."""
        return " ".join(self.out.split())


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")  # whatever terminal runs the tests


@pytest.fixture
def alchemy(monkeypatch, capfd):
    """Run a command line in this process, and check its exit status."""
    from alchemy_core.cli import main

    def call(line, status=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["alchemy", *(shlex.split(line) if isinstance(line, str) else line)])
        with pytest.raises(SystemExit) as exit:
            main()
        result = Result(exit.value.code or 0, *capfd.readouterr())
        assert status is None or result.status == status, result
        return result

    return call


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("alchemy_clients.endpoints.policy.SECOND", 0.005)
    with MockServer() as server:
        yield server


@pytest.fixture
def write():
    def call(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return call


LAB_SPEC = """
elements: {alphabet: A-F, length: 3}
transformations: {F1: {n: 1}}
chain: F1 F3
splits:
  train: {elements: {part: [0, 0.8]}}
  test: {elements: {part: [0.8, 1]}}
  noisy: {size: 40, noise: {mode: insert, p: 0.3}}
model: {layers: 2, context: 48}
training: {steps: 4, check_every: 2}
"""


@pytest.fixture
def spec(write):
    return write("s.yaml", LAB_SPEC)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    from alchemy_core import lab

    folder = tmp_path_factory.mktemp("trained")
    (folder / "s.yaml").write_text(LAB_SPEC)
    lab.train(folder / "s.yaml", output=folder / "model", overrides={"training": {"steps": 300}})
    return folder / "model"
