"""The tuned network as a model: its passes, decoding, and stock checkpoints."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from alchemy_core.evaluate import (
    CONFIG,
    WEIGHTS,
    Compute,
    Draw,
    Floats,
    Model,
    Optimizer,
    Tokenizer,
    Trainer,
    Weights,
    continue_tokens,
    overflowed,
    symbol_tokenizer,
)
from alchemy_core.lab import ModelSettings
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_models import gpt2
from alchemy_models.tuned import network
from alchemy_models.tuned.lanes import LANES, floats, table
from alchemy_models.tuned.network import Room
from alchemy_models.tuned.passes import Passes, longest_first
from alchemy_models.tuned.products import TALL_ROWS
from alchemy_models.tuned.trainer import TunedTrainer
from alchemy_models.tuned.weights import FlatWeights

_CACHE_BYTES = 12 << 20
"""Decoding takes as many groups at once as keep their keys and values in the processor's last cache."""


class TunedModel(Model):
    compute = Compute("tuned")

    def __init__(self, config: Mapping[str, Any], tokenizer: Tokenizer, weights: Weights) -> None:
        self.config = config
        self.tokenizer = tokenizer
        self.sizes = gpt2.Sizes.of(config)
        self.context = self.sizes.context
        self.ends = frozenset([tokenizer.end])
        self.architecture = config["model_type"]
        self.values = FlatWeights(self.sizes)
        self.set_weights(weights)
        self._passes = Passes(self.values)

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.arrays().values())

    def trainer(self, optimizer: Optimizer, seed: int = 0) -> Trainer:
        return TunedTrainer(self, self.values, self._passes, optimizer)

    def arrays(self) -> Weights:
        return self.values.stored(self.values.named)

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
        return self._passes.run(tokens, np.ones(tokens.shape, np.float32), temperature, None)

    def stream_at(self, tokens: Rows, lengths: Numbers) -> Floats:
        self._passes.check(tokens)
        room = Room.of(self.sizes, lengths.max(), lengths.max())
        order = longest_first(lengths)
        found = np.empty((len(tokens), self.sizes.layers + 1, self.sizes.width), np.float32)
        for group in np.split(order, range(LANES, len(order), LANES)):
            given = room.tokens[: lengths[group[0]]]
            given[:, : len(group)] = tokens[group, : len(given)].clip(0).T
            network.forward(room, given, 0, self.values.network)
            found[group] = floats(room.kept.x)[:, lengths[group] - 1, :, np.arange(len(group))]
        return found.swapaxes(0, 1)

    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        """All rows move on together from position 0. One that is still in its prefix ignores what the model says."""
        self._passes.check(prefixes)
        lengths = rows.lengths(prefixes)
        ends = np.where(limits > 0, lengths + limits, 0)
        longest = max(1, int(ends.max(initial=0)))
        group_bytes = self.sizes.layers * longest * 3 * self.sizes.width * LANES * 4
        groups = TALL_ROWS * min(max(1, _CACHE_BYTES // (TALL_ROWS * group_bytes)), 8)
        groups = min(groups, len(prefixes) // LANES + 1)
        room = Room.of(self.sizes, groups, longest)
        order = longest_first(ends)
        caches = table(self.sizes.layers, groups, longest | 1, 3 * self.sizes.width)
        by_lane = floats(room.logits)
        is_stop = np.isin(np.arange(self.sizes.vocabulary), stops)
        new = np.full((len(prefixes), limits.max(initial=0)), PAD)
        for start in range(0, len(order), groups * LANES):
            batch = order[start : start + groups * LANES]
            given = prefixes[batch]
            starts = lengths[batch]
            last = ends[batch] - 1
            current = np.zeros((groups, LANES), np.int64)
            going = np.ones(len(batch), bool)
            tokens = current.reshape(-1)[: len(batch)]
            tokens[:] = given[:, 0]
            for position in range(1, longest):
                writing = np.flatnonzero(going & (starts <= position))
                busy = np.flatnonzero(going)[-1] // LANES + 1
                network.advance(room, caches, current[:busy], position - 1, len(writing) > 0, self.values.network)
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


@functools.cache
def compile_kernels() -> None:
    """Those of training and decoding, by using them."""
    tokenizer = symbol_tokenizer([])
    tokens = np.zeros((1, 2), np.int64)
    config = gpt2.config_of(ModelSettings.of({"layers": 1}), tokenizer)
    model = TunedModel(config, tokenizer, gpt2.first_weights(config, 0))
    model.trainer(Optimizer()).step(np.tile(tokens, (2 * LANES, 1)), np.ones(2), 0.0)
    continue_tokens(model, tokens, 1)
