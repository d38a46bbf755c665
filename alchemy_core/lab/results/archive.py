"""The folder `earlier/`, where an experiment's results are kept when other ones take their place."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.results.provenance import RESOLVED, Provenance
from alchemy_core.lab.results.provenance_copies import PROVENANCE
from alchemy_core.utils.plain_data import flattened
from alchemy_core.utils.wording import listing, quote


def archive_results(folder: Path, outputs: Sequence[Path], provenance: Provenance, results_csv: bytes) -> str | None:
    """Move the `outputs` in a results folder to `earlier/N`, and return a note that says so.

    They stay if they have the settings of the new `provenance`, and their `results.csv` equals the new one.
    """
    if not outputs:
        return None
    old_record = _read_record(folder)
    reason = _reason_to_archive(folder, old_record, provenance.record, results_csv)
    if reason is None:
        return None

    provenance_files = []
    if old_record:
        provenance_files = [path for path in (folder / PROVENANCE).rglob("*") if path.is_file()]

    # All is copied before anything goes, so that a kill leaves one whole set.
    archive = _copy_to_new_archive(folder, [*outputs, *provenance_files])
    for path in outputs:
        path.unlink()

    outdated = {*old_record.get("copies", ()), str(old_record.get("spec_file"))} - provenance.files.keys()
    for path in provenance_files:
        if path.relative_to(folder / PROVENANCE).as_posix() in outdated:
            path.unlink()
    return f"the results from before are in {archive} ({reason})"


def _read_record(folder: Path) -> dict[str, Any]:
    """The folder's `resolved.json`. It is empty where that is missing or damaged."""
    try:
        record = json.loads((folder / PROVENANCE / RESOLVED).read_bytes())
    except (OSError, ValueError):
        return {}

    if not isinstance(record, dict):
        return {}
    is_whole = all(isinstance(record.get(key), dict) for key in ("spec", "copies", "plugins"))
    return record if is_whole else {}


def _reason_to_archive(
    folder: Path, old_record: Mapping[str, Any], new_record: Mapping[str, Any], results_csv: bytes
) -> str | None:
    if not old_record:
        return "their settings were not recorded"

    changes = _changed_settings(old_record, new_record) + _changed_files(old_record, new_record)
    if changes:
        return f"changed: {listing(changes)}"

    old_results = folder / "results.csv"
    if not old_results.is_file() or old_results.read_bytes() != results_csv:
        return "the settings are the same, but results.csv is not"
    return None


def _changed_settings(old_record: Mapping[str, Any], new_record: Mapping[str, Any]) -> list[str]:
    """A phrase for each key that has changed, as in `seeds from unset to [1, 2]`."""
    old = _settings(old_record)
    new = _settings(new_record)
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return [f"{key} from {_show_setting(old, key)} to {_show_setting(new, key)}" for key in changed]


def _settings(record: Mapping[str, Any]) -> dict[str, Any]:
    settings = flattened(record["spec"])
    settings.pop("description", None)
    return settings | {"Alchemy": record.get("alchemy")}


def _show_setting(settings: Mapping[str, Any], key: str) -> str:
    """A value that is escaped and cut as `quote` does it, but without the quotes."""
    if key not in settings:
        return "unset"
    quoted = quote(as_written(settings[key]), 60)
    return quoted.removeprefix('"').removesuffix('"')


def _changed_files(old_record: Mapping[str, Any], new_record: Mapping[str, Any]) -> list[str]:
    """The names of the data files and plugins whose digests have changed."""
    old = old_record["copies"] | old_record["plugins"]
    new = new_record["copies"] | new_record["plugins"]
    names = [Path(path).name for path in old | new if old.get(path) != new.get(path)]
    return list(dict.fromkeys(names))


def _copy_to_new_archive(folder: Path, paths: Sequence[Path]) -> Path:
    """Copy these files of a results folder to the first free `earlier/N`, which appears only once it is whole."""
    earlier = folder / "earlier"
    earlier.mkdir(exist_ok=True)
    number = 1
    while (earlier / str(number)).exists():
        number += 1
    archive = earlier / str(number)

    with tempfile.TemporaryDirectory(dir=earlier, prefix=".") as hidden:
        unfinished = Path(hidden, "copy")
        for path in paths:
            copy = unfinished / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
        unfinished.rename(archive)

    with suppress(OSError):  # not every file system has links
        (archive / "runs").symlink_to(Path("..", "..", "runs"), target_is_directory=True)
    return archive
