"""What can be wrong with a file of rows. This module needs no Arrow, which is slow to import."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Fault:
    """Something wrong on one line of a file (in Parquet, one row). With line 0, it is of the whole file."""

    kind: str
    line: int = 0
    field: str = ""
    expected: str = ""
    found: str = ""

    def describe(self, path: Path) -> str:
        """The message for the user, which begins with the file and the line."""
        place = f"{path}:{self.line}" if self.line else str(path)
        heading = ": ".join(part for part in (place, self.field, self.kind) if part)
        if self.expected:
            return f"{heading}\n  expected {self.expected}\n  found    {self.found}"
        if self.found:
            return f"{heading}: {self.found}"
        return heading
