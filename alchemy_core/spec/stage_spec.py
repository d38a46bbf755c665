"""The spec from which a stage takes its records."""

import copy
from dataclasses import replace

from alchemy_core.errors import SpecError
from alchemy_core.spec.inherit import assign, hides
from alchemy_core.spec.lab_schema import TRAINING
from alchemy_core.spec.load import as_text
from alchemy_core.spec.model import Spec
from alchemy_core.spec.resolve import resolve
from alchemy_core.spec.schema import SPLIT
from alchemy_core.spec.source import Places
from alchemy_core.spec.stages import Stage
from alchemy_core.wording import suggest

KEYS_OF_FILES = ("files", "size", "seed")
"""Those that decide which records a split of files has."""
NOT_FOR_FILES = "has no effect on the records, since files are read as they are; sweep files or size"


def stage_spec(spec: Spec, stage: Stage) -> Spec:
    """`spec`, with the values of the stage's own sweep in the split that it trains on."""
    if not stage.split_overrides:
        return spec
    name = spec.split(stage.training.split).name
    document = as_text(spec.document)
    level = document["splits"][name] if name else document
    place = spec.source.locate((*stage.keys, "sweep"))
    for key, value in stage.split_overrides.items():
        keys, where = tuple(key.split(".")), f"{place}: {stage.name}.sweep.{key}"
        if keys[0] not in SPLIT:
            raise SpecError(f"{where}: no key of a split or a stage; {suggest(keys[0], [*SPLIT, *TRAINING])}")
        if spec.split(name).files and keys[0] not in KEYS_OF_FILES:
            raise SpecError(f"{where}: {NOT_FOR_FILES}")
        if level.get("mix") and all(hides(component, keys) for component in level["mix"]):
            raise SpecError(f"{where}: has no effect, since each component of the mix has its own; write mix.0.{key}")
        assign(level, key, as_text(copy.deepcopy(value)), where)
    changed = resolve(document, spec.name, Places(f"{place}: {stage.name}.sweep"), spec.registry)
    return replace(changed, variant=spec.variant, swept=spec.swept)
