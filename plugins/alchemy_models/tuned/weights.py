"""How the weights lie in memory, and the views of them that kernels take."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from alchemy_core.evaluate import Weights
from alchemy_models import neox
from alchemy_models.gpt2 import POSITIONS, Sizes
from alchemy_models.tuned import lanes
from alchemy_models.tuned.compiling import ByLayer, Matrix, Series, Table, Vector
from alchemy_models.tuned.lanes import LANES


class Norm(NamedTuple):
    gain: Vector
    bias: Vector


class Affine(NamedTuple):
    weight: Matrix
    """(inputs, outputs)"""
    bias: Vector
    rows: Table
    """The same weights as they lie in memory. Its lanes are neighbours along the model's width, and not records."""


class BlockWeights(NamedTuple):
    attention_norm: Norm
    attention_in: Affine
    attention_out: Affine
    mlp_norm: Norm
    mlp_in: Affine
    mlp_out: Affine


class Network(NamedTuple):
    by_token: Matrix
    by_position: Matrix
    blocks: ByLayer[BlockWeights]
    final_norm: Norm
    head: Affine


class FlatWeights:
    """A number for each weight of a model, all in one flat array: the weights, their gradient, or a moment of it.

    The table of positions comes first, then the other matrices, then the vectors: an optimiser treats these apart.
    Under rotary positions the table stays all zeros. Every matrix has a side as long as the model is wide, and lies in
    rows of that length, which zeros fill up to whole lanes.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        width = sizes.width
        layers = sizes.layers
        across = -(-width // LANES)
        of_vectors = -(-13 * width // LANES)
        self.after_positions = sizes.context * across
        self.after_matrices = (sizes.context + sizes.vocabulary + 12 * layers * width) * across
        self.flat: Series = lanes.zeros(self.after_matrices + layers * of_vectors + 2 * across)

        matrices = self.flat[: self.after_matrices].reshape(-1, across)
        by_position, by_token, of_blocks = np.split(matrices, np.cumsum([sizes.context, sizes.vocabulary]))
        rows = iter(np.split(of_blocks.reshape(layers, -1, across), width * np.array([3, 4, 8]), axis=1))
        vectors = _numbers(self.flat[self.after_matrices : -2 * across].reshape(layers, -1), 13 * width)
        pieces = iter(np.split(vectors, width * np.array([1, 2, 5, 6, 7, 8, 12]), axis=1))

        def norm() -> Norm:
            return Norm(next(pieces), next(pieces))

        def affine(reads_stream: bool) -> Affine:
            matrix = _numbers(lying := next(rows), width)
            return Affine(matrix.swapaxes(1, 2) if reads_stream else matrix, next(pieces), lying)

        blocks = BlockWeights(norm(), affine(True), affine(False), norm(), affine(True), affine(False))
        final_norm = Norm(*_numbers(self.flat[-2 * across :].reshape(2, across), width))
        # The head is the table of tokens again. It has no bias, so it gets one that no optimiser sees.
        head = Affine(_numbers(by_token, width).T, np.zeros(sizes.vocabulary, np.float32), by_token)
        self.network = Network(head.weight.T, _numbers(by_position, width), blocks, final_norm, head)

        in_blocks = [array[layer] for layer in range(layers) for part in blocks for array in part[:2]]
        self.named: Weights = dict(zip(sizes.shapes(), [*self.network[:2], *in_blocks, *final_norm], strict=True))

    def stored(self, names: Iterable[str]) -> Weights:
        """As a checkpoint holds them: the weights that have these names in GPT-2."""
        return self.sizes.stored({name: np.ascontiguousarray(self.named[name]) for name in names})

    def load(self, weights: Weights, names: Iterable[str]) -> None:
        """The way back."""
        for name in names:
            if not self.sizes.rotary:
                self.named[name][...] = weights[name].reshape(self.named[name].shape)
            elif name != POSITIONS:
                self.named[name][...] = neox.gpt2_weight(weights, name, self.sizes.heads)


def _numbers(rows: Any, count: int) -> Any:
    """The first floats of each row of lanes."""
    return rows.view(np.float32)[..., :count]
