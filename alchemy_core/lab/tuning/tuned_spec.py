"""The spec that tuning writes: the user's own, with its overrides and the winning settings."""

import os
from collections.abc import Mapping
from os.path import expanduser
from pathlib import Path
from typing import Any

from alchemy_core.files import write_text
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.lab.tuning.ladder import Settings
from alchemy_core.lab.tuning.spec_text import edited_text, fresh_text
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, Spec, SpecLike, find_spec, overridden

_PATH_KEYS = {"file", "files"}
_LENGTHS = {"steps", "epochs"}
_NOT_INHERITED = {"until", "patience"}


def write_tuned_spec(spec: SpecLike, loader: Loader, variants: list[Spec], settings: Settings, output: Path) -> None:
    """Write a spec with these settings. Its relative paths lead to the same files from the new place."""
    written = overridden(spec, loader.overrides, loader.registry)
    for dotted, value in (settings | _kept_for_finetune(written.document, settings)).items():
        written.set(dotted, value, "tune")
    document = _Mover(variants, written.places.folder, output.resolve().parent).moved(written.document)

    text = None
    if not isinstance(spec, Mapping):
        text = edited_text(find_spec(spec).read_text(encoding="utf-8-sig"), document)
        if text is None:
            log.warning("%s could not be changed in place, so %s lacks its comments and layout", spec, output)
    write_text(output, text or fresh_text(document))


def _kept_for_finetune(document: Mapping[str, Any], settings: Settings) -> Settings:
    """The values that `finetune` has inherited from `training` so far, where these settings would change them."""
    finetune = document.get("finetune")
    if not isinstance(finetune, dict):
        return {}

    training = document.get("training", {})
    kept = {}
    for dotted in settings:
        section, _, name = dotted.partition(".")
        own_names = _LENGTHS if name in _LENGTHS else {name}
        if section != "training" or name in _NOT_INHERITED or own_names & finetune.keys():
            continue
        if name == "steps" and "epochs" in training:
            name = "epochs"
        kept[f"finetune.{name}"] = training.get(name, getattr(Stage, name))
    return kept


class _Mover:
    """Rewrites the relative paths of a spec for another folder."""

    def __init__(self, variants: list[Spec], old_folder: Path, new_folder: Path) -> None:
        self._old_folder = old_folder
        self._new_folder = new_folder
        self._files_read: set[Path] = set()
        for variant in variants:
            for split in variant.splits.values():
                self._files_read.update(path for path in (*split.files, *split.origins) if isinstance(path, Path))

    def moved(self, value: Any, keys: frozenset[str] = frozenset()) -> Any:
        """A part of the spec, with the new paths. `keys` are those that it lies below."""
        if isinstance(value, dict):
            return {key: self.moved(item, keys.union(key.split("."))) for key, item in value.items()}
        if isinstance(value, list):
            return [self.moved(item, keys) for item in value]
        return self._new_path(value) if keys & _PATH_KEYS else value

    def _new_path(self, written: str) -> str:
        if Path(expanduser(written)).is_absolute():  # noqa: PTH111
            return written

        path = (self._old_folder / written).absolute()
        if path not in self._files_read and Path(written).absolute() in self._files_read:
            path = Path(written).absolute()  # after --set, `elements.file` is relative to the working folder
        if not path.is_file() or path.resolve() == (self._new_folder / written).resolve():
            return written
        return Path(os.path.relpath(path.parent.resolve() / path.name, self._new_folder)).as_posix()
