"""The hooks that a plugin can implement, each as a function under `@hookimpl`.

A module that only defines decorated functions needs none of them. This file imports nothing slow.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    from typer import Typer

    from alchemy_core.plugin.decorators.architecture import Architecture
    from alchemy_core.plugin.decorators.base import Plugin
    from alchemy_core.plugin.decorators.baseline import BaselinePlugin
    from alchemy_core.plugin.decorators.edit import Edit
    from alchemy_core.plugin.decorators.elements import ElementSource
    from alchemy_core.plugin.decorators.metric import Metric
    from alchemy_core.plugin.decorators.notation import Notation
    from alchemy_core.plugin.decorators.objective import Objective
    from alchemy_core.plugin.decorators.primitive import Primitive
    from alchemy_core.plugin.decorators.task import Task
    from alchemy_core.plugin.decorators.template import Template
    from alchemy_core.plugin.sections import SpecSection

hookspec = pluggy.HookspecMarker("alchemy")
hookimpl = pluggy.HookimplMarker("alchemy")


def plugin_manager() -> pluggy.PluginManager:
    """A manager that knows these hooks, and has no plugins yet."""
    manager = pluggy.PluginManager("alchemy")
    manager.add_hookspecs(sys.modules[__name__])
    return manager


# For modules in the entry point group `alchemy`, and for files given by `--plugin`.


@hookspec
def alchemy_primitives() -> Iterable[Primitive]:
    """Return functions under `@primitive`, which a spec names in `transformations`."""


@hookspec
def alchemy_elements() -> Iterable[ElementSource]:
    """Return functions under `@elements`, which a spec names in `elements.source`."""


@hookspec
def alchemy_templates() -> Iterable[Template]:
    """Return functions under `@template`, which a spec names in `template`."""


@hookspec
def alchemy_edits() -> Iterable[Edit]:
    """Return functions under `@edit`, which a spec names in `edits.mode` and `interventions`."""


@hookspec
def alchemy_notations() -> Iterable[Notation]:
    """Return functions under `@notation`, which a spec names in `notation`."""


@hookspec
def alchemy_tasks() -> Iterable[Task]:
    """Return functions or classes under `@task`, which a spec names in `task`."""


@hookspec
def alchemy_metrics() -> Iterable[Metric]:
    """Return functions under `@metric`, which a spec names in `metrics` and `training.reward`."""


@hookspec
def alchemy_baselines() -> Iterable[BaselinePlugin]:
    """Return functions under `@baseline`, which a spec names in `baselines`."""


@hookspec
def alchemy_objectives() -> Iterable[Objective]:
    """Return functions under `@objective`, which a spec names in `training.objective`."""


@hookspec
def alchemy_architectures() -> Iterable[Architecture]:
    """Return functions under `@architecture`, which a spec names in `model.architecture`."""


@hookspec
def alchemy_spec_sections() -> Iterable[SpecSection]:
    """Return the top-level keys that this plugin adds to specs, each with its schema and its reading."""


@hookspec
def alchemy_model_backends() -> Iterable[object]:
    """Return `evaluate.ModelBackend` objects, which `predict --backend` and a spec's `model.backend` name."""


@hookspec(firstresult=True)
def alchemy_endpoint_predictions(job: object, options: object) -> object:
    """Carry out an `evaluate.PredictionJob` by asking the server in `options`, and return the files written.

    Return None to leave that server to another plugin. Ours, for OpenAI's protocol, is the last to be asked.
    """


@hookspec(firstresult=True)
def alchemy_read_log(path: Path) -> Mapping[str, Any] | None:
    """Read another tool's log for `score` and `compare`, or return None for a file that is none.

    The result has `rows`, each like a row that `predict` writes. If the log knows its rules, it also has their
    resolved `spec` and the name of their `split`.
    """


@hookspec
def alchemy_plugin_checks() -> Mapping[str, Callable[[Plugin, Any], None]]:
    """Return the checks that `alchemy plugins check` runs, by the name of a decorator such as "objective".

    A check gets one plugin of that kind, and the `plugins` to load with it. It raises an AlchemyError for a fault.
    """


# For modules in the entry point group `alchemy.commands`, which every command imports as it starts.


@hookspec
def alchemy_commands(app: Typer) -> None:
    """Add commands to `app`, which is `alchemy`, as in `app.command()(count)`."""


@hookspec
def alchemy_exporters(app: Typer) -> None:
    """Add commands to `app`, which is `alchemy export`, as in `app.command()(questions)`."""
