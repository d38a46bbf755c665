"""Plugins: the decorators that make them, the hooks that they implement, and the registry that holds them.

It knows what a plugin offers and where it came from, and nothing of specs or records.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.plugin.architectures import Architecture, architecture
    from alchemy_core.plugin.baselines import BaselinePlugin, baseline
    from alchemy_core.plugin.carrying.helpers import edited_since, imported_unseen
    from alchemy_core.plugin.carrying.second_process import difference, in_second_process
    from alchemy_core.plugin.discovery import FROM_PYTHON, PluginFile, Plugins, StrPath
    from alchemy_core.plugin.edits import Change, Draft, Edit, edit
    from alchemy_core.plugin.element_sources import ElementSource, elements
    from alchemy_core.plugin.hookspecs import hookimpl, plugin_manager
    from alchemy_core.plugin.installed import BUILT_IN, installed_commands, is_built_in
    from alchemy_core.plugin.kinds import KINDS
    from alchemy_core.plugin.metrics import OWN_REWARDS, Metric, metric
    from alchemy_core.plugin.notations import Notation, notation
    from alchemy_core.plugin.objectives import Objective, Teacher, WeightedTokens, objective
    from alchemy_core.plugin.offers import Offer
    from alchemy_core.plugin.parameters import Parameters, PerRow, as_json, convert, schema_of, without_none
    from alchemy_core.plugin.primitives import Batch, NotAtoms, Primitive, primitive, unpacked
    from alchemy_core.plugin.registry import (
        Registry,
        definition_line,
        describe_failure,
        load_plugins,
        source_file,
        summary,
        title,
    )
    from alchemy_core.plugin.tasks import RESERVED, Problem, StepFault, Task, TaskRules, task
    from alchemy_core.plugin.templates import ANSWER, BACK, FILLER, MARKERS, THINK, UNKNOWN, Step, Template, template

open_door(__name__)
