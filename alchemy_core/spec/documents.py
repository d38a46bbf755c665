"""The rules within a resolved spec, as plain data: how to compute a record, and not which records there are.

Manifests hold them for files that were made from other files, such as predictions.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from alchemy_core.spec.inheritance import named_keys
from alchemy_core.spec.schemas.spec_schema import SPLIT

_KEYS_OF_RULES = ("transformations", "arguments", "definitions", "template", "edits", "notation")


def rules_of(document: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """The rules of one split of a resolved spec, or with None those of all its splits."""
    if split is None and "splits" in document:
        return one_of([rules_document(document, name) for name in document["splits"]])
    return rules_document(document, split)


def one_of(documents: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Rules for records that each follow one of these. Several different sets of rules stand as splits."""
    distinct: list[dict[str, Any]] = []
    for document in documents:
        levels = document["splits"].values() if "splits" in document else [document]
        for level in levels:
            rules = {key: value for key, value in level.items() if key != "version"}
            if rules not in distinct:
                distinct.append(rules)

    version = {"version": documents[0]["version"]}
    if len(distinct) == 1:
        return version | distinct[0]
    return version | {"splits": {f"rules_{number}": rules for number, rules in enumerate(distinct, 1)}}


def rules_document(document: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """The rules of exactly one split."""
    level = document["splits"][split] if split else document
    mix = level.get("mix") or []
    version = {"version": document["version"]}
    alphabet = {"elements": {"alphabet": level["elements"]["alphabet"]}}
    if any(part.get("task") for part in (level, *mix)):
        return version | _task_rules(level, split)

    rules = version | alphabet | {key: level[key] for key in _KEYS_OF_RULES if level.get(key) is not None}
    components = [_narration_of(component) for component in mix]
    if any(component.keys() - {"weight"} for component in components):
        rules["mix"] = components
    return rules


def _narration_of(component: Mapping[str, Any]) -> dict[str, Any]:
    return {key: component[key] for key in ("weight", "template", "edits") if key in component}


def _task_rules(level: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """All keys of the split. A problem's tags, and without rules its solution, are found by drawing it again."""
    kept = {key: value for key, value in level.items() if key in SPLIT and key != "files"}
    if kept.get("task"):
        return _with_stream(kept, split)
    kept["mix"] = [_with_stream(component, split) for component in level["mix"]]
    return kept


def _with_stream(level: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """The stream of a task is its split's name by default, which the rules would lose."""
    if not level.get("task"):
        return dict(level)
    task = {"stream": split or "", **named_keys(level["task"])}
    return {**level, "task": task}
