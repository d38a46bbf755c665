"""The `@objective` decorator: where the batches of a stage come from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Plugin, plugin_name
from alchemy_core.plugin.parameters import Parameters, PluginSignature

LearnsFrom: TypeAlias = Literal["records", "labels", "rewards"]
"""What a model learns from under an objective."""
Settle: TypeAlias = Callable[..., Mapping[str, Any] | None]
"""Checks the keys of a stage, and may return some to change."""


@dataclass(frozen=True)
class WeightedTokens:
    """One batch. A step minimises the sum of `weights * -log p(tokens)`.

    tokens: token ids, `(rows, tokens)`. Shorter rows end in -1.
    weights: of the same shape, and of any sign.
    figures: numbers to log beside the loss, by name.
    temperature: that at which p is taken.
    """

    tokens: NDArray[np.int64]
    weights: NDArray[np.floating]
    figures: Mapping[str, float] = field(default_factory=dict)
    temperature: float = 1.0


ObjectiveFunction: TypeAlias = Callable[..., Iterable[WeightedTokens]]


@dataclass(frozen=True, eq=False)
class Objective(Plugin):
    """A function that yields the batches of one stage of training."""

    kind = "objective"
    function: ObjectiveFunction
    parameters: Parameters
    learns_from: LearnsFrom
    settle: Settle | None

    def __call__(self, learner: Any, **keys: Any) -> Iterable[WeightedTokens]:
        return self.function(learner, **keys)


@overload
def objective(
    function: ObjectiveFunction, /, *, name: str | None = None, learns_from: LearnsFrom = "records"
) -> Objective: ...
@overload
def objective(
    *, name: str | None = None, learns_from: LearnsFrom = "records", settle: Settle | None = None
) -> Callable[[ObjectiveFunction], Objective]: ...
def objective(
    function: ObjectiveFunction | None = None,
    /,
    *,
    name: str | None = None,
    learns_from: LearnsFrom = "records",
    settle: Settle | None = None,
) -> Objective | Callable[[ObjectiveFunction], Objective]:
    """Make `function(learner, *, keys)` an `objective` of training. It yields a `WeightedTokens` for each step.

    Its keyword-only parameters become keys of a stage. One that is named `reward` takes the name of a reward.

    learns_from: "records" if the model is shown the split's outputs, "labels" if it imitates outputs of its own, and
        "rewards" if it only learns how good those were.
    settle: called with all keys when the spec is read. It may return some to change, as for a default that depends on
        another key, or raise `ParameterError("why", key="samples")`.
    """

    def decorate(function: ObjectiveFunction) -> Objective:
        spec_name = plugin_name(function, name, "objective")
        if learns_from not in get_args(LearnsFrom):
            raise PluginError(f"{spec_name}: learns_from is one of {', '.join(get_args(LearnsFrom))}")

        signature = PluginSignature(function, spec_name)
        signature.require_star(passed=("learner",))
        if len(signature.others) != 1:
            raise PluginError(f"write the objective as {spec_name}(learner, *, key: int = 1, ...)")
        return Objective(spec_name, function, signature.spec_parameters(), learns_from, settle)

    return decorate if function is None else decorate(function)
