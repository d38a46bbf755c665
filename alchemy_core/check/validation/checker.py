"""Checking one spec or one record file.

The modules that parse rows are imported only once a file needs them: Arrow alone takes as long to import as a
published file takes to check by its bytes.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from alchemy_core.check.validation import expectation
from alchemy_core.check.validation.expectation import Expectation, UncheckableError
from alchemy_core.check.validation.identical import is_identical
from alchemy_core.check.validation.manifest import check_checksum, check_count
from alchemy_core.check.validation.published import published_dataset, with_published_meanings
from alchemy_core.check.validation.report import Report
from alchemy_core.check.validation.survey import is_spec_file
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import STDIN, Manifest, digest_of, misnaming, read_manifest
from alchemy_core.records import datasets_of
from alchemy_core.spec import Loader, Spec


def unreadable(path: Path, error: OSError) -> Report:
    return Report(path, error=f"{error.filename or path}: could not be read: {error.strerror or error}")


@dataclass(frozen=True)
class FileChecker:
    """The options of one call."""

    loader: Loader
    variants: list[Spec]
    split: str | None = None
    noisy: bool = False
    subset: bool = False
    published: bool = False
    outputs: tuple[Path, ...] = ()
    """The files for whose sake their inputs are being checked."""

    def check(self, path: Path, published_name: str | None) -> Report:
        """The report keeps the name of a published dataset only if the file must be that whole dataset."""
        report = Report(path, "spec") if is_spec_file(path) else Report(path, published_name=published_name)
        try:
            if path.is_symlink() and not path.exists():
                raise DataError(f"{path}: this is a link to {path.readlink()}, which is missing")
            if report.kind == "spec":
                self._check_spec(report)
            else:
                self._check_file(report, None if path == STDIN or self.published else read_manifest(path))
        except UncheckableError as error:
            report.unchecked = str(error)
        except DataError as error:
            report.error = str(error)
        except OSError as error:
            report.error = unreadable(path, error).error
        if self.subset and not report.published:
            report.published_name = None
        return report

    def _check_spec(self, report: Report) -> None:
        from alchemy_core.files import TEXT_ROWS, split_sources

        try:
            variants = self.loader.variants(report.path)
            computed = [spec for spec in variants if not all(split.files for split in spec.splits.values())]
            report.records = sum(dataset.size for dataset in datasets_of(computed))
            for spec in variants:
                for source in split_sources(spec, [name for name, split in spec.splits.items() if split.files]):
                    report.records += sum(map(len, source.tables(TEXT_ROWS)))
        except AlchemyError as error:
            report.error = str(error)

    def _check_file(self, report: Report, manifest: Manifest | None) -> None:
        path = report.path
        if manifest or self.variants or self.loader.overrides or self.noisy:
            report.published_name = None
        if manifest and not path.exists():
            raise DataError(f"{path}: the file is missing, though its manifest is here")
        if manifest and not manifest.holds_records:
            _check_rows_of_other_kind(report, manifest)
            return
        expected = self._expectation(path, manifest)
        is_same = self._check_records(report, expected, manifest)
        if manifest and not self.subset:
            records_are_known = bool(expected and expected.dataset)
            check_count(report, manifest, records_are_known)
            if not is_same:
                check_checksum(report, manifest, records_are_known)
        if manifest and (fault := misnaming(path, manifest)):
            report.findings.add_one(fault)

    def _expectation(self, path: Path, manifest: Manifest | None) -> Expectation | None:
        """None stands for the published meanings as they are."""
        if self.variants:
            return expectation.by_spec(path, self.variants, self.split, whole=not (self.noisy or self.subset))
        if manifest and manifest.spec and not self.loader.overrides:
            return expectation.by_manifest(path, manifest, self.loader.registry, whole=not self.subset)
        return expectation.by_default(self.loader) if self.loader.overrides else None

    def _check_records(self, report: Report, expected: Expectation | None, manifest: Manifest | None) -> bool:
        """Returns whether the file has the very bytes that were expected."""
        report.basis = expected.basis if expected else expectation.PUBLISHED
        report.notes += expected.notes if expected else ()
        if self._has_expected_bytes(report, expected):
            return True
        from alchemy_core.check.validation.derived import check_against_inputs
        from alchemy_core.check.validation.file import check_rows, hints
        from alchemy_core.check.validation.guess_parameters import try_other_amounts

        made_from = manifest.made_from if manifest and not (self.variants or self.loader.overrides) else None
        is_noisy = self.noisy or bool(made_from and made_from["command"] == "noise")
        published = with_published_meanings(self.loader)
        rules = expected or expectation.by_default(published)
        if made_from:
            rules = replace(rules, mend="")
        signs = check_rows(report, rules, is_noisy)
        report.without_reasoning = signs.without_reasoning
        if manifest and made_from and not report.valid:
            check_against_inputs(report, manifest, self._for_inputs_of(report.path).is_valid_input)
        if report.findings.counts and not (expected is None and try_other_amounts(report, published)):
            report.notes += hints(report, rules, signs)
        return False

    def _has_expected_bytes(self, report: Report, expected: Expectation | None) -> bool:
        if expected and expected.dataset:
            return is_identical(report, expected.dataset, expected.span)
        if expected:
            return any(is_identical(report, dataset, span) for dataset, span in expected.wholes[:1])
        if not report.published_name:
            return False
        original = published_dataset(report.published_name, self.loader)
        if is_identical(report, original, range(original.size)):
            report.published = "same bytes"
        return report.published is not None

    def _for_inputs_of(self, path: Path) -> "FileChecker":
        return replace(self, subset=True, outputs=(*self.outputs, path.resolve()))

    def is_valid_input(self, path: Path) -> bool:
        return path.resolve() not in self.outputs and self.check(path, None).valid


def _check_rows_of_other_kind(report: Report, manifest: Manifest) -> None:
    report.kind = "rows"
    report.basis = "its manifest's checksum"
    report.records = manifest.records
    if digest_of(report.path) != manifest.digest:
        raise DataError(f"{report.path}: the file has changed since its manifest was written")
    command = (manifest.made_from or {}).get("command")
    report.unchecked = (
        f"it is as `alchemy {command}` wrote it, but its rows are not records, and cannot be recomputed; "
        "validate the records that it was made from"
    )
