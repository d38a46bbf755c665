"""The rules that a user names: those of one split, or those that all splits of a spec share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import effects_of
from alchemy_core.records.text.layout import compile_layout
from alchemy_core.spec import ChainPool, Rules, Spec, Split, TaskSettings
from alchemy_core.utils.wording import listing

_STEPS_ASKED = range(1, 9)


def narrowed(variants: Sequence[Spec], name: str | None) -> list[Spec]:
    """The variants with only the named split, or else with all. It refuses rules that would judge a row in two ways."""
    if name is not None:
        picked = [variant.split(name) for variant in variants]
        variants = [replace(variant, splits={one.name: one}) for variant, one in zip(variants, picked, strict=True)]
    label = variants[0].source.label
    for variant in variants:
        for first, second in combinations(variant.splits.values(), 2):
            if _differ(variant, first, second):
                names = listing(filter(None, variant.splits))
                raise AlchemyError(
                    f"{label}: the splits {first.name} and {second.name} have different rules; say with --split (in "
                    f"Python, split=) which of {names} the outputs are for"
                )
    seen: list[tuple[Spec, Split]] = []
    for variant in variants:
        for split in variant.splits.values():
            for earlier, known in seen:
                if _differ(variant, known, split):
                    raise AlchemyError(
                        f"{label}: the variants {earlier.variant} and {variant.variant} have different rules; pick "
                        f"the one that the outputs are for, as in --set {variant.varied[0]}=..."
                    )
            if not any(_are_alike(known, split) for _, known in seen):
                seen.append((variant, split))
    return list(variants)


def used_transformations(specs: Sequence[Spec]) -> frozenset[str] | None:
    """Those in the chains of any split. None where there are no chains to tell."""
    used: set[str] = set()
    for split in (split for spec in specs for split in spec.splits.values()):
        for component in split.components:
            chains = component.chains
            used.update(*(chains.steps if isinstance(chains, ChainPool) else chains))
    return frozenset(used) or None


def compute_alike(first: Rules, second: Rules) -> bool:
    """Whether they differ at most in their templates and edits."""
    return replace(first, template=second.template, edits=second.edits) == second


def _are_alike(first: Split, second: Split) -> bool:
    def tasks(split: Split) -> list[tuple[Any, ...]]:
        return [(task.task.name, task.shows, _rule_values(task)) for task in split.tasks]

    return first.all_rules == second.all_rules and tasks(first) == tasks(second)


def _differ(spec: Spec, first: Split, second: Split) -> bool:
    """A prompt names its task, and says whether it wants a trace. So differences in those do no harm."""
    chains = first.chain_rules, second.chain_rules
    if all(chains):
        if not compute_alike(chains[0][0], chains[1][0]):
            return True
        traces = _trace_forms(spec, first), _trace_forms(spec, second)
        if all(traces) and traces[0] != traces[1]:
            return True
    names = {task.task.name for task in first.tasks} & {task.task.name for task in second.tasks}
    return any(_task_differs(spec, name, first, second) for name in names)


def _task_differs(spec: Spec, name: str, first: Split, second: Split) -> bool:
    values = []
    traces = []
    computing = []
    for split in (first, second):
        tasks = [task for task in split.tasks if task.task.name == name]
        values.append({choice for task in tasks for choice in _rule_values(task)})
        showing = [task for task in tasks if task.shows != "nothing"]
        traces.append({(task.shows, _leaves_gaps(spec, split, task.rules)) for task in showing})
        if tasks[0].task.takes_transformations:
            computing.append(split.rules)
    if computing and not compute_alike(*computing):
        return True
    return values[0] != values[1] or (all(traces) and traces[0] != traces[1])


def _rule_values(task: TaskSettings) -> list[str]:
    """Each combination of the parameters that the task's rules get."""
    return list(map(repr, product(*(task.values[name] for name in task.task.rule_parameters))))


def _trace_forms(spec: Spec, split: Split) -> set[tuple[object, bool]]:
    return {form for rules in split.chain_rules if (form := _trace_form(spec, split, rules))}


def _trace_form(spec: Spec, split: Split, rules: Rules) -> tuple[object, bool] | None:
    """What tells this template's traces from another's. None if it writes none."""
    if rules.template.per_record:
        return rules.template.name, False
    try:
        layout = compile_layout(rules, range(1, 5))
    except ValueError:  # a fault of the template, which its codec reports
        return rules.template.name, False
    return (layout, _leaves_gaps(spec, split, rules)) if layout.parts else None


def _leaves_gaps(spec: Spec, split: Split, rules: Rules) -> bool:
    """That decides whether a gap costs its step. No other edit changes how an output is judged."""
    if rules.edits is None:
        return False
    elements = dict.fromkeys(_STEPS_ASKED, np.zeros((1, 4), np.int64))
    return effects_of(Engine(spec, split), rules.edits, elements).leaves_gaps
