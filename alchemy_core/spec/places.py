"""Where the keys of a spec were written."""

from pathlib import Path
from typing import TypeAlias

Keys: TypeAlias = tuple[str | int, ...]
"""The way to a value, such as `("splits", "test", "mix", 0)`."""
Fault: TypeAlias = tuple[Keys, str]
"""The keys that are at fault, and what is wrong with them."""


class Places:
    """The place of each key of one spec: a line of its file, or an option of the command."""

    def __init__(self, label: str, places: dict[Keys, str] | None = None, folder: Path = Path()) -> None:
        self.label = label
        """What messages call the whole spec."""
        self.places = dict(places or {})
        self.folder = folder
        """What the spec's paths are relative to."""

    def copy(self) -> "Places":
        return Places(self.label, self.places, self.folder)

    def locate(self, *candidates: Keys) -> str:
        """The place of the first candidate that was written, or else of the last one's nearest parent."""
        last = candidates[-1]
        parents = [last[:end] for end in range(len(last) - 1, 0, -1)]
        for keys in (*candidates, *parents):
            if keys in self.places:
                return self.places[keys]
        return self.label
