"""The results of a batch have only the numbers of their records. The requests' manifest names the records."""

import os
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files import (
    FileSource,
    Sample,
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


def description(source: Source, requests: Path) -> dict[str, Any] | None:
    """Enough to open this source again from beside the requests. None for a pipe."""
    if not all(path.is_file() for path in source.files):
        return None
    return {
        "spec": dict(source.spec.document),
        "split": source.split and source.split.name,
        "files": [os.path.relpath(path.resolve(), requests.resolve().parent) for path in source.files],
        "sample": vars(source.sample) if isinstance(source, FileSource) and source.sample else None,
        "has_spec": source.given is not None,
        "checksums": _checksums(source),
    }


def _checksums(source: Source) -> list[str]:
    return [digest_of(path).blake3 for path in source.files] or [source.fingerprint]


def behind_requests(gold: SpecLike, loader: Loader) -> Source | None:
    """The records that a file of requests asks about. None for anything else."""
    if is_spec([gold]) or not (path := Path(str(gold))).is_file() or not _holds_requests(path):
        return None
    manifest = read_manifest(path)
    if not (manifest and (stored := (manifest.made_from or {}).get("records"))):
        raise DataError(
            f"{path}: no manifest ({manifest_path(path).name}) tells the records of these requests; "
            "give as --gold what they were exported from, with the same --split and --set"
        )
    spec = restore(stored["spec"], f"the manifest of {path}", loader.registry)
    if stored["files"]:
        files = tuple(Path(os.path.normpath(path.resolve().parent / name)) for name in stored["files"])
        sample = stored["sample"] and Sample(**stored["sample"])
        given = stored["spec"] if stored["has_spec"] else None
        source: Source = FileSource(spec=spec, files=files, sample=sample, given=given, loader=loader)
    else:
        (source,) = split_sources(spec, [stored["split"]])
    if not all(file.is_file() for file in source.files) or _checksums(source) != stored["checksums"]:
        raise DataError(f"{path}: its records, or their plugins, have changed or moved since it was exported")
    return source


def _holds_requests(path: Path) -> bool:
    with closing(read_objects(path)) as rows:
        return any(isinstance(row, dict) and row.keys() == _REQUEST_KEYS for _, row in islice(rows, 1))
