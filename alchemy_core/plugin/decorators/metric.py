"""The `@metric` decorator: a number for each judged output."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Offer, name_of

OWN_REWARDS = ("answer", "steps")
"""The rewards that the judge gives by itself. Any other is a metric."""


@dataclass(frozen=True, eq=False)
class Metric(Offer):
    kind = "metric"

    def __call__(self, row: Any) -> Any:
        return self.function(row)


@overload
def metric(function: Callable[[Any], Any], *, name: str | None = None) -> Metric: ...
@overload
def metric(*, name: str | None = None) -> Callable[[Callable[[Any], Any]], Metric]: ...
def metric(function: Callable[[Any], Any] | None = None, *, name: str | None = None) -> Any:
    """Make `function(row: JudgedRow) -> float` a figure of `score` and of experiments, and a possible reward.

    True and False count as 1 and 0. A lambda or a partial needs a `name`.
    """
    if function is None:
        return lambda function: metric(function, name=name)
    called = name_of(function, name, "metric")
    if not called.isidentifier():  # it becomes a column, and the name of a plot's file
        raise PluginError(f'{called!r} is no name of letters, digits and _; give one with metric(..., name="mine")')
    if called in OWN_REWARDS:
        raise PluginError(f"`reward: {called}` has a meaning already, so give the metric another name")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise PluginError(f"write the metric as {called}(row); any other parameter needs a default") from None
    return Metric(called, function)
