"""Setting an experiment's results aside in `earlier/`, before other ones take their place."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from alchemy_core.lab.results.outcomes import plain
from alchemy_core.lab.results.provenance import FOLDER, RESOLVED, Provenance
from alchemy_core.spec import flattened
from alchemy_core.utils.wording import listing, quote


def set_aside(folder: Path, outputs: Sequence[Path], provenance: Provenance, results: bytes) -> list[str]:
    """Move `outputs` if they are of other settings, or if `results.csv` is not `results`. Returns a note if so."""
    before = _record_in(folder)
    table = folder / "results.csv"
    changes = list(_changes(before, provenance.record)) if before else []
    if not outputs or (before and not changes and table.is_file() and table.read_bytes() == results):
        return []
    described = [path for path in (folder / FOLDER).rglob("*") if path.is_file()] if before else []
    target = next(path for number in count(1) if not (path := folder / "earlier" / str(number)).exists())
    target.parent.mkdir(exist_ok=True)
    # All is copied before anything goes, so that a kill leaves one whole set.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as aside:
        for path in (*outputs, *described):
            copy = Path(aside, "copy", path.relative_to(folder))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
        Path(aside, "copy").rename(target)
    with suppress(OSError):  # not every file system has links
        (target / "runs").symlink_to(Path("..", "..", "runs"), target_is_directory=True)
    outdated = {*before.get("copies", ()), str(before.get("spec_file"))} - provenance.files.keys()
    for path in (*outputs, *(path for path in described if path.relative_to(folder / FOLDER).as_posix() in outdated)):
        path.unlink()
    reason = f"changed: {listing(changes)}" if changes else "the settings are the same, but results.csv is not"
    return [f"the results from before are in {target} ({reason if before else 'their settings were not recorded'})"]


def _record_in(folder: Path) -> dict[str, Any]:
    """Empty where it is missing or damaged."""
    with suppress(OSError, ValueError):
        record = json.loads((folder / FOLDER / RESOLVED).read_bytes())
        if isinstance(record, dict) and all(isinstance(record.get(key), dict) for key in ("spec", "copies", "plugins")):
            return record
    return {}


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    then, now = (flattened(record["spec"]) | {"Alchemy": record.get("alchemy")} for record in (before, after))
    for key in then | now:
        if then.get(key) != now.get(key):
            old, new = (
                quote(plain(keys[key]), 60)[1:].removesuffix('"') if key in keys else "unset" for keys in (then, now)
            )
            yield f"{key} from {old} to {new}"
    then, now = (record["copies"] | record["plugins"] for record in (before, after))
    yield from dict.fromkeys(Path(name).name for name in then | now if then.get(name) != now.get(name))
