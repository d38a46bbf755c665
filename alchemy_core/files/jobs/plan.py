"""Which files a job writes, and every reason to refuse it before the first byte."""

import glob
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import aside
from alchemy_core.files.digests import Digest, digest_of
from alchemy_core.files.folders import names_another_split
from alchemy_core.files.formats import format_of
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.names import SHARD_NAME, relative_path, shard_pattern, shard_span, split_name
from alchemy_core.files.split_conflicts import SplitFile, conflicts, split_files
from alchemy_core.files.writer import FORMATS
from alchemy_core.records import Dataset
from alchemy_core.utils.wording import byte_size, listing, plural

MAX_SHARDS = 99_999
# No compressed file that we have measured comes near this, so only a hopeless job is refused.
_BEST_COMPRESSION = 50


@dataclass(frozen=True)
class Target:
    """One file: a whole dataset, or one shard of it."""

    dataset: Dataset
    path: Path
    format: str
    shard: int = 0
    shards: int = 1
    whole: Path | None = None
    """For a shard, the path that its dataset would have in one file."""

    @property
    def span(self) -> range:
        return shard_span(self.dataset.size, self.shard, self.shards)

    @property
    def records(self) -> int:
        return self.span.stop - self.span.start

    def manifest(self, digest: Digest) -> Manifest:
        spec = self.dataset.spec
        split = self.dataset.split
        return Manifest(
            records=self.records,
            bytes=digest.bytes,
            blake3=digest.blake3,
            name=spec.name,
            variant=spec.variant,
            split=split.name,
            shard=self.shard,
            shards=self.shards,
            fingerprint=self.dataset.fingerprint,
            spec=dict(spec.document),
            plugins=spec.plugins(),
        )

    @property
    def least_bytes(self) -> int:
        as_lines = self.dataset.estimated_bytes * self.records // self.dataset.size
        return as_lines if self.format == "jsonl" else as_lines // _BEST_COMPRESSION

    def is_finished(self) -> bool:
        manifest = read_manifest(self.path)
        if manifest is None or manifest.fingerprint != self.dataset.fingerprint or not self.path.is_file():
            return False
        return (manifest.shard, manifest.shards) == (self.shard, self.shards) and manifest.digest == digest_of(
            self.path
        )


def plan(
    datasets: Sequence[Dataset],
    output: Path,
    *,
    one_file: bool = False,
    format: str | None = None,
    shards: int | None = None,
    shard: int | None = None,
) -> list[Target]:
    """`output` is one file if it has a known suffix or `one_file` is set, and otherwise a folder."""
    if format not in (None, *FORMATS):
        raise AlchemyError(f'unknown format "{format}"; choose from {listing(FORMATS)}')
    if shard is not None and not 0 <= shard < (shards or 0):
        raise AlchemyError("--shard counts from 0 to one less than --shards")
    if shards is not None and not 1 <= shards <= (most := min(MAX_SHARDS, *(dataset.size for dataset in datasets))):
        raise AlchemyError(f"--shards must be from 1 to {most:,} here, since no shard may be empty")
    if one_file or format_of(output):
        if len(datasets) > 1:
            raise AlchemyError(
                f"there are {len(datasets)} datasets ({listing((dataset.name for dataset in datasets), 4)}) "
                "for one output; name a folder, or pick one with --split or --set"
            )
        if format and format_of(output) not in (None, format):
            raise AlchemyError(f"{output} does not end in .{format}; drop --format, or change the name")
        format = format or format_of(output) or "jsonl"
        paths = [output]
    else:
        if (output.exists() or output.suffix in (".csv", ".tsv", ".txt")) and not output.is_dir():
            raise AlchemyError(f"{output} is no folder; a file's name ends in .{', .'.join(FORMATS)}")
        format = format or "jsonl"
        paths = [output / f"{relative_path(d.spec.name, d.spec.variant, d.split.name)}.{format}" for d in datasets]
    owners: dict[str, Dataset] = {}
    for dataset, path in zip(datasets, paths, strict=True):
        if names_another_split(path, dataset.split.name, dataset.spec.document):
            raise AlchemyError(
                f"{path} would hold the split {dataset.split.name}, but is named like another; rename it"
            )
        if (other := owners.setdefault(str(path).casefold(), dataset)) is not dataset:
            first, second = (f"{rival.name} of {rival.spec.source.label}" for rival in (other, dataset))
            raise AlchemyError(f"{first} and {second} would both write {path}; rename one")
    if shards is None:
        return [Target(dataset, path, format) for dataset, path in zip(datasets, paths, strict=True)]
    targets = []
    for dataset, path in zip(datasets, paths, strict=True):
        stem, suffix = split_name(path.name)
        targets += [
            Target(dataset, path.with_name(f"{stem}-{number:05}-of-{shards:05}{suffix}"), format, number, shards, path)
            for number in (range(shards) if shard is None else [shard])
        ]
    return targets


