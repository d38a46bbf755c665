"""New models from settings: any causal model type of `transformers`, or a plugin's architecture."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as CAUSAL_TYPES

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.evaluate import Tokenizer, symbol_tokenizer
from alchemy_core.lab import ModelSettings
from alchemy_core.plugin import Registry
from alchemy_core.utils.wording import quote, suggest
from alchemy_models import gpt2
from alchemy_models.pytorch.model import TorchModel
from alchemy_models.pytorch.plugged import PluggedModel, recipe_of
from alchemy_models.pytorch.stock import CONTEXT_KEYS, StockModel, without_hub_code

# Where the model types keep what our own keys set. Each type has at most a few of these.
_OUR_KEYS = {
    "width": ("hidden_size", "d_model", "n_embd"),
    "layers": ("num_hidden_layers", "decoder_layers", "num_layers", "n_layer", "n_layers"),
    "heads": ("num_attention_heads", "decoder_attention_heads", "num_heads", "n_head", "n_heads"),
    "context": CONTEXT_KEYS,
    "init": ("initializer_range", "init_std"),
}
_INNER_WIDTHS = (
    "intermediate_size",
    "moe_intermediate_size",
    "shared_expert_intermediate_size",
    "ffn_dim",
    "decoder_ffn_dim",
    "dff",
    "d_inner",
)
_TOKEN_KEYS = ("vocab_size", "bos_token_id", "eos_token_id", "pad_token_id")
# These can name code on the Hub. Keys that no model type declares, such as `auto_map`, are refused as unknown.
_CODE_WORDS = ("auto_map", "implementation", "kernel_config", "custom_", "remote_code", "quantization", "architectures")


def check(settings: ModelSettings, registry: Registry) -> None:
    """Build the model and try it, since only then do the sizes of most model types meet."""
    build(settings, symbol_tokenizer("ABCDEFGH"), 0, registry, 0)


def build(settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> TorchModel:
    name = settings.architecture
    if name not in registry.architectures and name not in CAUSAL_TYPES:
        known = suggest(name, [*registry.architectures, "gpt2", "llama", "mamba", *CAUSAL_TYPES])
        mend = "a causal model type of transformers, or give your own with --plugin FILE.py"
        if registry.broken:
            mend += f"; {', '.join(registry.broken)} failed to import"
        raise SpecError(f"model.architecture: {quote(name)} is not known; {known} (Name {mend})")
    model: TorchModel
    try:
        if name in registry.architectures:
            recipe = recipe_of(settings, tokenizer.size, registry)
            model = PluggedModel(registry.architectures[name], recipe, tokenizer, seed, gpu)
        else:
            model = StockModel.untrained(_config(settings, tokenizer), tokenizer, seed, gpu)
            if settings.positions == "none":
                model.module.get_parameter(gpt2.POSITIONS).data.zero_()
        looks_ahead = model.looks_ahead()
    except AlchemyError:
        raise
    except Exception as error:  # each model type has its own way to object
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise SpecError(f"model: {name} does not work with these sizes and this config: {reason}") from None
    if looks_ahead:
        raise SpecError(f"model: {name} is not causal: what it predicts at a position depends on later tokens")
    return model


def _config(settings: ModelSettings, tokenizer: Tokenizer) -> Any:
    ours = gpt2.config_of(settings, tokenizer) if settings.architecture == "gpt2" else {}
    kind = transformers.CONFIG_MAPPING[ours.get("model_type", settings.architecture)]
    defaults = _declared_keys(kind)
    if "vocab_size" not in defaults:
        text = f"{settings.architecture}_text"
        mend = f"did you mean {quote(text)}?" if text in CAUSAL_TYPES else "name the type of its text model"
        raise SpecError(f"model.architecture: {settings.architecture} joins several models; {mend}")
    if faults := list(_config_faults(settings, kind, defaults)):
        raise SpecError("\n".join(faults))
    keys = ours or _sizes(settings, kind, defaults)
    keys |= {"vocab_size": tokenizer.size, "eos_token_id": tokenizer.end}
    if defaults.get("pad_token_id") is not None:
        keys["pad_token_id"] = tokenizer.end
    needs_first = any(field.name == "bos_token_id" and field.type is int for field in dataclasses.fields(kind))
    keys["bos_token_id"] = tokenizer.end if needs_first else None  # our tokenizers put nothing before a text
    for key, value in settings.config.items():
        keys[key] = float(value) if type(value) is int and isinstance(defaults[key], float) else value
    config = kind(**keys)
    if not any(getattr(config, key, None) for key in CONTEXT_KEYS):
        config.max_position_embeddings = settings.context  # it has no limit of its own, so it keeps ours
    _refuse_oversized(config, settings)
    return config


@without_hub_code()
def _refuse_oversized(config: Any, settings: ModelSettings) -> None:
    """Some types have large parts that our sizes do not reach. Building those could take all memory."""
    with torch.device("meta"):
        count = transformers.AutoModelForCausalLM.from_config(copy.deepcopy(config)).num_parameters()
    usual = settings.width * (12 * settings.layers * settings.width + settings.context + config.vocab_size)
    if count > 10**8 + 100 * usual:
        raise SpecError(
            f"model: {settings.architecture} would have {count:,} parameters, where a transformer of these sizes has "
            f"about {usual:,}; set its other sizes under model.config"
        )


def _declared_keys(kind: Any) -> dict[str, Any]:
    """A model type's own keys, with their defaults."""
    common = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)}
    return {field.name: field.default for field in dataclasses.fields(kind) if field.name not in common}


