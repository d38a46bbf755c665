"""The `@architecture` decorator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from alchemy_core.api.offers import Offer


@dataclass(frozen=True, eq=False)
class Architecture(Offer):
    """A function or class that builds a PyTorch module."""

    kind = "architecture"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


def architecture(function: Callable[..., Any]) -> Architecture:
    """Make a PyTorch module's class, or a function that returns a module, an architecture that a spec can name.

    It is called with those of `vocabulary` (the number of tokens), `width`, `layers`, `heads`, `context`, `dropout`
    and `init` that it has as parameters. Its other parameters are the keys of `model.config`. The module maps
    token ids `(batch, time)` to the logits of each next token, `(batch, time, vocabulary)`, and must not look ahead.
    """
    return Architecture(function.__name__, function)
