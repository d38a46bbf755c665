"""`--published`: which files stand for the eight published datasets, and which datasets a folder lacks."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from alchemy_core.check.validation.checker import FileChecker
from alchemy_core.check.validation.published import CHAINS, by_first_record, by_path, compare, copies, with_other_parts
from alchemy_core.check.validation.report import Report
from alchemy_core.check.validation.survey import Survey, is_spec_file
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import STDIN, digest_of, read_manifest
from alchemy_core.utils.wording import listing


def check_downloads(checker: FileChecker, surveys: Sequence[tuple[Path, Survey]]) -> list[Report]:
    """A file that was named must be one of the datasets. Folders must hold all of them, together with those files."""
    folders = [path for path, _ in surveys if path != STDIN and path.is_dir()]
    named = [found.checked[0] for path, found in surveys if path not in folders]
    if specs := list(filter(is_spec_file, named)):
        raise AlchemyError(f"--published checks record files, and {specs[0]} is a spec; name a file or a folder")
    named = list(dict.fromkeys(part for path in named for part in with_other_parts(path)))
    reports = _checked(checker, {path: by_path(path) or by_first_record(path) for path in named})
    if folders:
        files = (file for path, found in surveys if path in folders for file in found.checked)
        others = [file for file in dict.fromkeys(files) if file not in named and not is_spec_file(file)]
        reports += _check_folders(checker, folders, others, {report.published_name for report in reports})
    for report in reports:
        report.notes += filter(None, [report.comparison])
    order = [*CHAINS, None]
    return sorted(reports, key=lambda report: order.index(report.published_name))


def _check_folders(
    checker: FileChecker, folders: Sequence[Path], files: Sequence[Path], found: set[str | None]
) -> list[Report]:
    """A file with a dataset's name is held to it. Any other, and any of the user's own, counts only if it is one."""
    own = [file for file in files if by_path(file) and _is_as_written(file)]
    reports = _checked(checker, {file: by_path(file) for file in files if by_path(file) and file not in own})
    reports += _whole_copies(checker, {file: by_path(file) for file in own})
    lacking = CHAINS.keys() - found - {report.published_name for report in reports}
    unnamed = {file: by_first_record(file) for file in files if lacking and not by_path(file)}
    reports += _whole_copies(checker, {file: name for file, name in unnamed.items() if name in lacking})
    taken = {report.path for report in reports}
    for name in lacking - {report.published_name for report in reports}:
        error = f"no file in {listing(folders)} holds {name}"
        if near := [file for file in files if file not in taken and name in (by_path(file), unnamed.get(file))]:
            error += f" ({listing(near, 3)} has other records, or only some)"
        reports.append(Report(folders[0], published_name=name, published="missing", error=error))
    return reports


def _is_as_written(path: Path) -> bool:
    """Whether Alchemy wrote this very file. A download may have replaced it, and left its manifest."""
    with suppress(DataError, OSError):
        manifest = read_manifest(path)
        return manifest is not None and manifest.digest == digest_of(path)
    return False


def _whole_copies(checker: FileChecker, names: dict[Path, str | None]) -> list[Report]:
    return [report for report in _checked(checker, names) if report.valid]


def _checked(checker: FileChecker, names: dict[Path, str | None]) -> list[Report]:
    reports = [checker.check(path, name) for path, name in names.items()]
    for report in reports:
        if not (report.published_name or report.error):
            _name_by_chains(report)
    for parts in copies(reports):
        compare(parts, checker.loader)
    return reports


def _name_by_chains(report: Report) -> None:
    """For a stream, or a file whose first record is damaged."""
    chains = (chain for chain, _ in report.chains.most_common())
    report.published_name = next((chain for chain in chains if chain in CHAINS), None)
    if report.published_name is None:
        report.error = f"{report.path}: it holds none of the published datasets, which are {listing(CHAINS)}"
