"""The stages of training that `training`, `finetune` and `stages` ask for, with their own sweeps unrolled."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal

from alchemy_core.errors import ParameterError
from alchemy_core.plugin import OWN_REWARDS, Objective, Registry, Teacher, as_json, describe_failure, source_file
from alchemy_core.spec.checking import SpecFaults, check, coerce, defaults
from alchemy_core.spec.declaring import Schema, Syntax, key, keys_of, mapping, read_keys, stored_keys
from alchemy_core.spec.inherit import Sweep, inherit, rivals
from alchemy_core.spec.source import Keys
from alchemy_core.utils.wording import listing, quote, suggest

MAX_STAGES = 1000

_FRESH_IN_FINETUNE = {"loss": "output", "validation": None, "patience": None}


@dataclass(frozen=True)
class Rehearsal:
    """Each key is named for what its stages learned from."""

    records: float = key("The share of each batch that is true records of earlier stages.", implied=0.0, minimum=0)
    labels: float = key("The share that is labels which the model wrote in earlier stages.", implied=0.0, minimum=0)


_REHEARSAL = Syntax(mapping("", keys_of(Rehearsal), "object null"), partial(read_keys, Rehearsal))


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One training. The keys that are not stored leave the weights alone."""

    origin: Keys
    """Where the spec gives it: `training`, `finetune` or `stages.N`."""
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The values that it takes from its own sweep."""
    shown: Mapping[str, Any] = field(default_factory=dict)
    """The same, with its name in place of a value that has one."""
    split_overrides: Mapping[str, Any] = field(default_factory=dict)
    """The swept values that change its split."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Those of its objective, with their defaults."""
    learns_from: Teacher = "records"

    split: str = key("The split to train on.", default="train")
    steps: int | None = key("The number of optimiser steps.", default=1000, null=False, minimum=1)
    epochs: float | None = key("Passes over the split, in place of `steps`.", null=False, exclusiveMinimum=0)
    batch_size: int = key("Records in a step, summed over all processes.", default=32, minimum=1, maximum=2**20)
    optimizer: Literal["adamw", "sgd"] = key("`adamw`, or `sgd` with momentum 0.9.", default="adamw")
    lr: float = key("The peak learning rate. Lower it for a pretrained model.", default=8e-3, exclusiveMinimum=0)
    schedule: Literal["cosine", "linear", "constant"] = key(
        "How the learning rate changes after warm-up.", default="cosine"
    )
    warmup: float = key("The share of steps spent warming up.", default=0.1, minimum=0, maximum=1)
    weight_decay: float = key("Weight decay, applied to matrices only.", default=0.01, minimum=0)
    clip: float = key("The largest gradient norm.", default=1.0, exclusiveMinimum=0)
    loss: Literal["output", "all"] = key(
        "Put the loss on the record's `output`, or on `all` tokens. Not for GRPO.", default="output"
    )
    padding: Literal["none", "context", "group"] = key(
        "`none` pads to the batch's longest record, and `context` to the context length. `group` joins the "
        "records and cuts them into pieces of the context length. Not for GRPO.",
        default="none",
    )
    validation: str | None = key(
        "A split. The weights with the lowest loss on up to 2,048 of its records are kept.", default=None
    )
    patience: int | None = key("Stop after this many checks without a lower validation loss.", default=None, minimum=1)
    check_every: int = key("Steps between checks. A check logs, validates and saves.", default=50, minimum=1)

    objective: str = key(
        "`supervised` (the default), `self_label`, `grpo`, or a plugin's objective.", implied="supervised"
    )
    rehearse: Rehearsal | None = key("Mix what earlier stages trained on into each batch.", _REHEARSAL)

    evaluate_every: int | None = key(
        "Every so many steps, decode up to 500 records of each test split greedily, for `curves.csv`.",
        is_stored=False,
        minimum=1,
    )
    checkpoint_every: int | None = key(
        "Every so many steps, keep a checkpoint in `checkpoints/step-N`.", is_stored=False, minimum=1
    )
    trackers: tuple[Literal["tensorboard", "wandb"], ...] = key(
        "Also log to `tensorboard` or `wandb`, which must be installed. They write below `tracked/`.",
        implied=(),
        is_stored=False,
        uniqueItems=True,
    )

    @property
    def name(self) -> str:
        return ".".join(map(str, self.origin))

    @property
    def is_finetune(self) -> bool:
        """Such a stage is reported together with the one before it."""
        return self.origin == ("finetune",)

    @property
    def own_share(self) -> float:
        """That of a batch which is not rehearsed."""
        return 1 - self.rehearse.records - self.rehearse.labels if self.rehearse else 1

    def steps_on(self, records: int) -> int:
        """The number of steps on a split of this size."""
        each = self.batch_size * self.own_share if self.rehearse else min(self.batch_size, records)
        return self.steps or math.ceil((self.epochs or 1) * records / each)

    def stored(self) -> dict[str, Any]:
        """All its keys that decide the weights, as JSON."""
        own = {name: value for name, value in self.keys.items() if value is not None}
        return stored_keys(self) | own | ({"rehearse": asdict(self.rehearse)} if self.rehearse else {})


