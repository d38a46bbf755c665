"""The optimisers. In their kernels, lanes are neighbouring weights, and not records."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.evaluate import BETAS, EPSILON, MOMENTUM, Model, Optimizer, Trainer, Weights
from alchemy_core.utils.arrays.rows import Rows
from alchemy_models.gpt2 import POSITIONS
from alchemy_models.tuned.compiling import Series, kernel
from alchemy_models.tuned.lanes import every, floats, sqrt, total
from alchemy_models.tuned.passes import Passes
from alchemy_models.tuned.weights import FlatWeights


class TunedTrainer(Trainer):
    def __init__(self, model: Model, weights: FlatWeights, passes: Passes, settings: Optimizer) -> None:
        self.model = model
        self._values = weights
        self._passes = passes
        self._settings = settings
        frozen = not weights.named[POSITIONS].any()
        free = [name for name in weights.named if not (frozen and name == POSITIONS)]
        self._free = sorted(free, key=lambda name: weights.named[name].ndim == 1)
        self.trained = list(weights.stored(self._free))
        self._first = weights.after_positions if frozen else 0
        self._gradient = FlatWeights(weights.sizes)
        names = ("exp_avg", "exp_avg_sq") if settings.name == "adamw" else ("momentum_buffer",)
        self._moments = {name: FlatWeights(weights.sizes) for name in names}

    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        settings = self._settings
        gradient = self._gradient
        values = self._values
        floats(gradient.flat).fill(0)
        log_probs = self._passes.run(tokens, weights, temperature, gradient)
        self.steps += 1
        length = math.sqrt(squared_length(gradient.flat[self._first :]))
        clipping = min(1.0, settings.clip / (length + 1e-6))
        matrices = slice(self._first, values.after_matrices)
        vectors = slice(values.after_matrices, None)
        for part, decay in ((matrices, settings.weight_decay), (vectors, 0.0)):
            free = values.flat[part]
            slope = gradient.flat[part]
            moments = [moment.flat[part] for moment in self._moments.values()]
            if settings.name == "adamw":
                adamw(free, moments[0], moments[1], slope, clipping, lr, decay, self.steps)
            else:
                sgd(free, moments[0], slope, clipping, lr, decay)
        return -float((weights * log_probs).sum())

    def moments(self) -> dict[str, Weights]:
        moments = {key: moment.stored(self._free) for key, moment in self._moments.items()}
        if self._settings.name == "adamw":
            moments["step"] = dict.fromkeys(self.trained, np.array(self.steps, np.float32))
        return moments

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        for key, moment in self._moments.items():
            if moments:  # PyTorch has none before its first step
                moment.load(moments[key], self._free)


@kernel
def squared_length(gradient: Series) -> float:
    squares = every(0)
    for i in range(len(gradient)):
        squares += gradient[i] * gradient[i]
    return total(squares)  # type: ignore[no-any-return]


@kernel
def adamw(
    weights: Series, mean: Series, square: Series, gradient: Series, clipping: float, lr: float, decay: float, step: int
) -> None:
    """`mean` and `square` are running means of the gradient and its square; `step` corrects for their start at 0."""
    rate = every(lr / (1 - BETAS[0] ** step))
    correction = every(1 / math.sqrt(1 - BETAS[1] ** step))
    for i in range(len(weights)):
        clipped = gradient[i] * clipping
        mean[i] += (clipped - mean[i]) * (1 - BETAS[0])
        square[i] += (clipped * clipped - square[i]) * (1 - BETAS[1])
        weights[i] = weights[i] * (1 - lr * decay) - rate * mean[i] / (sqrt(square[i]) * correction + EPSILON)


@kernel
def sgd(weights: Series, velocity: Series, gradient: Series, clipping: float, lr: float, decay: float) -> None:
    for i in range(len(weights)):
        velocity[i] = MOMENTUM * velocity[i] + gradient[i] * clipping + decay * weights[i]
        weights[i] -= lr * velocity[i]
