"""The back ends `tuned` and `pytorch`, and `auto`, which picks one of them. Each imports its libraries when used."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.lab import (
    CONFIG,
    Model,
    ModelSettings,
    PyTorchTools,
    Tokenizer,
    TrainingBackend,
    is_launched,
    read_json,
    symbol_tokenizer,
)
from alchemy_core.plugin import Registry
from alchemy_models import gpt2, gpus
from alchemy_models.checkpoint_files import read_checkpoint

_TRIAL_SYMBOLS = "ABCDEFGH"
_NOT_TUNED = "model.backend: the tuned path is for gpt2 as we make it, without dropout or config, in one process"


class PyTorchBackend(TrainingBackend, PyTorchTools):
    """PyTorch, for every architecture and device."""

    name = "pytorch"

    def new(self, settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> Model:
        if not _is_default_model(settings, registry):
            from alchemy_models.pytorch.new_models import build

            return build(settings, tokenizer, seed, registry, gpu)

        from alchemy_models.pytorch.builtin_model import BuiltinModel

        weights = gpt2.first_weights_for(settings, tokenizer, seed)
        return BuiltinModel(gpt2.config_of(settings, tokenizer), tokenizer, weights, gpu)

    def load(self, name: str | Path, registry: Registry, gpu: int) -> Model:
        config = _read_config(Path(name))
        checkpoint = read_checkpoint(Path(name), config) if gpt2.is_ours(config) else None
        if checkpoint is None:
            from alchemy_models.pytorch.saved_models import load

            return load(name, config, registry, gpu)

        from alchemy_models.pytorch.builtin_model import BuiltinModel

        tokenizer, weights = checkpoint
        return BuiltinModel.loaded(Path(name), config, tokenizer, weights, gpu)

    def check(self, settings: ModelSettings, registry: Registry) -> None:
        """Build a trial model, since only then do the sizes of most model types meet."""
        if _is_default_model(settings, registry):
            return

        from alchemy_models.pytorch.plugin_model import takes_symbols

        if not takes_symbols(settings, registry):  # it may need its spec's own symbols, with which the lab tries it
            self.new(settings, symbol_tokenizer(_TRIAL_SYMBOLS), 0, registry, 0)

    def check_optimizer(self, settings: ModelSettings, name: str, registry: Registry) -> None:
        if name != "muon" or _is_default_model(settings, registry):
            return

        from alchemy_models.pytorch.new_models import build
        from alchemy_models.pytorch.torch_model import no_muon

        if settings.architecture in registry.architectures:
            raise no_muon(settings.architecture)
        build(settings, symbol_tokenizer(_TRIAL_SYMBOLS), 0, registry, 0).muon_matrices()

    def hardware(self) -> dict[str, str]:
        device = gpus.device_of()
        if not device.is_gpu:
            return {}
        return {"device": device.name, "precision": device.precision}

    def gpu_count(self) -> int:
        return gpus.gpu_count()

    def module_and_tokenizer(self, name: str | Path, registry: Registry) -> tuple[Any, Any]:
        import transformers

        from alchemy_models.pytorch.saved_models import load

        model = load(name, _read_config(Path(name)), registry, 0)
        return model.module, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)

    def read_tensors(self, path: Path) -> Any:
        import torch

        return torch.load(path, map_location="cpu", weights_only=True)


class TunedBackend(TrainingBackend):
    """Our own kernels, for the default model on a CPU."""

    name = "tuned"

    def new(self, settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> Model:
        config = gpt2.config_of(settings, tokenizer)
        if not (_is_default_model(settings, registry) and _kernels_can_compute(config)):
            raise SpecError(_NOT_TUNED)

        from alchemy_models.tuned.tuned_model import TunedModel

        return TunedModel(config, tokenizer, gpt2.first_weights_for(settings, tokenizer, seed))

    def load(self, name: str | Path, registry: Registry, gpu: int) -> Model:
        config = _read_config(Path(name))
        model = _load_tuned(Path(name), config) if _kernels_can_compute(config) else None
        if model is None:
            PyTorchBackend().load(name, registry, gpu)  # if the checkpoint is broken, this says how
            raise SpecError(_NOT_TUNED)
        return model

    def check(self, settings: ModelSettings, registry: Registry) -> None:
        if settings.dropout or not _is_default_model(settings, registry):
            raise SpecError(_NOT_TUNED)

    def warm_up(self, settings: ModelSettings, registry: Registry) -> None:
        if not settings.pretrained:
            from alchemy_models.tuned.tuned_model import compile_kernels

            compile_kernels()


class AutoBackend(TrainingBackend):
    """`tuned` where it applies and is the faster, and `pytorch` elsewhere."""

    name = "auto"

    def new(self, settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> Model:
        return self._choose(settings, tokenizer, registry).new(settings, tokenizer, seed, registry, gpu)

    def load(self, name: str | Path, registry: Registry, gpu: int) -> Model:
        return _load_if_kernels_are_faster(Path(name)) or PyTorchBackend().load(name, registry, gpu)

    def check(self, settings: ModelSettings, registry: Registry) -> None:
        PyTorchBackend().check(settings, registry)

    def chosen_for(self, settings: ModelSettings, registry: Registry) -> TrainingBackend:
        if not settings.pretrained:
            return self._choose(settings, symbol_tokenizer([]), registry)
        if _load_if_kernels_are_faster(Path(settings.pretrained)):
            return TunedBackend()
        return PyTorchBackend()

    def warm_up(self, settings: ModelSettings, registry: Registry) -> None:
        self._choose(settings, symbol_tokenizer([]), registry).warm_up(settings, registry)

    def _choose(self, settings: ModelSettings, tokenizer: Tokenizer, registry: Registry) -> TrainingBackend:
        if _is_default_model(settings, registry) and _kernels_are_faster(gpt2.config_of(settings, tokenizer)):
            return TunedBackend()
        return PyTorchBackend()


def _is_default_model(settings: ModelSettings, registry: Registry) -> bool:
    """Whether the settings ask for our own GPT-2, and not for a plugin's or one with a `config`."""
    return settings.architecture == "gpt2" and not settings.config and "gpt2" not in registry.architectures


def _kernels_can_compute(config: Mapping[str, Any]) -> bool:
    return gpt2.is_plain(config) and not is_launched()


def _kernels_are_faster(config: Mapping[str, Any]) -> bool:
    if not _kernels_can_compute(config):
        return False
    return gpus.suits_the_kernels(gpt2.Sizes.from_config(config).width)


def _load_if_kernels_are_faster(folder: Path) -> Model | None:
    config = _read_config(folder)
    return _load_tuned(folder, config) if _kernels_are_faster(config) else None


def _read_config(folder: Path) -> dict[str, Any]:
    """Read a checkpoint folder's configuration. A Hub model gives an empty one."""
    if (folder / CONFIG).exists():
        return read_json(folder / CONFIG)
    if (folder / "run.json").exists():
        raise AlchemyError(f"{folder}: this training has not finished; run its command again to resume it")
    return {}


def _load_tuned(folder: Path, config: Mapping[str, Any]) -> Model | None:
    """Load a checkpoint that is just as we write it. Any other gives None, and is left to PyTorch."""
    checkpoint = read_checkpoint(folder, config)
    if checkpoint is None:
        return None

    from alchemy_models.tuned.tuned_model import TunedModel

    tokenizer, weights = checkpoint
    return TunedModel({**config, "dtype": "float32"}, tokenizer, weights)
