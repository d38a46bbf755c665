"""Resolved specs as plain data, which is how manifests hold them."""

from collections.abc import Mapping
from typing import Any

from alchemy_core.spec.inheritance import named_keys
from alchemy_core.spec.schema import SPLIT

_OF_RULES = ("transformations", "arguments", "definitions", "template", "edits", "notation")


def rules_document(document: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """As much of a resolved spec as says how to compute a record, and not which records there are."""
    level = document["splits"][split] if split else document
    rules = {"version": document["version"], "elements": {"alphabet": level["elements"]["alphabet"]}}
    rules |= {key: level[key] for key in _OF_RULES if level.get(key) is not None}
    if any(part.get("task") for part in (level, *(level.get("mix") or ()))):
        return {"version": document["version"], **_task_document(level, split)}
    mix = [
        {key: component[key] for key in ("weight", "template", "edits") if key in component}
        for component in level.get("mix") or ()
    ]
    if any(component.keys() - {"weight"} for component in mix):
        rules["mix"] = mix
    return rules


def _task_document(level: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """The tags of a problem, and without rules its solution, are found by drawing it again, which takes all keys."""

    def named(part: Mapping[str, Any]) -> dict[str, Any]:
        return {**part, "task": {"stream": split or "", **named_keys(part["task"])}} if part.get("task") else dict(part)

    kept = named({key: value for key, value in level.items() if key in SPLIT and key != "files"})
    if level.get("mix"):
        kept["mix"] = [part if kept.get("task") else named(part) for part in level["mix"]]
    return kept


def without_line_breaks(document: Any) -> Any:
    """The spec of a version 1 manifest, in whose template patterns a line break stood for a space.

    A spec that this changes needs a manifest of version 2.
    """
    if isinstance(document, list):
        return [without_line_breaks(item) for item in document]
    if not isinstance(document, dict):
        return document
    migrated = {
        key: value if key == "transformations" else without_line_breaks(value) for key, value in document.items()
    }
    patterns = migrated.get("template")
    if isinstance(patterns, dict) and isinstance(patterns.get("step"), str):
        migrated["template"] = {key: pattern.replace("\n", " ") for key, pattern in patterns.items()}
    return migrated
