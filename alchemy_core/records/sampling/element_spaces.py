"""Opening the elements that a spec names: all of one length, those of a file, or those of a source."""

from pathlib import Path
from typing import TypeAlias

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.element_file import FileSpace
from alchemy_core.records.sampling.element_source import SourceSpace
from alchemy_core.records.sampling.space import Space, number_choices
from alchemy_core.spec import Elements
from alchemy_core.utils.arrays import keyed

ElementSpace: TypeAlias = Space | FileSpace | SourceSpace
"""Elements that `nth` lists and `draw` samples. `count` says how many there are, and `length` how long at most."""


def open_elements(engine: Engine, elements: Elements, seed: int) -> ElementSpace:
    """The space of these elements. `seed` sets the ordering that their part cuts."""
    if elements.custom is None:
        order = keyed.key(seed, "elements", len(elements.positions))
        return Space(number_choices(engine.atoms, elements.positions), elements.part, order)

    origin = elements.custom.origin
    if isinstance(origin, Path):
        return FileSpace(engine, elements, origin)
    return SourceSpace(engine, elements, origin)
