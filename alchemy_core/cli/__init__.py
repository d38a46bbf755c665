"""The command line. It only parses and prints, and imports the rest when a command runs."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from alchemy_core.cli import (
    auditing,
    comparing,
    exporting,
    generating,
    plugins,
    predicting,
    scoring,
    training,
    validating,
)
from alchemy_core.cli.options import Command, CommandGroup
from alchemy_core.cli.terminal import LogHandler, say
from alchemy_core.errors import AlchemyError
from alchemy_core.runtime import log, standard_output
from alchemy_core.version import __version__

app = typer.Typer(
    cls=CommandGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"alchemy {__version__}")
        raise typer.Exit


@app.callback(epilog="Start with `alchemy run F1F1F1`, and then `alchemy validate data`.")
def alchemy(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A laboratory for studying when chain-of-thought reasoning generalises."""


for panel, commands in {
    "Make data": (generating.run, generating.preview, generating.generate, generating.noise, generating.mix),
    "Check and score": (validating.validate, auditing.audit, scoring.score, comparing.compare),
    "The lab": (training.experiment, training.train, predicting.predict),
    "Extend and export": (plugins.schema,),
}.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=panel)(command)
for name, summary, group_commands in (
    ("plugins", "List, create and check plugins.", {"list": plugins.list_, "new": plugins.new, "check": plugins.check}),
    ("export", "Export data for other tools.", exporting.COMMANDS),
):
    group = typer.Typer(cls=CommandGroup, no_args_is_help=True, help=summary)
    for command_name, function in group_commands.items():
        group.command(command_name, cls=Command)(function)  # type: ignore[type-var]
    app.add_typer(group, name=name, rich_help_panel="Extend and export")


class _Terminated(KeyboardInterrupt):
    """SIGTERM. A SystemExit would pass for a fault of the plugin that was running."""

    code = 128 + signal.SIGTERM


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """Unwind, and so clean up. Typer would give the status of Ctrl-C."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise _Terminated

    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        if received:
            sys.exit(_Terminated.code)


def main() -> None:
    # No command does linear algebra in NumPy, and starting its threads is a third of its import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage: searching them, now or at exit, is a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    log.handlers = [LogHandler()]
    log.setLevel(logging.INFO)
    standard_output().reconfigure(errors="backslashreplace")  # type: ignore[attr-defined]
    try:
        with _stopping_on_sigterm():
            app(prog_name="alchemy")
    except AlchemyError as error:
        say(f"error: {error}", "red", err=True)
        sys.exit(error.status)
    except OSError as error:
        say(f"error: {error.filename or 'the output'}: {error.strerror or error}", "red", err=True)
        sys.exit(2)
