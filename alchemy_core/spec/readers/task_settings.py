"""Reading `task`: its parameters, the values that they are drawn from, and what its records show."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

from alchemy_core.plugin import FILLER, RESERVED, THINK, Registry, Step, Template
from alchemy_core.spec.declarations import read_keys
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.model import Elements, Rules, Showing, TaskSettings
from alchemy_core.spec.places import Keys
from alchemy_core.spec.readers.elements import drawn_values
from alchemy_core.utils.wording import suggest

MOST_RULES = 64
NARROWEST_PART = Fraction(1, 1000)


def read_task(
    level: dict[str, Any],
    registry: Registry,
    faults: SpecFaults,
    keys: Keys,
    *,
    rules: Rules,
    elements: tuple[Elements, ...],
    weight: Fraction,
    split: str | None,
) -> TaskSettings | None:
    """`level` is a split or a component, after inheritance. `keys` lead to where its `task` is written."""
    given = level["task"]
    keys = (*keys, "task")
    if "name" not in given:
        faults.add(keys, f"needs a name; {suggest('', registry.tasks)}")
        return None
    if (task := registry.tasks.get(given["name"])) is None:
        faults.add((*keys, "name"), registry.unknown("task", given["name"]))
        return None
    written = {name: value for name, value in given.items() if name not in RESERVED}
    values = drawn_values(task.parameters, written, faults, keys, f"task {task.name}")
    shows: Showing = "steps"
    with faults.at("template"):
        shows = showing(rules.template)
    read = read_keys(
        TaskSettings,
        {"stream": split or "", **given},
        partial(faults.at, *keys),
        task=task,
        values=values,
        rules=rules,
        shows=shows,
        elements=elements,
        weight=weight,
    )
    faults.extend(_refusals(read, level, keys))
    return read


def showing(template: Template) -> Showing:
    """A task has no transformations for a template to place, so its steps are shown as they are, or not at all."""
    steps = [Step(number, "", "", f"s{number - 1}", f"s{number}", FILLER) for number in (1, 2, 3)]
    words = ["?"] if template.per_record else template.function(steps).split()
    if words == ["s1", THINK, "s2"]:
        return "steps"
    if set(words) <= {FILLER}:
        return "filler" if words else "nothing"
    raise ValueError("a task writes its own steps, so its template is cot, no_cot or filler")


def _refusals(read: TaskSettings, level: Mapping[str, Any], keys: Keys) -> Iterator[tuple[Keys, str]]:
    if not read.rules.spelling.is_published:
        yield (
            ("notation",),
            "does not apply to tasks, which spell their own problems; set `notation: null` for the task",
        )
    if level.get("noise"):
        yield ("noise",), "would leave the prompts of a task without a known answer; set `noise: null` for the task"
    if read.part and read.part[1] - read.part[0] < NARROWEST_PART:
        yield (*keys, "part"), f"prompts are drawn until one falls in the part, so make it {float(NARROWEST_PART)} wide"
    if math.prod(len(read.values.get(name, ())) for name in read.task.rule_parameters) > MOST_RULES:
        names = " and ".join(read.task.rule_parameters)
        yield keys, f"no prompt says which {names} it has, so there may be {MOST_RULES} combinations at most"
