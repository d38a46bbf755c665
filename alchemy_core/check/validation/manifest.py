"""Holding a file to its manifest's count and checksum."""

from alchemy_core.check.validation.report import Report
from alchemy_core.errors import AlchemyError
from alchemy_core.files import Fault, Manifest, digest_of


def check_count(report: Report, manifest: Manifest, records_are_known: bool) -> None:
    """Where a spec says which records there are, a missing one is a fault already."""
    if report.records != manifest.records and (report.valid or not records_are_known):
        expected = f"{manifest.records:,} records, by the manifest"
        report.findings.add_one(Fault("wrong count", expected=expected, found=f"{report.records:,}"))


def check_checksum(report: Report, manifest: Manifest, records_are_known: bool) -> None:
    """Where a spec says which records there are, they have decided already."""
    if report.verdict == "invalid" or digest_of(report.path) == manifest.digest:
        return
    if not records_are_known and _checksum_as_we_write(report) != manifest.blake3:
        report.findings.add_one(Fault("wrong checksum", found="the file has changed"))
    elif report.valid:
        report.notes.append("the bytes differ from the manifest's checksum (saved again?), but the records are right")


def _checksum_as_we_write(report: Report) -> str | None:
    from alchemy_core.check.validation.derived import checksum
    from alchemy_core.files import read_records  # Arrow is slow to import

    try:
        return checksum(read_records(report.path, "json"))
    except AlchemyError:  # JSON cannot hold a further field
        return None
