"""What a record file ought to hold: by a given spec, by its manifest, or by the published meanings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from alchemy_core.api.registry import Registry
from alchemy_core.data.dataset import Dataset
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files.manifest import Manifest
from alchemy_core.files.names import SHARD_NAME, dataset_stem, file_name, shard_span
from alchemy_core.spec.load import Loader, restore
from alchemy_core.spec.model import Spec, Split
from alchemy_core.wording import listing

if TYPE_CHECKING:
    from alchemy_core.notations.reading.rulebook import Rulebook

PUBLISHED = "the published meanings"


@dataclass(frozen=True)
class Expectation:
    """With no rules, only counts and checksums can be checked. With a dataset, the records are those of `span`."""

    basis: str
    rules: "Rulebook | None" = None
    dataset: Dataset | None = None
    span: range = range(0)
    notes: tuple[str, ...] = ()

    @property
    def rulebook(self) -> "Rulebook":
        from alchemy_core.notations.reading.rulebook import Rulebook  # Arrow is slow to import

        return self.dataset.rulebook if self.dataset else self.rules or Rulebook([])


def by_default(loader: Loader) -> Expectation:
    return Expectation(PUBLISHED, _rules(loader.one(None, need_chains=False), or_no_trace=True))


def by_spec(path: Path, variants: Sequence[Spec], split_name: str | None, *, whole: bool) -> Expectation:
    """The file's place and name say which variant, split and shard it is. With `whole`, it must hold all of that."""
    spec = _variant_of(path, variants)
    split = _split_of(path, spec, split_name, whole)
    if not whole or split.files or not (split.size if split.tasks else split.components[0].chains):
        return Expectation(f"the rules of {spec.source.label}", _rules(spec, split))
    dataset = Dataset(spec, split.name)
    name = SHARD_NAME.fullmatch(path.name)
    shard, shards = (int(name["shard"]), int(name["shards"])) if name else (0, 1)
    if shard >= shards:
        raise DataError(f"{path}: there is no shard {shard} of {shards}, since shards count from 0")
    return Expectation(spec.source.label, None, dataset, shard_span(dataset.size, shard, shards))


def by_manifest(path: Path, manifest: Manifest, registry: Registry, *, whole: bool) -> Expectation:
    """A manifest only names plugins: those that are not loaded already are never looked for."""
    assert manifest.spec is not None
    if absent := registry.lacks(manifest.plugins):
        note = f"no record was recomputed: the {listing(absent)} is neither installed nor given with --plugin"
        return Expectation("its manifest's count and checksum", notes=(note,))
    try:
        spec = restore(manifest.spec, f"the manifest of {path}", registry.as_stored(manifest.plugins))
        is_whole = whole and not manifest.made_from
        files = [file for file in spec.split(manifest.split).origins if isinstance(file, Path)] if is_whole else []
        dataset = _from_files(spec, manifest) if files else Dataset(spec, manifest.split) if is_whole else None
    except SpecError as error:
        raise DataError(str(error)) from None
    stored = manifest.plugins
    changed = {origin["plugin"] for name, origin in spec.plugins().items() if stored.get(name, origin) != origin}
    notes = tuple(f"the plugin {plugin} has changed since the file was written" for plugin in sorted(changed))
    if files and dataset is None:
        notes += (f"no record was looked for in {listing(files)}, since that is gone or gives other records now",)
    if dataset is None:
        split = spec.split(manifest.split) if manifest.split else None
        return Expectation("the rules in its manifest", _rules(spec, split), notes=notes)
    span = shard_span(dataset.size, manifest.shard, manifest.shards)
    return Expectation("its manifest", None, dataset, span, notes)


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
    from alchemy_core.notations.reading.rulebook import Rulebook  # Arrow is slow to import

    narrowed = replace(spec, splits={split.name: split}) if split else spec
    return Rulebook.of(narrowed, or_no_trace=or_no_trace)
