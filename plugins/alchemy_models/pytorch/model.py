"""Any PyTorch module as a model, and its training."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import (
    BETAS,
    EPSILON,
    MOMENTUM,
    Compute,
    Draw,
    Floats,
    Model,
    Optimizer,
    Tokenizer,
    Trainer,
    Weights,
    device_and_precision,
    gpu_count,
    is_launched,
    overflowed,
    processes,
)
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows

Pick: TypeAlias = Callable[[torch.Tensor, int], torch.Tensor]
"""Picks each next token, given the logits `(batch, vocabulary)` and the token's position."""

_BATCH_ACTIVATIONS = 1 << 22


class TorchModel(Model):
    """What is the same for a model of `transformers` and for a plugin's."""

    def __init__(self, module: Any, tokenizer: Tokenizer, width: int, gpu: int) -> None:
        self.tokenizer = tokenizer
        self.width = width
        self.gpu = gpu
        self.device = torch.device("cpu")
        if is_launched():
            self.device = processes().accelerator.device
        elif gpu_count():
            self.device = torch.device("cuda", gpu)
        self.module = module.to(self.device).eval()
        self.compute = Compute("pytorch", *device_and_precision(self.device.index or 0), processes().count)

    @abstractmethod
    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        """Call the module, or its wrapper for several processes: `(batch, time)` to `(batch, time, vocabulary)`."""

    @abstractmethod
    def streams(self, tokens: torch.Tensor) -> Sequence[Any]:
        """The residual stream `(batch, time, width)` before the first layer, and after each."""

    def extend(self, tokens: torch.Tensor, count: int, stops: Numbers, pick: Pick) -> torch.Tensor:
        """These rows with `count` more tokens, or with fewer once all have stopped. This way needs no cache."""
        length = tokens.shape[1]
        stopping = torch.tensor(stops, device=self.device)
        for position in range(length, length + count):
            tokens = torch.column_stack([tokens, pick(self.logits(self.module, tokens)[:, -1], position)])
            if torch.isin(tokens[:, length:], stopping).any(dim=1).all():
                break
        return tokens

    @property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in self.module.parameters())

    def trainer(self, optimizer: Optimizer, seed: int = 0) -> Trainer:
        return _TorchTrainer(self, optimizer, seed)

    def arrays(self) -> Weights:
        return {name: tensor.detach().cpu().numpy() for name, tensor in self._tensors().items()}

    def learned(self) -> Weights:
        return {name: tensor.detach().cpu().numpy() for name, tensor in self._tensors().items() if tensor.requires_grad}

    @torch.no_grad()
    def set_weights(self, weights: Weights) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(weights[name]).view_as(tensor))

    def _tensors(self) -> dict[str, torch.Tensor]:
        """Tied weights count once, under their first name."""
        state = self.module.state_dict(keep_vars=True)
        first_names = {id(tensor): name for name, tensor in reversed(state.items())}
        return {name: tensor for name, tensor in state.items() if first_names[id(tensor)] == name}

    def surprise(self, module: Any, tokens: Rows, temperature: float) -> torch.Tensor:
        """Minus the log-probability of each token but the first: `(batch, time - 1)`, and 0 for padding."""
        ids = torch.tensor(tokens, device=self.device)
        # Padding is on the right and the model is causal, so no mask is needed.
        logits = self.logits(module, ids[:, :-1].clamp(min=0)).float().flatten(0, 1)
        if temperature != 1:
            logits = logits / temperature
        return cross_entropy(logits, ids[:, 1:].flatten(), ignore_index=PAD, reduction="none").view(len(ids), -1)

    @torch.no_grad()
    def log_probs(self, tokens: Rows, temperature: float = 1.0) -> Floats:
        self.module.eval()
        result = np.zeros(tokens.shape, np.float32)
        if tokens.shape[1] > 1:
            size = max(1, _BATCH_ACTIVATIONS // (tokens.shape[1] * (self.width + self.tokenizer.size)))
            for start in range(0, len(tokens), size):
                batch = slice(start, start + size)
                result[batch, 1:] = -self.surprise(self.module, tokens[batch], temperature).cpu().numpy()
        return result

    @torch.no_grad()
    def stream_at(self, tokens: Rows, lengths: Numbers) -> Floats:
        self.module.eval()
        size = max(1, _BATCH_ACTIVATIONS // (int(lengths.max()) * (self.width + self.tokenizer.size)))
        parts = []
        for start in range(0, len(tokens), size):
            last = lengths[start : start + size] - 1
            ids = torch.tensor(tokens[start : start + size, : last.max() + 1].clip(0), device=self.device)
            streams = self.streams(ids)
            shapes = {tuple(getattr(stream, "shape", ())) for stream in streams}
            if len(shapes) != 1 or min(shapes)[:-1] != ids.shape:
                raise AlchemyError(
                    f"architecture {self.architecture} has no residual stream that can be read: that takes tensors "
                    f"(batch, time, width) of one shape, and it gives {sorted(shapes) or 'none'}"
                )
            parts.append(torch.stack([stream[np.arange(len(ids)), last] for stream in streams]).float().cpu().numpy())
        return np.concatenate(parts, axis=1)

    @torch.no_grad()
    def generate(self, prefixes: Rows, limits: Numbers, stops: Numbers, draw: Draw | None) -> Rows:
        """Only prefixes of one length share a batch, so nothing is padded and no neighbour matters."""
        self.module.eval()
        parts = []
        wanted = np.flatnonzero(limits)
        for length, picked in rows.groups(rows.lengths(prefixes)[wanted]):
            places = wanted[picked]
            each = (length + int(limits[places].max())) * self.width + self.tokenizer.size
            for batch in np.array_split(places, -(-len(places) // max(1, _BATCH_ACTIVATIONS // each))):
                tokens = torch.tensor(prefixes[batch, :length], device=self.device)
                extended = self.extend(tokens, int(limits[batch].max()), stops, _picker(draw, batch))
                parts.append((batch, extended[:, length:].cpu().numpy()))
        return rows.gather(len(prefixes), parts)

    @torch.no_grad()
    def looks_ahead(self) -> bool:
        """Whether later tokens change what it predicts before them. Training would then teach it to copy."""
        length = min(self.context, 8)
        tokens = (torch.arange(length, device=self.device) + self.tokenizer.size // 2).repeat(2, 1)
        tokens[1, length // 2 :] += 1
        first, second = self.logits(self.module, tokens % self.tokenizer.size)[:, : length // 2]
        return bool((first - second).abs().max() > 1e-4 * first.abs().max())


def _picker(draw: Draw | None, places: Numbers) -> Pick:
    def pick(logits: torch.Tensor, position: int) -> torch.Tensor:
        highest, likeliest = logits.max(dim=1)
        if not highest.isfinite().all():
            raise overflowed()
        if draw is None:
            return likeliest
        return torch.from_numpy(draw(logits.float().cpu().numpy(), places, position)).to(logits.device)

    return pick


class _TorchTrainer(Trainer):
    model: TorchModel

    def __init__(self, model: TorchModel, settings: Optimizer, seed: int) -> None:
        self.model = model
        self._settings = settings
        self._seed = seed
        for name, weight in model.module.named_parameters():
            if name.endswith(".wpe.weight") and not weight.any():
                weight.requires_grad_(False)
        free = {name: weight for name, weight in model.module.named_parameters() if weight.requires_grad}
        self.trained = sorted(free, key=lambda name: free[name].dim() <= 1)
        self._weights = [free[name] for name in self.trained]
        groups = [
            {"params": [weight for weight in self._weights if weight.dim() > 1], "weight_decay": settings.weight_decay},
            {"params": [weight for weight in self._weights if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        self._optimizer: torch.optim.Optimizer
        if settings.name == "adamw":
            self._optimizer = torch.optim.AdamW(groups, betas=BETAS, eps=EPSILON, fused=True)
        else:
            self._optimizer = torch.optim.SGD(groups, momentum=MOMENTUM, fused=True)
        self._team = processes()
        self._module = self._team.accelerator.prepare(model.module) if self._team.accelerator else model.module

    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        model = self.model
        team = self._team
        if team.rank < len(tokens):
            tokens = tokens[team.rank :: team.count]
            weights = weights[team.rank :: team.count]
        else:  # more processes than rows: take part, and add nothing
            tokens = tokens[:1]
            weights = np.zeros_like(weights[:1])
        dropout = torch.cuda.default_generators[model.device.index] if model.device.type == "cuda" else None
        (dropout or torch.default_generator).manual_seed(keyed.key(self._seed, "dropout", self.steps, team.rank))
        if not model.module.training:
            self._module.train()
        with torch.autocast(model.device.type, torch.bfloat16, enabled=model.compute.precision == "bf16"):
            surprise = model.surprise(self._module, tokens, temperature)
        loss = (surprise * torch.tensor(weights[:, 1:], dtype=torch.float32, device=model.device)).sum()
        (loss * team.count).backward()  # the processes' gradients are averaged, and we want their sum
        torch.nn.utils.clip_grad_norm_(self._weights, self._settings.clip, foreach=True)
        for group in self._optimizer.param_groups:
            group["lr"] = lr
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.steps += 1
        return float(team.accelerator.reduce(loss.detach(), "sum") if team.accelerator else loss.detach())

    def moments(self) -> dict[str, Weights]:
        moments: dict[str, Weights] = {}
        for number, state in self._optimizer.state_dict()["state"].items():
            for moment, tensor in state.items():
                moments.setdefault(moment, {})[self.trained[number]] = tensor.cpu().numpy()
        return moments

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        state = {
            number: {moment: torch.tensor(arrays[name]) for moment, arrays in moments.items() if name in arrays}
            for number, name in enumerate(self.trained)
        }
        seen = {number: memory for number, memory in state.items() if memory}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": seen})
