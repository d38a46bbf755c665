"""The check of one spec or one record file.

The modules that parse rows are imported only once a file needs them: Arrow alone takes as long to import as a
published file takes to check by its bytes.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from alchemy_core.check.validation.checksums import check_checksum, check_count, check_other_rows
from alchemy_core.check.validation.expectation import (
    PUBLISHED_MEANINGS,
    Expectation,
    ExpectedRecords,
    ExpectedRules,
    RecordRange,
    UncheckableError,
    expect_manifest,
    expect_published_meanings,
    expect_spec,
)
from alchemy_core.check.validation.expected_bytes import has_bytes_of
from alchemy_core.check.validation.folders import is_spec_file
from alchemy_core.check.validation.published.copies import published_dataset, with_published_template
from alchemy_core.check.validation.report import FileKind, PublishedMatch, Report
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import STDIN, Manifest, name_fault, read_manifest
from alchemy_core.records import datasets_of
from alchemy_core.spec import Loader, Spec


@dataclass(frozen=True)
class FileChecker:
    """Checks files with the options of one call of `validate`."""

    loader: Loader
    variants: list[Spec]
    """Those of `--spec`, if it was given."""
    split: str | None
    noisy: bool
    subset: bool
    published: bool
    derived_files: tuple[Path, ...] = ()
    """The files of `noise` or `mix` whose inputs are being checked. None of them can vouch for itself."""

    def check(self, path: Path, published_name: str | None) -> Report:
        """Check a spec or a record file, which may be named like a published dataset.

        The report keeps that name only if the file must be the whole dataset.
        """
        report = Report(path, FileKind.SPEC) if is_spec_file(path) else Report(path, published_name=published_name)
        try:
            self._check(report)
        except UncheckableError as error:
            report.unchecked = str(error)
        except DataError as error:
            report.error = str(error)
        except OSError as error:
            report.error = describe_os_error(path, error)

        if self.subset and not report.published:
            report.published_name = None
        return report

    @property
    def _has_given_rules(self) -> bool:
        """Whether the user gave `--spec` or `--set`, which win over a manifest."""
        return bool(self.variants or self.loader.overrides)

    def _check(self, report: Report) -> None:
        path = report.path
        if path.is_symlink() and not path.exists():
            raise DataError(f"{path}: this is a link to {path.readlink()}, which is missing")
        if report.kind == FileKind.SPEC:
            self._check_spec(report)
            return

        manifest = None if path == STDIN or self.published else read_manifest(path)
        if manifest or self._has_given_rules or self.noisy:
            report.published_name = None

        if manifest:
            self._check_with_manifest(report, manifest)
        elif self._has_given_rules:
            self._check_records(report, self._given_expectation(path))
        else:
            self._check_by_published_meanings(report)

    def _check_spec(self, report: Report) -> None:
        """Load a spec and the record files that it names, and count its records."""
        from alchemy_core.files import TEXT_SCHEMA, split_sources

        try:
            variants = self.loader.variants(report.path)
            generating = [spec for spec in variants if not _has_only_files(spec)]
            report.records = sum(dataset.size for dataset in datasets_of(generating))
            for spec in variants:
                with_files = [name for name, split in spec.splits.items() if split.files]
                for source in split_sources(spec, with_files):
                    report.records += sum(map(len, source.tables(TEXT_SCHEMA)))
        except AlchemyError as error:
            report.error = str(error)

    def _check_with_manifest(self, report: Report, manifest: Manifest) -> None:
        path = report.path
        if not path.exists():
            raise DataError(f"{path}: the file is missing, though its manifest is here")
        if not manifest.holds_records:
            check_other_rows(report, manifest)
            return

        if self._has_given_rules:
            expected = self._given_expectation(path)
        elif manifest.spec:
            expected = expect_manifest(path, manifest, self.loader.registry, whole=not self.subset)
        else:
            expected = self._published_meanings()
        derived = manifest if manifest.made_from and not self._has_given_rules else None
        has_expected_bytes = self._check_records(report, expected, derived)

        if not self.subset:
            records_are_known = isinstance(expected, ExpectedRecords)
            check_count(report, manifest, records_are_known=records_are_known)
            if not has_expected_bytes:
                check_checksum(report, manifest, records_are_known=records_are_known)
        wrong_name = name_fault(path, manifest)
        if wrong_name:
            report.findings.add_one(wrong_name)

    def _check_by_published_meanings(self, report: Report) -> None:
        """Check a file of which nothing is known but its name."""
        report.basis = PUBLISHED_MEANINGS
        if report.published_name:
            dataset = published_dataset(report.published_name, self.loader)
            if has_bytes_of(report, RecordRange.whole(dataset)):
                report.published = PublishedMatch.SAME_BYTES
                return
        self._check_records(report, self._published_meanings())

    def _given_expectation(self, path: Path) -> Expectation:
        if not self.variants:
            return expect_published_meanings(self.loader)
        whole = not (self.noisy or self.subset)
        return expect_spec(path, self.variants, self.split, whole=whole)

    def _published_meanings(self) -> Expectation:
        return expect_published_meanings(with_published_template(self.loader))

    def _check_records(self, report: Report, expected: Expectation, derived: Manifest | None = None) -> bool:
        """Check every record, and return whether the file has the very bytes that were expected.

        `derived` is the manifest of a file that `noise` or `mix` made.
        """
        report.basis = expected.basis
        report.notes += expected.notes
        likeliest = _likeliest_records(expected)
        if likeliest and has_bytes_of(report, likeliest):
            return True

        from alchemy_core.check.validation.derived_files import check_against_inputs, is_made_by_noise
        from alchemy_core.check.validation.scan.hints import hints_for_faults
        from alchemy_core.check.validation.scan.scanner import scan_file

        noisy = self.noisy
        if derived and isinstance(expected, ExpectedRules):
            noisy = noisy or is_made_by_noise(derived)
            expected = expected._replace(advice="")  # the check of its inputs gives better advice
        observations = scan_file(report, expected, noisy=noisy)

        if derived and not report.valid:
            inputs_checker = replace(self, subset=True, derived_files=(*self.derived_files, report.path.resolve()))
            check_against_inputs(report, derived, inputs_checker._is_valid_input)
        if report.findings.counts:
            report.notes += hints_for_faults(report, expected, observations)
        return False

    def _is_valid_input(self, path: Path) -> bool:
        if path.resolve() in self.derived_files:
            return False
        return self.check(path, None).valid


def describe_os_error(path: Path, error: OSError) -> str:
    return f"{error.filename or path}: could not be read: {error.strerror or error}"


def _has_only_files(spec: Spec) -> bool:
    return all(split.files for split in spec.splits.values())


def _likeliest_records(expected: Expectation) -> RecordRange | None:
    """The records whose very bytes the file may well have."""
    if isinstance(expected, ExpectedRecords):
        return expected.records
    return expected.sources[0] if expected.sources else None
