"""Rewards for a table of records."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.scoring.reward import Reward


def rewards(rulebook: Rulebook, records: pa.Table, completions: Sequence[str], *, steps: bool) -> NDArray[np.float64]:
    reward = Reward.__new__(Reward)
    vars(reward).update(_steps=steps, _engines=rulebook.engines)
    return np.array(reward([""] * len(completions), completions, **records.to_pydict()))
