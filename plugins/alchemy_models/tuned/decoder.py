"""Writing new tokens with the tuned network, with a cache of keys and values."""

import numpy as np

from alchemy_core.lab import DivergedError, Draw
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows
from alchemy_models.gpt2 import Sizes
from alchemy_models.tuned import network
from alchemy_models.tuned.lanes import LANES, floats, table
from alchemy_models.tuned.network import Cache, Workspace
from alchemy_models.tuned.passes import longest_first
from alchemy_models.tuned.products import TALL_ROWS
from alchemy_models.tuned.weights import FlatWeights

_CACHE_BYTES = 12 << 20
"""About the size of a processor's last cache."""

_MOST_BLOCKS = 8


class Decoder:
    """One call of `Model.generate`.

    The rows of a batch move on together from position 0. One that is still in its prefix ignores what the model says.
    """

    def __init__(
        self,
        weights: FlatWeights,
        loops: int,
        is_atom: Mask | None,
        prefixes: Rows,
        limits: Numbers,
        stops: Numbers,
        draw: Draw | None,
    ):
        sizes = weights.sizes
        depth = sizes.layers * loops
        self._is_atom = is_atom
        self._weights = weights.network
        self._prefixes = prefixes
        self._draw = draw
        self._is_stop = np.isin(np.arange(sizes.vocabulary), stops)

        self._lengths = rows.lengths(prefixes)
        self._ends = np.where(limits > 0, self._lengths + limits, 0)
        self._longest = max(1, int(self._ends.max(initial=0)))
        self._groups = _groups_at_once(sizes, depth, self._longest, len(prefixes))

        self._workspace = Workspace.allocate(sizes, 0, self._groups, self._longest)  # all blocks work in one place
        odd_length = self._longest | 1  # as in `table`, so that the groups do not evict one another
        self._caches = Cache(
            qkv=table(depth, self._groups, odd_length, 3 * sizes.width),
            recent=table(depth, self._groups, sizes.conv, sizes.width),
        )
        self._new_tokens = np.full((len(prefixes), limits.max(initial=0)), PAD)

    def run(self) -> Rows:
        """The new tokens of each row."""
        order = longest_first(self._ends)
        size = self._groups * LANES
        for start in range(0, len(order), size):
            self._decode(order[start : start + size])
        return self._new_tokens

    def _decode(self, batch: Numbers) -> None:
        """Write the rows with these numbers, of which the longest come first."""
        prefixes = self._prefixes[batch]
        starts = self._lengths[batch]
        last_positions = self._ends[batch] - 1
        is_going = np.ones(len(batch), bool)
        logits_by_lane = floats(self._workspace.logits)

        by_group = np.zeros((self._groups, LANES), np.int64)
        current = by_group.reshape(-1)[: len(batch)]  # the same memory, by row
        current[:] = prefixes[:, 0]
        self._workspace.positions.fill(0)

        for position in range(1, self._longest):
            writing = np.flatnonzero(is_going & (starts <= position))
            busy_groups = np.flatnonzero(is_going)[-1] // LANES + 1
            needs_logits = len(writing) > 0
            tokens = by_group[:busy_groups]
            self._set_positions(by_group, position - 1)
            network.advance(self._workspace, self._caches, tokens, position - 1, needs_logits, self._weights)
            if position < prefixes.shape[1]:
                current[:] = prefixes[:, position].clip(0)
            if not needs_logits:
                continue

            logits = logits_by_lane[writing // LANES, :, writing % LANES]
            if not np.isfinite(logits).all():
                raise DivergedError.of_logits()
            picked = self._draw(logits, batch[writing], position) if self._draw else logits.argmax(axis=1)
            current[writing] = picked
            self._new_tokens[batch[writing], position - starts[writing]] = picked

            is_going[writing] = ~self._is_stop[picked] & (position < last_positions[writing])
            if not is_going.any():
                break

    def _set_positions(self, tokens: Rows, position: int) -> None:
        """Move the workspace's positions on to these tokens (groups, lanes), which stand at `position`."""
        positions = self._workspace.positions
        if self._is_atom is None:
            positions.fill(position)
        else:
            positions[:] = (positions + 1) * self._is_atom[tokens]


def _groups_at_once(sizes: Sizes, depth: int, positions: int, row_count: int) -> int:
    """As many as keep their keys and values in the processor's cache, in whole blocks of a matrix product."""
    bytes_of_a_group = depth * positions * 3 * sizes.width * LANES * 4
    blocks_that_fit = _CACHE_BYTES // (TALL_ROWS * bytes_of_a_group)
    blocks = min(max(1, blocks_that_fit), _MOST_BLOCKS)
    return min(TALL_ROWS * blocks, row_count // LANES + 1)
