"""The kinds of plugin that a spec can name. Each has a file in `decorators/`, a hook, and a table in the registry."""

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

KINDS: dict[str, type[Plugin]] = {
    "primitives": Primitive,
    "templates": Template,
    "edits": Edit,
    "notations": Notation,
    "elements": ElementSource,
    "architectures": Architecture,
    "metrics": Metric,
    "baselines": BaselinePlugin,
    "objectives": Objective,
    "tasks": Task,
}
"""The class of each kind, by its plural. That names its hook, `alchemy_primitives`, and `Registry.primitives`."""

DECORATORS = tuple(plugin_class.kind for plugin_class in KINDS.values())
"""The names of their decorators."""


def plural_of(plugin: Plugin) -> str:
    """`primitives` for a primitive, and so on."""
    return next(plural for plural, plugin_class in KINDS.items() if isinstance(plugin, plugin_class))


def list_decorators() -> str:
    """All decorators, for a message."""
    return ", ".join(f"@{name}" for name in DECORATORS)
