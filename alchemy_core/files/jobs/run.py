"""Running a job: datasets in, files and their manifests out."""

import threading
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import aside
from alchemy_core.files.cards.renewal import renewing_cards
from alchemy_core.files.digests import Digest
from alchemy_core.files.formats import STDOUT
from alchemy_core.files.jobs.cluster import open_cluster
from alchemy_core.files.jobs.plan import Target, check_space, claiming_shards, plan, refuse_mixed_splits
from alchemy_core.files.manifest import publish
from alchemy_core.files.writer import Packed, Written, pack_lines, write_file, write_stream
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.records import Dataset, datasets_of
from alchemy_core.spec import MAX_LINE, Loader, Overrides, SpecLike
from alchemy_core.utils import parallel
from alchemy_core.utils.parallel import Progress, no_progress
from alchemy_core.utils.runtime import standard_output
from alchemy_core.utils.wording import byte_size

# Each worker holds a few blocks, and past this many one writer cannot keep up with them.
_MOST_THREADS = 8
# Starting processes pays only from about here, and only where Python runs for each record.
_PROCESS_RECORDS = 1_000_000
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
    datasets = []
    errors = []
    loader = Loader(overrides, plugins)
    for spec in (spec for place, spec in enumerate(specs) if spec not in specs[:place]):
        try:
            datasets += datasets_of(loader.variants(spec), [split] if split else ())
        except AlchemyError as error:
            errors.append(error)
    if errors:
        raise type(errors[0])("\n".join(dict.fromkeys(map(str, errors))))
    output = Path(output)
    if output == STDOUT and (cluster or (shards and shard is None)):
        raise AlchemyError("standard output is one stream; drop --cluster, and drop --shards or pick one --shard")
    targets = plan(datasets, output, one_file=output == STDOUT, format=format, shards=shards, shard=shard)
    if output == STDOUT:
        return stream(targets[0], workers, progress)
    refuse_mixed_splits(targets)
    splits = {target.path: target.dataset.split.name for target in targets}
    with renewing_cards(splits), claiming_shards(targets):
        return write(targets, workers, progress, cluster)


def write_one(dataset: Dataset, output: Path, workers: int, progress: Progress) -> list[Written]:
    """Write a dataset as one file, whatever its name ends in."""
    targets = plan([dataset], output, one_file=True)
    if output == STDOUT:
        return stream(targets[0], workers, progress)
    with renewing_cards({output: dataset.split.name}):
        return write(targets, workers, progress)


def stream(target: Target, workers: int, progress: Progress) -> list[Written]:
    """Write one target to standard output."""
    out = standard_output().buffer
    with ExitStack() as stack:
        pool = _block_pool(stack, [target], workers)
        write_stream(out, _blocks(target, pool, workers, lambda done: progress(done, target.records)), target.format)
    out.flush()
    return []


def write(targets: Sequence[Target], workers: int, progress: Progress, cluster: str | None = None) -> list[Written]:
    """Shards get their names one by one, so that a job can resume; other files all together, or not at all."""
    results = {
        target.path: Written(target.path, target.records, target.path.stat().st_size, skipped=True)
        for target in targets
        if target.shards > 1 and target.is_finished()
    }
    todo = [target for target in targets if target.path not in results]
    check_space(todo)
    total = sum(target.records for target in todo)
    stopped = threading.Event()

    def advance(done: int) -> None:
        if stopped.is_set():
            raise CancelledError
        progress(done, total)

    with ExitStack() as stack:
        tasks = [(target, aside(target.path)) for target in todo]
        for _, partial_path in tasks:
            stack.callback(partial_path.unlink, missing_ok=True)
        if cluster:
            specs = [target.dataset.spec for target in targets]
            files = stack.enter_context(open_cluster(cluster, specs, targets[0].path.parent))
            work = partial(_write_elsewhere, {target.dataset.fingerprint for target in todo})
        else:
            side_by_side = max(1, min(workers, len(todo), _MOST_THREADS))
            pool = _block_pool(stack, todo, workers, side_by_side)
            files = stack.enter_context(parallel.threads(side_by_side))
            work = partial(_write, pool=pool, workers=-(-workers // side_by_side), advance=advance)
        stack.callback(stopped.set)
        waiting = []
        for (target, partial_path), digest in parallel.as_done(files, work, tasks):
            if cluster:
                advance(target.records)
            results[target.path] = Written(target.path, target.records, digest.bytes)
            waiting.append((partial_path, target.path, target.manifest(digest)))
            if target.shards > 1:
                publish(*waiting.pop())
        for finished in waiting:
            publish(*finished)
    return [results[target.path] for target in targets]


def _block_pool(stack: ExitStack, targets: Sequence[Target], workers: int, writers: int = 1) -> Executor | None:
    """Workers for the blocks of a file. NumPy lets threads run side by side; plain Python needs processes."""
    plain = [target for target in targets if target.dataset.plain_primitives]
    in_python = sum(target.records * _cost(target.dataset) for target in plain)
    if workers > 1 and in_python >= _PROCESS_RECORDS:
        return stack.enter_context(parallel.processes(workers))
    return stack.enter_context(parallel.threads(min(workers, _MOST_THREADS))) if workers > writers else None


def _cost(dataset: Dataset) -> int:
    """Of a record, in those of a plain-Python primitive."""
    return _TASK_COST if dataset.tasks else _SOURCE_COST if dataset.split.origins else 1


def _write_elsewhere(fingerprints: Set[str], task: tuple[Target, Path]) -> Digest:
    """A worker that joined late was not checked, and a library there may compute other records than ours."""
    target, _ = task
    if target.dataset.fingerprint not in fingerprints:
        raise AlchemyError(
            f"a worker computes other records for {target.dataset.name} than this machine does; "
            "give it the same plugins and libraries, and restart it"
        )
    return _write(task)


def _write(
    task: tuple[Target, Path],
    pool: Executor | None = None,
    workers: int = 1,
    advance: Callable[[int], None] = lambda done: None,
) -> Digest:
    target, path = task
    try:
        return write_file(path, _blocks(target, pool, workers, advance), target.format)
    except OSError as error:
        raise AlchemyError(f"{target.path}: could not be written: {error.strerror or error}") from None


def _blocks(target: Target, pool: Executor | None, workers: int, advance: Callable[[int], None]) -> Iterator[Packed]:
    dataset = target.dataset
    work = partial(_block, dataset, target.format)
    for count, block in parallel.in_order(pool, work, dataset.blocks(target.span), workers + 1):
        yield block
        advance(count)


def _block(dataset: Dataset, format: str, span: range) -> tuple[int, Packed]:
    if format == "parquet":
        return len(span), dataset.table(span)
    lines = dataset.jsonl(span)
    if len(lines) > MAX_LINE and max(map(len, lines.tobytes().split(b"\n"))) >= MAX_LINE:
        raise AlchemyError(
            f"a record of {dataset.name} is longer than the {byte_size(MAX_LINE)} that a line may have; "
            "lower the length or the depth, or use a shorter template"
        )
    return len(span), lines if format == "jsonl" else pack_lines(lines.data, format)  # a view cannot be pickled
