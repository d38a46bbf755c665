"""What a record file ought to hold: by a given spec, by its manifest, or by the published meanings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from alchemy_core.api.registry import Registry
from alchemy_core.data.dataset import Dataset
from alchemy_core.engine.engine import Engine
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files.manifest import Manifest
from alchemy_core.files.names import SHARD_NAME, file_name, shard_span, split_name
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.spec.load import restore
from alchemy_core.spec.model import Spec
from alchemy_core.wording import listing


@dataclass(frozen=True)
class Expectation:
    """With no codecs, only counts and checksums can be checked. With a dataset, the records are known."""

    basis: str
    codecs: list[Codec] = field(default_factory=list)
    dataset: Dataset | None = None
    span: range = range(0)
    notes: tuple[str, ...] = ()


def by_default(spec: Spec) -> Expectation:
    return Expectation("the published meanings", Rulebook.of(spec, or_no_trace=True).codecs)


def by_spec(path: Path, variants: Sequence[Spec], split: str | None, *, whole: bool) -> Expectation:
    """The file's place and name say which variant, split and shard it is."""
    shard = SHARD_NAME.fullmatch(path.name)
    stem = shard["stem"] if shard else split_name(path.name)[0]
    names = {stem, path.resolve().parent.name}
    options = [spec for spec in variants if spec.variant is None or file_name(spec.variant) in names]
    if len(options) != 1:
        raise AlchemyError(f"{path}: which variant of the sweep is this? Pick it with --set KEY=VALUE")
    spec = options[0]
    if split is None and len(spec.splits) > 1:
        split = next((name for name in spec.splits if name and file_name(name) == stem), None)
        if split is None and (whole or len(Rulebook.of(spec).codecs) > 1):
            raise AlchemyError(f"{path}: which split is this? Pick one of {listing(spec.splits)} with --split")
        split = split or next(iter(spec.splits))
    if not whole or not spec.split(split).components[0].chains:
        return Expectation(f"the rules of {spec.source.label}", _codecs(spec, split))
    dataset = Dataset(spec, split)
    numbers = (int(shard["shard"]), max(1, int(shard["shards"]))) if shard else (0, 1)
    return Expectation(spec.source.label, dataset.codecs, dataset, shard_span(dataset.size, *numbers))


def by_manifest(path: Path, manifest: Manifest, registry: Registry, *, whole: bool) -> Expectation:
    """A manifest only names plugins: those that are not loaded already are never looked for."""
    assert manifest.spec is not None
    if absent := registry.lacks(manifest.plugins):
        note = f"no record was recomputed: the {listing(absent)} is neither installed nor given with --plugin"
        return Expectation("its manifest's count and checksum", notes=(note,))
    try:
        spec = restore(manifest.spec, f"the manifest of {path}", registry)
        dataset = Dataset(spec, manifest.split) if whole and not manifest.made_from else None
    except SpecError as error:
        raise DataError(str(error)) from None
    changed = {own["plugin"] for name, own in spec.plugins().items() if manifest.plugins.get(name) != own}
    notes = tuple(f"the plugin {plugin} has changed since the file was written" for plugin in sorted(changed))
    if dataset is None:
        return Expectation("the rules in its manifest", _codecs(spec, manifest.split), notes=notes)
    span = shard_span(dataset.size, manifest.shard, manifest.shards)
    return Expectation("its manifest", dataset.codecs, dataset, span, notes)


def _codecs(spec: Spec, name: str | None) -> list[Codec]:
    engine = Engine(spec, spec.split(name))
    return Rulebook(Codec(engine, rules) for rules in engine.split.all_rules).codecs
