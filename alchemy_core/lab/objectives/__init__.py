"""The objectives. They differ only in where a step's tokens and weights come from."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from alchemy_core import models
from alchemy_core.lab.batches import WeightedTokens
from alchemy_core.lab.objectives.grpo import grpo
from alchemy_core.lab.objectives.self_label import self_label
from alchemy_core.lab.objectives.supervised import supervised
from alchemy_core.lab.store import StageJob

Objective: TypeAlias = Callable[[models.Model, StageJob, range], Iterator[WeightedTokens]]
"""Yields the batch of each of these steps, and makes none before the step ahead of it was taken."""

OBJECTIVES: dict[str, Objective] = {"supervised": supervised, "self_label": self_label, "grpo": grpo}
