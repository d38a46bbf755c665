"""Reading `task`: its parameters, the values that they are drawn from, and what its records show."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

from alchemy_core.plugin import FILLER, TASK_KEYS, THINK, Registry, Step, Template
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.declarations import read_keys
from alchemy_core.spec.places import Fault, Keys
from alchemy_core.spec.readers.drawn_values import drawn_values
from alchemy_core.spec.settings.splits import Component, Showing, TaskSettings
from alchemy_core.utils.wording import suggest

_MOST_RULES = 64
_NARROWEST_PART = Fraction(1, 1000)


def read_task(
    level: Mapping[str, Any], base: Component, split: str | None, registry: Registry, faults: SpecFaults, keys: Keys
) -> TaskSettings | None:
    """The task of a split or a component, after inheritance. None if it is not known.

    `base` has the weight, elements and rules, and `keys` lead to the level that names the task.
    """
    given = level["task"]
    keys = (*keys, "task")
    if "name" not in given:
        faults.add(keys, f"needs a name; {suggest('', registry.tasks)}")
        return None
    task = registry.tasks.get(given["name"])
    if task is None:
        faults.add((*keys, "name"), registry.unknown("task", given["name"]))
        return None

    parameters = {name: value for name, value in given.items() if name not in TASK_KEYS}
    values = drawn_values(task.parameters, parameters, faults, keys, f"task {task.name}")
    shows: Showing = "steps"
    with faults.at("template"):
        shows = _shown_by(base.rules.template)

    settings = read_keys(
        TaskSettings,
        {"stream": split or "", **given},
        partial(faults.at, *keys),
        task=task,
        values=values,
        rules=base.rules,
        shows=shows,
        elements=base.elements,
        weight=base.weight,
    )
    faults.extend(_task_faults(settings, level, keys))
    return settings


def _shown_by(template: Template) -> Showing:
    """What a template shows of a task's steps, found by trying it on three.

    A task has no transformations for a template to place, so its steps are shown as they are, or not at all.
    """
    if not template.per_record:
        steps = [Step(number, "", "", f"s{number - 1}", f"s{number}", FILLER) for number in (1, 2, 3)]
        words = template.function(steps).split()
        if words == ["s1", THINK, "s2"]:
            return "steps"
        if not words:
            return "nothing"
        if set(words) == {FILLER}:
            return "filler"
    raise ValueError("a task writes its own steps, so its template is cot, no_cot or filler, or {fillers: N}")


def _task_faults(settings: TaskSettings, level: Mapping[str, Any], keys: Keys) -> Iterator[Fault]:
    if not settings.rules.spelling.is_published:
        reason = "does not apply to tasks, which spell their own problems"
        yield ("notation",), f"{reason}; set `notation: null` for the task"
    if level.get("noise"):
        yield ("noise",), "would leave the prompts of a task without a known answer; set `noise: null` for the task"

    start, end = settings.part or (0, 1)
    if end - start < _NARROWEST_PART:
        reason = "prompts are drawn until one falls in the part"
        yield (*keys, "part"), f"{reason}, so make it {float(_NARROWEST_PART)} wide"

    of_rules = settings.task.rule_parameters
    combinations = math.prod(len(settings.values.get(name, ())) for name in of_rules)
    if combinations > _MOST_RULES:
        names = " and ".join(of_rules)
        yield keys, f"no prompt says which {names} it has, so there may be {_MOST_RULES} combinations at most"
