"""The JSON Schema of the lab's keys, and the one home of their defaults."""

from alchemy_core.spec.schema_parts import SEED_BOUNDS, choice, mapping, schema_key

_TRAINING = {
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
}

LAB = {
    "seeds": schema_key(
        "array",
        "One run for each. They seed the weights, the order of records and sampled decoding.",
        items={"type": ["integer"], **SEED_BOUNDS},
        minItems=1,
        uniqueItems=True,
        default=[0],
    ),
    "model": mapping(
        "The model to train.",
        {
            "pretrained": schema_key("string null", "A checkpoint folder or Hub model to start from.", default=None),
            "architecture": choice("LLaMA has rotary positions.", "gpt2", "llama"),
            "layers": schema_key("integer", "Transformer blocks.", minimum=1, default=4),
            "width": schema_key("integer", "The hidden size.", minimum=2, default=32),
            "heads": schema_key("integer", "Attention heads.", minimum=1, default=4),
            "context": schema_key("integer", "The most tokens that a record may have.", minimum=2, default=256),
            "positions": schema_key(
                "string",
                "Default: learned for gpt2, which also takes none; rotary for llama.",
                enum=["learned", "none", "rotary"],
            ),
            "init": schema_key(
                "number", "The spread of the first weights. Default: 0.8 / sqrt(width).", exclusiveMinimum=0
            ),
            "dropout": schema_key("number", "Dropout in training.", minimum=0, exclusiveMaximum=1, default=0.0),
            "tokenizer": choice("One token for each symbol, or BPE trained on the data.", "symbols", "bpe"),
        },
    ),
    "training": mapping("How to train.", _TRAINING),
    "finetune": mapping(
        "A second training, on another split. It inherits from `training`, but its loss is on the output.",
        {name: {rule: value for rule, value in key.items() if rule != "default"} for name, key in _TRAINING.items()},
        "object null",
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
        },
    ),
}
