"""Training a PyTorch module, in one process or in several."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from alchemy_core.lab import Model, Optimizer, Trainer, Weights, processes
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Rows
from alchemy_models.optimizer_constants import BETAS, EPSILON, MOMENTUM
from alchemy_models.pytorch.devices import computing_in, seed_device
from alchemy_models.pytorch.muon import Muon


@dataclass(frozen=True)
class Trainable:
    """What a trainer needs of a PyTorch model."""

    module: Any
    device: torch.device
    token_losses: Callable[[Any, Rows, float], torch.Tensor]
    """Gives the loss of each token but the first, from the module or its wrapper, rows of tokens and a temperature."""
    muon_matrices: Callable[[], list[torch.Tensor]]


class TorchTrainer(Trainer):
    """AdamW, Muon or SGD, on the module of a model. Each process takes its share of a batch's rows."""

    def __init__(self, model: Model, trainable: Trainable, settings: Optimizer, seed: int) -> None:
        module = trainable.module
        self.model = model
        self._module = module
        self._device = trainable.device
        self._token_losses = trainable.token_losses
        self._settings = settings
        self._seed = seed

        _freeze_absent_positions(module)
        named = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
        self.trained = sorted(named, key=lambda name: not _is_matrix(named[name]))
        self._weights = [named[name] for name in self.trained]
        self._names = dict(zip(self._weights, self.trained, strict=True))

        by_muon = set(trainable.muon_matrices()) if settings.name == "muon" else set()
        self._optimizers = _new_optimizers(self._weights, by_muon, settings)

        self._processes = processes()
        accelerator = self._processes.accelerator
        self._wrapped_module = accelerator.prepare(module) if accelerator else module

    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        share, weights = self._share_of_this_process(weights)
        self._seed_dropout()
        if not self._module.training:
            self._wrapped_module.train()

        with computing_in(self.model.compute.precision, self._device):
            losses = self._losses(tokens, share, temperature)
        loss = (losses * torch.tensor(weights[:, 1:], dtype=torch.float32, device=self._device)).sum()
        (loss * self._processes.count).backward()  # the processes' gradients are averaged, and we want their sum

        torch.nn.utils.clip_grad_norm_(self._weights, self._settings.clip, foreach=self._device.type != "mps")
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = lr
            optimizer.step()
            optimizer.zero_grad()
        self.steps += 1

        accelerator = self._processes.accelerator
        if accelerator:
            return float(accelerator.reduce(loss.detach(), "sum"))
        return float(loss.detach())

    def _losses(self, tokens: Rows, share: slice, temperature: float) -> torch.Tensor:
        """The loss of each token but the first, for a share of a batch's rows."""
        return self._token_losses(self._wrapped_module, tokens[share], temperature)

    def _share_of_this_process(self, weights: NDArray[Any]) -> tuple[slice, NDArray[Any]]:
        """Its rows of a batch, and their weights."""
        rank = self._processes.rank
        if rank >= len(weights):  # there are more processes than rows: take part, and add nothing
            return slice(1), np.zeros_like(weights[:1])
        share = slice(rank, None, self._processes.count)
        return share, weights[share]

    def _seed_dropout(self) -> None:
        """Make dropout depend on the step and the process alone, so that resuming is exact."""
        seed_device(self._device, keyed.key(self._seed, "dropout", self.steps, self._processes.rank))

    def moments(self) -> dict[str, Weights]:
        moments: dict[str, Weights] = {}
        for optimizer in self._optimizers:
            for weight, state in optimizer.state.items():
                for moment, tensor in state.items():
                    moments.setdefault(moment, {})[self._names[weight]] = tensor.cpu().numpy()
        return moments

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        for optimizer in self._optimizers:
            weights = [weight for group in optimizer.param_groups for weight in group["params"]]
            states = {}
            for place, weight in enumerate(weights):
                name = self._names[weight]
                state = {moment: torch.tensor(arrays[name]) for moment, arrays in moments.items() if name in arrays}
                if state:
                    states[place] = state
            optimizer.load_state_dict(optimizer.state_dict() | {"state": states})


def _freeze_absent_positions(module: Any) -> None:
    """Keep a table of positions that is all zeros out of training."""
    for name, weight in module.named_parameters():
        if name.endswith(".wpe.weight") and not weight.any():
            weight.requires_grad_(False)


def _is_matrix(weight: torch.Tensor) -> bool:
    return weight.dim() > 1


def _new_optimizers(
    weights: list[torch.Tensor], by_muon: set[torch.Tensor], settings: Optimizer
) -> list[torch.optim.Optimizer]:
    matrices = [weight for weight in weights if _is_matrix(weight) and weight not in by_muon]
    vectors = [weight for weight in weights if not _is_matrix(weight)]
    groups = [{"params": matrices, "weight_decay": settings.weight_decay}, {"params": vectors, "weight_decay": 0.0}]
    if settings.name == "sgd":
        return [torch.optim.SGD(groups, momentum=MOMENTUM, fused=True)]

    adamw = torch.optim.AdamW(groups, betas=BETAS, eps=EPSILON, fused=True)
    if not by_muon:
        return [adamw]
    return [adamw, Muon([weight for weight in weights if weight in by_muon], settings.weight_decay)]
