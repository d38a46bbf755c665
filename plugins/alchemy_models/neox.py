"""The default model with rotary positions, as `transformers` knows it: GPT-NeoX.

With tied embeddings, and attention and the feed-forward layer one after the other, GPT-NeoX is GPT-2 without the table
of positions. Only the names of its keys and weights differ, and the order of the numbers in a weight.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alchemy_core.lab import Floats, Weights

MODEL_TYPE = "gpt_neox"

ROPE_BASE = 10000.0
_ROPE = {"rope_type": "default", "rope_theta": ROPE_BASE, "partial_rotary_factor": 1.0}
_FIXED_VALUES = {
    "model_type": MODEL_TYPE,
    "attention_bias": True,
    "rope_parameters": _ROPE,
    "tie_word_embeddings": True,
    "use_parallel_residual": False,
}
_KEYS_FROM_GPT2 = {
    "n_positions": "max_position_embeddings",
    "n_embd": "hidden_size",
    "n_layer": "num_hidden_layers",
    "n_head": "num_attention_heads",
    "activation_function": "hidden_act",
    "layer_norm_epsilon": "layer_norm_eps",
    "attn_pdrop": "attention_dropout",
    "embd_pdrop": "hidden_dropout",
    "resid_pdrop": "hidden_dropout",
}
_NAMES_FROM_GPT2 = {
    "transformer.wte": "gpt_neox.embed_in",
    "transformer.ln_f": "gpt_neox.final_layer_norm",
    "transformer.h": "gpt_neox.layers",
    "ln_1": "input_layernorm",
    "attn.c_attn": "attention.query_key_value",
    "attn.c_proj": "attention.dense",
    "ln_2": "post_attention_layernorm",
    "mlp.c_fc": "mlp.dense_h_to_4h",
    "mlp.c_proj": "mlp.dense_4h_to_h",
}


def config_from(gpt2: Mapping[str, Any]) -> dict[str, Any]:
    """Turn GPT-2's config.json into that of the model which differs in its positions alone."""
    renamed = {_KEYS_FROM_GPT2.get(key, key): value for key, value in gpt2.items()}
    added = {"architectures": ["GPTNeoXForCausalLM"], "intermediate_size": 4 * gpt2["n_embd"]}
    return renamed | added | _FIXED_VALUES | keys_for_transformers_4(_ROPE)


def keys_for_transformers_4(rope: Mapping[str, Any]) -> dict[str, Any]:
    """The older keys for these `rope_parameters`. Without them, it would silently turn only a quarter of each head."""
    return {"rotary_pct": rope["partial_rotary_factor"], "rotary_emb_base": rope["rope_theta"]}


def as_gpt2(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Undo `config_from`. Any config.json that it does not make stays as it is."""
    has_fixed_values = all(config.get(key) == value for key, value in _FIXED_VALUES.items())
    if not has_fixed_values or config.get("rope_scaling"):
        return config
    renamed = {gpt2_key: config[key] for gpt2_key, key in _KEYS_FROM_GPT2.items() if key in config}
    return {**config, **renamed, "model_type": "gpt2", "n_inner": config.get("intermediate_size", 0)}


def weight_name(gpt2_name: str) -> str:
    """GPT-NeoX's name for one of GPT-2's weights."""
    name = gpt2_name
    for gpt2_part, part in _NAMES_FROM_GPT2.items():
        name = name.replace(gpt2_part, part)
    return name


def is_transposed(gpt2_name: str) -> bool:
    """Whether GPT-NeoX holds this weight with its axes swapped, as it does those of linear layers."""
    return ".attn." in gpt2_name or ".mlp." in gpt2_name


def weights_from(gpt2: Weights, heads: int) -> Weights:
    """Convert GPT-2's weights. Here a matrix is (outputs, inputs), and each head's queries, keys and values adjoin."""
    weights = {}
    for name, array in gpt2.items():
        if "wpe" in name:
            continue
        regrouped = _swap_groups(array, 3, heads) if "c_attn" in name else array
        weights[weight_name(name)] = np.ascontiguousarray(regrouped.T if is_transposed(name) else regrouped)
    return weights


def gpt2_weight(weights: Weights, name: str, heads: int) -> Floats:
    """Undo `weights_from`, for the weight that has this name in GPT-2."""
    stored = weights[weight_name(name)]
    array = stored.T if is_transposed(name) else stored
    return _swap_groups(array, heads, 3) if "c_attn" in name else array


def _swap_groups(array: Floats, outer: int, inner: int) -> Floats:
    """Reorder the last axis from `outer` groups of `inner` parts to `inner` groups of `outer` parts."""
    grouped = array.reshape(*array.shape[:-1], outer, inner, -1)
    return grouped.swapaxes(-2, -3).reshape(array.shape)


def rotations(positions: int, head_size: int) -> Floats:
    """For each position, the cosines and then the sines of the angles by which the two halves of a head are turned."""
    speeds = (ROPE_BASE ** (-np.arange(0, head_size, 2) / head_size)).astype(np.float32)
    angles = np.arange(positions, dtype=np.float32)[:, None] * speeds
    return np.hstack([np.cos(angles), np.sin(angles)])
