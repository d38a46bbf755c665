"""Making and loading models, by the back end that `model.backend` names."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.evaluate import Asker, ModelBackend, backend_named, offered_backends
from alchemy_core.lab.models.device_errors import explaining_device_errors
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.tokenizer import Tokenizer
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.plugin import BUILT_IN, Plugins, Registry, StrPath, load_plugins
from alchemy_core.runtime import require_extra
from alchemy_core.spec import Decoding

_SPEC_KEY = "model.backend"
_SMALLER_MODEL = "Lower model.width, model.layers or model.context"


class TrainingBackend(ModelBackend):
    """A back end that gives whole models, so that it can train as well as predict. `model.backend` names one.

    `gpu` says which GPU a model goes on, where there are several.
    """

    changes_models = True

    @abstractmethod
    def new(self, settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> Model:
        """Make an untrained model."""

    @abstractmethod
    def load(self, name: str | Path, registry: Registry, gpu: int) -> Model:
        """Load a checkpoint folder or a Hub model."""

    def check(self, settings: ModelSettings, registry: Registry) -> None:
        """Refuse, before anything is trained, settings from which `new` can make no model."""

    def check_optimizer(self, settings: ModelSettings, name: str, registry: Registry) -> None:
        """Refuse, before anything is trained, an optimiser that the model of `new` cannot have."""

    def chosen_for(self, settings: ModelSettings, registry: Registry) -> "TrainingBackend":
        """The back end that computes this model: this one, unless it picks among others."""
        return self

    def hardware(self) -> dict[str, str]:
        """What of this machine decides the trained weights, such as a GPU's name."""
        return {}

    def warm_up(self, settings: ModelSettings, registry: Registry) -> None:
        """Do once what each worker would otherwise do for these settings, such as compiling."""

    def asker(self, model: str, decoding: Decoding, seed: int, registry: Registry) -> Asker:
        require_extra("lab", "torch", "transformers")
        return LocalAsker(_load_finite(self, model, registry, 0), decoding, seed)


class PyTorchTools(ABC):
    """The few things that the lab needs of PyTorch itself, whichever back end trains. Our `pytorch` provides them."""

    @abstractmethod
    def gpu_count(self) -> int:
        """How many GPUs PyTorch can use."""

    @abstractmethod
    def module_and_tokenizer(self, name: str | Path, registry: Registry) -> tuple[Any, Any]:
        """A checkpoint's PyTorch module, in evaluation mode, and its `transformers` tokenizer."""

    @abstractmethod
    def read_tensors(self, path: Path) -> Any:
        """Read a file that `torch.save` wrote, without running any code from it."""


def check_model(settings: ModelSettings, registry: Registry | None = None, optimizers: Iterable[str] = ()) -> None:
    """Refuse a back end, an architecture or a `config` that no model can be built from, or trained with."""
    registry = registry or load_plugins()
    backend = _training_backend(settings.backend, registry)
    if not settings.pretrained:
        with explaining_device_errors("making the model", _SMALLER_MODEL):
            backend.check(settings, registry)
            for name in dict.fromkeys(optimizers):
                backend.chosen_for(settings, registry).check_optimizer(settings, name, registry)


def model_identity(settings: ModelSettings, registry: Registry | None = None) -> dict[str, Any]:
    """What decides the trained weights beside the settings: a GPU and its precision, and the code of plugins."""
    registry = registry or load_plugins()
    backend = _training_backend(settings.backend, registry).chosen_for(settings, registry)
    identity: dict[str, Any] = dict(backend.hardware())

    backend_origin = registry.plugin_origins[backend_named(settings.backend, registry, _SPEC_KEY).plugin]
    if backend_origin.plugin != BUILT_IN:
        identity["backend_plugin"] = asdict(backend_origin)
    if not settings.pretrained and settings.architecture in registry.architectures:
        architecture = registry.architectures[settings.architecture]
        identity["plugin"] = asdict(registry.origins[architecture])
    return identity


def new_model(
    settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry | None = None, gpu: int = 0
) -> Model:
    """Make an untrained model."""
    registry = registry or load_plugins()
    backend = _training_backend(settings.backend, registry)
    with explaining_device_errors("making the model", _SMALLER_MODEL):
        return backend.new(settings, tokenizer, seed, registry, gpu)


def load_model(name: str | Path, registry: Registry | None = None, backend: str = "auto", gpu: int = 0) -> Model:
    """Load a checkpoint folder or Hub model, in full precision. A broken one is refused, and no remote code is run."""
    registry = registry or load_plugins()
    return _load_finite(_training_backend(backend, registry), name, registry, gpu)


def warm_up(settings: ModelSettings, registry: Registry | None = None) -> None:
    """Let the back end compile now what these settings need, so that the workers do not each do so."""
    registry = registry or load_plugins()
    _training_backend(settings.backend, registry).warm_up(settings, registry)


def gpu_count() -> int:
    """How many GPUs there are to train on."""
    return pytorch_tools().gpu_count()


def load_checkpoint(folder: StrPath, plugins: Plugins = ()) -> tuple[Any, Any]:
    """A checkpoint's PyTorch module, in evaluation mode, and its `transformers` tokenizer.

    The module is that of `transformers` where it has one. With a convolution, loops or abacus positions it is our own,
    and with a plugin's architecture the plugin's. Both of these map token ids to logits.
    """
    require_extra("lab", "torch", "transformers")
    return as_pytorch(Path(folder), load_plugins(plugins))


def as_pytorch(name: str | Path, registry: Registry | None = None) -> tuple[Any, Any]:
    """A checkpoint's PyTorch module, in evaluation mode, and its `transformers` tokenizer."""
    return pytorch_tools().module_and_tokenizer(name, registry or load_plugins())


def pytorch_tools() -> PyTorchTools:
    """The installed back end that provides these tools."""
    for offered in offered_backends(load_plugins()):
        if isinstance(offered.backend, PyTorchTools):
            return offered.backend
    raise AlchemyError("the back end pytorch is missing; install Alchemy again")


def _training_backend(name: str, registry: Registry) -> TrainingBackend:
    backend = backend_named(name, registry, _SPEC_KEY).backend
    if not isinstance(backend, TrainingBackend):
        raise SpecError(f"model.backend: {name} cannot train; it is only for `predict --backend {name}`")
    return backend


def _load_finite(backend: TrainingBackend, name: str | Path, registry: Registry, gpu: int) -> Model:
    with explaining_device_errors(f"loading {name}", "Its weights take 4 bytes each; name a smaller model"):
        model = backend.load(name, registry, gpu)
        broken = model.first_not_finite()
    if broken:
        raise AlchemyError(f"{name}: the weights {broken} are not finite, so its training had diverged")
    return model
