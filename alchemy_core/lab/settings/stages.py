"""The settings of one stage of training, and how one stage inherits from another."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Literal

from alchemy_core.plugin import LearnsFrom
from alchemy_core.spec import Keys, Schema, Sweep, Syntax, TrainedSplit, key, keys_of, mapping, read_keys, stored_keys

MAX_STAGES = 1000


@dataclass(frozen=True)
class Rehearsal:
    """The shares of a batch that repeat earlier stages. Each key is named for what those stages learned from."""

    records: float = key("The share of each batch that is true records of earlier stages.", default=0.0, minimum=0)
    labels: float = key("The share that is labels which the model wrote in earlier stages.", default=0.0, minimum=0)


_REHEARSAL = Syntax(mapping("", keys_of(Rehearsal), "object null"), partial(read_keys, Rehearsal))


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The settings of one stage of training. The keys that are not stored leave the weights alone."""

    origin: Keys
    """Where the spec gives it: `training`, `finetune` or `stages.N`."""
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The values that it takes from its own sweep."""
    shown: Mapping[str, Any] = field(default_factory=dict)
    """The same, with its name in place of a value that has one."""
    split_overrides: Mapping[str, Any] = field(default_factory=dict)
    """The swept values that change its split."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """The keys of its objective, with their defaults."""
    learns_from: LearnsFrom = "records"

    split: str = key("The split to train on.", default="train")
    steps: int | None = key("The number of optimiser steps.", default=1000, null=False, minimum=1)
    epochs: float | None = key("Passes over the split, in place of `steps`.", null=False, exclusiveMinimum=0)
    until: float | None = key(
        "Train until this share of training prompts is answered rightly, then cool the learning rate down and stop. "
        "`steps` is then the most, and raising it goes on from where the run stopped.",
        exclusiveMinimum=0,
        maximum=1,
    )
    batch_size: int = key("Records in a step, summed over all processes.", default=32, minimum=1, maximum=2**20)
    optimizer: Literal["adamw", "muon", "sgd"] = key(
        "`adamw`; `muon` for the layers' matrices, with AdamW for the rest; or `sgd` with momentum 0.9.",
        default="adamw",
    )
    lr: float = key("The peak learning rate. Lower it for a pretrained model.", default=8e-3, exclusiveMinimum=0)
    schedule: Literal["cosine", "linear", "constant"] = key(
        "How the learning rate falls after warm-up, or with `until` at the end.", default="cosine"
    )
    warmup: float = key(
        "The share of steps spent warming up. With `until`, a share of 1,000 steps.", default=0.1, minimum=0, maximum=1
    )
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
    validation: str | None = key("A split. The weights with the lowest loss on up to 2,048 of its records are kept.")
    patience: int | None = key("Stop after this many checks without a lower validation loss.", minimum=1)
    check_every: int = key("Steps between checks. A check logs, validates and saves.", default=50, minimum=1)

    objective: str = key(
        "`supervised` (the default), `self_label`, `grpo`, or a plugin's objective.", default="supervised"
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
        default=(),
        is_stored=False,
        uniqueItems=True,
    )

    @property
    def name(self) -> str:
        """Its place in the spec, such as `stages.2`."""
        return ".".join(map(str, self.origin))

    @property
    def trained_split(self) -> TrainedSplit:
        """What the core needs to know to give it its records."""
        return TrainedSplit(self.split, self.origin, self.split_overrides, self.shown, (*STAGE, *self.keys))

    @property
    def is_finetune(self) -> bool:
        """Whether it is the spec's `finetune`, which is reported together with the stage before it."""
        return self.origin == ("finetune",)

    @property
    def unrehearsed_share(self) -> float:
        """The share of a batch that is not rehearsed."""
        if not self.rehearse:
            return 1
        return 1 - self.rehearse.records - self.rehearse.labels

    def steps_on(self, records: int) -> int:
        """The number of steps on a split of this size."""
        if self.steps:
            return self.steps
        per_step = self.batch_size * self.unrehearsed_share if self.rehearse else min(self.batch_size, records)
        return math.ceil((self.epochs or 1) * records / per_step)

    def stored(self) -> dict[str, Any]:
        """All its keys that decide the weights, as JSON."""
        stored = stored_keys(self)
        stored["rehearse"] = asdict(self.rehearse) if self.rehearse else None
        return stored | {name: value for name, value in self.keys.items() if value is not None}


def without_default(schema: Schema) -> Schema:
    return {keyword: rule for keyword, rule in schema.items() if keyword != "default"}


STAGE = keys_of(Stage)

# A stage that does not set a key inherits it, so these schemas name no defaults.
_INHERITED = {name: without_default(schema) for name, schema in STAGE.items()}
_SWEEP = Sweep.schema("Repeat the stage for each value, in order. It can vary keys of the stage or of its split.")
_ONE_OF_STAGES = mapping("A stage.", _INHERITED | {"sweep": _SWEEP})

TRAINING = mapping("How to train.", STAGE)
FINETUNE = mapping(
    "A second stage, which must name its `split`. It inherits from `training`, except `loss`, "
    "`until`, `validation` and `patience`.",
    _INHERITED,
    "object null",
)
STAGES = Syntax({"type": ["array", "null"], "items": _ONE_OF_STAGES, "minItems": 1, "maxItems": MAX_STAGES})


def inherit_stage(parent: Mapping[str, Any], child: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a stage, with those that it inherits. `steps` and `epochs` replace each other."""
    inherited = dict(parent)
    if "steps" in child:
        inherited.pop("epochs", None)
    if "epochs" in child:
        inherited.pop("steps", None)
    return _merged(inherited, child)


def _merged(parent: Mapping[str, Any], child: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(parent)
    for name, value in child.items():
        both_are_mappings = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = _merged(merged[name], value) if both_are_mappings else value
    return merged
