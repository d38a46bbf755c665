"""The layers of GPT-2, each forward and then backward, written for one record and run for a group (see `lanes`).

Shapes: T is time, W the width, V the vocabulary. What a kernel writes comes first among its parameters, and `d_x` is
the gradient of the loss by `x`. Gradients of weights are added to; the others are set, unless a docstring says so.
"""

import math

from alchemy_core.models.optimizer import BETAS, EPSILON, MOMENTUM
from alchemy_core.models.tuned.compiling import Matrix, Opened, Series, Table, Tables, TokenRows, Vector, kernel
from alchemy_core.models.tuned.lanes import LANES, equals, every, exp2, log2, maximum, sqrt, total
from alchemy_core.models.tuned.products import ROWS, product, row_product

LOG2_E = math.log2(math.e)
NORM_EPSILON = 1e-5
_STRETCH = 36
_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR


@kernel
def clear(x: Table) -> None:
    for t in range(len(x)):
        for f in range(x.shape[1]):
            x[t, f] = every(0)


@kernel
def embed(out: Opened, tokens: TokenRows, by_token: Matrix, by_position: Matrix) -> None:
    """tokens (T, lanes) -> out (T, W, lanes). Lanes differ in their token, so this works on one at a time."""
    for t in range(len(out)):
        for lane in range(LANES):
            token = tokens[t, lane]
            for f in range(out.shape[1]):
                out[t, f, lane] = by_token[token, f] + by_position[t, f]


@kernel
def embed_backward(d_by_token: Matrix, d_by_position: Matrix, d_out: Opened, tokens: TokenRows) -> None:
    for t in range(len(d_out)):
        for lane in range(LANES):
            token = tokens[t, lane]
            for f in range(d_out.shape[1]):
                d_by_token[token, f] += d_out[t, f, lane]
                d_by_position[t, f] += d_out[t, f, lane]


@kernel
def norm(out: Table, moments: Table, x: Table, gain: Vector, bias: Vector) -> None:
    """x (T, W) -> out (T, W). `moments` (T, 2) keeps each row's mean, and the inverse of its spread."""
    time, width = x.shape
    for t in range(time):
        mean = variance = every(0)
        for f in range(width):
            mean += x[t, f]
        mean /= width
        for f in range(width):
            variance += (x[t, f] - mean) * (x[t, f] - mean)
        scale = 1 / sqrt(variance / width + NORM_EPSILON)
        for f in range(width):
            out[t, f] = (x[t, f] - mean) * scale * gain[f] + bias[f]
        moments[t, 0], moments[t, 1] = mean, scale


@kernel
def norm_backward(
    d_x: Table, d_gain: Vector, d_bias: Vector, d_out: Table, moments: Table, x: Table, gain: Vector
) -> None:
    """Adds to `d_x`, which already holds what came back along the residual stream."""
    time, width = x.shape
    for t in range(time):
        mean, scale = moments[t, 0], moments[t, 1]
        shift = tilt = every(0)
        for f in range(width):
            d_standard = d_out[t, f] * gain[f]
            shift += d_standard
            tilt += d_standard * (x[t, f] - mean)
        shift /= width
        tilt *= scale * scale / width
        for f in range(width):
            d_x[t, f] += (d_out[t, f] * gain[f] - shift - tilt * (x[t, f] - mean)) * scale
    for f in range(width):
        by_gain = by_bias = every(0)
        for t in range(time):
            by_gain += d_out[t, f] * (x[t, f] - moments[t, 0]) * moments[t, 1]
            by_bias += d_out[t, f]
        d_gain[f] += total(by_gain)
        d_bias[f] += total(by_bias)


@kernel
def linear(out: Table, x: Table, weight: Matrix, bias: Vector) -> None:
    """x (T, inputs) -> out (T, outputs)."""
    product(out, x, weight, (bias,))


@kernel
def linear_onto(out: Table, stream: Table, x: Table, weight: Matrix, bias: Vector) -> None:
    """The same, added to the residual stream."""
    product(out, x, weight, (bias, stream))


