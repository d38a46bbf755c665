"""The state from which training resumes exactly. Both backends read what either wrote."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.models.devices import processes
from alchemy_core.evaluate.models.model import Trainer, Weights
from alchemy_core.files import replacing

_STATE = "resume.safetensors"
_OLDER_STATE = "resume.pt"


@dataclass(frozen=True)
class Resumed:
    """What was saved beside the state of training."""

    notes: dict[str, Any]
    best: Weights | None


@dataclass(frozen=True)
class _State:
    steps: int
    notes: dict[str, Any]
    groups: dict[str, Weights]
    """`weights`, perhaps `best`, and the optimiser's moments."""


def save_state(trainer: Trainer, folder: Path, notes: Mapping[str, Any], best: Weights | None = None) -> None:
    """Write all that `restore_state` needs, with the caller's notes, which are JSON, and perhaps other weights."""
    from safetensors.numpy import save

    groups = {"weights": trainer.model.arrays(), "best": best or {}, **trainer.moments()}
    trainer.model.refuse_diverged()
    if processes().is_main:
        arrays = {
            f"{group}/{name}": np.asarray(array, order="C")
            for group, members in groups.items()
            for name, array in members.items()
        }
        with replacing(folder / _STATE) as partial:
            partial.write_bytes(save(arrays, {"state": json.dumps({"steps": trainer.steps, "notes": notes})}))


def restore_state(trainer: Trainer, folder: Path) -> Resumed | None:
    """Go on from what was last saved in `folder`, if anything was."""
    if not has_state(folder):
        return None
    path = folder / (_STATE if (folder / _STATE).exists() else _OLDER_STATE)
    try:
        state = _read(path) if path.name == _STATE else _read_older(path, trainer.trained)
        trainer.model.set_weights(state.groups.pop("weights"))
        best = state.groups.pop("best", None)
        trainer.set_moments(state.groups)
    except Exception as error:  # what a cut file raises depends on where it was cut
        raise AlchemyError(f"{path} is damaged or cut short; remove it to train this run from its start") from error
    trainer.steps = state.steps
    return Resumed(state.notes, best)


def has_state(folder: Path) -> bool:
    """Whether an unfinished training left its state here."""
    return (folder / _STATE).exists() or (folder / _OLDER_STATE).exists()


def remove_state(folder: Path) -> None:
    for name in (_OLDER_STATE, _STATE):
        (folder / name).unlink(missing_ok=True)


def _read(path: Path) -> _State:
    from safetensors import safe_open

    groups: dict[str, Weights] = {}
    with safe_open(path, "numpy") as file:
        for key in file.keys():  # noqa: SIM118  (it is no mapping)
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = file.get_tensor(key)
        return _State(groups=groups, **json.loads(file.metadata()["state"]))


def _read_older(path: Path, trained: Sequence[str]) -> _State:
    """Earlier versions saved PyTorch's own dictionaries, in which the optimiser knows weights by their number."""
    import torch

    saved = torch.load(path, map_location="cpu", weights_only=True)
    groups = {"weights": saved["model"]}
    if saved["best"]:
        groups["best"] = saved["best"]
    for number, moments in saved["optimizer"]["state"].items():
        for moment, tensor in moments.items():
            groups.setdefault(moment, {})[trained[number]] = tensor
    arrays = {group: {name: tensor.numpy() for name, tensor in members.items()} for group, members in groups.items()}
    return _State(saved["history"][-1]["step"], {"history": saved["history"]}, arrays)
