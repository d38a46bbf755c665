"""The row of the table of positions that each token takes, in a model with abacus positions."""

import numpy as np

from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows


def abacus_positions(is_atom: Mask, tokens: Rows, offsets: Numbers | None = None) -> Numbers:
    """Each atom's place in its run plus its row's offset, and 0 for any other token. `is_atom` is by vocabulary."""
    in_run = is_atom[tokens.clip(0)]
    columns = np.arange(tokens.shape[1])
    before_run = np.maximum.accumulate(np.where(in_run, -1, columns), axis=1)
    places: Numbers = columns - before_run
    if offsets is not None:
        places += in_run * offsets[:, None]
    return places
