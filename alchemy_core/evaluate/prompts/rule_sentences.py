"""Each transformation in plain language, with its values filled in."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Primitive, Task, describe_failure, source_file
from alchemy_core.records import Speller, defined, described
from alchemy_core.spec import Call


def alphabet_line(speller: Speller) -> str:
    alphabet = " ".join(speller.engine.rules.alphabet)
    return f"An element is a sequence of atoms. The alphabet of atoms is, in order: {alphabet}"


def transformation_lines(speller: Speller, names: Iterable[str], lengths: Collection[int]) -> list[str]:
    """`lengths` are those of the elements, on which a seeded order of positions depends."""
    return [_line(speller, name, sorted(lengths)) for name in sorted(names)]


def _line(speller: Speller, name: str, lengths: list[int]) -> str:
    rules = speller.engine.rules
    token = speller.spelling.token(name)
    calls = rules.transformations[name]
    if name in rules.definitions:
        hints = {
            "atoms": " No two atoms become the same one.",
            "seed": f" It is of this kind: {speller.engine.spec.registry.description(calls[0].primitive)}",
        }
        hint = hints.get(speller.engine.form_of(name), "") if rules.definitions[name].examples else ""
        return f"{token}: {defined(speller, name)}{hint}"
    arguments = rules.arguments.get(name, ())
    kinds = [f"a value for {a.name}" if a.choices else f"a second element ({a.name})" for a in arguments]
    heading = f"{token}, followed by {' and then '.join(kinds)}" if kinds else token
    drawn = [argument.name for argument in arguments]
    return f"{heading}: " + " Then: ".join(_rule(speller, call, drawn, lengths) for call in calls)


def _rule(speller: Speller, call: Call, drawn: list[str], lengths: list[int]) -> str:
    values = {"alphabet": speller.engine.rules.alphabet, **call.converted, **{name: name for name in drawn}}
    own = stated(call.primitive, values)
    return own or " ".join(dict.fromkeys(described(speller, call, drawn, length) for length in lengths))


def stated(offer: Primitive | Task, values: Mapping[str, Any]) -> str | None:
    """What a plugin's `explain` says, given the values that it names."""
    if (explain := offer.explain) is None:
        return None
    try:
        text = explain(**{name: values[name] for name in inspect.signature(explain).parameters if name in values})
    except Exception as error:
        failure = describe_failure(error, source_file(offer))
        raise PluginError(f"the explanation of {offer.name} failed: {failure}") from None
    return text and str(text)
