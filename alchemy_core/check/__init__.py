"""Checks: validating specs and files, auditing splits, and trying a plugin for its author.

Each gives its findings as data, which the command line prints.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.check.audits.audit import audit, audit_files, compare_stages
    from alchemy_core.check.audits.comparison import Audited
    from alchemy_core.check.audits.problem_keys import prompts_of
    from alchemy_core.check.audits.results import Audit, Audits, Description, Shortcut, describe_place, scenario_legend
    from alchemy_core.check.audits.shortcut import ShortcutModel, fit_shortcut
    from alchemy_core.check.authoring.catalogue import catalogue
    from alchemy_core.check.authoring.new_plugin import new_plugin
    from alchemy_core.check.authoring.plugin_checks import check_plugins
    from alchemy_core.check.authoring.primitive_checks import check_primitive
    from alchemy_core.check.authoring.task_checks import check_task
    from alchemy_core.check.validation.published.copies import group_copies
    from alchemy_core.check.validation.report import Report
    from alchemy_core.check.validation.validate import validate

open_door(__name__)
