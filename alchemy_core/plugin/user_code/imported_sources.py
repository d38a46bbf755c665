"""The sources of the users' modules that this process has imported from `sys.path`.

Python goes on running a module after its file is edited. So a digest has to go by the source as it was.
"""

import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple


class _ImportedSource(NamedTuple):
    spec: ModuleSpec | None
    """Reloading a module gives it a new one."""
    path: Path
    source: bytes


_imported_sources: dict[str, _ImportedSource] = {}


def source_in_use(name: str, path: Path) -> bytes:
    """A module's source as it was when we first saw it imported, or else as its file has it."""
    if name not in sys.modules:
        return path.read_bytes()

    spec = getattr(sys.modules[name], "__spec__", None)
    known = _imported_sources.get(name)
    if known is None or known.spec is not spec:
        _imported_sources[name] = _ImportedSource(spec, path, path.read_bytes())
    return _imported_sources[name].source


def imported_unseen() -> set[str]:
    """The imported modules whose source we have not read. Their files may have changed since their import."""
    return set(sys.modules) - set(_imported_sources)


def edited_since(time: float, module_names: Iterable[str]) -> list[Path]:
    """The files of those of these modules that are plugins or helpers, and have changed since that time."""
    paths = [_imported_sources[name].path for name in module_names if name in _imported_sources]
    return [path for path in paths if path.is_file() and path.stat().st_mtime > time]
