"""What a record file ought to hold: by a given spec, by its manifest, or by the published meanings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files import SHARD_NAME, Manifest, dataset_stem, file_name, shard_span
from alchemy_core.plugin import Registry
from alchemy_core.records import Dataset
from alchemy_core.spec import Loader, Spec, Split, restore
from alchemy_core.utils.wording import listing

if TYPE_CHECKING:
    from alchemy_core.records import Rulebook

PUBLISHED = "the published meanings"


class UncheckableError(AlchemyError):
    """Nothing in a file can be recomputed. The message says why, and what would mend that."""


@dataclass(frozen=True)
class Expectation:
    """With a dataset, a file holds exactly the records of `span`. Otherwise each of its records follows the rules."""

    basis: str
    rules: "Rulebook | None" = None
    dataset: Dataset | None = None
    span: range = range(0)
    notes: tuple[str, ...] = ()
    wholes: Sequence[tuple[Dataset, range]] = ()
    """The records of which the file may be a part."""
    bound: Split | None = None
    """The split that must have each of the file's records."""
    mend: str = "Give the --spec that wrote them, with its seed and size"
    """What to do about records that the rules leave open."""

    @property
    def rulebook(self) -> "Rulebook":
        rulebook = self.dataset.rulebook if self.dataset else self.rules
        assert rulebook is not None
        return rulebook


def by_default(loader: Loader) -> Expectation:
    return Expectation(PUBLISHED, _rules(loader.one(None, need_chains=False), or_no_trace=True))


def by_spec(path: Path, variants: Sequence[Spec], split_name: str | None, *, whole: bool) -> Expectation:
    """The file's place and name say which variant, split and shard it is. With `whole`, it must hold all of that."""
    spec = _variant_of(path, variants)
    split = _split_of(path, spec, split_name, whole)
    if not (whole and _is_computed(split)):
        return _part_of(spec, split, is_named=split_name is not None)
    dataset = Dataset(spec, split.name)
    name = SHARD_NAME.fullmatch(path.name)
    shard, shards = (int(name["shard"]), int(name["shards"])) if name else (0, 1)
    if shard >= shards:
        raise DataError(f"{path}: there is no shard {shard} of {shards}, since shards count from 0")
    return Expectation(spec.source.label, None, dataset, shard_span(dataset.size, shard, shards))


def _part_of(spec: Spec, split: Split, *, is_named: bool) -> Expectation:
    """A split that was named bounds the records, if it has any. Otherwise they may be any that its rules write."""
    rules = _rules(spec, split)
    basis = f"the rules of {spec.source.label}"
    if is_named and (split.files or _is_computed(split)):
        basis = f"the split {split.name} of {spec.source.label}" if split.name else spec.source.label
        datasets = [] if split.files else [Dataset(spec, split.name)]
        wholes = [(dataset, range(dataset.size)) for dataset in datasets]
        return Expectation(basis, rules, wholes=wholes, bound=split, mend="")
    alike = [other for other in spec.splits.values() if other is not split and other.all_rules == split.all_rules]
    return Expectation(basis, rules, wholes=_wholes(spec, [split, *alike]))


def _is_computed(split: Split) -> bool:
    """Whether the spec says which records the split has, and not only their rules."""
    return not split.files and bool(split.size if split.tasks else split.components[0].chains)


def _wholes(spec: Spec, splits: Sequence[Split]) -> list[tuple[Dataset, range]]:
    datasets = []
    for split in filter(_is_computed, splits):
        with suppress(SpecError):  # its rules will do, though its records cannot be drawn
            datasets.append(Dataset(spec, split.name))
    return [(dataset, range(dataset.size)) for dataset in datasets]


def by_manifest(path: Path, manifest: Manifest, registry: Registry, *, whole: bool) -> Expectation:
    """A manifest only names plugins: those that are not loaded already are never looked for."""
    assert manifest.spec is not None
    if absent := registry.lacks(manifest.plugins):
        raise UncheckableError(
            f"no record can be recomputed without the {listing(absent)}; install it, or give it with --plugin"
        )
    try:
        spec = restore(manifest.spec, f"the manifest of {path}", registry.as_stored(manifest.plugins))
        split = None if manifest.made_from else spec.split(manifest.split)
        files = [file for file in split.origins if isinstance(file, Path)] if split else []
        dataset = None
        if split:
            dataset = _from_files(spec, manifest) if files else Dataset(spec, manifest.split)
    except SpecError as error:
        raise DataError(str(error)) from None
    stored = manifest.plugins
    changed = {origin["plugin"] for name, origin in spec.plugins().items() if stored.get(name, origin) != origin}
    notes = tuple(f"the plugin {plugin} has changed since the file was written" for plugin in sorted(changed))
    basis = "the rules in its manifest"
    if dataset is None and not files:
        return Expectation(basis, _rules(spec), notes=notes, mend="")
    if dataset is None:
        notes += (f"no record was looked for in {listing(files)}, since that is gone or gives other records now",)
        return Expectation(basis, _rules(spec, split), notes=notes, mend=f"Put {listing(files)} back as it was")
    span = shard_span(dataset.size, manifest.shard, manifest.shards)
    if whole:
        return Expectation("its manifest", None, dataset, span, notes)
    mend = "They are not among those of its manifest, so write the file again"
    return Expectation(basis, _rules(spec, split), notes=notes, wholes=[(dataset, span)], mend=mend)


def _from_files(spec: Spec, manifest: Manifest) -> Dataset | None:
    """None unless its files of elements are still as they were. Records travel without them."""
    try:
        dataset = Dataset(spec, manifest.split)
    except SpecError:
        return None
    return dataset if dataset.fingerprint == manifest.fingerprint else None


def _variant_of(path: Path, variants: Sequence[Spec]) -> Spec:
    names = {dataset_stem(path.name), path.resolve().parent.name}
    fitting = [spec for spec in variants if spec.variant is None or file_name(spec.variant) in names]
    if len(fitting) != 1:
        raise AlchemyError(f"{path}: which variant of the sweep is this? Pick it with --set KEY=VALUE")
    return fitting[0]


def _split_of(path: Path, spec: Spec, name: str | None, whole: bool) -> Split:
    if name or len(spec.splits) == 1:
        return spec.split(name)
    for split in spec.splits.values():
        is_listed = any(file.resolve() == path.resolve() for file in split.files)
        if is_listed or file_name(split.name or "") == dataset_stem(path.name):
            return split
    first, *others = spec.splits.values()
    if whole or any(split.all_rules != first.all_rules for split in others):
        raise AlchemyError(f"{path}: which split is this? Pick one of {listing(spec.splits)} with --split")
    return first


def _rules(spec: Spec, split: Split | None = None, *, or_no_trace: bool = False) -> "Rulebook":
    """Those of one split, or of all."""
    from alchemy_core.check.validation.default_tasks import DefaultTasks
    from alchemy_core.records import Rulebook  # Arrow is slow to import

    narrowed = replace(spec, splits={split.name: split}) if split else spec
    rulebook = Rulebook.of(narrowed, or_no_trace=or_no_trace)
    return replace(rulebook, tasks=DefaultTasks(spec.registry)) if or_no_trace and not rulebook.tasks else rulebook
