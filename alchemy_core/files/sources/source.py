"""A source is some records with their rules. By it, commands take records from a spec or from files alike."""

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
from alchemy_core.files.manifest import read_manifest
from alchemy_core.files.readers.blocks import RECORD_SCHEMA, TEXT_FIELDS, TEXT_SCHEMA, RowSchema
from alchemy_core.files.sources.column_tags import ColumnTags
from alchemy_core.files.sources.file_records import FileRecords, FileSample, Records, file_tables, sample_table
from alchemy_core.files.sources.rulebooks import (
    manifests_with_rules,
    restore_rules,
    rulebook_for,
    rulebook_of_files,
    stored_rules,
)
from alchemy_core.plugin import Registry
from alchemy_core.records import Dataset, Rulebook, datasets_of
from alchemy_core.spec import Loader, Spec, SpecLike, Split, one_of, restore, rules_of
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.plain_data import fingerprint
from alchemy_core.utils.wording import figure

_MAX_STREAMED_RECORDS = 10**9
_SAMPLING_KEYS = ("size", "seed")


@dataclass(frozen=True, eq=False, kw_only=True)
class Source(ABC):
    """Some records, and the rules that they follow. It is a `DatasetSource` or a `FileSource`.

    Files that are named on the command line, and not by a split, are called bare.
    """

    spec: Spec
    """The spec of the split. For bare files, the spec that was given beside them, or else the defaults."""
    split: Split | None = None
    """None for bare files."""
    files: tuple[Path, ...] = ()
    given: SpecLike | None = None
    """The spec as the caller named it."""

    def __reduce__(self) -> tuple[Any, ...]:
        if self.split is None:
            raise TypeError("only a split of a spec can be sent to another process")
        return _unpickle, (json.dumps(self.spec.document), self.spec.name, self.spec.registry, self.split.name)

    @property
    def name(self) -> str:
        """The split's name, or else the first file's."""
        if self.split is None:
            return self.files[0].name
        return self.split.name or "train"

    @property
    def inputs(self) -> list[Path]:
        """The paths that were named, which no output may replace."""
        if self.split and isinstance(self.given, str | Path):
            return [Path(self.given), *self.files]
        return list(self.files)

    @property
    def spaced(self) -> bool:
        """Whether the notation has a space between any two symbols."""
        if self.split:
            return self.split.spaced
        return all(split.spaced for split in self.spec.splits.values())

    @property
    def has_random_labels(self) -> bool:
        """Whether edits change labels by chance, so that no model can match them."""
        return any(edits.p > 0 for edits in self.rulebook.edits)

    def sampled(self, count: int, *purpose: object) -> pa.Table:
        """The inputs and outputs of up to `count` distinct records. Each purpose gets a sample of its own."""
        return sample_table(self.records, count, *purpose)

    def text_tables(self) -> Iterator[pa.Table]:
        """All records, in blocks. The rows of files need only an input and an output."""
        return self.tables(TEXT_SCHEMA)

    def rule_arguments(self, copy: Path) -> dict[str, Any]:
        """The `spec` and `overrides`, as plain data, from which another program gets the rules of these records.

        `copy` is a file that `save_tables` wrote from them, whose manifest has the rules of their files' manifests.
        """
        assert self.split is not None  # only a `FileSource` can be without one
        manifest = read_manifest(copy)
        stored = [manifest.spec] if manifest and manifest.spec else []
        return {"spec": one_of([*stored, rules_of(self.spec.document, self.split.name)])}

    @property
    @abstractmethod
    def rulebook(self) -> Rulebook:
        """The rules by which the records are read and judged."""

    @property
    @abstractmethod
    def records(self) -> Records:
        """The inputs and outputs by index."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash that changes with the records, and with the rules that they are read by."""

    @property
    @abstractmethod
    def shows_reasoning(self) -> bool:
        """Whether any record may have reasoning."""

    @abstractmethod
    def labelled(self, indices: Numbers) -> pa.Table:
        """These records, with the fields by which an output is rewarded."""

    @abstractmethod
    def tables(self, schema: RowSchema = RECORD_SCHEMA) -> Iterator[pa.Table]:
        """All records, in blocks. `schema` says which fields the rows of files must have."""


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
        return self.dataset.table(indices, (*TEXT_FIELDS, "answer"))

    def tables(self, schema: RowSchema = RECORD_SCHEMA) -> Iterator[pa.Table]:
        dataset = self.dataset
        if dataset.size > _MAX_STREAMED_RECORDS:
            raise AlchemyError(f"{dataset.name} has {figure(dataset.size)} records; give it a size")
        return map(dataset.table, dataset.blocks())


