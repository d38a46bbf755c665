"""Telling records whose labels were changed by chance, so that even a perfect model would not match them."""

from alchemy_core.files import Source, read_manifest


def has_edited_labels(source: Source) -> bool:
    """A file's manifest knows. One without a manifest goes by the rules that the spec gives it."""
    manifests = [read_manifest(path) for path in source.files]
    rules = [manifest.rules for manifest in manifests if manifest and manifest.rules]
    if any(map(_has_random_edits, rules)):
        return True
    if source.files and len(rules) == len(source.files):
        return False
    splits = [source.split] if source.split else source.spec.splits.values()
    return any(rules.edits and rules.edits.p > 0 for split in splits for rules in split.all_rules)


def _has_random_edits(level: object) -> bool:
    """In a resolved spec, or in any of its splits and components."""
    if isinstance(level, list):
        return any(map(_has_random_edits, level))
    if not isinstance(level, dict):
        return False
    edits = level.get("edits")
    if isinstance(edits, dict) and edits.get("p"):
        return True
    return _has_random_edits([*level.get("splits", {}).values(), level.get("mix")])
