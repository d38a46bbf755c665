"""The stages of training that `training`, `finetune` and `stages` ask for, with their own sweeps unrolled."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from alchemy_core.spec.checking import SpecFaults, check, coerce, defaults
from alchemy_core.spec.declaring import Syntax, key, keys_of, mapping, read_keys
from alchemy_core.spec.inherit import Sweep, inherit
from alchemy_core.spec.source import Keys
from alchemy_core.wording import listing, quote, suggest

MAX_STAGES = 1000
MAX_SAMPLES = 4096

_GROUP = 8
_OBJECTIVES_WITH = {
    "samples": ("self_label", "grpo"),
    "temperature": ("self_label", "grpo"),
    "keep": ("self_label",),
    "reward": ("grpo",),
}
_FRESH_IN_FINETUNE = {"loss": "output", "validation": None, "patience": None}


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One training. A key that its objective lacks is None. The keys that are not stored leave the weights alone."""

    origin: Keys
    """Where the spec gives it: `training`, `finetune` or `stages.N`."""
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The values that it takes from its own sweep."""
    shown: Mapping[str, Any] = field(default_factory=dict)
    """The same, with its name in place of a value that has one."""

    split: str = key("The split to train on.", default="train")
    steps: int | None = key("Optimiser steps.", default=1000, null=False, minimum=1)
    epochs: float | None = key("Passes over the split, in place of `steps`.", null=False, exclusiveMinimum=0)
    batch_size: int = key("Records in a step, over all processes.", default=32, minimum=1, maximum=2**20)
    optimizer: Literal["adamw", "sgd"] = key("The optimiser.", default="adamw")
    lr: float = key("The peak learning rate.", default=8e-3, exclusiveMinimum=0)
    schedule: Literal["cosine", "linear", "constant"] = key("The learning rate after warm-up.", default="cosine")
    warmup: float = key("The share of steps spent warming up.", default=0.1, minimum=0, maximum=1)
    weight_decay: float = key("Weight decay of matrices.", default=0.01, minimum=0)
    clip: float = key("The largest gradient norm.", default=1.0, exclusiveMinimum=0)
    loss: Literal["output", "all"] = key("The tokens that the loss is on.", default="output")
    padding: Literal["none", "context", "group"] = key(
        "Pad to the batch's longest, to the context, or join and cut.", default="none"
    )
    validation: str | None = key("A split whose loss picks the weights that are kept.", default=None)
    patience: int | None = key("Stop after so many checks with no better validation.", default=None, minimum=1)
    check_every: int = key("Steps between logging, validating and saving.", default=50, minimum=1)

    objective: Literal["supervised", "self_label", "grpo"] = key(
        "What the model learns from. Default: supervised.", implied="supervised"
    )
    samples: int | None = key(
        "Outputs drawn for each prompt, in self_label and grpo. Default: 8, but 1 with `keep: always`.",
        null=False,
        minimum=1,
        maximum=MAX_SAMPLES,
    )
    temperature: float | None = key(
        "Of those samples. Default: 1, but 0 (greedy) for one sample.", null=False, minimum=0
    )
    keep: Literal["always", "vote", "right"] | None = key(
        "Which of its outputs self_label trains on. Default: always.", null=False
    )
    reward: Literal["answer", "steps"] | None = key("What grpo rewards. Default: answer.", null=False)

    evaluate_every: int | None = key("Steps between points of each test split's curve.", is_stored=False, minimum=1)
    checkpoint_every: int | None = key("Steps between checkpoints that are kept.", is_stored=False, minimum=1)
    trackers: tuple[Literal["tensorboard", "wandb"], ...] = key(
        "Where else to log. Default: nowhere.", implied=(), is_stored=False, uniqueItems=True
    )

    @property
    def name(self) -> str:
        return ".".join(map(str, self.origin))

    @property
    def is_finetune(self) -> bool:
        """Such a stage is reported together with the one before it."""
        return self.origin == ("finetune",)

    @property
    def split_overrides(self) -> dict[str, Any]:
        """The swept keys that change its split."""
        return {name: value for name, value in self.swept.items() if name not in STAGE}

    def steps_on(self, records: int) -> int:
        """The number of steps on a split of this size."""
        return self.steps or math.ceil((self.epochs or 1) * records / min(self.batch_size, records))


STAGE = keys_of(Stage)

_INHERITED = {
    name: {rule: value for rule, value in rules.items() if rule != "default"} for name, rules in STAGE.items()
}
_SWEEP = Sweep.schema(
    "One stage for each value, in order. A key is one of the stage or of its split; values are as in `sweep`."
)
_ONE_OF_STAGES = mapping("A stage.", _INHERITED | {"sweep": _SWEEP})

TRAINING = mapping("How to train.", STAGE)
FINETUNE = mapping(
    "A second training, on another split. It inherits from `training`, but its loss is on the output.",
    _INHERITED,
    "object null",
)
STAGES = Syntax({"type": ["array", "null"], "items": _ONE_OF_STAGES, "minItems": 1, "maxItems": MAX_STAGES})


def filled_trainings(document: Mapping[str, Any]) -> dict[str, Any]:
    """The keys `training` and `finetune`, with all that they inherit."""
    training, finetune = inherit(defaults(TRAINING), document.get("training", {})), document.get("finetune")
    if finetune is not None:
        finetune = inherit(training | _FRESH_IN_FINETUNE, finetune)
    return {"training": training, "finetune": finetune}


def read_stages(document: Mapping[str, Any], splits: Sequence[str | None], faults: SpecFaults) -> tuple[Stage, ...]:
    """The stages of a spec, in order."""
    filled = filled_trainings(document)
    written: dict[Keys, Mapping[str, Any]] = {("training",): document.get("training", {})}
    if document.get("stages"):
        written = {("stages", number): given for number, given in enumerate(document["stages"])}
        if filled["finetune"]:
            faults.add(("finetune",), "give either finetune or stages; fine-tuning is a last stage")
    elif filled["finetune"]:
        written["finetune",] = document["finetune"]
        if "split" not in document["finetune"]:
            faults.add(("finetune",), "needs the split to fine-tune on")

    sweeps = {origin: Sweep.of(given.get("sweep", {})) for origin, given in written.items()}
    if refused := list(_sweep_faults(sweeps)):
        faults.extend(refused)
        return ()
    stages: list[Stage] = []
    for origin, given in written.items():
        level = inherit(filled["finetune" if origin == ("finetune",) else "training"], given)
        stages += (replace(_stage(level, origin, swept), shown=shown) for swept, shown in sweeps[origin].combinations())
    for stage in stages:
        faults.extend(_stage_faults(stage, written[stage.origin], splits))
    faults.extend(_objective_faults(stages, written, document.get("training", {})))
    return tuple(stages)


def _stage(level: Mapping[str, Any], origin: Keys, swept: Mapping[str, Any]) -> Stage:
    """Keep the keys that the objective has, and give them their defaults."""
    level = inherit(level, {name: coerce(value, STAGE[name]) for name, value in swept.items() if name in STAGE})
    objective = level.get("objective", Stage.objective)
    given = {name: value for name, value in level.items() if objective in _OBJECTIVES_WITH.get(name, (objective,))}
    if objective == "self_label":
        given.setdefault("keep", "always")
    if objective == "grpo":
        given = {"reward": "answer"} | given | {"loss": "output", "padding": "none"}
    if objective != "supervised":
        given.setdefault("samples", 1 if given.get("keep") == "always" else _GROUP)
        given.setdefault("temperature", 0.0 if given["samples"] == 1 else 1.0)
    return read_keys(Stage, given, origin=origin, swept=swept, steps=given.get("steps"))  # `epochs` drops the default


def _sweep_faults(sweeps: Mapping[Keys, Sweep]) -> Iterator[tuple[Keys, str]]:
    count = 0
    for origin, sweep in sweeps.items():
        # A key without values makes the count 0, however long the range of another.
        if empty := [((*origin, "sweep", *keys), message) for keys, message in sweep.faults()]:
            yield from empty
            continue
        count += sweep.count
        if count > MAX_STAGES:
            yield origin, f"this makes {count:,} stages; {MAX_STAGES:,} may run"
            return
        for name, values in sweep.values.items():
            for value in values if name in STAGE else ():
                for _, message in check(coerce(value, STAGE[name]), STAGE[name]):
                    yield (*origin, "sweep", name), message


def _stage_faults(stage: Stage, given: Mapping[str, Any], splits: Sequence[str | None]) -> Iterator[tuple[Keys, str]]:
    compares = "grpo" if stage.objective == "grpo" else "a vote" if stage.keep == "vote" else None
    if compares and stage.samples == 1:
        yield _source(stage, given, "samples"), f"{compares} compares several outputs of each prompt; give 2 or more"
    elif (stage.samples or 1) > 1 and not stage.temperature:
        yield (
            _source(stage, given, "temperature"),
            "greedy samples are all alike; give a temperature above 0, such as 1",
        )
    for name, split in (("split", stage.split), ("validation", stage.validation)):
        keys = _source(stage, given, name)
        # A spec may give the lab's other keys and train on nothing, or on files.
        is_default = split == "train" and (splits == [None] or keys == ("training", "split"))
        if split is not None and split not in splits and not is_default:
            yield keys, f"unknown split {quote(split)}; {suggest(split, filter(None, splits))}"
    own = {**given, **stage.swept}
    unused = [name for name in ("loss", "padding") if own.get(name) not in (None, getattr(stage, name))]
    if unused and stage.origin[0] == "stages":
        yield stage.origin, f"grpo's loss is on what the model wrote, unpadded; remove {listing(unused)}"


def _objective_faults(
    stages: Sequence[Stage], written: Mapping[Keys, Mapping[str, Any]], shared: Mapping[str, Any]
) -> Iterator[tuple[Keys, str]]:
    """A key of some objective must reach a stage that has this objective."""
    for name, objectives in _OBJECTIVES_WITH.items():
        message = f"has no effect; it goes with the objective {' or '.join(objectives)}"
        using = {stage.origin for stage in stages if stage.objective in objectives}
        if name in shared and not using:
            yield ("training", name), message
        for stage in stages:
            given = written[stage.origin]
            if stage.origin not in using and stage.swept.get(name, given.get(name)) not in (None, shared.get(name)):
                yield _source(stage, given, name), message


def _source(stage: Stage, given: Mapping[str, Any], name: str) -> Keys:
    """Where the value that a stage has for this key was written."""
    if name in stage.swept:
        return (*stage.origin, "sweep", name)
    return (*stage.origin, name) if name in given else ("training", name)
