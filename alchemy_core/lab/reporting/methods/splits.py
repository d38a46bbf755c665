"""A split's records in words, from its keys as a resolved spec has them."""

from collections.abc import Mapping, Sequence
from typing import Any

from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.reporting.methods.phrases import Phrases, counted, joined, named, number, with_clause
from alchemy_core.spec import chain_words, named_keys

_MOST_LISTED = 4
_LONGEST_VALUE = 40
_TEMPLATES = {"cot": "any steps written out before the answer", "no_cot": "no steps before the answer"}
_PARTS = {"elements": "inputs", "chains": "chains", "task": "problems"}
"""The keys that have a `part`, with what it is a part of."""
_HEAD = ("size", "problems")


def split_phrases(keys: Mapping[str, Any]) -> Phrases:
    """What a split's keys say of its records. Of files and of mixes they say little, since those have their own."""
    phrases = {}
    if keys.get("size"):
        phrases["size"] = number(keys["size"])
    if keys.get("files"):
        return phrases | {"problems": "read from files"}

    if keys.get("mix"):
        phrases["problems"] = f"from a mix of {counted(len(keys['mix']), 'component')}"
    elif keys.get("task"):
        phrases |= _task(named_keys(keys["task"])) | _narration(keys)
    else:
        phrases |= _chains(keys) | _elements(keys.get("elements", {})) | _narration(keys)

    if noise := keys.get("noise"):
        phrases["noise"] = f"noise on the prompt{_parameters(noise)}"
    return phrases


def records_of(phrases: Phrases) -> str:
    """As in `500 records of the chain F1 F2 with inputs of 4 atoms`."""
    head = [phrases.get("size"), "records", phrases.get("problems")]
    details = [phrase for aspect, phrase in phrases.items() if aspect not in _HEAD]
    return " ".join(filter(None, head)) + with_clause(details)


def lacking(keys: Mapping[str, Any], trained: Mapping[str, Any]) -> Phrases:
    """What the training records have and a split lacks, which a reader would otherwise take it to have too."""
    if not keys or keys.get("files") or keys.get("mix"):
        return {}
    return {key: f"no {key}" for key in ("edits", "noise") if trained.get(key) and not keys.get(key)}


def held_out(test: Mapping[str, Any], trained: Sequence[Mapping[str, Any]]) -> Phrases:
    """What a test's parts keep apart from those of all the trained splits."""
    if any(keys.get("mix") or keys.get("files") for keys in (test, *trained)):
        return {}

    phrases = {}
    for key, noun in _PARTS.items():
        applies = (key == "task") == bool(test.get("task"))
        if applies and all(_are_apart(_part(test, key), _part(keys, key)) for keys in trained):
            phrases[f"held-out {key}"] = f"held-out {noun}"
    return phrases


def transformation_phrases(keys: Mapping[str, Any]) -> Phrases:
    """What each transformation of a split's chains is. Those that are drawn for each record are left out."""
    if keys.get("task") or keys.get("files") or keys.get("mix"):
        return {}
    drawn = {*(keys.get("arguments") or ()), *(keys.get("definitions") or ())}
    defined = keys.get("transformations", {})

    phrases = {}
    for name in _used_names(keys):
        parameters = dict(defined.get(name, {}))
        if name not in drawn and "primitive" in parameters:
            primitive = parameters.pop("primitive")
            phrases[name] = f"{name} is {named(primitive)}{_parameters(parameters)}"
    return phrases


def _task(task: Mapping[str, Any]) -> Phrases:
    phrases = {"problems": f"of the task {named(task.get('name'))}"}
    for name, value in task.items():
        if name not in ("name", "part", "stream") and len(as_written(value)) <= _LONGEST_VALUE:
            phrases[f"task.{name}"] = f"{name} = {as_written(value)}"
    return phrases


def _chains(keys: Mapping[str, Any]) -> Phrases:
    pool = keys.get("chains")
    phrases = {}
    if isinstance(pool, dict):
        depth = len(pool["steps"]) if pool.get("steps") else pool.get("depth")
        names = _used_names(keys)
        over = joined(names) if len(names) <= _MOST_LISTED else counted(len(names), "transformation")
        if depth:
            phrases["problems"] = f"of chains of depth {as_written(depth)} over {over}"
        if pool.get("count"):
            phrases["count"] = counted(pool["count"], "chain")
    elif chains := _listed_chains(keys):
        phrases["problems"] = f"of {_name_chains(chains)}"

    if any((keys.get("arguments") or {}).values()):
        phrases["arguments"] = "arguments that are drawn for each step"
    if keys.get("definitions"):
        phrases["definitions"] = "transformations that each prompt defines"
    return phrases


