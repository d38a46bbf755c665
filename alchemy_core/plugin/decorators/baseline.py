"""The `@baseline` decorator: an answer without a model."""

from collections.abc import Callable
from typing import Any, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Plugin, plugin_name, require_identifier
from alchemy_core.plugin.parameters import takes_one_argument

_TAKEN_NAMES = ("guessing", "replay", "shortcut")
"""The baselines that results have without any plugin."""


class BaselinePlugin(Plugin):
    """A function that answers a problem from its text, without a model."""

    kind = "baseline"

    def __call__(self, problem: str) -> Any:
        return self.function(problem)


@overload
def baseline(function: Callable[[str], str], *, name: str | None = None) -> BaselinePlugin: ...
@overload
def baseline(*, name: str | None = None) -> Callable[[Callable[[str], str]], BaselinePlugin]: ...
def baseline(function: Callable[[str], str] | None = None, *, name: str | None = None) -> Any:
    """Make `function(problem: str) -> str` a baseline of `score` and of experiments: an answer without a model.

    It gets a task's `Problem.text`, or a chain as `A B [F1] [F2]`. Its answer is judged as a model's is. A lambda or a
    partial needs a `name`.
    """
    if function is None:
        return lambda function: baseline(function, name=name)

    name = plugin_name(function, name, "baseline")
    require_identifier(name, "baseline")
    if name in _TAKEN_NAMES:
        raise PluginError(f"results have a baseline called {name} already, so give yours another name")
    if not takes_one_argument(function):
        raise PluginError(f"write the baseline as {name}(problem); any other parameter needs a default")
    return BaselinePlugin(name, function)
