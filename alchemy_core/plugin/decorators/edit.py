"""The `@edit` decorator: how a record's reasoning may depart from the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alchemy_core.plugin.decorators.base import Plugin, plugin_name
from alchemy_core.plugin.decorators.primitive import Batch
from alchemy_core.plugin.parameters import Parameters, PluginSignature
from alchemy_core.utils.arrays import keyed


@dataclass(frozen=True)
class Draft:
    """One shown step of many records, before it is written. Shorter elements end in -1.

    element: what follows from the step before, as alphabet indices.
    wrong: the same with one atom replaced by another.
    hit: true with the spec's probability `p`, drawn anew for each step.
    record_hit: true with probability `p`, and the same at all steps of a record.
    keys: one for each record, from which `random` and `integers` draw. An edit may use no other random numbers.
    """

    number: int
    element: Batch
    wrong: Batch
    hit: NDArray[np.bool_]
    record_hit: NDArray[np.bool_]
    keys: keyed.Hashes | None = None

    def random(self, name: str = "", *, same_at_all_steps: bool = False) -> NDArray[np.float64]:
        """For each record, a number from 0 up to 1. A further, independent draw takes another `name`."""
        keys = np.arange(len(self.element), dtype=np.uint64) if self.keys is None else self.keys
        keys_of_draw = keyed.hashed(keyed.key("draft", name), keys)
        step = 0 if same_at_all_steps else self.number
        hashes = keyed.hashed(keys_of_draw, np.array([step]))
        return (hashes >> np.uint64(11)) / 2**53  # a float holds 53 of the 64 bits

    def integers(self, limit: ArrayLike, name: str = "", *, same_at_all_steps: bool = False) -> NDArray[np.int64]:
        """For each record, a whole number below the limit, or below its own limit."""
        shares = self.random(f"{name} integers", same_at_all_steps=same_at_all_steps)
        return np.asarray(shares * np.asarray(limit), np.int64)


@dataclass(frozen=True)
class Change:
    """What an edit does to one step, in the records under the mask `where`.

    shown: show these elements in place of the right ones.
    carried: later steps and the answer follow from `shown`.
    retracted: show these elements first, and take them back.
    hidden: leave the step out.
    swapped: replace the whole reasoning by another record's.
    """

    where: NDArray[np.bool_]
    shown: Batch | None = None
    carried: bool = False
    retracted: Batch | None = None
    hidden: bool = False
    swapped: bool = False


@dataclass(frozen=True, eq=False)
class Edit(Plugin):
    """A function that says how one step of the reasoning is changed."""

    kind = "edit"
    function: Callable[..., Change]
    parameters: Parameters


@overload
def edit(function: Callable[..., Change], *, name: str | None = None) -> Edit: ...
@overload
def edit(*, name: str | None = None) -> Callable[[Callable[..., Change]], Edit]: ...
def edit(function: Callable[..., Change] | None = None, *, name: str | None = None) -> Edit | Callable[..., Edit]:
    """Make `function(step: Draft, *, parameters) -> Change` a `mode` of the key `edits`.

    It is called for each step that the template shows, in order. An edit that shows another element in place of the
    right one can also be used as an intervention.
    """
    if function is None:
        return lambda function: edit(function, name=name)

    name = plugin_name(function, name, "edit")
    signature = PluginSignature(function, name)
    signature.require_star(passed=("step",))
    return Edit(name, function, signature.spec_parameters(reserved=("mode", "p")))
