"""The function `validate`, which checks specs, record files and folders of them."""

from collections.abc import Sequence
from pathlib import Path

from alchemy_core.check.validation.downloads import check_downloads
from alchemy_core.check.validation.file_checker import FileChecker, describe_os_error
from alchemy_core.check.validation.folders import FolderListing, list_folder
from alchemy_core.check.validation.published.copies import compare_copies
from alchemy_core.check.validation.published.names import name_by_path, with_other_parts
from alchemy_core.check.validation.report import FileKind, PublishedMatch, Report, Validity
from alchemy_core.errors import AlchemyError
from alchemy_core.files import MANIFEST_SUFFIX, STDIN, absent_splits, conflict_faults, described_file, shard_faults
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.spec import Loader, Overrides, SpecLike, shipped_specs, suggest_spec
from alchemy_core.utils.wording import listing


def validate(
    *paths: StrPath,
    spec: SpecLike | None = None,
    split: str | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    noisy: bool = False,
    subset: bool = False,
    published: bool = False,
) -> list[Report]:
    """Check specs, record files and folders, as `alchemy validate` does, and return a report on each file.

    Records are held to `spec`, or else to their manifest, or else to the published meanings; a file that is named like
    a published dataset must be that dataset. With `subset` a part of the records will do, and with `noisy` their
    prompts may have noise. `-` is standard input. With `published`, a file must be one of the eight published datasets,
    and a folder must hold them all. What is wrong with a folder, such as a missing shard, gets a report of its own.

    >>> [report.valid for report in validate("data")]
    [True]
    """
    if split and spec is None:
        raise AlchemyError("--split picks from a spec; give that with --spec")
    if published and (spec is not None or overrides or noisy or subset):
        raise AlchemyError("--published asks for exactly the published records; drop --spec, --set, --noisy, --subset")
    if not paths:
        raise AlchemyError("name a file or a folder to validate")

    targets = [_find_target(Path(path)) for path in paths]
    loader = Loader(overrides, plugins)
    variants = [] if spec is None else loader.variants(spec, need_chains=False)
    checker = FileChecker(loader, variants, split, noisy=noisy, subset=subset, published=published)
    if published:
        return check_downloads(checker, targets)
    return _check_targets(checker, targets)


def _find_target(path: Path) -> Path | FolderListing:
    """The file or the folder that an argument stands for. It may also name a manifest or a shipped spec."""
    if path == STDIN:
        return path
    if path.is_dir():
        folder = list_folder(path)
        if not folder.to_check:
            raise _no_records_error(path, folder.passed_over)
        return folder
    if path.suffix == MANIFEST_SUFFIX:
        return described_file(path)
    if path.exists() or path.is_symlink():
        return path
    if path.as_posix() in shipped_specs():
        return shipped_specs()[path.as_posix()]
    if path.suffix:
        raise AlchemyError(f"{path}: no such file or folder")
    raise AlchemyError(f"{path}: no such file or folder, and no such spec; {suggest_spec(path.as_posix())}")


def _check_targets(checker: FileChecker, targets: Sequence[Path | FolderListing]) -> list[Report]:
    """Check each file, and then what only several files show together."""
    reports: list[Report] = []
    files_in_folders: list[Path] = []
    for target in targets:
        if isinstance(target, FolderListing):
            reports += _check_folder(checker, target)
            files_in_folders += target.to_check
        else:
            already_checked = {report.path for report in reports}
            reports += _check_file(checker, target, already_checked)

    compare_copies(reports, checker.loader)
    for report in reports:
        if report.published == PublishedMatch.DIFFERS:
            report.notes.append("download it again; if it is meant to be a sample or your own data, give --subset")
    return reports + _check_together(reports, files_in_folders)


def _check_file(checker: FileChecker, path: Path, already_checked: set[Path]) -> list[Report]:
    """Check a file that was named. If it is a part of a published dataset, check the parts beside it too."""
    if path in already_checked:
        return []
    report = checker.check(path, name_by_path(path))
    if not report.published_name:
        return [report]

    reports = []
    for part in with_other_parts(path):
        if part == path:
            reports.append(report)
        elif part not in already_checked:
            reports.append(checker.check(part, name_by_path(part)))
    return reports


def _check_folder(checker: FileChecker, folder: FolderListing) -> list[Report]:
    """Check a folder's files. Predictions and exports are passed over, unless they have changed."""
    reports = []
    passed_over = list(folder.passed_over)
    for file in folder.to_check:
        report = checker.check(file, name_by_path(file))
        if report.kind == FileKind.ROWS and report.verdict == Validity.UNCHECKED:
            passed_over.append(file)
        else:
            reports.append(report)
    if not reports:
        raise _no_records_error(folder.path, passed_over)

    if passed_over:
        names = listing(file.relative_to(folder.path) for file in sorted(passed_over))
        reports[-1].notes.append(f"not checked in {folder.path}, as neither records nor specs: {names}")
    for error in folder.errors:
        subfolder = Path(error.filename)
        reports.append(Report(subfolder, error=describe_os_error(subfolder, error)))
    return reports


def _check_together(reports: Sequence[Report], files_in_folders: Sequence[Path]) -> list[Report]:
    """Find missing shards and splits that conflict. Only a folder must have all shards, or is told of absent splits."""
    by_file = {report.path: report for report in reports}
    for file, splits in absent_splits(files_in_folders):
        by_file[file].notes.append(f"its spec has splits that this folder lacks: {listing(splits)}")

    faults = [*shard_faults(files_in_folders), *conflict_faults(by_file)]
    return [Report(path, error=fault) for path, fault in faults]


def _no_records_error(folder: Path, passed_over: Sequence[Path]) -> AlchemyError:
    message = f"{folder}: the folder has no record files and no specs"
    if passed_over:
        names = listing(file.relative_to(folder) for file in passed_over)
        message += f", only {names}; records are JSON lines (.jsonl, .jsonl.gz) or Parquet"
    return AlchemyError(message)
