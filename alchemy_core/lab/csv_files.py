"""The CSV files of an experiment."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alchemy_core.files.atomic import write_text
from alchemy_core.lab.results import Experiment, Row


def write_csv_files(experiment: Experiment) -> None:
    _write(experiment.folder / "results.csv", experiment.rows)


def _write(path: Path, rows: Sequence[Row]) -> None:
    """Without rows there is no file, not even that of an earlier call."""
    if not rows:
        path.unlink(missing_ok=True)
        return
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    write_text(path, text.getvalue())


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running users' text as a formula."""
    if not isinstance(value, str) or re.fullmatch(r"-?[\d.]+(e-?\d+)?", value):
        return value
    return f"'{value}" if re.match(r"\s*[=+@-]", value) else value
