"""The rules in plain language, for models that were never trained on them."""

from collections.abc import Collection

import pyarrow as pa

from alchemy_core.api.registry import summary
from alchemy_core.arrays import columns
from alchemy_core.engine.core import Engine
from alchemy_core.engine.layout import Slot
from alchemy_core.errors import DataError
from alchemy_core.notations.prompts import recognise
from alchemy_core.spec.model import Call
from alchemy_core.wording import quote


def instructions(engines: list[Engine], table: pa.Table) -> list[str]:
    """For each record, an explanation of the alphabet, its transformations and the form of the reply."""
    found = recognise(engines, columns.whole(table["input"]), columns.whole(table["output"]))
    if not found and len(engines) > 1:
        raise DataError(f"cannot explain {quote(table['input'][0].as_py())}; give the records' --spec")
    # A noisy prompt matches no rules, and is told of those that its neighbours follow.
    usual = found[0].engine if found else engines[0]
    texts = [_explain(usual, usual.names)] * len(table)
    for own in found:
        chains, which = own.engine.distinct_chains(own.trace.chains)
        explained = [_explain(own.engine, chain) for chain in chains]
        for place, number in zip(own.places.tolist(), which.tolist(), strict=True):
            texts[place] = explained[number]
    return texts


def _explain(engine: Engine, names: Collection[str]) -> str:
    lines = [
        "The input is an element (atoms separated by spaces), then transformations in brackets, then a marker.",
        f"The alphabet, in order, is: {' '.join(engine.rules.alphabet)}",
        "Apply the transformations from left to right.",
    ]
    for name in sorted(set(names)):
        lines.append(f"[{name}]: " + " Then: ".join(map(_describe, engine.rules.transformations[name])))
    lines.append("After the marker <answer>, reply with the final element alone.")
    if pieces := engine.layout(3)["reasoning"]:
        form = " ".join(piece if isinstance(piece, str) else _placeholder(piece) for piece in pieces)
        lines.append(
            f"After the marker <think>, reply in this form, shown for three steps: {form} <answer> (final element)"
        )
    return "\n".join(lines)


def _describe(call: Call) -> str:
    given = ", ".join(
        f"{name} = {quote(value, 10_000)}" for name, value in call.parameters.items() if value is not None
    )
    return (summary(call.primitive) or call.primitive.name) + (f" Here {given}." if given else "")


def _placeholder(slot: Slot) -> str:
    if slot.kind == "chain":
        return " ".join(f"(transformation {number + 1})" for number in range(slot.start, slot.stop))
    if slot.kind == "filler":
        return "(<filler> for each atom)"
    return f"(element after step {slot.start})" if slot.start else "(input element)"
