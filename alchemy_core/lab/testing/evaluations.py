"""What is asked of a trained model, and the job that asks it. The results are kept in the model's folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.model import Model
from alchemy_core.plugin import Registry

TESTS = "tests"
"""The folder for evaluations, inside that of a stage."""


class ModelEvaluation(Protocol):
    """Something that is asked of a trained model: a `SplitTest`, or `Probes`."""

    @property
    def key(self) -> str:
        """A hash that tells it from the other evaluations of the same model."""

    def stored_scores(self, folder: Path) -> dict[str, Any] | None:
        """Its results in a stage's folder, or None if it has yet to be run."""

    def run(self, folder: Path, load: Callable[[], Model]) -> None:
        """Store its results in a stage's folder. `load` gives that stage's model."""


@dataclass(frozen=True, eq=False)
class EvaluationJob:
    """Several evaluations of one model. It is loaded at most once, and only if some predictions are missing."""

    folder: Path
    evaluations: Sequence[ModelEvaluation]
    registry: Registry
    backend: str

    def run(self, gpu: int = 0) -> None:
        load = cache(partial(load_model, self.folder, self.registry, self.backend, gpu))
        for evaluation in self.evaluations:
            evaluation.run(self.folder, load)
