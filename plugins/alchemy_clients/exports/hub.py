"""A dataset card for a folder whose files have been checked."""

from contextlib import suppress
from pathlib import Path

from alchemy_core.check import validate
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.evaluate import warn_of_undetermined
from alchemy_core.files import (
    CARD_NAME,
    DATES_ADVICE,
    ListedFile,
    configs_of,
    conflict_faults,
    files_with_manifests,
    is_ours,
    misnaming,
    open_source,
    refuse_dates,
    shard_faults,
    write_card,
)
from alchemy_core.plugin import Plugins
from alchemy_core.spec import Loader


def export_card(folder: Path, plugins: Plugins = ()) -> dict[str, list[str]]:
    """Write `README.md`, and return the splits of each config."""
    card = folder / CARD_NAME
    if card.exists() and not is_ours(card):
        raise AlchemyError(f"{card} is your own text; move it away first")
    if not folder.is_dir():
        raise AlchemyError(f"{folder}: no such folder")
    manifests = files_with_manifests(folder)
    if not manifests:
        raise AlchemyError(f"{folder}: the folder has no record files")
    for _, fault in (*shard_faults(manifests), *conflict_faults(manifests)):
        raise DataError(fault)
    configs = configs_of(folder, manifests)
    for splits in configs.values():
        for files in splits.values():
            for file in files:
                _check_file(folder / file.path, file, plugins)
            _check_prompts(folder / files[0].path, files[0], plugins)
    write_card(folder, configs)
    return {config: list(splits) for config, splits in configs.items()}


def _check_file(path: Path, file: ListedFile, plugins: Plugins) -> None:
    if file.manifest and (fault := misnaming(path, file.manifest)):
        raise DataError(fault.describe(path))
    if file.manifest and file.digest != file.manifest.digest:
        report = validate(path, plugins=plugins)[0]
        if report.verdict == "unchecked":
            raise AlchemyError(f"{path} has changed since it was written, and cannot be checked: {report.unchecked}")
        if not report.valid:
            raise DataError(f"{path}: its records have changed since it was written; `alchemy validate` says how")
    refuse_dates(path, DATES_ADVICE)


def _check_prompts(path: Path, file: ListedFile, plugins: Plugins) -> None:
    if file.manifest and file.manifest.spec:
        with suppress(SpecError):  # the card needs no plugin
            source = open_source([path], Loader(plugins=plugins))
            warn_of_undetermined(source.rulebook, next(source.tables()))
