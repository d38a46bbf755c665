"""The `@baseline` decorator: an answer without a model."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Offer, name_of

_BUILT_IN = ("guessing", "replay", "shortcut")


@dataclass(frozen=True, eq=False)
class BaselinePlugin(Offer):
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
    called = name_of(function, name, "baseline")
    if not called.isidentifier():  # it becomes a column
        raise PluginError(f'{called!r} is no name of letters, digits and _; give one with baseline(..., name="mine")')
    if called in _BUILT_IN:
        raise PluginError(f"results have a baseline called {called} already, so give yours another name")
    try:
        inspect.signature(function).bind("")
    except TypeError:
        raise PluginError(f"write the baseline as {called}(problem); any other parameter needs a default") from None
    return BaselinePlugin(called, function)
