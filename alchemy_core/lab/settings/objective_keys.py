"""The keys that objectives add to a stage: each keyword parameter of an objective is one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from alchemy_core.errors import ParameterError
from alchemy_core.lab.settings.stages import STAGE, Stage, without_default
from alchemy_core.plugin import JUDGE_REWARDS, Metric, Objective, Registry, as_json
from alchemy_core.spec import Schema, check, coerce, defaults, rivals

KeyFault = tuple[str, str]
"""The key of a stage that is at fault, and what is wrong with it."""
_YIELDING = ("until",)
"""Keys of a stage that are younger than objectives. An objective with a parameter of such a name keeps it."""


def objectives_by_key(registry: Registry) -> dict[str, list[Objective]]:
    """For each key that objectives add, those that have it."""
    owners: dict[str, list[Objective]] = {}
    for objective in registry.objectives.values():
        for name in objective.parameters.annotations:
            if not _is_taken(name):
                owners.setdefault(name, []).append(objective)
    return owners


def objective_schemas(registry: Registry) -> dict[str, Schema]:
    """The schemas of the keys of all objectives. A stage is held to those of its own objective when it is read."""
    return {name: _schema_of_key(name, owners) for name, owners in objectives_by_key(registry).items()}


def _schema_of_key(name: str, owners: list[Objective]) -> Schema:
    """A key that several objectives have keeps only its type, and that only if they agree on it."""
    names = " and ".join(owner.name for owner in owners)
    described: Schema = {"description": f"A key of {names}."}
    if name in _YIELDING:  # what it means depends on the stage's objective
        return described
    schemas = [owner.parameters.schema["properties"][name] for owner in owners]
    if len(schemas) == 1:
        return described | without_default(schemas[0])

    types = [frozenset(schema["type"]) for schema in schemas]
    if len({allowed - {"null"} for allowed in types}) == 1:
        described["type"] = sorted(frozenset().union(*types))
    return described


def with_objective(stage: Stage, values: Mapping[str, Any], registry: Registry, faults: list[KeyFault]) -> Stage:
    """The stage with the keys of its objective, taken from `values` or else their defaults. Adds to `faults`."""
    objective = registry.objectives.get(stage.objective)
    if objective is None:
        faults.append(("objective", registry.unknown("objective", stage.objective)))
        return stage
    schema = objective.parameters.schema
    if taken := [name for name in schema["properties"] if _is_taken(name)]:
        faults.append(("objective", f"specs use the key {taken[0]}, so {objective.name} must rename that parameter"))
        return stage

    stage = _without_yielded_keys(stage, schema, faults)
    given = coerce({name: values[name] for name in schema["properties"] if name in values}, schema)
    keys = defaults(schema) | given
    faults.extend(_value_faults(given, schema))
    for key, name in named_rewards(objective, keys, registry):
        if name not in (*JUDGE_REWARDS, *registry.metrics):
            faults.append((key, registry.unknown("metric", name, JUDGE_REWARDS)))
    if not faults:
        keys |= _settled(objective, keys, faults)

    if objective.learns_from == "rewards":
        stage = replace(stage, loss="output", padding="none", rehearse=None)
    if objective.learns_from == "labels":  # how many it writes depends on `steps`, so a run could not go on
        stage = replace(stage, until=None)
    return replace(stage, keys=keys, learns_from=objective.learns_from)


def named_rewards(objective: Objective, keys: Mapping[str, Any], registry: Registry) -> Iterator[tuple[str, str]]:
    """The rewards and metrics that a stage names, each with its key. A plugin's `penalty` may mean something else."""
    if keys.get("reward") is not None:
        yield "reward", str(keys["reward"])
    if registry.is_built_in(objective) and isinstance(keys.get("penalty"), Mapping):
        for name in keys["penalty"]:
            yield "penalty", name


def stage_metrics(stage: Stage, registry: Registry) -> dict[str, Metric]:
    """The metrics that a stage's keys name, and on which its weights therefore depend."""
    named = named_rewards(registry.objectives[stage.objective], stage.keys, registry)
    return {name: registry.metrics[name] for _, name in named if name not in JUDGE_REWARDS}


def _without_yielded_keys(stage: Stage, objective_schema: Mapping[str, Any], faults: list[KeyFault]) -> Stage:
    """The stage without the keys that its objective has taken. It types the others, as the spec's schema may not."""
    values: dict[str, Any] = dict.fromkeys(_YIELDING)
    for name in _YIELDING:
        if name not in objective_schema["properties"] and getattr(stage, name) is not None:
            values[name] = coerce(getattr(stage, name), STAGE[name])
            faults.extend((name, message) for _, message in check(values[name], STAGE[name]))
    return replace(stage, **values)


def _value_faults(given: Mapping[str, Any], schema: Mapping[str, Any]) -> Iterator[KeyFault]:
    for keys, message in check(given, schema):
        name = str(keys[0]) if keys else "objective"
        yield name, message


def _settled(objective: Objective, keys: Mapping[str, Any], faults: list[KeyFault]) -> dict[str, Any]:
    """The values that the objective's own `settle` function changes."""
    if not objective.settle:
        return {}
    try:
        changed = objective.settle(**objective.parameters.convert(keys))
        return dict(as_json(changed or {}))
    except ParameterError as error:
        faults.append((error.key or "objective", str(error)))
    except Exception as error:
        failure = objective.describe_failure(error)
        faults.append(("objective", f"{objective.name} raised {failure}"))
    return {}


def _is_taken(name: str) -> bool:
    """Whether a stage or its sweep already has a key of this name."""
    if name in _YIELDING:
        return False
    return name in STAGE or name == "sweep" or bool(rivals((name,)))
