"""Where the rules for reading records come from: a spec that is named, manifests, or else the published data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files.manifest import Manifest, read_manifest, rules_of
from alchemy_core.files.sources.column_tags import ColumnTags
from alchemy_core.plugin import Registry
from alchemy_core.records import Rulebook, TaskBook, narrowed, used_transformations
from alchemy_core.spec import SPLIT, Loader, Spec, SpecLike, restore
from alchemy_core.utils.wording import listing

_NOT_RULES = ("size", "seed", "noise", "chain", "chains", "mix", "files")


def rulebook_for(
    loader: Loader, spec: SpecLike | None, files: Sequence[Path] = (), split: str | None = None
) -> Rulebook:
    """The rules of `spec`, or else of the files' manifests, or else the published ones.

    The loader's overrides change the rules of a manifest as they would change those of a spec.
    """
    variants = loader.variants(spec, need_chains=False)
    if spec is not None:
        return _named(variants, split)
    if split is not None:
        raise AlchemyError("--split picks from the spec that is given with --spec or --gold")
    stored = [restore_rules(path, manifest, loader.registry) for path, manifest in manifests_with_rules(files)]
    changes = {key: value for key, value in loader.overrides.items() if _changes_rules(key)}
    if changes:
        documents = [rules_of(rules.document, name) for rules in stored for name in rules.splits]
        stored = [loader.replacing(changes).one(document, need_chains=False) for document in documents]
    return of_files(files, stored, variants)


def of_files(files: Sequence[Path], stored: Sequence[Spec], otherwise: Sequence[Spec]) -> Rulebook:
    """`stored` are the rules of those files that have a manifest. Any other file is taken to follow `otherwise`."""
    rulebook = Rulebook.of(*stored)
    if len(manifests_with_rules(files)) == len(files) > 0:
        return replace(rulebook, transformations=_used_in(files, stored[0].registry))
    assumed = Rulebook.of(*otherwise, or_no_trace=True)
    return Rulebook(
        [*rulebook.codecs, *assumed.codecs],
        TaskBook([*rulebook.tasks.engines, *assumed.tasks.engines]),
        has_noise=rulebook.has_noise or assumed.has_noise,
        is_assumed=True,
    )


def _named(variants: Sequence[Spec], split: str | None) -> Rulebook:
    specs = narrowed(variants, split)
    files = dict.fromkeys(path for spec in specs for one in spec.splits.values() for path in one.files)
    return replace(
        Rulebook.of(*specs),
        taggers=[ColumnTags(list(files))],
        is_named=not files,  # those may have rules of their own
        transformations=used_transformations(variants),
    )


def _used_in(files: Sequence[Path], registry: Registry) -> frozenset[str] | None:
    """The transformations in the chains of the specs behind these files, if all their manifests tell."""
    used: set[str] = set()
    for path, manifest in manifests_with_rules(files):
        if manifest.made_from is None:
            names = used_transformations([_restored(path, manifest, registry)])
        else:
            names = manifest.made_from.get("transformations")
        if not names:
            return None
        used.update(map(str, names))
    return frozenset(used)


def _changes_rules(dotted: str) -> bool:
    first = dotted.partition(".")[0]
    return first in SPLIT and first not in _NOT_RULES


def manifests_with_rules(files: Sequence[Path]) -> list[tuple[Path, Manifest]]:
    return [(path, manifest) for path in files if (manifest := read_manifest(path)) and manifest.spec]


def restore_rules(path: Path, manifest: Manifest, registry: Registry) -> Spec:
    """The spec of a manifest, with only the file's own split."""
    spec = _restored(path, manifest, registry)
    if manifest.split in spec.splits:
        return replace(spec, splits={manifest.split: spec.splits[manifest.split]})
    return spec


def _restored(path: Path, manifest: Manifest, registry: Registry) -> Spec:
    if absent := registry.lacks(manifest.plugins):
        raise SpecError(f"the manifest of {path} needs the {listing(absent)}; install it, or give it with --plugin")
    return restore(manifest.spec or {}, f"the manifest of {path}", registry.as_stored(manifest.plugins))
