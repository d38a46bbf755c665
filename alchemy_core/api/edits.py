"""The `@edit` decorator: how a record's reasoning may depart from the truth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.offers import Offer, name_of
from alchemy_core.api.parameters import Parameters, parameters_of
from alchemy_core.api.primitives import Batch


@dataclass(frozen=True)
class Draft:
    """One shown step of many records, before it is written. Shorter elements end in -1.

    element: what follows from the step before, as alphabet indices.
    wrong: the same with one atom replaced by another.
    hit: true with the spec's probability `p`, drawn anew for each step.
    record_hit: true with probability `p`, and the same at all steps of a record.
    """

    number: int
    element: Batch
    wrong: Batch
    hit: NDArray[np.bool_]
    record_hit: NDArray[np.bool_]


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
class Edit(Offer):
    kind = "edit"
    function: Callable[..., Change]
    parameters: Parameters


def edit(function: Callable[..., Change], *, name: str | None = None) -> Edit:
    """Make `function(step: Draft, *, parameters) -> Change` a `mode` of the key `edits`.

    It is called for each step that the template shows, in order.
    """
    called = name_of(function, name, "edit")
    return Edit(called, function, parameters_of(function, called, reserved=("mode", "p")))
