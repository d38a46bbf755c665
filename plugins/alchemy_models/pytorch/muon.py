"""Muon: momentum whose update of a matrix has about the same size in every direction.

PyTorch's own computes in bf16, which the tuned path could not match, and older releases lack it.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from alchemy_models.optimizer_constants import (
    MUON_EPSILON,
    MUON_MOMENTUM,
    MUON_SCALE,
    NEWTON_SCHULZ,
    NEWTON_SCHULZ_STEPS,
)


class Muon(torch.optim.Optimizer):
    """Muon with Nesterov's momentum, which it keeps under the name of AdamW's first moment."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is not None:
                    self._update(matrix, matrix.grad, group["lr"], group["weight_decay"])

    def _update(self, matrix: Tensor, gradient: Tensor, lr: float, decay: float) -> None:
        state = self.state[matrix]
        if not state:
            state["exp_avg"] = torch.zeros_like(matrix)
        momentum = state["exp_avg"].mul_(MUON_MOMENTUM).add_(gradient)
        update = orthogonalized(gradient.add(momentum, alpha=MUON_MOMENTUM))

        matrix.mul_(1 - lr * decay)
        matrix.sub_(update, alpha=lr * MUON_SCALE * math.sqrt(max(matrix.shape)))


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton and Schulz's iteration."""
    if matrix.shape[0] > matrix.shape[1]:  # the result is the same, and the products are smaller
        return orthogonalized(matrix.T).T

    a, b, c = NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + MUON_EPSILON)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.addmm(x, polynomial, x, beta=a)
    return x
