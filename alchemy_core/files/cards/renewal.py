"""Keeping a folder's card true while files are written into it. With an old card, `datasets` loads its cached rows."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.cards.configs import configs_of, files_with_manifests, places
from alchemy_core.files.cards.readme import CARD_NAME, CHECKSUM, check_card, is_ours, write_card
from alchemy_core.files.folders import shard_faults
from alchemy_core.files.formats import format_of
from alchemy_core.files.names import shard_pattern
from alchemy_core.utils.runtime import log

DATES_ADVICE = "write the records as Parquet"


@contextmanager
def renewing_cards(outputs: Mapping[Path, str | None]) -> Iterator[None]:
    """Renew the cards above these files once they are written. Each file comes with the split that it will hold.

    What a card could not list is refused before anything is written, as far as names can tell.
    """
    carded = _under_cards(outputs)
    for folder, files in carded.items():
        with _explaining(f"nothing was written, since the dataset card {folder / CARD_NAME} could not be renewed"):
            check_card(folder / CARD_NAME)
            present = files_with_manifests(folder)
            places(folder, {path: manifest.split if manifest else None for path, manifest in present.items()} | files)
    yield
    for folder, files in carded.items():
        with _explaining(f"the files were written, but the dataset card {folder / CARD_NAME} is out of date"):
            _renew(folder, list(files))


def _under_cards(outputs: Mapping[Path, str | None]) -> dict[Path, dict[Path, str | None]]:
    """For each folder with a card of ours, those of these files that lie in it, at any depth."""
    planned = {Path(os.path.normpath(path.absolute())): split for path, split in outputs.items() if format_of(path)}
    carded = {}
    for folder in sorted({folder for path in planned for folder in path.parents}):
        shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        if _has_our_card(shown):
            inside = [path for path in planned if path.is_relative_to(folder)]
            carded[shown] = {shown / path.relative_to(folder): planned[path] for path in inside}
    return carded


def _has_our_card(folder: Path) -> bool:
    card = folder / CARD_NAME
    if not (os.access(card, os.R_OK) and card.is_file()):
        return False
    if not is_ours(card) and f"description: {CHECKSUM}".encode() in card.read_bytes():
        log.warning(
            "%s is yours, so it is not renewed; change its checksums, or `datasets` will load its cached rows", card
        )
    return is_ours(card)


@contextmanager
def _explaining(consequence: str) -> Iterator[None]:
    try:
        yield
    except AlchemyError as error:
        raise type(error)(f"{consequence}: {error}") from None


def _renew(folder: Path, written: list[Path]) -> None:
    """A set of shards is listed once it is whole, by the job that writes its last one."""
    from alchemy_core.files.cards.dates import refuse_dates  # Arrow is slow to import

    manifests = files_with_manifests(folder)
    unfinished = {pattern for pattern, _ in shard_faults(manifests)}
    if any(shard_pattern(path) in unfinished for path in written):
        log.info("%s will be renewed when all shards are there", folder / CARD_NAME)
        return
    manifests = {path: manifest for path, manifest in manifests.items() if shard_pattern(path) not in unfinished}
    patterns = set(map(shard_pattern, written))
    for path in manifests:
        if shard_pattern(path) in patterns:
            refuse_dates(path, DATES_ADVICE)
    write_card(folder, configs_of(folder, manifests, trust_manifests=True))
    log.info("Renewed the dataset card %s", folder / CARD_NAME)
