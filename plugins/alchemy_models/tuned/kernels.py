"""The layers but attention, each forward and then backward, written for one record and run for a group (see `lanes`).

Shapes: T is time, W the width, V the vocabulary. What a kernel writes comes first among its parameters, and `d_x` is
the gradient of the loss by `x`. Gradients of weights are added to; the others are set, unless a docstring says so.

A step does not fit in the processor's cache, and only the linear layers compute for long enough to hide the wait for
memory. So each of them prefetches a table that is needed `soon`. That has no bearing on any result, and where no
table would gain by it, any will do.
"""

import math
from typing import Any

from alchemy_models.tuned.compiler import Matrix, Series, Table, Tables, TokenRows, Unpacked, inlined, kernel
from alchemy_models.tuned.lanes import LANES, broadcast, equals, exp2, log2, maximum, sqrt, total
from alchemy_models.tuned.products import add_over_records, tall_product, transpose
from alchemy_models.tuned.weights import Affine, Norm

LOG2_E = math.log2(math.e)
NORM_EPSILON = 1e-5
CHUNK_ROWS = 288 // LANES
"""How many positions `linear_backward` takes at a time, so that their rows stay in the processor's cache."""

_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR
_GELU_LEAD = 8
"""By how many features GELU's first half runs ahead of its second, so that the slow divisions overlap with it."""


@inlined
def highest_of(row: Any, count: int) -> Any:
    """The highest of the first `count` values of a row, in each lane."""
    highest = row[0]
    for i in range(count):
        highest = maximum(highest, row[i])
    return highest


@kernel
def clear(x: Table) -> None:
    for t in range(len(x)):
        for f in range(x.shape[1]):
            x[t, f] = broadcast(0)


@kernel
def add(total: Table, x: Table) -> None:
    for t in range(len(total)):
        for f in range(total.shape[1]):
            total[t, f] += x[t, f]


@kernel
def embed(out: Unpacked, tokens: TokenRows, positions: TokenRows, by_token: Matrix, by_position: Matrix) -> None:
    """Embed tokens (T, lanes) at their positions (T, lanes) -> out (T, W, lanes), one lane at a time."""
    for t in range(len(tokens)):
        for lane in range(LANES):
            token = tokens[t, lane]
            position = positions[t, lane]
            for f in range(out.shape[1]):
                out[t, f, lane] = by_token[token, f] + by_position[position, f]


@kernel
def embed_backward(
    d_by_token: Table, d_by_position: Table, transposed: Tables, d_out: Table, tokens: TokenRows, positions: TokenRows
) -> None:
    """The gradient of `embed`, for tables whose lanes run along the width. `transposed` is scratch space."""
    for t in range(len(tokens)):
        transpose(transposed, d_out[t : t + 1])
        for lane in range(LANES):
            token = tokens[t, lane]
            position = positions[t, lane]
            for i in range(len(transposed)):
                d_by_token[token, i] += transposed[i, 0, lane]
                d_by_position[position, i] += transposed[i, 0, lane]


@kernel
def norm(out: Table, moments: Table, x: Table, layer: Norm) -> None:
    """Layer norm: x (T, W) -> out (T, W). `moments` (T, 2) keeps each row's mean, and the inverse of its spread."""
    time, width = x.shape
    for t in range(time):  # each sum waits for its last term, so only in loops of their own do the rows overlap
        mean = broadcast(0)
        for f in range(width):
            mean += x[t, f]
        moments[t, 0] = mean / width

    for t in range(time):
        mean = moments[t, 0]
        variance = broadcast(0)
        for f in range(width):
            variance += (x[t, f] - mean) * (x[t, f] - mean)
        moments[t, 1] = 1 / sqrt(variance / width + NORM_EPSILON)

    for t in range(time):
        mean = moments[t, 0]
        scale = moments[t, 1]
        for f in range(width):
            out[t, f] = (x[t, f] - mean) * scale * layer.gain[f] + layer.bias[f]


@kernel
def norm_backward(d_x: Table, d_layer: Norm, d_out: Table, moments: Table, x: Table, layer: Norm) -> None:
    """The gradient of `norm`. It adds to `d_x`, which already holds what came back along the residual stream."""
    time, width = x.shape
    gain = layer.gain
    for t in range(time):
        mean = moments[t, 0]
        scale = moments[t, 1]
        via_mean = broadcast(0)
        via_variance = broadcast(0)
        for f in range(width):
            d_standard = d_out[t, f] * gain[f]
            via_mean += d_standard
            via_variance += d_standard * (x[t, f] - mean)
        via_mean /= width
        via_variance *= scale * scale / width
        for f in range(width):
            d_x[t, f] += (d_out[t, f] * gain[f] - via_mean - via_variance * (x[t, f] - mean)) * scale

    for f in range(width):
        d_gain = broadcast(0)
        d_bias = broadcast(0)
        for t in range(time):
            d_gain += d_out[t, f] * (x[t, f] - moments[t, 0]) * moments[t, 1]
            d_bias += d_out[t, f]
        d_layer.gain[f] += total(d_gain)
        d_layer.bias[f] += total(d_bias)


