"""The settings of the optimiser, which both backends follow."""

from dataclasses import dataclass

MOMENTUM = 0.9
BETAS = (0.9, 0.999)
EPSILON = 1e-8


@dataclass(frozen=True)
class Optimizer:
    """`adamw`, or `sgd` with momentum. Only matrices decay, and the whole gradient's norm is clipped."""

    name: str = "adamw"
    weight_decay: float = 0.01
    clip: float = 1.0
