"""Checking a file of `noise` or `mix` by making it again from its inputs."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa
from blake3 import blake3

from alchemy_core.check.validation.report import FaultSummary, Report
from alchemy_core.errors import AlchemyError
from alchemy_core.files import Manifest, json_lines, made_again, read_tables, stored_inputs
from alchemy_core.utils.wording import listing


def check_against_inputs(report: Report, manifest: Manifest, is_valid: Callable[[Path], bool]) -> None:
    """The rules cannot settle noise or edits. The file is right all the same if valid inputs give its very records."""
    assert manifest.made_from is not None
    command = manifest.made_from["command"]
    inputs = stored_inputs(report.path, manifest.made_from)
    if absent := [path for path in inputs if not path.is_file()]:
        obstacle = f"Put its inputs back: {listing(absent)}"
    elif not _gives_the_same(report.path, inputs, manifest):
        obstacle = f"Its inputs give other records; run `alchemy {command}` again"
    elif doubtful := [path for path in inputs if not is_valid(path)]:
        obstacle = f"Its inputs are not valid either; see `alchemy validate` on {listing(doubtful)}"
    else:
        report.basis = f"its inputs, {listing(path.name for path in inputs)}"
        if report.findings.counts:  # the rules have misread noisy prompts, and so miscounted
            report.forget_contents()
        report.findings = FaultSummary()
        report.unchecked = None
        return
    if report.unchecked:
        report.unchecked += f". {obstacle}"


def _gives_the_same(path: Path, inputs: list[Path], manifest: Manifest) -> bool:
    try:
        return checksum(made_again(inputs, manifest.made_from or {})) == checksum(read_tables(path))
    except AlchemyError:
        return False


def checksum(tables: Iterable[pa.Table]) -> str:
    """That of these records as Alchemy writes them to JSONL."""
    hasher = blake3()
    for table in tables:
        hasher.update(json_lines(table))
    return hasher.hexdigest()
