"""The class of our own commands."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

from typer import Exit

from alchemy_core.cli.help_pages import PlainCommand
from alchemy_core.runtime import standard_output

_SEVERAL_VALUES = ("--transformations", "--rules", "--inputs", "--weights", "--train", "--test", "--validation")


class Command(PlainCommand):
    """A command that keeps standard output for its results, and ends quietly on a closed pipe.

    It takes `--inputs A B` as the original's scripts do.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _with_repeated_flags(args))

    def invoke(self, ctx: Any) -> Any:
        try:
            return self._invoke_and_flush(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), standard_output().fileno())
            raise Exit from None
        except (KeyboardInterrupt, SystemExit) as stop:
            from alchemy_core.utils.parallel import threads_are_stuck

            if threads_are_stuck():  # all is cleaned up by now, but Python would wait for them at exit
                status = getattr(stop, "code", None)
                os._exit(status if isinstance(status, int) else 130)
            raise

    def _invoke_and_flush(self, ctx: Any) -> Any:
        try:
            with redirect_stdout(sys.stderr):  # plugins and libraries may print
                return super().invoke(ctx)
        finally:
            standard_output().flush()


def _with_repeated_flags(arguments: list[str]) -> list[str]:
    """`--inputs A B` as `--inputs A --inputs B`, which is how Typer takes several values."""
    spread: list[str] = []
    flag = None
    for argument in arguments:
        is_flag = argument.startswith("-") and not argument[1:2].isdigit()
        if is_flag:
            flag = argument if argument in _SEVERAL_VALUES else None
        elif flag and spread[-1] != flag:
            spread.append(flag)
        spread.append(argument)
    return spread
