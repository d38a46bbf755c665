"""The rules that a user names: those of one split, or those that all splits of a spec share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

from alchemy_core.errors import AlchemyError
from alchemy_core.records.chains.chain_edits import Effects
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.chain_sets import named_transformations
from alchemy_core.records.text.layout import Layout, compile_layout
from alchemy_core.spec import Rules, Spec, Split, TaskSettings
from alchemy_core.utils.wording import listing

_STEPS_ASKED_OF_AN_EDIT = range(1, 9)
_STEPS_OF_A_LAYOUT = range(1, 5)


class _TraceForm(NamedTuple):
    """All about a trace that decides how an output is judged."""

    wording: Layout | str
    """A template's layout or, where that is unknown, its name. For a task, what it shows."""
    leaves_gaps: bool
    """That decides whether a gap costs its step. No other effect of an edit changes a verdict."""


def select_named_rules(variants: Sequence[Spec], name: str | None) -> list[Spec]:
    """The variants with only the named split, or else with all. It refuses rules that would judge a row in two ways."""
    if name is not None:
        variants = [_with_only(variant, name) for variant in variants]
    for variant in variants:
        _refuse_different_splits(variant)
    _refuse_different_variants(variants)
    return list(variants)


def used_transformations(specs: Sequence[Spec]) -> frozenset[str] | None:
    """The transformations in the chains of any split. None where there are no chains to tell."""
    used: set[str] = set()
    for spec in specs:
        for split in spec.splits.values():
            used.update(*map(named_transformations, split.components))
    return frozenset(used) or None


def compute_alike(first: Rules, second: Rules) -> bool:
    """Whether two sets of rules differ at most in their templates and edits."""
    return replace(first, template=second.template, edits=second.edits) == second


def _with_only(variant: Spec, split_name: str) -> Spec:
    split = variant.split(split_name)
    return replace(variant, splits={split.name: split})


def _refuse_different_splits(variant: Spec) -> None:
    for first, second in combinations(variant.splits.values(), 2):
        if _are_judged_differently(variant, first, second):
            names = listing(name for name in variant.splits if name)
            raise AlchemyError(
                f"{variant.source.label}: the splits {first.name} and {second.name} have different rules; say with "
                f"--split (in Python, split=) which of {names} the outputs are for"
            )


def _refuse_different_variants(variants: Sequence[Spec]) -> None:
    # A sweep may have many variants, so each split is compared only with the distinct ones before it.
    distinct: list[tuple[Spec, Split]] = []
    for variant in variants:
        for split in variant.splits.values():
            for earlier_variant, earlier_split in distinct:
                if _are_judged_differently(variant, earlier_split, split):
                    raise AlchemyError(
                        f"{variant.source.label}: the variants {earlier_variant.variant} and {variant.variant} have "
                        f"different rules; pick the one that the outputs are for, as in --set {variant.varied[0]}=..."
                    )
            if not any(_have_same_rules(earlier_split, split) for _, earlier_split in distinct):
                distinct.append((variant, split))


def _have_same_rules(first: Split, second: Split) -> bool:
    def task_rules(split: Split) -> list[tuple[Any, ...]]:
        return [(settings.task.name, settings.shows, _rule_values(settings)) for settings in split.tasks]

    return first.all_rules == second.all_rules and task_rules(first) == task_rules(second)


def _are_judged_differently(spec: Spec, first: Split, second: Split) -> bool:
    """Whether one row could get different verdicts under two splits.

    A prompt names its task, and says whether it wants a trace. So differences in those do no harm.
    """
    if first.chain_rules and second.chain_rules:
        if not compute_alike(first.chain_rules[0], second.chain_rules[0]):
            return True
        if _forms_conflict(_chain_forms(spec, first), _chain_forms(spec, second)):
            return True

    first_names = {settings.task.name for settings in first.tasks}
    second_names = {settings.task.name for settings in second.tasks}
    return any(_task_is_judged_differently(spec, name, first, second) for name in first_names & second_names)


def _task_is_judged_differently(spec: Spec, name: str, first: Split, second: Split) -> bool:
    first_tasks = [settings for settings in first.tasks if settings.task.name == name]
    second_tasks = [settings for settings in second.tasks if settings.task.name == name]

    if first_tasks[0].task.takes_transformations and not compute_alike(first.rules, second.rules):
        return True
    if _all_rule_values(first_tasks) != _all_rule_values(second_tasks):
        return True
    return _forms_conflict(_task_forms(spec, first, first_tasks), _task_forms(spec, second, second_tasks))


def _forms_conflict(first: set[_TraceForm], second: set[_TraceForm]) -> bool:
    """Whether both have traces, but not in the same forms."""
    return bool(first and second) and first != second


def _rule_values(settings: TaskSettings) -> list[str]:
    """Each combination of the values that a task's rules get, as text."""
    values = [settings.values[name] for name in settings.task.rule_parameters]
    return [repr(combination) for combination in product(*values)]


def _all_rule_values(tasks: Sequence[TaskSettings]) -> set[str]:
    return set().union(*map(_rule_values, tasks))


def _task_forms(spec: Spec, split: Split, tasks: Sequence[TaskSettings]) -> set[_TraceForm]:
    with_traces = [settings for settings in tasks if settings.shows != "nothing"]
    return {_TraceForm(settings.shows, _leaves_gaps(spec, split, settings.rules)) for settings in with_traces}


def _chain_forms(spec: Spec, split: Split) -> set[_TraceForm]:
    forms = [_chain_form(spec, split, rules) for rules in split.chain_rules]
    return {form for form in forms if form is not None}


def _chain_form(spec: Spec, split: Split, rules: Rules) -> _TraceForm | None:
    """The form of a template's traces. None if it writes none."""
    by_name = _TraceForm(rules.template.name, leaves_gaps=False)
    if rules.template.per_record:
        return by_name

    try:
        layout = compile_layout(rules, _STEPS_OF_A_LAYOUT)
    except ValueError:  # a fault of the template, which its codec reports
        return by_name
    if not layout.parts:
        return None
    return _TraceForm(layout, _leaves_gaps(spec, split, rules))


def _leaves_gaps(spec: Spec, split: Split, rules: Rules) -> bool:
    if rules.edits is None:
        return False
    return Effects.at_steps(Engine(spec, split), rules.edits, _STEPS_ASKED_OF_AN_EDIT).leaves_gaps
