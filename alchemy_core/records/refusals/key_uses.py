"""Which keys a component has a use for. Each reason ends a sentence that starts "has no effect, since"."""

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.datasets.dataset import record_counts
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import ChainPool, Component, ConditionalValue, Keys, Level, Spec, TaskSettings, levels_of
from alchemy_core.utils.arrays.shares import apportion

_NO_STEPS = "no record has a step before its answer"


def why_unused(level: Level, keys: Keys) -> str | None:
    """Why a key that this component has makes no difference to it, and the mend. None if it does make one."""
    if keys == ("weight",):
        return _of_weight(level)
    if keys in (("notation", "think"), ("notation", "direct")):
        return _of_instruction(level)
    if isinstance(level.component, TaskSettings):
        return _of_task(level, level.component, keys)
    if level.component is None:
        return _of_files(level, keys)
    return _of_chains(level, level.component, keys)


def uses_top_level_seed(level: Level) -> bool:
    """Whether it takes anything from the orderings that all splits share."""
    component = level.component
    if not isinstance(component, Component):
        return False
    pool = component.chains
    if isinstance(pool, ChainPool) and (pool.part or pool.count):
        return True
    return bool(component.rules.definitions) or any(elements.part for elements in component.elements)


def conditional_values(spec: Spec) -> list[ConditionalValue]:
    """The values outside the splits that may have no effect: `interventions`, and those that sections name."""
    values = list(spec.conditional_values)
    if interventions := spec.evaluation.interventions:
        reason = None
        if not any(map(_has_trace, levels_of(spec))):
            reason = "no record has a trace to change; remove it, or show steps"
        values.append(ConditionalValue(("interventions",), interventions, reason))
    return values


def _of_weight(level: Level) -> str | None:
    split = level.split
    component = level.component
    if split.files or split.size is None or component is None or not component.weight:
        return None
    of_chains, *of_tasks = record_counts(level.spec, split)
    weights = [other.weight for other in split.components]
    counts = apportion(of_chains, weights) if of_chains else [0] * len(weights)
    for other, count in zip((*split.components, *split.tasks), (*counts, *of_tasks), strict=True):
        if other is component and not count:
            return f"its share of {split.size:,} records rounds to none; raise the size or the weight"
    return None


def _of_instruction(level: Level) -> str | None:
    if "{instruction}" in level.split.rules.spelling.input:
        return None
    return "notation.input has no {instruction}; put that in, or remove this key"


def _of_files(level: Level, keys: Keys) -> str | None:
    """Their rules say how they are read, so those are used."""
    if keys[0] == "elements" and keys[1] != "alphabet":
        return "record files are read as they are; remove it, or set it when you write them"
    if keys == ("seed",) and not level.split.size:
        return "all records of the files are read; remove it, or give a size to take a sample"
    return None


def _of_task(level: Level, settings: TaskSettings, keys: Keys) -> str | None:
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
    if asks_for_steps and not _has_trace(level):
        return f"{_NO_STEPS}; remove it, or make the problems larger"
    return None


def _of_chains(level: Level, component: Component, keys: Keys) -> str | None:
    if keys == ("seed",) and not _is_random(level):
        return "without a size all records are written, in order; give a size, or remove it (models take `seeds`)"
    if keys[0] in ("arguments", "definitions"):
        return _of_drawn(component, keys)
    if keys == ("chains", "balance") and not _is_shared_out(level, component):
        return "without a size, each chain comes with each element; give a size, or remove it"
    if keys[0] == "edits" and not _codec(level, component).shown(_deepest(component)):
        return "no record shows the element of a step; remove them, or use a deeper chain and a template that shows it"
    if (
        keys[0] == "template"
        and not _has_trace(level)
        and _codec(level, component).layout(_deepest(component) + 1).parts
    ):
        return f"{_NO_STEPS}; remove it, or use a deeper chain"
    return None


def _of_drawn(component: Component, keys: Keys) -> str | None:
    name = keys[1]
    pool = component.chains
    steps = pool.steps if isinstance(pool, ChainPool) else pool
    if not any(name in names for names in steps):
        return f"no chain has {name}; put it in one, or remove this key"
    if keys[0] == "definitions" and keys[2:] == ("examples",) and not component.rules.definitions[str(name)].examples:
        return "`show: table` shows the whole table; remove one of the two"
    return None


def _is_random(level: Level) -> bool:
    split = level.split
    rules = level.split.rules
    return bool(split.size or split.noise or level.keys.get("edits") or rules.arguments or rules.definitions)


def _is_shared_out(level: Level, component: Component) -> bool:
    """Whether there is anything to share equally among the depths. With one depth, the shares are equal anyway."""
    pool = component.chains
    return isinstance(pool, ChainPool) and bool(level.split.size or pool.count or pool.part or len(pool.depths) == 1)


def _has_trace(level: Level) -> bool:
    """Whether any record can have some reasoning."""
    component = level.component
    if component is None or level.split.files:
        return True
    if isinstance(component, TaskSettings):
        if component.shows == "nothing":
            return False
        return any(problem.steps for problem in TaskEngine(level.spec, level.split, component).sample)
    return component.rules.template.per_record or bool(_codec(level, component).layout(_deepest(component)).parts)


def _codec(level: Level, component: Component) -> Codec:
    return Codec(Engine(level.spec, level.split), component.rules)


def _deepest(component: Component) -> int:
    pool = component.chains
    return max(pool.depths if isinstance(pool, ChainPool) else map(len, pool))
