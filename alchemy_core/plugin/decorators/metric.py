"""The `@metric` decorator: a number for each judged output."""

from collections.abc import Callable
from typing import Any, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Plugin, plugin_name, require_identifier
from alchemy_core.plugin.parameters import takes_one_argument

JUDGE_REWARDS = ("answer", "steps")
"""The rewards that the judge gives by itself. Any other is a metric."""


class Metric(Plugin):
    """A function from a judged output to a number."""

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

    name = plugin_name(function, name, "metric")
    require_identifier(name, "metric")
    if name in JUDGE_REWARDS:
        raise PluginError(f"`reward: {name}` has a meaning already, so give the metric another name")
    if not takes_one_argument(function):
        raise PluginError(f"write the metric as {name}(row); any other parameter needs a default")
    return Metric(name, function)
