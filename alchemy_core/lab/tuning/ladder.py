"""The ladder: the settings that tuning tries, with the likeliest first."""

from typing import Any, NamedTuple, TypeAlias

from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.stages import Stage

Settings: TypeAlias = dict[str, Any]
"""Dotted keys of a spec, with their values."""

_RATE_FACTORS = (1 / 3, 3, 1 / 10)
_RATES_FOR_PRETRAINED = (3e-4, 1e-4, 1e-3, 3e-5)


class _Rung(NamedTuple):
    """Settings for our own model. Its sizes are counted from those of the spec."""

    lr: float
    conv: int = 4
    optimizer: str = "muon"
    times_width: int = 1
    more_layers: int = 0
    positions: str | None = None


_RUNGS = (
    _Rung(6e-3),
    _Rung(1.5e-3, times_width=2),
    _Rung(1.2e-2),
    _Rung(4e-3, times_width=2, positions="rotary"),
    _Rung(2e-3),
    _Rung(4e-3, more_layers=2),
    _Rung(6e-3, positions="rotary"),
    _Rung(6e-3, conv=0),
    _Rung(3e-3, optimizer="adamw"),
    _Rung(1e-3, times_width=2, more_layers=2),
    _Rung(1e-3, times_width=4),
)
"""Few are tried for long, so the first ones are far apart: arithmetic likes a high rate, and lookups a low one."""
_WIDTH_OF_RATES = 32
"""The rates are for a spec of this width. For a wider one they fall with the square root."""


def ladder(model: ModelSettings, stage: Stage, *, is_own_model: bool) -> list[Settings]:
    """The changes to try on a spec. The first is none, and any but our own model only gets other rates."""
    if is_own_model:
        return [{}, *(_changes(rung, model) for rung in _RUNGS)]

    rates = _RATES_FOR_PRETRAINED if model.pretrained else [stage.lr * factor for factor in _RATE_FACTORS]
    return [{}, *({"training.lr": float(f"{rate:.1g}")} for rate in rates)]


def current_settings(model: ModelSettings, stage: Stage) -> Settings:
    """What a spec has for each key of the ladder."""
    return {
        "training.lr": stage.lr,
        "model.conv": model.conv,
        "training.optimizer": stage.optimizer,
        "model.width": model.width,
        "model.layers": model.layers,
        "model.positions": model.positions,
    }


def step_cost(model: ModelSettings) -> float:
    """About how long a step takes, for comparing the rungs. Twice the width takes three times as long."""
    return float(model.layers * model.width**1.6)


def described(settings: Settings) -> str:
    """Settings in a few words, such as `lr 0.006, conv 4, muon`."""
    words = []
    for key, value in settings.items():
        name = key.rpartition(".")[2]
        words.append(value if isinstance(value, str) else f"{name} {value}")
    return ", ".join(words) or "as written"


def _changes(rung: _Rung, model: ModelSettings) -> Settings:
    keeps_positions = model.positions == "abacus"  # they are chosen for longer inputs, which tuning never sees
    rate = rung.lr * min(1, _WIDTH_OF_RATES / model.width) ** 0.5
    return {
        "training.lr": float(f"{rate:.2g}"),
        "model.conv": rung.conv,
        "training.optimizer": rung.optimizer,
        "model.width": model.width * rung.times_width,
        "model.layers": model.layers + rung.more_layers,
        "model.positions": model.positions if keeps_positions else rung.positions or model.positions,
    }
