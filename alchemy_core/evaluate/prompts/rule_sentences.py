"""Each transformation in plain language, with its values filled in."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Primitive, Task
from alchemy_core.records import Speller, explain_call, explain_definition
from alchemy_core.spec import Call


def alphabet_line(speller: Speller) -> str:
    alphabet = " ".join(speller.engine.rules.alphabet)
    return f"An element is a sequence of atoms. The alphabet of atoms is, in order: {alphabet}"


def transformation_lines(speller: Speller, names: Iterable[str], lengths: Collection[int]) -> list[str]:
    """A line for each transformation. `lengths` are those of the elements, on which a seeded order may depend."""
    lines = []
    for name in sorted(names):
        if name in speller.engine.rules.definitions:
            lines.append(_line_for_defined(speller, name))
        else:
            lines.append(_line_for_fixed(speller, name, sorted(lengths)))
    return lines


def _line_for_defined(speller: Speller, name: str) -> str:
    """The line for a transformation that each prompt defines anew. One that is shown by examples gets a hint."""
    engine = speller.engine
    line = f"{speller.spelling.token(name)}: {explain_definition(speller, name)}"
    if not engine.rules.definitions[name].examples:
        return line

    form = engine.form_of(name)
    if form == "atoms":
        return f"{line} No two atoms become the same one."
    if form == "seed":
        primitive = engine.rules.transformations[name][0].primitive
        return f"{line} It is of this kind: {engine.spec.registry.description(primitive)}"
    return line


def _line_for_fixed(speller: Speller, name: str, lengths: list[int]) -> str:
    """The line for a transformation that is the same in all records, but for the arguments that follow it."""
    rules = speller.engine.rules
    arguments = rules.arguments.get(name, ())
    heading = speller.spelling.token(name)
    if arguments:
        phrases = [
            f"a value for {argument.name}" if argument.choices else f"a second element ({argument.name})"
            for argument in arguments
        ]
        heading += f", followed by {' and then '.join(phrases)}"

    drawn = [argument.name for argument in arguments]
    sentences = [_sentence(speller, call, drawn, lengths) for call in rules.transformations[name]]
    return f"{heading}: {' Then: '.join(sentences)}"


def _sentence(speller: Speller, call: Call, drawn: list[str], lengths: list[int]) -> str:
    """What one primitive does: by its `explain`, or else by its docstring. A `drawn` parameter goes by its name."""
    values = {"alphabet": speller.engine.rules.alphabet, **call.converted}
    values |= {name: name for name in drawn}
    explained = plugin_explanation(call.primitive, values)
    if explained:
        return explained

    distinct = dict.fromkeys(explain_call(speller, call, drawn, length) for length in lengths)
    return " ".join(distinct)


def plugin_explanation(plugin: Primitive | Task, values: Mapping[str, Any]) -> str | None:
    """What a plugin's `explain` says, if it has one. That gets those of the values which it has as parameters."""
    if plugin.explain is None:
        return None
    try:
        parameters = inspect.signature(plugin.explain).parameters
        text = plugin.explain(**{name: values[name] for name in parameters if name in values})
    except Exception as error:
        raise PluginError(f"the explanation of {plugin.name} failed: {plugin.describe_failure(error)}") from None
    return str(text) if text else None
