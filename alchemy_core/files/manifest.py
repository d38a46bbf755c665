"""The manifest beside each file, which says what it holds and what made it.

It is hidden, so that no loader or glob takes it for data.
"""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from alchemy_core.errors import DataError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.digests import Digest
from alchemy_core.files.migrations import MANIFEST_VERSION, migrate_manifest
from alchemy_core.spec import FIELDS, NOISE_MODES, rules_of
from alchemy_core.utils.wording import quote
from alchemy_core.version import __version__

MANIFEST_SUFFIX = ".manifest"
# The commands that make records from records, with the options by which `validate` makes those again.
_OPTIONS: dict[str, dict[str, Any]] = {
    "noise": {"inputs": list, "seed": int, "mode": str, "p": int | float, "domain": str},
    "mix": {"inputs": list, "seed": int, "weights": list | None, "size": int | None},
}


@dataclass(frozen=True)
class Manifest:
    """What a file holds and what made it. A file made from other files has `made_from`, and only rules as `spec`."""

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
    version: int = MANIFEST_VERSION

    @property
    def holds_records(self) -> bool:
        """Whether the file holds records, and not predictions or the rows of an export."""
        return self.made_from is None or self.made_from.get("command") in _OPTIONS

    @property
    def has_further_fields(self) -> bool:
        """Whether its rows have other fields than the seven of a record."""
        return self.made_from is not None and tuple(self.made_from["fields"]) != FIELDS

    @property
    def rules(self) -> dict[str, Any] | None:
        """As much of its spec as says how to compute a record."""
        return None if self.spec is None else rules_of(self.spec, self.split)

    @property
    def digest(self) -> Digest:
        return Digest(self.bytes, self.blake3)


def manifest_path(path: Path) -> Path:
    """Where the manifest of this file lies."""
    return path.with_name(f".{path.name}{MANIFEST_SUFFIX}")


def described_file(manifest: Path) -> Path:
    """The file that the manifest at this path describes."""
    name = manifest.name.removeprefix(".").removesuffix(MANIFEST_SUFFIX)
    return manifest.with_name(name)


def publish(partial: Path, path: Path, manifest: Manifest) -> None:
    """Give a finished file its name and its manifest. At no moment does it stand beside the manifest of another."""
    target = path.resolve()  # a link stays a link, and the manifest goes with the file that it leads to
    for name in (path, target):
        manifest_path(name).unlink(missing_ok=True)
    partial.replace(target)
    write_text(manifest_path(target), json.dumps(asdict(manifest), indent=1) + "\n")


def read_manifest(path: Path) -> Manifest | None:
    """The manifest of a file, if it has one. That of a link may be beside its target."""
    source = manifest_path(path)
    if path.is_symlink() and not source.is_file():
        source = manifest_path(Path(os.path.realpath(path)))
    if not source.is_file():
        return None

    try:
        return _parse(source)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise DataError(f"{source}: the manifest is damaged ({cause}); remove it, or write the file again") from None


def _parse(source: Path) -> Manifest:
    """Read a manifest, and check all that code relies on, but for what resolving its spec will check."""
    stored = json.loads(source.read_bytes())
    _require("version", stored["version"], int)
    if stored["version"] > MANIFEST_VERSION:
        raise DataError(f"{source}: written by a newer Alchemy ({stored['alchemy']}); upgrade to read it")
    stored = migrate_manifest(stored)

    for member in fields(Manifest):
        _require(member.name, stored[member.name], member.type)
    manifest = Manifest(**{member.name: stored[member.name] for member in fields(Manifest)})

    if not (0 <= manifest.shard < manifest.shards and manifest.records > 0):
        raise ValueError("its counts are impossible")
    _check_plugins(manifest.plugins)
    if manifest.made_from is not None:
        _check_made_from(manifest.made_from)
    if manifest.spec is not None:
        _check_spec(manifest, manifest.spec)
    return manifest


def _check_plugins(plugins: dict[str, Any]) -> None:
    for name, origin in plugins.items():
        _require(name, origin, dict)
        _require(f"the plugin of {name}", origin["plugin"], str)
        _require(f"the version of {name}", origin["version"], str | None)


def _check_spec(manifest: Manifest, spec: dict[str, Any]) -> None:
    rules_of(spec, manifest.split)  # raises if the keys of the rules are missing
    if manifest.made_from is None and "splits" in spec:
        _require("split", manifest.split, str)
    if manifest.split:
        _require("spec.seed", spec["seed"], int)
        for name, level in spec["splits"].items():
            _require(f"the split {name}", level, dict)


def _check_made_from(made_from: dict[str, Any]) -> None:
    _require("made_from.fields", made_from["fields"], list)
    command = made_from.get("command", "")
    if command not in _OPTIONS:
        return

    for key, annotation in _OPTIONS[command].items():
        _require(f"made_from.{key}", made_from[key], annotation)
    for name in (*made_from["inputs"], *made_from.get("paths", ())):
        _require("an input", name, str)
    for weight in made_from.get("weights") or ():
        _require("a weight", weight, int | float)
    if command == "noise" and made_from["mode"] not in NOISE_MODES:
        raise ValueError(f"made_from.mode cannot be {quote(made_from['mode'], 40)}")


def _require(key: str, value: object, annotation: Any) -> None:
    """Raise a ValueError unless the value has this type, or one of this union. The items of a list are not checked."""
    options = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    classes = tuple(get_origin(option) or option for option in options)
    if not isinstance(value, classes) or isinstance(value, bool):
        raise ValueError(f"{key} cannot be {quote(value, 40)}")
