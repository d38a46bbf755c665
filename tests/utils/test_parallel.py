from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from alchemy_core.utils import parallel


def test_windows_gets_at_most_61_processes(monkeypatch):
    asked = []
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(parallel, "ProcessPoolExecutor", lambda n, *_, **__: asked.append(n) or ThreadPoolExecutor())
    with parallel.processes(128):
        assert asked == [61]
