"""Forward and backward passes over a batch: its rows in groups of lanes, and threads that share the groups."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.lab import Floats, thread_count
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows
from alchemy_models.tuned import kernels, network
from alchemy_models.tuned.compiler import Indices, Matrix, Series, TokenRows, kernel
from alchemy_models.tuned.lanes import LANES, broadcast, unpacked
from alchemy_models.tuned.network import Workspace
from alchemy_models.tuned.positions import abacus_positions
from alchemy_models.tuned.weights import FlatWeights, NetworkWeights

_MOST_THREADS = 256
_WORTH_A_THREAD = 400_000
"""Multiplications of lanes, on the way forward. Waking a thread for fewer would take longer than they do."""
_IN_ORDER = np.zeros((0, 0), np.int64)
"""Stands for the positions 0, 1, 2 and so on, which a new workspace has."""


def longest_first(lengths: Numbers) -> Numbers:
    """The numbers of the rows that are not empty, from the longest to the shortest.

    Neighbours then make good groups, since a group takes as long as its longest row.
    """
    return (-lengths).argsort(kind="stable")[: np.count_nonzero(lengths)]


class _Batch(NamedTuple):
    """A batch as the kernels take it, with a row for each record. They fill in `log_probs`."""

    tokens: TokenRows
    positions: TokenRows
    """Empty, unless positions are abacus."""
    token_weights: Matrix
    log_probs: Matrix
    temperature: float
    loops: int


class BatchRunner:
    """Takes batches through a model and back. Any number of threads gives the bits that one would."""

    def __init__(self, weights: FlatWeights, is_atom: Mask | None) -> None:
        self._weights = weights
        self._is_atom = is_atom
        self._sizes = weights.sizes
        self._pool = ThreadPoolExecutor(_MOST_THREADS)  # it starts threads only as they are needed
        self._workspaces: list[Workspace] = []
        self._spare_gradients: list[FlatWeights] = []
        """They are all zeros."""

    def run(
        self,
        tokens: Rows,
        weights: NDArray[Any],
        temperature: float,
        gradient: FlatWeights | None,
        loops: int,
        offsets: Numbers | None = None,
    ) -> Floats:
        """Return the log-probability of each token that has a weight. Work that bears on none of those is left out.

        The gradient of `sum(weights * -log_probs)` goes into `gradient`, which must come as zeros. `offsets` are added
        to the abacus positions of each row's atoms.
        """
        token_weights = np.empty(tokens.shape, np.float32)
        token_weights[:] = weights
        tokens = np.asarray(tokens, np.int64)

        ends = np.empty(len(tokens), np.int64)
        highest_token = _find_ends(ends, token_weights, tokens)
        self._check_token(highest_token)

        positions = _IN_ORDER if self._is_atom is None else abacus_positions(self._is_atom, tokens, offsets)
        batch = _Batch(tokens, positions, token_weights, np.zeros(tokens.shape, np.float32), temperature, loops)
        order = longest_first(ends)
        group_ends = ends[order[::LANES]].tolist()
        if not group_ends:
            return batch.log_probs

        model = self._weights.network
        total = None if gradient is None else _GradientSum(gradient, self._spare_gradients)

        def run_group(number: int, workspace: Workspace) -> None:
            group = order[number * LANES : (number + 1) * LANES]
            if total is None:  # the model stands in for a gradient, which is not touched
                _pass(model, workspace, batch, group, group_ends[number], model, False)
                return
            part = total.blank_part(number)
            _pass(part.network, workspace, batch, group, group_ends[number], model, True)
            total.add(number, part)

        self._share_among_threads(run_group, len(group_ends), self._workspaces_for(group_ends, loops))
        return batch.log_probs

    def check_tokens(self, tokens: Rows) -> None:
        """Refuse a token that the model lacks, since the kernels check no bounds."""
        self._check_token(tokens.max(initial=0))

    def _check_token(self, token: int) -> None:
        if token >= self._sizes.vocabulary:
            raise ValueError(f"the model has no token {token}")

    def _share_among_threads(
        self, run_group: Callable[[int, Workspace], None], count: int, workspaces: list[Workspace]
    ) -> None:
        """Run `count` groups, with a thread for each workspace. This thread is the first of them."""
        next_numbers = itertools.count()
        is_stopped = False

        def work(workspace: Workspace) -> None:
            for number in next_numbers:
                if number >= count or is_stopped:
                    return
                run_group(number, workspace)

        helpers = [self._pool.submit(work, workspace) for workspace in workspaces[1:]]
        try:
            work(workspaces[0])
        except BaseException:
            is_stopped = True  # after Ctrl-C, the others take no more groups
            raise
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()

    def _workspaces_for(self, group_ends: list[int], loops: int) -> list[Workspace]:
        """A workspace for each thread that these groups can keep busy."""
        sizes = self._sizes
        longest = group_ends[0] - 1
        if longest > sizes.context:
            raise ValueError(f"{longest} tokens do not fit in a context of {sizes.context}")

        depth = sizes.layers * loops
        multiplications = sum(group_ends) * 12 * depth * sizes.width**2
        worthwhile = 1 + multiplications // _WORTH_A_THREAD
        threads = min(thread_count(), len(group_ends), worthwhile, _MOST_THREADS)

        self._workspaces = [workspace for workspace in self._workspaces if workspace.holds(depth, longest)]
        rows = min(sizes.context, 2 * longest)  # so that a somewhat longer batch needs no new one
        while len(self._workspaces) < threads:
            self._workspaces.append(Workspace.allocate(sizes, depth, rows, rows))
        return self._workspaces[:threads]


class _GradientSum:
    """Adds up the groups' gradients in the order of the groups, whichever thread has finished first."""

    def __init__(self, total: FlatWeights, spare: list[FlatWeights]) -> None:
        self._total = total
        self._spare = spare
        self._lock = threading.Lock()
        self._waiting: dict[int, FlatWeights] = {}
        self._next_number = 0

    def blank_part(self, number: int) -> FlatWeights:
        """Zeros for a group's gradient. The first group writes straight into the total."""
        if number == 0:
            return self._total
        try:
            return self._spare.pop()
        except IndexError:
            return FlatWeights(self._total.sizes)

    def add(self, number: int, part: FlatWeights) -> None:
        """Take a group's gradient, and add all those whose turn has come."""
        with self._lock:
            self._waiting[number] = part
            while self._next_number in self._waiting:
                ready = self._waiting.pop(self._next_number)
                if ready is not self._total:
                    _add_and_clear(self._total.flat, ready.flat)
                    self._spare.append(ready)
                self._next_number += 1


