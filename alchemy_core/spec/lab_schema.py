"""The JSON Schema of the lab's keys, and the one home of their defaults."""

from alchemy_core.spec.labels import LABELS
from alchemy_core.spec.model_settings import MODEL
from alchemy_core.spec.schema_parts import SEED_BOUNDS, choice, mapping, schema_key

MAX_STAGES = 1000
MAX_SAMPLES = 4096

TRAINING = {
    "split": schema_key("string", "The split to train on.", default="train"),
    "steps": schema_key("integer", "Optimiser steps.", minimum=1, default=1000),
    "epochs": schema_key("number", "Passes over the split, in place of `steps`.", exclusiveMinimum=0),
    "batch_size": schema_key("integer", "Records in a step, over all processes.", minimum=1, maximum=2**20, default=32),
    "optimizer": choice("The optimiser.", "adamw", "sgd"),
    "lr": schema_key("number", "The peak learning rate.", exclusiveMinimum=0, default=8e-3),
    "schedule": choice("The learning rate after warm-up.", "cosine", "linear", "constant"),
    "warmup": schema_key("number", "The share of steps spent warming up.", minimum=0, maximum=1, default=0.1),
    "weight_decay": schema_key("number", "Weight decay of matrices.", minimum=0, default=0.01),
    "clip": schema_key("number", "The largest gradient norm.", exclusiveMinimum=0, default=1.0),
    "loss": choice("The tokens that the loss is on.", "output", "all"),
    "padding": choice("Pad to the batch's longest, to the context, or join and cut.", "none", "context", "group"),
    "validation": schema_key("string null", "A split whose loss picks the weights that are kept.", default=None),
    "patience": schema_key(
        "integer null", "Stop after so many checks with no better validation.", minimum=1, default=None
    ),
    "check_every": schema_key("integer", "Steps between logging, validating and saving.", minimum=1, default=50),
    "objective": schema_key(
        "string", "What the model learns from. Default: supervised.", enum=["supervised", "self_label", "grpo"]
    ),
    "samples": schema_key(
        "integer",
        "Outputs drawn for each prompt, in self_label and grpo. Default: 8, but 1 with `keep: always`.",
        minimum=1,
        maximum=MAX_SAMPLES,
    ),
    "temperature": schema_key("number", "Of those samples. Default: 1, but 0 (greedy) for one sample.", minimum=0),
    "keep": schema_key(
        "string", "Which of its outputs self_label trains on. Default: always.", enum=["always", "vote", "right"]
    ),
    "reward": schema_key("string", "What grpo rewards. Default: answer.", enum=["answer", "steps"]),
    "evaluate_every": schema_key("integer null", "Steps between points of each test split's curve.", minimum=1),
    "checkpoint_every": schema_key("integer null", "Steps between checkpoints that are kept.", minimum=1),
    "trackers": schema_key(
        "array",
        "Where else to log. Default: nowhere.",
        items={"type": ["string"], "enum": ["tensorboard", "wandb"]},
        uniqueItems=True,
    ),
}
_INHERITED = {name: {rule: value for rule, value in key.items() if rule != "default"} for name, key in TRAINING.items()}
_STAGE_SWEEP = schema_key(
    "object",
    "One stage for each value, in order. A key is one of the stage or of its split; values are a list or a range.",
    additionalProperties={"type": ["array", "string"], "minItems": 1},
)

LAB = {
    "seeds": schema_key(
        "array",
        "One run for each. They seed the weights, the order of records and sampled decoding.",
        items={"type": ["integer"], **SEED_BOUNDS},
        minItems=1,
        uniqueItems=True,
        default=[0],
    ),
    "model": MODEL,
    "training": mapping("How to train.", TRAINING),
    "finetune": mapping(
        "A second training, on another split. It inherits from `training`, but its loss is on the output.",
        _INHERITED,
        "object null",
    ),
    "stages": schema_key(
        "array null",
        "Trainings, one after the other. Each inherits from `training`, and each is tested.",
        items=mapping("A stage.", _INHERITED | {"sweep": _STAGE_SWEEP}),
        minItems=1,
        maxItems=MAX_STAGES,
    ),
    "decoding": mapping(
        "How to predict.",
        {
            "temperature": schema_key("number", "0 is greedy.", minimum=0, default=0.0),
            "top_k": schema_key("integer null", "Sample from the k likeliest tokens.", minimum=1, default=None),
            "top_p": schema_key(
                "number", "Sample from this much probability.", exclusiveMinimum=0, maximum=1, default=1.0
            ),
            "max_new_tokens": schema_key(
                "integer null", "Default: twice the tokens of the label, and 16 more.", minimum=1, default=None
            ),
            "samples": schema_key(
                "integer",
                "Outputs for each record, for pass@k and the majority vote. Default: 1.",
                minimum=1,
                maximum=MAX_SAMPLES,
            ),
        },
    ),
    "interventions": schema_key(
        "array",
        "Changes to the model's own trace, each tried on every test split.",
        items={"type": ["string"], "enum": ["slip", "truncate", "filler"]},
        uniqueItems=True,
    ),
    "labels": LABELS,
}
