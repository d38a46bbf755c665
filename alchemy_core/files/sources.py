"""Commands that take records take them from a spec or from files alike."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from alchemy_core.api.registry import StrPath, load_plugins
from alchemy_core.engine.core import Engine
from alchemy_core.engine.dataset import Dataset, load
from alchemy_core.engine.parse import engines_of
from alchemy_core.errors import AlchemyError, figure
from alchemy_core.files.manifest import read_manifest
from alchemy_core.files.read import read_tables
from alchemy_core.files.write import format_of
from alchemy_core.spec.load import Overrides, load_spec, load_variants, restore

MAX_STREAMED = 10**9


def is_spec(paths: Sequence[Path]) -> bool:
    """Whether these arguments name one spec, and not record files."""
    records = [format_of(path) is not None for path in paths]
    if len(paths) > 1 and not all(records):
        raise AlchemyError("give one spec, or any number of record files (.jsonl, .jsonl.gz, .parquet)")
    return not records[0]


def dataset_tables(dataset: Dataset) -> Iterator[pa.Table]:
    if dataset.size > MAX_STREAMED:
        raise AlchemyError(f"{dataset.name} has {figure(dataset.size)} records; give it a size")
    return map(dataset.table, dataset.blocks())


def record_tables(
    paths: Sequence[Path], split: str | None, overrides: Overrides, plugins: Iterable[StrPath]
) -> Iterator[pa.Table]:
    if is_spec(paths):
        return dataset_tables(load(paths[0], split, overrides=overrides, plugins=plugins))
    if split:
        raise AlchemyError("--split picks from a spec; with record files, name the split's file")
    return (table for path in paths for table in read_tables(path))


def source_engines(
    paths: Sequence[Path], split: str | None, spec: StrPath | None, overrides: Overrides, plugins: Iterable[StrPath]
) -> list[Engine]:
    """The rules of the records that `record_tables` gives."""
    if is_spec(paths):
        return [Dataset(load_spec(paths[0], overrides, plugins), split).engine]
    return engines_for(spec, overrides, plugins, paths)


def engines_for(
    spec: StrPath | None, overrides: Overrides, plugins: Iterable[StrPath], files: Sequence[Path] = ()
) -> list[Engine]:
    """The rules to read records by: those of `spec`, or else of the files' manifests and the published ones."""
    plugins = list(plugins)
    given = load_variants(spec, overrides, plugins, need_chains=False)
    if spec is not None:
        return engines_of(given)
    manifests = [(path, manifest) for path in files if not overrides and (manifest := read_manifest(path))]
    stored = [
        restore(own.spec, f"the manifest of {path}", load_plugins(plugins)) for path, own in manifests if own.spec
    ]
    return [*engines_of(stored), *engines_of(given, or_no_cot=True)]
