"""The default model with rotary positions, as `transformers` knows it: GPT-NeoX.

With tied embeddings, and attention and the feed-forward layer one after the other, GPT-NeoX is GPT-2 without the table
of positions. Only the names of its keys and weights differ, and the order of the numbers in a weight.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alchemy_core.evaluate import Floats, Weights

TYPE = "gpt_neox"
_BASE = 10000.0
_ROPE = {"rope_type": "default", "rope_theta": _BASE, "partial_rotary_factor": 1.0}
_FIXED = {
    "model_type": TYPE,
    "attention_bias": True,
    "rope_parameters": _ROPE,
    "tie_word_embeddings": True,
    "use_parallel_residual": False,
}
_KEYS = {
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
_NAMES = {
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
    """The config.json that differs from GPT-2's in its positions alone."""
    own = {"architectures": ["GPTNeoXForCausalLM"], "intermediate_size": 4 * gpt2["n_embd"]}
    return {_KEYS.get(key, key): value for key, value in gpt2.items()} | own | _FIXED | older_keys(_ROPE)


def older_keys(rope: Mapping[str, Any]) -> dict[str, Any]:
    """Without these beside `rope_parameters`, `transformers` 4 would silently turn only a quarter of each head."""
    return {"rotary_pct": rope["partial_rotary_factor"], "rotary_emb_base": rope["rope_theta"]}


def as_gpt2(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """The way back. Any config.json that `config_from` does not make stays as it is."""
    if any(config.get(key) != value for key, value in _FIXED.items()) or config.get("rope_scaling"):
        return config
    renamed = {key: config[ours] for key, ours in _KEYS.items() if ours in config}
    return {**config, **renamed, "model_type": "gpt2", "n_inner": config.get("intermediate_size", 0)}


def name_of(name: str) -> str:
    """For GPT-2's name of a weight."""
    for theirs, ours in _NAMES.items():
        name = name.replace(theirs, ours)
    return name


def weights_from(gpt2: Weights, heads: int) -> Weights:
    """Its matrices are (outputs, inputs), and each head has its queries, keys and values together."""
    weights = {}
    for name, array in gpt2.items():
        if "c_attn" in name:
            array = _regrouped(array, 3, heads)
        if "wpe" not in name:
            weights[name_of(name)] = np.ascontiguousarray(array if "wte" in name else array.T)
    return weights


def gpt2_weight(weights: Weights, name: str, heads: int) -> Floats:
    """The way back, for GPT-2's name of one weight."""
    array = weights[name_of(name)]
    array = array if "wte" in name else array.T
    return _regrouped(array, heads, 3) if "c_attn" in name else array


def _regrouped(array: Floats, outer: int, inner: int) -> Floats:
    return array.reshape(*array.shape[:-1], outer, inner, -1).swapaxes(-2, -3).reshape(array.shape)


def turns(positions: int, size: int) -> Floats:
    """(positions, size): the cosines and then the sines of the angles by which the two halves of a head are turned."""
    speeds = (_BASE ** (-np.arange(0, size, 2) / size)).astype(np.float32)
    angles = np.arange(positions, dtype=np.float32)[:, None] * speeds
    return np.hstack([np.cos(angles), np.sin(angles)])
