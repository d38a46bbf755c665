"""Keeping a folder's card true while files are written into it. With an old card, `datasets` loads its cached rows."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.cards.configs import configs_of, files_with_manifests, hub_names, splits_held
from alchemy_core.files.cards.front_matter import CHECKSUM_PREFIX
from alchemy_core.files.cards.readme import CARD_NAME, check_card, is_our_card, write_card
from alchemy_core.files.folders import shard_faults
from alchemy_core.files.formats import format_of
from alchemy_core.files.names import shard_pattern
from alchemy_core.runtime import log


@contextmanager
def renewing_cards(outputs: Mapping[Path, str | None]) -> Iterator[None]:
    """Renew the cards above these files once the block has written them. Each comes with the split that it will hold.

    What a card could not list is refused before anything is written, as far as names can tell.
    """
    by_folder = _outputs_by_card_folder(outputs)
    for folder, files in by_folder.items():
        card = folder / CARD_NAME
        with _prefixing_errors(f"nothing was written, since the dataset card {card} could not be renewed"):
            check_card(card)
            present = splits_held(files_with_manifests(folder))
            hub_names(folder, present | files)

    yield

    for folder, files in by_folder.items():
        with _prefixing_errors(f"the files were written, but the dataset card {folder / CARD_NAME} is out of date"):
            _renew(folder, files)


def _outputs_by_card_folder(outputs: Mapping[Path, str | None]) -> dict[Path, dict[Path, str | None]]:
    """For each folder with a card of ours, those of these files that lie in it, at any depth."""
    splits = {Path(os.path.normpath(path.absolute())): split for path, split in outputs.items() if format_of(path)}
    folders = {folder for path in splits for folder in path.parents}

    by_folder = {}
    for folder in sorted(folders):
        shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        if _has_card_to_renew(shown):
            inside = [path for path in splits if path.is_relative_to(folder)]
            by_folder[shown] = {shown / path.relative_to(folder): splits[path] for path in inside}
    return by_folder


def _has_card_to_renew(folder: Path) -> bool:
    """Whether a folder has a card of ours. One that its owner took over gets a warning."""
    card = folder / CARD_NAME
    if not (os.access(card, os.R_OK) and card.is_file()):
        return False
    if is_our_card(card):
        return True

    if f"description: {CHECKSUM_PREFIX}".encode() in card.read_bytes():
        log.warning(
            "%s is yours, so it is not renewed; change its checksums, or `datasets` will load its cached rows", card
        )
    return False


@contextmanager
def _prefixing_errors(consequence: str) -> Iterator[None]:
    try:
        yield
    except AlchemyError as error:
        raise type(error)(f"{consequence}: {error}") from None


def _renew(folder: Path, written: Iterable[Path]) -> None:
    """Write a folder's card again. A set of shards is listed once it is whole, by the job that writes its last one."""
    from alchemy_core.files.cards.dates import refuse_dates  # Arrow is slow to import

    manifests = files_with_manifests(folder)
    written_patterns = {shard_pattern(path) for path in written}
    unfinished_patterns = {pattern for pattern, _ in shard_faults(manifests)}
    if written_patterns & unfinished_patterns:
        log.info("%s will be renewed when all shards are there", folder / CARD_NAME)
        return

    listed = {path: manifest for path, manifest in manifests.items() if shard_pattern(path) not in unfinished_patterns}
    for path in listed:
        if shard_pattern(path) in written_patterns:
            refuse_dates(path)
    write_card(folder, configs_of(folder, listed, trust_manifests=True))
    log.info("Renewed the dataset card %s", folder / CARD_NAME)