def _listed_chains(keys: Mapping[str, Any]) -> list[tuple[str, ...]]:
    listed = [keys["chain"]] if keys.get("chain") else keys.get("chains") or []
    return [chain_words(chain) for chain in listed]


def _name_chains(chains: Sequence[Sequence[str]]) -> str:
    texts = [" ".join(chain) for chain in chains]
    if len(texts) > _MOST_LISTED or max(map(len, texts)) > _LONGEST_VALUE:
        depths = sorted(set(map(len, chains)))
        span = depths[0] if len(depths) == 1 else f"{depths[0]} to {depths[-1]}"
        return f"{counted(len(chains), 'chain')} of depth {span}"
    return f"the chain {texts[0]}" if len(texts) == 1 else f"the chains {joined(texts)}"


def _used_names(keys: Mapping[str, Any]) -> list[str]:
    """The transformations that a split's chains may have."""
    pool = keys.get("chains")
    if not isinstance(pool, dict):
        groups = _listed_chains(keys)
    else:
        choices = pool.get("steps") or [pool.get("of") or list(keys.get("transformations", ()))]
        groups = [chain_words(names) for names in choices]

    names: list[str] = []
    for group in groups:
        names += group
    return list(dict.fromkeys(names))


def _elements(elements: Mapping[str, Any]) -> Phrases:
    phrases = {}
    if elements.get("source"):
        phrases["inputs"] = f"inputs from the source {named(named_keys(elements['source']).get('name'))}"
    elif elements.get("file"):
        phrases["inputs"] = "inputs from a file"
    elif elements.get("positions"):
        phrases["inputs"] = f"inputs of {counted(len(elements['positions']), 'atom')}"
        phrases["atoms"] = _if_short(elements["positions"], "the atoms {} by position", "atoms fixed by position")
    elif elements.get("length"):
        phrases["inputs"] = f"inputs of {counted(as_written(elements['length']), 'atom')}"

    if elements.get("atoms"):
        phrases["atoms"] = _if_short(elements["atoms"], "only the atoms {} in inputs", "only some atoms in inputs")
    if elements.get("alphabet"):
        phrases["alphabet"] = _if_short(elements["alphabet"], "the alphabet {}", "a custom alphabet")
    return phrases


def _narration(keys: Mapping[str, Any]) -> Phrases:
    phrases = {}
    if template := keys.get("template"):
        phrases["template"] = _template(template)

    notation = keys.get("notation")
    if notation and notation != "published":
        phrases["notation"] = f"the notation {named(notation)}" if isinstance(notation, str) else "a custom notation"
    if edits := keys.get("edits"):
        phrases["edits"] = f"edited traces{_parameters(edits)}"
    return phrases


def _template(template: str | Mapping[str, Any]) -> str:
    if isinstance(template, str):
        return _TEMPLATES.get(template) or f"the template {named(template)}"
    if template.get("fillers") is not None:
        return f"{counted(template['fillers'], 'filler token')} in place of the steps"
    return _if_short(named(template.get("step")), "each step written as {}", "a custom template")


def _parameters(values: Mapping[str, Any]) -> str:
    """As in ` (mode = slip, p = 0.2)`, or nothing."""
    texts = [f"{name} = {as_written(value)}" for name, value in values.items() if value is not None]
    short = [text for text in texts if len(text) <= _LONGEST_VALUE]
    return f" ({', '.join(short)})" if short else ""


def _if_short(value: object, pattern: str, otherwise: str) -> str:
    text = as_written(value)
    return pattern.format(text) if len(text) <= _LONGEST_VALUE else otherwise


def _part(keys: Mapping[str, Any], key: str) -> Sequence[float] | None:
    value = keys.get(key)
    return value.get("part") if isinstance(value, dict) else None


def _are_apart(first: Sequence[float] | None, second: Sequence[float] | None) -> bool:
    if not (first and second):
        return False
    return float(first[1]) <= float(second[0]) or float(second[1]) <= float(first[0])
