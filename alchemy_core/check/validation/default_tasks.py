"""The tasks by which a file without any spec is recomputed: each that has rules, with its default parameters."""

import threading
from contextlib import suppress

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Registry
from alchemy_core.records import TaskBook, engines_of
from alchemy_core.spec import restore

_SPLITS = {"with_steps": {}, "without": {"template": {"step": "", "separator": ""}}}
_ADDING = threading.Lock()


class DefaultTasks(TaskBook):
    """Each is opened when a record first names it. Only a record that these defaults write exactly passes."""

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self._registry = registry
        self._tried: set[str] = set()

    def names(self, name: str) -> bool:
        with _ADDING:
            if name in self._registry.tasks and name not in self._tried:
                self._tried.add(name)
                with suppress(SpecError):  # a parameter has no default
                    engines = engines_of(restore({"task": name, "splits": _SPLITS}, name, self._registry))
                    self.add([engine for engine in engines if engine.task.rules])
        return super().names(name)
