"""The kinds of plugin, and their hooks."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import get_args

from alchemy_core.plugin.decorators.architecture import Architecture
from alchemy_core.plugin.decorators.base import Offer
from alchemy_core.plugin.decorators.baseline import BaselinePlugin
from alchemy_core.plugin.decorators.edit import Edit
from alchemy_core.plugin.decorators.elements import ElementSource
from alchemy_core.plugin.decorators.metric import Metric
from alchemy_core.plugin.decorators.notation import Notation
from alchemy_core.plugin.decorators.objective import Objective
from alchemy_core.plugin.decorators.primitive import Primitive
from alchemy_core.plugin.decorators.task import Task
from alchemy_core.plugin.decorators.template import Template
from alchemy_core.plugin.hookspecs import hookimpl


class Offers:
    """One line for each kind of plugin, from which all else follows.

    `primitives` is the table of the registry, and `alchemy_primitives()` the hook, which takes no arguments and
    returns functions under `@primitive`.
    """

    primitives: dict[str, Primitive]
    templates: dict[str, Template]
    edits: dict[str, Edit]
    notations: dict[str, Notation]
    elements: dict[str, ElementSource]
    architectures: dict[str, Architecture]
    metrics: dict[str, Metric]
    baselines: dict[str, BaselinePlugin]
    objectives: dict[str, Objective]
    tasks: dict[str, Task]


KINDS: dict[str, type[Offer]] = {table: get_args(hint)[1] for table, hint in Offers.__annotations__.items()}
"""The class of each table's offers."""


def hook_name(table: str) -> str:
    return f"alchemy_{table}"


def hooks_for(offers: list[Offer]) -> ModuleType:
    """The hooks that a module without any would have written."""
    hooks = ModuleType("hooks")
    for table, of in KINDS.items():
        own = [offer for offer in offers if isinstance(offer, of)]
        setattr(hooks, hook_name(table), hookimpl(lambda own=own: own))
    return hooks


def decorators() -> str:
    return ", ".join(f"@{of.kind}" for of in KINDS.values())


def returned_by(hook: Callable[[], object]) -> list[object]:
    """A hook may return several offers, one or none."""
    returned = hook()
    return list(returned) if isinstance(returned, Iterable) else [] if returned is None else [returned]
