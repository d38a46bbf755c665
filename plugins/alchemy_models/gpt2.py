"""The default model as data, for both back ends: its configuration, and its weights' shapes and first values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from alchemy_core.errors import SpecError
from alchemy_core.lab import Floats, ModelSettings, Tokenizer, Weights
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import keyed
from alchemy_models import neox
from alchemy_models.additions import (
    ACTIVATION,
    Abacus,
    Loops,
    additions_for,
    knows_additions,
    read_additions,
    with_additions,
    without_additions,
)

Shapes: TypeAlias = dict[str, tuple[int, ...]]

TOKENS = "transformer.wte.weight"
POSITIONS = "transformer.wpe.weight"

CONV = "conv.weight"
"""How the name of a block's convolution ends."""

_CONV_BOUND = 0.5

_SIZE_KEYS = ("vocab_size", "n_positions", "n_embd", "n_layer", "n_head")
_DROPOUT_KEYS = ("attn_pdrop", "embd_pdrop", "resid_pdrop")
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
    """The sizes of a default model, its kind of positions, and what it adds to GPT-2."""

    rotary: bool
    vocabulary: int
    context: int
    width: int
    layers: int
    heads: int
    conv: int = 0
    """How many tokens the convolution before each attention spans, or 0 if there is none."""
    loops: Loops = field(default_factory=Loops)
    abacus: Abacus | None = None

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Sizes":
        stock = without_additions(config)
        keys = neox.as_gpt2(stock)
        return cls(
            rotary=stock["model_type"] == neox.MODEL_TYPE,
            vocabulary=keys["vocab_size"],
            context=keys["n_positions"],
            width=keys["n_embd"],
            layers=keys["n_layer"],
            heads=keys["n_head"],
            **read_additions(config),
        )

    @property
    def positions(self) -> int:
        """The rows of the table of positions. With abacus, a run as long as the context fits at any offset."""
        return self.context + self.abacus.max_offset + 1 if self.abacus else self.context

    def shapes(self) -> Shapes:
        """The shape of each weight, in GPT-2's order and by its names. A matrix is (inputs, outputs).

        The convolutions come last. Each is (width, tokens), and its last column multiplies the token itself.
        """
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

        shapes: Shapes = {TOKENS: (self.vocabulary, width), POSITIONS: (self.positions, width)}
        for part, shape in parts.items():
            shapes[f"transformer.{part}.weight"] = shape
            shapes[f"transformer.{part}.bias"] = shape[-1:]
        if self.conv:
            for layer in range(self.layers):
                shapes[f"transformer.h.{layer}.{CONV}"] = (width, self.conv)
        return shapes

    def stored_shapes(self) -> Shapes:
        """The shapes as a checkpoint holds them, which is as GPT-NeoX if positions are rotary."""
        if not self.rotary:
            return self.shapes()
        stored = {}
        for name, shape in self.shapes().items():
            if name != POSITIONS:
                stored[neox.weight_name(name)] = shape[::-1] if neox.is_transposed(name) else shape
        return stored

    def stored(self, weights: Weights) -> Weights:
        """GPT-2's weights as a checkpoint holds them."""
        return neox.weights_from(weights, self.heads) if self.rotary else weights

    def stored_name(self, name: str) -> str:
        """A checkpoint's name for one of GPT-2's weights."""
        return neox.weight_name(name) if self.rotary else name

    def from_stored(self, stored: Weights) -> Weights:
        """Undo `stored`, for those weights that are there."""
        if not self.rotary:
            return stored
        names = [name for name in self.shapes() if neox.weight_name(name) in stored]
        return {name: np.ascontiguousarray(neox.gpt2_weight(stored, name, self.heads)) for name in names}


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
        "activation_function": ACTIVATION,
        "attn_pdrop": settings.dropout,
        "embd_pdrop": settings.dropout,
        "resid_pdrop": settings.dropout,
        "bos_token_id": None,
        "eos_token_id": tokenizer.end,
    }
    if settings.positions == "rotary":
        config = neox.config_from(config)
    return with_additions(config, additions_for(settings))


def loops_for(sizes: Sizes, decoding: Decoding) -> int:
    """How often a model loops under these settings of decoding. Those that it cannot follow are refused."""
    if decoding.config:
        raise SpecError("decoding.config: only a plugin's architecture takes this key; remove it")
    if decoding.loops and sizes.loops.most == 1:
        raise SpecError("decoding.loops: this model has no loops to change; train it with model.loops, such as 2-8")
    return decoding.loops or sizes.loops.most


def dropout_of(config: Mapping[str, Any]) -> float:
    return float(neox.as_gpt2(without_additions(config))["resid_pdrop"])


def is_plain(config: Mapping[str, Any]) -> bool:
    """Whether a config.json describes a model as `config_of` does, without dropout."""
    return is_ours(config) and not dropout_of(config)


def is_ours(config: Mapping[str, Any]) -> bool:
    """Whether a config.json describes a model as `config_of` does."""
    stock = without_additions(config)
    is_rotary = stock.get("model_type") == neox.MODEL_TYPE
    keys = neox.as_gpt2(stock)
    if keys.get("model_type") != "gpt2" or not _has_one_dropout(keys) or not knows_additions(config, is_rotary):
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


def _has_one_dropout(keys: Mapping[str, Any]) -> bool:
    first, *others = [keys.get(key) for key in _DROPOUT_KEYS]
    return isinstance(first, int | float) and 0 <= first < 1 and all(other == first for other in others)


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

        key = keyed.key(seed, "weights", name)
        if name.endswith(CONV):
            weights[name] = _uniform(key, shape, _CONV_BOUND)
            continue

        spread = config["initializer_range"]
        if "c_proj" in name:  # these add to the residual stream, whose spread should not grow with the depth
            spread /= math.sqrt(2 * sizes.layers)
        weights[name] = _normal(key, shape, spread)
    return sizes.stored(weights)


def _uniform(key: int, shape: tuple[int, ...], bound: float) -> Floats:
    """Numbers that are spread evenly between `-bound` and `bound`."""
    bits = keyed.hashed(key, np.arange(math.prod(shape))).reshape(shape)
    shares = ((bits >> np.uint64(32)) + 0.5) / 2**32
    uniform: Floats = (bound * (2 * shares - 1)).astype(np.float32)
    return uniform


def _normal(key: int, shape: tuple[int, ...], spread: float) -> Floats:
    """Normally distributed numbers, by Box and Muller's transform of the two halves of each hash."""
    bits = keyed.hashed(key, np.arange(math.prod(shape))).reshape(shape)
    upper_half = bits >> np.uint64(32)
    lower_half = bits & np.uint64(2**32 - 1)

    radius = np.sqrt(-2 * np.log((upper_half + 0.5) / 2**32))
    angle = 2 * np.pi * lower_half / 2**32
    normal: Floats = (spread * radius * np.cos(angle)).astype(np.float32)
    return normal
