"""From our settings to the configuration of any causal model type of `transformers`."""

import copy
import dataclasses
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from alchemy_core.errors import SpecError
from alchemy_core.lab import ModelSettings, Tokenizer
from alchemy_core.utils.wording import quote, suggest
from alchemy_models import gpt2
from alchemy_models.pytorch.plugin_model import changed_settings
from alchemy_models.pytorch.transformers_model import CONTEXT_KEYS, without_hub_code

CAUSAL_TYPES = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

# Where the model types keep what each of our settings decides. Each type has at most a few of these keys.
_KEYS_OF_SETTINGS = {
    "width": ("hidden_size", "d_model", "n_embd"),
    "layers": ("num_hidden_layers", "decoder_layers", "num_layers", "n_layer", "n_layers"),
    "heads": ("num_attention_heads", "decoder_attention_heads", "num_heads", "n_head", "n_heads"),
    "context": CONTEXT_KEYS,
    "init": ("initializer_range", "init_std"),
}
_INNER_WIDTH_KEYS = (
    "intermediate_size",
    "moe_intermediate_size",
    "shared_expert_intermediate_size",
    "ffn_dim",
    "decoder_ffn_dim",
    "dff",
    "d_inner",
)
_TOKEN_KEYS = ("vocab_size", "bos_token_id", "eos_token_id", "pad_token_id")
# A key with one of these words can name code on the Hub. Keys that no model type declares are refused as unknown.
_CODE_WORDS = ("auto_map", "implementation", "kernel_config", "custom_", "remote_code", "quantization", "architectures")


class _ModelType:
    """One model type's class of configurations, and the keys that it declares."""

    def __init__(self, name: str) -> None:
        self.config_class: Any = transformers.CONFIG_MAPPING[name]
        common = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)}
        fields = dataclasses.fields(self.config_class)
        self.defaults: dict[str, Any] = {field.name: field.default for field in fields if field.name not in common}
        """The keys that it has beside those of all types, with their defaults."""
        self.needs_first_token = any(field.name == "bos_token_id" and field.type is int for field in fields)

    def keys_of(self, setting: str) -> list[str]:
        """Those of its keys that one of our settings decides."""
        if setting == "dropout":
            return [key for key, default in self.defaults.items() if _is_dropout(key, default)]
        keys = [self.config_class.attribute_map.get(key, key) for key in _KEYS_OF_SETTINGS[setting]]
        return [key for key in keys if key in self.defaults]


def _is_dropout(key: str, default: Any) -> bool:
    return ("dropout" in key or "pdrop" in key) and type(default) in (int, float)


def config_for(settings: ModelSettings, tokenizer: Tokenizer) -> Any:
    """The configuration that these settings ask for. Keys that do not fit the model type are refused."""
    gpt2_keys = gpt2.config_of(settings, tokenizer) if settings.architecture == "gpt2" else {}
    model_type = _ModelType(gpt2_keys.get("model_type", settings.architecture))
    if "vocab_size" not in model_type.defaults:
        raise _joins_several_models(settings.architecture)
    faults = list(_faults(settings, model_type))
    if faults:
        raise SpecError("\n".join(faults))

    keys = gpt2_keys or _size_keys(settings, model_type)
    keys |= _token_keys(tokenizer, model_type)
    for key, value in settings.config.items():
        stands_for_float = type(value) is int and isinstance(model_type.defaults[key], float)
        keys[key] = float(value) if stands_for_float else value

    config = model_type.config_class(**keys)
    if not any(getattr(config, key, None) for key in CONTEXT_KEYS):
        config.max_position_embeddings = settings.context  # it has no limit of its own, so it keeps ours
    _refuse_oversized(config, settings)
    return config


def _joins_several_models(name: str) -> SpecError:
    text_model = f"{name}_text"
    mend = f"did you mean {quote(text_model)}?" if text_model in CAUSAL_TYPES else "name the type of its text model"
    return SpecError(f"model.architecture: {name} joins several models; {mend}")


