"""What there is to check in a folder, and what is passed over."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from alchemy_core.files import MANIFEST_SUFFIX, described_file, format_of
from alchemy_core.spec import SUFFIXES

_SNIFFED_BYTES = 16 << 20
_RECORDS_START = re.compile(rb'\W*\{[^{]*"instruction"\s*:')


@dataclass
class Survey:
    checked: list[Path] = field(default_factory=list)
    """Record files and specs, and whatever should be one but cannot be read."""
    passed_over: list[Path] = field(default_factory=list)
    unreadable_folders: list[OSError] = field(default_factory=list)


def survey(folder: Path) -> Survey:
    """All files at any depth, but for hidden ones. Links to folders are not followed."""
    found = Survey()
    for parent, subfolders, names in os.walk(folder, onerror=found.unreadable_folders.append):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found.passed_over += [path for name in subfolders if (path := Path(parent, name)).is_symlink()]
        for path in (Path(parent, name) for name in names):
            if not path.name.startswith("."):
                (found.checked if _is_checked(path) else found.passed_over).append(path)
            elif path.suffix == MANIFEST_SUFFIX:
                found.checked.append(described_file(path))
    found.checked = sorted(set(found.checked))
    found.passed_over = sorted(set(found.passed_over) - {*found.checked, folder / "README.md"})
    return found


def is_spec_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _is_checked(path: Path) -> bool:
    is_ours = bool(format_of(path)) or is_spec_file(path)
    if not path.exists():  # a link that leads nowhere; without a suffix, it may have been a folder of records
        return is_ours or not path.suffix
    if not path.is_file():
        return False
    return not _is_other_json(path) if path.suffix.lower() == ".json" else is_ours


def _is_other_json(path: Path) -> bool:
    """A `.json` file is more often settings or results than records. One that is no JSON at all is neither."""
    try:
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
        if _RECORDS_START.match(start):
            return False
        if len(start) == _SNIFFED_BYTES:
            return start.lstrip().startswith((b"{", b"["))
        json.JSONDecoder().raw_decode(start.decode("utf-8-sig").lstrip())
    except (OSError, ValueError, RecursionError):
        return False
    return True
