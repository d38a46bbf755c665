"""The check of a file that `noise` or `mix` made, by making it again from its inputs."""

from collections.abc import Callable
from pathlib import Path

from alchemy_core.check.validation.report import FaultSummary, Report
from alchemy_core.files import Manifest, can_be_made_again, stored_inputs
from alchemy_core.utils.wording import listing


def is_made_by_noise(manifest: Manifest) -> bool:
    return manifest.made_from is not None and manifest.made_from["command"] == "noise"


def check_against_inputs(report: Report, manifest: Manifest, is_valid: Callable[[Path], bool]) -> None:
    """Accept a file if valid inputs give its very records, though its rules cannot recompute its noise or edits."""
    assert manifest.made_from is not None
    inputs = stored_inputs(report.path, manifest.made_from)
    obstacle = _find_obstacle(report.path, inputs, manifest, is_valid)
    if obstacle:
        if report.unchecked:
            report.unchecked += f". {obstacle}"
        return

    report.basis = f"its inputs, {listing(path.name for path in inputs)}"
    if report.findings.counts:  # the rules have misread noisy prompts, and so miscounted
        report.clear_contents()
    report.findings = FaultSummary()
    report.unchecked = None


def _find_obstacle(path: Path, inputs: list[Path], manifest: Manifest, is_valid: Callable[[Path], bool]) -> str | None:
    """Why the inputs cannot vouch for the file, and what to do about it."""
    assert manifest.made_from is not None
    absent = [file for file in inputs if not file.is_file()]
    if absent:
        return f"Put its inputs back: {listing(absent)}"

    if not can_be_made_again(path, manifest.made_from):
        return f"Its inputs give other records; run `alchemy {manifest.made_from['command']}` again"

    not_valid = [file for file in inputs if not is_valid(file)]
    if not_valid:
        return f"Its inputs are not valid either; see `alchemy validate` on {listing(not_valid)}"
    return None