def _size_keys(settings: ModelSettings, model_type: _ModelType) -> dict[str, Any]:
    """Our settings under a model type's names, and those of its other sizes that should follow from them."""
    defaults = model_type.defaults
    head_size = settings.width // settings.heads
    keys: dict[str, Any] = {
        "num_key_value_heads": settings.heads,
        "mamba_n_heads": settings.heads,
        "head_dim": head_size,
        "rotary_dim": head_size,
        "is_decoder": True,
        "attention_types": [[["global"], settings.layers]],
    }
    keys |= dict.fromkeys(_INNER_WIDTH_KEYS, 4 * settings.width)
    keys |= dict.fromkeys(model_type.keys_of("dropout"), float(settings.dropout))
    if "expand" in defaults and "num_heads" in defaults:  # the heads of a state-space model share a wider stream
        keys["head_dim"] = head_size * settings.config.get("expand", defaults["expand"])
        keys["n_groups"] = 1
    for setting in _KEYS_OF_SETTINGS:
        keys |= dict.fromkeys(model_type.keys_of(setting), getattr(settings, setting))
    return {key: value for key, value in keys.items() if key in defaults}


def _token_keys(tokenizer: Tokenizer, model_type: _ModelType) -> dict[str, Any]:
    """The keys that the tokenizer decides. Ours put nothing before a text, so most types get no first token."""
    keys = {
        "vocab_size": tokenizer.size,
        "eos_token_id": tokenizer.end,
        "bos_token_id": tokenizer.end if model_type.needs_first_token else None,
    }
    if model_type.defaults.get("pad_token_id") is not None:
        keys["pad_token_id"] = tokenizer.end
    return keys


@without_hub_code()
def _refuse_oversized(config: Any, settings: ModelSettings) -> None:
    """Refuse a model with large parts that our sizes do not reach, since building it could take all memory."""
    with torch.device("meta"):
        count = transformers.AutoModelForCausalLM.from_config(copy.deepcopy(config)).num_parameters()
    usual = settings.width * (12 * settings.layers * settings.width + settings.context + config.vocab_size)
    if count > 10**8 + 100 * usual:
        raise SpecError(
            f"model: {settings.architecture} would have {count:,} parameters, where a transformer of these sizes has "
            f"about {usual:,}; set its other sizes under model.config"
        )


def _faults(settings: ModelSettings, model_type: _ModelType) -> Iterator[str]:
    """A message for each key of `model` or `model.config` that this model type cannot take."""
    setting_of_key: dict[str, str] = {}
    for setting, usual_keys in _KEYS_OF_SETTINGS.items():
        setting_of_key |= dict.fromkeys([*usual_keys, *model_type.keys_of(setting)], setting)

    name = settings.architecture
    for key, value in settings.config.items():
        if _names_code({key: value}):
            yield f"model.config.{key}: this could load code, and a spec is data; write a plugin with @architecture"
        elif key in setting_of_key:
            yield f"model.config.{key}: set model.{setting_of_key[key]} instead"
        elif key in _TOKEN_KEYS:
            yield f"model.config.{key}: the tokenizer decides this; remove this key"
        elif key not in model_type.defaults:
            free_keys = sorted(model_type.defaults.keys() - setting_of_key.keys())
            yield f"model.config.{key}: {name} has no such key; {suggest(key, free_keys)}"

    without_effect = [setting for setting in changed_settings(settings) if not model_type.keys_of(setting)]
    for setting in without_effect:
        yield f"model.{setting}: {name} has nothing that this would set; remove this key"


def _names_code(value: Any) -> bool:
    """Whether a value has, at any depth, a key that can name code."""
    if isinstance(value, list):
        return any(map(_names_code, value))
    if not isinstance(value, dict):
        return False
    keys = " ".join(map(str, value))
    return any(word in keys for word in _CODE_WORDS) or _names_code(list(value.values()))
