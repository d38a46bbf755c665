"""Reading the keys that say what a record shows, and how it is spelled: `template`, `edits` and `notation`."""

import re
import string
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from alchemy_core.plugin import ANSWER, THINK, Notation, Registry, Step, Template, describe_failure, source_file
from alchemy_core.spec.declarations import read_keys
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.model import Edits, Rules, Spelling
from alchemy_core.spec.places import Keys
from alchemy_core.spec.schema import SPLIT
from alchemy_core.spec.schema_check import check
from alchemy_core.utils.wording import quote, suggest

_OF_STEPS = ("number", "applied", "remaining", "before", "after", "filler", "working", "think", "answer")
# For each pattern of a notation: the placeholders that it needs, and those that it may have besides.
_OF_NOTATIONS = {
    "input": (("element", "chain"), ("instruction", "rules")),
    "output": (("reasoning", "answer"), ()),
    "direct_output": (("answer",), ()),
    "transformation": (("name",), ()),
}


def read_template(given: str | Mapping[str, str], registry: Registry) -> Template:
    if isinstance(given, str):
        if given not in registry.templates:
            raise ValueError(registry.unknown("template", given))
        return registry.templates[given]
    for key, pattern in given.items():
        _placeholders(pattern, key, ("think", "answer") if key == "separator" else _OF_STEPS)
    return pattern_template(given.get("step", ""), given.get("separator", THINK), given.get("last", ""))


@cache
def pattern_template(step: str, separator: str = "", last: str = "") -> Template:
    """Equal patterns give the very same template, so that the rules of two splits can be equal."""
    markers = {"think": THINK, "answer": ANSWER}

    def spell(steps: Sequence[Step]) -> str:
        texts = [step.format(**vars(earlier), **markers) for earlier in steps[:-1]]
        if last:
            texts.append(last.format(**vars(steps[-1]), **markers))
        return f" {separator.format(**markers)} ".join(texts)

    return Template("of the spec", spell, keeps_lines=True, is_pattern=True)


def is_spaced(template: str | Mapping[str, str]) -> bool:
    """False for patterns with a line break, or with a placeholder that touches other text."""
    patterns = "" if isinstance(template, str) else " ".join(template.values())
    symbolic = r"\{(applied|remaining|before|after|filler|working)\}"
    return not re.search(rf"\n|\S{symbolic}|{symbolic}\S", patterns)


def read_edits(given: Mapping[str, Any], registry: Registry, faults: SpecFaults, keys: Keys) -> Edits | None:
    mode = given.get("mode")
    if mode is None:
        faults.add(keys, f"needs a mode; {suggest('', registry.edits)}")
    elif mode not in registry.edits:
        faults.add((*keys, "mode"), registry.unknown("edit", mode))
    elif given.keys() == {"mode"}:
        if not any("edits.p: " in fault for fault in faults.found):  # a refused p has been taken out
            faults.add(keys, "needs p, the probability that a step is edited")
    else:
        edit = registry.edits[mode]
        others = {key: value for key, value in given.items() if key not in ("mode", "p")}
        return Edits(edit, given.get("p", 0.0), faults.parameters(others, edit.parameters.schema, keys, f"edit {mode}"))
    return None


def read_notation(given: str | Mapping[str, str], alphabet: Sequence[str], registry: Registry) -> Spelling:
    plugin = None
    if isinstance(given, str):
        if given not in registry.notations:
            raise ValueError(registry.unknown("notation", given))
        plugin = registry.notations[given]
        given = _patterns_of(plugin, alphabet)
    spelling = read_keys(Spelling, given, plugin=plugin)
    if "output" in given and "direct_output" not in given:
        spelling = replace(spelling, direct_output=spelling.output.replace("{reasoning}", "").strip())
    for key, (needed, optional) in _OF_NOTATIONS.items():
        found = _placeholders(getattr(spelling, key), key, (*needed, *optional))
        if wrong := [name for name in needed if found.count(name) != 1]:
            raise ValueError(f"{key} must hold {{{wrong[0]}}} once")
    _refuse_ambiguity(spelling, alphabet)
    return spelling


def _patterns_of(plugin: Notation, alphabet: Sequence[str]) -> Mapping[str, str]:
    try:
        patterns = dict(plugin.function(alphabet))
    except Exception as error:
        raise ValueError(f"{plugin.name} raised {describe_failure(error, source_file(plugin))}") from None
    for keys, message in check(patterns, SPLIT["notation"]):
        raise ValueError(f"{plugin.name} gives the pattern {keys[0]}: {message}")
    return patterns


def _refuse_ambiguity(spelling: Spelling, alphabet: Sequence[str]) -> None:
    if not spelling.join:
        for shorter, longer in pairwise(sorted(alphabet)):
            if longer.startswith(shorter):
                raise ValueError(
                    f"with nothing between atoms, {quote(longer)} could be read as {quote(shorter)} and more; "
                    "give a join, or use atoms of one length"
                )
    elif re.search(r"[^\S ]|  ", spelling.join):
        raise ValueError("join may hold single spaces, but no line break, tab or other white space")
    elif inside := [atom for atom in alphabet if set(atom) & set(spelling.join)]:
        raise ValueError(f"the join {quote(spelling.join)} could not be told from the atom {quote(inside[0])}")
    _, between, _ = spelling.output.format(reasoning="\0", answer="\0").split("\0", 2)
    if "\n" not in between and set(between.split()) <= set(alphabet):
        raise ValueError("in output, nothing would tell the reasoning from the answer; put a word between them")
    closing = spelling.output.format(reasoning="\1", answer="\0").partition("\0")[2].partition("\1")[0].strip()
    if closing and (inside := [atom for atom in alphabet if closing in atom]):
        raise ValueError(f"in output, {quote(closing)} ends the answer, but is also in the atom {quote(inside[0])}")
    if len(spelling.transformation.split()) != 1:
        raise ValueError("transformation must be one word, such as [{name}]")


def refuse_clashes(rules: Rules) -> None:
    """No atom, and no value of an argument, may be spelled like a transformation."""
    tokens = {spelling.token(name) for spelling in (Spelling(), rules.spelling) for name in rules.transformations}
    choices = [argument.choices or () for arguments in rules.arguments.values() for argument in arguments]
    for kind, words in (("atom", rules.alphabet), *(("argument", words) for words in choices)):
        if clash := sorted(tokens.intersection(words)):
            raise ValueError(f"the {kind} {quote(clash[0])} is spelled like a transformation")


def refuse_open_chain(rules: Rules) -> None:
    """Where the element follows the chain, the chain may not end in what looks like atoms."""
    spelling = rules.spelling
    if spelling.join != " " or not re.search(r"\{chain\}\s*\{element\}", spelling.input):
        return
    arguments = [argument for drawn in rules.arguments.values() for argument in drawn]
    characters = set("".join(rules.alphabet))
    words = (word for argument in arguments for word in argument.choices or rules.alphabet)
    if rules.definitions or any(characters.issuperset(word) for word in words):
        raise ValueError(
            "in input, nothing would tell the chain's arguments or definitions from the element; "
            "put a word between {chain} and {element}"
        )


def _placeholders(pattern: str, key: str, allowed: Collection[str]) -> list[str]:
    found = []
    for _, name, form, conversion in string.Formatter().parse(pattern):
        if name is not None:
            if name not in allowed or form or conversion:
                raise ValueError(f"unknown placeholder {{{name}}} in {key}; {suggest(name, allowed)}")
            found.append(name)
    return found
