"""A dataset card for a folder whose files have been checked."""

from contextlib import suppress
from pathlib import Path

from alchemy_core.check import validate
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.evaluate import Prompting
from alchemy_core.files import ListedFile, list_for_card, open_source, write_card
from alchemy_core.plugin import Plugins
from alchemy_core.spec import Loader


def export_card(folder: Path, plugins: Plugins = ()) -> dict[str, list[str]]:
    """Write `README.md`, and return the splits of each config."""
    configs = list_for_card(folder)
    for splits in configs.values():
        for files in splits.values():
            for file in files:
                _refuse_changed_records(folder, file, plugins)
            _warn_if_undetermined(folder, files[0], plugins)

    write_card(folder, configs)
    return {config: list(splits) for config, splits in configs.items()}


def _refuse_changed_records(folder: Path, file: ListedFile, plugins: Plugins) -> None:
    """Refuse a file whose records differ from its manifest. Other bytes for the same records do no harm."""
    if not file.manifest or file.digest == file.manifest.digest:
        return
    path = folder / file.path
    report = validate(path, plugins=plugins)[0]
    if report.verdict == "unchecked":
        raise AlchemyError(f"{path} has changed since it was written, and cannot be checked: {report.unchecked}")
    if not report.valid:
        raise DataError(f"{path}: its records have changed since it was written; `alchemy validate` says how")


def _warn_if_undetermined(folder: Path, file: ListedFile, plugins: Plugins) -> None:
    if file.manifest and file.manifest.spec:
        with suppress(SpecError):  # the card needs no plugin
            source = open_source([folder / file.path], Loader(plugins=plugins))
            Prompting(source).warn_if_undetermined(next(source.tables()))
