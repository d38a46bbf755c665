"""The record files of a folder: whether they are intact and rightly named, and whether any are missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.digests import digest_of
from alchemy_core.files.faults import Fault
from alchemy_core.files.formats import format_of
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.names import ShardName, dataset_stem, relative_path, safe_name, shard_pattern
from alchemy_core.files.split_conflicts import families, split_files
from alchemy_core.utils.wording import listing


def record_files(folder: Path) -> list[Path]:
    """The record files at any depth of a folder, but for hidden ones.

    A `.json` file is more often settings than records, so it counts only if it has a manifest.
    """
    files = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or not format_of(path) or path.is_dir():
            continue
        if path.suffix != ".json" or read_manifest(path):
            files.append(path)
    return files


def is_intact(path: Path) -> bool:
    """Whether a file is there, with a readable manifest that has its digest."""
    try:
        manifest = read_manifest(path)
    except DataError:
        return False
    return manifest is not None and path.is_file() and manifest.digest == digest_of(path)


def shard_faults(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each set of shards that is incomplete or comes from several jobs, as its pattern and a message."""
    sets: dict[Path, dict[Path, ShardName]] = defaultdict(dict)
    for path in files:
        if name := ShardName.parse(path.name):
            sets[shard_pattern(path)][path] = name

    for pattern, shards in sets.items():
        if fault := _fault_of_shards(shards):
            yield pattern, f"{pattern}: {fault}"


def _fault_of_shards(shards: Mapping[Path, ShardName]) -> str | None:
    try:
        manifests = [read_manifest(path) for path in shards]
    except DataError:
        return None  # a damaged manifest is reported with its file

    jobs = {manifest.fingerprint for manifest in manifests if manifest}
    counts = {name.shards for name in shards.values()}
    if len(jobs) > 1 or len(counts) > 1:
        return "these shards come from different jobs"

    present = {name.shard for name in shards.values()}
    if absent := [number for number in range(counts.pop()) if number not in present]:
        return f"missing shards: {listing(absent)}"
    return None


def name_fault(path: Path, manifest: Manifest) -> Fault | None:
    """How a file's name contradicts its manifest, if it does.

    No other check would notice, since a file that was moved together with its manifest is right in all else.
    """
    if _is_named_like_another_shard(path, manifest):
        found = f"by its manifest it holds shard {manifest.shard} of {manifest.shards}; was that copied over it?"
        return Fault("wrong shard", found=found)

    if manifest.spec and is_named_like_another_split(path, manifest.split, manifest.spec):
        found = f"by its manifest it holds the split {manifest.split}; rename it, or write the splits again"
        return Fault("wrong name", found=found)

    for other in _expected_paths(path, manifest):
        with suppress(DataError):  # a damaged manifest is reported with its file
            other_manifest = read_manifest(other)
            if other_manifest and path.absolute() in _expected_paths(other, other_manifest):
                return Fault("wrong name", found=f"by their manifests, it has swapped names with {other}")
    return None


def _is_named_like_another_shard(path: Path, manifest: Manifest) -> bool:
    name = ShardName.parse(path.name)
    if name is None or manifest.made_from or manifest.shards == 1:
        return False
    return name.shard != manifest.shard or name.shards != manifest.shards


def is_named_like_another_split(path: Path, split: str | None, spec: Mapping[str, Any]) -> bool:
    """Whether a file of this split has the name of another split of its resolved spec."""
    if split is None:
        return False
    others = [safe_name(name) for name in spec.get("splits", ()) if name != split]
    return dataset_stem(path.name) in others


def _expected_paths(path: Path, manifest: Manifest) -> list[Path]:
    """The other paths at which `run` could have put this file.

    It writes `NAME/VARIANT/SPLIT`, and the file may have moved within the last of these, the last two, or all three.
    """
    if not manifest.name:
        return []

    *folders, stem = relative_path(manifest.name, manifest.variant, manifest.split).parts
    ending = path.name.removeprefix(dataset_stem(path.name))
    parts = [*folders, stem + ending]

    path = path.absolute()
    parents = path.parents[: len(parts)]
    expected = [parent.joinpath(*parts[-count:]) for count, parent in enumerate(parents, 1)]
    return [other for other in expected if other != path]


def absent_splits(files: Iterable[Path]) -> Iterator[tuple[Path, list[str]]]:
    """For each family of files that lacks some splits of its spec: its first file, and those splits."""
    for family in families(split_files(files)):
        written = {file.split for file in family}
        in_every_spec = set.intersection(*(_computed_splits(file.spec) for file in family))
        if absent := sorted(in_every_spec - written):
            yield family[0].path, absent


def _computed_splits(spec: Mapping[str, Any]) -> set[str]:
    """The splits that `run` writes, which are those that name no files."""
    return {name for name, split in spec["splits"].items() if not (isinstance(split, dict) and split.get("files"))}
