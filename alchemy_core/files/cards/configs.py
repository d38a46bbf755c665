"""The record files of a folder, sorted into the configs and splits that `datasets` knows."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.files.digests import Digest, digest_of
from alchemy_core.files.folders import record_files
from alchemy_core.files.formats import Format, format_of
from alchemy_core.files.manifest import Manifest, manifest_path, read_manifest
from alchemy_core.files.names import dataset_stem, safe_name, shard_pattern


@dataclass(frozen=True)
class ListedFile:
    """A file as a card lists it. Its path is relative to the card's folder."""

    path: Path
    manifest: Manifest | None
    records: int
    digest: Digest
    has_extra_fields: bool


@dataclass(frozen=True)
class HubName:
    """The config and the split by which `datasets` loads a file."""

    config: str
    split: str


Splits: TypeAlias = dict[str, list[ListedFile]]
"""The files of each split of one config."""
Configs: TypeAlias = dict[str, Splits]


def files_with_manifests(folder: Path) -> dict[Path, Manifest | None]:
    """Each file of records in a folder, with its manifest if it has one. Predictions and exports are left out."""
    manifests = {path: read_manifest(path) for path in record_files(folder)}
    return {path: manifest for path, manifest in manifests.items() if manifest is None or manifest.holds_records}


def splits_held(manifests: Mapping[Path, Manifest | None]) -> dict[Path, str | None]:
    """The split of its spec that each file holds, where its manifest tells."""
    return {path: manifest.split if manifest else None for path, manifest in manifests.items()}


def hub_names(folder: Path, splits: Mapping[Path, str | None]) -> dict[Path, HubName]:
    """The config and split of each file, given the split that it holds. Refuses files that `datasets` cannot load."""
    are_parquet = [format_of(path) is Format.PARQUET for path in splits]
    if any(are_parquet) and not all(are_parquet):
        raise AlchemyError(f"{folder}: `datasets` loads one format for a whole folder; keep Parquet and JSONL apart")

    names = {}
    patterns: dict[HubName, Path] = {}
    for path, split in splits.items():
        relative = path.relative_to(folder)
        if re.search(r"[][*?]", str(relative)):
            raise AlchemyError(f"{path}: `datasets` reads brackets, * and ? in a name as patterns; rename it")

        name = _hub_name(relative, split)
        pattern = shard_pattern(path)
        earlier = patterns.setdefault(name, pattern)
        if earlier != pattern:
            raise AlchemyError(f"{earlier} and {pattern} would both be {name.config}/{name.split}; keep one")
        names[path] = name
    return names


def _hub_name(relative: Path, split: str | None) -> HubName:
    """A file that is named for its split is in the config of its folder. Any other is a config of its own."""
    stem = dataset_stem(relative.name)
    if split and stem == safe_name(split):
        parts = relative.parent.parts or ("default",)
        split = re.sub(r"\W", "_", split, flags=re.ASCII)
    else:
        parts = (*relative.parent.parts, stem)
        split = "train"

    if split.lower() == "all":  # `datasets` keeps this name for the union of the splits
        split = "all_"
    config = re.sub(r"[<>:/\\|?*]", "_", "-".join(parts))
    return HubName(config, split)


def configs_of(folder: Path, manifests: Mapping[Path, Manifest | None], *, trust_manifests: bool = False) -> Configs:
    """List these files of a folder by config and split.

    With `trust_manifests`, a file that has not been touched since its manifest was written is not read.
    """
    configs: Configs = defaultdict(lambda: defaultdict(list))
    for path, name in hub_names(folder, splits_held(manifests)).items():
        manifest = manifests[path]
        is_trusted = trust_manifests and manifest is not None and _is_untouched(path, manifest)
        digest = manifest.digest if manifest and is_trusted else digest_of(path)
        configs[name.config][name.split].append(_list_file(folder, path, manifest, digest))
    return configs


def _is_untouched(path: Path, manifest: Manifest) -> bool:
    file = path.stat()
    beside = manifest_path(path)
    return file.st_size == manifest.bytes and beside.exists() and file.st_mtime_ns <= beside.stat().st_mtime_ns


def _list_file(folder: Path, path: Path, manifest: Manifest | None, digest: Digest) -> ListedFile:
    """Take a file's count from its manifest if that fits its bytes, and otherwise read it."""
    relative = path.relative_to(folder)
    if manifest and digest == manifest.digest:
        return ListedFile(relative, manifest, manifest.records, digest, manifest.has_further_fields)

    from alchemy_core.files.readers.reader import read_valid_blocks  # Arrow is slow to import

    records = 0
    has_extra_fields = False
    for block in read_valid_blocks(path):
        records += len(block.table)
        has_extra_fields |= bool(block.extra)
    return ListedFile(relative, manifest, records, digest, has_extra_fields)
