"""The saved state from which training resumes exactly. Each back end reads what any other wrote."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.files import replacing
from alchemy_core.lab.models.backends import pytorch_tools
from alchemy_core.lab.models.model import Trainer, Weights
from alchemy_core.lab.models.processes import processes

_STATE = "resume.safetensors"
_PYTORCH_STATE = "resume.pt"
"""What earlier versions wrote in its place."""


@dataclass(frozen=True)
class Resumed:
    """What the caller had saved beside the state of training."""

    notes: dict[str, Any]
    best: Weights | None


@dataclass(frozen=True)
class _State:
    """The contents of a state file."""

    steps: int
    notes: dict[str, Any]
    groups: dict[str, Weights]
    """`weights`, perhaps `best`, and the optimiser's moments."""


def save_state(trainer: Trainer, folder: Path, notes: Mapping[str, Any], best: Weights | None = None) -> None:
    """Write all that `restore_state` needs, with the caller's notes, which are JSON, and perhaps other weights."""
    from safetensors.numpy import save

    groups = {"weights": trainer.model.arrays(), "best": best or {}, **trainer.moments()}
    trainer.model.refuse_diverged()
    if not processes().is_main:
        return

    arrays = {}
    for group, members in groups.items():
        for name, array in members.items():
            arrays[f"{group}/{name}"] = np.asarray(array, order="C")
    metadata = {"state": json.dumps({"steps": trainer.steps, "notes": notes})}
    with replacing(folder / _STATE) as partial:
        partial.write_bytes(save(arrays, metadata))


def restore_state(trainer: Trainer, folder: Path) -> Resumed | None:
    """Go on from what was last saved in `folder`, if anything was."""
    if not has_state(folder):
        return None

    is_current = (folder / _STATE).exists()
    path = folder / (_STATE if is_current else _PYTORCH_STATE)
    try:
        state = _read(path) if is_current else _read_pytorch_state(path, trainer.trained)
        trainer.model.set_weights(state.groups.pop("weights"))
        best = state.groups.pop("best", None)
        trainer.set_moments(state.groups)
    except Exception as error:  # what a cut file raises depends on where it was cut
        raise AlchemyError(f"{path} is damaged or cut short; remove it to train this run from its start") from error
    trainer.steps = state.steps
    return Resumed(state.notes, best)


def has_state(folder: Path) -> bool:
    """Whether an unfinished training left its state here."""
    return (folder / _STATE).exists() or (folder / _PYTORCH_STATE).exists()


def remove_state(folder: Path) -> None:
    for name in (_PYTORCH_STATE, _STATE):
        (folder / name).unlink(missing_ok=True)


def _read(path: Path) -> _State:
    from safetensors import safe_open

    groups: dict[str, Weights] = {}
    with safe_open(path, "numpy") as file:
        keys = file.keys()
        for key in keys:
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = file.get_tensor(key)
        stored = json.loads(file.metadata()["state"])
    return _State(stored["steps"], stored["notes"], groups)


def _read_pytorch_state(path: Path, trained: Sequence[str]) -> _State:
    """Read PyTorch's own dictionaries, in which the optimiser knows each weight by its place in `trained`."""
    saved = pytorch_tools().read_tensors(path)
    groups = {"weights": _as_arrays(saved["model"])}
    if saved["best"]:
        groups["best"] = _as_arrays(saved["best"])
    for place, moments in saved["optimizer"]["state"].items():
        for moment, array in _as_arrays(moments).items():
            groups.setdefault(moment, {})[trained[place]] = array

    history = saved["history"]
    return _State(history[-1]["step"], {"history": history}, groups)


def _as_arrays(tensors: Mapping[str, Any]) -> Weights:
    return {name: tensor.numpy() for name, tensor in tensors.items()}
