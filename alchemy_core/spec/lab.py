"""The keys of a spec that belong to the lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from alchemy_core.plugin import Registry
from alchemy_core.spec.checking import SpecFaults, coerce
from alchemy_core.spec.declaring import SEED_BOUNDS, Syntax, key, keys_of, read_keys, stored_keys
from alchemy_core.spec.model_settings import ModelSettings, model_faults
from alchemy_core.spec.stages import FINETUNE, STAGES, TRAINING, Stage, filled_trainings, read_stages
from alchemy_core.utils.wording import quote, suggest

MAX_SAMPLES = 4096

CUTS = ("truncate", "filler")
INTERVENTIONS = ("slip", *CUTS)

_KEYS = Syntax({"type": ["string", "array", "null"], "items": {"type": ["string"]}, "uniqueItems": True})


@dataclass(frozen=True)
class Decoding:
    """How to predict. Temperature 0 is greedy."""

    temperature: float = key("The sampling temperature; 0 is greedy.", default=0.0, minimum=0)
    top_k: int | None = key("Sample from the k likeliest tokens.", default=None, minimum=1)
    top_p: float = key(
        "Sample from the likeliest tokens that add up to this probability.", default=1.0, exclusiveMinimum=0, maximum=1
    )
    max_new_tokens: int | None = key(
        "Stop after this many tokens. Default: twice the label's length plus 16.", default=None, minimum=1
    )
    samples: int = key(
        "Outputs for each record, for pass@k and the majority vote. Default: 1.",
        implied=1,
        minimum=1,
        maximum=MAX_SAMPLES,
    )

    def stored(self) -> dict[str, Any]:
        """The mapping that resolved specs, manifests and the keys of tests hold."""
        return stored_keys(self)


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
    decoding: Decoding = key("How to predict.", implied=Decoding())
    interventions: tuple[str, ...] = key(
        "A list of changes to try on the model's own trace: `slip`, `truncate`, `filler`, or a plugin's.",
        implied=(),
        uniqueItems=True,
    )
    probes: tuple[Literal["steps"], ...] = key(
        "`[steps]` fits linear probes that read the true steps from each layer.", implied=(), uniqueItems=True
    )
    metrics: tuple[str, ...] = key(
        "A list of metrics, whose means are reported for every test split.", implied=(), uniqueItems=True
    )
    baselines: tuple[str, ...] = key(
        "A list of your own baselines, whose accuracies are reported for every test split.",
        implied=(),
        uniqueItems=True,
    )
    labels: Mapping[str, str] = key("Your own names for things in the report.", implied={})
    select: tuple[str, ...] = key(
        "A swept key, or a list of them. The report keeps only the values that do best on the validation split.",
        _KEYS,
        implied=(),
    )

    @property
    def selects_on(self) -> str | None:
        """The last validation split that a stage names, or else the split that is called so."""
        named = [stage.validation for stage in self.stages if stage.validation]
        return ["validation", *named][-1] if self.select else None


LAB = {"training": TRAINING, "finetune": FINETUNE, **keys_of(LabSettings)}


def read_lab(
    document: Mapping[str, Any], splits: Sequence[str | None], spaced: bool, registry: Registry, faults: SpecFaults
) -> LabSettings:
    """`spaced` is false if a notation does not part its symbols by spaces."""
    model = document.get("model", {})
    faults.extend(model_faults(model, spaced))
    stages = read_stages(document, splits, registry, faults)
    select = selected_keys(document)
    lab = read_keys(LabSettings, document, model=ModelSettings.of(model, spaced), stages=stages, select=select)
    unknown = [name for name in lab.metrics if name not in registry.metrics]
    faults.extend((("metrics",), registry.unknown("metric", name)) for name in unknown)
    unknown = [name for name in lab.baselines if name not in registry.baselines]
    faults.extend((("baselines",), registry.unknown("baseline", name)) for name in unknown)
    known = [*INTERVENTIONS, *registry.edits]
    for name in (name for name in lab.interventions if name not in known):
        faults.add(("interventions",), f"{quote(name)} is not known; {suggest(name, known)}")
    decoding = lab.decoding
    if not decoding.temperature and (decoding.top_k or decoding.top_p < 1):
        faults.add(("decoding",), "top_k and top_p only act on sampling; set a temperature above 0, such as 1")
    if not decoding.temperature and decoding.samples > 1:
        faults.add(("decoding", "samples"), "greedy samples are all alike; set decoding.temperature above 0, such as 1")
    if lab.select and lab.selects_on not in splits:
        faults.add(("select",), "needs a split to choose on; call one `validation`, or name one in training.validation")
    elif lab.selects_on in {stage.split for stage in stages}:
        faults.add(("select",), f"would choose on {lab.selects_on}, which is trained on; give it a split of its own")
    return lab


def selected_keys(document: Mapping[str, Any]) -> tuple[str, ...]:
    """The document need not be checked yet."""
    given = coerce(document.get("select"), _KEYS.schema)
    return tuple(name for name in (given if isinstance(given, list) else [given]) if isinstance(name, str))


def lab_document(document: Mapping[str, Any], lab: LabSettings) -> dict[str, Any]:
    """The lab's part of a resolved spec, which is empty if the spec has none of its keys."""
    if not LAB.keys() & document.keys():
        return {}
    given = {name: document[name] for name in LAB if document.get(name) not in (None, [], {})}
    given.pop("select", None)  # it goes with the sweep, which one variant no longer has
    decoding = lab.decoding.stored() | document.get("decoding", {})  # a written `samples: 1` stays in the manifest
    filled = {"decoding": decoding, "model": lab.model.stored(), "seeds": list(lab.seeds)}
    return given | filled_trainings(document) | filled
