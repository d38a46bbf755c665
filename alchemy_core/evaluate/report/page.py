"""What a report says, apart from how it looks. All of its texts are plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from alchemy_core.evaluate.report.output_sets import OutputSet
from alchemy_core.utils.tables import Table


@dataclass(frozen=True)
class Link:
    """A file beside the page."""

    text: str
    path: str
    """From the page's folder, with `/` between its parts."""


@dataclass(frozen=True)
class Plot:
    """A drawn chart."""

    svg: str
    caption: str
    files: Sequence[Link] = ()


@dataclass(frozen=True)
class ShownTable:
    """A table, with what it needs to be understood."""

    table: Table
    caption: str = ""
    files: Sequence[Link] = ()


@dataclass(frozen=True)
class Verbatim:
    """Text that is shown as it was typed, such as a spec."""

    text: str


@dataclass(frozen=True)
class Fold:
    """Blocks that are hidden until the reader opens them."""

    summary: str
    blocks: Sequence["Block"]


Block: TypeAlias = str | Plot | ShownTable | Verbatim | Fold
"""A text is a paragraph."""


@dataclass(frozen=True)
class PageSection:
    """Blocks under a heading. A section without any is left out."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A whole report, in the order in which it is read."""

    title: str
    description: str = ""
    warnings: Sequence[str] = ()
    """What makes some figures mean less than they seem to."""
    main_plot: Plot | None = None
    methods: str = ""
    sections: Sequence[PageSection] = ()
    notes: Sequence[str] = ()
    outputs: Sequence[OutputSet] = ()
