"""The rules in plain language, as `{rules}` has them. This wording is part of records, so it never changes."""

from collections.abc import Iterable

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Primitive, Registry
from alchemy_core.records.chains.caller import Caller
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.text.layout import Layout, Slot
from alchemy_core.records.text.speller import BECOMES, DEFINE, Speller
from alchemy_core.spec import Call, Spelling
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.render import Piece
from alchemy_core.utils.wording import quote

_STAND_INS = {
    "applied": "(transformation {place})",
    "before": "(element before step {place})",
    "after": "(element after step {place})",
    "filler": "(<filler> for each atom)",
    "working": "(working of step {place})",
}
_WHAT_EXAMPLES_SHOW = {
    "atoms": "Replace each atom by another",
    "positions": "Reorder the atoms",
    "seed": "Change the element",
}


def rules_in_prompts(speller: Speller, problems: Problems) -> Piece:
    """For each record, the text that explains the alphabet and the transformations of its chain."""
    names = speller.engine.names
    is_used = np.zeros((len(problems), len(names.tokens) + 1), bool)  # the last column takes the padding
    is_used[np.arange(len(problems))[:, None], problems.chains] = True
    is_used = is_used[:, :-1]
    lengths = rows.lengths(problems.elements)

    # Records with the same transformations and the same length share one text.
    cases = rows.keys(np.column_stack([is_used, lengths]))
    _, first_records, which_text = np.unique(cases, return_index=True, return_inverse=True)
    texts = []
    for record in first_records:
        used_names = names.words(np.flatnonzero(is_used[record]))
        texts.append(_rules_text(speller, used_names, int(lengths[record])))

    distinct = Piece.from_texts(texts)
    return Piece(distinct.rows[which_text], distinct.vocabulary)


def trace_form(spelling: Spelling, layout: Layout | None) -> str:
    """An output with stand-ins for all that varies. `layout` is that of three steps, or None for no reasoning."""
    if layout is None:
        return spelling.direct_output.format(answer="(final element)")
    reasoning = "".join(map(_stand_in, layout.parts))
    return spelling.output.format(reasoning=reasoning, answer="(final element)")


def explain_definition(speller: Speller, name: str) -> str:
    """Explain how to read the definition that a prompt gives of a transformation."""
    where = f"after {DEFINE} {speller.spelling.token(name)}"
    if speller.numbers_positions(name):
        how = f"take them from the positions listed after {BECOMES}, in that order"
        return f"Reorder the atoms as shown {where}: {how}."
    if not speller.engine.rules.definitions[name].examples:
        return f"Replace each atom by the table {where}, in which x {BECOMES} y means that x becomes y."

    what = _WHAT_EXAMPLES_SHOW[speller.engine.form_of(name)]
    return f"{what}, by the one rule that the examples {where} follow; x {BECOMES} y means that x becomes y."


def explain_call(speller: Speller, call: Call, drawn: list[str], length: int | None, *, in_record: bool = False) -> str:
    """Explain one call of a primitive: by its docstring, and the values of the parameters that are not `drawn`.

    A seed tells a reader nothing, so the permutation that it stands for is spelled out instead.
    """
    primitive = call.primitive
    has_fixed_seed = call.parameters.get("seed") is not None and not drawn
    if has_fixed_seed and primitive.shuffles == "atoms":
        return _explain_table(call, speller.engine.rules.alphabet)
    if has_fixed_seed and primitive.shuffles == "positions" and length:
        return _explain_order(call, length)

    text = _docstring(speller.engine.spec.registry, primitive, may_be_stored=in_record)
    fixed = {name: value for name, value in call.parameters.items() if value is not None and name not in drawn}
    if not fixed:
        return text
    values = ", ".join(f"{name} = {quote(value, 10_000)}" for name, value in fixed.items())
    return f"{text} Here {values}."


def _rules_text(speller: Speller, names: Iterable[str], length: int) -> str:
    """A line for the alphabet, and one for each of these transformations, on elements of this length."""
    alphabet = " ".join(speller.engine.rules.alphabet)
    lines = [f"An element is a sequence of atoms. The alphabet of atoms, in order from index 0, is: {alphabet}"]
    for name in sorted(set(names)):
        lines.append(f"{speller.spelling.token(name)}: {_explain_transformation(speller, name, length)}")
    return "\n".join(lines)


def _explain_transformation(speller: Speller, name: str, length: int) -> str:
    rules = speller.engine.rules
    if name in rules.definitions:
        return explain_definition(speller, name)

    arguments = [argument.name for argument in rules.arguments.get(name, ())]
    calls = rules.transformations[name]
    text = " Then: ".join(explain_call(speller, call, arguments, length, in_record=True) for call in calls)
    if arguments:
        text += f" Each {speller.spelling.token(name)} is followed by its {' and then its '.join(arguments)}."
    return text


def _explain_table(call: Call, alphabet: tuple[str, ...]) -> str:
    all_atoms = np.arange(len(alphabet))[None]
    table = Caller(alphabet).apply(call, all_atoms)[0]
    pairs = ", ".join(f"{atom} by {alphabet[other]}" for atom, other in zip(alphabet, table, strict=True))
    return f"Replace each atom: {pairs}."


def _explain_order(call: Call, length: int) -> str:
    """Find the order of positions, by applying the call to an element whose atoms are its positions."""
    positions_as_atoms = tuple(map(str, range(length)))
    order = Caller(positions_as_atoms).apply(call, np.arange(length)[None])[0]
    positions = ", ".join(map(str, order + 1))
    return f"Of {length} atoms, take those at these positions, counted from 1: {positions}."


def _docstring(registry: Registry, primitive: Primitive, *, may_be_stored: bool) -> str:
    """A primitive's docstring. Stored records that were written without one have its name, and must still be read."""
    text = registry.description(primitive)
    if text:
        return text
    if may_be_stored and primitive.title in registry.described_by_first_line:
        return primitive.name
    raise PluginError(
        f"the primitive {primitive.name} has no docstring, so no prompt can say what it does; "
        f"write one for the model to read{primitive.definition_line}"
    )


def _stand_in(part: str | Slot) -> str:
    """What stands for a part of the layout of three steps."""
    if isinstance(part, str):
        return part
    if part.kind == "remaining":
        return " ".join(f"(transformation {place})" for place in range(part.place + 1, 4))
    return _STAND_INS[part.kind].format(place=part.place)
