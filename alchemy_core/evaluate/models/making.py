"""Making and loading models, and choosing the backend for each."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.evaluate.models.checkpoints import WEIGHTS, read_config, read_json
from alchemy_core.evaluate.models.devices import device_and_precision, gpu_count, is_launched
from alchemy_core.evaluate.models.model import Model
from alchemy_core.evaluate.models.tokenizer import Tokenizer, read_our_tokenizer, symbol_tokenizer
from alchemy_core.lab import ModelSettings
from alchemy_core.plugin import Registry, load_plugins
from alchemy_models import gpt2

_WIDEST_TUNED = 256
"""Beyond this width, a step is mostly large matrix products, for which PyTorch can use several cores."""

_NOT_TUNED = "model.backend: the tuned path is for gpt2 as we make it, without dropout or config, in one process"


def check_model(settings: ModelSettings, registry: Registry | None = None) -> None:
    """Refuse an architecture or a `config` that no model can be built from."""
    registry = registry or load_plugins()
    if settings.pretrained:
        return
    is_default = _is_default_kind(settings, registry)
    if settings.backend == "tuned" and (settings.dropout or not is_default):
        raise SpecError(_NOT_TUNED)
    if not is_default:
        from alchemy_models.pytorch.building import check

        check(settings, registry)


def model_identity(settings: ModelSettings, registry: Registry | None = None) -> dict[str, Any]:
    """What decides the trained weights beside the settings: a GPU and its precision, and a plugin's code."""
    identity: dict[str, Any] = {}
    device, precision = device_and_precision()
    if device != "cpu" and settings.backend != "tuned":
        identity |= {"device": device, "precision": precision}
    registry = registry or load_plugins()
    if not settings.pretrained and settings.architecture in registry.architectures:
        identity["plugin"] = asdict(registry.origins[registry.architectures[settings.architecture]])
    return identity


def new_model(
    settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry | None = None, gpu: int = 0
) -> Model:
    """An untrained model. `gpu` says which one it goes on, where there are several."""
    try:
        return _new_model(settings, tokenizer, seed, registry or load_plugins(), gpu)
    except MemoryError:
        raise SpecError("model: this machine has too little memory for these sizes") from None


def _new_model(settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> Model:
    config = gpt2.config_of(settings, tokenizer)
    weights = None
    if _is_default_kind(settings, registry):
        weights = gpt2.first_weights(config, seed)
        if settings.positions == "none":
            weights[gpt2.POSITIONS][:] = 0
        if _prefers_tuned(config, settings.backend):
            from alchemy_models.tuned.model import TunedModel

            return TunedModel(config, tokenizer, weights)
    if settings.backend == "tuned":
        raise SpecError(_NOT_TUNED)

    from alchemy_models.pytorch.building import build

    model = build(settings, tokenizer, seed, registry, gpu)
    if weights:
        model.set_weights(weights)
    return model


def load_model(name: str | Path, registry: Registry | None = None, backend: str = "auto", gpu: int = 0) -> Model:
    """A checkpoint folder or Hub model, in full precision. A broken one is refused, and remote code is never run."""
    config = read_config(Path(name))
    model = _load_tuned(Path(name), config) if _prefers_tuned(config, backend) else None
    if model is None:
        from alchemy_models.pytorch.loading import load

        model = load(name, config, registry or load_plugins(), gpu)
        if backend == "tuned":
            raise SpecError(_NOT_TUNED)
    if broken := model.first_not_finite():
        raise AlchemyError(f"{name}: the weights {broken} are not finite, so its training had diverged")
    return model


def warm_up(settings: ModelSettings, registry: Registry | None = None) -> None:
    """Compile the tuned path now, if these settings take it, so that workers do not each do so."""
    if settings.pretrained or not _is_default_kind(settings, registry or load_plugins()):
        return
    if _prefers_tuned(gpt2.config_of(settings, symbol_tokenizer([])), settings.backend):
        from alchemy_models.tuned.model import compile_kernels

        compile_kernels()


def as_pytorch(name: str | Path, registry: Registry | None = None) -> tuple[Any, Any]:
    """A checkpoint's PyTorch module, in evaluation mode, and its `transformers` tokenizer."""
    import transformers

    from alchemy_models.pytorch.loading import load

    model = load(name, read_config(Path(name)), registry or load_plugins(), 0)
    return model.module, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def _is_default_kind(settings: ModelSettings, registry: Registry) -> bool:
    return settings.architecture == "gpt2" and not settings.config and "gpt2" not in registry.architectures


def _prefers_tuned(config: Mapping[str, Any], backend: str) -> bool:
    if backend == "pytorch" or not gpt2.is_plain(config) or is_launched():
        return False
    return backend == "tuned" or (gpt2.Sizes.of(config).width <= _WIDEST_TUNED and not gpu_count())


def _load_tuned(folder: Path, config: Mapping[str, Any]) -> Model | None:
    """Only a checkpoint that is just as we write it. PyTorch reads any other, or says what is wrong with it."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    tokenizer = read_our_tokenizer(folder)
    if not tokenizer or (tokenizer.size, tokenizer.end) != (config["vocab_size"], config.get("eos_token_id")):
        return None
    generation = folder / "generation_config.json"
    if generation.exists() and read_json(generation).get("eos_token_id", tokenizer.end) != tokenizer.end:
        return None
    try:
        weights = load_file(folder / WEIGHTS)
    except (OSError, TypeError, AttributeError, SafetensorError):  # absent, of a type that NumPy lacks, or damaged
        return None
    if {name: array.shape for name, array in weights.items()} != gpt2.Sizes.of(config).stored_shapes():
        return None

    from alchemy_models.tuned.model import TunedModel

    return TunedModel({**config, "dtype": "float32"}, tokenizer, weights)
