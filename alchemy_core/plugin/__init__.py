"""Plugins: the decorators that make them, the hooks that they implement, and the registry that holds them.

It knows what a plugin offers and where it came from, and nothing of specs or records.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.plugin.decorators.architecture import Architecture, architecture
    from alchemy_core.plugin.decorators.base import Plugin, describe_failure
    from alchemy_core.plugin.decorators.baseline import BaselinePlugin, baseline
    from alchemy_core.plugin.decorators.edit import Change, Draft, Edit, edit
    from alchemy_core.plugin.decorators.elements import ElementSource, elements
    from alchemy_core.plugin.decorators.metric import JUDGE_REWARDS, Metric, metric
    from alchemy_core.plugin.decorators.notation import Notation, notation
    from alchemy_core.plugin.decorators.objective import LearnsFrom, Objective, WeightedTokens, objective
    from alchemy_core.plugin.decorators.primitive import Batch, NotAtoms, Primitive, atoms_and_working, primitive
    from alchemy_core.plugin.decorators.task import TASK_KEYS, Problem, StepFault, Task, TaskRules, task
    from alchemy_core.plugin.decorators.template import (
        ANSWER,
        BACK,
        FILLER,
        MARKERS,
        THINK,
        UNKNOWN,
        Step,
        Template,
        template,
    )
    from alchemy_core.plugin.entry_points import BUILT_IN, OUR_PACKAGES, installed_commands, is_built_in
    from alchemy_core.plugin.hookspecs import hookimpl, plugin_manager
    from alchemy_core.plugin.json_types import as_json, convert, schema_of, without_none
    from alchemy_core.plugin.kinds import KINDS
    from alchemy_core.plugin.origin import FROM_PYTHON
    from alchemy_core.plugin.parameters import Parameters, PerRow
    from alchemy_core.plugin.registry import Plugins, Registry, StrPath, load_plugins
    from alchemy_core.plugin.second_process import describe_difference, in_second_process
    from alchemy_core.plugin.sections import SpecSection
    from alchemy_core.plugin.user_code.given import PluginFile
    from alchemy_core.plugin.user_code.imported_sources import edited_since, imported_unseen

open_door(__name__)