@contextmanager
def claiming_shards(targets: Sequence[Target]) -> Iterator[None]:
    """Refuse to put shards beside those of another job, whether it has ended or is running.

    Each job leaves its mark before it looks for others, so of two that start together at least one sees the other.
    """
    with ExitStack() as stack:
        for whole, target in {target.whole: target for target in targets if target.whole}.items():
            job = f"{target.dataset.fingerprint} {target.shards}"
            mark = aside(whole.with_name(f"{whole.name}.job"))
            stack.callback(mark.unlink, missing_ok=True)
            mark.write_text(job)
            for other in mark.parent.glob(f".{glob.escape(whole.name)}.job.*.partial"):
                with suppress(FileNotFoundError):  # it has just ended
                    if other.read_text() not in (job, ""):  # the owner of an empty mark has yet to look
                        raise AlchemyError(
                            f"another job is writing shards of {whole} (its spec, plugins or number of shards "
                            f"differ); choose another --output or, if that job was killed, remove {other}"
                        )
            _refuse_other_shards(target.dataset, whole, target.shards)
        yield


def _refuse_other_shards(dataset: Dataset, whole: Path, shards: int) -> None:
    folder = whole.parent
    (stem, suffix) = split_name(whole.name)
    for path in folder.glob(f"{glob.escape(stem)}-?????-of-?????{glob.escape(suffix)}"):
        manifest = read_manifest(path)
        name = SHARD_NAME.fullmatch(path.name)
        if name and (int(name["shards"]) != shards or (manifest and manifest.fingerprint != dataset.fingerprint)):
            raise AlchemyError(
                f"{path} is a shard of another job (its spec, plugins or number of shards differ); "
                f"remove {folder / stem}-*-of-*{suffix}, or choose another --output"
            )


def refuse_mixed_splits(targets: Sequence[Target]) -> None:
    """Refuse to write a split beside an earlier one from which it would not be kept apart."""
    planned = [
        SplitFile(target.path, target.dataset.split.name, json.loads(json.dumps(target.dataset.spec.document)))
        for target in _one_for_each_dataset(targets)
        if target.dataset.split.name
    ]
    replaced = {target.path for target in targets}
    folders = {file.path.parent for file in planned}
    beside = (path for folder in folders for path in sorted(folder.glob("[!.]*")))
    kept = {shard_pattern(path): path for path in beside if format_of(path) and path not in replaced}
    for old, new, changes in conflicts([*split_files(kept.values()), *planned]):
        if new in planned and old not in planned:
            raise AlchemyError(
                f"{new.path} could share problems with {old.path}, which was written with other settings ({changes}). "
                f"Write all splits in one run, remove {old.path}, or choose another --output. To change only this "
                f"split, set its own key: --set splits.{new.split}.KEY=VALUE"
            )


def _one_for_each_dataset(targets: Sequence[Target]) -> list[Target]:
    return list({target.whole or target.path: target for target in targets}.values())


def check_space(targets: Sequence[Target]) -> None:
    if not targets:
        return
    needed = sum(target.least_bytes for target in targets)
    records = sum(target.records for target in targets)
    folder = next(parent for parent in targets[0].path.resolve().parents if parent.exists())
    if needed > (free := shutil.disk_usage(folder).free):
        raise AlchemyError(
            f"{plural(records, 'record')} need {byte_size(needed)}, but {folder} has "
            f"{byte_size(free)} free; sample them (size in a spec, --downsample-to), or choose another disk"
        )
