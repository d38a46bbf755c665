"""Gathering all of a spec's faults, each with its line, to report them at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from alchemy_core.errors import SpecError
from alchemy_core.spec.source import Keys, Places

_MOST_SHOWN = 30


@dataclass
class Faults:
    places: Places
    scope: Keys = ()
    """The split that is being read. A key that it inherits is blamed where it was written."""
    found: dict[str, int] = field(default_factory=dict)

    def add(self, keys: Keys, message: str) -> None:
        scoped = (*self.scope, *keys)
        is_inherited = self._written(keys) > self._written(scoped) - len(self.scope)
        keys = keys if is_inherited else scoped
        place = self.places.locate(keys)
        line = place.rpartition(":")[2]
        text = ": ".join(filter(None, (place, ".".join(map(str, keys)), message)))
        self.found[text] = int(line) if line.isdecimal() else 0

    @contextmanager
    def at(self, *keys: str | int) -> Iterator[None]:
        """Note a ValueError of the block as a fault of these keys."""
        try:
            yield
        except ValueError as error:
            self.add(keys, str(error))

    def raise_all(self) -> None:
        if lines := sorted(self.found, key=self.found.__getitem__):
            rest = [f"... and {len(lines) - _MOST_SHOWN:,} more"] if len(lines) > _MOST_SHOWN else []
            raise SpecError("\n".join(lines[:_MOST_SHOWN] + rest))

    def _written(self, keys: Keys) -> int:
        """How many of these keys, from the first, stand in the spec."""
        return next((count for count in range(len(keys), 0, -1) if keys[:count] in self.places.places), 0)
