"""Which elements of a file or a source a split may have."""

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.spec import Elements
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Mask, Numbers


def is_wanted(engine: Engine, elements: Elements, keys: Hashes, lengths: Numbers) -> Mask:
    """Which elements, given by the hashes of their text, have a length that is asked for and fall in the part.

    A part goes by that hash, so separate parts share no element, whichever file or source gave it.
    """
    assert elements.custom is not None
    wanted = np.ones(len(keys), bool)
    if elements.custom.lengths:
        wanted &= np.isin(lengths, elements.custom.lengths)

    if elements.part:
        start, end = elements.part
        order = keyed.key(engine.spec.document["seed"], "content")
        places = keyed.hashed(order, keys) >> np.uint64(1)
        wanted &= (places >= int(start * 2**63)) & (places < int(end * 2**63))
    return wanted


def describe_wanted(elements: Elements) -> str:
    """What `is_wanted` asks of an element, as the end of a sentence about it."""
    assert elements.custom is not None
    conditions = []
    if elements.custom.lengths:
        conditions.append("has the length asked for")
    if elements.part:
        conditions.append("falls in this part")
    return " and ".join(conditions)
