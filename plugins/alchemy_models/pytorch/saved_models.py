"""Loading checkpoints and Hub models, and refusing the gaps that `transformers` would fill without a word."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from alchemy_core.errors import AlchemyError
from alchemy_core.lab import CONFIG, END, WEIGHTS, Tokenizer, Weights, cannot_load, read_our_tokenizer
from alchemy_core.plugin import Registry
from alchemy_core.runtime import log
from alchemy_core.utils.wording import listing, quote
from alchemy_models import gpt2
from alchemy_models.additions import has_additions
from alchemy_models.pytorch.builtin_model import BuiltinModel
from alchemy_models.pytorch.plugin_model import LOGITS_KEY, RECIPE_KEY, PluginModel, Recipe
from alchemy_models.pytorch.torch_model import TorchModel
from alchemy_models.pytorch.transformers_model import TransformersModel, TransformersTokenizer, without_hub_code

_COMPILED_PREFIX = "_orig_mod."
"""What `torch.compile` puts before the name of each weight."""

_LAYER_NUMBER = re.compile(r"\.\d+\.")


def load(name: str | Path, config: Mapping[str, Any], registry: Registry, gpu: int) -> TorchModel:
    """Load a model, and try it once. `config` is that of a checkpoint folder, and empty for a Hub model."""
    try:
        if RECIPE_KEY in config:
            model = _load_plugin_model(Path(name), config, registry, gpu)
        elif has_additions(config):
            model = _load_builtin_model(Path(name), config, gpu)
        else:
            model = _load_transformers_model(name, gpu)
        looks_ahead = model.looks_ahead()
    except AlchemyError:
        raise
    except SafetensorError:
        raise AlchemyError(f"{name}: its weights are damaged or cut short; copy or train the model again") from None
    except Exception as error:  # a damaged file can raise anything
        raise cannot_load(name, error) from None
    if looks_ahead:
        raise AlchemyError(f"{name} is not a causal model: what it predicts at a position depends on later tokens")
    return model


@without_hub_code()
def _load_transformers_model(name: str | Path, gpu: int) -> TorchModel:
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        name,
        dtype=torch.float32,
        trust_remote_code=False,
        use_kernels=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        key_mapping={f"^{re.escape(_COMPILED_PREFIX)}": ""} if _was_compiled(Path(name)) else None,
    )
    module, report = loaded
    misshapen = [key for key, *_ in report["mismatched_keys"]]
    _refuse_missing_weights(name, report["missing_keys"], misshapen, report["unexpected_keys"])
    _check_extra_weights(name, module.state_dict(), report["unexpected_keys"])

    tokenizer = _load_tokenizer(name)
    _check_vocabulary(name, tokenizer, module.config.get_text_config().vocab_size)
    return TransformersModel(module, tokenizer, gpu)


def _check_vocabulary(name: str | Path, tokenizer: Tokenizer, vocabulary: int) -> None:
    may_have_spare_rows = isinstance(tokenizer, TransformersTokenizer)  # as others' models often do
    if tokenizer.size != vocabulary and not may_have_spare_rows:
        raise AlchemyError(
            f"{name}: the tokenizer has {tokenizer.size} tokens and the model {vocabulary}; it is another's"
        )


def _was_compiled(folder: Path) -> bool:
    """Whether the weights were saved from a compiled module. Their names come first in their file."""
    if not (folder / WEIGHTS).exists():
        return False
    with (folder / WEIGHTS).open("rb") as file:
        return f'"{_COMPILED_PREFIX}'.encode() in file.read(4096)


def _load_builtin_model(folder: Path, config: Mapping[str, Any], gpu: int) -> TorchModel:
    """Load a model that only we can compute, whatever was done to its files, or say what is wrong with them."""
    if not gpt2.is_ours(config):
        raise AlchemyError(
            f"{folder / CONFIG} has settings that this version of Alchemy cannot compute; "
            "restore the file if it was edited, or else upgrade"
        )
    sizes = gpt2.Sizes.from_config(config)
    tensors = safetensors.torch.load_file(folder / WEIGHTS)  # NumPy has no bf16
    found = {key: tensor.float().numpy() for key, tensor in tensors.items()}
    _check_weights(folder, sizes.stored_shapes(), found)

    tokenizer = _load_tokenizer(folder)
    _check_vocabulary(folder, tokenizer, sizes.vocabulary)
    return BuiltinModel.loaded(folder, config, tokenizer, found, gpu)


def _load_plugin_model(folder: Path, config: Mapping[str, Any], registry: Registry, gpu: int) -> TorchModel:
    recipe = Recipe(**config[RECIPE_KEY])
    architecture = registry.architectures.get(recipe.name)
    if architecture is None:
        raise AlchemyError(f"{folder} has a plugin's architecture, {quote(recipe.name)}; give it with --plugin FILE.py")
    model = PluginModel(architecture, recipe, _load_tokenizer(folder), 0, gpu)

    found = load_file(folder / WEIGHTS)
    _check_weights(folder, {key: array.shape for key, array in model.arrays().items()}, found)
    model.set_weights(found)

    if registry.origins[architecture].digest != recipe.digest:
        _check_changed_plugin(folder, model, config.get(LOGITS_KEY))
    return model


def _check_changed_plugin(folder: Path, model: PluginModel, stored_logits: list[float] | None) -> None:
    """Refuse an edit of the plugin that changes what the model computes. One elsewhere in its file does no harm."""
    changed = f"the plugin of the architecture {model.architecture} has changed since {folder} was trained"
    if stored_logits is None:
        log.warning(changed)
        return

    logits = model.sample_logits()
    if len(logits) != len(stored_logits) or not np.allclose(logits, stored_logits, rtol=1e-3, atol=1e-3):
        raise AlchemyError(
            f"{changed}, and now gives other logits; restore the plugin, or train again. "
            f"If the change is meant, remove {LOGITS_KEY} from {folder / CONFIG}"
        )


def _check_weights(folder: Path, wanted: gpt2.Shapes, found: Weights) -> None:
    misshapen = [key for key in wanted.keys() & found.keys() if wanted[key] != found[key].shape]
    extra = found.keys() - wanted.keys()
    _refuse_missing_weights(folder, wanted.keys() - found.keys(), misshapen, extra)
    _check_extra_weights(folder, wanted, extra)


def _refuse_missing_weights(
    name: str | Path, missing: Collection[str], misshapen: Collection[str], extra: Collection[str]
) -> None:
    """Refuse a checkpoint in which weights are absent, or have other sizes. `extra` ones may show the cause."""
    if missing:
        instead = f"; it has others, such as {min(extra)}" if extra else ""
        raise AlchemyError(f"{name} lacks weights that its architecture needs: {listing(sorted(missing), 3)}{instead}")
    if misshapen:
        raise AlchemyError(f"{name}: the weights {listing(sorted(misshapen), 3)} do not have the sizes of its {CONFIG}")


def _check_extra_weights(name: str | Path, wanted: Collection[str], extra: Collection[str]) -> None:
    """Refuse unused weights without which the model computes something else, and warn of any others."""
    roles = {_LAYER_NUMBER.sub(".", key) for key in wanted}
    of_more_layers = sorted(key for key in extra if _LAYER_NUMBER.sub(".", key) in roles)
    if of_more_layers:
        raise AlchemyError(f"{name} has weights of more layers than its {CONFIG} says: {listing(of_more_layers, 3)}")

    # A layer that is in use would compute something else without its bias, its scales or an adapter.
    used_layers = tuple(key.removesuffix("weight") for key in wanted if key.endswith(".weight"))
    of_used_layers = sorted(key for key in extra if key.startswith(used_layers))
    if of_used_layers:
        raise AlchemyError(
            f"{name} has parts of layers that its {CONFIG} does not provide for: {listing(of_used_layers, 3)}; "
            "correct that file, or merge the adapter into the weights"
        )

    if extra:  # such as a value head, or the image encoder of a model that also sees
        log.warning("%s has weights that its architecture does not use: %s", name, listing(sorted(extra), 3))


def _load_tokenizer(name: str | Path) -> Tokenizer:
    ours = read_our_tokenizer(Path(name))
    if ours:
        return ours

    missing = f"{name} has no tokenizer that can be read; it needs its own tokenizer.json and tokenizer_config.json"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise AlchemyError(f"{missing} ({str(error).strip().splitlines()[0]})") from None

    # Where a file is absent, `transformers` makes up an empty tokenizer, or takes the model type's own end token.
    vocabulary = tokenizer.get_vocab()
    is_empty = len(vocabulary.keys() - tokenizer.all_special_tokens) < 2
    has_lost_our_end = END in vocabulary and tokenizer.eos_token != END
    if is_empty or has_lost_our_end:
        raise AlchemyError(missing)
    if tokenizer.eos_token_id is None:
        raise AlchemyError(f"{name} is not a causal model that can end an output: its tokenizer has no eos_token")
    return TransformersTokenizer(tokenizer)
