"""The pages that `--help` prints, as plain text.

Typer's own pages show Python's types, as in `--json <bool>`, cut long flags short, and differ between its versions.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from alchemy_core.utils.wording import line_width

EXTEND = "Extend and export"
ORIGINAL = "With the flags of DataAlchemy's scripts"
"""The heading of the commands that mirror the original's scripts. They come last, after the main ones."""

_MOST_COLUMNS = 110
_WIDEST_NAME = 24


class _Row(NamedTuple):
    """A command, an argument or an option, as a page lists it."""

    heading: str
    name: str
    text: str


class PlainCommand(TyperCommand):
    """A command with a plain page of help."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [parameter for parameter in self.params if _is_argument(parameter)]
        return ["[OPTIONS]", *map(usage_name, arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_page(self, ctx, _parameter_rows(self, ctx)))


class PlainGroup(TyperGroup):
    """A group of commands with a plain page of help, which lists them under their headings."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands = [_command_row(name, command) for name, command in self.commands.items() if not command.hidden]
        commands.sort(key=lambda row: (row.heading == ORIGINAL, row.heading == EXTEND))
        formatter.write(_page(self, ctx, [*commands, *_parameter_rows(self, ctx)]))


def argument_name(argument: Any) -> str:
    """Such as `SPEC`, or `SPEC...` if there may be several."""
    name: str = argument.metavar or argument.name.upper()
    return f"{name}..." if argument.nargs == -1 else name


def usage_name(argument: Any) -> str:
    """An argument's name, in brackets if it may be left out."""
    name = argument_name(argument)
    return name if argument.required else f"[{name}]"


def explanation(parameter: Any) -> str:
    """The help of an argument or an option, with its default."""
    text = parameter.help or ""
    if parameter.required and not _is_argument(parameter):
        return f"{text} Required."
    default = parameter.default
    if isinstance(default, str | int | float | Path) and not isinstance(default, bool):
        return f"{text} Default: `{default}`."
    return text


def summary(command: Any) -> str:
    """The first paragraph of a command's help, on one line."""
    text = inspect.cleandoc(command.short_help or command.help or "")
    return " ".join(text.partition("\n\n")[0].split())


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _command_row(name: str, command: Any) -> _Row:
    return _Row(command.rich_help_panel or "Commands", name, summary(command))


def _parameter_rows(command: Any, ctx: Any) -> list[_Row]:
    """The arguments, the options without a heading of their own, and then the others."""
    rows = []
    for parameter in command.get_params(ctx):
        if parameter.hidden:
            continue
        if _is_argument(parameter):
            rows.append(_Row("Arguments", argument_name(parameter), explanation(parameter)))
        else:
            heading = getattr(parameter, "rich_help_panel", None) or "Options"
            flags, _ = parameter.get_help_record(ctx)
            rows.append(_Row(heading, flags, explanation(parameter)))
    return sorted(rows, key=lambda row: (row.heading != "Arguments", row.heading != "Options"))


def _page(command: Any, ctx: Any, rows: list[_Row]) -> str:
    usage = " ".join(["Usage:", ctx.command_path, *command.collect_usage_pieces(ctx)])
    paragraphs = inspect.cleandoc(command.help or "").split("\n\n")
    blocks = [usage, *map(_paragraph, paragraphs)]

    width = max(len(row.name) for row in rows if len(row.name) <= _WIDEST_NAME)
    for heading in dict.fromkeys(row.heading for row in rows):
        blocks.append(_section(heading, (row for row in rows if row.heading == heading), width))
    if command.epilog:
        blocks.append(_paragraph(command.epilog))
    return "\n\n".join(blocks)


def _paragraph(text: str) -> str:
    """Wrapped text. Examples get a line each, which is never broken, so that they can be copied."""
    label, _, examples = text.partition(": `")
    if label not in ("Example", "Examples"):
        return _wrapped(text)
    lines = re.findall("`(.*?)`", " ".join(f"`{examples}".split()))
    return "\n  ".join([_heading(label), *lines])


def _section(heading: str, rows: Iterable[_Row], width: int) -> str:
    """Rows in two columns. A name that is wider than the first has a line of its own."""
    lines = [_heading(heading)]
    indent = " " * (width + 4)
    for row in rows:
        text = _wrapped(row.text, indent)
        if len(row.name) > width:
            lines += [f"  {row.name}", text]
        else:
            lines.append(f"  {row.name:{width}}  {text.lstrip()}".rstrip())
    return "\n".join(lines)


def _heading(text: str) -> str:
    return typer.style(f"{text}:", bold=True)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        " ".join(text.split()),
        min(line_width(), _MOST_COLUMNS),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
