"""Alchemy: a laboratory for studying when chain-of-thought reasoning generalises.

These names are the public Python surface. Each is imported on first use, so `alchemy --help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from alchemy_core.errors import AlchemyError, DataError, ParameterError, PluginError, SpecError
from alchemy_core.version import __version__

if TYPE_CHECKING:
    from alchemy_core.api.architectures import architecture
    from alchemy_core.api.baselines import baseline
    from alchemy_core.api.edits import Change, Draft, edit
    from alchemy_core.api.elements import elements
    from alchemy_core.api.hooks import hookimpl
    from alchemy_core.api.metrics import metric
    from alchemy_core.api.notations import notation
    from alchemy_core.api.objectives import WeightedTokens, objective
    from alchemy_core.api.parameters import PerRow
    from alchemy_core.api.primitives import Batch, primitive
    from alchemy_core.api.tasks import Problem, StepFault, TaskRules, task
    from alchemy_core.api.templates import Step, template
    from alchemy_core.auditing.audit import audit, audit_files
    from alchemy_core.authoring.contract import check_primitive
    from alchemy_core.authoring.task_contract import check_task
    from alchemy_core.comparing.compare import compare
    from alchemy_core.data.dataset import Dataset
    from alchemy_core.data.loading import load
    from alchemy_core.jobs.run import run
    from alchemy_core.judging.judge import is_right
    from alchemy_core.judging.measuring import JudgedRow, JudgedStep
    from alchemy_core.judging.reward import Reward
    from alchemy_core.prediction.predict import predict
    from alchemy_core.scoring.score import score, score_file
    from alchemy_core.tasks.transformations import Transformations
    from alchemy_core.validation.validate import validate

_HOMES = {
    "compare": "comparing.compare",
    "hookimpl": "api.hooks",
    "architecture": "api.architectures",
    "predict": "prediction.predict",
    "PerRow": "api.parameters",
    "Change": "api.edits",
    "Draft": "api.edits",
    "edit": "api.edits",
    "elements": "api.elements",
    "notation": "api.notations",
    "Batch": "api.primitives",
    "primitive": "api.primitives",
    "Problem": "api.tasks",
    "StepFault": "api.tasks",
    "TaskRules": "api.tasks",
    "task": "api.tasks",
    "Transformations": "tasks.transformations",
    "Step": "api.templates",
    "template": "api.templates",
    "audit": "auditing.audit",
    "audit_files": "auditing.audit",
    "check_primitive": "authoring.contract",
    "check_task": "authoring.task_contract",
    "validate": "validation.validate",
    "Dataset": "data.dataset",
    "load": "data.loading",
    "run": "jobs.run",
    "is_right": "judging.judge",
    "Reward": "judging.reward",
    "baseline": "api.baselines",
    "metric": "api.metrics",
    "objective": "api.objectives",
    "WeightedTokens": "api.objectives",
    "JudgedRow": "judging.measuring",
    "JudgedStep": "judging.measuring",
    "score": "scoring.score",
    "score_file": "scoring.score",
}

__all__ = [
    "AlchemyError",
    "Batch",
    "Change",
    "DataError",
    "Dataset",
    "Draft",
    "JudgedRow",
    "JudgedStep",
    "ParameterError",
    "PerRow",
    "PluginError",
    "Problem",
    "Reward",
    "SpecError",
    "Step",
    "StepFault",
    "TaskRules",
    "Transformations",
    "WeightedTokens",
    "__version__",
    "architecture",
    "audit",
    "audit_files",
    "baseline",
    "check_primitive",
    "check_task",
    "compare",
    "edit",
    "elements",
    "hookimpl",
    "is_right",
    "load",
    "metric",
    "notation",
    "objective",
    "predict",
    "primitive",
    "run",
    "score",
    "score_file",
    "task",
    "template",
    "validate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'alchemy_core' has no attribute {name!r}")
        return getattr(import_module(f"alchemy_core.{_HOMES[name]}"), name)
