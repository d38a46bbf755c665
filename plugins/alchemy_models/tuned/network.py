"""GPT-2 from its layers: the forward and backward passes for a group of records, and a step of decoding."""

from typing import NamedTuple

import numpy as np

from alchemy_models import neox
from alchemy_models.gpt2 import Sizes
from alchemy_models.tuned import attention, kernels
from alchemy_models.tuned.compiler import ByLayer, Matrix, Series, Table, Tables, TokenRows, each, inlined, kernel
from alchemy_models.tuned.lanes import LANES, side_by_side, table, unpacked, vectors_for, zeros
from alchemy_models.tuned.products import ROWS
from alchemy_models.tuned.weights import BlockWeights, NetworkWeights


class Activations(NamedTuple):
    """What a block computes and its backward pass needs again, as tables with a row for each position."""

    x: Table
    """The residual stream as the block gets it."""
    x_moments: Table
    x_normed: Table
    convolved: Table
    """What attention gets. Without a convolution, it is the memory of `x_normed`."""
    qkv: Table
    softmax: Table
    mixed: Table
    """The values as attention has mixed them."""
    middle: Table
    """The residual stream after attention."""
    middle_moments: Table
    middle_normed: Table
    hidden: Table
    slope: Table
    """The derivative of GELU."""

    @classmethod
    def allocate(cls, sizes: Sizes, *shape: int) -> "Activations":
        """Make tables that have this shape before their last axis. Those that are needed together share their rows."""
        width = sizes.width
        conv_width = width if sizes.conv else 0
        x, x_moments, x_normed, convolved = side_by_side(shape, width, 2, width, conv_width)
        widths = (3 * width, 2 * sizes.heads, width, width, 2, width)
        qkv, softmax, mixed, middle, middle_moments, middle_normed = side_by_side(shape, *widths)
        return cls(
            x=x,
            x_moments=x_moments,
            x_normed=x_normed,
            convolved=convolved if sizes.conv else x_normed,
            qkv=qkv,
            softmax=softmax,
            mixed=mixed,
            middle=middle,
            middle_moments=middle_moments,
            middle_normed=middle_normed,
            hidden=table(*shape, 4 * width),
            slope=table(*shape, 4 * width),
        )