STAGE = keys_of(Stage)

_INHERITED = {
    name: {rule: value for rule, value in rules.items() if rule != "default"} for name, rules in STAGE.items()
}
_SWEEP = Sweep.schema("Repeat the stage for each value, in order. It can vary keys of the stage or of its split.")
_ONE_OF_STAGES = mapping("A stage.", _INHERITED | {"sweep": _SWEEP})

TRAINING = mapping("How to train.", STAGE)
FINETUNE = mapping(
    "A second stage, which must name its `split`. It inherits from `training`, except `loss`, "
    "`validation` and `patience`.",
    _INHERITED,
    "object null",
)
STAGES = Syntax({"type": ["array", "null"], "items": _ONE_OF_STAGES, "minItems": 1, "maxItems": MAX_STAGES})


def with_objectives(keys: Mapping[str, Schema], registry: Registry) -> dict[str, Schema]:
    """A spec's keys, with those of all objectives in its stages. Each stage is held to its own objective's later."""
    added: dict[str, Schema] = {}
    for name, owners in _owners(registry).items():
        schemas = [owner.parameters.schema["properties"][name] for owner in owners]
        kinds = {frozenset(schema["type"]) - {"null"} for schema in schemas}
        added[name] = {"description": f"A key of {' and '.join(owner.name for owner in owners)}."}
        if len(owners) == 1:
            added[name] |= {rule: value for rule, value in schemas[0].items() if rule != "default"}
        elif len(kinds) == 1:
            added[name]["type"] = sorted({kind for schema in schemas for kind in schema["type"]})
    added["objective"] = STAGE["objective"] | {"examples": list(registry.objectives)}

    def widened(level: Schema) -> Schema:
        return level | {"properties": level["properties"] | added}

    stages = keys["stages"] | {"items": widened(keys["stages"]["items"])}
    return {**keys, "training": widened(keys["training"]), "finetune": widened(keys["finetune"]), "stages": stages}


def _owners(registry: Registry) -> dict[str, list[Objective]]:
    owners: dict[str, list[Objective]] = {}
    for objective in registry.objectives.values():
        for name in objective.parameters.annotations:
            if not _is_taken(name):
                owners.setdefault(name, []).append(objective)
    return owners


def _is_taken(name: str) -> bool:
    return name in _ONE_OF_STAGES["properties"] or bool(rivals(name))


def filled_trainings(document: Mapping[str, Any]) -> dict[str, Any]:
    """The keys `training` and `finetune`, with all that they inherit."""
    training = inherit(defaults(TRAINING), document.get("training", {}))
    finetune = document.get("finetune")
    if finetune is not None:
        finetune = inherit(training | _FRESH_IN_FINETUNE, finetune)
    return {"training": training, "finetune": finetune}


def read_stages(
    document: Mapping[str, Any], splits: Sequence[str | None], registry: Registry, faults: SpecFaults
) -> tuple[Stage, ...]:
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
    levels: list[tuple[Stage, Mapping[str, Any]]] = []
    for origin, given in written.items():
        inherited = inherit(filled["finetune" if origin == ("finetune",) else "training"], given)
        levels += (_stage(inherited, origin, swept, shown) for swept, shown in sweeps[origin].combinations())
    used = {stage.objective for stage, _ in levels}
    theirs = {name for name, owners in _owners(registry).items() if any(owner.name in used for owner in owners)}
    stages: list[Stage] = []
    for stage, level in levels:
        given = written[stage.origin]
        found = list[tuple[str, str]]()
        changes = {name: value for name, value in stage.swept.items() if name not in STAGE and name not in theirs}
        stage = _with_objective(replace(stage, split_overrides=changes), level, registry, found)
        stages.append(replace(stage, rehearse=_rehearsal(stage, stages, found)))
        faults.extend((_source(stage, given, name), message) for name, message in found)
        faults.extend(_stage_faults(stage, given, splits))
    if used <= registry.objectives.keys():
        faults.extend(_idle_faults(stages, written, document.get("training", {}), registry))
    return tuple(stages)


