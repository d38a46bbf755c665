"""How the weights lie in memory, and the views of them that kernels take."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from alchemy_core.lab import Weights
from alchemy_models import neox
from alchemy_models.gpt2 import POSITIONS, TOKENS, Sizes
from alchemy_models.tuned import lanes
from alchemy_models.tuned.compiler import ByLayer, Matrix, Series, Table, Vector
from alchemy_models.tuned.lanes import vectors_for

# A block's matrices have 3 + 1 + 4 + 4 times as many rows as the model is wide. Its biases have 3 + 1 + 4 + 1 times as
# many numbers, and its two norms add 4.
_MATRIX_ROWS_BY_WIDTH = 12
_VECTOR_NUMBERS_BY_WIDTH = 13

_GPT2_PARTS = {
    "attention_norm": "ln_1",
    "attention_in": "attn.c_attn",
    "attention_out": "attn.c_proj",
    "mlp_norm": "ln_2",
    "mlp_in": "mlp.c_fc",
    "mlp_out": "mlp.c_proj",
}


class Norm(NamedTuple):
    """The weights of a layer norm."""

    gain: Vector
    bias: Vector


class Affine(NamedTuple):
    """The weights of a linear layer."""

    weight: Matrix
    """(inputs, outputs)"""
    bias: Vector
    rows: Table
    """The same weights as they lie in memory. Its lanes are neighbours along the model's width, and not records."""


class BlockWeights(NamedTuple):
    """The weights of one block of the transformer, in the order in which it uses them."""

    attention_norm: Norm
    taps: Matrix
    """(K, width), of the convolution. K is 0 if there is none."""
    attention_in: Affine
    attention_out: Affine
    mlp_norm: Norm
    mlp_in: Affine
    mlp_out: Affine

    def matrices(self) -> list[Table]:
        """The rows of each linear layer."""
        return [self.attention_in.rows, self.attention_out.rows, self.mlp_in.rows, self.mlp_out.rows]


class NetworkWeights(NamedTuple):
    """All weights of a model, as the kernels take them."""

    by_token: Matrix
    by_position: Matrix
    position_rows: Table
    """The same as they lie in memory. Those of the tokens are `head.rows`."""
    blocks: ByLayer[BlockWeights]
    final_norm: Norm
    head: Affine


class FlatWeights:
    """A number for each weight of a model, all in one flat array: the weights, their gradient, or a moment of it.

    The table of positions comes first, then that of tokens and the convolutions' taps, then the blocks' matrices, then
    the vectors: an optimiser treats these apart. Under rotary positions the first table stays all zeros. Every matrix
    has a side as long as the model is wide, and lies in rows of that length, which zeros fill up to whole lanes.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        width = sizes.width
        row_length = vectors_for(width)
        after_tokens = (sizes.positions + sizes.vocabulary) * row_length
        self.after_positions = sizes.positions * row_length
        self.after_taps = after_tokens + sizes.layers * sizes.conv * row_length
        self.after_matrices = self.after_taps + sizes.layers * _MATRIX_ROWS_BY_WIDTH * width * row_length
        after_blocks = self.after_matrices + sizes.layers * vectors_for(_VECTOR_NUMBERS_BY_WIDTH * width)
        self.flat: Series = lanes.zeros(after_blocks + 2 * row_length)

        position_rows = self.flat[: self.after_positions].reshape(-1, row_length)
        token_rows = self.flat[self.after_positions : after_tokens].reshape(-1, row_length)
        tap_rows = self.flat[after_tokens : self.after_taps].reshape(sizes.layers, sizes.conv, row_length)
        block_rows = self.flat[self.after_taps : self.after_matrices].reshape(sizes.layers, -1, row_length)
        block_vectors = self.flat[self.after_matrices : after_blocks].reshape(sizes.layers, -1)
        final_gain, final_bias = _numbers(self.flat[after_blocks:].reshape(2, row_length), width)

        by_token = _numbers(token_rows, width)
        self.network = NetworkWeights(
            by_token=by_token,
            by_position=_numbers(position_rows, width),
            position_rows=position_rows,
            blocks=_block_weights(tap_rows, block_rows, block_vectors, width),
            final_norm=Norm(final_gain, final_bias),
            # The head is the table of tokens again. It has no bias, so it gets one that no optimiser sees.
            head=Affine(by_token.T, np.zeros(sizes.vocabulary, np.float32), token_rows),
        )
        views = self._by_gpt2_name()
        self.named: Weights = {name: views[name] for name in sizes.shapes()}
        """A view of each weight, by its name in GPT-2."""

    def _by_gpt2_name(self) -> Weights:
        network = self.network
        views = {TOKENS: network.by_token, POSITIONS: network.by_position}
        views["transformer.ln_f.weight"] = network.final_norm.gain
        views["transformer.ln_f.bias"] = network.final_norm.bias
        for layer in range(self.sizes.layers):
            block = f"transformer.h.{layer}"
            views[f"{block}.conv.weight"] = network.blocks.taps[layer].T
            for field, part in _GPT2_PARTS.items():
                weight, bias, *_ = getattr(network.blocks, field)
                views[f"{block}.{part}.weight"] = weight[layer]
                views[f"{block}.{part}.bias"] = bias[layer]
        return views

    def stored(self, names: Iterable[str]) -> Weights:
        """The weights that have these names in GPT-2, as a checkpoint holds them."""
        return self.sizes.stored({name: np.ascontiguousarray(self.named[name]) for name in names})

    def load(self, weights: Weights, names: Iterable[str]) -> None:
        """Take from a checkpoint's weights those that have these names in GPT-2."""
        for name in names:
            if not self.sizes.rotary:
                self.named[name][...] = weights[name].reshape(self.named[name].shape)
            elif name != POSITIONS:
                self.named[name][...] = neox.gpt2_weight(weights, name, self.sizes.heads)


def _block_weights(tap_rows: Any, rows: Any, vectors: Any, width: int) -> BlockWeights:
    """Cut the blocks' memory into their weights. These arrays, and all that is made of them, are by layer."""
    matrices = iter(np.split(rows, np.cumsum([3, 1, 4]) * width, axis=1))
    numbers = _numbers(vectors, _VECTOR_NUMBERS_BY_WIDTH * width)
    pieces = iter(np.split(numbers, np.cumsum([1, 1, 3, 1, 1, 1, 4]) * width, axis=1))

    def next_norm() -> Norm:
        return Norm(gain=next(pieces), bias=next(pieces))

    def next_affine(*, reads_stream: bool) -> Affine:
        matrix_rows = next(matrices)
        matrix = _numbers(matrix_rows, width)
        weight = matrix.swapaxes(1, 2) if reads_stream else matrix
        return Affine(weight, next(pieces), matrix_rows)

    return BlockWeights(
        attention_norm=next_norm(),
        taps=_numbers(tap_rows, width),
        attention_in=next_affine(reads_stream=True),
        attention_out=next_affine(reads_stream=False),
        mlp_norm=next_norm(),
        mlp_in=next_affine(reads_stream=True),
        mlp_out=next_affine(reads_stream=False),
    )


def _numbers(rows: Any, count: int) -> Any:
    """The first floats of each row of lanes."""
    return rows.view(np.float32)[..., :count]
