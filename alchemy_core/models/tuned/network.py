"""GPT-2 from its layers: a pass forward and back over a group of records, and decoding with a cache."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.arrays.rows import Rows
from alchemy_core.models import neox
from alchemy_core.models.gpt2 import POSITIONS, TOKENS, Sizes
from alchemy_core.models.model import Floats, Weights
from alchemy_core.models.tuned import kernels, lanes
from alchemy_core.models.tuned.compiling import Series, Table, Tables
from alchemy_core.models.tuned.lanes import LANES, floats, table
from alchemy_core.models.tuned.products import ROWS

_KEPT_VIEWS = 256


class Affine(NamedTuple):
    weight: Floats
    bias: Floats


class BlockWeights(NamedTuple):
    attention_norm: Affine
    attention_in: Affine
    attention_out: Affine
    mlp_norm: Affine
    mlp_in: Affine
    mlp_out: Affine


class FlatWeights:
    """A number for each weight of a model, all in one flat array: the weights, their gradient, or a moment of it.

    The table of positions comes first, then the other matrices, then the vectors: an optimiser treats these apart.
    Under rotary positions the table stays all zeros.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes, shapes = sizes, sizes.shapes()
        order = sorted(shapes, key=lambda name: (name != POSITIONS, len(shapes[name]) == 1))
        ends = np.cumsum([-(-math.prod(shapes[name]) // LANES) for name in order]).tolist()
        starts = dict(zip(order, [0, *ends], strict=False))
        self.flat: Series = lanes.zeros(ends[-1])
        self.numbers = floats(self.flat).reshape(-1)
        self.named: Weights = {
            name: self.numbers[starts[name] * LANES :][: math.prod(shape)].reshape(shape)
            for name, shape in shapes.items()
        }
        self.after_positions = ends[0]
        self.after_matrices = min(starts[name] for name in order if len(shapes[name]) == 1)

        self.by_token, self.by_position, *rest = (self.named[name] for name in shapes)
        *affines, self.final_norm = map(Affine, rest[::2], rest[1::2])
        self.blocks = [BlockWeights(*affines[first : first + 6]) for first in range(0, len(affines), 6)]
        # The head is the table of tokens again. It has no bias, so it gets one that no optimiser sees.
        self.head = Affine(self.named[TOKENS].T, np.zeros(sizes.vocabulary, np.float32))

    def load(self, weights: Weights, names: Iterable[str]) -> None:
        """From a checkpoint's weights, those that have these names in GPT-2."""
        for name in names:
            if not self.sizes.rotary:
                self.named[name][...] = weights[name].reshape(self.named[name].shape)
            elif name != POSITIONS:
                self.named[name][...] = neox.gpt2_weight(weights, name, self.sizes.heads)


class Activations:
    """What a block computes and its backward pass needs again, as tables with a row for each position."""

    def __init__(self, tables: list[Table], heads: int) -> None:
        self._tables, self._heads = tables, heads
        self.x, self.x_moments, self.x_normed, self.qkv, softmax, self.mixed = tables[:6]
        self.middle, self.middle_moments, self.middle_normed, self.hidden, self.slope = tables[6:]
        self.queries, self.keys, self.values = self.qkv.reshape(len(self.qkv), 3, heads, -1).transpose(1, 2, 0, 3)
        self.softmax, self.mixed_by_head = _by_head(softmax, heads), _by_head(self.mixed, heads)
        self._views: dict[tuple[int, int], Activations] = {}

    @classmethod
    def room(cls, sizes: Sizes, rows: int) -> "Activations":
        width = sizes.width
        widths = (width, 2, width, 3 * width, 2 * sizes.heads, width, width, 2, width, 4 * width, 4 * width)
        return cls([table(rows, columns) for columns in widths], sizes.heads)

    def rows(self, first: int, last: int) -> "Activations":
        """A view of some positions. Recent ones are kept, since making them would take a tenth of a step."""
        if (first, last) not in self._views:
            if len(self._views) == _KEPT_VIEWS:
                self._views.clear()
            self._views[first, last] = Activations([whole[first:last] for whole in self._tables], self._heads)
        return self._views[first, last]


def _by_head(x: Table, heads: int) -> Tables:
    """(T, heads * size) as (heads, T, size)."""
    return x.reshape(len(x), heads, -1).swapaxes(0, 1)


def _before_attention(block: BlockWeights, kept: Activations, qkv: Table, turns: Floats | None) -> None:
    kernels.norm(kept.x_normed, kept.x_moments, kept.x, *block.attention_norm)
    kernels.linear(qkv, kept.x_normed, *block.attention_in)
    if turns is not None:
        kernels.rotate(qkv, turns, 1.0)


def _after_attention(block: BlockWeights, kept: Activations, out: Table) -> None:
    kernels.linear_onto(kept.middle, kept.x, kept.mixed, *block.attention_out)
    kernels.norm(kept.middle_normed, kept.middle_moments, kept.middle, *block.mlp_norm)
    kernels.linear(kept.hidden, kept.middle_normed, *block.mlp_in)
    kernels.gelu(kept.hidden, kept.slope)
    kernels.linear_onto(out, kept.middle, kept.hidden, *block.mlp_out)


class Pass:
    """Room for a group of records of up to `room` tokens, and the way through the model and back."""

    def __init__(self, sizes: Sizes, weights: FlatWeights, room: int) -> None:
        self.weights, self.room = weights, room
        self._turns = neox.turns(room, sizes.width // sizes.heads) if sizes.rotary else None
        self._blocks = [Activations.room(sizes, room) for _ in range(sizes.layers)]
        self._final, self._gradients = Activations.room(sizes, room), Activations.room(sizes, room)
        self._logits = table(room, sizes.vocabulary)
        self._shares, self._d_scores = table(ROWS, room), table(ROWS, room)
        self._log_probs, self._targets, self._token_weights = (lanes.zeros(room) for _ in range(3))

    def run(
        self, tokens: Rows, token_weights: NDArray[Any], temperature: float, gradient: FlatWeights | None = None
    ) -> Floats:
        """tokens (1 + T, lanes) -> the log-probabilities of the last Q, which have `token_weights` (Q, lanes).

        The gradient of sum(token_weights * -log_probs) is added to `gradient`.
        """
        time, count = len(tokens) - 1, len(token_weights)
        first = time - count
        # Before `first` no position has a loss, so the last block gives only its keys and values there.
        wholes = [kept.rows(0, time) for kept in self._blocks]
        steps = list(zip(self.weights.blocks, wholes, [*wholes[:-1], self._blocks[-1].rows(first, time)], strict=True))
        final, logits = self._final.rows(first, time), self._logits[:count]

        kernels.embed(floats(wholes[0].x), tokens, self.weights.by_token, self.weights.by_position)
        for step, following in zip(steps, [*wholes[1:], final], strict=True):
            self._forward(*step, following.x)
        kernels.norm(final.x_normed, final.x_moments, final.x, *self.weights.final_norm)
        kernels.linear(logits, final.x_normed, *self.weights.head)
        floats(self._targets)[:count], floats(self._token_weights)[:count] = tokens[first + 1 :], token_weights
        kernels.cross_entropy(self._log_probs, logits, self._targets, self._token_weights, temperature)

        if gradient:
            d_whole, d_late = self._gradients.rows(0, time), self._gradients.rows(first, time)
            kernels.clear(d_whole.x)
            kernels.linear_backward(d_late.x_normed, *gradient.head, logits, final.x_normed, self.weights.head.weight)
            gain = self.weights.final_norm.weight
            kernels.norm_backward(d_late.x, *gradient.final_norm, d_late.x_normed, final.x_moments, final.x, gain)
            for step, d_block in zip(reversed(steps), reversed(gradient.blocks), strict=True):
                self._backward(*step, d_block, d_whole, d_late)
                d_late = d_whole
            kernels.embed_backward(gradient.by_token, gradient.by_position, floats(d_whole.x), tokens)
        return floats(self._log_probs)[:count]

    def streams(self, tokens: Rows) -> list[Floats]:
        """tokens (T, lanes) -> the residual stream (T, W, lanes) before the first block, and after each."""
        self.run(np.pad(tokens, ((0, 1), (0, 0))), np.zeros(tokens.shape), 1.0)
        return [floats(kept.x) for kept in (*self._blocks, self._final)]

    def _forward(self, block: BlockWeights, whole: Activations, late: Activations, out: Table) -> None:
        """`late` is the last rows of `whole`: those whose output is needed."""
        _before_attention(block, whole, whole.qkv, self._turns)
        kernels.attend(late.mixed_by_head, late.softmax, self._shares, late.queries, whole.keys, whole.values)
        _after_attention(block, late, out)

    def _backward(
        self,
        block: BlockWeights,
        whole: Activations,
        late: Activations,
        d_block: BlockWeights,
        d_whole: Activations,
        d_late: Activations,
    ) -> None:
        """`d_whole.x` comes as the gradient by the block's output, and leaves as that by its input."""
        d_x, d_normed = d_late.x, d_late.x_normed
        kernels.linear_backward(d_late.hidden, *d_block.mlp_out, d_x, late.hidden, block.mlp_out.weight)
        kernels.gelu_backward(d_late.hidden, late.slope)
        kernels.linear_backward(d_normed, *d_block.mlp_in, d_late.hidden, late.middle_normed, block.mlp_in.weight)
        kernels.norm_backward(d_x, *d_block.mlp_norm, d_normed, late.middle_moments, late.middle, block.mlp_norm.weight)

        kernels.linear_backward(d_late.mixed, *d_block.attention_out, d_x, late.mixed, block.attention_out.weight)
        kernels.clear(d_whole.qkv)
        d_inputs, inputs = (d_late.queries, d_whole.keys, d_whole.values), (late.queries, whole.keys, whole.values)
        kernels.attend_backward(
            *d_inputs, self._shares, self._d_scores, d_late.mixed_by_head, late.mixed_by_head, late.softmax, *inputs
        )
        if self._turns is not None:
            kernels.rotate(d_whole.qkv, self._turns, -1.0)
        d_normed, weight, gain = d_whole.x_normed, block.attention_in.weight, block.attention_norm.weight
        kernels.linear_backward(d_normed, *d_block.attention_in, d_whole.qkv, whole.x_normed, weight)
        kernels.norm_backward(d_whole.x, *d_block.attention_norm, d_normed, whole.x_moments, whole.x, gain)


class Decoder:
    """Moves several groups on by one position at a time. Here the rows of a table are groups, not positions."""

    def __init__(self, sizes: Sizes, weights: FlatWeights, groups: int, room: int) -> None:
        self.weights = weights
        self._turns = neox.turns(room, sizes.width // sizes.heads) if sizes.rotary else None
        self._room = Activations.room(sizes, groups)
        self._caches = table(sizes.layers, groups, room | 1, 3 * sizes.width)
        self._scores, self._logits = table(sizes.heads, room), table(groups, sizes.vocabulary)

    def advance(self, tokens: Rows, position: int, with_logits: bool) -> Floats:
        """tokens (groups, lanes) -> the logits of the next ones (groups, V, lanes), if they are wanted."""
        groups, weights = len(tokens), self.weights
        kept, logits = self._room.rows(0, groups), self._logits[:groups]
        same_position = np.broadcast_to(weights.by_position[position], (groups, kept.x.shape[1]))
        kernels.embed(floats(kept.x), tokens, weights.by_token, same_position)
        turns = None if self._turns is None else np.broadcast_to(self._turns[position], (groups, self._turns.shape[1]))
        for block, cache in zip(weights.blocks, self._caches[:, :groups, : position + 1], strict=True):
            _before_attention(block, kept, cache[:, position], turns)
            if with_logits or block is not weights.blocks[-1]:
                kernels.attend_newest(kept.mixed, self._scores, cache)
                _after_attention(block, kept, kept.x)
        if with_logits:
            kernels.norm(kept.x_normed, kept.x_moments, kept.x, *weights.final_norm)
            kernels.linear(logits, kept.x_normed, *weights.head)
        return floats(logits)
