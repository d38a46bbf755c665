"""Reading `notation`, and refusing one whose records could be read in two ways. A fault is a ValueError."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from alchemy_core.plugin import Notation, Registry
from alchemy_core.spec.keys.declarations import read_keys
from alchemy_core.spec.keys.full_check import check
from alchemy_core.spec.readers.narration import placeholders
from alchemy_core.spec.schemas.spec_schema import SPLIT
from alchemy_core.spec.settings.rules import Argument, Rules, Spelling
from alchemy_core.utils.wording import quote

_NEEDED_PLACEHOLDERS = {
    "input": ("element", "chain"),
    "output": ("reasoning", "answer"),
    "direct_output": ("answer",),
    "transformation": ("name",),
}
_OPTIONAL_PLACEHOLDERS = {"input": ("instruction", "rules")}


def read_notation(given: str | Mapping[str, str], alphabet: Sequence[str], registry: Registry) -> Spelling:
    """The spelling of the notation of this name, or of these patterns."""
    plugin = None
    if isinstance(given, str):
        if given not in registry.notations:
            raise ValueError(registry.unknown("notation", given))
        plugin = registry.notations[given]
        given = _patterns_of(plugin, alphabet)

    spelling = read_keys(Spelling, given, plugin=plugin)
    if "output" in given and "direct_output" not in given:
        without_reasoning = spelling.output.replace("{reasoning}", "").strip()
        spelling = replace(spelling, direct_output=without_reasoning)

    _check_placeholders(spelling)
    _check_join(spelling.join, alphabet)
    _check_output(spelling.output, alphabet)
    if len(spelling.transformation.split()) != 1:
        raise ValueError("transformation must be one word, such as [{name}]")
    return spelling


def _patterns_of(plugin: Notation, alphabet: Sequence[str]) -> Mapping[str, str]:
    try:
        patterns = dict(plugin.function(alphabet))
    except Exception as error:
        raise ValueError(f"{plugin.name} raised {plugin.describe_failure(error)}") from None
    for keys, message in check(patterns, SPLIT["notation"]):
        raise ValueError(f"{plugin.name} gives the pattern {keys[0]}: {message}")
    return patterns


def _check_placeholders(spelling: Spelling) -> None:
    for key, needed in _NEEDED_PLACEHOLDERS.items():
        allowed = (*needed, *_OPTIONAL_PLACEHOLDERS.get(key, ()))
        found = placeholders(getattr(spelling, key), key, allowed)
        for name in needed:
            if found.count(name) != 1:
                raise ValueError(f"{key} must hold {{{name}}} once")


def _check_join(join: str, alphabet: Sequence[str]) -> None:
    """An element must fall into its atoms in one way only."""
    if not join:
        for shorter, longer in pairwise(sorted(alphabet)):
            if longer.startswith(shorter):
                raise ValueError(
                    f"with nothing between atoms, {quote(longer)} could be read as {quote(shorter)} and more; "
                    "give a join, or use atoms of one length"
                )
    if re.search(r"[^\S ]|  ", join):
        raise ValueError("join may hold single spaces, but no line break, tab or other white space")
    for atom in alphabet:
        if set(atom) & set(join):
            raise ValueError(f"the join {quote(join)} could not be told from the atom {quote(atom)}")


def _check_output(output: str, alphabet: Sequence[str]) -> None:
    """It must be plain where the answer begins and ends. Control characters mark the two placeholders."""
    _, between, _ = output.format(reasoning="\0", answer="\0").split("\0", 2)
    if "\n" not in between and set(between.split()) <= set(alphabet):
        raise ValueError("in output, nothing would tell the reasoning from the answer; put a word between them")

    _, _, after_answer = output.format(reasoning="\1", answer="\0").partition("\0")
    closing = after_answer.partition("\1")[0].strip()
    for atom in alphabet:
        if closing and closing in atom:
            raise ValueError(f"in output, {quote(closing)} ends the answer, but is also in the atom {quote(atom)}")


def refuse_clashes(rules: Rules) -> None:
    """Refuse an atom, or a value of an argument, that is spelled like a transformation."""
    tokens = set(map(Spelling().token, rules.transformations))
    tokens.update(map(rules.spelling.token, rules.transformations))

    if clashes := tokens.intersection(rules.alphabet):
        raise ValueError(f"the atom {quote(min(clashes))} is spelled like a transformation")
    for argument in _all_arguments(rules):
        if clashes := tokens.intersection(argument.choices or ()):
            raise ValueError(f"the argument {quote(min(clashes))} is spelled like a transformation")


def refuse_open_chain(rules: Rules) -> None:
    """Refuse a prompt in which the element follows the chain, if the chain may end in what looks like atoms."""
    spelling = rules.spelling
    if spelling.join != " " or not re.search(r"\{chain\}\s*\{element\}", spelling.input):
        return

    words: list[str] = []
    for argument in _all_arguments(rules):
        words += argument.choices or rules.alphabet
    characters = set("".join(rules.alphabet))
    if rules.definitions or any(map(characters.issuperset, words)):
        raise ValueError(
            "in input, nothing would tell the chain's arguments or definitions from the element; "
            "put a word between {chain} and {element}"
        )


def _all_arguments(rules: Rules) -> Iterator[Argument]:
    for arguments in rules.arguments.values():
        yield from arguments