@dataclass(frozen=True, eq=False, kw_only=True)
class FileSource(Source):
    """Record files: bare ones, or those that a split names."""

    sample: FileSample | None = None
    """Which of their records count, where not all do."""
    loader: Loader | None = None
    """For bare files, the overrides and plugins with which their rules are loaded."""
    shows_reasoning = True

    @cached_property
    def rulebook(self) -> Rulebook:
        """The rules of the files' manifests, of their split, or of the spec that was given beside them.

        Records have whole labels, so any of a spec's rules will do that write a record's prompt and label.
        """
        loader = self.loader or Loader()
        if self.split is not None:
            only_this_split = replace(self.spec, splits={self.split.name: self.split})
            stored = stored_rules(self.files, self.spec.registry)
            rulebook = rulebook_of_files(self.files, stored, otherwise=[only_this_split])
        elif self.given is not None:
            rulebook = Rulebook.from_specs(*loader.variants(self.given, need_chains=False))
        else:
            rulebook = rulebook_for(loader, None, self.files)
        return replace(rulebook, taggers=[ColumnTags(self.files)])

    @cached_property
    def records(self) -> FileRecords:
        """The inputs and outputs by index. Asking for them reads the files into memory."""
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
        """Whether the notations of the files' manifests, and that of the spec, all have spaces between symbols."""
        for path, manifest in manifests_with_rules(self.files):
            with suppress(SpecError):  # training needs no plugin that made the files
                splits = restore_rules(path, manifest, self.spec.registry).splits
                used = [split for name, split in splits.items() if manifest.split in (None, name)]
                if not all(split.spaced for split in used):
                    return False
        return super().spaced

    def rule_arguments(self, copy: Path) -> dict[str, Any]:
        if self.split is not None:
            return super().rule_arguments(copy)

        loader = self.loader or Loader()
        if self.given is not None:
            variants = loader.variants(self.given, need_chains=False)
            return {"spec": one_of([rules_of(variant.document, None) for variant in variants])}

        manifest = read_manifest(copy)
        return {"spec": manifest.spec if manifest else None, "overrides": loader.overrides}

    def labelled(self, indices: Numbers) -> pa.Table:
        return self.records.table(indices, TEXT_FIELDS)

    def tables(self, schema: RowSchema = RECORD_SCHEMA) -> Iterator[pa.Table]:
        return file_tables(self.files, schema, self.sample)


def is_spec(named: Sequence[SpecLike]) -> bool:
    """Whether these arguments name one spec, and not record files. Anything else is refused."""
    if named and all(map(_is_record_file, named)):
        return False
    if len(named) == 1:
        return True
    raise AlchemyError("give one spec, or any number of record files (.jsonl, .jsonl.gz, .parquet)")


def _is_record_file(name: SpecLike) -> bool:
    return not isinstance(name, Mapping) and format_of(Path(name)) is not None


def open_source(
    named: Sequence[SpecLike], loader: Loader, *, split: str | None = None, spec: SpecLike | None = None
) -> Source:
    """Open one spec, from which `split` picks, or else record files, whose rules `spec` may give."""
    if is_spec(named):
        (source,) = split_sources(loader.one(named[0]), [split], given=named[0])
        return source
    if split:
        raise AlchemyError("--split picks from a spec; with record files, name the split's file")
    return open_files(named, loader, spec)


def open_files(named: Sequence[SpecLike], loader: Loader, spec: SpecLike | None) -> FileSource:
    """Open bare files, whatever their suffixes. Overrides of `size` and `seed` sample them.

    A size in `spec` is that of the spec's own records, and does not.
    """
    sampling = {key: value for key, value in loader.overrides.items() if key in _SAMPLING_KEYS}
    others = {key: value for key, value in loader.overrides.items() if key not in _SAMPLING_KEYS}

    sample = None
    if sampling:
        checked = loader.replacing(sampling).one(None, need_chains=False)
        sample = _sample_of(checked.split(None))

    rules_loader = loader.replacing(others)
    rules = rules_loader.variants(spec, need_chains=False)[0]
    files = tuple(Path(str(path)) for path in named)
    return FileSource(spec=rules, files=files, sample=sample, given=spec, loader=rules_loader)


def split_sources(spec: Spec, names: Sequence[str | None], given: SpecLike | None = None) -> list[Source]:
    """Open these splits of a spec, whether they are computed or name files."""
    splits = [spec.split(name) for name in names]
    computed = [split.name for split in splits if not split.files]
    datasets = {}
    if computed:
        datasets = dict(zip(computed, datasets_of([spec], computed), strict=True))
    return [_split_source(spec, split, datasets.get(split.name), given) for split in splits]


def _split_source(spec: Spec, split: Split, dataset: Dataset | None, given: SpecLike | None = None) -> Source:
    if dataset:
        return DatasetSource(spec=spec, split=split, dataset=dataset, given=given)
    return FileSource(spec=spec, split=split, files=split.files, sample=_sample_of(split), given=given)


def _sample_of(split: Split) -> FileSample | None:
    return FileSample(split.size, split.seed) if split.size else None


@lru_cache(maxsize=16)
def _unpickle(document: str, name: str, registry: Registry, split_name: str | None) -> Source:
    """Make a split's source again in another process, which then keeps it for further tasks."""
    spec = restore(json.loads(document), name, registry)
    split = spec.split(split_name)
    dataset = None if split.files else Dataset(spec, split_name)
    return _split_source(spec, split, dataset)
