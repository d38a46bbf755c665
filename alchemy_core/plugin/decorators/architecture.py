"""The `@architecture` decorator, for a model of the user's own."""

from collections.abc import Callable
from typing import Any, overload

from alchemy_core.plugin.decorators.base import Plugin, plugin_name


class Architecture(Plugin):
    """A function or class that builds a PyTorch module."""

    kind = "architecture"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


@overload
def architecture(function: Callable[..., Any], *, name: str | None = None) -> Architecture: ...
@overload
def architecture(*, name: str | None = None) -> Callable[[Callable[..., Any]], Architecture]: ...
def architecture(function: Callable[..., Any] | None = None, *, name: str | None = None) -> Any:
    """Make a PyTorch module's class, or a function that returns a module, an architecture that a spec can name.

    It may take any of `vocabulary` (the number of tokens), `width`, `layers`, `heads`, `context`, `dropout` and
    `init`, and gets the model's values for them. Its other parameters are the keys of `model.config`. The module maps
    token ids `(batch, time)` to the logits of each next token, `(batch, time, vocabulary)`, and must not look ahead.

    A parameter `symbols` without a default gets the text of each token, as a list in the order of the ids. Further
    parameters of the module's `forward` need defaults, and a test sets them by `decoding.config` or `decoding.loops`.
    """
    if function is None:
        return lambda function: architecture(function, name=name)
    return Architecture(plugin_name(function, name, "architecture"), function)
