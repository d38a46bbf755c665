"""A table of text, and its forms for a terminal, a page, Markdown and LaTeX. In each, users' text stays text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

from alchemy_core.utils.wording import escape_controls, line_width, wrapped

_GAP = "  "
_NARROWEST_HEADING = len("B - A")  # so that such a heading stays on one line

_LATEX_ESCAPES = {
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # at a row's start, they would be read as options
}


@dataclass(frozen=True)
class Table:
    """Rows of text under a header, with notes below them."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """How many of the first columns hold names, and are aligned left. The others hold figures."""
    notes: Sequence[str] = ()
    """What a reader of the table alone must be told."""

    def head(self, count: int) -> "Table":
        """The first rows, with a note if that leaves some out."""
        if len(self.rows) <= count:
            return self
        note = f"These are the first {count} of {len(self.rows):,} rows."
        return replace(self, rows=self.rows[:count], notes=[*self.notes, note])

    def lines(self) -> list[str]:
        """The table in plain columns for a terminal. The first entry is the header, which may have several lines.

        No cell is ever cut. To fit the terminal, the headings are wrapped, and then the first columns become titles
        above their rows.
        """
        header = _for_terminal(self.header)
        rows = [_for_terminal(row) for row in self.rows]
        for layout in _layouts(header, rows, self.left):
            if layout.width <= line_width():
                break

        lines = [layout.header_text()]
        for names, group in groupby(rows, key=lambda row: row[: layout.titles]):
            if names:
                title = "; ".join(f"{heading}: {name}" for heading, name in zip(header, names, strict=False))
                lines.append(wrapped(title))
            lines += [layout.line(row) for row in group]
        return lines + [wrapped(note) for note in self.notes]

    def html(self) -> str:
        head = self._html_row("th", self.header)
        body = "".join(self._html_row("td", row) for row in self.rows)
        notes = "".join(f'<p class="quiet">{escape(note)}</p>' for note in self.notes)
        return f'<div style="overflow-x: auto"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>{notes}'

    def _html_row(self, tag: str, row: Sequence[str]) -> str:
        cells = []
        for column, cell in enumerate(row):
            style = ' style="text-align: left"' if column < self.left else ""
            cells.append(f"<{tag}{style}>{escape(cell)}</{tag}>")
        return f"<tr>{''.join(cells)}</tr>\n"

    def markdown(self) -> str:
        alignments = ["---" if column < self.left else "---:" for column in range(len(self.header))]
        lines = [_markdown_row(row) for row in (self.header, alignments, *self.rows)]
        notes = [f"\n{_escape_markdown(note)}" for note in self.notes]
        return "\n".join([*lines, *notes, ""])

    def latex(self) -> str:
        count = len(self.header)
        alignments = "l" * self.left + "r" * (count - self.left)
        notes = [rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {_escape_latex(note)}}} \\" for note in self.notes]
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}. It shrinks only if it is wider than the line.",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            _latex_row(self.header),
            r"\midrule",
            *map(_latex_row, self.rows),
            r"\bottomrule",
            *notes,
            r"\end{tabular}}",
        ]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class _Layout:
    """One way to set a table in a terminal."""

    headings: list[list[str]]
    """The lines of each column's heading."""
    widths: list[int]
    left: int
    titles: int
    """How many of the first columns stand as a title above their rows, which are then indented."""

    @property
    def width(self) -> int:
        shown = self.widths[self.titles :]
        return len(self._indent) + sum(shown) + len(_GAP) * (len(shown) - 1)

    @property
    def _indent(self) -> str:
        return _GAP if self.titles else ""

    def line(self, row: Sequence[str]) -> str:
        cells = []
        for column, (cell, width) in enumerate(zip(row, self.widths, strict=True)):
            padding = " " * (width - _width_of(cell))
            cells.append(cell + padding if column < self.left else padding + cell)
        return (self._indent + _GAP.join(cells[self.titles :])).rstrip()

    def header_text(self) -> str:
        """All headings, each ending on the last line."""
        height = max(map(len, self.headings), default=0)
        padded = [[""] * (height - len(heading)) + heading for heading in self.headings]
        lines = [self.line(row) for row in zip(*padded, strict=True)]
        return "\n".join(line for line in lines if line)


def _layouts(header: list[str], rows: list[list[str]], left: int) -> Iterator[_Layout]:
    """The ways to set a table, from the plainest to the narrowest."""
    columns = list(zip(header, *rows, strict=True))
    for titles in range(max(1, left)):
        for wraps_headings in (False, True):
            headings = []
            widths = []
            for heading, *cells in columns:
                lines = _wrap_heading(heading, cells) if wraps_headings else [heading]
                headings.append(lines)
                widths.append(max(map(_width_of, [*lines, *cells])))
            yield _Layout(headings, widths, left, titles)


def _wrap_heading(heading: str, cells: Sequence[str]) -> list[str]:
    """A heading in lines that are no wider than its cells, or than its longest word."""
    longest = max(map(len, [*heading.split(), *cells]), default=0)
    return textwrap.wrap(heading, max(_NARROWEST_HEADING, longest)) or [""]


def _width_of(text: str) -> int:
    """How many cells of a terminal a text takes. A Chinese character takes two."""
    from rich.cells import cell_len  # rich is slow to import

    return cell_len(text)


def _for_terminal(row: Sequence[str]) -> list[str]:
    return [escape_controls(cell).replace("\n", "\\n") for cell in row]


def _markdown_row(row: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escape_markdown, row))} |"


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def _latex_row(row: Sequence[str]) -> str:
    return " & ".join(map(_escape_latex, row)) + r" \\"


def _escape_latex(text: str) -> str:
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in _one_line(text))
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens would be set as a dash


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())
