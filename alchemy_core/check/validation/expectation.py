"""What a record file should hold: by a given spec, by its manifest, or by the published meanings."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files import Manifest, ShardName, dataset_stem, safe_name, shard_span
from alchemy_core.plugin import Registry
from alchemy_core.records import Dataset
from alchemy_core.spec import Loader, Spec, Split, restore
from alchemy_core.utils.wording import listing

if TYPE_CHECKING:
    from alchemy_core.records import Rulebook

PUBLISHED_MEANINGS = "the published meanings"
_RULES_IN_MANIFEST = "the rules in its manifest"


class UncheckableError(AlchemyError):
    """Nothing in a file can be recomputed. The message says why, and what to do about it."""


class RecordRange(NamedTuple):
    """Consecutive records of a dataset: all of it, or one shard."""

    dataset: Dataset
    indices: range

    @classmethod
    def whole(cls, dataset: Dataset) -> "RecordRange":
        return cls(dataset, range(dataset.size))

    @property
    def size(self) -> int:
        return self.indices.stop - self.indices.start  # `len` fails beyond 2**63

    def blocks(self) -> Iterator[range]:
        return self.dataset.blocks(self.indices)


class ExpectedRecords(NamedTuple):
    """A file must hold exactly these records, in any order."""

    basis: str
    """What the file is checked against, in words."""
    records: RecordRange
    notes: Sequence[str] = ()


class ExpectedRules(NamedTuple):
    """A file may hold any records that follow these rules."""

    basis: str
    """What the file is checked against, in words."""
    rulebook: "Rulebook"
    notes: Sequence[str] = ()
    sources: Sequence[RecordRange] = ()
    """The records from which the file's may have been taken."""
    required_split: Split | None = None
    """The split that must have each of the file's records."""
    advice: str = "Give the --spec that wrote them, with its seed and size"
    """What to do about records that the rules cannot recompute."""


Expectation: TypeAlias = ExpectedRecords | ExpectedRules


def expect_published_meanings(loader: Loader) -> ExpectedRules:
    """The rules of an empty spec with the loader's overrides. A record need not have a trace."""
    from alchemy_core.check.validation.default_tasks import DefaultTasks
    from alchemy_core.records import Rulebook  # Arrow is slow to import

    spec = loader.one(None, need_chains=False)
    rulebook = Rulebook.from_specs(spec, or_no_trace=True)
    if not rulebook.tasks:
        rulebook = replace(rulebook, tasks=DefaultTasks(spec.registry))
    return ExpectedRules(PUBLISHED_MEANINGS, rulebook)


def expect_spec(path: Path, variants: Sequence[Spec], split_name: str | None, *, whole: bool) -> Expectation:
    """What a given spec asks of a file, whose folder and name say which variant, split and shard it is.

    With `whole`, the file must hold all of those records.
    """
    spec = _variant_of(path, variants)
    split = _split_of(path, spec, split_name, whole=whole)
    if whole and _generates_records(split):
        dataset = Dataset(spec, split.name)
        return ExpectedRecords(spec.source.label, _shard_of(path, dataset))

    has_records = bool(split.files) or _generates_records(split)
    if split_name is not None and has_records:
        return _expect_part_of_split(spec, split)
    return _expect_rules_of_split(spec, split)


def _expect_part_of_split(spec: Spec, split: Split) -> ExpectedRules:
    """Each record must be one of the split's."""
    basis = spec.source.label
    if split.name:
        basis = f"the split {split.name} of {basis}"
    rulebook = _rulebook(spec, split)
    sources = [] if split.files else [RecordRange.whole(Dataset(spec, split.name))]
    return ExpectedRules(basis, rulebook, sources=sources, required_split=split, advice="")


def _expect_rules_of_split(spec: Spec, split: Split) -> ExpectedRules:
    """The records may be any that the split's rules write, such as those of another split with the same rules."""
    rulebook = _rulebook(spec, split)
    others = [other for other in spec.splits.values() if other is not split]
    alike = [other for other in others if other.all_rules == split.all_rules]
    sources = []
    for source in filter(_generates_records, [split, *alike]):
        with suppress(SpecError):  # its rules will do, though its records cannot be drawn
            sources.append(RecordRange.whole(Dataset(spec, source.name)))
    return ExpectedRules(f"the rules of {spec.source.label}", rulebook, sources=sources)


def _generates_records(split: Split) -> bool:
    """Whether the spec says which records the split has, and not only their rules."""
    if split.files:
        return False
    if split.tasks:
        return bool(split.size)
    return bool(split.components[0].chains)


