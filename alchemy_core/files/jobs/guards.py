"""What on the disk stops a job before its first byte: other jobs' shards, conflicting splits, or too little space."""

import glob
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import partial_path
from alchemy_core.files.formats import Format, format_of
from alchemy_core.files.jobs.plan import Target
from alchemy_core.files.manifest import read_manifest
from alchemy_core.files.names import ShardName, shard_pattern, stem_and_suffix
from alchemy_core.files.split_conflicts import SplitFile, conflicts, split_files
from alchemy_core.utils.wording import byte_size, plural

_BEST_COMPRESSION = 50
"""No compressed file that we have measured comes near this, so only a hopeless job is refused."""


@contextmanager
def claiming_shards(targets: Sequence[Target]) -> Iterator[None]:
    """Refuse to put shards beside those of another job, whether it has ended or is running.

    Each job leaves a mark before it looks for others, so of two that start together at least one sees the other.
    """
    sharded = {target.unsharded_path: target for target in targets if target.unsharded_path}
    with ExitStack() as stack:
        for path, target in sharded.items():
            job = f"{target.dataset.fingerprint} {target.shards}"
            mark = partial_path(path.with_name(f"{path.name}.job"))
            stack.callback(mark.unlink, missing_ok=True)
            mark.write_text(job)

            _refuse_running_jobs(path, mark.parent, job)
            _refuse_shards_of_other_jobs(path, target)
        yield


def _refuse_running_jobs(unsharded_path: Path, folder: Path, job: str) -> None:
    for mark in folder.glob(f".{glob.escape(unsharded_path.name)}.job.*.partial"):
        with suppress(FileNotFoundError):  # its job has just ended
            if mark.read_text() not in (job, ""):  # the owner of an empty mark has yet to look, and will see ours
                raise AlchemyError(
                    f"another job is writing shards of {unsharded_path} (its spec, plugins or number of shards "
                    f"differ); choose another --output or, if that job was killed, remove {mark}"
                )


def _refuse_shards_of_other_jobs(unsharded_path: Path, target: Target) -> None:
    folder = unsharded_path.parent
    stem, suffix = stem_and_suffix(unsharded_path.name)
    for path in folder.glob(f"{glob.escape(stem)}-?????-of-?????{glob.escape(suffix)}"):
        manifest = read_manifest(path)
        name = ShardName.parse(path.name)
        if name is None:
            continue

        has_other_records = manifest is not None and manifest.fingerprint != target.dataset.fingerprint
        if name.shards != target.shards or has_other_records:
            raise AlchemyError(
                f"{path} is a shard of another job (its spec, plugins or number of shards differ); "
                f"remove {folder / stem}-*-of-*{suffix}, or choose another --output"
            )


def refuse_conflicting_splits(targets: Sequence[Target]) -> None:
    """Refuse to write a split beside an earlier one from which it would not be kept apart."""
    planned = _planned_splits(targets)
    replaced = {target.path for target in targets}

    staying = {}  # one shard stands for all of its set
    for folder in {file.path.parent for file in planned}:
        for path in sorted(folder.glob("[!.]*")):
            if format_of(path) and path not in replaced:
                staying[shard_pattern(path)] = path

    for conflict in conflicts([*split_files(staying.values()), *planned]):
        old = conflict.first
        new = conflict.second
        if new in planned and old not in planned:
            raise AlchemyError(
                f"{new.path} could share problems with {old.path}, which was written with other settings "
                f"({conflict.changes}). Write all splits in one run, remove {old.path}, or choose another --output. "
                f"To change only this split, set its own key: --set splits.{new.split}.KEY=VALUE"
            )


def _planned_splits(targets: Sequence[Target]) -> list[SplitFile]:
    """One file of each dataset that is a named split."""
    one_for_each_dataset = {target.unsharded_path or target.path: target for target in targets}
    planned = []
    for target in one_for_each_dataset.values():
        if target.dataset.split.name:
            as_in_a_manifest = json.loads(json.dumps(target.dataset.spec.document))
            planned.append(SplitFile(target.path, target.dataset.split.name, as_in_a_manifest))
    return planned


def check_disk_space(targets: Sequence[Target]) -> None:
    """Refuse files that cannot fit on their disk."""
    if not targets:
        return

    needed = sum(_least_bytes(target) for target in targets)
    folder = next(parent for parent in targets[0].path.resolve().parents if parent.exists())
    free = shutil.disk_usage(folder).free
    if needed > free:
        records = sum(target.records for target in targets)
        raise AlchemyError(
            f"{plural(records, 'record')} need {byte_size(needed)}, but {folder} has "
            f"{byte_size(free)} free; sample them (size in a spec, --downsample-to), or choose another disk"
        )


def _least_bytes(target: Target) -> int:
    uncompressed = target.dataset.estimated_bytes * target.records // target.dataset.size
    if target.format is Format.JSONL:
        return uncompressed
    return uncompressed // _BEST_COMPRESSION
