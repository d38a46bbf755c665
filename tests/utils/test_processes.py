from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from alchemy_core.utils import processes


def test_windows_gets_at_most_61_processes(monkeypatch):
    asked = []
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(processes, "ProcessPoolExecutor", lambda n, *_, **__: asked.append(n) or ThreadPoolExecutor())
    with processes.processes(128):
        assert asked == [61]
