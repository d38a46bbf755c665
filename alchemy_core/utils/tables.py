"""A table of text, and its forms for a terminal, a page, Markdown and LaTeX. In each, users' text stays text."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby, product, zip_longest

from alchemy_core.utils.wording import inert, line_width, wrapped

_LATEX = {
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
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """So many columns hold names, and are aligned left. The others hold figures."""
    notes: Sequence[str] = ()
    """What a reader of the table alone must be told."""

    def head(self, count: int) -> "Table":
        if len(self.rows) <= count:
            return self
        note = f"These are the first {count} of {len(self.rows):,} rows."
        return replace(self, rows=self.rows[:count], notes=[*self.notes, note])

    def lines(self) -> list[str]:
        """Plain columns, of which the first entry is the header. No cell is ever cut.

        To fit the terminal, the headings are wrapped, and then the first columns become titles above their rows.
        """
        from rich.cells import cell_len

        header, *rows = ([inert(cell).replace("\n", "\\n") for cell in row] for row in (self.header, *self.rows))
        for titled, is_wrapped in product(range(max(1, self.left)), (False, True)):
            headings = [
                _wrapped_heading(*column) if is_wrapped else [column[0]] for column in zip(header, *rows, strict=True)
            ]
            widths = [max(map(cell_len, [*top, *cells])) for top, *cells in zip(headings, *rows, strict=True)]
            if sum(width + 2 for width in widths[titled:]) - (0 if titled else 2) <= line_width():
                break

        def aligned(row: Sequence[str]) -> str:
            fills = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            cells = [row[at] + fill if at < self.left else fill + row[at] for at, fill in enumerate(fills)]
            return ("  " * bool(titled) + "  ".join(cells[titled:])).rstrip()

        from_below = zip_longest(*map(reversed, headings), fillvalue="")
        lines = ["\n".join(filter(None, reversed([aligned(row) for row in from_below])))]
        for names, group in groupby(rows, key=lambda row: row[:titled]):
            if titled:
                lines.append(wrapped("; ".join(map(": ".join, zip(header, names, strict=False)))))
            lines += map(aligned, group)
        return [*lines, *map(wrapped, self.notes)]

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            styles = (' style="text-align: left"' if column < self.left else "" for column in range(len(row)))
            cells = (f"<{tag}{style}>{escape(cell)}</{tag}>" for cell, style in zip(row, styles, strict=True))
            return f"<tr>{''.join(cells)}</tr>\n"

        body = "".join(line("td", row) for row in self.rows)
        table = f"<table><thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"
        notes = "".join(f'<p class="quiet">{escape(note)}</p>' for note in self.notes)
        return f'<div style="overflow-x: auto">{table}</div>{notes}'

    def markdown(self) -> str:
        header, *rows = ([_as_markdown(cell) for cell in row] for row in (self.header, *self.rows))
        rule = ["---" if column < self.left else "---:" for column in range(len(header))]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([*lines, *(f"\n{_as_markdown(note)}" for note in self.notes), ""])

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_as_latex, row)) + r" \\" for row in (self.header, *self.rows))
        count = len(self.header)
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}. It shrinks only if it is wider than the line.",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * self.left}{'r' * (count - self.left)}}}",
            r"\toprule",
            header,
            r"\midrule",
        ]
        notes = [rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {_as_latex(note)}}} \\" for note in self.notes]
        return "\n".join([*lines, *rows, r"\bottomrule", *notes, r"\end{tabular}}", ""])


def _wrapped_heading(heading: str, *cells: str) -> list[str]:
    """No wider than its cells, or than its longest word, but `B - A` stays whole."""
    return textwrap.wrap(heading, max(5, *map(len, ["", *heading.split(), *cells]))) or [""]


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def _as_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in _one_line(text))
    return re.sub(r"-(?=-)", "-{}", escaped)


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())
