"""Training a PyTorch module, in one process or in several."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from alchemy_core.errors import SpecError
from alchemy_core.lab import Model, Optimizer, Trainer, Weights, processes
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Rows
from alchemy_models.optimizer_constants import BETAS, EPSILON, MOMENTUM

TokenLosses: TypeAlias = Callable[[Any, Rows, float], torch.Tensor]
"""Gives the loss of each token but the first, from a module, rows of tokens and a temperature."""


class TorchTrainer(Trainer):
    """PyTorch's AdamW or SGD, on the `module` of a model. Each process takes its share of a batch's rows."""

    def __init__(
        self, model: Model, module: Any, device: torch.device, token_losses: TokenLosses, settings: Optimizer, seed: int
    ) -> None:
        self.model = model
        self._module = module
        self._device = device
        self._token_losses = token_losses
        self._settings = settings
        self._seed = seed

        _freeze_absent_positions(module)
        trainable = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
        self.trained = sorted(trainable, key=lambda name: not _is_matrix(trainable[name]))
        self._weights = [trainable[name] for name in self.trained]
        self._optimizer = _new_optimizer(self._weights, settings)

        self._processes = processes()
        accelerator = self._processes.accelerator
        self._wrapped_module = accelerator.prepare(module) if accelerator else module

    def step(self, tokens: Rows, weights: NDArray[Any], lr: float, temperature: float = 1.0) -> float:
        tokens, weights = self._share_of_this_process(tokens, weights)
        self._seed_dropout()
        if not self._module.training:
            self._wrapped_module.train()

        with torch.autocast(self._device.type, torch.bfloat16, enabled=self.model.compute.precision == "bf16"):
            losses = self._token_losses(self._wrapped_module, tokens, temperature)
        loss = (losses * torch.tensor(weights[:, 1:], dtype=torch.float32, device=self._device)).sum()
        (loss * self._processes.count).backward()  # the processes' gradients are averaged, and we want their sum

        torch.nn.utils.clip_grad_norm_(self._weights, self._settings.clip, foreach=True)
        for group in self._optimizer.param_groups:
            group["lr"] = lr
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.steps += 1

        accelerator = self._processes.accelerator
        if accelerator:
            return float(accelerator.reduce(loss.detach(), "sum"))
        return float(loss.detach())

    def _share_of_this_process(self, tokens: Rows, weights: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        rank = self._processes.rank
        if rank >= len(tokens):  # there are more processes than rows: take part, and add nothing
            return tokens[:1], np.zeros_like(weights[:1])
        share = slice(rank, None, self._processes.count)
        return tokens[share], weights[share]

    def _seed_dropout(self) -> None:
        """Make dropout depend on the step and the process alone, so that resuming is exact."""
        generator = torch.default_generator
        if self._device.type == "cuda":
            generator = torch.cuda.default_generators[self._device.index]
        generator.manual_seed(keyed.key(self._seed, "dropout", self.steps, self._processes.rank))

    def moments(self) -> dict[str, Weights]:
        moments: dict[str, Weights] = {}
        for place, state in self._optimizer.state_dict()["state"].items():
            for moment, tensor in state.items():
                moments.setdefault(moment, {})[self.trained[place]] = tensor.cpu().numpy()
        return moments

    def set_moments(self, moments: Mapping[str, Weights]) -> None:
        states = {}
        for place, name in enumerate(self.trained):
            state = {moment: torch.tensor(arrays[name]) for moment, arrays in moments.items() if name in arrays}
            if state:
                states[place] = state
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": states})


def _freeze_absent_positions(module: Any) -> None:
    """Keep a table of positions that is all zeros out of training."""
    for name, weight in module.named_parameters():
        if name.endswith(".wpe.weight") and not weight.any():
            weight.requires_grad_(False)


def _is_matrix(weight: torch.Tensor) -> bool:
    return weight.dim() > 1


def _new_optimizer(weights: list[torch.Tensor], settings: Optimizer) -> torch.optim.Optimizer:
    if settings.name == "muon":
        raise SpecError("training.optimizer: this back end has no muon")
    matrices = [weight for weight in weights if _is_matrix(weight)]
    vectors = [weight for weight in weights if not _is_matrix(weight)]
    groups = [{"params": matrices, "weight_decay": settings.weight_decay}, {"params": vectors, "weight_decay": 0.0}]
    if settings.name == "adamw":
        return torch.optim.AdamW(groups, betas=BETAS, eps=EPSILON, fused=True)
    return torch.optim.SGD(groups, momentum=MOMENTUM, fused=True)
