"""The layers but attention, each forward and then backward, written for one record and run for a group (see `lanes`).

Shapes: T is time, W the width, V the vocabulary. What a kernel writes comes first among its parameters, and `d_x` is
the gradient of the loss by `x`. Gradients of weights are added to; the others are set, unless a docstring says so.
"""

import math

from alchemy_models.tuned.compiling import Matrix, Opened, Series, Table, Tables, TokenRows, kernel
from alchemy_models.tuned.lanes import LANES, equals, every, exp2, log2, maximum, sqrt, total
from alchemy_models.tuned.products import add_over_records, product, turn
from alchemy_models.tuned.weights import Affine, Norm

LOG2_E = math.log2(math.e)
NORM_EPSILON = 1e-5
STRETCH = 288 // LANES
_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR


@kernel
def clear(x: Table) -> None:
    for t in range(len(x)):
        for f in range(x.shape[1]):
            x[t, f] = every(0)


@kernel
def embed(out: Opened, tokens: TokenRows, by_token: Matrix, by_position: Matrix, pace: int) -> None:
    """tokens (T, lanes) -> out (T, W, lanes), where row t is at position `t * pace`. It works on a lane at a time."""
    for t in range(len(tokens)):
        for lane in range(LANES):
            token = tokens[t, lane]
            for f in range(out.shape[1]):
                out[t, f, lane] = by_token[token, f] + by_position[t * pace, f]


@kernel
def embed_backward(d_by_token: Matrix, d_by_position: Matrix, d_out: Opened, tokens: TokenRows) -> None:
    for t in range(len(tokens)):
        for lane in range(LANES):
            token = tokens[t, lane]
            for f in range(d_out.shape[1]):
                d_by_token[token, f] += d_out[t, f, lane]
                d_by_position[t, f] += d_out[t, f, lane]


@kernel
def norm(out: Table, moments: Table, x: Table, layer: Norm) -> None:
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
            out[t, f] = (x[t, f] - mean) * scale * layer.gain[f] + layer.bias[f]
        moments[t, 0], moments[t, 1] = mean, scale


@kernel
def norm_backward(d_x: Table, d_layer: Norm, d_out: Table, moments: Table, x: Table, layer: Norm) -> None:
    """Adds to `d_x`, which already holds what came back along the residual stream."""
    (time, width) = x.shape
    gain = layer.gain
    for t in range(time):
        mean = moments[t, 0]
        scale = moments[t, 1]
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
        d_layer.gain[f] += total(by_gain)
        d_layer.bias[f] += total(by_bias)


@kernel
def linear(out: Table, x: Table, layer: Affine) -> None:
    """x (T, inputs) -> out (T, outputs)."""
    product(out, x, layer.weight, (layer.bias,))


@kernel
def linear_onto(out: Table, stream: Table, x: Table, layer: Affine) -> None:
    """The same, added to the residual stream."""
    product(out, x, layer.weight, (layer.bias, stream))


@kernel
def linear_backward(d_x: Table, d_layer: Affine, turned: Tables, d_out: Table, x: Table, layer: Affine) -> None:
    """A stretch of time after another, so that its rows stay in the cache. `turned` is room to work in."""
    lies_by_inputs = layer.weight.strides[0] > layer.weight.strides[1]
    other, stream = (x, d_out) if lies_by_inputs else (d_out, x)
    for first in range(0, len(x), STRETCH):
        now = slice(first, first + STRETCH)
        product(d_x[now], d_out[now], layer.weight.T, ())
        turn(turned, stream[now])
        add_over_records(d_layer.rows.T, turned, other[now])
    for f in range(len(d_layer.bias)):
        by_bias = every(0)
        for t in range(len(d_out)):
            by_bias += d_out[t, f]
        d_layer.bias[f] += total(by_bias)


@kernel
def gelu(x: Table, slope: Table) -> None:
    """x (T, 4W), in place. GPT-2's form with tanh is x * sigmoid(a x + b x³). `slope` keeps the derivative."""
    for t in range(len(x)):
        for f in range(x.shape[1]):  # in two short loops, the processor overlaps more rounds than in one
            value = x[t, f]
            slope[t, f] = exp2(value * (-LOG2_E * _GELU_LINEAR - LOG2_E * _GELU_CUBIC * (value * value)))
        for f in range(x.shape[1]):
            value = x[t, f]
            gate = 1 / (1 + slope[t, f])
            x[t, f] = gated = value * gate
            slope[t, f] = gate + (gated - gated * gate) * (_GELU_LINEAR + 3 * _GELU_CUBIC * (value * value))


@kernel
def gelu_backward(d_x: Table, slope: Table) -> None:
    """In place."""
    for t in range(len(d_x)):
        for f in range(d_x.shape[1]):
            d_x[t, f] *= slope[t, f]


@kernel
def cross_entropy(log_probs: Series, logits: Table, targets: Series, weights: Series, temperature: float) -> None:
    """logits (T, V) -> log_probs (T) of the targets. `logits` becomes the gradient of sum(weights * -log_probs)."""
    time, vocabulary = logits.shape
    scale = every(LOG2_E / temperature)
    for t in range(time):
        highest = logits[t, 0]
        whole = every(0)
        right = every(0)
        for token in range(vocabulary):
            highest = maximum(highest, logits[t, token])
        for token in range(vocabulary):
            power = (logits[t, token] - highest) * scale
            right += equals(targets[t], token) * power
            logits[t, token] = odds = exp2(power)
            whole += odds
        log_probs[t] = (right - log2(whole)) / LOG2_E
        normaliser = 1 / whole
        weight = weights[t] / temperature
        for token in range(vocabulary):
            logits[t, token] = (logits[t, token] * normaliser - equals(targets[t], token)) * weight
