"""The folder `provenance/`: all that it takes to run an experiment again, as it was when the experiment began."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import yaml

from alchemy_core.files import safe_name
from alchemy_core.lab.results.provenance_copies import PROVENANCE, Copies
from alchemy_core.plugin import Registry
from alchemy_core.records import overrides_leave_keys_idle
from alchemy_core.spec import Spec, SpecLike, find_spec, overridden
from alchemy_core.utils.plain_data import as_text
from alchemy_core.version import __version__

RESOLVED = "resolved.json"


@dataclass(frozen=True)
class Provenance:
    """What an experiment was given, and how to run it again."""

    spec_text: str
    """The spec, as its author wrote it."""
    command: str
    """The command line that runs it again, in the folder of the results."""
    record: Mapping[str, Any]
    """What `resolved.json` holds."""
    files: Mapping[str, bytes]
    """All files of `provenance/`, by their paths in it."""
    notes: Sequence[str]
    """What a rerun needs from elsewhere."""


def provenance_of(
    spec: SpecLike, overrides: Mapping[str, Any], variants: Sequence[Spec], stage_specs: Sequence[Spec]
) -> Provenance:
    """The provenance of an experiment. `stage_specs` give the stages their records, and may name further files."""
    registry = variants[0].registry
    given = overridden(spec, overrides, registry)

    copies = Copies(given.places.folder)
    for variant in (*variants, *stage_specs):
        copies.add_inputs(variant)
    plugin_paths = copies.add_plugins(registry)
    notes = list(dict.fromkeys(copies.notes))

    spec_file = f"{safe_name(given.name)}.yaml"
    document = copies.relocated(given.document)
    command = _command(spec_file, copies.relocated(as_text(overrides), for_command=True), plugin_paths)
    record = {
        "version": 1,
        "alchemy": __version__,
        "spec_file": spec_file,
        "spec": document,
        "copies": {path: sha256(data).hexdigest() for path, data in copies.files.items()},
        "plugins": _plugin_versions(registry),
        "variants": {variant.variant or "": copies.relocated(variant.document) for variant in variants},
    }

    group = variants[0].variant_group
    if group and overrides_leave_keys_idle(group):  # written into the spec, they would have it refused
        without_overrides = overridden(spec, {}, registry).document
        spec_copy = f"# command.sh runs it, and has its overrides.\n{_as_yaml(copies.relocated(without_overrides))}"
    else:
        spec_copy = f"# With its overrides. command.sh runs it.\n{_as_yaml(document)}"

    files = copies.files | {
        spec_file: spec_copy.encode(),
        "command.sh": _script(command, notes).encode(),
        RESOLVED: json.dumps(record, indent=1, ensure_ascii=False).encode(),
    }
    return Provenance(_text_of(spec), command, record, files, notes)


def set_argument(key: str, value: Any) -> str:
    """The argument of `--set` that gives a key this value."""
    in_a_list = _as_yaml([value], flow=True).strip()  # the list keeps YAML from marking the end of a lone scalar
    return f"{key}={in_a_list[1:-1]}"


def _command(spec_file: str, overrides: Mapping[str, Any], plugin_paths: Sequence[str]) -> str:
    words = ["alchemy", "experiment", f"{PROVENANCE}/{spec_file}", "--output", "."]
    for key, value in overrides.items():
        words += ["--set", set_argument(key, value)]
    for path in plugin_paths:
        words += ["--plugin", f"{PROVENANCE}/{path}"]
    return shlex.join(words)


def _script(command: str, notes: Sequence[str]) -> str:
    """The text of `command.sh`. A note may hold line breaks, so each of its lines is made a comment."""
    remarks = "\n".join(["Run this in the folder of the results. Another --output trains all models anew.", *notes])
    comments = "".join(f"# {line}\n" for line in remarks.splitlines())
    return f"{comments}{command}\n"


def _plugin_versions(registry: Registry) -> dict[str, str]:
    """The version and digest of each of the user's plugins."""
    versions = {}
    for plugin, origin in registry.origins.items():
        if not registry.is_built_in(plugin):
            versions[origin.plugin] = " ".join(part for part in (origin.version, origin.digest) if part)
    return versions


def _text_of(spec: SpecLike) -> str:
    if isinstance(spec, Mapping):
        return _as_yaml(as_text(spec))
    return find_spec(spec).read_text("utf-8-sig")


class _TextDumper(yaml.SafeDumper):
    """Writes YAML for our reader of specs. That reads all scalars as text, so `0` and `null` need no quotes."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, None if value.isprintable() else '"')

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if value != "<<":  # without quotes, that would merge two mappings
            implicit = (False, True)
        return super().resolve(kind, value, implicit)


def _as_yaml(value: Any, *, flow: bool | None = None) -> str:
    """Write part of a spec as YAML. All its scalars must be text already."""
    return yaml.dump(
        value, Dumper=_TextDumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=2**30
    )
