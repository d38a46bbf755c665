"""A user's own PyTorch module, from a plugin. Its checkpoint holds weights and arguments, and never code."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save

from alchemy_core.errors import PluginError, SpecError
from alchemy_core.lab import CONFIG, WEIGHTS, Model, ModelSettings, Tokenizer
from alchemy_core.plugin import Architecture, Registry, describe_failure
from alchemy_core.spec import Decoding
from alchemy_core.utils.wording import suggest
from alchemy_models.pytorch.torch_model import TorchModel

RECIPE_KEY = "alchemy_architecture"
"""The key of config.json that holds a `Recipe`."""

LOGITS_KEY = "alchemy_logits"
"""The key of config.json that holds `sample_logits`, by which a change in the plugin's code shows."""

_OFFERED_SETTINGS = ("width", "layers", "heads", "context", "dropout", "init")
_USUAL_WIDTH = 256


@dataclass(frozen=True)
class Recipe:
    """All that builds the module again, given its plugin."""

    name: str
    arguments: dict[str, Any]
    context: int
    digest: str | None
    """That of the plugin's code."""
    takes_symbols: bool = False
    """Whether it also gets the tokenizer's symbols, which are not among the `arguments`."""


def takes_symbols(settings: ModelSettings, registry: Registry) -> bool:
    """Whether a plugin asks for the vocabulary's symbols. With a default or a key of `config`, the name is its own."""
    architecture = registry.architectures.get(settings.architecture)
    if architecture is None or "symbols" in settings.config:
        return False
    parameter = _named_parameters(architecture.function).get("symbols")
    return parameter is not None and parameter.default is inspect.Parameter.empty


def recipe_for(settings: ModelSettings, vocabulary: int, registry: Registry) -> Recipe:
    """Match the settings with the parameters of a plugin's architecture, and refuse those that do not fit."""
    architecture = registry.architectures[settings.architecture]
    parameters = _named_parameters(architecture.function)
    wants_symbols = takes_symbols(settings, registry)
    if wants_symbols:
        del parameters["symbols"]
    offered = {"vocabulary": vocabulary} | {key: getattr(settings, key) for key in _OFFERED_SETTINGS}
    config_parameters = {key: parameter for key, parameter in parameters.items() if key not in offered}

    faults = list(_config_faults(settings, config_parameters))
    for key in changed_settings(settings):
        if key not in parameters:
            faults.append(f"model.{key}: {architecture.name} has no parameter {key}; remove this key")
    if faults:
        raise SpecError("\n".join(faults))

    taken = {key: value for key, value in offered.items() if key in parameters}
    arguments = taken | dict(settings.config)
    return Recipe(architecture.name, arguments, settings.context, registry.origins[architecture].digest, wants_symbols)


def changed_settings(settings: ModelSettings) -> list[str]:
    """The settings that differ from their defaults, among those that an architecture may have no use for."""
    defaults = ModelSettings.read({"width": settings.width})
    return [key for key in ("layers", "heads", "dropout", "init") if getattr(settings, key) != getattr(defaults, key)]


