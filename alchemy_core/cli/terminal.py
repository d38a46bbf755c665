"""Printing. Nothing here reads markup, and control characters are spelled out, so users' text stays text."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import typer

from alchemy_core.runtime import standard_output
from alchemy_core.utils.wording import byte_size, escape_controls, figure, percent, plural, wrapped

if TYPE_CHECKING:
    from alchemy_core.files import Written
    from alchemy_core.utils.tables import Table

MOST_ROWS = 12
_SECONDS_TO_FIRST_LINE = 10
_MOST_SECONDS_BETWEEN_LINES = 60


def say(text: str = "", colour: str | None = None, *, err: bool = False, bold: bool = False) -> None:
    """Print a line as it is."""
    typer.secho(escape_controls(text), fg=colour, bold=bold or None, file=sys.stderr if err else standard_output())


def tell(text: str, colour: str | None = None, *, bold: bool = False) -> None:
    """Print text in lines that fit the terminal. That is for sentences, and not for what a user may copy."""
    say(wrapped(escape_controls(text)), colour, bold=bold)


def print_warnings(warnings: Sequence[str], indent: str = "") -> None:
    for warning in warnings[:MOST_ROWS]:
        tell(f"{indent}warning: {warning}", "yellow")
    if more := warnings[MOST_ROWS:]:
        say(f"{indent}and {plural(len(more), 'more warning')}, which --json lists", "yellow")


def interval(bounds: Sequence[float]) -> str:
    """An interval of shares, as in `12.0% to 18.5%`."""
    return " to ".join(map(percent, bounds))


def print_json(value: Any) -> None:
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)  # the count of long elements has thousands of digits
    print(json.dumps(value, indent=2, default=str), file=standard_output())
    sys.set_int_max_str_digits(limit)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a table whose first `left` columns are aligned left."""
    from alchemy_core.utils.tables import Table

    cells = [list(map(str, row)) for row in rows]
    print_table(Table(header, cells, left))


def print_table(shown: "Table") -> None:
    for number, line in enumerate(shown.lines()):
        say(line, bold=number == 0)


def report_written(written: "Sequence[Written]", as_json: bool, noun: str = "record") -> None:
    """Print a line for each file that a command wrote."""
    if as_json and written:
        print_json({"files": [vars(file) for file in written]})
        return
    for file in written:
        remark = " (already done)" if file.skipped else ""
        say(f"{file.path}: {plural(file.records, noun)}, {byte_size(file.bytes)}{remark}")


class _ProgressLines:
    """Progress as plain lines, for a log. The gaps between them double up to a minute, and a quick command has none."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._done = 0
        self._began = time.monotonic()
        self._next_line = float(_SECONDS_TO_FIRST_LINE)

    def __call__(self, count: int, total: int) -> None:
        self._done += count
        seconds = time.monotonic() - self._began
        if seconds < self._next_line:
            return
        self._next_line = seconds + min(seconds, _MOST_SECONDS_BETWEEN_LINES)

        done = f"{self._done:,} {self._unit}"
        if total:
            done = f"{self._done:,} of {figure(total)} {self._unit} ({100 * self._done // total}%)"
        with suppress(OSError):  # the work must outlive a reader of its log
            say(f"{done} after {timedelta(seconds=round(seconds))}", err=True)


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar with the rate and the time left, or plain lines if this is no terminal. A total of 0 is unknown."""
    if not sys.stderr.isatty():
        yield _ProgressLines(unit)
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Rate(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            done = f"{task.completed:,.0f} {unit}"
            if not task.speed:
                return Text(done)
            decimals = 0 if task.speed >= 10 else 2
            return Text(f"{done}, {task.speed:,.{decimals}f}/s")

    parts = (progress.BarColumn(), progress.TaskProgressColumn(), Rate(), progress.TimeRemainingColumn(), "left")
    with progress.Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, advance=done, total=min(total, 10**30) or None)


class LogHandler(logging.Handler):
    """Prints each message once, though every variant and seed may give it. Progress is not called a warning."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message in self._printed:
            return
        self._printed.add(message)
        if record.levelno >= logging.WARNING:
            say(f"warning: {message}", "yellow", err=True)
        else:
            say(message, err=True)
