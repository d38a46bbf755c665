"""A command's help, in the usual notation: `[OPTIONS] SPEC...`, `--shards N`, and nothing after a switch."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, get_args, get_origin, get_type_hints

from alchemy_core.runtime import standard_output

Panels: TypeAlias = dict[str, list[tuple[str, str]]]
"""Names with their explanations, under titles."""


def usage_pieces(parameters: Sequence[Any]) -> list[str]:
    """What follows the command's name in its usage line."""
    pieces = ["[OPTIONS]"]
    for argument in _of_kind("argument", parameters):
        pieces.append(_argument_name(argument) if argument.required else f"[{_argument_name(argument)}]")
    return pieces


def print_help(command_path: str, description: str, parameters: Sequence[Any], command: Callable[..., Any]) -> None:
    """`parameters` are Typer's for the function `command`."""
    usage = " ".join([command_path, *usage_pieces(parameters)])
    _print_page(usage, description, _parameter_panels(parameters, get_type_hints(command)))


def print_group_help(
    command_path: str, description: str, parameters: Sequence[Any], commands: Mapping[str, Any]
) -> None:
    panels: Panels = {}
    for name, command in commands.items():
        title = command.rich_help_panel if isinstance(command.rich_help_panel, str) else "Commands"
        panels.setdefault(title, []).append((name, command.help.partition("\n")[0]))
    _print_page(f"{command_path} COMMAND ...", description, panels | _parameter_panels(parameters, {}))


def _parameter_panels(parameters: Sequence[Any], annotations: Mapping[str, object]) -> Panels:
    panels: Panels = {}
    for parameter in (*_of_kind("argument", parameters), *_of_kind("option", parameters)):
        if parameter.param_type_name == "argument":
            title, name = "Arguments", _argument_name(parameter)
        else:
            title, name = getattr(parameter, "rich_help_panel", None) or "Options", _option_name(parameter)
        panels.setdefault(title, []).append((name, _explanation(parameter, annotations.get(parameter.name))))
    return panels


def _print_page(usage: str, description: str, panels: Panels) -> None:
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.padding import Padding
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    console = Console(file=standard_output())
    console.print(Padding(Text.assemble(("Usage: ", "yellow"), (usage, "bold")), 1))
    console.print(Padding(Markdown(description), (0, 1, 1, 1)))
    for title, rows in panels.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold cyan", max_width=32, overflow="fold")
        table.add_column(overflow="fold")
        for name, explanation in rows:
            table.add_row(Text(name), Markdown(explanation))
        console.print(Panel(table, title=title, title_align="left", border_style="dim"))


def _of_kind(kind: str, parameters: Sequence[Any]) -> list[Any]:
    visible = (parameter for parameter in parameters if not getattr(parameter, "hidden", False))
    return [parameter for parameter in visible if parameter.param_type_name == kind]


def _argument_name(argument: Any) -> str:
    name: str = argument.metavar or argument.name.upper()
    return f"{name}..." if argument.nargs == -1 and not name.endswith("...") else name


def _option_name(option: Any) -> str:
    flags = ", ".join([*sorted(option.opts, key=lambda flag: flag.startswith("--")), *option.secondary_opts])
    return flags if option.is_flag else f"{flags} {option.metavar or option.name.upper()}"


def _choices(annotation: object) -> list[str]:
    """The values of a Literal, also within `| None` or a list. Each version of Typer keeps them elsewhere."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _explanation(parameter: Any, annotation: object) -> str:
    sentences = [parameter.help or ""]
    if choices := _choices(annotation):
        sentences.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if parameter.param_type_name == "option" and parameter.required:
        sentences.append("Required.")
    elif isinstance(parameter.default, str | int | float | PathLike) and not isinstance(parameter.default, bool):
        sentences.append(f"Default: `{parameter.default}`.")
    return " ".join(sentences)
