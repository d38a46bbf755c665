"""The folders that hold trained stages: what each holds, and which one a stage may use."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.files import RUN_VERSION, TEXT_FIELDS, Source, digest_of, migrate_run
from alchemy_core.lab.models.checkpoints import has_weights
from alchemy_core.lab.planning.runs import StageData
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.spec import records_document
from alchemy_core.utils.plain_data import fingerprint

RECORD = "run.json"
FORMAT = RUN_VERSION

RunRecord: TypeAlias = dict[str, Any]
"""What `run.json` holds."""
Identity: TypeAlias = Mapping[str, Any]
"""The part of a record that decides the weights."""

_INDEXED = ("model", "training", "seed", "records")
_DEFAULTS = {"model": ModelSettings().stored(), "training": Stage(origin=()).stored()}
_LONGEST_EXAMPLE = 1000


def described(source: Source) -> dict[str, Any]:
    """What `run.json` says of its data. `spec` and `split` give the same records again."""
    spec = source.spec
    split = source.split
    (first,) = source.records.table(range(1), TEXT_FIELDS).to_pylist()
    return {
        "spec": records_document(spec.document),
        "split": split.name if split else None,
        "files": {str(path.absolute()): digest_of(path).blake3 for path in source.files},
        "plugins": spec.plugins(split) if split else spec.plugins(),
        "records": source.records.size,
        "example": {name: text[:_LONGEST_EXAMPLE] for name, text in first.items()},
    }


def read_record(folder: Path) -> RunRecord | None:
    """The `run.json` of a folder in today's format, if it has one."""
    path = folder / RECORD
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not _is_whole(record):
        raise AlchemyError(f"{path} is damaged; remove the folder to train again")
    return migrate_run(record)


def _is_whole(record: Any) -> bool:
    if not isinstance(record, dict) or not record.keys() >= {"key", "finished", *_INDEXED}:
        return False
    return all(isinstance(record[name], dict) for name in _DEFAULTS)


def is_finished(folder: Path) -> bool:
    """Whether a folder holds a stage that was trained to its end."""
    record = read_record(folder)
    return bool(record and record["finished"] and has_weights(folder))


def key_of(identity: Identity, watched: Sequence[str]) -> str:
    """The name for the folder of a new stage. A stored one is found by its settings, whatever its name."""
    return fingerprint(identity, watched)


def differences(folder: Path, record: RunRecord, identity: Identity, data: StageData) -> list[str]:
    """The names of whatever keeps a stored stage from standing for this one."""
    names = dict.fromkeys([*identity, *record.get("decided_by", ())])
    differing = [name for name in names if _comparable(record, name) != _comparable(identity, name)]

    recorded = set(record.get("watched", ()))
    wanted = set(data.watched)
    suffices = wanted <= recorded if is_finished(folder) else wanted == recorded
    if not suffices:
        differing.append("its curves, checkpoints or trackers")
    return differing


def _comparable(identity: Identity, name: str) -> Any:
    """One entry of an identity, without the settings that have their default.

    So a stage that was stored before a key existed equals one that leaves that key alone.
    """
    value = identity.get(name)
    if name not in _DEFAULTS:
        return value
    defaults = _DEFAULTS[name]
    return {key: setting for key, setting in identity[name].items() if setting not in (None, defaults.get(key))}


class Store:
    """A folder of stages, each in a folder that is named by its key."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, list[tuple[Path, RunRecord]]] = defaultdict(list)
        for path in sorted(folder.glob(f"*/{RECORD}")):
            with suppress(AlchemyError):  # a damaged record is an error only for the stage that needs its folder
                if record := read_record(path.parent):
                    self._stored[_index(record)].append((path.parent, record))

    def folder_for(self, data: StageData, identity: Identity) -> Path:
        """Where this stage is finished, or else where it was interrupted, or else where it is to go."""
        new = self._folder / key_of(identity, data.watched)
        candidates = self._stored[_index(identity)]
        usable = [folder for folder, record in candidates if not differences(folder, record, identity, data)]

        best = [folder for folder in usable if is_finished(folder)] or usable
        if not best or new in best:
            return new
        return best[0]


def _index(identity: Identity) -> str:
    """A hash of the main settings, so that a stage need not be compared with thousands."""
    return fingerprint([_comparable(identity, name) for name in _INDEXED])
