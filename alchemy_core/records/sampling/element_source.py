"""The input elements that a plugin's source draws."""

from collections.abc import Iterable, Iterator, Set
from itertools import chain, islice
from typing import Any

import numpy as np

from alchemy_core.errors import ParameterError, PluginError, SpecError
from alchemy_core.plugin import ElementSource
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.element_filter import describe_wanted, is_wanted
from alchemy_core.spec import MAX_LENGTH, MAX_SIZE, Elements
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rng import rngs
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.wording import listing, quote

RAREST = 2000
"""An element is drawn again until it is wanted, which at least one draw in so many must be."""

_MOST_ATTEMPTS = 100 * RAREST
_DRAWN_AT_ONCE = 2048
_TRIED_AT_ONCE = 256
_LENGTHS_TO_SEE = 8


class SourceSpace:
    """Elements drawn by a plugin. They can be sampled, but not listed.

    Each has an `rng` of its own, so none needs the others, and some may repeat.
    """

    count = MAX_SIZE
    drawable = MAX_SIZE

    def __init__(self, engine: Engine, elements: Elements, source: ElementSource) -> None:
        assert elements.custom is not None
        self._engine = engine
        self._elements = elements
        self.source = source

        atoms = elements.custom.atoms
        self._arguments = (atoms,) if source.takes_alphabet else ()
        self._numbers = {atom: engine.atoms.numbers[atom] for atom in atoms}

        parameters = elements.custom.values
        self._fixed_values = {name: values[0] for name, values in parameters.items() if len(values) == 1}
        self._drawn_values = [(name, values) for name, values in parameters.items() if len(values) > 1]

        trial_streams = keyed.hashed(keyed.key("trial"), np.arange(_LENGTHS_TO_SEE * RAREST))
        self._check_is_pure(trial_streams[:_TRIED_AT_ONCE])
        lengths = self._some_wanted_lengths(trial_streams)
        self.shortest = min(lengths)
        self.length = max(lengths)

    def nth(self, numbers: Numbers) -> Rows:
        """Refuse to list the elements."""
        raise self._spec_error("a source draws without end, so give a size")

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        """A random element for each number."""
        streams = keyed.hashed(keys, numbers + 1)
        blocks = []
        for start in range(0, len(streams), _DRAWN_AT_ONCE):
            blocks.append(self._draw_until_wanted(streams[start : start + _DRAWN_AT_ONCE]))
        return rows.stacked(blocks)

    def _draw_until_wanted(self, streams: Hashes) -> Rows:
        waiting = np.arange(len(streams))
        parts = []
        for attempt in range(_MOST_ATTEMPTS):
            drawn, wanted = self._draw_once(keyed.hashed(streams[waiting], np.array([attempt])))
            if wanted.any():
                longest = rows.lengths(drawn)[wanted].max()
                parts.append((waiting[wanted], drawn[wanted, :longest]))

            waiting = waiting[~wanted]
            if not len(waiting):
                return rows.gather(len(streams), parts)
        raise self._too_rare(0, _MOST_ATTEMPTS)

    def _check_is_pure(self, streams: Hashes) -> None:
        """Draw twice from each stream, and refuse a source that gives two elements."""
        drawn, _ = self._draw_once(streams.repeat(2))
        firsts = drawn[::2]
        seconds = drawn[1::2]
        is_same = rows.equal(firsts, seconds)
        if is_same.all():
            return

        row = is_same.argmin()
        first = quote(" ".join(self._engine.atoms.words(firsts[row])))
        second = quote(" ".join(self._engine.atoms.words(seconds[row])))
        mend = "draw from rng alone, and keep no state"
        raise self._plugin_error(f"the same rng gave {first}, and then {second}; {mend}")

    def _some_wanted_lengths(self, streams: Hashes) -> list[int]:
        """The lengths of the first wanted elements of these streams."""
        lengths: list[int] = []
        for start in range(0, len(streams), _TRIED_AT_ONCE):
            drawn, wanted = self._draw_once(streams[start : start + _TRIED_AT_ONCE])
            lengths += rows.lengths(drawn)[wanted].tolist()
            if len(lengths) >= _LENGTHS_TO_SEE:
                return lengths
        raise self._too_rare(len(lengths), len(streams))

    def _draw_once(self, streams: Hashes) -> tuple[Rows, Mask]:
        """One element for each stream, and whether the split may have it."""
        try:
            results = list(self._call_source(streams))
            lengths = np.fromiter(map(len, results), np.int64, len(results))
            if not lengths.min():
                raise PluginError(f"returned 0 atoms, but an input has from 1 to {MAX_LENGTH:,}")
            drawn = rows.from_flat(self._numbers_of(results), lengths)
        except ParameterError as error:
            raise self._spec_error(f"{error} (source {self.source.name})") from None
        except (Exception, SystemExit) as error:
            raise self._plugin_error(self.source.describe_failure(error)) from None

        keys = self._engine.atoms.keys(drawn)
        return drawn, is_wanted(self._engine, self._elements, keys, lengths)

    def _call_source(self, streams: Hashes) -> Iterator[list[Any]]:
        """The atoms that the source returns for each stream."""
        function = self.source.function
        parameters = dict(self._fixed_values)
        for rng in rngs(streams):
            for name, values in self._drawn_values:
                parameters[name] = rng.choice(values)

            result = function(rng, *self._arguments, **parameters)
            if type(result) is not list and not _is_ordered_collection(result):
                raise PluginError(f"returned {quote(result)}, not a list of atoms")

            atoms = list(islice(result, MAX_LENGTH + 1))  # a generator may never end
            if len(atoms) > MAX_LENGTH:
                raise PluginError(f"returned more than {MAX_LENGTH:,} atoms, the most that an input may have")
            yield atoms

    def _numbers_of(self, results: list[list[Any]]) -> Numbers:
        """The atoms of all results, end to end, as numbers."""
        try:
            return np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(results)), np.int64)
        except (KeyError, TypeError):
            atoms = chain.from_iterable(results)
            foreign = next(atom for atom in atoms if not isinstance(atom, str) or atom not in self._numbers)
            mend = "set elements.alphabet" if isinstance(foreign, str) else "atoms are strings"
            raise PluginError(f"returned {quote(foreign)}, not one of {listing(self._numbers)}; {mend}") from None

    def _too_rare(self, found: int, tried: int) -> SpecError:
        message = f"of {tried:,} elements that {self.source.name} drew, only {found} {describe_wanted(self._elements)}"
        return self._spec_error(f"{message}; widen that, or let it draw more kinds")

    def _spec_error(self, message: str) -> SpecError:
        return self._engine.error(("elements", "source"), message)

    def _plugin_error(self, message: str) -> PluginError:
        plugin = self._engine.spec.registry.origins[self.source].plugin
        return PluginError(f"the source {self.source.name} of {plugin}: {message}")


def _is_ordered_collection(result: object) -> bool:
    return isinstance(result, Iterable) and not isinstance(result, str | bytes | Set)
