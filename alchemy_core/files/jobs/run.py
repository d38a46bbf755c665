"""The job of `alchemy run`: datasets in, files and their manifests out."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import CancelledError, Executor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import partial_path
from alchemy_core.files.cards.renewal import renewing_cards
from alchemy_core.files.digests import Digest
from alchemy_core.files.formats import STDOUT, Format
from alchemy_core.files.jobs.cluster import open_cluster
from alchemy_core.files.jobs.guards import check_disk_space, claiming_shards, refuse_conflicting_splits
from alchemy_core.files.jobs.plan import Target, plan
from alchemy_core.files.manifest import publish
from alchemy_core.files.writer import EncodedBlock, Written, encode_lines, write_file, write_stream
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.records import Dataset, datasets_of
from alchemy_core.runtime import standard_output, worker_processes
from alchemy_core.spec import MAX_LINE, Loader, Overrides, SpecLike
from alchemy_core.utils import parallel
from alchemy_core.utils.parallel import Progress, no_progress
from alchemy_core.utils.wording import byte_size

_MAX_THREADS = 8
"""Each worker holds a few blocks, and past this many one writer cannot keep up with them."""
_PROCESS_RECORDS = 1_000_000
"""Starting processes pays only from about this many records of a plain-Python primitive."""

# What a record costs with a plugin's source of elements, and with a task, in records of a plain-Python primitive.
_SOURCE_COST = 5
_TASK_COST = 16


def run(
    *specs: SpecLike,
    output: StrPath = "data",
    overrides: Overrides = None,
    plugins: Plugins = (),
    split: str | None = None,
    format: str | None = None,
    shards: int | None = None,
    shard: int | None = None,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> list[Written]:
    """Write the datasets of these specs, as `alchemy run` does, and return what was written.

    `output` is a folder, or one file if it ends in .jsonl, .jsonl.gz or .parquet. With `shards`, each dataset is cut
    into that many files, of which `shard` picks one; shards that are already done are skipped. `cluster` is the address
    of a Dask scheduler.

    >>> [file.records for file in run("F1F2", overrides={"elements.length": 2})]
    [676]
    """
    datasets = _load_datasets(specs, Loader(overrides, plugins), split)
    output = Path(output)
    to_stdout = output == STDOUT
    if to_stdout and (cluster or (shards and shard is None)):
        raise AlchemyError("standard output is one stream; drop --cluster, and drop --shards or pick one --shard")

    targets = plan(datasets, output, one_file=to_stdout, format=format, shards=shards, shard=shard)
    if to_stdout:
        _write_to_standard_output(targets[0], workers, progress)
        return []

    refuse_conflicting_splits(targets)
    splits = {target.path: target.dataset.split.name for target in targets}
    with renewing_cards(splits), claiming_shards(targets):
        return _write_targets(targets, workers, progress, cluster)


def write_dataset(dataset: Dataset, output: Path, workers: int, progress: Progress) -> list[Written]:
    """Write a dataset as one file, whatever its name ends in."""
    targets = plan([dataset], output, one_file=True)
    if output == STDOUT:
        _write_to_standard_output(targets[0], workers, progress)
        return []

    with renewing_cards({output: dataset.split.name}):
        return _write_targets(targets, workers, progress)


def _load_datasets(specs: Sequence[SpecLike], loader: Loader, split: str | None) -> list[Dataset]:
    """The datasets of each distinct spec. The errors of all specs are raised together."""
    datasets = []
    errors = []
    for index, spec in enumerate(specs):
        if spec in specs[:index]:
            continue
        try:
            datasets += datasets_of(loader.variants(spec), [split] if split else ())
        except AlchemyError as error:
            errors.append(error)

    if errors:
        messages = dict.fromkeys(str(error) for error in errors)
        raise type(errors[0])("\n".join(messages))
    return datasets


@dataclass(frozen=True)
class _PartialFile:
    """A target with the hidden path that it is written to."""

    target: Target
    path: Path


def _write_to_standard_output(target: Target, workers: int, progress: Progress) -> None:
    stream = standard_output().buffer
    with _block_pool([target], workers, writers=1) as pool:
        blocks = _blocks(target, pool, workers, lambda count: progress(count, target.records))
        write_stream(stream, blocks, target.format)
    stream.flush()


def _write_targets(
    targets: Sequence[Target], workers: int, progress: Progress, cluster: str | None = None
) -> list[Written]:
    """Write all targets but the shards that are finished already."""
    results = {}
    for target in targets:
        if target.shards > 1 and target.is_finished():
            results[target.path] = Written(target.path, target.records, target.path.stat().st_size, skipped=True)

    remaining = [target for target in targets if target.path not in results]
    check_disk_space(remaining)

    with ExitStack() as stack:
        files = [_PartialFile(target, partial_path(target.path)) for target in remaining]
        for file in files:
            stack.callback(file.path.unlink, missing_ok=True)

        if cluster:
            specs = [target.dataset.spec for target in targets]
            executor = stack.enter_context(open_cluster(cluster, specs, targets[0].path.parent))
            finished = _write_on_cluster(executor, files, progress)
        else:
            finished = _write_here(stack, files, workers, progress)
        results |= {written.path: written for written in _publish_all(finished)}
    return [results[target.path] for target in targets]


def _publish_all(finished: Iterator[tuple[_PartialFile, Digest]]) -> list[Written]:
    """Give files their names: shards one by one, so that a job can resume, and others all together or not at all."""
    written = []
    waiting = []
    for file, digest in finished:
        target = file.target
        written.append(Written(target.path, target.records, digest.bytes))
        manifest = target.manifest(digest)
        if target.shards > 1:
            publish(file.path, target.path, manifest)
        else:
            waiting.append((file, manifest))

    for file, manifest in waiting:
        publish(file.path, file.target.path, manifest)
    return written


def _write_here(
    stack: ExitStack, files: Sequence[_PartialFile], workers: int, progress: Progress
) -> Iterator[tuple[_PartialFile, Digest]]:
    """Write several files at a time on this machine, and give each as it is done. Workers end when `stack` closes."""
    total = sum(file.target.records for file in files)
    stopped = threading.Event()

    def advance(count: int) -> None:
        if stopped.is_set():  # a thread cannot be stopped from outside, so it looks after each block
            raise CancelledError
        progress(count, total)

    writers = max(1, min(workers, len(files), _MAX_THREADS))
    block_pool = stack.enter_context(_block_pool([file.target for file in files], workers, writers))
    file_pool = stack.enter_context(parallel.threads(writers))
    stack.callback(stopped.set)

    work = partial(_write_partial_file, pool=block_pool, workers=math.ceil(workers / writers), advance=advance)
    return parallel.as_done(file_pool, work, files)


def _block_pool(targets: Sequence[Target], workers: int, writers: int) -> AbstractContextManager[Executor | None]:
    """The workers that compute blocks, or None if the threads that write the files are enough.

    NumPy lets threads run side by side, but plain Python needs processes.
    """
    in_python = [target for target in targets if target.dataset.plain_primitives]
    python_cost = sum(target.records * _cost_of_a_record(target.dataset) for target in in_python)
    if workers > 1 and python_cost >= _PROCESS_RECORDS:
        return worker_processes(workers)
    if workers > writers:
        return parallel.threads(min(workers, _MAX_THREADS))
    return nullcontext()


def _cost_of_a_record(dataset: Dataset) -> int:
    if dataset.tasks:
        return _TASK_COST
    if dataset.split.origins:
        return _SOURCE_COST
    return 1


def _write_on_cluster(
    cluster: Executor, files: Sequence[_PartialFile], progress: Progress
) -> Iterator[tuple[_PartialFile, Digest]]:
    """Have the workers of a cluster write a file each, and give each file as it is done."""
    total = sum(file.target.records for file in files)
    fingerprints = {file.target.dataset.fingerprint for file in files}
    for file, digest in parallel.as_done(cluster, partial(_write_on_worker, fingerprints), files):
        progress(file.target.records, total)
        yield file, digest


def _write_on_worker(fingerprints: Set[str], file: _PartialFile) -> Digest:
    """Write a file, if this worker computes the expected records. One that joined late was never checked."""
    dataset = file.target.dataset
    if dataset.fingerprint not in fingerprints:
        raise AlchemyError(
            f"a worker computes other records for {dataset.name} than this machine does; "
            "give it the same plugins and libraries, and restart it"
        )
    return _write_partial_file(file, pool=None, workers=1, advance=lambda count: None)


def _write_partial_file(
    file: _PartialFile, pool: Executor | None, workers: int, advance: Callable[[int], None]
) -> Digest:
    target = file.target
    try:
        return write_file(file.path, _blocks(target, pool, workers, advance), target.format)
    except OSError as error:
        raise AlchemyError(f"{target.path}: could not be written: {error.strerror or error}") from None


def _blocks(
    target: Target, pool: Executor | None, workers: int, advance: Callable[[int], None]
) -> Iterator[EncodedBlock]:
    """The blocks of a file in order. `advance` is told the records of each, once it is written."""
    work = partial(_compute_block, target.dataset, target.format)
    spans = target.dataset.blocks(target.span)
    for count, block in parallel.in_order(pool, work, spans, ahead=workers + 1):
        yield block
        advance(count)


def _compute_block(dataset: Dataset, format: Format, span: range) -> tuple[int, EncodedBlock]:
    """How many records a span has, and their block."""
    if format is Format.PARQUET:
        return len(span), dataset.table(span)

    lines = dataset.jsonl(span)
    if len(lines) > MAX_LINE and max(map(len, lines.tobytes().split(b"\n"))) >= MAX_LINE:
        raise AlchemyError(
            f"a record of {dataset.name} is longer than the {byte_size(MAX_LINE)} that a line may have; "
            "lower the length or the depth, or use a shorter template"
        )
    if format is Format.JSONL:
        return len(span), lines  # as an array, since a view of it could not be pickled
    return len(span), encode_lines(lines.data, format)
