"""The data files that a plugin module names in `ALCHEMY_FILES`. They count as part of its code."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from alchemy_core.errors import PluginError
from alchemy_core.plugin.origin import Origin


def files_at_import(module: object) -> Mapping[Path, str]:
    """The digest of each of a module's data files, as they were when it was loaded."""
    if not hasattr(module, "ALCHEMY_FILES"):
        return {}
    return _first_digests(module)


def have_changed(module: object) -> bool:
    """Whether any of a module's data files was edited, added or removed since it was loaded."""
    try:
        return _current_digests(module) != files_at_import(module)
    except PluginError:
        return True


def with_data_files(origin: Origin, digests: Mapping[Path, str]) -> Origin:
    """An origin whose digest also covers these data files."""
    if not digests:
        return origin

    text = " ".join([origin.digest or "", *digests.values()])
    return replace(origin, digest=hashlib.sha256(text.encode()).hexdigest()[:16])


def _current_digests(module: object) -> dict[Path, str]:
    digests = {}
    for path in _named_files(module):
        with path.open("rb") as file:
            digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


_first_digests = cache(_current_digests)


def _named_files(module: object) -> list[Path]:
    """`ALCHEMY_FILES` is one path or pattern, or several, relative to the module's folder."""
    patterns = getattr(module, "ALCHEMY_FILES", ())
    if isinstance(patterns, str | Path):
        patterns = [patterns]
    folder = Path(getattr(module, "__file__", None) or "").absolute().parent

    paths = []
    for pattern in patterns:
        paths += _matching_files(folder, pattern)
    return paths


def _matching_files(folder: Path, pattern: str | Path) -> list[Path]:
    target = folder / pattern
    relative_pattern = os.path.relpath(target, folder)  # `glob` refuses an absolute one
    matches = [target] if target.exists() else folder.glob(relative_pattern)
    paths = sorted(path for path in matches if path.is_file())
    if not paths:
        raise PluginError(f"ALCHEMY_FILES names {target}, but there is no such file")
    return paths