@kernel
def convolve(out: Table, x: Table, taps: Matrix) -> None:
    """x + a causal convolution of each feature: x (T, W) -> out (Q, W), for the last Q positions.

    Of `taps` (K, W), the last row is for the position itself, and the first for the one K - 1 back.
    """
    count, width = out.shape
    earlier = len(x) - count
    for t in range(count):
        now = earlier + t
        for f in range(width):
            out[t, f] = x[now, f]
        for back in range(min(len(taps), now + 1)):
            tap = taps[len(taps) - 1 - back]
            for f in range(width):
                out[t, f] += x[now - back, f] * tap[f]


@kernel
def convolve_backward(d_x: Table, d_taps: Matrix, d_out: Table, x: Table, taps: Matrix) -> None:
    """The gradient of `convolve`, for all positions."""
    time, width = x.shape
    for f in range(width):
        for t in range(time):
            d_x[t, f] = d_out[t, f]
        for back in range(len(taps)):
            place = len(taps) - 1 - back
            tap = broadcast(taps[place, f])
            d_tap = broadcast(0)
            for t in range(time - back):
                d_x[t, f] += d_out[t + back, f] * tap
                d_tap += d_out[t + back, f] * x[t, f]
            d_taps[place, f] += total(d_tap)


@kernel
def remember(recent: Table, newest: Table) -> None:
    """Move the rows of `recent` (K, W) up by one, and put `newest` (1, W) last."""
    count, width = recent.shape
    for t in range(count):
        source = recent[t + 1] if t + 1 < count else newest[0]
        for f in range(width):
            recent[t, f] = source[f]


@kernel
def linear(out: Table, x: Table, layer: Affine, soon: Table) -> None:
    """A linear layer: x (T, inputs) -> out (T, outputs)."""
    tall_product(out, x, layer.weight, (layer.bias,), soon)


@kernel
def linear_onto(out: Table, stream: Table, x: Table, layer: Affine, soon: Table) -> None:
    """A linear layer whose result is added to the residual stream."""
    tall_product(out, x, layer.weight, (layer.bias, stream), soon)


@kernel
def linear_backward(
    d_x: Table, d_layer: Affine, transposed: Tables, d_out: Table, x: Table, layer: Affine, soon: Table
) -> None:
    """The gradient of `linear`, for a chunk of positions at a time. `transposed` is scratch space."""
    # A weight's rows in memory run along the model's width, so the side that is as wide as the stream is transposed.
    writes_to_stream = layer.weight.strides[0] > layer.weight.strides[1]
    stream_side = d_out if writes_to_stream else x
    other_side = x if writes_to_stream else d_out
    for first in range(0, len(x), CHUNK_ROWS):
        now = slice(first, first + CHUNK_ROWS)
        tall_product(d_x[now], d_out[now], layer.weight.T, (), soon[now])
        transpose(transposed, stream_side[now])
        add_over_records(d_layer.rows.T, transposed, other_side[now])

    for f in range(len(d_layer.bias)):
        d_bias = broadcast(0)
        for t in range(len(d_out)):
            d_bias += d_out[t, f]
        d_layer.bias[f] += total(d_bias)


@inlined
def _start_gelu(x: Any, slope: Any, f: int) -> None:
    """Leave the odds against the gate in `slope`."""
    value = x[f]
    slope[f] = exp2(value * (-LOG2_E * _GELU_LINEAR - LOG2_E * _GELU_CUBIC * (value * value)))


@inlined
def _finish_gelu(x: Any, slope: Any, f: int) -> None:
    value = x[f]
    gate = 1 / (1 + slope[f])
    gated = value * gate
    x[f] = gated
    slope[f] = gate + (gated - gated * gate) * (_GELU_LINEAR + 3 * _GELU_CUBIC * (value * value))


@kernel
def gelu(x: Table, slope: Table) -> None:
    """GELU of x (T, 4W), in place. GPT-2's form with tanh is x * sigmoid(a x + b x³). `slope` keeps the derivative."""
    width = x.shape[1]
    lead = min(_GELU_LEAD, width)
    for t in range(len(x)):
        row = x[t]
        slopes = slope[t]
        for f in range(lead):
            _start_gelu(row, slopes, f)
        for f in range(lead, width):
            _start_gelu(row, slopes, f)
            _finish_gelu(row, slopes, f - lead)
        for f in range(width - lead, width):
            _finish_gelu(row, slopes, f)


@kernel
def gelu_backward(d_x: Table, slope: Table) -> None:
    """The gradient of `gelu`, in place."""
    for t in range(len(d_x)):
        for f in range(d_x.shape[1]):
            d_x[t, f] *= slope[t, f]


@kernel
def cross_entropy(log_probs: Series, logits: Table, targets: Series, weights: Series, temperature: float) -> None:
    """The log-probabilities (T) of the targets, from logits (T, V).

    `logits` becomes the gradient of `sum(weights * -log_probs)`.
    """
    time, vocabulary = logits.shape
    scale = broadcast(LOG2_E / temperature)
    for t in range(time):
        highest = highest_of(logits[t], vocabulary)
        denominator = broadcast(0)
        target_power = broadcast(0)
        for token in range(vocabulary):
            power = (logits[t, token] - highest) * scale
            target_power += equals(targets[t], token) * power
            odds = exp2(power)
            logits[t, token] = odds
            denominator += odds
        log_probs[t] = (target_power - log2(denominator)) / LOG2_E

        normaliser = 1 / denominator
        weight = weights[t] / temperature
        for token in range(vocabulary):
            logits[t, token] = (logits[t, token] * normaliser - equals(targets[t], token)) * weight
