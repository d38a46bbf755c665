"""`--published`: which files stand for the eight published datasets, and which datasets a folder lacks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from alchemy_core.check.validation.file_checker import FileChecker
from alchemy_core.check.validation.folders import FolderListing, is_spec_file
from alchemy_core.check.validation.published.copies import compare_copies
from alchemy_core.check.validation.published.names import (
    PUBLISHED_CHAINS,
    name_by_first_record,
    name_by_path,
    with_other_parts,
)
from alchemy_core.check.validation.report import PublishedMatch, Report
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import digest_of, read_manifest
from alchemy_core.utils.wording import listing


def check_downloads(checker: FileChecker, targets: Sequence[Path | FolderListing]) -> list[Report]:
    """Check that each named file is a published dataset, and that the folders hold all the other datasets."""
    files = [target for target in targets if isinstance(target, Path)]
    folders = [target for target in targets if isinstance(target, FolderListing)]

    reports = _check_named_files(checker, files)
    if folders:
        reports += _check_folders(checker, folders, reports)
    order = [*PUBLISHED_CHAINS, None]
    return sorted(reports, key=lambda report: order.index(report.published_name))


def _check_named_files(checker: FileChecker, files: Sequence[Path]) -> list[Report]:
    names = {}
    for file in files:
        if is_spec_file(file):
            raise AlchemyError(f"--published checks record files, and {file} is a spec; name a file or a folder")
        for part in with_other_parts(file):
            names[part] = name_by_path(part) or name_by_first_record(part)
    return _check_copies(checker, names)


def _check_folders(checker: FileChecker, folders: Sequence[FolderListing], earlier: Sequence[Report]) -> list[Report]:
    """Check the files that have no report yet, and report each dataset that no file holds.

    A file with a dataset's name must be that dataset. Any other, and any that Alchemy wrote, counts only if it is one.
    """
    names = {file: name_by_path(file) for file in _record_files(folders, earlier)}
    named = {file: name for file, name in names.items() if name}
    written = {file: name for file, name in named.items() if _is_as_written(file)}
    downloaded = {file: name for file, name in named.items() if file not in written}
    reports = _check_copies(checker, downloaded)
    reports += _valid_copies(checker, written)

    lacking = _lacking_datasets([*earlier, *reports])
    if lacking:
        by_record = {file: name_by_first_record(file) for file in names if file not in named}
        wanted = {file: name for file, name in by_record.items() if name in lacking}
        reports += _valid_copies(checker, wanted)
        names |= by_record

    reported = {report.path for report in reports}
    for name in _lacking_datasets([*earlier, *reports]):
        similar = [file for file in names if names[file] == name and file not in reported]
        reports.append(_report_missing(name, folders, similar))
    return reports


def _record_files(folders: Sequence[FolderListing], earlier: Sequence[Report]) -> list[Path]:
    """The record files of these folders that have no report yet."""
    reported = {report.path for report in earlier}
    files = []
    for folder in folders:
        files += [file for file in folder.to_check if file not in reported and not is_spec_file(file)]
    return files


def _lacking_datasets(reports: Sequence[Report]) -> list[str]:
    found = {report.published_name for report in reports}
    return [name for name in PUBLISHED_CHAINS if name not in found]


def _report_missing(name: str, folders: Sequence[FolderListing], similar: Sequence[Path]) -> Report:
    error = f"no file in {listing(folder.path for folder in folders)} holds {name}"
    if similar:
        error += f" ({listing(similar, 3)} has other records, or only some)"
    return Report(folders[0].path, published_name=name, published=PublishedMatch.MISSING, error=error)


def _is_as_written(path: Path) -> bool:
    """Whether Alchemy wrote this very file. A download may have replaced it, and left its manifest."""
    try:
        manifest = read_manifest(path)
        return manifest is not None and manifest.digest == digest_of(path)
    except (DataError, OSError):
        return False


def _valid_copies(checker: FileChecker, names: Mapping[Path, str | None]) -> list[Report]:
    return [report for report in _check_copies(checker, names) if report.valid]


def _check_copies(checker: FileChecker, names: Mapping[Path, str | None]) -> list[Report]:
    """Check each file against the dataset that it seems to be."""
    reports = [checker.check(path, name) for path, name in names.items()]
    for report in reports:
        if not report.published_name and not report.error:
            _name_by_chains(report)
    compare_copies(reports, checker.loader)
    return reports


def _name_by_chains(report: Report) -> None:
    """Name a stream, or a file whose first record is damaged, by its commonest published chain."""
    for chain, _ in report.chains.most_common():
        if chain in PUBLISHED_CHAINS:
            report.published_name = chain
            return
    report.error = f"{report.path}: it holds none of the published datasets, which are {listing(PUBLISHED_CHAINS)}"
