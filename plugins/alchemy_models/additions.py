"""What our model may add to stock GPT-2 and GPT-NeoX, and how config.json holds that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from alchemy_core.lab import ModelSettings, Tokenizer
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Mask, Numbers

ACTIVATION = "gelu_pytorch_tanh"  # GPT-2's own, in one kernel in place of eight

_KEY = "alchemy"
"""The key of config.json that holds the additions."""
_OUR_TYPE_PREFIX = "alchemy_"
_REFUSAL = "transformers cannot compute this model; load it with alchemy_core.lab.load_checkpoint"


@dataclass(frozen=True)
class Loops:
    """How often the layers are run. Each step of training draws a number, and all else takes the most."""

    least: int = 1
    most: int = 1

    def drawn(self, seed: int, step: int) -> int:
        """The number for one step of training."""
        if self.least == self.most:
            return self.most
        return self.least + keyed.key(seed, "loops", step) % (self.most - self.least + 1)


@dataclass(frozen=True)
class Abacus:
    """Positions that count the atoms of each run, from 1. Any other token ends the run, and has position 0."""

    atoms: tuple[str, ...]
    max_offset: int

    def is_atom(self, tokenizer: Tokenizer) -> Mask:
        """A flag for each token of the vocabulary."""
        atoms = set(self.atoms)
        return np.array([symbol in atoms for symbol in tokenizer.symbols()])

    def drawn_offsets(self, seed: int, step: int, rows: int) -> Numbers:
        """For each row of one step of training, what is added to the positions of its atoms."""
        hashes = keyed.hashed(keyed.key(seed, "offsets", step), np.arange(rows))
        return keyed.below(hashes, np.array(self.max_offset + 1))


def additions_for(settings: ModelSettings) -> dict[str, Any]:
    """The additions that these settings ask for, as config.json holds them."""
    additions: dict[str, Any] = {}
    if settings.conv:
        additions["conv"] = settings.conv
    if settings.is_looped:
        additions["loops"] = [settings.loops[0], settings.loops[-1]]
    if settings.positions == "abacus":
        additions["abacus"] = {"atoms": list(settings.atoms), "max_offset": settings.max_offset}
    return additions


def read_additions(config: Mapping[str, Any]) -> dict[str, Any]:
    """The additions of a config.json, as keywords for `Sizes`."""
    additions = dict(config.get(_KEY, {}))
    if "loops" in additions:
        additions["loops"] = Loops(*additions["loops"])
    if "abacus" in additions:
        stored = additions["abacus"]
        additions["abacus"] = Abacus(tuple(stored["atoms"]), stored["max_offset"])
    return additions


def has_additions(config: Mapping[str, Any]) -> bool:
    """Whether a config.json describes a model of ours that `transformers` cannot compute."""
    return str(config.get("model_type")).startswith(_OUR_TYPE_PREFIX)


def with_additions(stock: Mapping[str, Any], additions: Mapping[str, Any]) -> dict[str, Any]:
    """Add our own settings to a config.json, so that `transformers` fails on it and does not load a part of the model.

    Its `Auto` classes stop at the model type. A class such as `GPT2LMHeadModel` only warns of that, but stops at the
    name of the activation, and shows it.
    """
    if not additions:
        return dict(stock)
    return {
        **stock,
        "architectures": ["AlchemyTransformer"],
        "model_type": _OUR_TYPE_PREFIX + stock["model_type"],
        _activation_key(stock): _REFUSAL,
        _KEY: dict(additions),
    }


def without_additions(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """The config.json with its stock model type and activation."""
    if not has_additions(config):
        return config
    model_type = config["model_type"].removeprefix(_OUR_TYPE_PREFIX)
    return {**config, "model_type": model_type, _activation_key(config): ACTIVATION}


def _activation_key(config: Mapping[str, Any]) -> str:
    return "hidden_act" if "hidden_act" in config else "activation_function"


def knows_additions(config: Mapping[str, Any], is_rotary: bool) -> bool:
    """Whether we compute all that it adds to the stock model. A later release may add more."""
    if not has_additions(config):
        return _KEY not in config
    additions = config.get(_KEY)
    if not (isinstance(additions, dict) and additions) or (is_rotary and "abacus" in additions):
        return False
    return all(map(_is_known, additions.items()))


def _is_known(addition: tuple[str, Any]) -> bool:
    match addition:
        case "conv", int(span):
            return span > 1
        case "loops", [int(least), int(most)]:
            return 1 <= least <= most
        case "abacus", {"atoms": list(atoms), "max_offset": int(max_offset), **others}:
            return not others and max_offset >= 0 and all(isinstance(atom, str) for atom in atoms)
    return False
