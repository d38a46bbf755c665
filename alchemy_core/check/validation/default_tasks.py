"""The tasks by which a file without a spec is recomputed."""

import threading

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Registry
from alchemy_core.records import TaskBook, TaskEngine
from alchemy_core.spec import restore

_SPLITS = {"with_trace": {}, "without_trace": {"template": {"step": "", "separator": ""}}}


class DefaultTasks(TaskBook):
    """Every task that has rules, with its default parameters. Each is added when a record first names it."""

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self._registry = registry
        self._not_added = set(registry.tasks)
        self._lock = threading.Lock()

    def has_task(self, name: str) -> bool:
        with self._lock:
            if name in self._not_added:
                self._not_added.remove(name)
                self._add_task(name)
        return super().has_task(name)

    def _add_task(self, name: str) -> None:
        try:
            spec = restore({"task": name, "splits": _SPLITS}, name, self._registry)
            engines = TaskEngine.all_in(spec)
        except SpecError:  # a parameter has no default
            return
        self.add([engine for engine in engines if engine.task.rules])
