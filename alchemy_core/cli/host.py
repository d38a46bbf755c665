"""The host: it gathers the commands that plugins bring, runs one, and prints its error."""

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

from alchemy_core.cli import commands
from alchemy_core.cli.terminal import LogHandler, say
from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.plugin import installed_commands, is_built_in, plugin_manager
from alchemy_core.utils.runtime import log, standard_output
from alchemy_core.version import __version__


def build_app() -> typer.Typer:
    """The `alchemy` command, with the commands and exporters of all plugins."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(epilog="Start with `alchemy run F1F1F1`, and then `alchemy validate data`.")(alchemy)
    export = typer.Typer(no_args_is_help=True, help="Export data for other tools.")
    _add_commands(commands, app, export, is_ours=True)
    # A later command replaces an earlier one of its name, so users' come last.
    for point in sorted(installed_commands(), key=is_built_in, reverse=True):
        try:
            _add_commands(point.load(), app, export, is_ours=is_built_in(point))
        except (Exception, SystemExit) as error:
            log.warning("the commands of %s are left out: %s: %s", point.value, type(error).__name__, error)
    app.add_typer(export, name="export", rich_help_panel="Extend and export")
    return app


def _add_commands(plugin: object, app: typer.Typer, export: typer.Typer, *, is_ours: bool) -> None:
    """Add all commands of one plugin or, if any is faulty, none."""
    manager = plugin_manager()
    manager.register(plugin)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise PluginError("it has no hook; write alchemy_commands or alchemy_exporters under @hookimpl")

    new_commands = typer.Typer()
    new_exporters = typer.Typer()
    manager.hook.alchemy_commands(app=new_commands)
    manager.hook.alchemy_exporters(app=new_exporters)
    if not is_ours:  # Typer reads a command's parameters only now, and may refuse them
        typer.main.get_group(new_commands)
        typer.main.get_group(new_exporters)
    app.add_typer(new_commands)
    export.add_typer(new_exporters)


def _version(asked: bool) -> None:
    if asked:
        print(f"alchemy {__version__}")
        raise typer.Exit


def alchemy(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A laboratory for studying when chain-of-thought reasoning generalises."""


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
            app = build_app()
            app(prog_name="alchemy")
    except AlchemyError as error:
        say(f"error: {error}", "red", err=True)
        sys.exit(error.status)
    except OSError as error:
        say(f"error: {error.filename or 'the output'}: {error.strerror or error}", "red", err=True)
        sys.exit(2)
