"""GPT-2 from its layers: the way forward and back for a group of records, and decoding with a cache."""

from typing import NamedTuple

import numpy as np

from alchemy_models import neox
from alchemy_models.gpt2 import Sizes
from alchemy_models.tuned import attention, kernels
from alchemy_models.tuned.compiling import ByLayer, Matrix, Series, Table, Tables, TokenRows, each, kernel
from alchemy_models.tuned.lanes import LANES, opened, table, zeros
from alchemy_models.tuned.products import ROWS
from alchemy_models.tuned.weights import BlockWeights, Network


class Activations(NamedTuple):
    """What a block computes and its backward pass needs again, as tables with a row for each position."""

    x: Table
    x_moments: Table
    x_normed: Table
    qkv: Table
    softmax: Table
    mixed: Table
    middle: Table
    middle_moments: Table
    middle_normed: Table
    hidden: Table
    slope: Table


class Room(NamedTuple):
    """All that one thread works in."""

    kept: ByLayer[Activations]
    """Of each block, and then of the final norm."""
    d: Activations
    """The gradients by those of one block at a time."""
    logits: Table
    tokens: TokenRows
    targets: Series
    token_weights: Series
    log_probs: Series
    shares: Table
    d_scores: Table
    turned: Tables
    turns: Matrix
    """Empty, unless positions are rotary."""

    @classmethod
    def of(cls, sizes: Sizes, rows: int, positions: int) -> "Room":
        width = sizes.width
        widths = (width, 2, width, 3 * width, 2 * sizes.heads, width, width, 2, width, 4 * width, 4 * width)
        kept = Activations(*(table(sizes.layers + 1, rows, columns) for columns in widths))
        d = Activations(*(table(rows, columns) for columns in widths))
        shares, d_scores = (table(max(ROWS, sizes.heads), positions) for _ in range(2))
        turned = zeros(-(-width // LANES), kernels.STRETCH, LANES)
        turns = neox.turns(positions if sizes.rotary else 0, width // sizes.heads)
        logits = table(rows, sizes.vocabulary)
        tokens = np.zeros((rows, LANES), np.int64)
        (targets, token_weights, log_probs) = zeros(3, rows)
        return cls(kept, d, logits, tokens, targets, token_weights, log_probs, shares, d_scores, turned, turns)


@kernel
def _before_attention(kept: Activations, qkv: Table, block: BlockWeights) -> None:
    kernels.norm(kept.x_normed, kept.x_moments, kept.x, block.attention_norm)
    kernels.linear(qkv, kept.x_normed, block.attention_in)


@kernel
def _after_attention(kept: Activations, out: Table, block: BlockWeights) -> None:
    kernels.linear_onto(kept.middle, kept.x, kept.mixed, block.attention_out)
    kernels.norm(kept.middle_normed, kept.middle_moments, kept.middle, block.mlp_norm)
    kernels.linear(kept.hidden, kept.middle_normed, block.mlp_in)
    kernels.gelu(kept.hidden, kept.slope)
    kernels.linear_onto(out, kept.middle, kept.hidden, block.mlp_out)


@kernel
def forward(room: Room, tokens: TokenRows, first: int, weights: Network) -> None:
    """tokens (T, lanes) -> the room's logits, of the positions from `first` on.

    Before `first`, the last block gives only its keys and values.
    """
    time = len(tokens)
    layers = len(room.kept.x) - 1
    kernels.embed(opened(room.kept.x[0]), tokens, weights.by_token, weights.by_position, 1)
    for layer in range(layers):
        block = each(weights.blocks, layer)
        whole = each(each(room.kept, layer), slice(0, time))
        needed = slice(first if layer == layers - 1 else 0, time)
        late = each(whole, needed)
        _before_attention(whole, whole.qkv, block)
        attention.rotate(whole.qkv, room.turns, 1, 1.0)
        attention.attend(late.mixed, late.softmax, room.shares, whole.qkv)
        _after_attention(late, room.kept.x[layer + 1, needed], block)
    final = each(each(room.kept, layers), slice(first, time))
    kernels.norm(final.x_normed, final.x_moments, final.x, weights.final_norm)
    kernels.linear(room.logits[: time - first], final.x_normed, weights.head)


@kernel
def backward(gradient: Network, room: Room, tokens: TokenRows, first: int, weights: Network) -> None:
    """After `forward`, once the logits have become the gradient by them. It adds to `gradient`."""
    time = len(tokens)
    layers = len(room.kept.x) - 1
    turned = room.turned
    d_whole = each(room.d, slice(0, time))
    d = each(d_whole, slice(first, time))
    final = each(each(room.kept, layers), slice(first, time))
    kernels.clear(d_whole.x)
    d_logits = room.logits[: time - first]
    kernels.linear_backward(d.x_normed, gradient.head, turned, d_logits, final.x_normed, weights.head)
    kernels.norm_backward(d.x, gradient.final_norm, d.x_normed, final.x_moments, final.x, weights.final_norm)

    for layer in range(layers - 1, -1, -1):  # `d.x` comes as the gradient by the block's output
        block = each(weights.blocks, layer)
        d_block = each(gradient.blocks, layer)
        whole = each(each(room.kept, layer), slice(0, time))
        late = each(whole, slice(time - len(d.x), time))
        kernels.linear_backward(d.hidden, d_block.mlp_out, turned, d.x, late.hidden, block.mlp_out)
        kernels.gelu_backward(d.hidden, late.slope)
        kernels.linear_backward(d.x_normed, d_block.mlp_in, turned, d.hidden, late.middle_normed, block.mlp_in)
        kernels.norm_backward(d.x, d_block.mlp_norm, d.x_normed, late.middle_moments, late.middle, block.mlp_norm)

        kernels.linear_backward(d.mixed, d_block.attention_out, turned, d.x, late.mixed, block.attention_out)
        kernels.clear(d_whole.qkv)
        attention.attend_backward(d_whole.qkv, room.shares, room.d_scores, d.mixed, late.mixed, late.softmax, whole.qkv)
        d = d_whole
        attention.rotate(d.qkv, room.turns, 1, -1.0)
        kernels.linear_backward(d.x_normed, d_block.attention_in, turned, d.qkv, whole.x_normed, block.attention_in)
        kernels.norm_backward(d.x, d_block.attention_norm, d.x_normed, whole.x_moments, whole.x, block.attention_norm)
    kernels.embed_backward(gradient.by_token, gradient.by_position, opened(d.x), tokens)


@kernel
def advance(
    room: Room, caches: ByLayer[Tables], tokens: TokenRows, position: int, with_logits: bool, weights: Network
) -> None:
    """Move several groups on by one position: tokens (groups, lanes) -> the room's logits, if they are wanted.

    Here the rows of the room are groups, not positions. `caches` is (layers, groups, T, 3W).
    """
    groups = len(tokens)
    heads = room.d.softmax.shape[1] // 2
    kept = each(each(room.kept, 0), slice(0, groups))
    kernels.embed(opened(kept.x), tokens, weights.by_token, weights.by_position[position:], 0)
    for layer in range(len(caches)):
        block = each(weights.blocks, layer)
        cache = caches[layer, :groups, : position + 1]
        _before_attention(kept, cache[:, position], block)
        attention.rotate(cache[:, position], room.turns[position:], 0, 1.0)
        if with_logits or layer < len(caches) - 1:
            attention.attend_newest(kept.mixed, room.shares[:heads], cache)
            _after_attention(kept, kept.x, block)
    if with_logits:
        kernels.norm(kept.x_normed, kept.x_moments, kept.x, weights.final_norm)
        kernels.linear(room.logits[:groups], kept.x_normed, weights.head)
