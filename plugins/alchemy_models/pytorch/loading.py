"""Loading checkpoints and Hub models, and refusing the gaps that `transformers` would fill without a word."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import COMPILED, CONFIG, END, WEIGHTS, Tokenizer, cannot_load, read_our_tokenizer
from alchemy_core.plugin import Registry
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import listing, quote
from alchemy_models.pytorch.model import TorchModel
from alchemy_models.pytorch.plugged import LOGITS, PLUGGED, PluggedModel, Recipe
from alchemy_models.pytorch.stock import StockModel, StockTokenizer, without_hub_code


def load(name: str | Path, config: Mapping[str, Any], registry: Registry, gpu: int) -> TorchModel:
    """`config` is that of a checkpoint folder, and empty for a Hub model."""
    try:
        model = _load_plugged(Path(name), config, registry, gpu) if PLUGGED in config else _load_stock(name, gpu)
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
def _load_stock(name: str | Path, gpu: int) -> TorchModel:
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        name,
        dtype=torch.float32,
        trust_remote_code=False,
        use_kernels=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        key_mapping={f"^{re.escape(COMPILED)}": ""} if _was_compiled(Path(name)) else None,
    )
    module, report = loaded
    misshapen = [key for key, *_ in report["mismatched_keys"]]
    _check_weights(name, module.state_dict(), report["missing_keys"], misshapen, report["unexpected_keys"])
    tokenizer = _load_tokenizer(name)
    rows = module.config.get_text_config().vocab_size
    if tokenizer.size != rows and not isinstance(tokenizer, StockTokenizer):  # others' models often have spare rows
        raise AlchemyError(f"{name}: the tokenizer has {tokenizer.size} tokens and the model {rows}; it is another's")
    return StockModel(module, tokenizer, gpu)


def _was_compiled(folder: Path) -> bool:
    """The names of the weights come first in their file."""
    if not (folder / WEIGHTS).exists():
        return False
    with (folder / WEIGHTS).open("rb") as file:
        return f'"{COMPILED}'.encode() in file.read(4096)


def _load_plugged(folder: Path, config: Mapping[str, Any], registry: Registry, gpu: int) -> TorchModel:
    recipe = Recipe(**config[PLUGGED])
    architecture = registry.architectures.get(recipe.name)
    if architecture is None:
        raise AlchemyError(f"{folder} has a plugin's architecture, {quote(recipe.name)}; give it with --plugin FILE.py")
    model = PluggedModel(architecture, recipe, _load_tokenizer(folder), 0, gpu)
    wanted = model.arrays()
    found = load_file(folder / WEIGHTS)
    misshapen = [key for key in wanted.keys() & found.keys() if wanted[key].shape != found[key].shape]
    _check_weights(folder, wanted, wanted.keys() - found.keys(), misshapen, found.keys() - wanted.keys())
    model.set_weights(found)
    if registry.origins[architecture].digest != recipe.digest:
        _check_changed_plugin(folder, model, config.get(LOGITS))
    return model


def _check_changed_plugin(folder: Path, model: PluggedModel, stored: list[float] | None) -> None:
    """An edit elsewhere in the plugin's file does no harm. One that changes what the model computes is refused."""
    changed = f"the plugin of the architecture {model.architecture} has changed since {folder} was trained"
    if stored is None:
        log.warning(changed)
        return
    logits = model.sample_logits()
    if len(logits) != len(stored) or not np.allclose(logits, stored, rtol=1e-3, atol=1e-3):
        raise AlchemyError(
            f"{changed}, and now gives other logits; restore the plugin, or train again. "
            f"If the change is meant, remove {LOGITS} from {folder / CONFIG}"
        )


def _check_weights(
    name: str | Path,
    wanted: Collection[str],
    missing: Collection[str],
    misshapen: Collection[str],
    extra: Collection[str],
) -> None:
    if missing:
        instead = f"; it has others, such as {min(extra)}" if extra else ""
        raise AlchemyError(f"{name} lacks weights that its architecture needs: {listing(sorted(missing), 3)}{instead}")
    if misshapen:
        raise AlchemyError(f"{name}: the weights {listing(sorted(misshapen), 3)} do not have the sizes of its {CONFIG}")
    numbered = re.compile(r"\.\d+\.")
    roles = {numbered.sub(".", key) for key in wanted}
    if layers := sorted(key for key in extra if numbered.sub(".", key) in roles):
        raise AlchemyError(f"{name} has weights of more layers than its {CONFIG} says: {listing(layers, 3)}")
    # A layer that is in use would compute something else without its bias, its scales or an adapter.
    owners = tuple(key.removesuffix("weight") for key in wanted if key.endswith(".weight"))
    if parts := sorted(key for key in extra if key.startswith(owners)):
        raise AlchemyError(
            f"{name} has parts of layers that its {CONFIG} does not provide for: {listing(parts, 3)}; "
            "correct that file, or merge the adapter into the weights"
        )
    if extra:  # such as a value head, or the image encoder of a model that also sees
        log.warning("%s has weights that its architecture does not use: %s", name, listing(sorted(extra), 3))


def _load_tokenizer(name: str | Path) -> Tokenizer:
    if ours := read_our_tokenizer(Path(name)):
        return ours
    missing = f"{name} has no tokenizer that can be read; it needs its own tokenizer.json and tokenizer_config.json"
    try:
        stock = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise AlchemyError(f"{missing} ({str(error).strip().splitlines()[0]})") from None
    vocabulary = stock.get_vocab()
    if len(vocabulary.keys() - stock.all_special_tokens) < 2 or (END in vocabulary and stock.eos_token != END):
        raise AlchemyError(missing)
    if stock.eos_token_id is None:
        raise AlchemyError(f"{name} is not a causal model that can end an output: its tokenizer has no eos_token")
    return StockTokenizer(stock)
