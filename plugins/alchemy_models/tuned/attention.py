"""Attention, in the manner of `kernels`. A row of qkv (T, 3W) has the queries, keys and values, each head by head."""

import math

from alchemy_models.tuned.compiler import Matrix, Table, Tables, kernel
from alchemy_models.tuned.kernels import LOG2_E, highest_of
from alchemy_models.tuned.lanes import broadcast, exp2
from alchemy_models.tuned.products import ROWS, product, row_product


@kernel
def rotate(qkv: Table, rotations: Matrix, stride: int, sign: float) -> None:
    """Turn the queries and keys of row t by `rotations[t * stride]`, if there are any; or back, if `sign` is -1."""
    if len(rotations) == 0:
        return
    head_size = rotations.shape[1]
    half = head_size // 2
    for t in range(len(qkv)):
        for f in range(half):
            cosine = broadcast(rotations[t * stride, f])
            sine = broadcast(sign * rotations[t * stride, half + f])
            for place in range(f, 2 * qkv.shape[1] // 3, head_size):
                first = qkv[t, place]
                second = qkv[t, place + half]
                turned_first = first * cosine - second * sine
                turned_second = second * cosine + first * sine
                qkv[t, place] = turned_first
                qkv[t, place + half] = turned_second


@kernel
def attend(out: Table, softmax: Table, probs: Table, qkv: Table) -> None:
    """Causal attention: qkv (T, 3W) -> out (Q, W), for the last Q queries.

    It takes a few queries at a time, with their attention in `probs` (ROWS, T), so that no T by T matrix is ever held.
    `softmax` (Q, 2 heads) keeps each query's highest score and its normaliser, from which `probs` follow again.
    """
    count, width = out.shape
    heads = softmax.shape[1] // 2
    head_size = width // heads
    earlier = len(qkv) - count
    scale = broadcast(LOG2_E / math.sqrt(head_size))

    for head in range(heads):
        columns = slice(head * head_size, (head + 1) * head_size)
        queries = qkv[earlier:, columns]
        keys = qkv[:, width:][:, columns]
        values = qkv[:, 2 * width :][:, columns]
        mixed = out[:, columns]

        for first in range(0, count, ROWS):
            last = min(first + ROWS, count)
            seen = earlier + last
            block = probs[: last - first, :seen]
            product(block, queries[first:last], keys.T, ())

            for t in range(first, last):
                row = block[t - first]
                visible = earlier + t + 1
                highest = highest_of(row, visible)
                denominator = broadcast(0)
                for s in range(visible):
                    odds = exp2((row[s] - highest) * scale)
                    row[s] = odds
                    denominator += odds
                for s in range(visible, seen):
                    row[s] = broadcast(0)
                softmax[t, 2 * head] = highest
                softmax[t, 2 * head + 1] = 1 / denominator

            product(mixed[first:last], block, values, ())
            for t in range(first, last):
                for f in range(head_size):
                    mixed[t, f] *= softmax[t, 2 * head + 1]


@kernel
def attend_backward(
    d_qkv: Table, probs: Table, d_scores: Table, d_out: Table, out: Table, softmax: Table, qkv: Table
) -> None:
    """The gradient of `attend`. `d_qkv` must come as zeros. `probs` and `d_scores` (ROWS, T) are scratch space."""
    count, width = out.shape
    heads = softmax.shape[1] // 2
    head_size = width // heads
    earlier = len(qkv) - count
    scale = broadcast(1 / math.sqrt(head_size))

    for head in range(heads):
        columns = slice(head * head_size, (head + 1) * head_size)
        queries = qkv[earlier:, columns]
        keys = qkv[:, width:][:, columns]
        values = qkv[:, 2 * width :][:, columns]
        d_queries = d_qkv[earlier:, columns]
        d_keys = d_qkv[:, width:][:, columns]
        d_values = d_qkv[:, 2 * width :][:, columns]
        mixed = out[:, columns]
        d_mixed = d_out[:, columns]

        for first in range(0, count, ROWS):
            last = min(first + ROWS, count)
            seen = earlier + last
            block = probs[: last - first, :seen]
            d_block = d_scores[: last - first, :seen]
            product(block, queries[first:last], keys.T, ())
            product(d_block, d_mixed[first:last], values.T, ())

            for t in range(first, last):
                row = block[t - first]
                d_row = d_block[t - first]
                visible = earlier + t + 1
                highest = softmax[t, 2 * head]
                normaliser = softmax[t, 2 * head + 1]
                d_mean = broadcast(0)
                for f in range(head_size):
                    d_mean += d_mixed[t, f] * mixed[t, f]
                for s in range(visible):
                    prob = exp2((row[s] - highest) * (scale * LOG2_E)) * normaliser
                    row[s] = prob
                    d_row[s] = (d_row[s] - d_mean) * scale * prob
                for s in range(visible, seen):
                    row[s] = d_row[s] = broadcast(0)

            product(d_queries[first:last], d_block, keys, ())
            product(d_keys[:seen], d_block.T, queries[first:last], (d_keys,))
            product(d_values[:seen], block.T, d_mixed[first:last], (d_values,))


@kernel
def attend_newest(out: Table, scores: Table, cache: Tables) -> None:
    """Attention for decoding, of the last query in each of G groups: cache (G, T, 3W) -> out (G, W).

    Reading the cache is what takes the time, so it is read in order. `scores` (heads, T) is scratch space.
    """
    groups, width = out.shape
    time = cache.shape[1]
    heads = len(scores)
    head_size = width // heads
    scale = broadcast(LOG2_E / math.sqrt(head_size))

    for group in range(groups):
        query = cache[group, time - 1]
        keys = cache[group, :, width:]
        values = cache[group, :, 2 * width :]
        for s in range(time):
            for head in range(heads):
                score = broadcast(0)
                for f in range(head_size):
                    score += query[head * head_size + f] * keys[s, head * head_size + f]
                scores[head, s] = score

        for head in range(heads):
            highest = highest_of(scores[head], time)
            denominator = broadcast(0)
            for s in range(time):
                odds = exp2((scores[head, s] - highest) * scale)
                scores[head, s] = odds
                denominator += odds
            mixed = out[group : group + 1, head * head_size : (head + 1) * head_size]
            row_product(mixed, scores[head : head + 1, :time], values[:, head * head_size :], ())
            for f in range(head_size):
                mixed[0, f] /= denominator
