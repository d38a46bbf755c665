"""Finding the records behind a file of batch requests.

The results of a batch have only the numbers of their records, so the manifest of the requests names the records.
"""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files import (
    FileSample,
    FileSource,
    Source,
    digest_of,
    is_spec,
    manifest_path,
    read_manifest,
    read_objects,
    split_sources,
)
from alchemy_core.spec import Loader, SpecLike, restore

_REQUEST_KEYS = {"custom_id", "method", "url", "body"}


def describe_records(source: Source, requests: Path) -> dict[str, Any] | None:
    """What the manifest of some requests needs to open their source again, from beside them. None for a pipe."""
    if not all(path.is_file() for path in source.files):
        return None
    folder = requests.resolve().parent
    sample = source.sample if isinstance(source, FileSource) else None
    return {
        "spec": dict(source.spec.document),
        "split": source.split.name if source.split else None,
        "files": [os.path.relpath(path.resolve(), folder) for path in source.files],
        "sample": vars(sample) if sample else None,
        "has_spec": source.given is not None,
        "checksums": _checksums(source),
    }


def behind_requests(gold: SpecLike, loader: Loader) -> Source | None:
    """The records that a file of requests asks about. None for anything else."""
    if is_spec([gold]):
        return None
    path = Path(str(gold))
    if not path.is_file() or not _holds_requests(path):
        return None

    stored = _stored_description(path)
    source = _reopen(stored, path, loader)
    files_exist = all(file.is_file() for file in source.files)
    if not files_exist or _checksums(source) != stored["checksums"]:
        raise DataError(f"{path}: its records, or their plugins, have changed or moved since it was exported")
    return source


def _holds_requests(path: Path) -> bool:
    with closing(read_objects(path)) as rows:
        _, first_row = next(rows, (0, None))
    return isinstance(first_row, dict) and first_row.keys() == _REQUEST_KEYS


def _stored_description(requests: Path) -> Mapping[str, Any]:
    manifest = read_manifest(requests)
    made_from = manifest.made_from if manifest else None
    if not made_from or not made_from.get("records"):
        raise DataError(
            f"{requests}: no manifest ({manifest_path(requests).name}) tells the records of these requests; "
            "give as --gold what they were exported from, with the same --split and --set"
        )
    stored: Mapping[str, Any] = made_from["records"]
    return stored


def _reopen(stored: Mapping[str, Any], requests: Path, loader: Loader) -> Source:
    spec = restore(stored["spec"], f"the manifest of {requests}", loader.registry)
    if not stored["files"]:
        (source,) = split_sources(spec, [stored["split"]])
        return source

    folder = requests.resolve().parent
    return FileSource(
        spec=spec,
        files=tuple(Path(os.path.normpath(folder / name)) for name in stored["files"]),
        sample=FileSample(**stored["sample"]) if stored["sample"] else None,
        given=stored["spec"] if stored["has_spec"] else None,
        loader=loader,
    )


def _checksums(source: Source) -> list[str]:
    """Those of its files, or the fingerprint of a spec's split."""
    if not source.files:
        return [source.fingerprint]
    return [digest_of(path).blake3 for path in source.files]
