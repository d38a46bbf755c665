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
from alchemy_core.lab.settings.schedule import Schedule
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.spec import records_document
from alchemy_core.utils.plain_data import fingerprint

RECORD = "run.json"
FORMAT = RUN_VERSION
BEFORE_COOLING = "before-cooling"
"""A folder inside that of a stage which did not meet `until`. It has the state from which more steps go on."""

RunRecord: TypeAlias = dict[str, Any]
"""What `run.json` holds."""
Identity: TypeAlias = Mapping[str, Any]
"""The part of a record that decides the weights."""

_INDEXED = ("model", "training", "seed", "records")
_DEFAULTS = {"model": ModelSettings().stored(), "training": Stage(origin=()).stored()}
_LIMITS = ("steps", "epochs")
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
    differing = differing_settings(record, identity)
    if "training" not in differing and not _ends_alike(folder, record, data):
        differing.append("its number of steps")

    recorded = set(record.get("watched", ()))
    wanted = set(data.watched)
    suffices = wanted <= recorded if is_finished(folder) else wanted == recorded
    if not suffices:
        differing.append("its curves, checkpoints or trackers")
    return differing


def differing_settings(record: RunRecord, identity: Identity) -> list[str]:
    """The entries in which two identities differ. With `until`, the most steps are not compared."""
    names = dict.fromkeys([*identity, *record.get("decided_by", ())])
    return [name for name in names if _comparable(record, name) != _comparable(identity, name)]


def _ends_alike(folder: Path, record: RunRecord, data: StageData) -> bool:
    """Whether a stored stage with the same settings stops where this one would, though `steps` may differ."""
    if "until" in data.stage.keys:  # the objective's own, which leaves the limits their usual meaning
        return all(record["training"].get(name) == getattr(data.stage, name) for name in _LIMITS)
    if not data.stage.until or record["most_steps"] == data.steps:
        return True
    learned_at = record.get("steps_to_learn")
    if learned_at is None or not is_finished(folder):
        return False
    return bool(learned_at <= Schedule(data.stage, data.steps).deadline)


def is_shorter_run(record: RunRecord, identity: Identity, data: StageData) -> bool:
    """Whether a stored stage is this one with fewer steps, and has not met `until`, so that this one can go on."""
    if not data.stage.until or differing_settings(record, identity):
        return False
    is_watched_alike = set(record["watched"]) == set(data.watched)
    return is_watched_alike and record["most_steps"] < data.steps and record.get("steps_to_learn") is None


def _comparable(identity: Identity, name: str) -> Any:
    """One entry of an identity, without the settings that have their default.

    So a stage that was stored before a key existed equals one that leaves that key alone.
    """
    value = identity.get(name)
    if name not in _DEFAULTS:
        return value
    defaults = _DEFAULTS[name]
    settings = {key: setting for key, setting in identity[name].items() if setting not in (None, defaults.get(key))}
    if "until" in settings:
        return {key: setting for key, setting in settings.items() if key not in _LIMITS}
    return settings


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

    def shorter_run(self, data: StageData, identity: Identity) -> Path | None:
        """The folder of the longest run that this stage can go on from, if there is one."""
        most_steps = {}
        for folder, record in self._stored[_index(identity)]:
            if is_shorter_run(record, identity, data):
                most_steps[folder] = record["most_steps"]
        return max(most_steps, key=most_steps.__getitem__, default=None)


def _index(identity: Identity) -> str:
    """A hash of the main settings, so that a stage need not be compared with thousands."""
    return fingerprint([_comparable(identity, name) for name in _INDEXED])
