"""The training loop."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from torch.nn.functional import cross_entropy

from alchemy_core.arrays import keyed
from alchemy_core.errors import DataError
from alchemy_core.files.atomic import replacing
from alchemy_core.files.records import sample
from alchemy_core.lab.batches import IGNORED, Batcher

_VALIDATED = 2048


def new_accelerator() -> Any:
    cuda = torch.cuda.is_available()
    return Accelerator(cpu=not cuda, mixed_precision="bf16" if cuda and torch.cuda.is_bf16_supported() else "no")


def learning_rate(settings: Mapping[str, Any], step: int, steps: int) -> float:
    warmup = math.ceil(settings["warmup"] * steps)
    if step < warmup:
        return float(settings["lr"] * (step + 1) / warmup)
    done = (step - warmup) / (steps - warmup)
    shares = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1}
    return float(settings["lr"] * shares[settings["schedule"]])


def fit(
    accelerator: Any,
    model: Any,
    data: Batcher,
    validation: Batcher | None,
    seed: int,
    resume: Path,
    progress: Callable[[int, int], None],
) -> list[dict[str, Any]]:
    """Train `model` in place, and return the losses at each check. `resume` holds the state between checks."""
    settings, steps = data.settings, data.steps
    model.to(accelerator.device)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": settings["weight_decay"]},
        {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
    ]
    adamw = settings["optimizer"] == "adamw"
    optimizer = torch.optim.AdamW(groups, fused=True) if adamw else torch.optim.SGD(groups, momentum=0.9)
    history: list[dict[str, Any]] = []
    best = None
    if resume.exists():
        state = torch.load(resume, map_location="cpu")
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        history, best = state["history"], state["best"]
    wrapped = accelerator.prepare(model)
    rank, world = accelerator.process_index, accelerator.num_processes
    start = history[-1]["step"] if history else 0
    progress(start, steps)
    next_save = 0.0

    while start < steps and not _out_of_patience(history, settings["patience"]):
        span = range(start, min(start + settings["check_every"], steps))
        torch.manual_seed(keyed.key(seed, "dropout", start, rank))
        wrapped.train()
        total = torch.zeros((), device=accelerator.device)
        for step, (ids, targets) in zip(span, data.training(span, seed), strict=True):  # (batch, tokens) each
            counted = max(1, int((targets != IGNORED).sum()))
            if rank >= len(ids):  # more processes than records: take part, and add nothing
                ids, targets = ids[:1], torch.full_like(targets[:1], IGNORED)
            else:
                ids, targets = ids[rank::world], targets[rank::world]
            loss = _summed_loss(wrapped, ids, targets, accelerator.device) * (world / counted)
            accelerator.backward(loss)
            torch.nn.utils.clip_grad_norm_(weights, settings["clip"], foreach=True)
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(settings, step, steps)
            optimizer.step()
            optimizer.zero_grad()
            total += loss.detach()
            progress(1, steps)
        start = span.stop
        history.append({"step": start, "loss": accelerator.reduce(total, "mean").item() / len(span)})
        if not math.isfinite(history[-1]["loss"]):
            raise DataError(f"the loss is not finite by step {start:,}; lower training.lr")
        if validation:
            history[-1]["validation_loss"] = _validation_loss(model, validation, accelerator.device)
            if _checks_since_best(history) == 0:
                best = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
        if accelerator.is_main_process and (began := time.monotonic()) >= next_save:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "history": history, "best": best}
            with replacing(resume) as partial, partial.open("wb") as file:
                torch.save(state, file)
            next_save = began + 50 * (time.monotonic() - began)  # saving takes at most 2% of the time

    if best is not None:
        model.load_state_dict(best)
    return history


def _summed_loss(model: Any, ids: torch.Tensor, targets: torch.Tensor, device: torch.device) -> torch.Tensor:
    logits = model(input_ids=ids.to(device), use_cache=False).logits  # (batch, tokens, vocabulary)
    return cross_entropy(
        logits.flatten(0, 1).float(), targets.to(device).flatten(), ignore_index=IGNORED, reduction="sum"
    )


@torch.no_grad()
def _validation_loss(model: Any, data: Batcher, device: torch.device) -> float:
    model.eval()
    total = counted = 0.0
    for ids, targets in data.of(sample(data.records, _VALIDATED, "validation")):
        total += _summed_loss(model, ids, targets, device).item()
        counted += int((targets != IGNORED).sum())
    return total / counted


def _checks_since_best(history: list[dict[str, Any]]) -> int:
    losses = [check["validation_loss"] for check in history]
    return len(losses) - 1 - losses.index(min(losses))


def _out_of_patience(history: list[dict[str, Any]], patience: int | None) -> bool:
    return bool(history and patience and _checks_since_best(history) >= patience)
