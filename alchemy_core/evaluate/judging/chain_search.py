"""Searching for the chains that a model computed in place of the right ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from alchemy_core.records import Codec, Engine
from alchemy_core.spec import Chain
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Rows


def searchable(codec: Codec, used: frozenset[str] | None) -> list[str]:
    """Those of the used transformations that draw nothing, so that a model can apply them whatever the prompt has."""
    rules = codec.rules
    names = [name for name in rules.transformations if used is None or name in used]
    return [name for name in names if name not in rules.arguments and name not in rules.definitions]


def chains_that_give(
    answers: Rows, elements: Rows, engine: Engine, names: Sequence[str], depth: int, applied: Chain = ()
) -> Iterator[tuple[Chain, Mask]]:
    """Each chain of the named transformations that turns some elements into their answers, with those rows.

    The search is depth first. `applied` is the start of the chain, which the elements have been through already.
    """
    if not elements.size:  # a primitive has refused them all
        return
    hits = _equal(elements, answers)
    if hits.any():
        yield applied, hits
    if len(applied) == depth:
        return

    # An element far longer than any answer explains none, and would only fill the memory.
    longest = 4 * answers.shape[1] + 16
    for name in names:
        first = engine.try_transformation(name, elements[:1])
        if first.shape[1] <= longest:
            after = engine.try_transformation(name, elements)
            yield from chains_that_give(answers, after, engine, names, depth, (*applied, name))


def _equal(elements: Rows, answers: Rows) -> Mask:
    """Which rows are equal. Their first atoms rule most out at little cost."""
    is_equal: Mask = elements[:, 0] == answers[:, 0]
    candidates = np.flatnonzero(is_equal)
    is_equal[candidates] = rows.equal(elements.take(candidates, axis=0), answers.take(candidates, axis=0))
    return is_equal