def _named_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Its parameters, without `*args` and `**kwargs`."""
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = inspect.signature(function).parameters
    return {key: parameter for key, parameter in parameters.items() if parameter.kind not in variadic}


def _config_faults(settings: ModelSettings, parameters: Mapping[str, inspect.Parameter]) -> Iterator[str]:
    """A message for each key of `model.config` that is none of these parameters, and for each that is missing."""
    name = settings.architecture
    for key in settings.config:
        if key not in parameters:
            yield f"model.config.{key}: {name} has no such key; {suggest(key, parameters)}"
    for key, parameter in parameters.items():
        if key not in settings.config and parameter.default is inspect.Parameter.empty:
            yield f"model.config: {name} needs the key {key}"


class PluginModel(TorchModel):
    """The module that a plugin's `@architecture` builds."""

    def __init__(self, architecture: Architecture, recipe: Recipe, tokenizer: Tokenizer, seed: int, gpu: int) -> None:
        self._plugin = architecture
        self._recipe = recipe
        self.architecture = recipe.name
        self.context = recipe.context
        self.ends = frozenset([tokenizer.end])

        symbols = {"symbols": tokenizer.symbols()} if recipe.takes_symbols else {}
        torch.manual_seed(seed)
        with self._blaming_the_plugin():
            module = architecture(**recipe.arguments, **symbols)
        if not isinstance(module, torch.nn.Module):
            raise PluginError(f"architecture {recipe.name} must give a torch.nn.Module, not {type(module).__name__}")

        # With no cache, each new token takes a pass over the whole row, logits and all.
        numbers_for_a_token = 4 * recipe.arguments.get("width", _USUAL_WIDTH) + tokenizer.size
        super().__init__(module, tokenizer, numbers_for_a_token, gpu)

    def untrained_twin(self, tokenizer: Tokenizer, seed: int) -> Model:
        arguments = dict(self._recipe.arguments)
        if "vocabulary" in arguments:
            arguments["vocabulary"] = tokenizer.size
        return PluginModel(self._plugin, replace(self._recipe, arguments=arguments), tokenizer, seed, self.gpu)

    def for_decoding(self, decoding: Decoding) -> Model:
        keywords = decoding.model_settings()
        if not keywords:
            return self

        known = list(_named_parameters(self.module.forward))[1:]  # the first takes the tokens
        for name in sorted(keywords.keys() - known):
            key = "loops" if name == "loops" and decoding.loops else f"config.{name}"
            raise SpecError(
                f"decoding.{key}: the forward method of {self.architecture} has no parameter {name}; "
                "give it one with a default, or remove this key"
            )

        view = self.called_with(keywords)
        if view.looks_ahead():
            raise SpecError(f"decoding: with these settings, {self.architecture} is not causal")
        return view

    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        with self._blaming_the_plugin():
            returned = module(tokens, **self.keywords)
        logits = getattr(returned, "logits", returned)
        wanted = (*tokens.shape, self.tokenizer.size)
        if isinstance(logits, torch.Tensor) and logits.shape == wanted:
            return logits

        found = tuple(logits.shape) if isinstance(logits, torch.Tensor) else f"a {type(logits).__name__}"
        raise PluginError(
            f"architecture {self.architecture} must return logits (batch, time, vocabulary), here {wanted}; "
            f"it returned {found}"
        )

    def streams(self, tokens: torch.Tensor) -> Sequence[Any]:
        if not hasattr(self.module, "residuals"):
            raise PluginError(
                f"architecture {self.architecture} does not show its residual stream; give its module a method "
                "residuals(tokens) that returns a tensor (batch, time, width) for the embedding and for each layer"
            )
        with self._blaming_the_plugin():
            return list(self.module.residuals(tokens))

    def write(self, folder: Path) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays().items()}
        (folder / WEIGHTS).write_bytes(save(arrays, {"format": "pt"}))

        config = {RECIPE_KEY: asdict(self._recipe), LOGITS_KEY: self.sample_logits()}
        (folder / CONFIG).write_text(json.dumps(config, indent=2) + "\n")

    @torch.no_grad()
    def sample_logits(self) -> list[float]:
        """The highest logit at each position of a fixed row of tokens."""
        row = torch.arange(min(self.context, 16), device=self.device) % self.tokenizer.size
        self.module.eval()
        with torch.random.fork_rng(devices=[]):  # saving must not change what training draws next
            (logits,) = self.logits(self.module, row[None])
        highest: list[float] = logits.amax(dim=1).tolist()
        return highest

    @contextmanager
    def _blaming_the_plugin(self) -> Iterator[None]:
        """Report any exception as the plugin's, with the line of its file."""
        try:
            yield
        except Exception as error:
            function = getattr(self._plugin.function, "forward", self._plugin.function)
            filename = getattr(function, "__globals__", {}).get("__file__")
            raise PluginError(f"architecture {self._plugin.name} raised {describe_failure(error, filename)}") from None
