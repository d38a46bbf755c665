"""The tuned network as a model: batches as groups of lanes, the optimiser, and stock checkpoints."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from alchemy_core.arrays import rows
from alchemy_core.arrays.rows import PAD, Numbers, Rows
from alchemy_core.models import gpt2
from alchemy_core.models.checkpoints import CONFIG, WEIGHTS
from alchemy_core.models.devices import Compute
from alchemy_core.models.model import Draw, Floats, Model, Trainer, Weights, overflowed
from alchemy_core.models.optimizer import Optimizer
from alchemy_core.models.tokenizer import Tokenizer
from alchemy_core.models.tuned import kernels
from alchemy_core.models.tuned.lanes import LANES
from alchemy_core.models.tuned.network import Decoder, FlatWeights, Pass
from alchemy_core.models.tuned.products import TALL_ROWS

_CACHE_BYTES = 12 << 20
"""Decoding takes as many groups at once as keep their keys and values in the processor's last cache."""


class TunedModel(Model):
    compute = Compute("tuned")

    def __init__(self, config: Mapping[str, Any], tokenizer: Tokenizer, weights: Weights) -> None:
        self.config, self.tokenizer, self.sizes = config, tokenizer, gpt2.Sizes.of(config)
        self.context, self.ends = self.sizes.context, frozenset([tokenizer.end])
        self.architecture = config["model_type"]
        self.values = FlatWeights(self.sizes)
        self.set_weights(weights)
        self._pass = Pass(self.sizes, self.values, 1)

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.arrays().values())

    def trainer(self, optimizer: Optimizer, seed: int = 0) -> Trainer:
        return _TunedTrainer(self, optimizer)

    def arrays(self) -> Weights:
        return self.sizes.stored(self.values.named)

    def set_weights(self, weights: Weights) -> None:
        self.values.load(weights, self.values.named)

    def sibling(self, tokenizer: Tokenizer, seed: int) -> Model:
        config = {**self.config, "vocab_size": tokenizer.size}
        return TunedModel(config, tokenizer, gpt2.first_weights(config, seed))

    def write(self, folder: Path) -> None:
        (folder / WEIGHTS).write_bytes(save(self.arrays(), {"format": "pt"}))
        generation = {"eos_token_id": self.tokenizer.end}
        for name, contents in ((CONFIG, self.config), ("generation_config.json", generation)):
            (folder / name).write_text(json.dumps(contents, indent=2, sort_keys=True) + "\n")

    def log_probs(self, tokens: Rows, temperature: float = 1.0) -> Floats:
        return self.weighted_pass(tokens, np.ones(tokens.shape, np.float32), temperature, None)

    def weighted_pass(
        self, tokens: Rows, weights: NDArray[Any], temperature: float, gradient: FlatWeights | None
    ) -> Floats:
        """The log-probability of each token that has a weight. Work that bears on none of those is left out."""
        self._check(tokens)
        counted = (weights != 0) & (tokens != PAD)
        counted[:, :1] = False
        ends = (counted * np.arange(1, tokens.shape[1] + 1)).max(axis=1, initial=0)
        longest = int(ends.max(initial=0)) - 1
        if longest > self.context:
            raise ValueError(f"{longest} tokens do not fit in a context of {self.context}")
        if longest > self._pass.room:
            self._pass = Pass(self.sizes, self.values, min(self.context, 2 * longest))
        log_probs = np.zeros(tokens.shape, np.float32)
        for group in _longest_first(ends, LANES):
            first, end = counted[group].any(axis=0).argmax(), ends[group[0]]
            wanted = (group, slice(first, end))
            group_weights = _in_lanes(np.where(counted[wanted], weights[wanted], 0))
            found = self._pass.run(_in_lanes(tokens[group, :end].clip(0)), group_weights, temperature, gradient)
            log_probs[wanted] = np.where(counted[wanted], found.T[: len(group)], 0)
        return log_probs

    def stream_at(self, tokens: Rows, lengths: Numbers) -> Floats:
        self._check(tokens)
        through = Pass(self.sizes, self.values, int(lengths.max()))
        found = np.empty((self.sizes.layers + 1, len(tokens), self.sizes.width), np.float32)
        for group in _longest_first(lengths, LANES):
            streams = through.streams(_in_lanes(tokens[group, : lengths[group[0]]].clip(0)))
            found[:, group] = [stream[lengths[group] - 1, :, np.arange(len(group))] for stream in streams]
        return found

    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        """All rows move on together from position 0. One that is still in its prefix ignores what the model says."""
        self._check(prefixes)
        lengths = rows.lengths(prefixes)
        ends = np.where(limits > 0, lengths + limits, 0)
        room = max(1, int(ends.max(initial=0)))
        group_bytes = self.sizes.layers * room * 3 * self.sizes.width * LANES * 4
        groups = TALL_ROWS * min(max(1, _CACHE_BYTES // (TALL_ROWS * group_bytes)), 8)
        groups = min(groups, len(prefixes) // LANES + 1)
        decoder = Decoder(self.sizes, self.values, groups, room)
        is_stop = np.isin(np.arange(self.sizes.vocabulary), stops)
        new = np.full((len(prefixes), limits.max(initial=0)), PAD)
        for batch in _longest_first(ends, groups * LANES):
            given, starts, last = prefixes[batch], lengths[batch], ends[batch] - 1
            current, going = np.zeros((groups, LANES), np.int64), np.ones(len(batch), bool)
            tokens = current.reshape(-1)[: len(batch)]
            tokens[:] = given[:, 0]
            for position in range(1, room):
                writing = np.flatnonzero(going & (starts <= position))
                busy = np.flatnonzero(going)[-1] // LANES + 1
                by_lane = decoder.advance(current[:busy], position - 1, len(writing) > 0)
                if position < given.shape[1]:
                    tokens[:] = given[:, position].clip(0)
                if len(writing):
                    logits = by_lane[writing // LANES, :, writing % LANES]
                    if not np.isfinite(logits).all():
                        raise overflowed()
                    picked = draw(logits, batch[writing], position) if draw else logits.argmax(axis=1)
                    new[batch[writing], position - starts[writing]] = tokens[writing] = picked
                    going[writing] = ~is_stop[picked] & (position < last[writing])
                    if not going.any():
                        break
        return new

    def _check(self, tokens: Rows) -> None:
        """Kernels check no bounds."""
        if tokens.max(initial=0) >= self.sizes.vocabulary:
            raise ValueError(f"the model has no token {tokens.max()}")


def _longest_first(lengths: Numbers, size: int) -> Iterator[Numbers]:
    """The rows that are not empty, in groups of similar length, since a group takes as long as its longest row."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    return (order[start : start + size] for start in range(0, len(order), size))


def _in_lanes(values: NDArray[Any]) -> NDArray[Any]:
    """(rows, T) as (T, lanes), with zeros in the lanes that have no row."""
    full = np.zeros((values.shape[1], LANES), values.dtype)
    full[:, : len(values)] = values.T
    return full


class _TunedTrainer(Trainer):
    model: TunedModel

    def __init__(self, model: TunedModel, settings: Optimizer) -> None:
        self.model, self._settings = model, settings
        weights = model.values
        frozen = not weights.by_position.any()
        free = [name for name in weights.named if not (frozen and name == gpt2.POSITIONS)]
        self._free = sorted(free, key=lambda name: weights.named[name].ndim == 1)
        self.trained = list(self._stored(weights))
        self._first = weights.after_positions if frozen else 0
        self._gradient = FlatWeights(model.sizes)
        names = ("exp_avg", "exp_avg_sq") if settings.name == "adamw" else ("momentum_buffer",)
        self._moments = {name: FlatWeights(model.sizes) for name in names}

    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        settings, gradient, values = self._settings, self._gradient, self.model.values
        gradient.numbers.fill(0)
        log_probs = self.model.weighted_pass(tokens, weights, temperature, gradient)
        self.steps += 1
        length = math.sqrt(kernels.squared_length(gradient.flat[self._first :]))
        clipping = min(1.0, settings.clip / (length + 1e-6))
        matrices, vectors = slice(self._first, values.after_matrices), slice(values.after_matrices, None)
        for part, decay in ((matrices, settings.weight_decay), (vectors, 0.0)):
            free, slope = values.flat[part], gradient.flat[part]
            moments = [moment.flat[part] for moment in self._moments.values()]
            if settings.name == "adamw":
                kernels.adamw(free, moments[0], moments[1], slope, clipping, lr, decay, self.steps)
            else:
                kernels.sgd(free, moments[0], slope, clipping, lr, decay)
        return -float((weights * log_probs).sum())

    def moments(self) -> dict[str, Weights]:
        moments = {key: self._stored(moment) for key, moment in self._moments.items()}
        if self._settings.name == "adamw":
            moments["step"] = dict.fromkeys(self.trained, np.array(self.steps, np.float32))
        return moments

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        for key, moment in self._moments.items():
            if moments:  # PyTorch has none before its first step
                moment.load(moments[key], self._free)

    def _stored(self, numbers: FlatWeights) -> Weights:
        return self.model.sizes.stored({name: numbers.named[name] for name in self._free})
