"""The stages of training that `training`, `finetune` and `stages` ask for, with their own sweeps unrolled."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from alchemy_core.spec.checking import check, coerce
from alchemy_core.spec.inherit import inherit
from alchemy_core.spec.lab_schema import MAX_STAGES, TRAINING
from alchemy_core.spec.source import Keys
from alchemy_core.wording import listing, quote, suggest

_OBJECTIVES_WITH = {
    "samples": ("self_label", "grpo"),
    "temperature": ("self_label", "grpo"),
    "keep": ("self_label",),
    "reward": ("grpo",),
}
_GROUP = 8


@dataclass(frozen=True, kw_only=True)
class Training:
    """All that decides what a stage does to the weights. A key that its objective lacks is None."""

    split: str
    steps: int | None = None
    epochs: float | None = None
    batch_size: int
    optimizer: Literal["adamw", "sgd"]
    lr: float
    schedule: Literal["cosine", "linear", "constant"]
    warmup: float
    weight_decay: float
    clip: float
    loss: Literal["output", "all"]
    padding: Literal["none", "context", "group"]
    validation: str | None
    patience: int | None
    check_every: int
    objective: Literal["supervised", "self_label", "grpo"] = "supervised"
    samples: int | None = None
    temperature: float | None = None
    keep: Literal["always", "vote", "right"] | None = None
    reward: Literal["answer", "steps"] | None = None

    def stored(self) -> dict[str, Any]:
        """As JSON, without the keys that do not apply."""
        always = ("validation", "patience")
        stored = {key: value for key, value in vars(self).items() if value is not None or key in always}
        if self.objective == "supervised":
            del stored["objective"]
        return stored

    def steps_on(self, records: int) -> int:
        """The number of steps on a split of this size."""
        return self.steps or math.ceil((self.epochs or 1) * records / min(self.batch_size, records))


@dataclass(frozen=True)
class Watching:
    """What is recorded along the way. None of it changes the weights."""

    evaluate_every: int | None = None
    checkpoint_every: int | None = None
    trackers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stage:
    training: Training
    watching: Watching
    keys: Keys
    """Where the spec gives it: `training`, `finetune` or `stages.N`."""
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The values that it takes from its own sweep."""

    @property
    def name(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def split_overrides(self) -> dict[str, Any]:
        """The swept keys that change its split."""
        return {key: value for key, value in self.swept.items() if key not in TRAINING}


def stages_of(settings: Mapping[str, Any]) -> tuple[Stage, ...]:
    """The stages of a resolved document, in order."""
    return tuple(stage for keys, given in _written(settings) for stage in _unrolled(settings["training"], keys, given))


def _written(settings: Mapping[str, Any]) -> list[tuple[Keys, Mapping[str, Any]]]:
    if settings.get("stages"):
        return [(("stages", number), stage) for number, stage in enumerate(settings["stages"])]
    return [((name,), settings[name]) for name in ("training", "finetune") if settings[name]]


def _unrolled(shared: Mapping[str, Any], keys: Keys, given: Mapping[str, Any]) -> Iterator[Stage]:
    sweep = {key: _values(values) for key, values in given.get("sweep", {}).items()}
    fixed = inherit(shared, {key: value for key, value in given.items() if key != "sweep"})
    for values in itertools.product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        level = inherit(fixed, {key: coerce(value, TRAINING[key]) for key, value in swept.items() if key in TRAINING})
        watching = Watching(
            level.pop("evaluate_every", None), level.pop("checkpoint_every", None), tuple(level.pop("trackers", ()))
        )
        yield Stage(_training(level), watching, keys, swept)


def _values(values: str | Sequence[Any]) -> Sequence[Any]:
    """A list as it is, and `3-5` as 3, 4 and 5. Other text has no values."""
    if not isinstance(values, str):
        return values
    if not (ends := re.fullmatch(r"\s*(\d{1,9})\s*-\s*(\d{1,9})\s*", values, re.ASCII)):
        return ()
    first, last = map(int, ends.groups())
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


def _training(level: Mapping[str, Any]) -> Training:
    """Keep the keys that the objective has, and give them their defaults."""
    objective = level.get("objective", "supervised")
    keys = {key: value for key, value in level.items() if objective in _OBJECTIVES_WITH.get(key, (objective,))}
    if objective == "self_label":
        keys.setdefault("keep", "always")
    if objective == "grpo":
        keys = {"reward": "answer"} | keys | {"loss": "output", "padding": "none"}
    if objective != "supervised":
        keys.setdefault("samples", 1 if keys.get("keep") == "always" else _GROUP)
        keys.setdefault("temperature", 0.0 if keys["samples"] == 1 else 1.0)
    return Training(**keys)


def stage_faults(
    document: Mapping[str, Any], settings: Mapping[str, Any], splits: Sequence[str | None]
) -> Iterator[tuple[Keys, str]]:
    """`document` is the spec as it was written, and `settings` its lab's keys with their defaults."""
    if settings["finetune"] and settings.get("stages"):
        yield ("finetune",), "give either finetune or stages; fine-tuning is a last stage"
    elif settings["finetune"] and "split" not in document["finetune"]:
        yield ("finetune",), "needs the split to fine-tune on"
    if faults := list(_sweep_faults(settings.get("stages", ()))):
        yield from faults
        return
    stages = stages_of(settings)
    for stage in stages:
        for key, message in _training_faults(stage.training):
            yield _origin(document, stage, key), message
        for key in ("split", "validation"):
            name, origin = getattr(stage.training, key), _origin(document, stage, key)
            # A spec may give the lab's other keys and train on nothing, or on files.
            is_default = name == "train" and (splits == [None] or origin == ("training", "split"))
            if name is not None and name not in splits and not is_default:
                yield origin, f"unknown split {quote(name)}; {suggest(name, filter(None, splits))}"
    yield from _idle_keys(document, stages)


def _sweep_faults(stages: Sequence[Mapping[str, Any]]) -> Iterator[tuple[Keys, str]]:
    count = 0
    for number, stage in enumerate(stages):
        sweep = {key: _values(values) for key, values in stage.get("sweep", {}).items()}
        count += math.prod(map(len, sweep.values()))
        if count > MAX_STAGES:
            yield ("stages", number), f"this makes {count:,} stages; {MAX_STAGES:,} may run"
            return
        for key, values in sweep.items():
            keys = ("stages", number, "sweep", key)
            if not values:
                yield keys, "expected a list of values, or a range such as 1-20"
            elif key in TRAINING:
                for value in values:
                    yield from ((keys, message) for _, message in check(coerce(value, TRAINING[key]), TRAINING[key]))


def _training_faults(training: Training) -> Iterator[tuple[str, str]]:
    compares = "grpo" if training.objective == "grpo" else "a vote" if training.keep == "vote" else None
    if compares and training.samples == 1:
        yield "samples", f"{compares} compares several outputs of each prompt; give 2 or more"
    elif (training.samples or 1) > 1 and not training.temperature:
        yield "temperature", "greedy samples are all alike; give a temperature above 0, such as 1"


def _given(document: Mapping[str, Any], stage: Stage) -> Mapping[str, Any]:
    """The keys that were written for this stage itself."""
    written: Any = document
    for key in stage.keys:
        written = written[key] if isinstance(key, int) else written.get(key, {})
    return {**written, **stage.swept}


def _origin(document: Mapping[str, Any], stage: Stage, key: str) -> Keys:
    """Where the value that a stage has for this key was written."""
    if key in stage.swept:
        return (*stage.keys, "sweep", key)
    return (*stage.keys, key) if key in _given(document, stage) else ("training", key)


def _idle_keys(document: Mapping[str, Any], stages: Sequence[Stage]) -> Iterator[tuple[Keys, str]]:
    """A key of some objective must reach a stage that has this objective."""
    shared = document.get("training", {})
    for key, objectives in _OBJECTIVES_WITH.items():
        message = f"has no effect; it goes with the objective {' or '.join(objectives)}"
        using = {stage.keys for stage in stages if stage.training.objective in objectives}
        if key in shared and not using:
            yield ("training", key), message
        for stage in stages:
            if stage.keys not in using and _given(document, stage).get(key) not in (None, shared.get(key)):
                yield _origin(document, stage, key), message
    for stage in stages:
        given = _given(document, stage)
        unused = [key for key in ("loss", "padding") if given.get(key) not in (None, getattr(stage.training, key))]
        if unused and stage.keys[0] == "stages":
            yield stage.keys, f"grpo's loss is on what the model wrote, unpadded; remove {listing(unused)}"
