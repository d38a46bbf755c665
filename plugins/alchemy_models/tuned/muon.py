"""Muon: momentum whose step for each matrix is made nearly orthogonal. Lanes are neighbours along the model's width."""

import math
from typing import NamedTuple

import numpy as np

from alchemy_models.optimizer_constants import (
    MUON_EPSILON,
    MUON_MOMENTUM,
    MUON_SCALE,
    NEWTON_SCHULZ,
    NEWTON_SCHULZ_STEPS,
)
from alchemy_models.tuned.compiler import ByLayer, Matrix, Table, kernel
from alchemy_models.tuned.lanes import broadcast, total, vectors_for, zeros
from alchemy_models.tuned.products import wide_product

_LINEAR, _CUBIC, _QUINTIC = NEWTON_SCHULZ

_FADED = 1e-13
"""The norm of an update under which only the linear term of Newton-Schulz counts, and the others are slow subnormals.

Momentum fades that far when GRPO has had no advantage for some hundred steps.
"""


class _Scratch(NamedTuple):
    """A matrix with a column for each feature of the model, in the two views that products take."""

    rows: Table
    numbers: Matrix

    @classmethod
    def allocate(cls, height: int, width: int) -> "_Scratch":
        rows = zeros(height, vectors_for(width))
        return cls(rows, rows.view(np.float32)[:, :width])


class MuonWorkspace(NamedTuple):
    """The memory that Muon works in."""

    update: _Scratch
    spare: _Scratch
    gram: _Scratch
    polynomial: _Scratch

    @classmethod
    def allocate(cls, width: int) -> "MuonWorkspace":
        return cls(
            update=_Scratch.allocate(4 * width, width),
            spare=_Scratch.allocate(4 * width, width),
            gram=_Scratch.allocate(width, width),
            polynomial=_Scratch.allocate(width, width),
        )


@kernel
def muon(
    weights: ByLayer[Table],
    momentum: ByLayer[Table],
    gradient: ByLayer[Table],
    workspace: MuonWorkspace,
    clipping: float,
    lr: float,
    decay: float,
) -> None:
    """A step of Muon for one matrix of each block. Each is at least as tall as the model is wide."""
    layers, height, length = weights.shape
    rate = broadcast(lr * MUON_SCALE * math.sqrt(height))
    kept = broadcast(1 - lr * decay)
    for layer in range(layers):
        update = workspace.update
        spare = workspace.spare
        norm = _look_ahead(update.rows[:height], momentum[layer], gradient[layer], clipping)
        _multiply(update.rows[:height], 1 / (norm + MUON_EPSILON))
        if norm < _FADED:
            _multiply(update.rows[:height], _LINEAR**NEWTON_SCHULZ_STEPS)
        else:
            for _ in range(NEWTON_SCHULZ_STEPS):
                _newton_schulz(spare, update, height, workspace.gram, workspace.polynomial)
                update, spare = spare, update

        for i in range(height):
            for j in range(length):
                weights[layer, i, j] = weights[layer, i, j] * kept - rate * update.rows[i, j]


@kernel
def _look_ahead(update: Table, momentum: Table, gradient: Table, clipping: float) -> float:
    """Move the momentum on, set `update` to Nesterov's step, and give the norm of that."""
    height, length = update.shape
    squares = broadcast(0)
    for i in range(height):
        for j in range(length):
            clipped = gradient[i, j] * clipping
            momentum[i, j] = MUON_MOMENTUM * momentum[i, j] + clipped
            ahead = clipped + MUON_MOMENTUM * momentum[i, j]
            update[i, j] = ahead
            squares += ahead * ahead
    return math.sqrt(total(squares))


@kernel
def _multiply(x: Table, factor: float) -> None:
    for i in range(len(x)):
        for j in range(x.shape[1]):
            x[i, j] *= factor


@kernel
def _newton_schulz(out: _Scratch, x: _Scratch, height: int, gram: _Scratch, polynomial: _Scratch) -> None:
    """Bring the singular values of x nearer to 1: `out = x @ (a + b G + c G²)`, where `G = x.T @ x`."""
    width, length = gram.rows.shape
    wide_product(gram.rows.T, x.rows[:height].T, x.numbers, ())
    wide_product(polynomial.rows.T, gram.rows.T, gram.numbers, ())
    for i in range(width):
        for j in range(length):
            polynomial.rows[i, j] = _CUBIC * gram.rows[i, j] + _QUINTIC * polynomial.rows[i, j]
    for i in range(width):
        polynomial.numbers[i, i] += _LINEAR
    wide_product(out.rows[:height].T, polynomial.rows.T, x.numbers.T, ())
