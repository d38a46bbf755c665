"""The JSON Schemas of the lab's keys."""

from functools import cache

from alchemy_core.lab.settings.objective_keys import objective_schemas
from alchemy_core.lab.settings.reader import LabSettings
from alchemy_core.lab.settings.stages import FINETUNE, TRAINING
from alchemy_core.plugin import JUDGE_REWARDS, Registry
from alchemy_core.spec import Keys, Schema, keys_of

LAB = {"training": TRAINING, "finetune": FINETUNE, **keys_of(LabSettings)}
"""The schema of each key, without the keys that objectives add to a stage."""


@cache
def lab_schemas(registry: Registry) -> dict[str, Schema]:
    """The schema of each key, with the keys of all objectives in each stage."""
    added = objective_schemas(registry)

    def with_added(stage: Schema) -> Schema:
        keys = stage["properties"] | added
        keys["objective"] = keys["objective"] | {"examples": list(registry.objectives)}
        return stage | {"properties": keys}

    stages = LAB["stages"] | {"items": with_added(LAB["stages"]["items"])}
    return LAB | {"training": with_added(TRAINING), "finetune": with_added(FINETUNE), "stages": stages}


def plugin_names(registry: Registry) -> dict[Keys, list[str]]:
    """The objectives and the rewards that a stage may name, by the keys that name them."""
    reward_is_typed = "type" in objective_schemas(registry).get("reward", ())
    names: dict[Keys, list[str]] = {}
    for stage in (("training",), ("finetune",), ("stages", 0)):
        names[*stage, "objective"] = list(registry.objectives)
        if reward_is_typed:
            names[*stage, "reward"] = [*JUDGE_REWARDS, *registry.metrics]
    return names