def _homes(setting: str, kind: Any, defaults: Mapping[str, Any]) -> list[str]:
    """The keys of a model type that one of our settings decides."""
    names = (kind.attribute_map.get(name, name) for name in _OUR_KEYS[setting])
    return [name for name in names if name in defaults]


def _sizes(settings: ModelSettings, kind: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Our settings under a model type's names, and those of its other sizes that should follow from them."""
    keys: dict[str, Any] = dict.fromkeys(_INNER_WIDTHS, 4 * settings.width)
    head = settings.width // settings.heads
    keys |= {"num_key_value_heads": settings.heads, "head_dim": head, "rotary_dim": head, "is_decoder": True}
    keys |= {"mamba_n_heads": settings.heads, "attention_types": [[["global"], settings.layers]]}
    keys |= dict.fromkeys(_dropouts(defaults), float(settings.dropout))
    if "expand" in defaults and "num_heads" in defaults:  # the heads of a state-space model share a wider stream
        keys |= {"head_dim": head * settings.config.get("expand", defaults["expand"]), "n_groups": 1}
    for setting in _OUR_KEYS:
        keys |= dict.fromkeys(_homes(setting, kind, defaults), getattr(settings, setting))
    return {key: value for key, value in keys.items() if key in defaults}


def _dropouts(defaults: Mapping[str, Any]) -> list[str]:
    return [
        key for key, value in defaults.items() if ("dropout" in key or "pdrop" in key) and type(value) in (int, float)
    ]


def _config_faults(settings: ModelSettings, kind: Any, defaults: Mapping[str, Any]) -> Iterator[str]:
    name = settings.architecture
    ours = {key: setting for setting in _OUR_KEYS for key in (*_OUR_KEYS[setting], *_homes(setting, kind, defaults))}
    for key, value in settings.config.items():
        if _names_code({key: value}):
            yield f"model.config.{key}: this could load code, and a spec is data; write a plugin with @architecture"
        elif key in ours:
            yield f"model.config.{key}: set model.{ours[key]} instead"
        elif key in _TOKEN_KEYS:
            yield f"model.config.{key}: the tokenizer decides this; remove this key"
        elif key not in defaults:
            yield f"model.config.{key}: {name} has no such key; {suggest(key, sorted(defaults.keys() - ours.keys()))}"
    usual = ModelSettings.of({"width": settings.width})
    for setting in ("layers", "heads", "init", "dropout"):
        homes = _dropouts(defaults) if setting == "dropout" else _homes(setting, kind, defaults)
        if not homes and getattr(settings, setting) != getattr(usual, setting):
            yield f"model.{setting}: {name} has nothing that this would set; remove this key"


def _names_code(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_names_code, value))
    if not isinstance(value, dict):
        return False
    return any(word in str(key) for key in value for word in _CODE_WORDS) or _names_code(list(value.values()))
