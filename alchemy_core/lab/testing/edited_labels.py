"""Telling records whose labels were changed by chance, so that even a perfect model would not match them."""

from collections.abc import Mapping
from typing import Any

from alchemy_core.files import Source, read_manifest


def has_edited_labels(source: Source) -> bool:
    """Whether random edits wrote the labels. A file's manifest knows; without one, the spec's rules decide."""
    manifests = [read_manifest(path) for path in source.files]
    stored_rules = [manifest.rules for manifest in manifests if manifest and manifest.rules]
    if any(map(_has_random_edits, stored_rules)):
        return True
    if source.files and len(stored_rules) == len(source.files):
        return False

    splits = [source.split] if source.split else source.spec.splits.values()
    all_edits = []
    for split in splits:
        all_edits += [rules.edits for rules in split.all_rules if rules.edits]
    return any(edits.p > 0 for edits in all_edits)


def _has_random_edits(level: Mapping[str, Any]) -> bool:
    """Whether a resolved spec has random edits, or any of its splits and components."""
    edits = level.get("edits")
    if isinstance(edits, dict) and edits.get("p"):
        return True

    splits = level.get("splits", {}).values()
    components = level.get("mix") or []
    return any(_has_random_edits(inner) for inner in (*splits, *components) if isinstance(inner, dict))
