"""Alchemy: a laboratory for studying when chain-of-thought reasoning generalises.

These names are the public Python surface. Each is imported on first use, so `alchemy --help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from alchemy_core.errors import AlchemyError, DataError, ParameterError, PluginError, SpecError
from alchemy_core.version import __version__

if TYPE_CHECKING:
    from alchemy_core.api.hooks import hookimpl
    from alchemy_core.api.primitives import Batch, primitive
    from alchemy_core.api.templates import Step, template
    from alchemy_core.checks.audit import audit, audit_files
    from alchemy_core.checks.contract import check_primitive
    from alchemy_core.checks.validate import validate
    from alchemy_core.engine.dataset import Dataset, load
    from alchemy_core.files.jobs import run
    from alchemy_core.scoring.reward import Reward
    from alchemy_core.scoring.score import score, score_file

_HOMES = {
    "hookimpl": "api.hooks",
    "Batch": "api.primitives",
    "primitive": "api.primitives",
    "Step": "api.templates",
    "template": "api.templates",
    "audit": "checks.audit",
    "audit_files": "checks.audit",
    "check_primitive": "checks.contract",
    "validate": "checks.validate",
    "Dataset": "engine.dataset",
    "load": "engine.dataset",
    "run": "files.jobs",
    "Reward": "scoring.reward",
    "score": "scoring.score",
    "score_file": "scoring.score",
}

__all__ = [
    "AlchemyError", "Batch", "DataError", "Dataset", "ParameterError", "PluginError", "Reward", "SpecError",
    "Step", "__version__", "audit", "audit_files", "check_primitive", "hookimpl", "load", "primitive", "run",
    "score", "score_file", "template", "validate",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'alchemy_core' has no attribute {name!r}")
        return getattr(import_module(f"alchemy_core.{_HOMES[name]}"), name)
