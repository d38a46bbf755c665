"""Which files of a folder are checked, and which are passed over."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from alchemy_core.files import MANIFEST_SUFFIX, described_file, format_of
from alchemy_core.spec import SUFFIXES

_SNIFFED_BYTES = 16 << 20
_START_OF_RECORDS = rb'\W*\{[^{]*"instruction"\s*:'


class FolderListing(NamedTuple):
    """The files of a folder, at any depth."""

    path: Path
    to_check: list[Path]
    """Record files and specs, and whatever should be one but cannot be read."""
    passed_over: list[Path]
    errors: list[OSError]
    """One for each folder that could not be listed."""


def list_folder(folder: Path) -> FolderListing:
    """List a folder. Hidden files are left out, and links to folders are not followed."""
    to_check: set[Path] = set()
    others: set[Path] = set()
    errors: list[OSError] = []
    for parent, subfolder_names, file_names in os.walk(folder, onerror=errors.append):
        subfolder_names[:] = [name for name in subfolder_names if not name.startswith(".")]
        subfolders = [Path(parent, name) for name in subfolder_names]
        others.update(filter(Path.is_symlink, subfolders))

        for name in file_names:
            path = Path(parent, name)
            if name.startswith("."):
                if path.suffix == MANIFEST_SUFFIX:  # its file must be there
                    to_check.add(described_file(path))
            elif _should_be_checked(path):
                to_check.add(path)
            else:
                others.add(path)

    passed_over = others - to_check - {folder / "README.md"}
    return FolderListing(folder, sorted(to_check), sorted(passed_over), errors)


def is_spec_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _should_be_checked(path: Path) -> bool:
    has_known_suffix = bool(format_of(path)) or is_spec_file(path)
    if not path.exists():  # a link that leads nowhere; without a suffix, it may have been a folder of records
        return has_known_suffix or not path.suffix
    if not path.is_file():
        return False
    if path.suffix.lower() == ".json":
        return not _is_other_json(path)
    return has_known_suffix


def _is_other_json(path: Path) -> bool:
    """Whether a `.json` file holds JSON that is not records, such as settings. A damaged one may be records."""
    try:
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
        if re.match(_START_OF_RECORDS, start):
            return False
        if len(start) == _SNIFFED_BYTES:
            return start.lstrip().startswith((b"{", b"["))
        text = start.decode("utf-8-sig")
        json.JSONDecoder().raw_decode(text.lstrip())
    except (OSError, ValueError, RecursionError):
        return False
    return True
