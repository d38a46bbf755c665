"""The record files of a folder, as the configs and splits that `datasets` knows."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.files.digests import Digest, digest_of
from alchemy_core.files.folders import record_files
from alchemy_core.files.formats import format_of
from alchemy_core.files.manifest import Manifest, manifest_path, read_manifest
from alchemy_core.files.names import dataset_stem, file_name, shard_pattern


@dataclass(frozen=True)
class ListedFile:
    """A file as a card lists it. Its path is relative to the card's folder."""

    path: Path
    manifest: Manifest | None
    records: int
    digest: Digest
    has_further_fields: bool


Configs: TypeAlias = dict[str, dict[str, list[ListedFile]]]
"""The files of each split of each config."""


def files_with_manifests(folder: Path) -> dict[Path, Manifest | None]:
    """The files of records, without those of predictions and exports."""
    manifests = {path: read_manifest(path) for path in record_files(folder)}
    return {path: manifest for path, manifest in manifests.items() if manifest is None or manifest.holds_records}


def places(folder: Path, splits: Mapping[Path, str | None]) -> dict[Path, tuple[str, str]]:
    """The config and split of each file, given the split that it holds. Refuses names that `datasets` cannot load."""
    if len({format_of(path) == "parquet" for path in splits}) > 1:
        raise AlchemyError(f"{folder}: `datasets` loads one format for a whole folder; keep Parquet and JSONL apart")
    found = {}
    owners: dict[tuple[str, str], Path] = {}
    for path, split in splits.items():
        relative = path.relative_to(folder)
        if re.search(r"[][*?]", str(relative)):
            raise AlchemyError(f"{path}: `datasets` reads brackets, * and ? in a name as patterns; rename it")
        place = found[path] = _place(relative, split)
        owner = shard_pattern(path)
        if owners.setdefault(place, owner) != owner:
            raise AlchemyError(f"{owners[place]} and {owner} would both be {'/'.join(place)}; keep one")
    return found


def _place(relative: Path, split: str | None) -> tuple[str, str]:
    stem = dataset_stem(relative.name)
    if split and stem == file_name(split):
        parts = relative.parent.parts or ("default",)
        split = re.sub(r"\W", "_", split, flags=re.ASCII)
    else:
        parts = (*relative.parent.parts, stem)
        split = "train"
    config = re.sub(r"[<>:/\\|?*]", "_", "-".join(parts))
    return config, "all_" if split.lower() == "all" else split


def configs_of(folder: Path, manifests: Mapping[Path, Manifest | None], *, trust_manifests: bool = False) -> Configs:
    """With `trust_manifests`, a file that has not been touched since its manifest was written is not read."""
    splits = {path: manifest.split if manifest else None for path, manifest in manifests.items()}
    configs: Configs = defaultdict(lambda: defaultdict(list))
    for path, (config, split) in places(folder, splits).items():
        manifest = manifests[path]
        is_trusted = trust_manifests and manifest and _is_untouched(path, manifest)
        digest = manifest.digest if manifest and is_trusted else digest_of(path)
        if manifest and digest == manifest.digest:
            records = manifest.records
            has_further_fields = manifest.has_further_fields
        else:
            records, has_further_fields = _count(path)
        configs[config][split].append(
            ListedFile(path.relative_to(folder), manifest, records, digest, has_further_fields)
        )
    return configs


def _is_untouched(path: Path, manifest: Manifest) -> bool:
    file = path.stat()
    beside = manifest_path(path)
    return file.st_size == manifest.bytes and beside.exists() and file.st_mtime_ns <= beside.stat().st_mtime_ns


def _count(path: Path) -> tuple[int, bool]:
    """Its records, and whether any has further fields."""
    from alchemy_core.files.readers.reader import sound_blocks  # Arrow is slow to import

    blocks = [(len(block.table), block.extra) for block in sound_blocks(path)]
    return sum(count for count, _ in blocks), any(extra for _, extra in blocks)
