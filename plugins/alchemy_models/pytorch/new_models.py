"""New models from settings: any causal model type of `transformers`, or a plugin's architecture."""

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.lab import ModelSettings, Tokenizer
from alchemy_core.plugin import Registry
from alchemy_core.utils.wording import quote, suggest
from alchemy_models import gpt2
from alchemy_models.additions import additions_for
from alchemy_models.pytorch.configs import CAUSAL_TYPES, config_for
from alchemy_models.pytorch.plugin_model import PluginModel, recipe_for
from alchemy_models.pytorch.torch_model import TorchModel
from alchemy_models.pytorch.transformers_model import TransformersModel


def build(settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> TorchModel:
    """Make an untrained model, and try it once, so that settings which do not work are refused here."""
    name = settings.architecture
    if name not in registry.architectures and name not in CAUSAL_TYPES:
        raise _unknown_architecture(name, registry)

    for addition in additions_for(settings):
        key = "positions" if addition == "abacus" else addition
        raise SpecError(f"model.{key}: a plugin's {name} does not take this key; remove it")

    try:
        model = _untrained(settings, tokenizer, seed, registry, gpu)
        looks_ahead = model.looks_ahead()
    except AlchemyError:
        raise
    except Exception as error:  # each model type has its own way to object
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise SpecError(f"model: {name} does not work with these sizes and this config: {reason}") from None
    if looks_ahead:
        raise SpecError(f"model: {name} is not causal: what it predicts at a position depends on later tokens")
    return model


def _untrained(settings: ModelSettings, tokenizer: Tokenizer, seed: int, registry: Registry, gpu: int) -> TorchModel:
    if settings.architecture in registry.architectures:
        recipe = recipe_for(settings, tokenizer.size, registry)
        return PluginModel(registry.architectures[settings.architecture], recipe, tokenizer, seed, gpu)

    model = TransformersModel.untrained(config_for(settings, tokenizer), tokenizer, seed, gpu)
    if settings.positions == "none":
        model.module.get_parameter(gpt2.POSITIONS).data.zero_()
    return model


def _unknown_architecture(name: str, registry: Registry) -> SpecError:
    suggestion = suggest(name, [*registry.architectures, "gpt2", "llama", "mamba", *CAUSAL_TYPES])
    mend = "Name a causal model type of transformers, or give your own with --plugin FILE.py"
    if registry.broken:
        mend += f"; {', '.join(registry.broken)} failed to import"
    return SpecError(f"model.architecture: {quote(name)} is not known; {suggestion} ({mend})")
