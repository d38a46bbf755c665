"""Telling whether a component has a use for a key.

Each `why_unused...` function returns None if it has. Otherwise it returns the reason and the mend, as the end of a
sentence that starts "has no effect, since".
"""

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.datasets.dataset import record_counts
from alchemy_core.records.sampling.chain_sets import named_depths, named_transformations
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import ChainPool, Component, ConditionalValue, Keys, Level, Spec, TaskSettings, levels_of
from alchemy_core.utils.arrays.shares import apportion

_NO_STEPS = "no record has a step before its answer"


def why_unused(level: Level, keys: Keys) -> str | None:
    """Why a key that this component has makes no difference to it."""
    if keys == ("weight",):
        return _why_weight_unused(level)
    if keys in (("notation", "think"), ("notation", "direct")):
        return _why_instruction_unused(level)
    if isinstance(level.component, TaskSettings):
        return _why_unused_by_task(level, level.component, keys)
    if level.component is None:
        return _why_unused_by_files(level, keys)
    return _why_unused_by_chains(level, level.component, keys)


def conditional_values(spec: Spec) -> list[ConditionalValue]:
    """The values outside the splits that may have no effect: `interventions`, and those that sections name."""
    values = list(spec.conditional_values)
    interventions = spec.evaluation.interventions
    if interventions:
        has_trace = any(map(_may_have_reasoning, levels_of(spec)))
        reason = None if has_trace else "no record has a trace to change; remove it, or show steps"
        values.append(ConditionalValue(("interventions",), interventions, reason))
    return values


def uses_top_level_seed(level: Level) -> bool:
    """Whether a component takes anything from the orderings that all splits share."""
    component = level.component
    if not isinstance(component, Component):
        return False

    pool = component.chains
    if isinstance(pool, ChainPool) and (pool.part or pool.count):
        return True
    return bool(component.rules.definitions) or any(elements.part for elements in component.elements)


def _why_weight_unused(level: Level) -> str | None:
    split = level.split
    component = level.component
    if split.files or split.size is None or component is None or not component.weight:
        return None

    chain_total, *task_counts = record_counts(level.spec, split)
    weights = [other.weight for other in split.components]
    chain_counts = apportion(chain_total, weights) if chain_total else [0] * len(weights)

    all_components = (*split.components, *split.tasks)
    for other, count in zip(all_components, (*chain_counts, *task_counts), strict=True):
        if other is component and not count:
            return f"its share of {split.size:,} records rounds to none; raise the size or the weight"
    return None


def _why_instruction_unused(level: Level) -> str | None:
    if "{instruction}" in level.split.rules.spelling.input:
        return None
    return "notation.input has no {instruction}; put that in, or remove this key"


def _why_unused_by_files(level: Level, keys: Keys) -> str | None:
    """For a split of record files. Its rules say how they are read, so those are used."""
    if keys[0] == "elements" and keys[1] != "alphabet":
        return "record files are read as they are; remove it, or set it when you write them"
    if keys == ("seed",) and not level.split.size:
        return "all records of the files are read; remove it, or give a size to take a sample"
    return None


def _why_unused_by_task(level: Level, settings: TaskSettings, keys: Keys) -> str | None:
    name = settings.task.name
    if keys == ("elements", "part"):
        return f"the task {name} draws its own problems; remove it, as `task.part` sets them apart"
    if keys[0] in ("elements", "transformations", "arguments", "definitions"):
        if settings.task.takes_transformations or level.split.files:
            return None
        return f"the task {name} draws its own problems; remove it, or set the task's parameters under `task`"
    if keys[0] == "edits" and settings.shows != "steps":
        return "the template shows no step; remove them, or use `template: cot`"

    asks_for_steps = keys[0] == "edits" or (keys[0] == "template" and settings.shows != "nothing")
    if asks_for_steps and not _may_have_reasoning(level):
        return f"{_NO_STEPS}; remove it, or make the problems larger"
    return None


def _why_unused_by_chains(level: Level, component: Component, keys: Keys) -> str | None:
    if keys == ("seed",) and not _has_random_choices(level):
        return "without a size all records are written, in order; give a size, or remove it (models take `seeds`)"
    if keys[0] in ("arguments", "definitions"):
        return _why_drawn_values_unused(component, keys)
    if keys == ("chains", "balance") and not _is_shared_out_by_depth(level, component):
        return "without a size, each chain comes with each element; give a size, or remove it"

    deepest = max(named_depths(component))
    if keys[0] == "edits" and not _codec(level, component).shown(deepest):
        return "no record shows the element of a step; remove them, or use a deeper chain and a template that shows it"
    if keys[0] == "template" and not _may_have_reasoning(level):
        shows_steps_of_deeper_chains = bool(_codec(level, component).layout(deepest + 1).parts)
        if shows_steps_of_deeper_chains:
            return f"{_NO_STEPS}; remove it, or use a deeper chain"
    return None


def _why_drawn_values_unused(component: Component, keys: Keys) -> str | None:
    """For a key of `arguments` or `definitions`."""
    name = str(keys[1])
    if name not in named_transformations(component):
        return f"no chain has {name}; put it in one, or remove this key"
    if keys[0] == "definitions" and keys[2:] == ("examples",) and not component.rules.definitions[name].examples:
        return "`show: table` shows the whole table; remove one of the two"
    return None


def _has_random_choices(level: Level) -> bool:
    split = level.split
    draws_values = split.rules.arguments or split.rules.definitions
    return bool(split.size or split.noise or level.keys.get("edits") or draws_values)


def _is_shared_out_by_depth(level: Level, component: Component) -> bool:
    """Whether there is anything to share equally among the depths. With one depth, the shares are equal anyway."""
    pool = component.chains
    if not isinstance(pool, ChainPool):
        return False
    return bool(level.split.size or pool.count or pool.part or len(pool.depths) == 1)


def _may_have_reasoning(level: Level) -> bool:
    """Whether any record of a component can have reasoning."""
    component = level.component
    if component is None or level.split.files:
        return True
    if isinstance(component, Component):
        return _codec(level, component).may_show_reasoning(max(named_depths(component)))
    if component.shows == "nothing":
        return False

    from alchemy_core.records.tasks.task_engine import TaskEngine  # a spec of chains starts sooner without it

    return TaskEngine(level.spec, level.split, component).shows_reasoning


def _codec(level: Level, component: Component) -> Codec:
    return Codec(Engine(level.spec, level.split), component.rules)
