"""What `alchemy plugins check` does with an objective or an architecture: it trains for two steps.

Every command that loads plugins imports this file, so it imports nothing slow.
"""

from collections.abc import Callable, Mapping
from typing import Any

from alchemy_core.plugin import Plugin, Plugins, hookimpl

_SPEC = {"chain": "F1 F2", "size": 64, "model": {"layers": 1}, "training": {"steps": 2}}


@hookimpl
def alchemy_plugin_checks() -> dict[str, Callable[[Plugin, Plugins], None]]:
    return {"objective": check_objective, "architecture": check_architecture}


def check_objective(objective: Plugin, plugins: Plugins) -> None:
    _train(_SPEC | {"training": {"steps": 2, "objective": objective.name}}, plugins)


def check_architecture(architecture: Plugin, plugins: Plugins) -> None:
    _train(_SPEC | {"model": {"architecture": architecture.name}}, plugins)


def _train(spec: Mapping[str, Any], plugins: Plugins) -> None:
    from tempfile import TemporaryDirectory

    from alchemy_core.lab import train  # it needs PyTorch

    with TemporaryDirectory() as folder:
        train(spec, output=f"{folder}/model", plugins=plugins)
