"""Where the rules for reading records come from: a spec that is named, manifests, or else the published data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.sources.column_tags import ColumnTags
from alchemy_core.plugin import Registry
from alchemy_core.records import Rulebook, TaskBook, select_named_rules, used_transformations
from alchemy_core.spec import SPLIT, Loader, Spec, SpecLike, restore, rules_of
from alchemy_core.utils.wording import listing

_SELECTING_KEYS = ("size", "seed", "noise", "chain", "chains", "mix", "files")
"""The keys of a split that say which records it has. Its other keys are its rules."""


def rulebook_for(
    loader: Loader, spec: SpecLike | None, files: Sequence[Path] = (), split: str | None = None
) -> Rulebook:
    """The rules of `spec`, or else of the files' manifests, or else the published ones.

    The loader's overrides change the rules of a manifest as they would change those of a spec.
    """
    variants = loader.variants(spec, need_chains=False)
    if spec is not None:
        return _rulebook_of_spec(variants, split)
    if split is not None:
        raise AlchemyError("--split picks from the spec that is given with --spec or --gold")

    stored = stored_rules(files, loader.registry)
    changes = {key: value for key, value in loader.overrides.items() if _is_rule(key)}
    if changes:
        documents = [rules_of(rules.document, name) for rules in stored for name in rules.splits]
        stored = [loader.replacing(changes).one(document, need_chains=False) for document in documents]
    return rulebook_of_files(files, stored, otherwise=variants)


def _is_rule(dotted_key: str) -> bool:
    key = dotted_key.partition(".")[0]
    return key in SPLIT and key not in _SELECTING_KEYS


def _rulebook_of_spec(variants: Sequence[Spec], split_name: str | None) -> Rulebook:
    specs = select_named_rules(variants, split_name)
    splits = [split for spec in specs for split in spec.splits.values()]
    files = dict.fromkeys(path for split in splits for path in split.files)
    return replace(
        Rulebook.from_specs(*specs),
        taggers=[ColumnTags(list(files))],
        is_named=not files,  # files may have rules of their own
        transformations=used_transformations(variants),
    )


def rulebook_of_files(files: Sequence[Path], stored: Sequence[Spec], otherwise: Sequence[Spec]) -> Rulebook:
    """The rules of some files: the `stored` ones of those with a manifest, and `otherwise` for any other."""
    rulebook = Rulebook.from_specs(*stored)
    if files and len(manifests_with_rules(files)) == len(files):
        return replace(rulebook, transformations=_transformations_in(files, stored[0].registry))

    assumed = Rulebook.from_specs(*otherwise, or_no_trace=True)
    return Rulebook(
        [*rulebook.codecs, *assumed.codecs],
        TaskBook([*rulebook.tasks.engines, *assumed.tasks.engines]),
        has_noise=rulebook.has_noise or assumed.has_noise,
        is_assumed=True,
    )


def _transformations_in(files: Sequence[Path], registry: Registry) -> frozenset[str] | None:
    """The transformations in the chains of the specs behind these files, or None unless all their manifests tell."""
    used: set[str] = set()
    for path, manifest in manifests_with_rules(files):
        if manifest.made_from is None:
            names = used_transformations([_restore_spec(path, manifest, registry)])
        else:
            names = manifest.made_from.get("transformations")
        if not names:
            return None
        used.update(map(str, names))
    return frozenset(used)


def manifests_with_rules(files: Sequence[Path]) -> list[tuple[Path, Manifest]]:
    """Each of these files whose manifest holds rules, with that manifest."""
    found = []
    for path in files:
        manifest = read_manifest(path)
        if manifest and manifest.spec:
            found.append((path, manifest))
    return found


def stored_rules(files: Sequence[Path], registry: Registry) -> list[Spec]:
    """The rules of each of these files whose manifest holds some."""
    return [restore_rules(path, manifest, registry) for path, manifest in manifests_with_rules(files)]


def restore_rules(path: Path, manifest: Manifest, registry: Registry) -> Spec:
    """The spec of a manifest, with only the file's own split."""
    spec = _restore_spec(path, manifest, registry)
    if manifest.split in spec.splits:
        return replace(spec, splits={manifest.split: spec.splits[manifest.split]})
    return spec


def _restore_spec(path: Path, manifest: Manifest, registry: Registry) -> Spec:
    if absent := registry.missing_plugins(manifest.plugins):
        raise SpecError(f"the manifest of {path} needs the {listing(absent)}; install it, or give it with --plugin")
    return restore(manifest.spec or {}, f"the manifest of {path}", registry.as_stored(manifest.plugins))
