"""The JSON Schemas of the lab's keys."""

from functools import cache

from alchemy_core.lab.settings.objective_keys import objective_schemas
from alchemy_core.lab.settings.reader import LabSettings
from alchemy_core.lab.settings.stages import FINETUNE, TRAINING
from alchemy_core.plugin import OWN_REWARDS, Registry
from alchemy_core.spec import Schema, allow_only, keys_of, unshared

LAB = {"training": TRAINING, "finetune": FINETUNE, **keys_of(LabSettings)}
"""The schema of each key, without the keys that objectives add to a stage."""


@cache
def lab_schemas(registry: Registry) -> dict[str, Schema]:
    """The schema of each key, with the keys of all objectives in each stage."""
    schemas: dict[str, Schema] = unshared(LAB)
    added = objective_schemas(registry)
    for stage in _stage_schemas(schemas):
        stage["properties"] |= added
    return schemas


def lab_schemas_for_editors(registry: Registry) -> dict[str, Schema]:
    """The same, with the names of the objectives and the rewards that the plugins offer."""
    schemas: dict[str, Schema] = unshared(lab_schemas(registry))
    for stage in _stage_schemas(schemas):
        keys = stage["properties"]
        keys["objective"]["examples"] = list(registry.objectives)
        allow_only(keys["objective"], registry.objectives)
        if "type" in keys.get("reward", ()):
            allow_only(keys["reward"], [*OWN_REWARDS, *registry.metrics])
    return schemas


def _stage_schemas(schemas: dict[str, Schema]) -> list[Schema]:
    return [schemas["training"], schemas["finetune"], schemas["stages"]["items"]]
