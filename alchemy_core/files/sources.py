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

from alchemy_core.api.registry import Registry
from alchemy_core.arrays.rows import Numbers
from alchemy_core.data.dataset import Dataset
from alchemy_core.data.loading import datasets_of
from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files.manifest import Manifest, read_manifest, rules_of
from alchemy_core.files.read import RECORDS, Shape
from alchemy_core.files.records import TEXTS, FileRecords, Records, Sample, file_tables
from alchemy_core.files.tags import ColumnTags
from alchemy_core.files.write import format_of
from alchemy_core.notations.reading.rulebook import Rulebook
from alchemy_core.spec.load import Loader, SpecLike, fingerprint, restore
from alchemy_core.spec.model import Spec, Split
from alchemy_core.spec.schema import SPLIT
from alchemy_core.wording import figure, listing

MAX_STREAMED = 10**9
_NOT_RULES = ("size", "seed", "noise", "chain", "chains", "mix", "files")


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
        tags = Rulebook([], taggers=[ColumnTags(self.files)])
        if self.split is None:
            return tags + rulebook_for(self.loader or Loader(), self.given, self.files)
        stored = [_restore_rules(path, manifest, self.spec.registry) for path, manifest in _manifests(self.files)]
        alone = replace(self.spec, splits={self.split.name: self.split})
        return tags + Rulebook.of(*stored) + Rulebook.of(alone, or_no_trace=True)

    @cached_property
    def records(self) -> FileRecords:
        """They are then held in memory."""
        return FileRecords(self.files, self.sample)

    @cached_property
    def fingerprint(self) -> str:
        names = [self.split.name] if self.split else list(self.spec.splits)
        rules = [rules_of(self.spec.document, name) for name in names]
        rules += [manifest.rules or {} for _, manifest in _manifests(self.files)]
        plugins = self.spec.plugins(*map(self.spec.split, names))
        return fingerprint(self.records.fingerprint, rules, plugins)

    @property
    def spaced(self) -> bool:
        """Files have the notation of their manifests, or else of the spec."""
        for path, manifest in _manifests(self.files):
            with suppress(SpecError):  # training needs no plugin that made the files
                splits = _restore_rules(path, manifest, self.spec.registry).splits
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


def rulebook_for(loader: Loader, spec: SpecLike | None, files: Sequence[Path] = ()) -> Rulebook:
    """The rules to read records by: those of `spec`, or else of the files' manifests and the published ones.

    The loader's overrides change the rules of a manifest as they would change those of a spec.
    """
    given = loader.variants(spec, need_chains=False)
    if spec is not None:
        named = {path: None for variant in given for split in variant.splits.values() for path in split.files}
        return Rulebook.of(*given) + Rulebook([], taggers=[ColumnTags(list(named))])
    changes = {key: value for key, value in loader.overrides.items() if _changes_rules(key)}
    stored = [_restore_rules(path, manifest, loader.registry) for path, manifest in _manifests(files)]
    if changes:
        documents = [rules_of(rules.document, name) for rules in stored for name in rules.splits]
        stored = [loader.replacing(changes).one(document, need_chains=False) for document in documents]
    return Rulebook.of(*stored) + Rulebook.of(*given, or_no_trace=True)


def _changes_rules(dotted: str) -> bool:
    first = dotted.partition(".")[0]
    return first in SPLIT and first not in _NOT_RULES


def _manifests(files: Sequence[Path]) -> list[tuple[Path, Manifest]]:
    """Those that give rules."""
    return [(path, manifest) for path in files if (manifest := read_manifest(path)) and manifest.spec]


def _restore_rules(path: Path, manifest: Manifest, registry: Registry) -> Spec:
    if absent := registry.lacks(manifest.plugins):
        raise SpecError(f"the manifest of {path} needs the {listing(absent)}; install it, or give it with --plugin")
    spec = restore(manifest.spec or {}, f"the manifest of {path}", registry.as_stored(manifest.plugins))
    if manifest.split in spec.splits:  # a record that several splits could have written is of the file's
        return replace(spec, splits={manifest.split: spec.splits[manifest.split], **spec.splits})
    return spec
