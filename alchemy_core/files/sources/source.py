"""Commands that take records take them from a spec or from files alike."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files.formats import format_of
from alchemy_core.files.manifest import rules_of
from alchemy_core.files.readers.reader import RECORDS, Shape
from alchemy_core.files.sources.column_tags import ColumnTags
from alchemy_core.files.sources.file_records import TEXTS, FileRecords, Records, Sample, file_tables
from alchemy_core.files.sources.rulebooks import manifests_with_rules, of_files, restore_rules, rulebook_for
from alchemy_core.plugin import Registry
from alchemy_core.records import Dataset, Rulebook, datasets_of
from alchemy_core.spec import Loader, Spec, SpecLike, Split, fingerprint, restore
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import figure

MAX_STREAMED = 10**9


@dataclass(frozen=True, eq=False, kw_only=True)
class Source(ABC):
    """These records, under these rules. They are a `DatasetSource` or a `FileSource`."""

    spec: Spec
    """With bare files, the spec that was given beside them, or else the defaults."""
    split: Split | None = None
    """None for bare files."""
    files: tuple[Path, ...] = ()
    given: SpecLike | None = None
    """The spec as the caller named it."""

    def __reduce__(self) -> tuple[Any, ...]:
        if self.split is None:
            raise TypeError("only a split of a spec can be sent to another process")
        return _restored, (json.dumps(self.spec.document), self.spec.name, self.spec.registry, self.split.name)

    @property
    def name(self) -> str:
        """The split's name, or else the first file's."""
        return (self.split.name or "train") if self.split else self.files[0].name

    @property
    def inputs(self) -> list[Path]:
        """The paths that were named, which no output may replace."""
        is_named = self.split and isinstance(self.given, str | Path)
        return [Path(str(self.given)), *self.files] if is_named else list(self.files)

    @property
    def spaced(self) -> bool:
        """Whether spaces part all symbols."""
        return self.split.spaced if self.split else all(split.spaced for split in self.spec.splits.values())

    @property
    def has_random_labels(self) -> bool:
        """Whether edits change labels by chance, so that no model can match them."""
        return any(edits.p > 0 for edits in self.rulebook.edits)

    @property
    @abstractmethod
    def rulebook(self) -> Rulebook: ...

    @property
    @abstractmethod
    def records(self) -> Records:
        """The inputs and outputs by index."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with the records, and with the rules that they are read by."""

    @property
    @abstractmethod
    def shows_reasoning(self) -> bool:
        """Whether any record may have some."""

    @abstractmethod
    def labelled(self, indices: Numbers) -> pa.Table:
        """These records, with the fields by which an output is rewarded."""

    @abstractmethod
    def tables(self, shape: Shape = RECORDS) -> Iterator[pa.Table]:
        """All records, in blocks. `shape` says which fields the rows of files must have."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DatasetSource(Source):
    """A split whose records are computed."""

    dataset: Dataset

    @property
    def rulebook(self) -> Rulebook:
        return self.dataset.rulebook

    @property
    def records(self) -> Dataset:
        return self.dataset

    @property
    def fingerprint(self) -> str:
        return self.dataset.fingerprint

    @property
    def shows_reasoning(self) -> bool:
        return self.dataset.shows_reasoning

    def labelled(self, indices: Numbers) -> pa.Table:
        return self.dataset.table(indices, (*TEXTS, "answer"))

    def tables(self, shape: Shape = RECORDS) -> Iterator[pa.Table]:
        return dataset_tables(self.dataset)


@dataclass(frozen=True, eq=False, kw_only=True)
class FileSource(Source):
    """Record files: bare ones, or those that a split names."""

    sample: Sample | None = None
    """Which of their records count, where not all do."""
    loader: Loader | None = None
    shows_reasoning = True

    @cached_property
    def rulebook(self) -> Rulebook:
        """Records have whole labels, so any of a spec's rules will do that write a record's prompt and label."""
        loader = self.loader or Loader()
        if self.split is not None:
            manifests = manifests_with_rules(self.files)
            stored = [restore_rules(path, manifest, self.spec.registry) for path, manifest in manifests]
            rulebook = of_files(self.files, stored, [replace(self.spec, splits={self.split.name: self.split})])
        elif self.given is not None:
            rulebook = Rulebook.of(*loader.variants(self.given, need_chains=False))
        else:
            rulebook = rulebook_for(loader, None, self.files)
        return replace(rulebook, taggers=[ColumnTags(self.files)])

    @cached_property
    def records(self) -> FileRecords:
        """They are then held in memory."""
        return FileRecords(self.files, self.sample)

    @cached_property
    def fingerprint(self) -> str:
        names = [self.split.name] if self.split else list(self.spec.splits)
        rules = [rules_of(self.spec.document, name) for name in names]
        rules += [manifest.rules or {} for _, manifest in manifests_with_rules(self.files)]
        plugins = self.spec.plugins(*map(self.spec.split, names))
        return fingerprint(self.records.fingerprint, rules, plugins)

    @property
    def spaced(self) -> bool:
        """Files have the notation of their manifests, or else of the spec."""
        for path, manifest in manifests_with_rules(self.files):
            with suppress(SpecError):  # training needs no plugin that made the files
                splits = restore_rules(path, manifest, self.spec.registry).splits
                if not all(split.spaced for name, split in splits.items() if manifest.split in (None, name)):
                    return False
        return super().spaced

    def labelled(self, indices: Numbers) -> pa.Table:
        return self.records.table(indices, TEXTS)

    def tables(self, shape: Shape = RECORDS) -> Iterator[pa.Table]:
        return file_tables(self.files, shape, self.sample)


def open_source(
    named: Sequence[SpecLike], loader: Loader, *, split: str | None = None, spec: SpecLike | None = None
) -> Source:
    """`named` is one spec, from which `split` picks; or record files, whose rules `spec` may give."""
    if is_spec(named):
        (source,) = split_sources(loader.one(named[0]), [split], given=named[0])
        return source
    if split:
        raise AlchemyError("--split picks from a spec; with record files, name the split's file")
    return open_files(named, loader, spec)


def open_files(named: Sequence[SpecLike], loader: Loader, spec: SpecLike | None) -> FileSource:
    files = tuple(Path(str(path)) for path in named)
    sizing = {key: value for key, value in loader.overrides.items() if key in ("size", "seed")}
    rules = loader.replacing({key: value for key, value in loader.overrides.items() if key not in sizing})
    # A size in the spec is that of its own records, so only one that is set for this call samples the files.
    sample = _sample_of(loader.replacing(sizing).one(None, need_chains=False).split(None)) if sizing else None
    first = rules.variants(spec, need_chains=False)[0]
    return FileSource(spec=first, files=files, sample=sample, given=spec, loader=rules)


def split_sources(spec: Spec, names: Sequence[str | None], given: SpecLike | None = None) -> list[Source]:
    """These splits of a spec, whether they are computed or name files."""
    splits = [spec.split(name) for name in names]
    computed = [split.name for split in splits if not split.files]
    datasets = dict(zip(computed, datasets_of([spec], computed), strict=True)) if computed else {}
    return [_of_split(spec, split, datasets.get(split.name), given) for split in splits]


def _of_split(spec: Spec, split: Split, dataset: Dataset | None, given: SpecLike | None = None) -> Source:
    if dataset:
        return DatasetSource(spec=spec, split=split, dataset=dataset, given=given)
    return FileSource(spec=spec, split=split, files=split.files, sample=_sample_of(split), given=given)


def _sample_of(split: Split) -> Sample | None:
    return Sample(split.size, split.seed) if split.size else None


@lru_cache(maxsize=16)
def _restored(document: str, name: str, registry: Registry, split_name: str | None) -> Source:
    spec = restore(json.loads(document), name, registry)
    split = spec.split(split_name)
    return _of_split(spec, split, None if split.files else Dataset(spec, split_name))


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
