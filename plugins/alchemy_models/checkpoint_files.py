"""The checkpoint of the default model, as both back ends write and read it without `transformers`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alchemy_core.lab import CONFIG, WEIGHTS, Tokenizer, Weights, read_json, read_our_tokenizer
from alchemy_models import gpt2

_GENERATION_CONFIG = "generation_config.json"
_END_KEY = "eos_token_id"


def write_checkpoint(folder: Path, config: Mapping[str, Any], weights: Weights, generation: Mapping[str, Any]) -> None:
    """Write all but the tokenizer. `generation` holds the keys of generation_config.json."""
    from safetensors.numpy import save

    (folder / WEIGHTS).write_bytes(save(weights, {"format": "pt"}))
    write_json(folder / CONFIG, config)
    write_json(folder / _GENERATION_CONFIG, {_END_KEY: config.get(_END_KEY), **generation})


def write_json(path: Path, contents: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(contents, indent=2, sort_keys=True) + "\n")


def read_checkpoint(folder: Path, config: Mapping[str, Any]) -> tuple[Tokenizer, Weights] | None:
    """The tokenizer and the weights of a checkpoint that is just as we write it. Any other gives None."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    tokenizer = read_our_tokenizer(folder)
    if tokenizer is None or not _is_tokenizer_of(tokenizer, folder, config):
        return None
    try:
        weights = load_file(folder / WEIGHTS)
    except (OSError, TypeError, AttributeError, SafetensorError):  # absent, of a type that NumPy lacks, or damaged
        return None
    shapes = {name: array.shape for name, array in weights.items()}
    if shapes != gpt2.Sizes.from_config(config).stored_shapes():
        return None
    return tokenizer, weights


def read_generation_config(folder: Path) -> dict[str, Any]:
    path = folder / _GENERATION_CONFIG
    return read_json(path) if path.exists() else {}


def stated_ends(generation: Mapping[str, Any]) -> set[int]:
    """The tokens that end an output, by a generation_config.json."""
    ends = generation.get(_END_KEY)
    if not isinstance(ends, list):
        ends = [ends]
    return {end for end in ends if isinstance(end, int)}


def _is_tokenizer_of(tokenizer: Tokenizer, folder: Path, config: Mapping[str, Any]) -> bool:
    """Whether a checkpoint's configurations agree with the tokenizer on its size and its end token."""
    if tokenizer.size != config["vocab_size"] or tokenizer.end != config.get(_END_KEY):
        return False
    return stated_ends(read_generation_config(folder)) <= {tokenizer.end}
