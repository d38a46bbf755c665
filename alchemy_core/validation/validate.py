"""Validating specs, record files and folders of them.

The modules that parse rows are imported only once a file needs them: Arrow alone takes as long to import as a
published file takes to check by its bytes.
"""

from dataclasses import dataclass
from pathlib import Path

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.data.loading import datasets_of
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import manifest as manifests
from alchemy_core.files.folders import shard_faults, split_notes
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.write import STDIN, digest_of
from alchemy_core.spec.load import Loader, Overrides, SpecLike
from alchemy_core.spec.model import Spec
from alchemy_core.spec.source import shipped_specs
from alchemy_core.validation import expectation
from alchemy_core.validation.expectation import Expectation
from alchemy_core.validation.identical import is_identical
from alchemy_core.validation.manifest import check_checksum, check_count, check_name
from alchemy_core.validation.published import CHAINS, by_path, compare, copies, in_download, published_dataset
from alchemy_core.validation.report import Report
from alchemy_core.validation.survey import Survey, is_spec_file, survey
from alchemy_core.wording import listing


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

    Records are held to `spec`, or else to their manifest, or else to the published meanings. With `subset` they need
    not be exactly the spec's records, and with `noisy` their prompts may have noise. `-` is standard input.
    With `published`, only copies of the eight published datasets are checked. A difference from those is then a fault,
    and each that is missing gets a report that says so.

    >>> [report.valid for report in validate("data")]
    [True]
    """
    if split and spec is None:
        raise AlchemyError("--split picks from a spec; give that with --spec")
    if published and (spec is not None or overrides or noisy or subset):
        raise AlchemyError("--published asks for exactly the published records; drop --spec, --set, --noisy, --subset")
    surveys = [(path, _survey_of(path)) for path in map(Path, paths)]
    loader = Loader(overrides, plugins)
    variants = [] if spec is None else loader.variants(spec, need_chains=False)
    checker = _Checker(loader, variants, split, noisy, subset, published)
    if published:
        return checker.check_download(surveys)
    reports = []
    for path, found in surveys:
        reports += [checker.check(file, by_path(file)) for file in found.checked]
        if found.passed_over:
            names = listing(file.relative_to(path) for file in found.passed_over)
            reports[-1].notes.append(f"not checked in {path}, as neither records nor specs: {names}")
        reports += [_unreadable(Path(error.filename), error) for error in found.unreadable_folders]
    checker.compare_copies(reports)
    in_folders = [file for path, found in surveys if path.is_dir() for file in found.checked]
    for file, note in split_notes(in_folders):
        next(report for report in reports if report.path == file).notes.append(note)
    return reports + [Report(shards, error=fault) for shards, fault in shard_faults(in_folders)]


def _survey_of(path: Path) -> Survey:
    if path != STDIN and path.is_dir():
        found = survey(path)
        if not found.checked:
            others = listing(file.relative_to(path) for file in found.passed_over)
            cause = f", only {others}; records are JSON lines (.jsonl, .jsonl.gz) or Parquet" if others else ""
            raise AlchemyError(f"{path}: the folder has no record files and no specs{cause}")
        return found
    if path.suffix == manifests.SUFFIX:
        return Survey([manifests.described_file(path)])
    if not (path == STDIN or path.exists() or path.is_symlink()):
        if path.as_posix() not in shipped_specs():
            raise AlchemyError(f"{path}: no such file or folder")
        return Survey([shipped_specs()[path.as_posix()]])
    return Survey([path])


def _unreadable(path: Path, error: OSError) -> Report:
    return Report(path, error=f"{error.filename or path}: could not be read: {error.strerror or error}")


@dataclass(frozen=True)
class _Checker:
    """The options of one call."""

    loader: Loader
    variants: list[Spec]
    split: str | None
    noisy: bool
    subset: bool
    published: bool

    def check_download(self, surveys: list[tuple[Path, Survey]]) -> list[Report]:
        files = dict.fromkeys(file for _, found in surveys for file in found.checked if not is_spec_file(file))
        names = in_download(list(files))
        reports = [self.check(file, name) for file, name in names.items()]
        self.compare_copies(reports)
        for name in CHAINS.keys() - names.values():
            error = f"no file in {listing(path for path, _ in surveys)} holds {name}"
            reports.append(Report(surveys[0][0], published_name=name, published="missing", error=error))
        return sorted(reports, key=lambda report: list(CHAINS).index(str(report.published_name)))

    def compare_copies(self, reports: list[Report]) -> None:
        for parts in copies(reports):
            compare(parts, self.loader, subset=self.subset, strict=self.published)
        for report in reports:
            report.notes += filter(None, [report.comparison])

    def check(self, path: Path, published_name: str | None) -> Report:
        report = Report(path, "spec") if is_spec_file(path) else Report(path, published_name=published_name)
        try:
            if path.is_symlink() and not path.exists():
                raise DataError(f"{path}: this is a link to {path.readlink()}, which is missing")
            if report.kind == "spec":
                self._check_spec(report)
            else:
                self._check_file(report, None if path == STDIN or self.published else read_manifest(path))
        except DataError as error:
            report.error = str(error)
        except OSError as error:
            return _unreadable(path, error)
        return report

    def _check_spec(self, report: Report) -> None:
        from alchemy_core.files.shapes import TEXTS
        from alchemy_core.files.sources import split_sources

        try:
            variants = self.loader.variants(report.path)
            computed = [spec for spec in variants if not all(split.files for split in spec.splits.values())]
            report.records = sum(dataset.size for dataset in datasets_of(computed))
            for spec in variants:
                for source in split_sources(spec, [name for name, split in spec.splits.items() if split.files]):
                    report.records += sum(map(len, source.tables(TEXTS)))
        except AlchemyError as error:
            report.error = str(error)

    def _check_file(self, report: Report, manifest: Manifest | None) -> None:
        path = report.path
        if manifest or self.variants or self.loader.overrides or self.noisy:
            report.published_name = None
        if manifest and not path.exists():
            raise DataError(f"{path}: the file is missing, though its manifest is here")
        if manifest and not manifest.holds_records:
            report.kind, report.basis, report.records = "rows", "its manifest's checksum", manifest.records
            if digest_of(path) != manifest.digest:
                raise DataError(f"{path}: the file has changed since its manifest was written")
            return
        if manifest:
            check_name(report, manifest)
        if expected := self._expectation(path, manifest):
            is_same = self._check_records(report, expected)
        else:
            is_same = self._check_without_rules(report)
        if manifest and not self.subset:
            records_are_known = bool(expected and expected.dataset)
            check_count(report, manifest, records_are_known)
            if not is_same:
                check_checksum(report, manifest, records_are_known)

    def _expectation(self, path: Path, manifest: Manifest | None) -> Expectation | None:
        if self.variants:
            return expectation.by_spec(path, self.variants, self.split, whole=not (self.noisy or self.subset))
        if manifest and manifest.spec and not self.loader.overrides:
            return expectation.by_manifest(path, manifest, self.loader.registry, whole=not self.subset)
        if self.loader.overrides or self.noisy:
            return expectation.by_default(self.loader)
        return None

    def _check_records(self, report: Report, expected: Expectation) -> bool:
        """Returns whether the file has the very bytes that were expected."""
        report.basis = expected.basis
        report.notes += expected.notes
        if expected.dataset and is_identical(report, expected.dataset, expected.span):
            return True
        from alchemy_core.validation.file import check_rows

        check_rows(report, expected, self.noisy and not expected.dataset)
        return False

    def _check_without_rules(self, report: Report) -> bool:
        """Hold the records to the published meanings. Returns whether the file has a published one's bytes."""
        report.basis = expectation.PUBLISHED
        original = published_dataset(report.published_name, self.loader) if report.published_name else None
        if original and is_identical(report, original, range(original.size)):
            report.published = "same bytes"
            return True
        from alchemy_core.validation.file import check_rows
        from alchemy_core.validation.guess_parameters import try_other_amounts

        report.without_reasoning = check_rows(report, expectation.by_default(self.loader)).without_reasoning
        if not report.valid:
            try_other_amounts(report, self.loader)
        return False
