"""Commands that take records take them from a spec or from files alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from alchemy_core.data.dataset import Dataset
from alchemy_core.data.loading import datasets_of
from alchemy_core.errors import AlchemyError
from alchemy_core.files.manifest import read_manifest
from alchemy_core.files.read import read_tables
from alchemy_core.files.write import format_of
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.spec.load import Loader, SpecLike, restore
from alchemy_core.spec.model import Spec
from alchemy_core.wording import figure

MAX_STREAMED = 10**9


@dataclass(frozen=True, eq=False)
class Source:
    """These records, under these rules: a split of a spec, or record files."""

    loader: Loader
    spec: Spec
    """With files, the spec that was given beside them, or else the defaults."""
    dataset: Dataset | None = None
    files: tuple[Path, ...] = ()
    given: SpecLike | None = None
    """The spec as the caller named it."""

    @property
    def inputs(self) -> list[Path]:
        """The paths that were named, which no output may replace."""
        is_named = self.dataset and isinstance(self.given, str | Path)
        return [Path(str(self.given))] if is_named else list(self.files)

    @cached_property
    def rulebook(self) -> Rulebook:
        return self.dataset.rulebook if self.dataset else rulebook_for(self.loader, self.given, self.files)

    def tables(self) -> Iterator[pa.Table]:
        """All records, in blocks."""
        if self.dataset:
            return dataset_tables(self.dataset)
        return (table for path in self.files for table in read_tables(path))


def open_source(
    named: Sequence[SpecLike], loader: Loader, *, split: str | None = None, spec: SpecLike | None = None
) -> Source:
    """`named` is one spec, from which `split` picks; or record files, whose rules `spec` may give."""
    if is_spec(named):
        (dataset,) = datasets_of([loader.one(named[0])], [split])
        return Source(loader, dataset.spec, dataset, given=named[0])
    if split:
        raise AlchemyError("--split picks from a spec; with record files, name the split's file")
    files = tuple(Path(str(path)) for path in named)
    return Source(loader, loader.variants(spec, need_chains=False)[0], files=files, given=spec)


def is_spec(named: Sequence[SpecLike]) -> bool:
    """Whether these arguments name one spec, and not record files."""
    are_records = [not isinstance(name, Mapping) and format_of(Path(name)) is not None for name in named]
    if not named or (len(named) > 1 and not all(are_records)):
        raise AlchemyError("give one spec, or any number of record files (.jsonl, .jsonl.gz, .parquet)")
    return not are_records[0]


def dataset_tables(dataset: Dataset) -> Iterator[pa.Table]:
    if dataset.size > MAX_STREAMED:
        raise AlchemyError(f"{dataset.name} has {figure(dataset.size)} records; give it a size")
    return map(dataset.table, dataset.blocks())


def rulebook_for(loader: Loader, spec: SpecLike | None, files: Sequence[Path] = ()) -> Rulebook:
    """The rules to read records by: those of `spec`, or else of the files' manifests and the published ones."""
    given = loader.variants(spec, need_chains=False)
    if spec is not None:
        return Rulebook.of(*given)
    manifests = [(path, manifest) for path in files if not loader.overrides and (manifest := read_manifest(path))]
    stored = [
        restore(manifest.spec, f"the manifest of {path}", loader.registry)
        for path, manifest in manifests
        if manifest.spec
    ]
    return Rulebook.of(*stored) + Rulebook.of(*given, or_no_trace=True)
