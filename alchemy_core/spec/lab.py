"""The keys of a spec that belong to the lab, as typed settings, and the combinations that make no sense."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from alchemy_core.spec.checking import defaults
from alchemy_core.spec.inherit import inherit
from alchemy_core.spec.lab_schema import LAB
from alchemy_core.spec.model import Spec
from alchemy_core.spec.model_settings import ModelSettings, filled_model, model_faults
from alchemy_core.spec.source import Keys
from alchemy_core.spec.stages import Stage, stage_faults, stages_of


@dataclass(frozen=True)
class Decoding:
    """How to predict. Temperature 0 is greedy."""

    temperature: float = 0.0
    top_k: int | None = None
    top_p: float = 1.0
    max_new_tokens: int | None = None
    samples: int = 1

    def stored(self) -> dict[str, Any]:
        """As JSON. One sample goes unsaid, as in the keys of stored tests."""
        stored = asdict(self)
        if self.samples == 1:
            del stored["samples"]
        return stored


@dataclass(frozen=True)
class LabSettings:
    """All that a spec tells the lab."""

    seeds: tuple[int, ...]
    model: ModelSettings
    stages: tuple[Stage, ...]
    decoding: Decoding
    interventions: tuple[str, ...]


def settings_of(spec: Spec) -> LabSettings:
    spaced = all(split.spaced for split in spec.splits.values())
    document = spec.document if "model" in spec.document else lab_settings({}, spaced)
    return LabSettings(
        seeds=tuple(document["seeds"]),
        model=ModelSettings.of(document["model"]),
        stages=stages_of(document),
        decoding=Decoding(**document["decoding"]),
        interventions=tuple(document.get("interventions", ())),
    )


def held_out_splits(spec: Spec) -> list[str]:
    """The test splits: those that no stage trains or validates on."""
    trainings = [stage.training for stage in settings_of(spec).stages]
    used = {name for training in trainings for name in (training.split, training.validation)}
    return [name for name in spec.splits if name is not None and name not in used]


def lab_settings(document: Mapping[str, Any], spaced: bool = True) -> dict[str, Any]:
    """The lab's part of a resolved document. `spaced` is false if a notation does not part its symbols by spaces."""
    settings = {key: inherit(defaults(LAB[key]), document.get(key, {})) for key in ("training", "decoding")}
    settings["model"] = filled_model(document.get("model", {}), spaced)
    finetune = document.get("finetune")
    if finetune is not None:
        fresh = {"loss": "output", "validation": None, "patience": None}
        finetune = inherit(settings["training"] | fresh, finetune)
    as_given = {key: document[key] for key in ("stages", "interventions", "labels") if document.get(key)}
    return settings | as_given | {"finetune": finetune, "seeds": document.get("seeds", LAB["seeds"]["default"])}


def lab_faults(
    document: Mapping[str, Any], splits: Sequence[str | None], spaced: bool = True
) -> Iterator[tuple[Keys, str]]:
    """The keys and a message for each fault that the schema cannot see."""
    settings = lab_settings(document, spaced)
    yield from model_faults(document.get("model", {}), spaced)
    decoding = Decoding(**settings["decoding"])
    if not decoding.temperature and (decoding.top_k or decoding.top_p < 1):
        yield ("decoding",), "top_k and top_p only act on sampling; set a temperature above 0, such as 1"
    if not decoding.temperature and decoding.samples > 1:
        yield ("decoding", "samples"), "greedy samples are all alike; set decoding.temperature above 0, such as 1"
    yield from stage_faults(document, settings, splits)
