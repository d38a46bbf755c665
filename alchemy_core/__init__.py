"""Alchemy: a laboratory for studying when chain-of-thought reasoning generalises.

These names are the public Python surface. Each is imported on first use, so `alchemy --help` stays quick.
"""

from typing import TYPE_CHECKING

from alchemy_core.errors import AlchemyError, DataError, ParameterError, PluginError, SpecError
from alchemy_core.utils.doors import open_door
from alchemy_core.version import __version__

if TYPE_CHECKING:
    from alchemy_core.check import audit, audit_files, check_primitive, check_task, validate
    from alchemy_core.evaluate import JudgedRow, JudgedStep, Reward, compare, is_right, predict, score, score_file
    from alchemy_core.files import run
    from alchemy_core.plugin import (
        Batch,
        Change,
        Draft,
        PerRow,
        Problem,
        SpecSection,
        Step,
        StepFault,
        TaskRules,
        WeightedTokens,
        architecture,
        baseline,
        edit,
        elements,
        hookimpl,
        metric,
        notation,
        objective,
        primitive,
        task,
        template,
    )
    from alchemy_core.records import Dataset, Transformations, load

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
    "SpecSection",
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

open_door(__name__)
