"""The host: it gathers the commands that plugins bring, runs one, and prints its error."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import typer
from typer.models import CommandInfo

from alchemy_core.cli import commands
from alchemy_core.cli.help_pages import EXTEND, PlainGroup
from alchemy_core.cli.terminal import LogHandler, say
from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.plugin import installed_commands, is_built_in, plugin_manager
from alchemy_core.runtime import log, standard_output
from alchemy_core.version import __version__


@dataclass(frozen=True)
class _PluginCommands:
    """What one plugin adds to `alchemy`, and to `alchemy export`."""

    commands: typer.Typer
    exporters: typer.Typer


def build_app(wanted: str | None = None) -> typer.Typer:
    """The `alchemy` command, with the commands and exporters of all plugins.

    If `wanted` names a command, the others are left out, since Typer would read the parameters of them all.
    """
    plugins = _load_plugins()
    command = _find_command(wanted, plugins)
    app = typer.Typer(
        cls=PlainGroup,
        add_completion=command is None,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(epilog="Start with `alchemy run F1F1F1`, and then `alchemy validate data`.")(alchemy)
    if command:
        app.registered_commands.append(command)
        return app

    export = typer.Typer(cls=PlainGroup, no_args_is_help=True, help="Export data for other tools.")
    for plugin in plugins:
        app.add_typer(plugin.commands)
        export.add_typer(plugin.exporters)
    app.add_typer(export, name="export", rich_help_panel=EXTEND)
    return app


def _load_plugins() -> list[_PluginCommands]:
    """The commands of each plugin that works. Users' come last, since a later command replaces one of its name."""
    plugins = [_call_hooks(commands)]
    for point in sorted(installed_commands(), key=is_built_in, reverse=True):
        try:
            plugin = _call_hooks(point.load())
            if not is_built_in(point):  # Typer may refuse a command's parameters, and would then run no command
                typer.main.get_group(plugin.commands)
                typer.main.get_group(plugin.exporters)
        except (Exception, SystemExit) as error:
            log.warning("the commands of %s are left out: %s: %s", point.value, type(error).__name__, error)
        else:
            plugins.append(plugin)
    return plugins


def _call_hooks(module: object) -> _PluginCommands:
    manager = plugin_manager()
    manager.register(module)
    manager.check_pending()
    if not manager.get_hookcallers(module):
        raise PluginError("it has no hook; write alchemy_commands or alchemy_exporters under @hookimpl")

    plugin = _PluginCommands(commands=typer.Typer(), exporters=typer.Typer())
    manager.hook.alchemy_commands(app=plugin.commands)
    manager.hook.alchemy_exporters(app=plugin.exporters)
    return plugin


def _find_command(name: str | None, plugins: list[_PluginCommands]) -> CommandInfo | None:
    """The command of this name, unless there is none or a group of commands has the name."""
    for plugin in reversed(plugins):
        if any(group.name == name for group in plugin.commands.registered_groups):
            return None
        for command in reversed(plugin.commands.registered_commands):
            if command.callback and name == (command.name or typer.main.get_command_name(command.callback.__name__)):
                return command
    return None


def _version(context: typer.Context, asked: bool) -> None:
    if asked and not context.resilient_parsing:  # which it is while a shell completes the line
        print(f"alchemy {__version__}")
        raise typer.Exit


def alchemy(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A laboratory for studying when chain-of-thought reasoning generalises."""


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM. A SystemExit would pass for a fault of the plugin that was running."""

    code = 128 + signal.SIGTERM


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """Stop on SIGTERM by an exception, so that partial files are removed, and exit with that signal's status."""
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


def run_command_line() -> None:
    """Run the command line. An error that users can mend is printed without a traceback."""
    log.handlers = [LogHandler()]
    log.setLevel(logging.INFO)
    standard_output().reconfigure(errors="backslashreplace")  # type: ignore[attr-defined]
    try:
        with _stopping_on_sigterm():
            app = build_app(*sys.argv[1:2])
            app(prog_name="alchemy")
    except AlchemyError as error:
        say(f"error: {error}", "red", err=True)
        sys.exit(error.status)
    except OSError as error:
        say(f"error: {error.filename or 'the output'}: {error.strerror or error}", "red", err=True)
        sys.exit(2)
