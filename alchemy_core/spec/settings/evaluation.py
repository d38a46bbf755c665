"""The keys that say how a model is asked and scored: `decoding`, `interventions`, `metrics` and `baselines`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Registry
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.coercion import typed_by_spelling
from alchemy_core.spec.keys.declarations import Syntax, key, keys_of, read_keys, stored_keys
from alchemy_core.utils.wording import quote, suggest

MAX_SAMPLES = 4096
MAX_FILLERS = 10_000
MAX_LOOPS = 256
_OF_THE_MODEL = ("loops", "config")
"""The keys of `decoding` that change the model itself."""

FREE_KEYS = Syntax({"type": ["object"]}, typed_by_spelling)
"""The syntax of a mapping whose keys only a model's code knows."""

CUTS = ("truncate", "filler")
"""The interventions that take steps away from a trace."""
PERTURB = "perturb"
INTERVENTIONS = ("slip", *CUTS, PERTURB)


def names_an_edit(intervention: str, registry: Registry) -> bool:
    """Whether an intervention is a plugin's. Of the built-in ones, only `perturb` gives way to an edit of its name."""
    if intervention == PERTURB:
        return PERTURB in registry.edits
    return intervention not in INTERVENTIONS


@dataclass(frozen=True)
class Decoding:
    """How a model picks the tokens of its output. Temperature 0 is greedy."""

    temperature: float = key("The sampling temperature; 0 is greedy.", default=0.0, minimum=0)
    top_k: int | None = key("Sample from the k likeliest tokens.", minimum=1)
    top_p: float = key(
        "Sample from the likeliest tokens that add up to this probability.", default=1.0, exclusiveMinimum=0, maximum=1
    )
    max_new_tokens: int | None = key(
        "Stop after this many tokens. Default: twice the label's length plus 16.", minimum=1
    )
    samples: int = key(
        "Outputs for each record, for pass@k and the majority vote.", default=1, minimum=1, maximum=MAX_SAMPLES
    )
    loops: int | None = key(
        "Run the layers of a model with `model.loops` this many times. Default: the most that it was trained with.",
        minimum=1,
        maximum=MAX_LOOPS,
    )
    config: Mapping[str, Any] = key(
        "Keyword arguments for the `forward` method of a plugin's architecture.", FREE_KEYS, default={}
    )

    def stored(self) -> dict[str, Any]:
        """Its keys as JSON, for manifests and resolved specs."""
        stored = stored_keys(self)
        for name in _OF_THE_MODEL:
            if not stored[name]:  # so that tests from before these keys still count as done
                del stored[name]
        return stored

    def model_settings(self) -> dict[str, Any]:
        """What `loops` and `config` change in the model itself, by the names of the parameters."""
        return {**self.config, "loops": self.loops} if self.loops else dict(self.config)

    def refuse_model_settings(self, reader: str) -> None:
        """Refuse `loops` and `config` for a `reader` that would ignore them, such as "a server"."""
        for name in _OF_THE_MODEL:
            if getattr(self, name):
                raise SpecError(f"decoding.{name}: has no effect on {reader}; remove it")


@dataclass(frozen=True)
class Evaluation:
    """How a model is asked, and what is measured beside its accuracy."""

    decoding: Decoding = key("How to predict.", default=Decoding())
    interventions: tuple[str, ...] = key(
        "A list of changes to try on the model's own trace: `slip`, `truncate`, `filler`, `perturb`, or a plugin's.",
        default=(),
        uniqueItems=True,
    )
    filler_tokens: int | None = key(
        "How many fillers the intervention `filler` puts in. Default: one for each word that it cuts.",
        minimum=0,
        maximum=MAX_FILLERS,
    )
    metrics: tuple[str, ...] = key(
        "A list of metrics, whose means are reported for every test split.", default=(), uniqueItems=True
    )
    baselines: tuple[str, ...] = key(
        "A list of your own baselines, whose accuracies are reported for every test split.",
        default=(),
        uniqueItems=True,
    )


EVALUATION = keys_of(Evaluation)


def read_evaluation(document: Mapping[str, Any], registry: Registry, faults: SpecFaults) -> Evaluation:
    """Read these keys of a checked document, and add what is wrong with them to `faults`."""
    evaluation = read_keys(Evaluation, document)

    for name in evaluation.metrics:
        if name not in registry.metrics:
            faults.add(("metrics",), registry.unknown("metric", name))
    for name in evaluation.baselines:
        if name not in registry.baselines:
            faults.add(("baselines",), registry.unknown("baseline", name))

    _check_interventions(evaluation, registry, faults)
    _check_decoding(evaluation.decoding, faults)
    return evaluation


def _check_interventions(evaluation: Evaluation, registry: Registry, faults: SpecFaults) -> None:
    known = [*INTERVENTIONS, *registry.edits]
    for name in evaluation.interventions:
        if name not in known:
            faults.add(("interventions",), f"{quote(name)} is not known; {suggest(name, known)}")

    if evaluation.filler_tokens is not None and "filler" not in evaluation.interventions:
        mend = "add that to `interventions`, or for records with N fillers use `template: {fillers: N}`"
        faults.add(("filler_tokens",), f"is for the intervention filler; {mend}")


def _check_decoding(decoding: Decoding, faults: SpecFaults) -> None:
    if decoding.loops and "loops" in decoding.config:
        faults.add(("decoding", "config", "loops"), "decoding.loops sets this too; remove one of them")
    if not decoding.temperature:
        _check_greedy(decoding, faults)


def _check_greedy(decoding: Decoding, faults: SpecFaults) -> None:
    if decoding.top_k or decoding.top_p < 1:
        faults.add(("decoding",), "top_k and top_p only act on sampling; set a temperature above 0, such as 1")
    if decoding.samples > 1:
        faults.add(("decoding", "samples"), "greedy samples are all alike; set decoding.temperature above 0, such as 1")


def evaluation_document(document: Mapping[str, Any], evaluation: Evaluation) -> dict[str, Any]:
    """These keys as a resolved spec holds them. It is empty if the spec has none of them."""
    resolved = {name: document[name] for name in EVALUATION if document.get(name) not in (None, [], {})}
    if resolved:
        resolved["decoding"] = evaluation.decoding.stored()
    return resolved
