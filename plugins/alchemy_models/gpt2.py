"""The default model as data, for both back ends: its configuration, and its weights' shapes and first values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from alchemy_core.lab import Floats, ModelSettings, Tokenizer, Weights
from alchemy_core.utils.arrays import keyed
from alchemy_models import neox

Shapes: TypeAlias = dict[str, tuple[int, ...]]

TOKENS = "transformer.wte.weight"
POSITIONS = "transformer.wpe.weight"

_SIZE_KEYS = ("vocab_size", "n_positions", "n_embd", "n_layer", "n_head")
_REQUIRED_VALUES = {"model_type": "gpt2", "attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
_DEFAULT_VALUES = {
    "add_cross_attention": False,
    "is_causal": True,
    "layer_norm_epsilon": 1e-5,
    "scale_attn_by_inverse_layer_idx": False,
    "scale_attn_weights": True,
    "tie_word_embeddings": True,
}


@dataclass(frozen=True)
class Sizes:
    """The sizes of a default model, and whether its positions are rotary."""

    rotary: bool
    vocabulary: int
    context: int
    width: int
    layers: int
    heads: int

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Sizes":
        keys = neox.as_gpt2(config)
        return cls(
            rotary=config["model_type"] == neox.MODEL_TYPE,
            vocabulary=keys["vocab_size"],
            context=keys["n_positions"],
            width=keys["n_embd"],
            layers=keys["n_layer"],
            heads=keys["n_head"],
        )

    def shapes(self) -> Shapes:
        """The shape of each weight, in GPT-2's order and by its names. A matrix is (inputs, outputs)."""
        width = self.width
        parts: Shapes = {}
        for layer in range(self.layers):
            parts |= {
                f"h.{layer}.ln_1": (width,),
                f"h.{layer}.attn.c_attn": (width, 3 * width),
                f"h.{layer}.attn.c_proj": (width, width),
                f"h.{layer}.ln_2": (width,),
                f"h.{layer}.mlp.c_fc": (width, 4 * width),
                f"h.{layer}.mlp.c_proj": (4 * width, width),
            }
        parts["ln_f"] = (width,)

        shapes: Shapes = {TOKENS: (self.vocabulary, width), POSITIONS: (self.context, width)}
        for part, shape in parts.items():
            shapes[f"transformer.{part}.weight"] = shape
            shapes[f"transformer.{part}.bias"] = shape[-1:]
        return shapes

    def stored_shapes(self) -> Shapes:
        """The shapes as a checkpoint holds them, which is as GPT-NeoX if positions are rotary."""
        if not self.rotary:
            return self.shapes()
        stored = {}
        for name, shape in self.shapes().items():
            if name != POSITIONS:
                stored[neox.weight_name(name)] = shape if name == TOKENS else shape[::-1]
        return stored

    def stored(self, weights: Weights) -> Weights:
        """GPT-2's weights as a checkpoint holds them."""
        return neox.weights_from(weights, self.heads) if self.rotary else weights


def config_of(settings: ModelSettings, tokenizer: Tokenizer) -> dict[str, Any]:
    """The contents of config.json."""
    config = {
        "architectures": ["GPT2LMHeadModel"],
        "model_type": "gpt2",
        "dtype": "float32",
        "vocab_size": tokenizer.size,
        "n_positions": settings.context,
        "n_embd": settings.width,
        "n_layer": settings.layers,
        "n_head": settings.heads,
        "initializer_range": settings.init,
        "activation_function": "gelu_pytorch_tanh",  # GPT-2's own, in one kernel in place of eight
        "attn_pdrop": settings.dropout,
        "embd_pdrop": settings.dropout,
        "resid_pdrop": settings.dropout,
        "bos_token_id": None,
        "eos_token_id": tokenizer.end,
    }
    return neox.config_from(config) if settings.positions == "rotary" else config


def is_plain(config: Mapping[str, Any]) -> bool:
    """Whether a config.json describes a model as `config_of` does, without dropout."""
    is_rotary = config.get("model_type") == neox.MODEL_TYPE
    keys = neox.as_gpt2(config)
    if any(keys.get(key) != value for key, value in _REQUIRED_VALUES.items()):
        return False
    if any(keys.get(key, value) != value for key, value in _DEFAULT_VALUES.items()):
        return False
    if keys.get("activation_function") not in ("gelu_pytorch_tanh", "gelu_new") or "initializer_range" not in keys:
        return False

    sizes = [keys.get(key) for key in _SIZE_KEYS]
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        return False
    width = keys["n_embd"]
    divisor = 2 * keys["n_head"] if is_rotary else keys["n_head"]  # a rotation takes the two halves of a head
    return width % divisor == 0 and keys.get("n_inner") in (None, 4 * width)


def first_weights_for(settings: ModelSettings, tokenizer: Tokenizer, seed: int) -> Weights:
    """The weights of a new model with these settings."""
    weights = first_weights(config_of(settings, tokenizer), seed)
    if settings.positions == "none":
        weights[POSITIONS][:] = 0
    return weights


def first_weights(config: Mapping[str, Any], seed: int) -> Weights:
    """Draw as GPT-2 does. Each matrix has its own stream, so a larger vocabulary leaves the rest alone."""
    sizes = Sizes.from_config(config)
    weights = {}
    for name, shape in sizes.shapes().items():
        if len(shape) == 1:
            is_gain = name.endswith("weight")
            weights[name] = np.full(shape, 1 if is_gain else 0, np.float32)
            continue

        spread = config["initializer_range"]
        if "c_proj" in name:  # these add to the residual stream, whose spread should not grow with the depth
            spread /= math.sqrt(2 * sizes.layers)
        weights[name] = _normal(keyed.key(seed, "weights", name), shape, spread)
    return sizes.stored(weights)


def _normal(key: int, shape: tuple[int, ...], spread: float) -> Floats:
    """Normally distributed numbers, by Box and Muller's transform of the two halves of each hash."""
    bits = keyed.hashed(key, np.arange(math.prod(shape))).reshape(shape)
    upper_half = bits >> np.uint64(32)
    lower_half = bits & np.uint64(2**32 - 1)

    radius = np.sqrt(-2 * np.log((upper_half + 0.5) / 2**32))
    angle = 2 * np.pi * lower_half / 2**32
    normal: Floats = (spread * radius * np.cos(angle)).astype(np.float32)
    return normal