def _variant_of(path: Path, variants: Sequence[Spec]) -> Spec:
    names = {dataset_stem(path.name), path.resolve().parent.name}
    fitting = [spec for spec in variants if spec.variant is None or safe_name(spec.variant) in names]
    if len(fitting) != 1:
        raise AlchemyError(f"{path}: which variant of the sweep is this? Pick it with --set KEY=VALUE")
    return fitting[0]


def _split_of(path: Path, spec: Spec, name: str | None, *, whole: bool) -> Split:
    if name or len(spec.splits) == 1:
        return spec.split(name)
    for split in spec.splits.values():
        is_listed = any(file.resolve() == path.resolve() for file in split.files)
        if is_listed or safe_name(split.name or "") == dataset_stem(path.name):
            return split

    first, *others = spec.splits.values()
    rules_differ = any(split.all_rules != first.all_rules for split in others)
    if whole or rules_differ:
        raise AlchemyError(f"{path}: which split is this? Pick one of {listing(spec.splits)} with --split")
    return first


def _shard_of(path: Path, dataset: Dataset) -> RecordRange:
    name = ShardName.parse(path.name)
    if name is None:
        return RecordRange.whole(dataset)
    if name.shard >= name.shards:
        raise DataError(f"{path}: there is no shard {name.shard} of {name.shards}, since shards count from 0")
    return RecordRange(dataset, shard_span(dataset.size, name.shard, name.shards))


def expect_manifest(path: Path, manifest: Manifest, registry: Registry, *, whole: bool) -> Expectation:
    """What the spec in a file's manifest asks of it. With `whole`, the file must hold all of its records.

    A manifest only names plugins. Those that are not loaded already are never looked for.
    """
    absent = registry.missing_plugins(manifest.plugins)
    if absent:
        raise UncheckableError(
            f"no record can be recomputed without the {listing(absent)}; install it, or give it with --plugin"
        )
    try:
        return _expect_stored_spec(path, manifest, registry, whole=whole)
    except SpecError as error:  # the fault is the file's, and not that of a spec which the user gave
        raise DataError(str(error)) from None


def _expect_stored_spec(path: Path, manifest: Manifest, registry: Registry, *, whole: bool) -> Expectation:
    assert manifest.spec is not None
    spec = restore(manifest.spec, f"the manifest of {path}", registry.as_stored(manifest.plugins))
    notes = _changed_plugin_notes(spec, manifest)
    if manifest.made_from:
        return ExpectedRules(_RULES_IN_MANIFEST, _rulebook(spec), notes, advice="")

    split = spec.split(manifest.split)
    element_files = [origin for origin in split.origins if isinstance(origin, Path)]
    dataset = _dataset_if_unchanged(spec, manifest) if element_files else Dataset(spec, manifest.split)
    if dataset is None:
        files = listing(element_files)
        notes.append(f"no record was looked for in {files}, since that is gone or gives other records now")
        return ExpectedRules(_RULES_IN_MANIFEST, _rulebook(spec, split), notes, advice=f"Put {files} back as it was")

    records = RecordRange(dataset, shard_span(dataset.size, manifest.shard, manifest.shards))
    if whole:
        return ExpectedRecords("its manifest", records, notes)
    advice = "They are not among those of its manifest, so write the file again"
    return ExpectedRules(_RULES_IN_MANIFEST, _rulebook(spec, split), notes, sources=[records], advice=advice)


def _changed_plugin_notes(spec: Spec, manifest: Manifest) -> list[str]:
    changed = set()
    for name, origin in spec.plugins().items():
        if name in manifest.plugins and manifest.plugins[name] != origin:
            changed.add(origin["plugin"])
    return [f"the plugin {plugin} has changed since the file was written" for plugin in sorted(changed)]


def _dataset_if_unchanged(spec: Spec, manifest: Manifest) -> Dataset | None:
    """The manifest's dataset, if its files of elements are still as they were. Records often travel without them."""
    try:
        dataset = Dataset(spec, manifest.split)
    except SpecError:
        return None
    return dataset if dataset.fingerprint == manifest.fingerprint else None


def _rulebook(spec: Spec, split: Split | None = None) -> "Rulebook":
    """The rules of one split, or else of all."""
    from alchemy_core.records import Rulebook  # Arrow is slow to import

    if split:
        spec = replace(spec, splits={split.name: split})
    return Rulebook.from_specs(spec)
