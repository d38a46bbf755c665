"""Any PyTorch module as a model."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.lab import (
    Compute,
    DivergedError,
    Draw,
    Floats,
    Model,
    Optimizer,
    Tokenizer,
    Trainer,
    Weights,
    decoding_precision,
    processes,
)
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_models.pytorch.batches import Halving, even_batches, full_batches, rows_to_decode, rows_to_score
from alchemy_models.pytorch.devices import computing_in, enter_device
from alchemy_models.pytorch.torch_trainer import TorchTrainer, Trainable

Pick: TypeAlias = Callable[[torch.Tensor, int], torch.Tensor]
"""Picks each next token, given the logits `(batch, vocabulary)` and the token's position."""


class TorchModel(Model):
    """What our model, those of `transformers` and a plugin's have in common.

    `width` is about how many numbers a layer holds for each token. It decides how many rows go into a batch.
    """

    def __init__(self, module: Any, tokenizer: Tokenizer, width: int, gpu: int) -> None:
        self.tokenizer = tokenizer
        self.width = width
        self.gpu = gpu
        self._hardware = enter_device(gpu)
        self.device = torch.device(self._hardware.address)
        self.module = module.to(self.device).eval()
        self.compute = Compute("pytorch", self._hardware.name, self._hardware.precision, processes().count)
        self._decoding = Halving()
        self._scoring = Halving()
        self.keywords: Mapping[str, Any] = {}
        """What each call of the module gets beside the tokens."""

    def called_with(self, keywords: Mapping[str, Any]) -> Self:
        """A model with the very same module, which calls it with these keywords."""
        view = copy.copy(self)
        view.keywords = keywords
        return view

    @abstractmethod
    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        """Call the module, or its wrapper for several processes: `(batch, time)` to `(batch, time, vocabulary)`."""

    @abstractmethod
    def streams(self, tokens: torch.Tensor) -> Sequence[Any]:
        """The residual stream `(batch, time, width)` before the first layer, and after each."""

    def extend(self, tokens: torch.Tensor, count: int, stops: Numbers, pick: Pick) -> torch.Tensor:
        """Add `count` tokens to these rows, or fewer once all have stopped. This way needs no cache."""
        length = tokens.shape[1]
        stop_tokens = torch.tensor(stops, device=self.device)
        for position in range(length, length + count):
            last_logits = self.logits(self.module, tokens)[:, -1]
            tokens = torch.column_stack([tokens, pick(last_logits, position)])
            has_stopped = torch.isin(tokens[:, length:], stop_tokens).any(dim=1)
            if has_stopped.all():
                break
        return tokens

    def hidden_matrices(self) -> list[torch.Tensor]:
        """The weights of the linear layers between the embedding and the head, if they are known."""
        return []

    def muon_matrices(self) -> list[torch.Tensor]:
        """The weights that Muon trains. A model that shows none is refused, or it would get AdamW unseen."""
        matrices = self.hidden_matrices()
        if not matrices:
            raise no_muon(self.architecture)
        return matrices

    @property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in self.module.parameters())

    def trainer(self, optimizer: Optimizer, seed: int = 0) -> Trainer:
        return TorchTrainer(self, self.trainable(), optimizer, seed)

    def trainable(self) -> Trainable:
        return Trainable(self.module, self.device, self.token_losses, self.muon_matrices)

    def arrays(self) -> Weights:
        return {name: _as_array(tensor) for name, tensor in self._tensors().items()}

    def learned_arrays(self) -> Weights:
        return {name: _as_array(tensor) for name, tensor in self._tensors().items() if tensor.requires_grad}

    @torch.no_grad()
    def set_weights(self, weights: Weights) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(weights[name]).view_as(tensor))

    def _tensors(self) -> dict[str, torch.Tensor]:
        """The module's state. Tied weights count once, under their first name."""
        tensors = {}
        seen = set()
        for name, tensor in self.module.state_dict(keep_vars=True).items():
            if id(tensor) not in seen:
                seen.add(id(tensor))
                tensors[name] = tensor
        return tensors

    def token_losses(self, module: Any, tokens: Rows, temperature: float) -> torch.Tensor:
        """Minus the log-probability of each token but the first: `(batch, time - 1)`, and 0 for padding."""
        ids = torch.tensor(tokens, device=self.device)
        inputs = ids[:, :-1].clamp(min=0)  # padding is on the right and the model is causal, so no mask is needed
        targets = ids[:, 1:].flatten()

        logits = self.logits(module, inputs).float().flatten(0, 1)
        if temperature != 1:
            logits = logits / temperature
        losses = cross_entropy(logits, targets, ignore_index=PAD, reduction="none")
        return losses.view(len(ids), -1)

    @torch.no_grad()
    def log_probs(self, tokens: Rows, temperature: float = 1.0) -> Floats:
        self.module.eval()

        def losses_of(batch: Numbers) -> Floats:
            return _as_array(self.token_losses(self.module, tokens[batch], temperature))

        log_probs = np.zeros(tokens.shape, np.float32)
        count, length = tokens.shape
        if count and length > 1:
            log_probs[:, 1:] = -np.concatenate(self._in_batches(losses_of, count, length))
        return log_probs

    @torch.no_grad()
    def checked_residuals(self, tokens: Rows, lengths: Numbers) -> Floats:
        self.module.eval()

        def residuals_of(batch: Numbers) -> Floats:
            last = lengths[batch] - 1
            ids = torch.tensor(tokens[batch, : last.max() + 1].clip(0), device=self.device)
            streams = self.streams(ids)
            self._check_streams(streams, ids)
            at_last_token = [stream[np.arange(len(ids)), last] for stream in streams]
            return _as_array(torch.stack(at_last_token).float())

        return np.concatenate(self._in_batches(residuals_of, len(tokens), int(lengths.max())), axis=1)

    def _in_batches(self, work: Callable[[Numbers], Floats], count: int, length: int) -> list[Floats]:
        """What `work` gives for each batch of `count` rows of this length."""
        most = rows_to_score(self._hardware, self.parameters, self.width, self.tokenizer.size, length)
        return [result for _, result in self._scoring.run(work, full_batches(count, most), length)]

    def _check_streams(self, streams: Sequence[Any], ids: torch.Tensor) -> None:
        shapes = sorted({tuple(getattr(stream, "shape", ())) for stream in streams})
        if len(shapes) != 1 or shapes[0][:-1] != ids.shape:
            raise AlchemyError(
                f"architecture {self.architecture} has no residual stream that can be read: that takes tensors "
                f"(batch, time, width) of one shape, and it gives {shapes or 'none'}"
            )

    @torch.no_grad()
    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        """Extend the prefixes in batches of one length, so that nothing is padded and no neighbour matters."""
        self.module.eval()
        parameters = self.parameters
        precision = decoding_precision(self.compute.precision, self.compute.device, parameters)
        lengths = rows.lengths(prefixes)

        def new_tokens(batch: Numbers) -> Rows:
            length = lengths[batch[0]]
            tokens = torch.tensor(prefixes[batch, :length], device=self.device)
            with computing_in(precision, self.device):
                extended = self.extend(tokens, int(limits[batch].max()), stops, _picker(draw, batch))
            return extended[:, length:].cpu().numpy()

        parts: list[tuple[Numbers, Rows]] = []
        wanted = np.flatnonzero(limits)
        for length, picked in rows.groups(lengths[wanted]):
            of_this_length = wanted[picked]
            longest = length + int(limits[of_this_length].max())
            most = rows_to_decode(self._hardware, parameters, self.width, self.tokenizer.size, longest)
            parts += self._decoding.run(new_tokens, even_batches(of_this_length, most), longest)
        return rows.gather(len(prefixes), parts)

    @torch.no_grad()
    def looks_ahead(self) -> bool:
        """Whether later tokens change what it predicts before them. Training would then teach it to copy."""
        length = min(self.context, 8)
        middle = length // 2
        row = torch.arange(length, device=self.device) + self.tokenizer.size // 2
        two_rows = row.repeat(2, 1)
        two_rows[1, middle:] += 1

        first, second = self.logits(self.module, two_rows % self.tokenizer.size)[:, :middle]
        return bool((first - second).abs().max() > 1e-4 * first.abs().max())


def no_muon(architecture: str) -> SpecError:
    """The error for Muon on a model that shows no hidden matrices."""
    return SpecError(
        f"training.optimizer: muon is for hidden matrices, and we cannot tell which those are in {architecture}; "
        "use adamw"
    )


def _as_array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().cpu().numpy()


def _picker(draw: Draw | None, row_numbers: Numbers) -> Pick:
    """`draw` for the tensors of one batch, whose rows have these numbers."""

    def pick(logits: torch.Tensor, position: int) -> torch.Tensor:
        highest, likeliest = logits.max(dim=1)
        if not highest.isfinite().all():
            raise DivergedError.of_logits()
        if draw is None:
            return likeliest
        drawn = draw(logits.float().cpu().numpy(), row_numbers, position)
        return torch.from_numpy(drawn).to(logits.device)

    return pick
