"""Validating specs, record files and folders of them."""

from pathlib import Path

from blake3 import blake3

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.data.loading import datasets_of
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import manifest as manifests
from alchemy_core.files.folders import record_files, shard_faults, split_notes, visible_files
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.read import RECORDS, Fault, read_blocks
from alchemy_core.files.write import digest_of, json_lines
from alchemy_core.spec.load import Loader, Overrides
from alchemy_core.spec.source import SUFFIXES
from alchemy_core.validation import expectation
from alchemy_core.validation.expectation import Expectation
from alchemy_core.validation.file import Report, check_file
from alchemy_core.validation.guess_parameters import try_other_amounts


def validate(
    *paths: StrPath,
    spec: StrPath | None = None,
    split: str | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    noisy: bool = False,
    subset: bool = False,
) -> list[Report]:
    """Check specs, record files and folders, as `alchemy validate` does."""
    loader, reports = Loader(overrides, plugins), []
    files = [file for path in paths for file in _expand(Path(path))]
    if split and spec is None:
        raise AlchemyError("--split picks from a spec; give that with --spec")
    variants = loader.variants(spec, need_chains=False) if spec is not None else None
    for path in files:
        report = Report(path, "spec" if path.suffix.lower() in SUFFIXES else "records")
        reports.append(report)
        if report.kind == "spec":
            _check_spec(report, loader)
            continue
        try:
            manifest = read_manifest(path)
            if manifest and not path.exists():
                raise DataError(f"{path}: the file is missing, though its manifest is here")
            if manifest and not manifest.holds_records:
                report.kind, report.basis, report.records = ("rows", "its manifest's checksum", manifest.records)
                if digest_of(path) != manifest.digest:
                    raise DataError(f"{path}: the file has changed since its manifest was written")
                continue
            if variants:
                expected = expectation.by_spec(path, variants, split, whole=not (noisy or subset))
            elif manifest and manifest.spec and not overrides:
                expected = expectation.by_manifest(path, manifest, loader.registry, whole=not subset)
            else:
                expected = expectation.by_default(loader.one(None, need_chains=False))
            check_file(report, expected, noisy and not expected.dataset)
            if not report.valid and not (variants or overrides or (manifest and manifest.spec) or noisy):
                try_other_amounts(report, loader)
            if manifest and not subset:
                _check_manifest(report, manifest, expected)
        except DataError as error:
            report.error = str(error)
    folders = [Path(path) for path in paths if Path(path).is_dir()]
    in_folders = [path for path in files if any(map(path.is_relative_to, folders))]
    notes = list(split_notes(in_folders))
    for report in reports:
        report.notes += [note for path, note in notes if path == report.path]
    return reports + [Report(shards, error=fault) for shards, fault in shard_faults(in_folders)]


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix == manifests.SUFFIX:
            return [manifests.described_file(path)]
        if not path.exists():
            raise AlchemyError(f"{path}: no such file or folder")
        return [path]
    found = {manifests.described_file(file) for file in visible_files(path, f".*{manifests.SUFFIX}")}
    found |= {*record_files(path), *(file for suffix in SUFFIXES for file in visible_files(path, f"[!.]*{suffix}"))}
    if not found:
        raise AlchemyError(f"{path}: the folder has no record files and no specs")
    return sorted(found)


def _check_spec(report: Report, loader: Loader) -> None:
    try:
        report.records = sum(own.size for own in datasets_of(loader.variants(report.path)))
    except AlchemyError as error:
        report.error = str(error)


def _check_manifest(report: Report, manifest: Manifest, expected: Expectation) -> None:
    if not expected.dataset and report.records != manifest.records:
        fault = Fault("wrong count", 0, "", f"{manifest.records:,} records, by the manifest", f"{report.records:,}")
        report.findings.add(fault.kind, 1, [fault])
    if not report.valid or digest_of(report.path) == manifest.digest:
        return
    if not expected.dataset:
        # With no spec to recompute from, spell the records as we would have, and hash that.
        hasher = blake3()
        for lines in read_blocks(report.path, RECORDS, lambda block: json_lines(block.table)):
            hasher.update(lines)
        if hasher.hexdigest() != manifest.blake3:
            report.findings.add("wrong checksum", 1, [Fault("wrong checksum", found="the file has changed")])
            return
    report.notes.append("the bytes differ from the manifest's checksum (saved again?), but the records are right")
