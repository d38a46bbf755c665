"""A batch as groups of lanes, and threads that share the groups and get the bits that one thread would."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.evaluate import Floats, thread_count
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_models.tuned import kernels, network
from alchemy_models.tuned.compiling import Indices, Matrix, Series, TokenRows, kernel
from alchemy_models.tuned.lanes import LANES, every, opened
from alchemy_models.tuned.network import Room
from alchemy_models.tuned.weights import FlatWeights, Network

_MOST_THREADS = 256
_WORTH_A_THREAD = 400_000
"""Multiplications of lanes, on the way forward. Waking a thread for fewer would take longer than they do."""


def longest_first(lengths: Numbers) -> Numbers:
    """The rows that are not empty. Neighbours then make good groups, since a group takes as long as its longest row."""
    return np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]


class _Weighted(NamedTuple):
    tokens: TokenRows
    weights: Matrix
    log_probs: Matrix
    temperature: float


class Passes:
    """Takes batches through a model, and back."""

    def __init__(self, weights: FlatWeights) -> None:
        self._weights = weights
        self._sizes = weights.sizes
        self._pool = ThreadPoolExecutor(_MOST_THREADS)  # it starts threads only as they are needed
        self._rooms: list[Room] = []
        self._spare: list[FlatWeights] = []
        """Gradients of all zeros."""

    def run(self, tokens: Rows, weights: NDArray[Any], temperature: float, gradient: FlatWeights | None) -> Floats:
        """The log-probability of each token that has a weight. Work that bears on none of those is left out.

        The gradient of `sum(weights * -log_probs)` goes into `gradient`, which must come as zeros.
        """
        self.check(tokens)
        counted = np.zeros(tokens.shape, np.float32)
        log_probs = np.zeros(tokens.shape, np.float32)
        np.copyto(counted, weights, where=tokens != PAD)
        batch = _Weighted(np.asarray(tokens, np.int64), counted, log_probs, temperature)
        ends = np.empty(len(tokens), np.int64)
        _find_ends(ends, counted)
        order = longest_first(ends)
        group_ends = ends[order[::LANES]].tolist()
        if not group_ends:
            return log_probs
        numbers = itertools.count()
        ours = self._weights.network
        total = gradient and _Sum(gradient, self._spare)

        def work(room: Room) -> None:
            while (number := next(numbers)) < len(group_ends):
                part = total.blank(number) if total else self._weights
                group = order[number * LANES : (number + 1) * LANES]
                _pass(part.network, room, batch, group, group_ends[number], ours, bool(total))
                if total:
                    total.add(number, part)

        own, *others = self._rooms_for(group_ends)
        helpers = [self._pool.submit(work, room) for room in others]
        try:
            work(own)
        finally:
            numbers = itertools.count(len(group_ends))  # after Ctrl-C, the others take no more
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        return log_probs

    def check(self, tokens: Rows) -> None:
        """Kernels check no bounds."""
        if tokens.max(initial=0) >= self._sizes.vocabulary:
            raise ValueError(f"the model has no token {tokens.max()}")

    def _rooms_for(self, ends: list[int]) -> list[Room]:
        """One for each thread that these groups can keep busy."""
        sizes = self._sizes
        longest = ends[0] - 1
        if longest > sizes.context:
            raise ValueError(f"{longest} tokens do not fit in a context of {sizes.context}")
        work = sum(ends) * 12 * sizes.layers * sizes.width**2
        threads = min(thread_count(), len(ends), 1 + work // _WORTH_A_THREAD, _MOST_THREADS)
        self._rooms = [room for room in self._rooms if len(room.logits) >= longest]
        rows = min(sizes.context, 2 * longest)
        self._rooms += [Room.of(sizes, rows, rows) for _ in range(threads - len(self._rooms))]
        return self._rooms[:threads]


class _Sum:
    """Adds up the groups' gradients in the order of the groups, whichever thread has finished first."""

    def __init__(self, total: FlatWeights, spare: list[FlatWeights]) -> None:
        self._total = total
        self._spare = spare
        self._lock = threading.Lock()
        self._early: dict[int, FlatWeights] = {}
        self._added = 0

    def blank(self, number: int) -> FlatWeights:
        try:
            return self._spare.pop() if number else self._total
        except IndexError:
            return FlatWeights(self._total.sizes)

    def add(self, number: int, part: FlatWeights) -> None:
        with self._lock:
            self._early[number] = part
            while ready := self._early.pop(self._added, None):
                if ready is not self._total:
                    _move(self._total.flat, ready.flat)
                    self._spare.append(ready)
                self._added += 1


@kernel
def _find_ends(ends: Indices, weights: Matrix) -> None:
    """One past each row's last weight, or 0. The first token has no log-probability, so its weight does not count."""
    for row in range(len(ends)):
        end = weights.shape[1]
        while end > 1 and weights[row, end - 1] == 0:
            end -= 1
        ends[row] = end if end > 1 else 0


@kernel
def _pass(
    gradient: Network, room: Room, batch: _Weighted, group: Indices, end: int, weights: Network, back: bool
) -> None:
    """The rows `group` of the batch, up to the column `end`. Only the way `back` touches `gradient`."""
    tokens = room.tokens[: end - 1]
    first = end - 2
    targets = opened(room.targets)
    token_weights = opened(room.token_weights)
    log_probs = opened(room.log_probs)
    for lane in range(LANES):
        row = group[min(lane, len(group) - 1)]  # spare lanes repeat the last row, with no weight
        for t in range(end - 1):
            tokens[t, lane], target = max(batch.tokens[row, t], 0), batch.tokens[row, t + 1]
            weight = batch.weights[row, t + 1] if lane < len(group) else 0
            targets[t, lane], token_weights[t, lane] = target, weight
            if weight != 0:
                first = min(first, t)
    network.forward(room, tokens, first, weights)
    late = slice(first, end - 1)
    logits = room.logits[: end - 1 - first]
    kernels.cross_entropy(room.log_probs[late], logits, room.targets[late], room.token_weights[late], batch.temperature)
    for lane, row in enumerate(group):
        for t in range(first, end - 1):
            if token_weights[t, lane] != 0:
                batch.log_probs[row, t + 1] = log_probs[t, lane]
    if back:
        network.backward(gradient, room, tokens, first, weights)


@kernel
def _move(total: Series, part: Series) -> None:
    for i in range(len(total)):
        total[i] += part[i]
        part[i] = every(0)
