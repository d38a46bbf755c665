"""Checks of a file against the checksum and the count in its manifest."""

from alchemy_core.check.validation.report import FileKind, Report, Validity
from alchemy_core.errors import DataError
from alchemy_core.files import Fault, Manifest, digest_of


def check_count(report: Report, manifest: Manifest, *, records_are_known: bool) -> None:
    """Add a fault if the manifest has another number of records."""
    if report.records == manifest.records:
        return
    if records_are_known and not report.valid:  # each missing or extra record is a fault already
        return
    expected = f"{manifest.records:,} records, by the manifest"
    report.findings.add_one(Fault("wrong count", expected=expected, found=f"{report.records:,}"))


def check_checksum(report: Report, manifest: Manifest, *, records_are_known: bool) -> None:
    """Add a fault if the records have changed, or a note if only their bytes have.

    Where a spec says which records there are, they were compared already.
    """
    if report.verdict == Validity.INVALID or digest_of(report.path) == manifest.digest:
        return
    from alchemy_core.files import checksum_as_jsonl  # Arrow is slow to import

    if not records_are_known and checksum_as_jsonl(report.path) != manifest.blake3:
        report.findings.add_one(Fault("wrong checksum", found="the file has changed"))
    elif report.valid:
        report.notes.append("the bytes differ from the manifest's checksum (saved again?), but the records are right")


def check_other_rows(report: Report, manifest: Manifest) -> None:
    """Check predictions or an export, of which only the checksum is known."""
    report.kind = FileKind.ROWS
    report.basis = "its manifest's checksum"
    report.records = manifest.records
    if digest_of(report.path) != manifest.digest:
        raise DataError(f"{report.path}: the file has changed since its manifest was written")

    made_from = manifest.made_from or {}
    report.unchecked = (
        f"it is as `alchemy {made_from.get('command')}` wrote it, but its rows are not records, "
        "and cannot be recomputed; validate the records that it was made from"
    )
