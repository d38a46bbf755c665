"""The record files of a folder, and whether its sets of shards and of splits are whole."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.names import SHARD_NAME
from alchemy_core.files.write import format_of
from alchemy_core.runtime import log
from alchemy_core.wording import listing

CARD_MARK = (
    "<!-- Written by `alchemy export hub`, which replaces this file. Remove this line to protect your edits. -->"
)
MIXED_SPLITS = "the splits of this folder come from different specs, so they may overlap; audit them"


def record_files(folder: Path) -> list[Path]:
    """Those at any depth that are not hidden. A `.json` file is more often settings, so it needs a manifest."""
    files = (path for path in sorted(folder.rglob("*")) if format_of(path) and not path.is_dir())
    visible = (file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts))
    return [file for file in visible if file.suffix != ".json" or read_manifest(file)]


def shard_faults(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """The shards of a dataset must all be there, and all of one job."""
    sets: dict[Path, list[tuple[int, int, Path]]] = defaultdict(list)
    for path in files:
        if name := SHARD_NAME.fullmatch(path.name):
            whole = path.with_name(f"{name['stem']}-*{name['suffix']}")
            sets[whole].append((int(name["shard"]), int(name["shards"]), path))
    for whole, shards in sets.items():
        try:
            jobs = {manifest.fingerprint for _, _, path in shards if (manifest := read_manifest(path))}
        except DataError:
            continue  # reported with its file
        if len(jobs) > 1 or len({count for _, count, _ in shards}) > 1:
            yield whole, f"{whole}: these shards come from different jobs"
        elif absent := sorted(set(range(shards[0][1])) - {number for number, _, _ in shards}):
            yield whole, f"{whole}: missing shards: {listing(absent)}"


def misnamed_shard(path: Path, manifest: Manifest) -> str | None:
    """How a file's name and its manifest disagree on which shard it is."""
    name = SHARD_NAME.fullmatch(path.name)
    if not name or manifest.made_from or manifest.shards == 1:
        return None
    if (int(name["shard"]), int(name["shards"])) == (manifest.shard, manifest.shards):
        return None
    return f"by its manifest it holds shard {manifest.shard} of {manifest.shards}; was that copied over it?"


def split_notes(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Splits keep apart only if one spec describes them all. Each note goes with the first file of its folder."""
    sets: dict[tuple[Path, str | None], list[tuple[Path, Manifest]]] = defaultdict(list)
    for path in files:
        with suppress(DataError):  # reported with its file
            if (manifest := read_manifest(path)) and manifest.split:
                sets[path.parent, manifest.name].append((path, manifest))
    for members in sets.values():
        first = members[0][0]
        written = [(str(manifest.split), manifest.spec) for _, manifest in members if manifest.spec]
        distinct = {repr(spec): spec for _, spec in written}.values()
        fitting = [spec for spec in distinct if all(_agree(spec, other, split) for split, other in written)]
        if not fitting:
            yield first, MIXED_SPLITS
        elif absent := sorted(_generated(fitting[0]) - {split for split, _ in written}):
            yield first, f"its spec has splits that this folder lacks: {listing(absent)}"


def _agree(spec: Mapping[str, Any], other: Mapping[str, Any], split: str) -> bool:
    return bool(spec["seed"] == other["seed"] and spec["splits"].get(split) == other["splits"][split])


def _generated(spec: Mapping[str, Any]) -> set[str]:
    """The splits that `run` writes."""
    return {name for name, split in spec["splits"].items() if not (isinstance(split, dict) and split.get("files"))}


def warn_of_old_cards(files: Iterable[Path]) -> None:
    """`datasets` tells new rows from those in its cache by the card alone."""
    for folder in sorted({folder for file in files for folder in file.parents[:3]}):
        card = folder / "README.md"
        if card.is_file() and os.access(card, os.R_OK) and CARD_MARK.encode() in card.read_bytes():
            log.warning("%s describes the earlier files, so `datasets` may load those; run `alchemy export hub`", card)


def warn_of_mixed_splits(folders: Iterable[Path]) -> None:
    """A split that was renamed or dropped in the spec stays behind in its folder."""
    for folder in sorted(set(folders)):
        files = (path for path in sorted(folder.glob("[!.]*")) if format_of(path))
        firsts = (path for path in files if not (name := SHARD_NAME.fullmatch(path.name)) or int(name["shard"]) == 0)
        if any(note == MIXED_SPLITS for _, note in split_notes(firsts)):
            log.warning("%s: %s, or remove the old ones", folder, MIXED_SPLITS)
