"""Making and loading models, and choosing the backend for each."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from alchemy_core.api.registry import Registry, load_plugins
from alchemy_core.errors import AlchemyError
from alchemy_core.models import gpt2
from alchemy_core.models.checkpoints import read_config
from alchemy_core.models.devices import device_and_precision
from alchemy_core.models.model import Model, first_not_finite
from alchemy_core.models.tokenizer import Tokenizer
from alchemy_core.spec.model_settings import ModelSettings


def check_model(settings: ModelSettings, registry: Registry | None = None) -> None:
    """Refuse an architecture or a `config` that no model can be built from."""
    registry = registry or load_plugins()
    if not settings.pretrained and not _is_default_kind(settings, registry):
        from alchemy_core.models.pytorch.building import check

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
    from alchemy_core.models.pytorch.building import build

    registry = registry or load_plugins()
    model = build(settings, tokenizer, seed, registry, gpu)
    if _is_default_kind(settings, registry):
        weights = gpt2.first_weights(gpt2.Sizes.of(gpt2.config_of(settings, tokenizer)), settings.init, seed)
        if settings.positions == "none":
            weights[gpt2.POSITIONS][:] = 0
        model.set_weights(weights)
    return model


def load_model(name: str | Path, registry: Registry | None = None, backend: str = "auto", gpu: int = 0) -> Model:
    """A checkpoint folder or Hub model, in full precision. A broken one is refused, and remote code is never run."""
    from alchemy_core.models.pytorch.loading import load

    model = load(name, read_config(Path(name)), registry or load_plugins(), gpu)
    if broken := first_not_finite(model.arrays()):
        raise AlchemyError(f"{name}: the weights {broken} are not finite, so its training had diverged")
    return model


def _is_default_kind(settings: ModelSettings, registry: Registry) -> bool:
    return settings.architecture == "gpt2" and not settings.config and "gpt2" not in registry.architectures