@kernel
def _find_ends(ends: Indices, weights: Matrix, tokens: TokenRows) -> int:
    """Take the weights off the padding, find the column after each row's last weight, or 0, and give the highest token.

    The first token is not predicted, so its weight does not count.
    """
    highest = 0
    for row in range(len(ends)):
        ends[row] = 0
        for column in range(tokens.shape[1]):
            highest = max(highest, tokens[row, column])
            if tokens[row, column] == PAD:
                weights[row, column] = 0
            if column > 0 and weights[row, column] != 0:
                ends[row] = column + 1
    return highest


@kernel
def _pass(
    gradient: NetworkWeights,
    workspace: Workspace,
    batch: _Batch,
    group: Indices,
    end: int,
    weights: NetworkWeights,
    goes_back: bool,
) -> None:
    """Run the rows `group` of the batch, up to the column `end`. Only if it `goes_back` does it touch `gradient`."""
    time = end - 1
    tokens = workspace.tokens[:time]
    targets = unpacked(workspace.targets)
    token_weights = unpacked(workspace.token_weights)
    log_probs = unpacked(workspace.log_probs)

    first = time - 1  # the first position whose prediction has a weight in any lane
    for lane in range(LANES):
        row = group[min(lane, len(group) - 1)]  # spare lanes repeat the last row, with no weight
        for t in range(time):
            weight = batch.token_weights[row, t + 1] if lane < len(group) else 0
            tokens[t, lane] = max(batch.tokens[row, t], 0)
            targets[t, lane] = batch.tokens[row, t + 1]
            token_weights[t, lane] = weight
            if weight != 0:
                first = min(first, t)
        _take_positions(workspace.positions[:time, lane], batch.positions, row)

    network.forward(workspace, tokens, first, batch.loops, weights)
    late = slice(first, time)
    logits = workspace.logits[: time - first]
    kernels.cross_entropy(
        workspace.log_probs[late], logits, workspace.targets[late], workspace.token_weights[late], batch.temperature
    )
    for lane, row in enumerate(group):
        for t in range(first, time):
            if token_weights[t, lane] != 0:
                batch.log_probs[row, t + 1] = log_probs[t, lane]

    if goes_back:
        network.backward(gradient, workspace, tokens, first, batch.loops, weights)


@kernel
def _take_positions(out: Indices, positions: TokenRows, row: int) -> None:
    """Copy a row of a batch's positions, if it has any."""
    if len(positions):
        for t in range(len(out)):
            out[t] = positions[row, t]


@kernel
def _add_and_clear(total: Series, part: Series) -> None:
    for i in range(len(total)):
        total[i] += part[i]
        part[i] = broadcast(0)
