"""The optimisers. In their kernels, lanes are neighbouring weights, and not records."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.lab import Model, Optimizer, Trainer, Weights
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_models.gpt2 import POSITIONS
from alchemy_models.optimizer_constants import BETAS, EPSILON, MOMENTUM
from alchemy_models.tuned.compiler import Series, kernel
from alchemy_models.tuned.lanes import broadcast, sqrt, total
from alchemy_models.tuned.muon import MuonWorkspace, muon
from alchemy_models.tuned.passes import BatchRunner
from alchemy_models.tuned.weights import FlatWeights


class TunedTrainer(Trainer):
    """AdamW, Muon or SGD on the flat weights of a tuned model."""

    def __init__(self, model: Model, weights: FlatWeights, runner: BatchRunner, settings: Optimizer, seed: int) -> None:
        self.model = model
        self._seed = seed
        self._weights = weights
        self._runner = runner
        self._settings = settings

        has_positions = weights.named[POSITIONS].any()
        names = [name for name in weights.named if has_positions or name != POSITIONS]
        self._gpt2_names = sorted(names, key=lambda name: weights.named[name].ndim == 1)
        """Those of `trained`, which has the names of the checkpoint."""
        self.trained = list(weights.stored(self._gpt2_names))
        self._first_trained = 0 if has_positions else weights.after_positions

        self._gradient = FlatWeights(weights.sizes)
        moment_names = ("momentum_buffer",) if settings.name == "sgd" else ("exp_avg", "exp_avg_sq")
        self._moments = {name: FlatWeights(weights.sizes) for name in moment_names}
        self._muon_workspace = MuonWorkspace.allocate(weights.sizes.width) if settings.name == "muon" else None

    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        self._gradient.flat.view(np.uint8).fill(0)
        loops, offsets = self._loops_and_offsets(len(tokens))
        log_probs = self._runner.run(tokens, weights, temperature, self._gradient, loops, offsets)
        self.steps += 1

        norm = math.sqrt(squared_length(self._gradient.flat[self._first_trained :]))
        clipping = min(1.0, self._settings.clip / (norm + 1e-6))
        if self._muon_workspace:
            self._update_by_muon(self._muon_workspace, clipping, lr)
            matrices = slice(self._first_trained, self._weights.after_taps)
        else:
            matrices = slice(self._first_trained, self._weights.after_matrices)
        vectors = slice(self._weights.after_matrices, None)
        self._update(matrices, clipping, lr, self._settings.weight_decay)
        self._update(vectors, clipping, lr, 0.0)
        return -float((weights * log_probs).sum())

    def _loops_and_offsets(self, rows: int) -> tuple[int, Numbers | None]:
        """What this step draws, for a batch of so many rows."""
        sizes = self._weights.sizes
        if self.is_on_policy:
            return sizes.loops.most, None
        offsets = sizes.abacus.drawn_offsets(self._seed, self.steps, rows) if sizes.abacus else None
        return sizes.loops.drawn(self._seed, self.steps), offsets

    def _update(self, part: slice, clipping: float, lr: float, decay: float) -> None:
        """Move one part of the flat weights. The gradient counts times `clipping`."""
        weights = self._weights.flat[part]
        gradient = self._gradient.flat[part]
        if self._settings.name == "sgd":
            velocity = self._moments["momentum_buffer"].flat[part]
            sgd(weights, velocity, gradient, clipping, lr, decay)
        else:
            mean = self._moments["exp_avg"].flat[part]
            square = self._moments["exp_avg_sq"].flat[part]
            adamw(weights, mean, square, gradient, clipping, lr, decay, self.steps)

    def _update_by_muon(self, workspace: MuonWorkspace, clipping: float, lr: float) -> None:
        """Move the blocks' matrices. Their momentum lies where AdamW's first moment would."""
        all_three = (self._weights, self._moments["exp_avg"], self._gradient)
        for weights, momentum, gradient in zip(*(flat.network.blocks.matrices() for flat in all_three), strict=True):
            muon(weights, momentum, gradient, workspace, clipping, lr, self._settings.weight_decay)

    def moments(self) -> dict[str, Weights]:
        moments = {name: moment.stored(self._gpt2_names) for name, moment in self._moments.items()}
        if self._settings.name != "sgd":
            moments["step"] = dict.fromkeys(self.trained, np.array(self.steps, np.float32))
        return moments

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        if not moments:  # PyTorch has none before its first step
            return
        for name, moment in self._moments.items():
            moment.load(moments[name], self._gpt2_names)


@kernel
def squared_length(gradient: Series) -> float:
    squares = broadcast(0)
    for i in range(len(gradient)):
        squares += gradient[i] * gradient[i]
    return total(squares)  # type: ignore[no-any-return]


@kernel
def adamw(
    weights: Series, mean: Series, square: Series, gradient: Series, clipping: float, lr: float, decay: float, step: int
) -> None:
    """A step of AdamW.

    `mean` and `square` are running means of the gradient and its square. `step` corrects for their start at 0.
    """
    rate = broadcast(lr / (1 - BETAS[0] ** step))
    correction = broadcast(1 / math.sqrt(1 - BETAS[1] ** step))
    for i in range(len(weights)):
        clipped = gradient[i] * clipping
        mean[i] += (clipped - mean[i]) * (1 - BETAS[0])
        square[i] += (clipped * clipped - square[i]) * (1 - BETAS[1])
        weights[i] = weights[i] * (1 - lr * decay) - rate * mean[i] / (sqrt(square[i]) * correction + EPSILON)


@kernel
def sgd(weights: Series, velocity: Series, gradient: Series, clipping: float, lr: float, decay: float) -> None:
    """A step of SGD with momentum."""
    for i in range(len(weights)):
        velocity[i] = MOMENTUM * velocity[i] + gradient[i] * clipping + decay * weights[i]
        weights[i] -= lr * velocity[i]
