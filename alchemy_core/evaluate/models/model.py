"""What the lab and prediction ask of a model and its trainer, whichever backend computes them."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import DataError
from alchemy_core.evaluate.models.devices import Compute
from alchemy_core.evaluate.models.optimizer import Optimizer
from alchemy_core.evaluate.models.tokenizer import Tokenizer
from alchemy_core.files import writing_to
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.wording import quote

Floats: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = dict[str, Floats]
"""Arrays by the names that they have in a checkpoint."""

Draw: TypeAlias = Callable[[Floats, Numbers, int], Numbers]
"""Picks each next token, given the logits `(rows, vocabulary)`, the numbers of those rows, and the token's position."""

UNLIMITED = 2**31
_SEGMENT = 2048


class Model(ABC):
    """A causal language model with its tokenizer. Tokens come as rows that are padded on the right with `PAD`."""

    tokenizer: Tokenizer
    architecture: str
    compute: Compute
    context: int
    """The most tokens that a row may have; `UNLIMITED` if the model states no limit."""
    ends: frozenset[int]
    """The tokens that end an output."""

    @property
    def segment(self) -> int:
        """The length to which batches are padded or cut, where that is asked for."""
        return _SEGMENT if self.context == UNLIMITED else self.context

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many numbers it has."""

    @abstractmethod
    def trainer(self, optimizer: Optimizer, seed: int = 0) -> "Trainer":
        """A fresh optimiser for these weights. A table of positions that is all zeros stays so."""

    @abstractmethod
    def log_probs(self, tokens: Rows, temperature: float = 1.0) -> Floats:
        """The log-probability of each token, given those before it; 0 in the first column and for padding."""

    @abstractmethod
    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        """For `continue_tokens`: new tokens for each row, at least up to its limit or a stop. No `draw` is greedy."""

    @abstractmethod
    def stream_at(self, tokens: Rows, lengths: Numbers) -> Floats:
        """For `residuals`, which has seen that there are rows, and that each has tokens and fits."""

    @abstractmethod
    def arrays(self) -> Weights:
        """The weights, which may be the very ones that training changes."""

    @abstractmethod
    def set_weights(self, weights: Weights) -> None:
        """Take on the weights of a model of the same shape."""

    @abstractmethod
    def sibling(self, tokenizer: Tokenizer, seed: int) -> "Model":
        """A new, untrained model like this one, for another tokenizer."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """For `save`: write the configuration and the weights."""

    def residuals(self, prefixes: Rows) -> Floats:
        """The residual stream at each row's last token, after the embedding and each layer: (layers + 1, rows, width).

        The last is taken before the final norm.
        """
        if not len(prefixes):
            return self.residuals(np.full((1, 1), PAD))[:, :0]
        prefixes = self.begun(prefixes)
        lengths = rows.lengths(prefixes)
        if lengths.max() > self.context:
            raise too_long(self.tokenizer.decode(prefixes[[lengths.argmax()]])[0], int(lengths.max()), self.context)
        return self.stream_at(prefixes, lengths)

    def begun(self, prefixes: Rows) -> Rows:
        """Noise may delete a whole prompt, and a model needs something to continue: an empty row gets an end token."""
        if not rows.lengths(prefixes).all():
            prefixes = np.pad(prefixes, ((0, 0), (0, 1)), constant_values=PAD)
            prefixes[prefixes[:, 0] == PAD, 0] = min(self.ends)
        return prefixes

    def learned(self) -> Weights:
        """Those of `arrays` that are no constants, as a mask of minus infinity is."""
        return self.arrays()

    def weights(self) -> Weights:
        """A copy of the weights."""
        return {name: array.copy() for name, array in self.arrays().items()}

    def with_symbols(self, symbols: Sequence[str], seed: int) -> "Model":
        """This model, or a larger one if it lacks tokens for some of `symbols`. Their weights start as new ones do."""
        tokenizer = self.tokenizer.with_symbols(symbols)
        if tokenizer.size == self.tokenizer.size:
            return self
        larger = self.sibling(tokenizer, seed)
        weights = larger.weights()
        for name, learned in self.arrays().items():
            weights[name][tuple(map(slice, learned.shape))] = learned
        larger.set_weights(weights)
        return larger

    def first_not_finite(self) -> str | None:
        return next((name for name, array in self.learned().items() if not np.isfinite(array).all()), None)

    def refuse_diverged(self) -> None:
        if self.first_not_finite():
            raise DivergedError("training diverged: the weights are not finite; lower training.lr")

    def save(self, folder: Path) -> None:
        """Write a checkpoint. Nothing loads without config.json, so that comes last."""
        self.refuse_diverged()
        folder.mkdir(parents=True, exist_ok=True)
        with writing_to(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".") as aside:
            self.write(Path(aside))
            self.tokenizer.save(Path(aside))
            for file in sorted(Path(aside).iterdir(), key=lambda file: file.name == "config.json"):
                file.replace(folder / file.name)


class Trainer(ABC):
    """Changes a model's weights in place."""

    model: Model
    steps = 0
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


def overflowed() -> DivergedError:
    return DivergedError("the model's logits are not finite, so its training has diverged; lower training.lr")


def too_long(prompt: str, needed: int, context: int) -> DataError:
    return DataError(
        f"the record {quote(prompt, 80)} needs {needed:,} tokens, but the model's context is {context:,}; "
        "raise model.context, or use shorter records"
    )
