"""The tuned network as a `Model`. Its checkpoints are those of `transformers`."""

import copy
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from alchemy_core.lab import (
    Compute,
    Draw,
    Floats,
    Model,
    ModelSettings,
    Optimizer,
    Tokenizer,
    Trainer,
    Weights,
    symbol_tokenizer,
)
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_models import gpt2
from alchemy_models.checkpoint_files import write_checkpoint
from alchemy_models.tuned import network
from alchemy_models.tuned.decoder import Decoder
from alchemy_models.tuned.lanes import LANES, floats
from alchemy_models.tuned.network import Workspace
from alchemy_models.tuned.passes import BatchRunner, longest_first
from alchemy_models.tuned.positions import abacus_positions
from alchemy_models.tuned.tuned_trainer import TunedTrainer
from alchemy_models.tuned.weights import FlatWeights


class TunedModel(Model):
    """The default model, computed by our kernels. `config` holds the keys of its config.json."""

    compute = Compute("tuned")

    def __init__(self, config: Mapping[str, Any], tokenizer: Tokenizer, weights: Weights) -> None:
        self.config = config
        self.tokenizer = tokenizer
        self.sizes = gpt2.Sizes.from_config(config)
        self.context = self.sizes.context
        self.ends = frozenset([tokenizer.end])
        self.architecture = config["model_type"]

        self._loops = self.sizes.loops.most
        self._is_atom = self.sizes.abacus.is_atom(tokenizer) if self.sizes.abacus else None
        self._weights = FlatWeights(self.sizes)
        self.set_weights(weights)
        self._runner = BatchRunner(self._weights, self._is_atom)

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.arrays().values())

    def trainer(self, optimizer: Optimizer, seed: int = 0) -> Trainer:
        return TunedTrainer(self, self._weights, self._runner, optimizer, seed)

    def arrays(self) -> Weights:
        return self._weights.stored(self._weights.named)

    def set_weights(self, weights: Weights) -> None:
        self._weights.load(weights, self._weights.named)

    def untrained_twin(self, tokenizer: Tokenizer, seed: int) -> Model:
        config = {**self.config, "vocab_size": tokenizer.size}
        return TunedModel(config, tokenizer, gpt2.first_weights(config, seed))

    def for_decoding(self, decoding: Decoding) -> Model:
        view = copy.copy(self)
        view._loops = gpt2.loops_for(self.sizes, decoding)
        return view

    def write(self, folder: Path) -> None:
        write_checkpoint(folder, self.config, self.arrays(), {})

    def log_probs(self, tokens: Rows, temperature: float = 1.0) -> Floats:
        return self._runner.run(tokens, np.ones(tokens.shape, np.float32), temperature, None, self._loops)

    def checked_residuals(self, tokens: Rows, lengths: Numbers) -> Floats:
        self._runner.check_tokens(tokens)
        layers = self.sizes.layers
        depth = layers * self._loops
        workspace = Workspace.allocate(self.sizes, depth, lengths.max(), lengths.max())
        streams = floats(workspace.kept.x)  # (depth + 1, time, width, lanes)
        residuals = np.empty((len(tokens), depth + 1, self.sizes.width), np.float32)

        order = longest_first(lengths)
        for group in np.split(order, range(LANES, len(order), LANES)):
            time = lengths[group[0]]
            by_lane = workspace.tokens[:time]
            by_lane[:, : len(group)] = tokens[group, :time].clip(0).T
            if self._is_atom is not None:
                workspace.positions[:time] = abacus_positions(self._is_atom, by_lane.T).T
            network.forward_from_python(workspace, by_lane, self._loops, self._weights.network)
            residuals[group] = streams[:, lengths[group] - 1, :, np.arange(len(group))]

        residuals[:, layers:depth:layers] -= residuals[:, :1]  # the next loop has added the embedding in place
        return residuals.swapaxes(0, 1)

    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        self._runner.check_tokens(prefixes)
        return Decoder(self._weights, self._loops, self._is_atom, prefixes, limits, stops, draw).run()


@functools.cache
def compile_kernels() -> None:
    """Compile the kernels of training and decoding, by using them on a tiny model."""
    tokenizer = symbol_tokenizer([])
    config = gpt2.config_of(ModelSettings.read({"layers": 1}), tokenizer)
    model = TunedModel(config, tokenizer, gpt2.first_weights(config, 0))

    two_groups = np.zeros((2 * LANES, 2), np.int64)  # so that gradients are added up too
    model.trainer(Optimizer("muon")).step(two_groups, np.ones(2), 0.0)  # it uses AdamW too
    model.generate(two_groups[:1], np.array([1]), np.array([tokenizer.end]), None)
