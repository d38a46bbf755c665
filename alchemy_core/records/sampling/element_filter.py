"""Which of a user's elements a split may have."""

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.spec import Elements
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Mask, Numbers


def is_wanted(engine: Engine, elements: Elements, keys: Hashes, lengths: Numbers) -> Mask:
    """A part goes by the hash of an element's text, so separate parts share none, whichever file or source gave it."""
    assert elements.own is not None
    wanted = np.isin(lengths, elements.own.lengths) if elements.own.lengths else np.ones(len(keys), bool)
    if elements.part:
        places = keyed.hashed(keyed.key(engine.spec.document["seed"], "content"), keys) >> np.uint64(1)
        wanted &= (places >= int(elements.part[0] * 2**63)) & (places < int(elements.part[1] * 2**63))
    return wanted


def what_is_wanted(elements: Elements) -> str:
    """For a message."""
    assert elements.own is not None
    conditions = {"has the length asked for": elements.own.lengths, "falls in this part": elements.part}
    return " and ".join(text for text, is_set in conditions.items() if is_set)
