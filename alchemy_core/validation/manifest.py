"""Holding a file to what its manifest says of it: its place among shards and splits, its count and its checksum."""

from blake3 import blake3

from alchemy_core.files.faults import Fault
from alchemy_core.files.folders import misnamed_shard
from alchemy_core.files.manifest import Manifest
from alchemy_core.files.names import dataset_stem, file_name
from alchemy_core.files.write import digest_of, json_lines
from alchemy_core.validation.report import Report


def check_name(report: Report, manifest: Manifest) -> None:
    """A file that was copied over another, together with its manifest, is right in all but its name."""
    if misnaming := misnamed_shard(report.path, manifest):
        report.findings.add_one(Fault("wrong shard", found=misnaming))
    if manifest.split and manifest.spec:
        stem = dataset_stem(report.path.name)
        if stem != file_name(manifest.split) and stem in map(file_name, manifest.spec["splits"]):
            report.notes.append(f"it is named like another split, but holds the split {manifest.split}")


def check_count(report: Report, manifest: Manifest, records_are_known: bool) -> None:
    """Where a spec says which records there are, a missing one is a fault already."""
    if report.records != manifest.records and (report.valid or not records_are_known):
        expected = f"{manifest.records:,} records, by the manifest"
        report.findings.add_one(Fault("wrong count", expected=expected, found=f"{report.records:,}"))


def check_checksum(report: Report, manifest: Manifest, records_are_known: bool) -> None:
    """Where a spec says which records there are, they have decided already."""
    if not report.valid or digest_of(report.path) == manifest.digest:
        return
    if records_are_known or _checksum_as_we_write(report) == manifest.blake3:
        report.notes.append("the bytes differ from the manifest's checksum (saved again?), but the records are right")
    else:
        report.findings.add_one(Fault("wrong checksum", found="the file has changed"))


def _checksum_as_we_write(report: Report) -> str:
    from alchemy_core.files.read import read_tables  # Arrow is slow to import

    hasher = blake3()
    for table in read_tables(report.path):
        hasher.update(json_lines(table))
    return hasher.hexdigest()
