"""The manifest beside each file. It is hidden, so that no loader or glob takes it for data."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from alchemy_core.errors import DataError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.digests import Digest
from alchemy_core.spec import FIELDS, NOISE_MODES, rules_document, without_line_breaks
from alchemy_core.utils.wording import quote
from alchemy_core.version import __version__

VERSION = 2
"""Written only for a spec with line breaks in its template, which in version 1 stood for spaces."""
MANIFEST_SUFFIX = ".manifest"
# The commands that make records from records, with the options by which `validate` makes those again.
_OPTIONS: dict[str, dict[str, Any]] = {
    "noise": {"inputs": list, "seed": int, "mode": str, "p": int | float, "domain": str},
    "mix": {"inputs": list, "seed": int, "weights": list | None, "size": int | None},
}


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
    version: int = 1

    @property
    def holds_records(self) -> bool:
        """False for predictions and for the rows of exports."""
        return self.made_from is None or self.made_from.get("command") in _OPTIONS

    @property
    def has_further_fields(self) -> bool:
        return self.made_from is not None and tuple(self.made_from["fields"]) != FIELDS

    @property
    def rules(self) -> dict[str, Any] | None:
        return None if self.spec is None else rules_of(self.spec, self.split)

    @property
    def digest(self) -> Digest:
        return Digest(self.bytes, self.blake3)


def rules_of(spec: Mapping[str, Any], split: str | None) -> dict[str, Any]:
    """As much of a resolved spec as says how to compute a record. Several sets of rules stand as splits."""
    if split is None and "splits" in spec:
        return one_of([rules_document(spec, name) for name in spec["splits"]])
    return rules_document(spec, split)


def one_of(documents: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Rules for records that each follow one of these."""
    distinct: list[dict[str, Any]] = []
    for document in documents:
        for level in document.get("splits", {None: document}).values():
            if (rules := {key: value for key, value in level.items() if key != "version"}) not in distinct:
                distinct.append(rules)
    version = {"version": documents[0]["version"]}
    if len(distinct) == 1:
        return version | distinct[0]
    return version | {"splits": {f"rules_{number}": rules for number, rules in enumerate(distinct, 1)}}


def manifest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{MANIFEST_SUFFIX}")


def described_file(manifest: Path) -> Path:
    return manifest.with_name(manifest.name[1:].removesuffix(MANIFEST_SUFFIX))


def read_manifest(path: Path) -> Manifest | None:
    """The manifest of a record file, if it has one. That of a link may be beside its target."""
    source = manifest_path(path)
    if path.is_symlink() and not source.is_file():
        source = manifest_path(Path(os.path.realpath(path)))
    if not source.is_file():
        return None
    try:
        stored = json.loads(source.read_bytes())
        _require("version", stored["version"], int)
        if stored["version"] > VERSION:
            raise DataError(f"{source}: written by a newer Alchemy ({stored['alchemy']}); upgrade to read it")
        manifest = Manifest(**{key.name: stored[key.name] for key in fields(Manifest)})
        _check(manifest)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise DataError(f"{source}: the manifest is damaged ({cause}); remove it, or write the file again") from None
    return replace(manifest, spec=without_line_breaks(manifest.spec)) if manifest.version == 1 else manifest


def _check(manifest: Manifest) -> None:
    """Everything that code relies on, but for what resolving the spec will check."""
    for key in fields(Manifest):
        _require(key.name, getattr(manifest, key.name), key.type)
    if not (0 <= manifest.shard < manifest.shards and manifest.records > 0):
        raise ValueError("its counts are impossible")
    for name, origin in manifest.plugins.items():
        _require(name, origin, dict)
        _require(f"the plugin of {name}", origin["plugin"], str)
        _require(f"the version of {name}", origin["version"], str | None)
    if manifest.made_from is not None:
        _check_made_from(manifest.made_from)
    if manifest.spec is not None:
        rules_of(manifest.spec, manifest.split)
        if manifest.made_from is None and "splits" in manifest.spec:
            _require("split", manifest.split, str)
        if manifest.split:
            _require("spec.seed", manifest.spec["seed"], int)
            for name, level in manifest.spec["splits"].items():
                _require(f"the split {name}", level, dict)


def _check_made_from(made_from: dict[str, Any]) -> None:
    _require("made_from.fields", made_from["fields"], list)
    options = _OPTIONS.get(made_from.get("command", ""), {})
    for key, annotation in options.items():
        _require(f"made_from.{key}", made_from[key], annotation)
    if not options:
        return
    for name in (*made_from["inputs"], *made_from.get("paths", ())):
        _require("an input", name, str)
    for weight in made_from.get("weights") or ():
        _require("a weight", weight, int | float)
    if made_from["command"] == "noise" and made_from["mode"] not in NOISE_MODES:
        raise ValueError(f"made_from.mode cannot be {quote(made_from['mode'], 40)}")


def _require(key: str, value: object, annotation: Any) -> None:
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    if not isinstance(value, tuple(get_origin(kind) or kind for kind in kinds)) or isinstance(value, bool):
        raise ValueError(f"{key} cannot be {quote(value, 40)}")


def publish(partial: Path, path: Path, manifest: Manifest) -> None:
    """Give a finished file its name. At no moment does it stand beside the manifest of another."""
    if without_line_breaks(manifest.spec) != manifest.spec:
        manifest = replace(manifest, version=VERSION)
    target = path.resolve()  # a link stays a link, and the manifest goes with the file that it leads to
    for name in (path, target):
        manifest_path(name).unlink(missing_ok=True)
    partial.replace(target)
    write_text(manifest_path(target), json.dumps(asdict(manifest), indent=1) + "\n")
