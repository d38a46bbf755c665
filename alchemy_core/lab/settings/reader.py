"""Reading the lab's keys of a spec into `LabSettings`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from alchemy_core.lab.settings import SECTION_NAME
from alchemy_core.lab.settings.model_settings import ModelSettings, model_faults
from alchemy_core.lab.settings.stage_reader import StageReader, filled_trainings
from alchemy_core.lab.settings.stages import STAGE, STAGES, Stage
from alchemy_core.spec import (
    SEED_BOUNDS,
    ConditionalValue,
    Fault,
    SectionContext,
    SectionResult,
    Spec,
    SpecFaults,
    SplitRoles,
    Syntax,
    key,
    read_keys,
)


def _read_names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


_NAMES = Syntax({"type": ["string", "array", "null"], "items": {"type": ["string"]}, "uniqueItems": True}, _read_names)


@dataclass(frozen=True)
class LabSettings:
    """All that a spec tells the lab. `training` and `finetune` have become `stages`."""

    seeds: tuple[int, ...] = key(
        "Train one model for each. A seed sets the first weights, the order of records and sampled outputs.",
        default=(0,),
        items={"type": ["integer"], **SEED_BOUNDS},
        minItems=1,
        uniqueItems=True,
    )
    model: ModelSettings = key("The model to train.")
    stages: tuple[Stage, ...] = key("A list of trainings, one after the other. Each inherits from `training`.", STAGES)
    probes: tuple[str, ...] = key(
        "A list of what linear probes read from each layer: `steps` for the true steps, or the name of a tag.",
        default=(),
        uniqueItems=True,
    )
    labels: Mapping[str, str] = key("Your own names for things in the report.", default={})
    select: tuple[str, ...] = key(
        "A swept key, or a list of them. The report keeps only the values that do best on the validation split.",
        _NAMES,
        default=(),
    )

    @property
    def selects_on(self) -> str | None:
        """The split on which `select` chooses: the last that a stage validates on, or else `validation`."""
        if not self.select:
            return None
        named = [stage.validation for stage in self.stages if stage.validation]
        return named[-1] if named else "validation"


def lab_settings(spec: Spec) -> LabSettings:
    """What a spec tells the lab. One without any of the lab's keys has the defaults."""
    settings: LabSettings = spec.sections.get(SECTION_NAME) or _default_settings(spec)
    return settings


@lru_cache(maxsize=32)
def _default_settings(spec: Spec) -> Any:
    faults = SpecFaults(spec.source)
    result = read_lab({}, SectionContext(list(spec.splits), spec.spaced, spec.registry, faults))
    faults.raise_all()
    return result.value


def read_lab(values: Mapping[str, Any], context: SectionContext) -> SectionResult:
    """Read the lab's keys, which their schemas have accepted."""
    given_model = values.get("model", {})
    context.faults.extend(model_faults(given_model, context.spaced))
    model = ModelSettings.read(given_model, context.spaced)
    stages = StageReader(values, context).read()

    given = {name: value for name, value in values.items() if value not in (None, [], {})}
    settings = read_keys(LabSettings, given, model=model, stages=stages)
    context.faults.extend(_select_faults(settings, context.splits))

    given.pop("select", None)  # it goes with the sweep, which one variant does not have
    resolved = given | filled_trainings(values) | {"model": model.stored(), "seeds": list(settings.seeds)}
    return SectionResult(settings, resolved, _split_roles(settings), _conditional_values(values, stages))


def _select_faults(settings: LabSettings, splits: Sequence[str | None]) -> Iterator[Fault]:
    split = settings.selects_on
    if split is None:
        return
    if split not in splits:
        yield ("select",), "needs a split to choose on; call one `validation`, or name one in training.validation"
    elif any(stage.split == split for stage in settings.stages):
        yield ("select",), f"would choose on {split}, which is trained on; give it a split of its own"


def _split_roles(settings: LabSettings) -> SplitRoles:
    trained = tuple(stage.trained_split for stage in settings.stages)
    validated = tuple(stage.validation for stage in settings.stages if stage.validation)
    return SplitRoles(trained, validated, settings.selects_on)


def _conditional_values(values: Mapping[str, Any], stages: Sequence[Stage]) -> list[ConditionalValue]:
    """A loss or a padding under `training` has an effect only if some stage imitates."""
    why_unused = None
    if all(stage.learns_from == "rewards" for stage in stages):
        why_unused = "every stage learns from rewards, on what the model wrote; remove it"

    conditional = []
    training = values.get("training", {})
    for name in ("loss", "padding"):
        if name in training and training[name] != STAGE[name]["default"]:
            conditional.append(ConditionalValue(("training", name), training[name], why_unused))
    return conditional
