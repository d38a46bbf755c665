"""A whole `alchemy export` command, made from a function that writes records to a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO, TypeAlias

from typer import Option, Typer

from alchemy_core.cli.command import Command
from alchemy_core.cli.options import PluginOption, SetOption, SourcesArgument, SplitOption, loader
from alchemy_core.cli.terminal import say
from alchemy_core.runtime import standard_output

if TYPE_CHECKING:
    from alchemy_core.files import Source

Writer: TypeAlias = Callable[[Iterator[dict[str, Any]], TextIO], None]
_Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write; `-` is standard output.")]


def add_exporter(app: Typer, name: str, write: Writer) -> None:
    """Add the command `alchemy export NAME SPEC | FILE... --output FILE`.

    It calls `write(records, file)` with an iterator of dicts and a UTF-8 text file. The file gets its name only if
    `write` succeeds. The docstring of `write` is the command's help.
    """

    def export(
        sources: SourcesArgument,
        output: _Output,
        split: SplitOption = None,
        settings: SetOption = None,
        plugin: PluginOption = None,
    ) -> None:
        from alchemy_core.evaluate import SpecUse, open_for_command

        source = open_for_command(SpecUse(f"export {name}"), sources, loader(settings, plugin), split=split)
        with _opened(output, source) as file:
            write(_records(source), file)

    app.command(name, cls=Command, help=write.__doc__)(export)


def _records(source: "Source") -> Iterator[dict[str, Any]]:
    for table in source.tables():
        yield from table.to_pylist()


@contextmanager
def _opened(output: Path, source: "Source") -> Iterator[TextIO]:
    from alchemy_core.files import refuse_overwriting, replacing

    if str(output) == "-":
        yield standard_output()
        return

    refuse_overwriting(output, source.inputs)
    with replacing(output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield file
    say(f"Wrote {output}")
