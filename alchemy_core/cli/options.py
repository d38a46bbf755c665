"""Options that several commands share, so that each means one thing everywhere."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option
from typer.core import TyperCommand, TyperGroup

from alchemy_core.cli.help import print_group_help, print_help, usage_pieces
from alchemy_core.runtime import standard_output

if TYPE_CHECKING:
    from alchemy_core.spec.load import Loader

Format = Literal["jsonl", "jsonl.gz", "parquet"]

SpecArgument = Annotated[Path, Argument(metavar="SPEC", help="A YAML file, or the name of a shipped spec.")]
Sources = Annotated[list[Path], Argument(metavar="SPEC | FILE...", help="A spec, or record files.")]
Spec = Annotated[Path | None, Option("--spec", metavar="SPEC", help="The spec whose rules the records follow.")]
Split = Annotated[str | None, Option("--split", metavar="NAME", help="Use this split of the spec.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a key of the spec, as in `elements.length=5`. Repeatable."),
]
Plugin = Annotated[list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load this plugin. Repeatable.")]
UnusedPlugin = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Ignored: this command needs no plugin.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**63 - 1, metavar="N", help="The random seed.")]
Workers = Annotated[
    int | None, Option("--workers", min=1, max=1024, metavar="N", help="Parallel workers. Default: one for each core.")
]
Cluster = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
OutputFile = Annotated[
    Path,
    Option(
        "--output", "-o", metavar="FILE", help="A `.jsonl`, `.jsonl.gz` or `.parquet` file; `-` is standard output."
    ),
]
Inputs = Annotated[list[Path], Option("--inputs", metavar="FILE...", help="Record files.")]
Chat = Annotated[bool, Option("--chat", help="Put prompts in chat messages.")]
Explain = Annotated[bool, Option("--explain", help="Begin each prompt with its rules and a worked example.")]

_SEVERAL_VALUES = ("--transformations", "--rules", "--inputs", "--weights", "--train", "--test", "--validation")

_FIELDS = "Other tools' files"
PromptField = Annotated[str, Option(metavar="NAME", help="The prompt's field.", rich_help_panel=_FIELDS)]
PredictField = Annotated[
    str,
    Option(metavar="NAME", help="The prediction's field, or a path like `choices.0.text`.", rich_help_panel=_FIELDS),
]
LabelField = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The label's field. Default: `label`, or `output` in `--gold`.", rich_help_panel=_FIELDS
    ),
]
ByPosition = Annotated[
    bool, Option("--by-position", help="The predictions are in the order of the --gold records, which nothing shows.")
]
IdField = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The field with the id, or the number from 1, of a record in `--gold`.",
        rich_help_panel=_FIELDS,
    ),
]


def spec_options(settings: list[str] | None, plugins: list[Path] | None) -> dict[str, Any]:
    """`--set` and `--plugin`, as the library takes them."""
    from alchemy_core.spec.load import parse_overrides

    return {"overrides": parse_overrides(settings or ()), "plugins": plugins or ()}


def loader(settings: list[str] | None, plugins: list[Path] | None) -> "Loader":
    from alchemy_core.spec.load import Loader

    return Loader(**spec_options(settings, plugins))


def workers_or_cores(workers: int | None) -> int:
    from alchemy_core.parallel import cores

    return workers or cores()


class CommandGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        description = "\n\n".join(filter(None, (self.help, self.epilog)))
        print_group_help(ctx.command_path, description, self.get_params(ctx), self.commands)


class Command(TyperCommand):
    """Takes `--inputs A B` as argparse does, keeps standard output for results, and ends quietly on a closed pipe."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        flag = None
        for argument in args:
            if argument.startswith("-") and not argument[1:2].isdigit():
                flag = argument if argument in _SEVERAL_VALUES else None
            elif flag and spread[-1] != flag:
                spread.append(flag)
            spread.append(argument)
        return super().parse_args(ctx, spread)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage_pieces(self.get_params(ctx))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        assert self.callback is not None
        description = "\n\n".join(filter(None, (self.help, self.epilog)))
        print_help(ctx.command_path, description, self.get_params(ctx), self.callback)

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                with redirect_stdout(sys.stderr):  # plugins and libraries may print
                    return super().invoke(ctx)
            finally:
                standard_output().flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), standard_output().fileno())
            raise Exit from None
        except (KeyboardInterrupt, SystemExit) as stop:
            from alchemy_core.parallel import threads_are_stuck

            if threads_are_stuck():  # all is cleaned up by now, but Python would wait for them at exit
                status = getattr(stop, "code", None)
                os._exit(status if isinstance(status, int) else 130)
            raise
