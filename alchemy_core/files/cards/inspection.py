"""The checks that a folder must pass before it gets a card."""

from pathlib import Path

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.cards.configs import Configs, configs_of, files_with_manifests
from alchemy_core.files.cards.dates import refuse_dates
from alchemy_core.files.cards.readme import CARD_NAME, is_our_card
from alchemy_core.files.folders import name_fault, shard_faults
from alchemy_core.files.split_conflicts import conflict_faults


def list_for_card(folder: Path) -> Configs:
    """The record files of a folder by config and split, ready for `write_card`.

    It refuses a folder that a card would misdescribe, or whose README is its owner's. Whether the records of a file are
    right is left to the caller: they may have changed where a file's digest is not that of its manifest.
    """
    card = folder / CARD_NAME
    if card.exists() and not is_our_card(card):
        raise AlchemyError(f"{card} is your own text; move it away first")
    if not folder.is_dir():
        raise AlchemyError(f"{folder}: no such folder")

    manifests = files_with_manifests(folder)
    if not manifests:
        raise AlchemyError(f"{folder}: the folder has no record files")
    for _, message in (*shard_faults(manifests), *conflict_faults(manifests)):
        raise DataError(message)

    configs = configs_of(folder, manifests)
    for path, manifest in manifests.items():
        fault = name_fault(path, manifest) if manifest else None
        if fault:
            raise DataError(fault.describe(path))
        refuse_dates(path)
    return configs
