"""Commands that take records take them from a spec or from files alike."""

import json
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


@dataclass(frozen=True, eq=False)
class Source:
    """These records, under these rules: a split of a spec, or record files."""

    spec: Spec
    """With bare files, the spec that was given beside them, or else the defaults."""
    split: Split | None = None
    """None for bare files. A split has either a dataset or files."""
    dataset: Dataset | None = None
    files: tuple[Path, ...] = ()
    sample: Sample | None = None
    """Which records of the files count, where not all do."""
    given: SpecLike | None = None
    """The spec as the caller named it."""
    loader: Loader | None = None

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

    @cached_property
    def rulebook(self) -> Rulebook:
        if self.dataset:
            return self.dataset.rulebook
        tags = Rulebook([], taggers=[ColumnTags(self.files)])
        if self.split is None:
            return tags + rulebook_for(self.loader or Loader(), self.given, self.files)
        stored = [_restore_rules(path, manifest, self.spec.registry) for path, manifest in _manifests(self.files)]
        alone = replace(self.spec, splits={self.split.name: self.split})
        return tags + Rulebook.of(*stored) + Rulebook.of(alone, or_no_trace=True)

    @cached_property
    def records(self) -> Records:
        """The inputs and outputs by index. Those of files are then held in memory."""
        return self.dataset or FileRecords(self.files, self.sample)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the records, and with the rules that they are read by."""
        if self.dataset:
            return self.dataset.fingerprint
        names = [self.split.name] if self.split else list(self.spec.splits)
        rules = [rules_of(self.spec.document, name) for name in names]
        rules += [manifest.rules or {} for _, manifest in _manifests(self.files)]
        plugins = self.spec.plugins(*map(self.spec.split, names))
        return fingerprint(self.records.fingerprint, rules, plugins)

    @property
    def spaced(self) -> bool:
        """Whether spaces part all symbols. Files have the notation of their manifests, or else of the spec."""
        for path, manifest in _manifests(self.files):
            with suppress(SpecError):  # training needs no plugin that made the files
                splits = _restore_rules(path, manifest, self.spec.registry).splits
                if not all(split.spaced for name, split in splits.items() if manifest.split in (None, name)):
                    return False
        return self.split.spaced if self.split else all(split.spaced for split in self.spec.splits.values())

    @property
    def shows_reasoning(self) -> bool:
        """Whether any record may have some. Files may."""
        return self.dataset.shows_reasoning if self.dataset else True

    @property
    def has_random_labels(self) -> bool:
        """Whether edits change labels by chance, so that no model can match them."""
        return any(edits.p > 0 for edits in self.rulebook.edits)

    def labelled(self, indices: Numbers) -> pa.Table:
        """These records, with the fields by which an output is rewarded."""
        return self.records.table(indices, (*TEXTS, "answer") if self.dataset else TEXTS)

    def tables(self, shape: Shape = RECORDS) -> Iterator[pa.Table]:
        """All records, in blocks. `shape` says which fields the rows of files must have."""
        return dataset_tables(self.dataset) if self.dataset else file_tables(self.files, shape, self.sample)


def open_source(
    named: Sequence[SpecLike], loader: Loader, *, split: str | None = None, spec: SpecLike | None = None
) -> Source:
    """`named` is one spec, from which `split` picks; or record files, whose rules `spec` may give."""
    if is_spec(named):
        (source,) = split_sources(loader.one(named[0]), [split], given=named[0])
        return source
    if split:
        raise AlchemyError("--split picks from a spec; with record files, name the split's file")
    files = tuple(Path(str(path)) for path in named)
    sizing = {key: value for key, value in loader.overrides.items() if key in ("size", "seed")}
    rules = loader.replacing({key: value for key, value in loader.overrides.items() if key not in sizing})
    # A size in the spec is that of its own records, so only one that is set for this call samples the files.
    sample = _sample_of(loader.replacing(sizing).one(None, need_chains=False).split(None)) if sizing else None
    return Source(rules.variants(spec, need_chains=False)[0], files=files, sample=sample, given=spec, loader=rules)


def split_sources(spec: Spec, names: Sequence[str | None], given: SpecLike | None = None) -> list[Source]:
    """These splits of a spec, whether they are computed or name files."""
    splits = [spec.split(name) for name in names]
    computed = [split.name for split in splits if not split.files]
    datasets = dict(zip(computed, datasets_of([spec], computed), strict=True)) if computed else {}
    return [
        Source(spec, split, datasets[split.name], given=given)
        if split.name in datasets
        else Source(spec, split, files=split.files, sample=_sample_of(split), given=given)
        for split in splits
    ]


def _sample_of(split: Split) -> Sample | None:
    return Sample(split.size, split.seed) if split.size else None


@lru_cache(maxsize=16)
def _restored(document: str, name: str, registry: Registry, split_name: str | None) -> Source:
    spec = restore(json.loads(document), name, registry)
    split = spec.split(split_name)
    if split.files:
        return Source(spec, split, files=split.files, sample=_sample_of(split))
    return Source(spec, split, Dataset(spec, split_name))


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
