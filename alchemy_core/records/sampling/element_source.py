"""The elements that a source draws. Each has an `rng` of its own, so none needs the others, and some may repeat."""

from collections.abc import Iterable, Iterator, Set
from itertools import chain, islice
from typing import Any

import numpy as np

from alchemy_core.errors import ParameterError, PluginError
from alchemy_core.plugin import ElementSource, describe_failure, source_file
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.element_filter import is_wanted, what_is_wanted
from alchemy_core.spec import MAX_LENGTH, MAX_SIZE, Elements
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rng import rngs
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.wording import listing, quote

RAREST = 2000
"""An element is drawn again until it is wanted, which at least one draw in so many must be."""
_AT_ONCE = 2048
_TRIED = 256
_ENOUGH = 8


class SourceSpace:
    """It answers as a `Space` does, of which only samples are taken."""

    count = drawable = MAX_SIZE

    def __init__(self, engine: Engine, elements: Elements, source: ElementSource) -> None:
        assert elements.own is not None
        self._engine = engine
        self._elements = elements
        self.source = source
        self._alphabet = (elements.own.atoms,) if source.takes_alphabet else ()
        self._numbers = {atom: engine.atoms.numbers[atom] for atom in elements.own.atoms}
        self._fixed = {name: values[0] for name, values in elements.own.values.items() if len(values) == 1}
        self._drawn = [(name, values) for name, values in elements.own.values.items() if len(values) > 1]
        lengths = self._try()
        self.shortest = min(lengths)
        self.length = max(lengths)

    def nth(self, numbers: Numbers) -> Rows:
        raise self._engine.error(("elements", "source"), "a source draws without end, so give a size")

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        streams = keyed.hashed(keys, numbers + 1)
        starts = range(0, len(streams), _AT_ONCE)
        return rows.stacked([self._until_wanted(streams[start : start + _AT_ONCE]) for start in starts])

    def _until_wanted(self, streams: Hashes) -> Rows:
        waiting = np.arange(len(streams))
        parts = []
        for attempt in range(100 * RAREST):
            drawn, wanted = self._attempt(keyed.hashed(streams[waiting], np.array([attempt])))
            if wanted.any():
                parts.append((waiting[wanted], drawn[wanted, : rows.lengths(drawn)[wanted].max()]))
            if not len(waiting := waiting[~wanted]):
                return rows.gather(len(streams), parts)
        raise self._too_rare(0, 100 * RAREST)

    def _try(self) -> list[int]:
        """The lengths of some wanted elements."""
        streams = keyed.hashed(keyed.key("trial"), np.arange(_ENOUGH * RAREST))
        twice = self._attempt(streams[:_TRIED].repeat(2))[0]
        for row in np.flatnonzero(~rows.equal(twice[::2], twice[1::2])).tolist():
            first, second = (quote(" ".join(self._engine.atoms.words(drawn))) for drawn in twice[2 * row :][:2])
            raise self._fault(f"the same rng gave {first}, and then {second}; draw from rng alone, and keep no state")
        lengths: list[int] = []
        for start in range(0, len(streams), _TRIED):
            drawn, wanted = self._attempt(streams[start : start + _TRIED])
            lengths += rows.lengths(drawn)[wanted].tolist()
            if len(lengths) >= _ENOUGH:
                return lengths
        raise self._too_rare(len(lengths), len(streams))

    def _attempt(self, streams: Hashes) -> tuple[Rows, Mask]:
        """One draw for each stream, and whether the split may have it."""
        try:
            results = list(self._results(streams))
            lengths = np.fromiter(map(len, results), np.int64, len(results))
            if not lengths.min():
                raise PluginError(f"returned 0 atoms, but an input has from 1 to {MAX_LENGTH:,}")
            drawn = rows.from_flat(self._numbered(results), lengths)
        except ParameterError as error:
            raise self._engine.error(("elements", "source"), f"{error} (source {self.source.name})") from None
        except (Exception, SystemExit) as error:
            raise self._fault(describe_failure(error, source_file(self.source))) from None
        return drawn, is_wanted(self._engine, self._elements, self._engine.atoms.keys(drawn), lengths)

    def _results(self, streams: Hashes) -> Iterator[list[Any]]:
        function = self.source.function
        parameters = dict(self._fixed)
        for rng in rngs(streams):
            for name, values in self._drawn:
                parameters[name] = rng.choice(values)
            result = function(rng, *self._alphabet, **parameters)
            if type(result) is not list and (isinstance(result, str | bytes | Set) or not isinstance(result, Iterable)):
                raise PluginError(f"returned {quote(result)}, not a list of atoms")
            atoms = list(islice(result, MAX_LENGTH + 1))
            if len(atoms) > MAX_LENGTH:
                raise PluginError(f"returned more than {MAX_LENGTH:,} atoms, the most that an input may have")
            yield atoms

    def _numbered(self, results: list[list[Any]]) -> Numbers:
        try:
            return np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(results)), np.int64)
        except (KeyError, TypeError):
            atoms = chain.from_iterable(results)
            foreign = next(atom for atom in atoms if not isinstance(atom, str) or atom not in self._numbers)
            mend = "set elements.alphabet" if isinstance(foreign, str) else "atoms are strings"
            raise PluginError(f"returned {quote(foreign)}, not one of {listing(self._numbers)}; {mend}") from None

    def _fault(self, text: str) -> Exception:
        plugin = self._engine.spec.registry.origins[self.source].plugin
        return PluginError(f"the source {self.source.name} of {plugin}: {text}")

    def _too_rare(self, found: int, tried: int) -> Exception:
        message = f"of {tried:,} elements that {self.source.name} drew, only {found} {what_is_wanted(self._elements)}"
        return self._engine.error(("elements", "source"), f"{message}; widen that, or let it draw more kinds")
