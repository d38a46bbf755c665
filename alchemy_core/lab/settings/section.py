"""The hook that adds the lab's keys to specs. Every command imports this file, so its work is imported when needed."""

from collections.abc import Mapping, Sequence
from typing import Any

from alchemy_core.lab.settings import SECTION_NAME
from alchemy_core.plugin import Registry, hookimpl
from alchemy_core.spec import Keys, Schema, Section, SectionContext, SectionResult, rivals

_KEYS_OF_STAGES = ("training", "finetune", "stages")
_RIVALS_IN_A_STAGE = {"steps": {"epochs"}, "epochs": {"steps"}}
_NAMING_THE_TRAINING_SPLIT = ("training", "training.split", "stages", "stages.0", "stages.0.split")
_ADVICE = {
    "model": "A checkpoint has its own settings, in its config.json; train with this key, or edit a copy of that file",
    "seeds": "To seed the samples of `predict`, use --seed",
}


class LabSection(Section):
    """The keys that describe a model, its training and the report on it."""

    name = SECTION_NAME
    keys = ("training", "finetune", "seeds", "model", "stages", "probes", "labels", "select")
    lists_of_swept_keys = ("select",)

    def schemas(self, registry: Registry) -> dict[str, Schema]:
        from alchemy_core.lab.settings.schemas import lab_schemas

        return lab_schemas(registry)

    def plugin_names(self, registry: Registry) -> Mapping[Keys, Sequence[str]]:
        from alchemy_core.lab.settings.schemas import plugin_names

        return plugin_names(registry)

    def read(self, values: Mapping[str, Any], context: SectionContext) -> SectionResult:
        from alchemy_core.lab.settings.reader import read_lab

        return read_lab(values, context)

    def rivals(self, keys: Keys) -> set[str]:
        if keys[0] not in _KEYS_OF_STAGES:
            return set()
        found = _RIVALS_IN_A_STAGE.get(str(keys[-1]), set())
        if keys[-2:-1] == ("sweep",):  # it may also vary the keys of a split
            return found | rivals(keys[-1:])
        return found

    def advice(self, dotted: str, *, uses_training_split: bool) -> str | None:
        if uses_training_split and dotted in _NAMING_THE_TRAINING_SPLIT:
            return None
        first = dotted.partition(".")[0]
        return _ADVICE.get(first, "It is for `train` and `experiment`; drop it")


@hookimpl(trylast=True)
def alchemy_spec_sections() -> list[Section]:
    """It comes last, so that any other plugin's key wins over ours of the same name."""
    return [LabSection()]
