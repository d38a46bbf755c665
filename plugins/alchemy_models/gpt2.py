"""The default model as data: its configuration, the shapes of its weights and their first values, for both backends."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from alchemy_core.evaluate import Floats, Tokenizer, Weights
from alchemy_core.lab import ModelSettings
from alchemy_core.utils.arrays import keyed
from alchemy_models import neox

TOKENS = "transformer.wte.weight"
POSITIONS = "transformer.wpe.weight"
_SIZE_KEYS = ("vocab_size", "n_positions", "n_embd", "n_layer", "n_head")


@dataclass(frozen=True)
class Sizes:
    rotary: bool
    vocabulary: int
    context: int
    width: int
    layers: int
    heads: int

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Sizes":
        return cls(config["model_type"] == neox.TYPE, *(neox.as_gpt2(config)[key] for key in _SIZE_KEYS))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each weight, in the order and under the name that GPT-2 gives it. A matrix is (inputs, outputs)."""
        width = self.width
        parts: dict[str, tuple[int, ...]] = {}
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
        shapes: dict[str, tuple[int, ...]] = {TOKENS: (self.vocabulary, width), POSITIONS: (self.context, width)}
        for part, shape in parts.items():
            shapes |= {f"transformer.{part}.weight": shape, f"transformer.{part}.bias": shape[-1:]}
        return shapes

    def stored_shapes(self) -> dict[str, tuple[int, ...]]:
        if not self.rotary:
            return self.shapes()
        shapes = {name: shape for name, shape in self.shapes().items() if name != POSITIONS}
        return {neox.name_of(name): shape if name == TOKENS else shape[::-1] for name, shape in shapes.items()}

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
    parts = 2 if config.get("model_type") == neox.TYPE else 1
    config = neox.as_gpt2(config)
    required = {"model_type": "gpt2", "attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
    if_stated = {
        "add_cross_attention": False,
        "is_causal": True,
        "layer_norm_epsilon": 1e-5,
        "scale_attn_by_inverse_layer_idx": False,
        "scale_attn_weights": True,
        "tie_word_embeddings": True,
    }
    sizes = [config.get(key) for key in _SIZE_KEYS]
    return (
        all(config.get(key) == value for key, value in required.items())
        and all(config.get(key, value) == value for key, value in if_stated.items())
        and config.get("activation_function") in ("gelu_pytorch_tanh", "gelu_new")
        and all(isinstance(size, int) and size > 0 for size in sizes)
        and config["n_embd"] % (parts * config["n_head"]) == 0
        and config.get("n_inner") in (None, 4 * config["n_embd"])
        and "initializer_range" in config
    )


def first_weights(config: Mapping[str, Any], seed: int) -> Weights:
    """GPT-2's own distribution. Each matrix has a stream of its own, so a larger vocabulary leaves the rest alone."""
    sizes = Sizes.of(config)
    spread = config["initializer_range"]
    weights = {}
    for name, shape in sizes.shapes().items():
        if len(shape) == 1:
            weights[name] = np.full(shape, 1 if name.endswith("weight") else 0, np.float32)
        else:
            # These add to the residual stream, whose spread should not grow with the depth.
            shrunk = math.sqrt(2 * sizes.layers) if "c_proj" in name else 1
            weights[name] = _normal(keyed.key(seed, "weights", name), shape, spread / shrunk)
    return sizes.stored(weights)


def _normal(key: int, shape: tuple[int, ...], spread: float) -> Floats:
    """Box and Muller's transform of the two halves of each hash."""
    bits = keyed.hashed(key, np.arange(math.prod(shape))).reshape(shape)
    radius = np.sqrt(-2 * np.log(((bits >> np.uint64(32)) + 0.5) / 2**32))
    angle = 2 * np.pi * (bits & np.uint64(2**32 - 1)) / 2**32
    normal: Floats = (spread * radius * np.cos(angle)).astype(np.float32)
    return normal
