"""The `@edit` decorator: how a record's reasoning may depart from the truth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.parameters import Parameters, parameters_of
from alchemy_core.api.primitives import Batch, name_of


@dataclass(frozen=True)
class Draft:
    """One shown step of many records, before it is written. Shorter elements end in -1."""

    number: int
    element: Batch
    """What follows from the step before."""
    wrong: Batch
    """The same with one atom replaced by another."""
    hit: NDArray[np.bool_]
    """True with the spec's probability `p`, drawn anew for each step."""
    record_hit: NDArray[np.bool_]
    """True with probability `p`, and the same at all steps of a record."""


@dataclass(frozen=True)
class Change:
    """What an edit does to one step, in the records under the mask `where`."""

    where: NDArray[np.bool_]
    shown: Batch | None = None
    """Show these elements in place of the right ones."""
    carried: bool = False
    """Later steps and the answer follow from `shown`."""
    retracted: Batch | None = None
    """Show these elements first, and take them back."""
    hidden: bool = False
    """Leave the step out."""
    swapped: bool = False
    """Replace the whole reasoning by another record's."""


@dataclass(frozen=True, eq=False)
class Edit:
    name: str
    function: Callable[..., Change]
    parameters: Parameters


def edit(function: Callable[..., Change], *, name: str | None = None) -> Edit:
    """Make `function(step: Draft, *, parameters) -> Change` a `mode` of the key `edits`.

    It is called for each step that the template shows, in order.
    """
    called = name_of(function, name, "edit")
    return Edit(called, function, parameters_of(function, called, reserved=("mode", "p")))