@kernel
def linear_backward(d_x: Table, d_weight: Matrix, d_bias: Vector, d_out: Table, x: Table, weight: Matrix) -> None:
    """A stretch of time after another, so that its rows stay in the cache. The narrower matrix is read more often."""
    d_matrix, wide, narrow = (d_weight, x, d_out) if x.shape[1] > d_out.shape[1] else (d_weight.T, d_out, x)
    for first in range(0, len(x), _STRETCH):
        now = slice(first, first + _STRETCH)
        product(d_x[now], d_out[now], weight.T, ())
        product(d_matrix, wide[now].T, narrow[now], (d_matrix,))
    for f in range(len(d_bias)):
        by_bias = every(0)
        for t in range(len(d_out)):
            by_bias += d_out[t, f]
        d_bias[f] += total(by_bias)


@kernel
def gelu(x: Table, slope: Table) -> None:
    """x (T, 4W), in place. GPT-2's form with tanh is x * sigmoid(a x + b x³). `slope` keeps the derivative."""
    for t in range(len(x)):
        for f in range(x.shape[1]):
            value = x[t, f]
            square = value * value
            gate = 1 / (1 + exp2(value * (-LOG2_E * _GELU_LINEAR - LOG2_E * _GELU_CUBIC * square)))
            x[t, f] = gated = value * gate
            slope[t, f] = gate + gated * (1 - gate) * (_GELU_LINEAR + 3 * _GELU_CUBIC * square)


@kernel
def gelu_backward(d_x: Table, slope: Table) -> None:
    """In place."""
    for t in range(len(d_x)):
        for f in range(d_x.shape[1]):
            d_x[t, f] *= slope[t, f]


