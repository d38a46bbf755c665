"""The manifest beside each file. It is hidden, so that no loader or glob takes it for data."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.write import Digest
from alchemy_core.spec.schema import FIELDS
from alchemy_core.version import __version__

VERSION = 1
SUFFIX = ".manifest"


@dataclass(frozen=True)
class Manifest:
    """What a file holds and what made it. A file made from other files has `made_from`, and rules at most."""

    records: int
    bytes: int
    blake3: str
    name: str | None = None
    variant: str | None = None
    split: str | None = None
    shard: int = 0
    shards: int = 1
    fingerprint: str | None = None
    spec: dict[str, Any] | None = None
    plugins: dict[str, Any] = field(default_factory=dict)
    made_from: dict[str, Any] | None = None
    alchemy: str = __version__
    version: int = VERSION

    @property
    def holds_records(self) -> bool:
        """False for predictions and for the rows of exports."""
        return self.made_from is None or tuple(self.made_from["fields"]) == FIELDS

    @property
    def rules(self) -> dict[str, Any] | None:
        return None if self.spec is None else rules_of(self.spec, self.split)

    @property
    def digest(self) -> Digest:
        return Digest(self.bytes, self.blake3)


def rules_of(spec: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """As much of a resolved spec as says how to compute a record, and not which records there are."""
    own = spec["splits"][split] if split else spec
    return {
        "version": spec["version"],
        "elements": {"alphabet": own["elements"]["alphabet"]},
        **{key: own[key] for key in ("transformations", "template")},
    }


def manifest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{SUFFIX}")


def described_file(manifest: Path) -> Path:
    return manifest.with_name(manifest.name[1:].removesuffix(SUFFIX))


def read_manifest(path: Path) -> Manifest | None:
    """The manifest of a record file, if it has one."""
    source = manifest_path(path)
    if not source.is_file():
        return None
    try:
        stored = json.loads(source.read_bytes())
        if stored["version"] > VERSION:
            raise DataError(f"{source}: written by a newer Alchemy ({stored['alchemy']}); upgrade to read it")
        manifest = Manifest(**{key.name: stored[key.name] for key in fields(Manifest)})
        if not (0 <= manifest.shard < manifest.shards and manifest.records > 0):
            raise ValueError("impossible counts")
    except (ValueError, LookupError, TypeError) as error:
        raise DataError(f"{source}: the manifest is damaged ({error!r}); remove it, or write the file again") from None
    return manifest


def publish(partial: Path, path: Path, manifest: Manifest) -> None:
    """Give a finished file its name. At no moment does it stand beside the manifest of another."""
    manifest_path(path).unlink(missing_ok=True)
    partial.replace(path.resolve())
    write_text(manifest_path(path), json.dumps(asdict(manifest), indent=1) + "\n")
