"""Which files a job writes: a target for each dataset, or for each of its shards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.digests import Digest, digest_of
from alchemy_core.files.folders import is_named_like_another_split
from alchemy_core.files.formats import Format, format_of
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.names import ShardName, relative_path, shard_span, stem_and_suffix
from alchemy_core.records import Dataset
from alchemy_core.utils.wording import listing

_MAX_SHARDS = 99_999
_OTHER_FILE_SUFFIXES = (".csv", ".tsv", ".txt")
"""An output that ends in one of these was surely meant as a file, and is not made as a folder."""


@dataclass(frozen=True)
class Target:
    """One file that a job writes: a whole dataset, or one shard of it."""

    dataset: Dataset
    path: Path
    format: Format
    shard: int = 0
    shards: int = 1
    unsharded_path: Path | None = None
    """For a shard, the path that its dataset would have as one file."""

    @property
    def span(self) -> range:
        """The indices of its records in the dataset."""
        return shard_span(self.dataset.size, self.shard, self.shards)

    @property
    def records(self) -> int:
        return self.span.stop - self.span.start  # `len` fails past 2**63

    def as_shard(self, shard: int, shards: int) -> "Target":
        """The target for one shard of this whole dataset."""
        stem, suffix = stem_and_suffix(self.path.name)
        name = ShardName(stem, shard, shards, suffix)
        return replace(self, path=self.path.with_name(str(name)), shard=shard, shards=shards, unsharded_path=self.path)

    def manifest(self, digest: Digest) -> Manifest:
        """The manifest of the file, once it is written."""
        spec = self.dataset.spec
        return Manifest(
            records=self.records,
            bytes=digest.bytes,
            blake3=digest.blake3,
            name=spec.name,
            variant=spec.variant,
            split=self.dataset.split.name,
            shard=self.shard,
            shards=self.shards,
            fingerprint=self.dataset.fingerprint,
            spec=dict(spec.document),
            plugins=spec.plugins(),
        )

    def is_finished(self) -> bool:
        """Whether an earlier job wrote this very file, and it has not changed since."""
        manifest = read_manifest(self.path)
        if manifest is None or not self.path.is_file():
            return False
        is_same_shard = manifest.shard == self.shard and manifest.shards == self.shards
        if manifest.fingerprint != self.dataset.fingerprint or not is_same_shard:
            return False
        return manifest.digest == digest_of(self.path)


def plan(
    datasets: Sequence[Dataset],
    output: Path,
    *,
    one_file: bool = False,
    format: str | None = None,
    shards: int | None = None,
    shard: int | None = None,
) -> list[Target]:
    """The files for these datasets. `output` is a folder, unless it has a known suffix or `one_file` is set."""
    chosen_format = _parse_format(format)
    _check_shard_options(datasets, shards, shard)

    if one_file or format_of(output):
        targets = [_target_for_file(datasets, output, chosen_format)]
    else:
        targets = _targets_in_folder(datasets, output, chosen_format or Format.JSONL)
    _check_names(targets)

    if shards is None:
        return targets
    numbers = range(shards) if shard is None else [shard]
    return [target.as_shard(number, shards) for target in targets for number in numbers]


def _parse_format(name: str | None) -> Format | None:
    if name is None:
        return None
    try:
        return Format(name)
    except ValueError:
        raise AlchemyError(f'unknown format "{name}"; choose from {listing(Format)}') from None


def _check_shard_options(datasets: Sequence[Dataset], shards: int | None, shard: int | None) -> None:
    if shard is not None and not 0 <= shard < (shards or 0):
        raise AlchemyError("--shard counts from 0 to one less than --shards")
    if shards is None:
        return
    most = min([_MAX_SHARDS, *(dataset.size for dataset in datasets)])
    if not 1 <= shards <= most:
        raise AlchemyError(f"--shards must be from 1 to {most:,} here, since no shard may be empty")


def _target_for_file(datasets: Sequence[Dataset], output: Path, format: Format | None) -> Target:
    if len(datasets) > 1:
        names = listing((dataset.name for dataset in datasets), 4)
        raise AlchemyError(
            f"there are {len(datasets)} datasets ({names}) for one output; "
            "name a folder, or pick one with --split or --set"
        )
    if format and format_of(output) not in (None, format):
        raise AlchemyError(f"{output} does not end in .{format}; drop --format, or change the name")
    return Target(datasets[0], output, format or format_of(output) or Format.JSONL)


def _targets_in_folder(datasets: Sequence[Dataset], folder: Path, format: Format) -> list[Target]:
    if not folder.is_dir() and (folder.exists() or folder.suffix in _OTHER_FILE_SUFFIXES):
        suffixes = listing(f".{known}" for known in Format)
        raise AlchemyError(f"{folder} is no folder; a file's name ends in {suffixes}")

    targets = []
    for dataset in datasets:
        relative = relative_path(dataset.spec.name, dataset.spec.variant, dataset.split.name)
        targets.append(Target(dataset, folder / f"{relative}.{format}", format))
    return targets


def _check_names(targets: Sequence[Target]) -> None:
    """Refuse a file that is named like another split, and two files whose names differ at most in case."""
    by_path: dict[str, Dataset] = {}
    for target in targets:
        dataset = target.dataset
        if is_named_like_another_split(target.path, dataset.split.name, dataset.spec.document):
            raise AlchemyError(
                f"{target.path} would hold the split {dataset.split.name}, but is named like another; rename it"
            )

        earlier = by_path.setdefault(str(target.path).casefold(), dataset)
        if earlier is not dataset:
            raise AlchemyError(f"{_label(earlier)} and {_label(dataset)} would both write {target.path}; rename one")


def _label(dataset: Dataset) -> str:
    return f"{dataset.name} of {dataset.spec.source.label}"
