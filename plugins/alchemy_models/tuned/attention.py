"""Attention, in the manner of `kernels`. A row of qkv (T, 3W) has the queries, keys and values, each head by head."""

import math

from alchemy_models.tuned.compiling import Matrix, Table, Tables, kernel
from alchemy_models.tuned.kernels import LOG2_E
from alchemy_models.tuned.lanes import every, exp2, maximum
from alchemy_models.tuned.products import ROWS, product, row_product


@kernel
def rotate(qkv: Table, turns: Matrix, pace: int, sign: float) -> None:
    """Turn the queries and keys of row t by `turns[t * pace]`, if there are turns; or back, if `sign` is -1."""
    size = turns.shape[1]
    half = turns.shape[1] // 2
    for t in range(len(qkv) if len(turns) else 0):
        for f in range(half):
            cosine = every(turns[t * pace, f])
            sine = every(sign * turns[t * pace, half + f])
            for place in range(f, 2 * qkv.shape[1] // 3, size):
                first = qkv[t, place]
                second = qkv[t, place + half]
                qkv[t, place], qkv[t, place + half] = first * cosine - second * sine, second * cosine + first * sine


@kernel
def attend(out: Table, softmax: Table, shares: Table, qkv: Table) -> None:
    """qkv (T, 3W) -> out (Q, W), for the last Q queries.

    A few queries at a time take their `shares` (ROWS, T) of the values, so that no T by T matrix is ever held.
    `softmax` (Q, 2 heads) keeps each query's highest score and its normaliser, from which the shares follow again.
    """
    (count, width) = out.shape
    heads = softmax.shape[1] // 2
    size = width // heads
    earlier = len(qkv) - count
    scale = every(LOG2_E / math.sqrt(size))
    for head in range(heads):
        own = slice(head * size, (head + 1) * size)
        queries = qkv[earlier:, own]
        keys = qkv[:, width:][:, own]
        values = qkv[:, 2 * width :][:, own]
        mixed = out[:, own]
        for first in range(0, count, ROWS):
            last = min(first + ROWS, count)
            seen = earlier + last
            block = shares[: last - first, :seen]
            product(block, queries[first:last], keys.T, ())
            for t in range(first, last):
                row = block[t - first]
                visible = earlier + t + 1
                highest = row[0]
                whole = every(0)
                for s in range(visible):
                    highest = maximum(highest, row[s])
                for s in range(visible):
                    row[s] = share = exp2((row[s] - highest) * scale)
                    whole += share
                for s in range(visible, seen):
                    row[s] = every(0)
                softmax[t, 2 * head], softmax[t, 2 * head + 1] = highest, 1 / whole
            product(mixed[first:last], block, values, ())
            for t in range(first, last):
                for f in range(size):
                    mixed[t, f] *= softmax[t, 2 * head + 1]


@kernel
def attend_backward(
    d_qkv: Table, shares: Table, d_scores: Table, d_out: Table, out: Table, softmax: Table, qkv: Table
) -> None:
    """`d_qkv` must come as zeros. `shares` and `d_scores` (ROWS, T) are room to work in."""
    (count, width) = out.shape
    heads = softmax.shape[1] // 2
    size = width // heads
    earlier = len(qkv) - count
    scale = every(1 / math.sqrt(size))
    for head in range(heads):
        own = slice(head * size, (head + 1) * size)
        queries = qkv[earlier:, own]
        keys = qkv[:, width:][:, own]
        values = qkv[:, 2 * width :][:, own]
        d_queries = d_qkv[earlier:, own]
        d_keys = d_qkv[:, width:][:, own]
        d_values = d_qkv[:, 2 * width :][:, own]
        mixed = out[:, own]
        d_mixed = d_out[:, own]
        for first in range(0, count, ROWS):
            last = min(first + ROWS, count)
            now = slice(first, last)
            seen = earlier + last
            block = shares[: last - first, :seen]
            d_block = d_scores[: last - first, :seen]
            product(block, queries[now], keys.T, ())
            product(d_block, d_mixed[now], values.T, ())
            for t in range(first, last):
                row = block[t - first]
                d_row = d_block[t - first]
                visible = earlier + t + 1
                highest = softmax[t, 2 * head]
                normaliser = softmax[t, 2 * head + 1]
                d_mean = every(0)
                for f in range(size):
                    d_mean += d_mixed[t, f] * mixed[t, f]
                for s in range(visible):
                    row[s] = share = exp2((row[s] - highest) * (scale * LOG2_E)) * normaliser
                    d_row[s] = (d_row[s] - d_mean) * scale * share
                for s in range(visible, seen):
                    row[s] = d_row[s] = every(0)
            product(d_queries[now], d_block, keys, ())
            product(d_keys[:seen], d_block.T, queries[now], (d_keys,))
            product(d_values[:seen], block.T, d_mixed[now], (d_values,))


@kernel
def attend_newest(out: Table, scores: Table, cache: Tables) -> None:
    """For decoding: the last query of each of G groups. cache (G, T, 3W) has queries, keys and values -> out (G, W).

    Reading the cache is what takes the time, so it is read in order. `scores` (heads, T) is room to work in.
    """
    groups, width = out.shape
    time = cache.shape[1]
    heads = len(scores)
    size = width // heads
    scale = every(LOG2_E / math.sqrt(size))
    for group in range(groups):
        query = cache[group, time - 1]
        keys = cache[group, :, width:]
        values = cache[group, :, 2 * width :]
        for s in range(time):
            for head in range(heads):
                score = every(0)
                for f in range(size):
                    score += query[head * size + f] * keys[s, head * size + f]
                scores[head, s] = score
        for head in range(heads):
            highest = scores[head, 0]
            whole = every(0)
            for s in range(time):
                highest = maximum(highest, scores[head, s])
            for s in range(time):
                scores[head, s] = share = exp2((scores[head, s] - highest) * scale)
                whole += share
            mixed = out[group : group + 1, head * size : (head + 1) * size]
            row_product(mixed, scores[head : head + 1, :time], values[:, head * size :], ())
            for f in range(size):
                mixed[0, f] /= whole
