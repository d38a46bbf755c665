"""The faults of a spec, each with its line. They are gathered, so that all can be reported at once."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.spec.keys.coercion import coerce
from alchemy_core.spec.keys.declarations import defaults
from alchemy_core.spec.keys.full_check import check
from alchemy_core.spec.places import Fault, Keys, Places

_MOST_SHOWN = 30


class SpecFaults:
    """All that is wrong with a spec."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.scope: Keys = ()
        """The split that is being read. A key that it inherits is blamed where it was written."""
        self.found: dict[str, int] = {}
        """Each message, with the number of its line."""

    def add(self, keys: Keys, message: str) -> None:
        keys = self._as_written(keys)
        place = self.places.locate(keys)
        dotted = ".".join(map(str, keys))
        text = ": ".join(part for part in (place, dotted, message) if part)

        line = place.rpartition(":")[2]
        self.found[text] = int(line) if line.isdecimal() else 0

    def extend(self, faults: Iterable[Fault], under: Keys = ()) -> None:
        for keys, message in faults:
            self.add((*under, *keys), message)

    @contextmanager
    def at(self, *keys: str | int) -> Iterator[None]:
        """Note a ValueError of the block as a fault of these keys, and go on after the block."""
        try:
            yield
        except ValueError as error:
            self.add(keys, str(error))

    def place(self, keys: Keys) -> str:
        """The file and line, or the option, that gave these keys their value."""
        return self.places.locate(self._as_written(keys))

    def parameters(self, given: Any, schema: Mapping[str, Any], keys: Keys, owner: str) -> dict[str, Any]:
        """Check the parameters of a plugin's function, and return them typed and with their defaults."""
        typed: dict[str, Any] = coerce(given, schema)
        for inner, message in check(typed, schema):
            self.add((*keys, *inner), f"{message} ({owner})")
        return defaults(schema) | typed

    def raise_all(self) -> None:
        """Raise a SpecError with the faults in the order of their lines, if there are any."""
        if not self.found:
            return
        lines = sorted(self.found, key=self.found.__getitem__)
        shown = lines[:_MOST_SHOWN]
        if len(lines) > _MOST_SHOWN:
            shown.append(f"... and {len(lines) - _MOST_SHOWN:,} more")
        raise SpecError("\n".join(shown))

    def _as_written(self, keys: Keys) -> Keys:
        """These keys within the split, or at the top level if more of them are written there."""
        scoped = (*self.scope, *keys)
        in_split = self._count_written(scoped) - len(self.scope)
        return keys if self._count_written(keys) > in_split else scoped

    def _count_written(self, keys: Keys) -> int:
        """How many of these keys, from the first, stand in the spec."""
        for count in range(len(keys), 0, -1):
            if keys[:count] in self.places.places:
                return count
        return 0
