"""The folders that hold trained stages: what each holds, and which one a stage may use."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.files import TEXTS, Source, digest_of
from alchemy_core.lab.models.checkpoints import has_weights
from alchemy_core.lab.models.training_state import has_state
from alchemy_core.lab.planning.runs import Lesson, Run
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.spec import fingerprint, records_document

RECORD = "run.json"
FORMAT = 2

RunRecord: TypeAlias = dict[str, Any]
"""What `run.json` holds."""
Identity: TypeAlias = Mapping[str, Any]
"""The part of a record that decides the weights."""

_INDEXED = ("model", "training", "seed", "records")
_EXAMPLE = 1000
_HARDWARE = ("device", "precision")


@dataclass(frozen=True, eq=False)
class StageJob:
    """One stage of a run, and where it is kept. It holds nothing of other stages, so it is cheap to send."""

    run: Run
    lesson: Lesson
    identity: Identity
    machine: Mapping[str, Any]
    """The part of the identity that tells where it is to be trained."""
    folder: Path
    parent: Path | None
    """The folder of the stage before."""
    labelled_in: tuple[Path, ...] = ()
    """Those of the earlier stages whose labels it mixes in."""

    @property
    def stage(self) -> Stage:
        return self.lesson.stage

    @property
    def seed(self) -> int:
        return self.run.seed

    @property
    def key(self) -> str:
        """That of the stored stage which stands for this one, if there is one."""
        record = read_record(self.folder)
        is_same = record and not self.differences(record)
        return str(record["key"]) if record and is_same else key_of(self.identity, self.lesson.watched)

    def differences(self, record: RunRecord) -> list[str]:
        return differences(self.folder, record, self.identity, self.lesson)

    def refuse_other_contents(self) -> None:
        """Only a run that has left nothing of value may be replaced."""
        folder = self.folder
        if folder.is_file():
            raise AlchemyError(f"{folder} is a file; name a folder")
        record = read_record(folder)
        if not record and any(folder.glob("[!.]*")):
            raise AlchemyError(f"{folder} holds other files; choose another --output")
        if record and (record["finished"] or has_state(folder)) and (changed := self.differences(record)):
            mend = "remove it, or choose another --output"
            raise AlchemyError(f"{folder} holds another run (it differs in {', '.join(changed)}); {mend}")


def described(source: Source) -> dict[str, Any]:
    """What a record says of its data. `spec` and `split` give the same records again."""
    spec = source.spec
    split = source.split
    (first,) = source.records.table(range(1), TEXTS).to_pylist()
    return {
        "spec": records_document(spec.document),
        "split": split.name if split else None,
        "files": {str(path.absolute()): digest_of(path).blake3 for path in source.files},
        "plugins": spec.plugins(*filter(None, [split])),
        "records": source.records.size,
        "example": {name: text[:_EXAMPLE] for name, text in first.items()},
    }


def read_record(folder: Path) -> RunRecord | None:
    if not (folder / RECORD).exists():
        return None
    try:
        record: RunRecord = json.loads((folder / RECORD).read_bytes())
        if all(key in record for key in ("key", "finished", *_INDEXED)):
            return record
    except (ValueError, TypeError):
        pass
    raise AlchemyError(f"{folder / RECORD} is damaged; remove the folder to train again")


def is_finished(folder: Path) -> bool:
    record = read_record(folder)
    return bool(record and record["finished"] and has_weights(folder))


def key_of(identity: Identity, watched: Sequence[str]) -> str:
    return fingerprint(identity, watched)


def differences(folder: Path, record: RunRecord, identity: Identity, lesson: Lesson) -> list[str]:
    """The names of whatever keeps a stored stage from standing for this one."""
    names = dict.fromkeys([*identity, *record.get("decided_by", ())])
    differing = [name for name in names if record.get(name) != identity.get(name)]
    if record.get("version") == 1:
        differing = _by_first_format(folder, record, identity, differing)
    if "symbols" in differing and _did_without_rare_symbols(folder, record, lesson):
        differing.remove("symbols")
    has = set(record.get("watched", ()))
    wants = set(lesson.watched)
    if not (wants <= has if is_finished(folder) else wants == has):
        differing.append("its curves, checkpoints or trackers")
    return differing


def _did_without_rare_symbols(folder: Path, record: RunRecord, lesson: Lesson) -> bool:
    """Release 0.1.0 took the vocabulary from a sample of the records. A stage that finished never met another word."""
    if record.get("versions", {}).get("alchemy") != "0.1.0" or not is_finished(folder):
        return False
    return set(record["symbols"] or ()) == set(lesson.symbols) - lesson.rare_symbols


def _by_first_format(folder: Path, record: RunRecord, identity: Identity, differing: list[str]) -> list[str]:
    """Format 1 gave the hardware only once finished, and knew a pretrained folder by its weights alone."""
    if not record["finished"]:
        differing = [name for name in differing if name not in _HARDWARE]
    elif record["device"] != "cpu" and "device" not in identity:
        differing = [*differing, "device"]
    pretrained = identity["model"].get("pretrained")
    has_same_weights = pretrained and record["starts_from"] == identity["starts_from"][:-1]
    if has_same_weights and _still_agrees(folder, Path(pretrained)):
        differing = [name for name in differing if name != "starts_from"]
    return differing


def _still_agrees(folder: Path, pretrained: Path) -> bool:
    """Whether a run's config and tokenizer are still those of the folder that it started from."""
    for name in ("config.json", "tokenizer.json"):
        if (folder / name).exists() and (pretrained / name).exists():
            then, now = (json.loads((place / name).read_bytes()) for place in (folder, pretrained))
            compared = (then.keys() & now.keys()) - {"transformers_version", "dtype", "torch_dtype"}
            if any(then[key] != now[key] for key in compared):
                return False
    return True


class Store:
    """A folder of stages, each in a folder that is named by its key."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, list[tuple[Path, RunRecord]]] = defaultdict(list)
        for path in sorted(folder.glob(f"*/{RECORD}")):
            with suppress(AlchemyError):  # a damaged record is an error only for the stage that needs its folder
                if record := read_record(path.parent):
                    self._stored[_index(record)].append((path.parent, record))

    def folder_for(self, lesson: Lesson, identity: Identity) -> Path:
        """Where this stage is finished, or else where it was interrupted, or else where it is to go."""
        exact = self._folder / key_of(identity, lesson.watched)
        stored = self._stored[_index(identity)]
        usable = [folder for folder, record in stored if not differences(folder, record, identity, lesson)]
        return min(usable, key=lambda folder: (not is_finished(folder), folder != exact), default=exact)


def _index(identity: Identity) -> str:
    return fingerprint([identity[name] for name in _INDEXED])
