"""What can be wrong with a file of rows. This needs no Arrow, which is slow to import."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Fault:
    """Something wrong on one line (for Parquet, one row) or, with line 0, in a whole file."""

    kind: str
    line: int = 0
    field: str = ""
    expected: str = ""
    found: str = ""

    def describe(self, path: Path) -> str:
        place = f"{path}:{self.line}" if self.line else str(path)
        heading = ": ".join(filter(None, (place, self.field, self.kind)))
        if self.expected:
            return f"{heading}\n  expected {self.expected}\n  found    {self.found}"
        return f"{heading}: {self.found}" if self.found else heading