def _stage(
    level: Mapping[str, Any], origin: Keys, swept: Mapping[str, Any], shown: Mapping[str, Any]
) -> tuple[Stage, Mapping[str, Any]]:
    """With the keys that every stage has; and all that it was given."""
    level = inherit(level, {name: coerce(value, STAGE[name]) for name, value in swept.items() if name in STAGE})
    steps = level.get("steps")  # `epochs` drops the default
    stage = read_keys(Stage, level, origin=origin, swept=swept, shown=shown, steps=steps)
    return stage, level | {name: value for name, value in swept.items() if name not in STAGE}


def _with_objective(stage: Stage, level: Mapping[str, Any], registry: Registry, found: list[tuple[str, str]]) -> Stage:
    """Take the keys that the objective has, and give them their defaults. `found` gains each key that is at fault."""
    if (objective := registry.objectives.get(stage.objective)) is None:
        found.append(("objective", registry.unknown("objective", stage.objective)))
        return stage
    schema = objective.parameters.schema
    if taken := [name for name in schema["properties"] if _is_taken(name)]:
        found.append(("objective", f"specs use the key {taken[0]}, so {objective.name} must rename that parameter"))
        return stage
    given = coerce({name: level[name] for name in schema["properties"] if name in level}, schema)
    found += [(str(keys[0]) if keys else "objective", message) for keys, message in check(given, schema)]
    keys = defaults(schema) | given
    if (reward := keys.get("reward")) is not None and reward not in (*OWN_REWARDS, *registry.metrics):
        found.append(("reward", registry.unknown("metric", str(reward), OWN_REWARDS)))
    if objective.settle and not found:
        try:
            keys |= as_json(objective.settle(**objective.parameters.convert(keys)) or {})
        except ParameterError as error:
            found.append((error.key or "objective", str(error)))
        except Exception as error:
            found.append(("objective", f"{objective.name} raised {describe_failure(error, source_file(objective))}"))
    if objective.learns_from == "rewards":
        stage = replace(stage, loss="output", padding="none", rehearse=None)
    return replace(stage, keys=keys, learns_from=objective.learns_from)


def _rehearsal(stage: Stage, before: Sequence[Stage], found: list[tuple[str, str]]) -> Rehearsal | None:
    """Where the stages before have only one of the kinds that are asked for, it takes the share of both."""
    if stage.own_share < 1e-9:
        found.append(("rehearse", "the shares must add up to less than 1, to leave room for the stage's own records"))
    asked = asdict(stage.rehearse) if stage.rehearse else {}
    kinds = [kind for kind, share in asked.items() if share and any(other.learns_from == kind for other in before)]
    if len(kinds) == 1:
        return Rehearsal(**{kinds[0]: sum(asked.values())})
    return stage.rehearse if kinds else None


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
    for name, split in (("split", stage.split), ("validation", stage.validation)):
        keys = _source(stage, given, name)
        # A spec may give the lab's other keys and train on nothing, or on files.
        is_default = split == "train" and (splits == [None] or keys == ("training", "split"))
        if split is not None and split not in splits and not is_default:
            yield keys, f"unknown split {quote(split)}; {suggest(split, filter(None, splits))}"
    own = {**given, **stage.swept}
    unused = [name for name in ("loss", "padding") if own.get(name) not in (None, getattr(stage, name))]
    if unused and stage.origin[0] == "stages":
        yield stage.origin, f"{stage.objective}'s loss is on what the model wrote, unpadded; remove {listing(unused)}"


def _idle_faults(
    stages: Sequence[Stage], written: Mapping[Keys, Mapping[str, Any]], shared: Mapping[str, Any], registry: Registry
) -> Iterator[tuple[Keys, str]]:
    """A key that only some stages can use must reach one of them."""
    needs = {name: f"the objective {' or '.join(o.name for o in owners)}" for name, owners in _owners(registry).items()}
    needs["rehearse"] = "a stage that imitates, after one that learned from what it names"
    for name, need in needs.items():
        message = f"has no effect; it goes with {need}"
        using = {stage.origin for stage in stages if (stage.rehearse if name == "rehearse" else name in stage.keys)}
        if shared.get(name) is not None and not using:
            yield ("training", name), message
        for stage in stages:
            given = written[stage.origin]
            value = given.get(name) if name in stage.split_overrides else stage.swept.get(name, given.get(name))
            if stage.origin not in using and value not in (None, shared.get(name)):
                yield _source(stage, given, name), message


def _source(stage: Stage, given: Mapping[str, Any], name: str) -> Keys:
    """Where the value that a stage has for this key was written."""
    if name in stage.swept:
        return (*stage.origin, "sweep", name)
    return (*stage.origin, name) if name in given else ("training", name)
