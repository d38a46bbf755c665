"""A user's own PyTorch module, from a plugin. Its checkpoint holds weights and arguments, and never code."""

import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save

from alchemy_core.errors import PluginError, SpecError
from alchemy_core.evaluate import CONFIG, WEIGHTS, Model, Tokenizer
from alchemy_core.lab import ModelSettings
from alchemy_core.plugin import Architecture, Registry, describe_failure
from alchemy_core.utils.wording import suggest
from alchemy_models.pytorch.model import TorchModel

PLUGGED = "alchemy_architecture"
"""The key of config.json that holds a `Recipe`."""

LOGITS = "alchemy_logits"
"""The key of config.json that holds `sample_logits`, by which a change in the plugin's code shows."""

_FROM_SETTINGS = ("width", "layers", "heads", "context", "dropout", "init")


@dataclass(frozen=True)
class Recipe:
    """All that builds the module again, given its plugin."""

    name: str
    arguments: dict[str, Any]
    context: int
    digest: str | None


def recipe_of(settings: ModelSettings, vocabulary: int, registry: Registry) -> Recipe:
    architecture = registry.architectures[settings.architecture]
    name = architecture.name
    parameters = inspect.signature(architecture.function).parameters
    named = {
        key: value
        for key, value in parameters.items()
        if value.kind < value.VAR_POSITIONAL or value.kind == value.KEYWORD_ONLY
    }
    offered = {"vocabulary": vocabulary} | {key: getattr(settings, key) for key in _FROM_SETTINGS}
    free = [key for key in named if key not in offered]
    faults = [
        f"model.config.{key}: {name} has no such key; {suggest(key, free)}"
        for key in settings.config
        if key not in free
    ]
    faults += [
        f"model.config: {name} needs the key {key}"
        for key in free
        if key not in settings.config and named[key].default is inspect.Parameter.empty
    ]
    usual = ModelSettings.of({"width": settings.width})
    faults += [
        f"model.{key}: {name} has no parameter {key}; remove this key"
        for key in ("layers", "heads", "dropout", "init")
        if key not in named and getattr(settings, key) != getattr(usual, key)
    ]
    if faults:
        raise SpecError("\n".join(faults))
    arguments = {key: value for key, value in offered.items() if key in named} | dict(settings.config)
    return Recipe(name, arguments, settings.context, registry.origins[architecture].digest)


class PluggedModel(TorchModel):
    def __init__(self, architecture: Architecture, recipe: Recipe, tokenizer: Tokenizer, seed: int, gpu: int) -> None:
        self._plugin = architecture
        self._recipe = recipe
        self.architecture = recipe.name
        self.context = recipe.context
        self.ends = frozenset([tokenizer.end])
        torch.manual_seed(seed)
        with self._blaming_the_plugin():
            module = architecture(**recipe.arguments)
        if not isinstance(module, torch.nn.Module):
            raise PluginError(f"architecture {recipe.name} must give a torch.nn.Module, not {type(module).__name__}")
        # With no cache, each new token takes a pass over the whole row, logits and all.
        super().__init__(module, tokenizer, 4 * recipe.arguments.get("width", 256) + tokenizer.size, gpu)

    def sibling(self, tokenizer: Tokenizer, seed: int) -> Model:
        recipe = replace(self._recipe, arguments=self._recipe.arguments | {"vocabulary": tokenizer.size})
        return PluggedModel(self._plugin, recipe, tokenizer, seed, self.gpu)

    def logits(self, module: Any, tokens: torch.Tensor) -> torch.Tensor:
        with self._blaming_the_plugin():
            returned = module(tokens)
        logits = getattr(returned, "logits", returned)
        wanted = (*tokens.shape, self.tokenizer.size)
        if not isinstance(logits, torch.Tensor) or logits.shape != wanted:
            found = tuple(logits.shape) if isinstance(logits, torch.Tensor) else f"a {type(logits).__name__}"
            raise PluginError(
                f"architecture {self.architecture} must return logits (batch, time, vocabulary), here {wanted}; "
                f"it returned {found}"
            )
        return logits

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
        config = {PLUGGED: asdict(self._recipe), LOGITS: self.sample_logits()}
        (folder / CONFIG).write_text(json.dumps(config, indent=2) + "\n")

    @torch.no_grad()
    def sample_logits(self) -> list[float]:
        """The highest logit at each position of a fixed row of tokens."""
        tokens = torch.arange(min(self.context, 16), device=self.device)[None] % self.tokenizer.size
        self.module.eval()
        with torch.random.fork_rng(devices=[]):  # saving must not change what training draws next
            highest: list[float] = self.logits(self.module, tokens)[0].amax(dim=1).tolist()
        return highest

    @contextmanager
    def _blaming_the_plugin(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            function = self._plugin.function
            namespace: Mapping[str, Any] = getattr(getattr(function, "forward", function), "__globals__", {})
            failure = describe_failure(error, namespace.get("__file__"))
            raise PluginError(f"architecture {self._plugin.name} raised {failure}") from None
