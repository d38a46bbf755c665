"""The record files of a folder, whether they have the right names, and whether any are missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.faults import Fault
from alchemy_core.files.formats import format_of
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.names import SHARD_NAME, dataset_stem, file_name, relative_path, shard_pattern
from alchemy_core.files.split_conflicts import families, split_files
from alchemy_core.utils.wording import listing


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
            sets[shard_pattern(path)].append((int(name["shard"]), int(name["shards"]), path))
    for whole, shards in sets.items():
        try:
            jobs = {manifest.fingerprint for _, _, path in shards if (manifest := read_manifest(path))}
        except DataError:
            continue  # reported with its file
        if len(jobs) > 1 or len({count for _, count, _ in shards}) > 1:
            yield whole, f"{whole}: these shards come from different jobs"
        elif absent := sorted(set(range(shards[0][1])) - {number for number, _, _ in shards}):
            yield whole, f"{whole}: missing shards: {listing(absent)}"


def misnaming(path: Path, manifest: Manifest) -> Fault | None:
    """How a file's name and its manifest disagree. One that was moved with its manifest is right in all else."""
    name = SHARD_NAME.fullmatch(path.name)
    is_shard = name and not manifest.made_from and manifest.shards > 1
    if name and is_shard and (int(name["shard"]), int(name["shards"])) != (manifest.shard, manifest.shards):
        found = f"by its manifest it holds shard {manifest.shard} of {manifest.shards}; was that copied over it?"
        return Fault("wrong shard", found=found)
    if manifest.spec and names_another_split(path, manifest.split, manifest.spec):
        found = f"by its manifest it holds the split {manifest.split}; rename it, or write the splits again"
        return Fault("wrong name", found=found)
    for home in _homes(path, manifest):
        with suppress(DataError):  # reported with its file
            if (theirs := read_manifest(home)) and path.absolute() in _homes(home, theirs):
                return Fault("wrong name", found=f"by their manifests, it has swapped names with {home}")
    return None


def names_another_split(path: Path, split: str | None, spec: Mapping[str, Any]) -> bool:
    """Whether a file of this split is called like another split of its resolved spec."""
    others = (file_name(name) for name in spec.get("splits", ()) if name != split)
    return split is not None and dataset_stem(path.name) in others


def _homes(path: Path, manifest: Manifest) -> list[Path]:
    """The other places where `run` could have put this file: by its last name, its last two, or all three."""
    if not manifest.name:
        return []
    *folders, stem = relative_path(manifest.name, manifest.variant, manifest.split).parts
    parts = [*folders, stem + path.name.removeprefix(dataset_stem(path.name))]
    path = path.absolute()
    homes = (parent.joinpath(*parts[-count:]) for count, parent in enumerate(path.parents[: len(parts)], 1))
    return [home for home in homes if home != path]


def absent_splits(files: Iterable[Path]) -> Iterator[tuple[Path, list[str]]]:
    """The splits that the spec of some files has besides theirs, with the first of those files."""
    for family in families(split_files(files)):
        written = {file.split for file in family}
        in_all_specs = set.intersection(*(_generated(file.spec) for file in family))
        if absent := sorted(in_all_specs - written):
            yield family[0].path, absent


def _generated(spec: Mapping[str, Any]) -> set[str]:
    """The splits that `run` writes."""
    return {name for name, split in spec["splits"].items() if not (isinstance(split, dict) and split.get("files"))}