class Workspace(NamedTuple):
    """All the memory that one thread works in."""

    kept: ByLayer[Activations]
    """The activations of each block in each loop, and then of the final norm."""
    d: Activations
    """The gradients by the activations, of one block at a time."""
    embedded: Table
    """For loops: in decoding the embedding, and in the backward pass its gradient from all loops but the first."""
    logits: Table
    tokens: TokenRows
    positions: TokenRows
    """For each token, its row in the table of positions."""
    targets: Series
    token_weights: Series
    log_probs: Series
    probs: Table
    d_scores: Table
    transposed: Tables
    rotations: Matrix
    """Empty, unless positions are rotary."""

    @classmethod
    def allocate(cls, sizes: Sizes, depth: int, rows: int, positions: int) -> "Workspace":
        """Make one that keeps `depth` blocks in tables of `rows` rows, for records of up to `positions` tokens."""
        score_rows = max(ROWS, sizes.heads)
        targets, token_weights, log_probs = zeros(3, rows)
        d = Activations.allocate(sizes, rows)
        d_qkv = d.hidden[:, : 3 * sizes.width]  # that memory is free by then, and still in the cache
        return cls(
            kept=Activations.allocate(sizes, depth + 1, rows),
            d=d._replace(qkv=d_qkv),
            embedded=table(rows, sizes.width),
            logits=table(rows, sizes.vocabulary),
            tokens=np.zeros((rows, LANES), np.int64),
            positions=np.arange(rows).repeat(LANES).reshape(rows, LANES),
            targets=targets,
            token_weights=token_weights,
            log_probs=log_probs,
            probs=table(score_rows, positions),
            d_scores=table(score_rows, positions),
            transposed=zeros(vectors_for(sizes.width), kernels.CHUNK_ROWS, LANES),
            rotations=neox.rotations(positions if sizes.rotary else 0, sizes.width // sizes.heads),
        )

    def holds(self, depth: int, rows: int) -> bool:
        """Whether it has room for so many blocks and rows."""
        return len(self.kept.x) > depth and len(self.logits) >= rows


class Cache(NamedTuple):
    """What decoding keeps of a block's earlier positions, for each group."""

    qkv: Tables
    """(groups, T, 3W)"""
    recent: Tables
    """(groups, K, W): the last inputs of the convolution."""


@inlined
def _begins_later_loop(depth: int, layers: int) -> bool:
    """Whether the embedding is added to the residual stream again before this block."""
    return depth > 0 and depth % layers == 0


@kernel
def _after_attention(kept: Activations, out: Table, block: BlockWeights) -> None:
    kernels.linear_onto(kept.middle, kept.x, kept.mixed, block.attention_out, kept.hidden)
    kernels.norm(kept.middle_normed, kept.middle_moments, kept.middle, block.mlp_norm)
    kernels.linear(kept.hidden, kept.middle_normed, block.mlp_in, kept.slope)
    kernels.gelu(kept.hidden, kept.slope)
    kernels.linear_onto(out, kept.middle, kept.hidden, block.mlp_out, out)


@kernel
def forward(workspace: Workspace, tokens: TokenRows, first: int, loops: int, weights: NetworkWeights) -> None:
    """The forward pass: tokens (T, lanes) -> the workspace's logits, of the positions from `first` on.

    Before `first`, the last block gives only its keys and values.
    """
    time = len(tokens)
    layers = len(weights.blocks.taps)
    depths = layers * loops
    kernels.embed(unpacked(workspace.kept.x[0]), tokens, workspace.positions, weights.by_token, weights.by_position)

    for depth in range(depths):
        block = each(weights.blocks, depth % layers)
        kept = each(each(workspace.kept, depth), slice(0, time))
        needed = slice(first if depth == depths - 1 else 0, time)
        late = each(kept, needed)
        if _begins_later_loop(depth, layers):
            kernels.add(kept.x, workspace.kept.x[0])
        kernels.norm(kept.x_normed, kept.x_moments, kept.x, block.attention_norm)
        if len(block.taps):
            kernels.convolve(kept.convolved, kept.x_normed, block.taps)
        kernels.linear(kept.qkv, kept.convolved, block.attention_in, kept.qkv)
        attention.rotate(kept.qkv, workspace.rotations, 1, 1.0)
        attention.attend(late.mixed, late.softmax, workspace.probs, kept.qkv)
        _after_attention(late, workspace.kept.x[depth + 1, needed], block)

    final = each(each(workspace.kept, depths), slice(first, time))
    kernels.norm(final.x_normed, final.x_moments, final.x, weights.final_norm)
    kernels.linear(workspace.logits[: time - first], final.x_normed, weights.head, final.x)


@kernel
def forward_from_python(workspace: Workspace, tokens: TokenRows, loops: int, weights: NetworkWeights) -> None:
    """Call `forward` for all positions. If Python called that itself, it would be compiled a second time."""
    forward(workspace, tokens, 0, loops, weights)


@kernel
def backward(
    gradient: NetworkWeights, workspace: Workspace, tokens: TokenRows, first: int, loops: int, weights: NetworkWeights
) -> None:
    """The backward pass, which adds to `gradient`. It follows `forward`, once the logits have become their gradient."""
    time = len(tokens)
    layers = len(weights.blocks.taps)
    depths = layers * loops
    scratch = workspace.transposed
    d_all = each(workspace.d, slice(0, time))
    d = each(d_all, slice(first, time))
    final = each(each(workspace.kept, depths), slice(first, time))

    kernels.clear(d_all.x)
    d_embedded = workspace.embedded[: time if loops > 1 else 0]
    kernels.clear(d_embedded)
    d_logits = workspace.logits[: time - first]
    kernels.linear_backward(d.x_normed, gradient.head, scratch, d_logits, final.x_normed, weights.head, final.x)
    kernels.norm_backward(d.x, gradient.final_norm, d.x_normed, final.x_moments, final.x, weights.final_norm)

    for depth in range(depths - 1, -1, -1):  # `d.x` comes as the gradient by the block's output
        block = each(weights.blocks, depth % layers)
        d_block = each(gradient.blocks, depth % layers)
        kept = each(each(workspace.kept, depth), slice(0, time))
        late = each(kept, slice(time - len(d.x), time))
        kernels.linear_backward(d.hidden, d_block.mlp_out, scratch, d.x, late.hidden, block.mlp_out, late.slope)
        kernels.gelu_backward(d.hidden, late.slope)
        kernels.linear_backward(
            d.x_normed, d_block.mlp_in, scratch, d.hidden, late.middle_normed, block.mlp_in, late.qkv
        )
        kernels.norm_backward(d.x, d_block.mlp_norm, d.x_normed, late.middle_moments, late.middle, block.mlp_norm)

        kernels.linear_backward(d.mixed, d_block.attention_out, scratch, d.x, late.mixed, block.attention_out, kept.qkv)
        kernels.clear(d_all.qkv)
        attention.attend_backward(
            d_all.qkv, workspace.probs, workspace.d_scores, d.mixed, late.mixed, late.softmax, kept.qkv
        )

        d = d_all  # from here on, the positions before `first` matter too
        attention.rotate(d.qkv, workspace.rotations, 1, -1.0)
        kernels.linear_backward(
            d.convolved, d_block.attention_in, scratch, d.qkv, kept.convolved, block.attention_in, kept.x
        )
        if len(block.taps):
            kernels.convolve_backward(d.x_normed, d_block.taps, d.convolved, kept.x_normed, block.taps)
        kernels.norm_backward(d.x, d_block.attention_norm, d.x_normed, kept.x_moments, kept.x, block.attention_norm)
        if _begins_later_loop(depth, layers):
            kernels.add(d_embedded, d.x)

    kernels.add(d.x[: len(d_embedded)], d_embedded)
    kernels.embed_backward(gradient.head.rows, gradient.position_rows, scratch, d.x, tokens, workspace.positions)


@kernel
def advance(
    workspace: Workspace,
    caches: ByLayer[Cache],
    tokens: TokenRows,
    position: int,
    with_logits: bool,
    weights: NetworkWeights,
) -> None:
    """Move several groups on by one position: tokens (groups, lanes) -> the workspace's logits, if they are wanted.

    Here the rows of the workspace are groups, not positions. There is a cache for each block in each loop.
    """
    groups = len(tokens)
    heads = workspace.d.softmax.shape[1] // 2
    kept = each(each(workspace.kept, 0), slice(0, groups))
    kernels.embed(unpacked(kept.x), tokens, workspace.positions, weights.by_token, weights.by_position)

    layers = len(weights.blocks.taps)
    depths = len(caches.qkv)
    embedded = workspace.embedded[: groups if depths > layers else 0]
    kernels.clear(embedded)
    kernels.add(embedded, kept.x)

    for depth in range(depths):
        block = each(weights.blocks, depth % layers)
        cache = caches.qkv[depth, :groups, : position + 1]
        if _begins_later_loop(depth, layers):
            kernels.add(kept.x, embedded)
        kernels.norm(kept.x_normed, kept.x_moments, kept.x, block.attention_norm)
        if len(block.taps):
            for group in range(groups):
                recent = caches.recent[depth, group, -(position + 1) :]
                kernels.remember(caches.recent[depth, group], kept.x_normed[group : group + 1])
                kernels.convolve(kept.convolved[group : group + 1], recent, block.taps)
        kernels.linear(cache[:, position], kept.convolved, block.attention_in, cache[:0, position])
        attention.rotate(cache[:, position], workspace.rotations[position:], 0, 1.0)
        if with_logits or depth < depths - 1:
            attention.attend_newest(kept.mixed, workspace.probs[:heads], cache)
            _after_attention(kept, kept.x, block)

    if with_logits:
        kernels.norm(kept.x_normed, kept.x_moments, kept.x, weights.final_norm)
        kernels.linear(workspace.logits[:groups], kept.x_normed, weights.head, kept.x)