@kernel
def rotate(qkv: Table, turns: Matrix, sign: float) -> None:
    """Turn each head's queries and keys in qkv (T, 3W) in place, or back if `sign` is -1. `turns` is (T, size)."""
    size, half = turns.shape[1], turns.shape[1] // 2
    for t in range(len(qkv)):
        for f in range(half):
            cosine, sine = every(turns[t, f]), every(sign * turns[t, half + f])
            for place in range(f, 2 * qkv.shape[1] // 3, size):
                first, second = qkv[t, place], qkv[t, place + half]
                qkv[t, place], qkv[t, place + half] = first * cosine - second * sine, second * cosine + first * sine


@kernel
def attend(out: Tables, softmax: Tables, shares: Table, queries: Tables, keys: Tables, values: Tables) -> None:
    """queries (heads, Q, size) -> out (heads, Q, size). They are the last Q of the T keys and values (heads, T, size).

    A few queries at a time take their `shares` (ROWS, T) of the values, so that no T by T matrix is ever held.
    `softmax` (heads, Q, 2) keeps each query's highest score and its normaliser, from which the shares follow again.
    """
    heads, count, size = queries.shape
    earlier, scale = keys.shape[1] - count, every(LOG2_E / math.sqrt(size))
    for head in range(heads):
        for first in range(0, count, ROWS):
            last = min(first + ROWS, count)
            seen = earlier + last
            block = shares[: last - first, :seen]
            product(block, queries[head, first:last], keys[head].T, ())
            for t in range(first, last):
                row, visible = block[t - first], earlier + t + 1
                highest, whole = row[0], every(0)
                for s in range(visible):
                    highest = maximum(highest, row[s])
                for s in range(visible):
                    row[s] = share = exp2((row[s] - highest) * scale)
                    whole += share
                for s in range(visible, seen):
                    row[s] = every(0)
                softmax[head, t, 0], softmax[head, t, 1] = highest, 1 / whole
            product(out[head, first:last], block, values[head], ())
            for t in range(first, last):
                for f in range(size):
                    out[head, t, f] *= softmax[head, t, 1]


@kernel
def attend_backward(
    d_queries: Tables,
    d_keys: Tables,
    d_values: Tables,
    shares: Table,
    d_scores: Table,
    d_out: Tables,
    out: Tables,
    softmax: Tables,
    queries: Tables,
    keys: Tables,
    values: Tables,
) -> None:
    """Adds to `d_keys` and `d_values`. `shares` and `d_scores` (ROWS, T) are room to work in."""
    heads, count, size = queries.shape
    earlier, scale = keys.shape[1] - count, every(1 / math.sqrt(size))
    for head in range(heads):
        for first in range(0, count, ROWS):
            last = min(first + ROWS, count)
            seen = earlier + last
            block, d_block = shares[: last - first, :seen], d_scores[: last - first, :seen]
            asking, d_mixed = queries[head, first:last], d_out[head, first:last]
            product(block, asking, keys[head].T, ())
            product(d_block, d_mixed, values[head].T, ())
            for t in range(first, last):
                row, d_row, visible = block[t - first], d_block[t - first], earlier + t + 1
                highest, normaliser, d_mean = softmax[head, t, 0], softmax[head, t, 1], every(0)
                for f in range(size):
                    d_mean += d_out[head, t, f] * out[head, t, f]
                for s in range(visible):
                    row[s] = share = exp2((row[s] - highest) * (scale * LOG2_E)) * normaliser
                    d_row[s] = (d_row[s] - d_mean) * scale * share
                for s in range(visible, seen):
                    row[s] = d_row[s] = every(0)
            d_seen_keys, d_seen_values = d_keys[head, :seen], d_values[head, :seen]
            product(d_queries[head, first:last], d_block, keys[head], ())
            product(d_seen_keys, d_block.T, asking, (d_seen_keys,))
            product(d_seen_values, block.T, d_mixed, (d_seen_values,))


@kernel
def attend_newest(out: Table, scores: Table, cache: Tables) -> None:
    """For decoding: the last query of each of G groups. cache (G, T, 3W) has queries, keys and values -> out (G, W).

    Reading the cache is what takes the time, so it is read in order. `scores` (heads, T) is room to work in.
    """
    groups, width = out.shape
    time, heads = cache.shape[1], len(scores)
    size = width // heads
    scale = every(LOG2_E / math.sqrt(size))
    for group in range(groups):
        query, keys, values = cache[group, time - 1], cache[group, :, width:], cache[group, :, 2 * width :]
        for s in range(time):
            for head in range(heads):
                score = every(0)
                for f in range(size):
                    score += query[head * size + f] * keys[s, head * size + f]
                scores[head, s] = score
        for head in range(heads):
            highest, whole = scores[head, 0], every(0)
            for s in range(time):
                highest = maximum(highest, scores[head, s])
            for s in range(time):
                scores[head, s] = share = exp2((scores[head, s] - highest) * scale)
                whole += share
            mixed = out[group : group + 1, head * size : (head + 1) * size]
            row_product(mixed, scores[head : head + 1, :time], values[:, head * size :], ())
            for f in range(size):
                mixed[0, f] /= whole


@kernel
def cross_entropy(log_probs: Series, logits: Table, targets: Series, weights: Series, temperature: float) -> None:
    """logits (T, V) -> log_probs (T) of the targets. `logits` becomes the gradient of sum(weights * -log_probs)."""
    time, vocabulary = logits.shape
    scale = every(LOG2_E / temperature)
    for t in range(time):
        highest, whole, right = logits[t, 0], every(0), every(0)
        for token in range(vocabulary):
            highest = maximum(highest, logits[t, token])
        for token in range(vocabulary):
            power = (logits[t, token] - highest) * scale
            right += equals(targets[t], token) * power
            logits[t, token] = odds = exp2(power)
            whole += odds
        log_probs[t] = (right - log2(whole)) / LOG2_E
        normaliser, weight = 1 / whole, weights[t] / temperature
        for token in range(vocabulary):
            logits[t, token] = (logits[t, token] * normaliser - equals(targets[t], token)) * weight


@kernel
def squared_length(gradient: Series) -> float:
    """From here on, lanes are neighbouring weights, not records."""
    squares = every(0)
    for i in range(len(gradient)):
        squares += gradient[i] * gradient[i]
    return total(squares)  # type: ignore[no-any-return]


@kernel
def adamw(
    weights: Series, mean: Series, square: Series, gradient: Series, clipping: float, lr: float, decay: float, step: int
) -> None:
    """`mean` and `square` are running means of the gradient and its square; `step` corrects for their start at 0."""
    rate, correction = every(lr / (1 - BETAS[0] ** step)), every(1 / math.sqrt(1 - BETAS[1] ** step))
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
