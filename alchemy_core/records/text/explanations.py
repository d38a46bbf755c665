"""The rules in plain language, as `{rules}` has them. This wording is part of records, so it never changes."""

from collections.abc import Iterable

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Primitive, Registry, definition_line, title
from alchemy_core.records.chains.caller import Caller
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.text.layout import Layout, Slot
from alchemy_core.records.text.speller import BECOMES, DEFINE, Speller
from alchemy_core.spec import Call, Spelling
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.render import Piece
from alchemy_core.utils.wording import quote

_SLOTS = {
    "applied": "(transformation {place})",
    "before": "(element before step {place})",
    "after": "(element after step {place})",
    "filler": "(<filler> for each atom)",
    "working": "(working of step {place})",
}


def rules_in_prompts(speller: Speller, problems: Problems) -> Piece:
    """For each record, the alphabet and the transformations of its chain."""
    names = speller.engine.names
    is_used = np.zeros((len(problems), len(names.tokens) + 1), bool)  # the last column takes the padding
    is_used[np.arange(len(problems))[:, None], problems.chains] = True
    cases = np.column_stack([is_used[:, :-1], rows.lengths(problems.elements)])
    _, first, which = np.unique(rows.keys(cases), return_index=True, return_inverse=True)
    texts = [rules_text(speller, names.words(np.flatnonzero(case[:-1])), int(case[-1])) for case in cases[first]]
    distinct = Piece.of(texts)
    return Piece(distinct.rows[which], distinct.vocabulary)


def rules_text(speller: Speller, names: Iterable[str], length: int | None) -> str:
    alphabet = " ".join(speller.engine.rules.alphabet)
    lines = [f"An element is a sequence of atoms. The alphabet of atoms, in order from index 0, is: {alphabet}"]
    lines += [f"{speller.spelling.token(name)}: {_meaning(speller, name, length)}" for name in sorted(set(names))]
    return "\n".join(lines)


def reply_form(speller: Speller, layout: Layout) -> str:
    """How prompts are to be read and answered. `layout` is the reasoning for three steps."""
    spelling = speller.spelling
    lines = [
        "The input gives an element, and then transformations. Apply them from left to right.",
        f"Where it has no {spelling.think}, reply in this form: {trace_form(spelling, None)}",
    ]
    form = trace_form(spelling, layout)
    if "{instruction}" not in spelling.input:
        lines[1:] = [f"Reply in this form, shown for three steps: {form}"]
    elif layout.parts:
        lines.append(f"After {spelling.think}, reply in this form, shown for three steps: {form}")
    return "\n".join(lines)


def trace_form(spelling: Spelling, layout: Layout | None) -> str:
    """An output with stand-ins for all that varies. Without a layout, it has no reasoning."""
    if layout is None:
        return spelling.direct_output.format(answer="(final element)")
    return spelling.output.format(reasoning="".join(map(_stand_in, layout.parts)), answer="(final element)")


def _stand_in(part: str | Slot) -> str:
    if isinstance(part, str):
        return part
    if part.kind == "remaining":
        return " ".join(f"(transformation {place})" for place in range(part.place + 1, 4))
    return _SLOTS[part.kind].format(place=part.place)


def _meaning(speller: Speller, name: str, length: int | None) -> str:
    rules = speller.engine.rules
    token = speller.spelling.token(name)
    if name in rules.definitions:
        return defined(speller, name)
    arguments = [argument.name for argument in rules.arguments.get(name, ())]
    calls = rules.transformations[name]
    text = " Then: ".join(described(speller, call, arguments, length, in_record=True) for call in calls)
    if arguments:
        text += f" Each {token} is followed by its {' and then its '.join(arguments)}."
    return text


def defined(speller: Speller, name: str) -> str:
    where = f"after {DEFINE} {speller.spelling.token(name)}"
    form = speller.engine.form_of(name)
    if speller.numbers_positions(name):
        return (
            f"Reorder the atoms as shown {where}: take them from the positions listed after {BECOMES}, in that order."
        )
    if not speller.engine.rules.definitions[name].examples:
        return f"Replace each atom by the table {where}, in which x {BECOMES} y means that x becomes y."
    what = {"atoms": "Replace each atom by another", "positions": "Reorder the atoms", "seed": "Change the element"}
    return f"{what[form]}, by the one rule that the examples {where} follow; x {BECOMES} y means that x becomes y."


def described(speller: Speller, call: Call, drawn: list[str], length: int | None, *, in_record: bool = False) -> str:
    """A seed tells a reader nothing, so the permutation that it stands for is spelled out."""
    primitive = call.primitive
    alphabet = speller.engine.rules.alphabet
    if call.parameters.get("seed") is not None and not drawn:
        if primitive.shuffles == "atoms":
            table = Caller(alphabet).apply(call, np.arange(len(alphabet))[None])[0]
            pairs = ", ".join(f"{atom} by {alphabet[other]}" for atom, other in zip(alphabet, table, strict=True))
            return f"Replace each atom: {pairs}."
        if primitive.shuffles == "positions" and length:
            order = Caller(tuple(map(str, range(length)))).apply(call, np.arange(length)[None])[0]
            return (
                f"Of {length} atoms, take those at these positions, counted from 1: {', '.join(map(str, order + 1))}."
            )
    fixed = {name: value for name, value in call.parameters.items() if value is not None and name not in drawn}
    given = ", ".join(f"{name} = {quote(value, 10_000)}" for name, value in fixed.items())
    text = description(speller.engine.spec.registry, primitive, may_be_stored=in_record)
    return f"{text} Here {given}." if given else text


def description(registry: Registry, primitive: Primitive, *, may_be_stored: bool) -> str:
    """Its docstring. Records that were written without one have its name instead, and still have to be read."""
    if text := registry.description(primitive):
        return text
    if may_be_stored and title(primitive) in registry.briefly:
        return primitive.name
    raise PluginError(
        f"the primitive {primitive.name} has no docstring, so no prompt can say what it does; "
        f"write one for the model to read{definition_line(primitive)}"
    )
