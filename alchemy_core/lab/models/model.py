"""The interface of a model and of its trainer, which every back end that trains fills in."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import DataError
from alchemy_core.files import naming_on_full_disk
from alchemy_core.lab.models.checkpoints import CONFIG
from alchemy_core.lab.models.tokenizer import Tokenizer
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.wording import quote

Floats: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = dict[str, Floats]
"""Arrays by the names that they have in a checkpoint."""

Draw: TypeAlias = Callable[[Floats, Numbers, int], Numbers]
"""Picks each next token, given the logits `(rows, vocabulary)`, the numbers of those rows, and the token's position."""

_SEGMENT_WITHOUT_LIMIT = 2048


@dataclass(frozen=True)
class Compute:
    """What a model is trained with, as its run's record tells."""

    backend: str
    device: str = "cpu"
    precision: str = "fp32"
    processes: int = 1


@dataclass(frozen=True)
class Optimizer:
    """The settings of `adamw`, `muon` or `sgd`. Only matrices decay. The whole gradient's norm is clipped."""

    name: str = "adamw"
    weight_decay: float = 0.01
    clip: float = 1.0


class Model(ABC):
    """A causal language model with its tokenizer. Tokens come as rows that are padded on the right with `PAD`."""

    UNLIMITED = 2**31

    tokenizer: Tokenizer
    architecture: str
    compute: Compute
    context: int
    """The most tokens that a row may have, or `UNLIMITED` if the model states no limit."""
    ends: frozenset[int]
    """The tokens that end an output."""

    # What a back end provides.

    @property
    @abstractmethod
    def parameters(self) -> int:
        """The number of its parameters."""

    @abstractmethod
    def trainer(self, optimizer: Optimizer, seed: int = 0) -> "Trainer":
        """A fresh optimiser for these weights. A table of positions that is all zeros stays so."""

    @abstractmethod
    def log_probs(self, tokens: Rows, temperature: float = 1.0) -> Floats:
        """The log-probability of each token, given those before it. It is 0 in the first column and for padding."""

    @abstractmethod
    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        """New tokens for each row, at least up to its limit or a stop. Without `draw`, the likeliest ones.

        Others call `continue_tokens`, which cuts off the surplus.
        """

    @abstractmethod
    def checked_residuals(self, tokens: Rows, lengths: Numbers) -> Floats:
        """Compute `residuals`, for one or more rows that are known to have tokens and to fit the context."""

    @abstractmethod
    def arrays(self) -> Weights:
        """The weights. They may be the very arrays that training changes."""

    @abstractmethod
    def set_weights(self, weights: Weights) -> None:
        """Take on the weights of a model of the same shape."""

    @abstractmethod
    def untrained_twin(self, tokenizer: Tokenizer, seed: int) -> "Model":
        """A new model with the settings of this one, for another tokenizer."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write the configuration and the weights. Others call `save`."""

    def learned_arrays(self) -> Weights:
        """Those of `arrays` that training changes. The others may be infinite, as an attention mask is."""
        return self.arrays()

    def for_decoding(self, decoding: Decoding) -> "Model":
        """A model with these very weights that follows `decoding.loops` and `decoding.config`, or else a refusal."""
        decoding.refuse_model_settings(f"the architecture {self.architecture}")
        return self

    # What follows from that.

    @property
    def segment(self) -> int:
        """The length to which batches are padded or cut, where that is asked for."""
        return _SEGMENT_WITHOUT_LIMIT if self.context == self.UNLIMITED else self.context

    def residuals(self, prefixes: Rows) -> Floats:
        """The residual stream at each row's last token, after the embedding and each layer: (layers + 1, rows, width).

        Each loop adds its layers. The last is taken before the final norm.
        """
        if not len(prefixes):
            of_one_row = self.residuals(np.full((1, 1), PAD))
            return of_one_row[:, :0]

        prefixes = self.without_empty_rows(prefixes)
        lengths = rows.lengths(prefixes)
        if lengths.max() > self.context:
            (longest,) = self.tokenizer.decode(prefixes[[lengths.argmax()]])
            raise too_long(longest, int(lengths.max()), self.context)
        return self.checked_residuals(prefixes, lengths)

    def without_empty_rows(self, prefixes: Rows) -> Rows:
        """Give each empty row an end token. Noise may delete a whole prompt, and a model needs something to go on."""
        if rows.lengths(prefixes).all():
            return prefixes
        prefixes = np.pad(prefixes, ((0, 0), (0, 1)), constant_values=PAD)
        is_empty = prefixes[:, 0] == PAD
        prefixes[is_empty, 0] = min(self.ends)
        return prefixes

    def weights(self) -> Weights:
        """A copy of the weights."""
        return {name: array.copy() for name, array in self.arrays().items()}

    def with_symbols(self, symbols: Sequence[str], seed: int) -> "Model":
        """This model, or a larger one if it lacks tokens for some of `symbols`. Their weights start as new ones do."""
        tokenizer = self.tokenizer.with_symbols(symbols)
        if tokenizer.size == self.tokenizer.size:
            return self

        larger = self.untrained_twin(tokenizer, seed)
        weights = larger.weights()
        for name, learned in self.arrays().items():
            corner = tuple(slice(size) for size in learned.shape)
            weights[name][corner] = learned
        larger.set_weights(weights)
        return larger

    def first_not_finite(self) -> str | None:
        """The name of the first weight that holds a NaN or an infinity, if any does."""
        for name, array in self.learned_arrays().items():
            if not np.isfinite(array).all():
                return name
        return None

    def refuse_diverged(self) -> None:
        if self.first_not_finite():
            raise DivergedError("training diverged: the weights are not finite; lower training.lr")

    def save(self, folder: Path) -> None:
        """Write a checkpoint. Nothing loads without config.json, so that file gets its place last."""
        self.refuse_diverged()
        folder.mkdir(parents=True, exist_ok=True)
        with naming_on_full_disk(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".") as name:
            hidden = Path(name)
            self.write(hidden)
            self.tokenizer.save(hidden)
            for file in sorted(hidden.iterdir(), key=lambda file: file.name == CONFIG):
                file.replace(folder / file.name)


class Trainer(ABC):
    """An optimiser, which changes a model's weights in place."""

    model: Model
    steps = 0
    is_on_policy = False
    """Whether a step must compute the model as decoding does, and so draws no loops or offsets."""
    trained: Sequence[str]
    """The names of the weights that it changes: the matrices in the model's order, and then the others."""

    @abstractmethod
    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        """Take a step down `sum(weights * -model.log_probs(tokens))`, and return that loss. Weights have any sign."""

    @abstractmethod
    def moments(self) -> dict[str, Weights]:
        """The optimiser's memory of each weight, under PyTorch's names, such as `exp_avg`."""

    @abstractmethod
    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        """Take on what `moments` gave."""


class DivergedError(DataError):
    """Weights or logits are no longer finite."""

    @classmethod
    def of_logits(cls) -> "DivergedError":
        return cls("the model's logits are not finite, so its training has diverged; lower training.lr")


def too_long(prompt: str, needed: int, context: int) -> DataError:
    """The error for a record that does not fit in a model's context."""
    return DataError(
        f"the record {quote(prompt, 80)} needs {needed:,} tokens, but the model's context is {context:,}; "
        "raise model.context, or use shorter records"
    )
