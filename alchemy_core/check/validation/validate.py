"""Validating specs, record files and folders of them."""

from collections.abc import Sequence
from pathlib import Path

from alchemy_core.check.validation.checker import FileChecker, unreadable
from alchemy_core.check.validation.downloads import check_downloads
from alchemy_core.check.validation.published import by_path, compare, copies, with_other_parts
from alchemy_core.check.validation.report import Report
from alchemy_core.check.validation.survey import Survey, survey
from alchemy_core.errors import AlchemyError
from alchemy_core.files import MANIFEST_SUFFIX, STDIN, absent_splits, conflict_faults, described_file, shard_faults
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.spec import Loader, Overrides, SpecLike, shipped_specs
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
    surveys = [(path, _survey_of(path)) for path in map(Path, paths)]
    loader = Loader(overrides, plugins)
    variants = [] if spec is None else loader.variants(spec, need_chains=False)
    checker = FileChecker(loader, variants, split, noisy, subset, published)
    if published:
        return check_downloads(checker, surveys)
    reports: list[Report] = []
    for path, found in surveys:
        if path != STDIN and path.is_dir():
            reports += _check_folder(checker, path, found)
        else:
            reports += _check_file(checker, found.checked[0], reports)
    for parts in copies(reports):
        compare(parts, loader)
    for report in reports:
        report.notes += _remarks_on_copy(report)
    in_folders = [file for path, found in surveys if path.is_dir() for file in found.checked]
    return reports + _check_together(reports, in_folders)


def _check_file(checker: FileChecker, path: Path, earlier: Sequence[Report]) -> list[Report]:
    """A part of a published dataset gets the verdict that it would get in its folder."""
    done = {report.path for report in earlier}
    if path in done:
        return []
    report = checker.check(path, by_path(path))
    parts = with_other_parts(path) if report.published_name else [path]
    return [report if part == path else checker.check(part, by_path(part)) for part in parts if part not in done]


def _check_folder(checker: FileChecker, folder: Path, found: Survey) -> list[Report]:
    """Predictions and exports are passed over, unless they have changed since they were written."""
    reports = []
    passed_over = list(found.passed_over)
    for file in found.checked:
        report = checker.check(file, by_path(file))
        if report.kind == "rows" and report.verdict == "unchecked":
            passed_over.append(file)
        else:
            reports.append(report)
    if not reports:
        raise _no_records(folder, passed_over)
    if passed_over:
        names = listing(file.relative_to(folder) for file in sorted(passed_over))
        reports[-1].notes.append(f"not checked in {folder}, as neither records nor specs: {names}")
    return reports + [unreadable(Path(error.filename), error) for error in found.unreadable_folders]


def _remarks_on_copy(report: Report) -> list[str]:
    if not report.comparison:
        return []
    if report.published != "differs":
        return [report.comparison]
    return [report.comparison, "download it again; if it is meant to be a sample or your own data, give --subset"]


def _check_together(reports: Sequence[Report], in_folders: Sequence[Path]) -> list[Report]:
    """What no file shows alone. Only a folder must have all shards, and only of one are absent splits noted."""
    by_file = {report.path: report for report in reports}
    for file, splits in absent_splits(in_folders):
        by_file[file].notes.append(f"its spec has splits that this folder lacks: {listing(splits)}")
    faults = (*shard_faults(in_folders), *conflict_faults(by_file))
    return [Report(path, error=fault) for path, fault in faults]


def _survey_of(path: Path) -> Survey:
    if path != STDIN and path.is_dir():
        found = survey(path)
        if not found.checked:
            raise _no_records(path, found.passed_over)
        return found
    if path.suffix == MANIFEST_SUFFIX:
        return Survey([described_file(path)])
    if not (path == STDIN or path.exists() or path.is_symlink()):
        if path.as_posix() not in shipped_specs():
            raise AlchemyError(f"{path}: no such file or folder")
        return Survey([shipped_specs()[path.as_posix()]])
    return Survey([path])


def _no_records(folder: Path, passed_over: Sequence[Path]) -> AlchemyError:
    others = listing(file.relative_to(folder) for file in passed_over)
    cause = f", only {others}; records are JSON lines (.jsonl, .jsonl.gz) or Parquet" if others else ""
    return AlchemyError(f"{folder}: the folder has no record files and no specs{cause}")
