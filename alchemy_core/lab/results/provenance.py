"""The folder `provenance/`: all that it takes to run an experiment again, as it was when the experiment began."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from os.path import expanduser
from pathlib import Path
from typing import Any

import yaml

from alchemy_core.files import file_name, manifest_path
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.plugin import BUILT_IN, PluginFile, Registry
from alchemy_core.records import overrides_leave_keys_idle
from alchemy_core.spec import Spec, SpecLike, as_text, find_spec, fingerprint, overridden
from alchemy_core.utils.wording import byte_size
from alchemy_core.version import __version__

FOLDER = "provenance"
RESOLVED = "resolved.json"
_MOST_COPIED = 64_000_000
_PATH_KEYS = {"file", "files", "pretrained"}


@dataclass(frozen=True)
class Provenance:
    spec_text: str
    """As its author wrote it."""
    command: str
    record: Mapping[str, Any]
    """What `resolved.json` holds."""
    files: Mapping[str, bytes]
    """By their paths in the folder."""
    notes: Sequence[str]
    """What a rerun needs from elsewhere."""


def provenance_of(
    spec: SpecLike, overrides: Mapping[str, Any], variants: Sequence[Spec], stage_specs: Sequence[Spec]
) -> Provenance:
    """`stage_specs` are those that give the stages their records, which may name further files."""
    registry = variants[0].registry
    given = overridden(spec, overrides, registry)
    name = given.name
    document = given.document
    places = given.places
    copies = _Copies(places.folder)
    for variant in (*variants, *stage_specs):
        copies.add_inputs(variant)
    plugins = copies.add_plugins(variants[0].registry)

    document = copies.moved(document)
    spec_file = f"{file_name(name)}.yaml"
    spec_text = f"# With its overrides. command.sh runs it.\n{_as_yaml(document)}"
    if variants[0].family and overrides_leave_keys_idle(variants[0].family):
        plain = copies.moved(overridden(spec, {}, registry).document)
        spec_text = f"# command.sh runs it, and has its overrides.\n{_as_yaml(plain)}"
    words = ["alchemy", "experiment", f"{FOLDER}/{spec_file}", "--output", "."]
    for key, value in copies.moved(as_text(overrides), for_command=True).items():
        words += ["--set", setting(key, value)]
    command = shlex.join([*words, *(word for path in plugins for word in ("--plugin", f"{FOLDER}/{path}"))])

    origins = variants[0].registry.origins.values()
    record = {
        "version": 1,
        "alchemy": __version__,
        "spec_file": spec_file,
        "spec": document,
        "copies": {path: sha256(data).hexdigest() for path, data in copies.files.items()},
        "plugins": {
            origin.plugin: " ".join(filter(None, (origin.version, origin.digest)))
            for origin in origins
            if origin.plugin != BUILT_IN
        },
        "variants": {variant.variant or "": copies.moved(variant.document) for variant in variants},
    }
    notes = list(dict.fromkeys(copies.notes))
    remarks = "\n".join(["Run this in the folder of the results. Another --output trains all models anew.", *notes])
    texts = {
        spec_file: spec_text,
        "command.sh": "".join(f"# {line}\n" for line in remarks.splitlines()) + f"{command}\n",
        RESOLVED: json.dumps(record, indent=1, ensure_ascii=False),
    }
    written = _as_yaml(as_text(spec)) if isinstance(spec, Mapping) else find_spec(spec).read_text("utf-8-sig")
    files = copies.files | {path: text.encode() for path, text in texts.items()}
    return Provenance(written, command, record, files, notes)


def setting(key: str, value: Any) -> str:
    """What follows `--set`. The list keeps YAML from marking the end of a lone scalar."""
    return f"{key}={_as_yaml([value], flow=True).strip()[1:-1]}"


class _AllText(yaml.SafeDumper):
    """A spec's scalars are all read as text, so `0` and `null` need no quotes."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, None if value.isprintable() else '"')

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return super().resolve(kind, value, implicit if value == "<<" else (False, True))


def _as_yaml(value: Any, *, flow: bool | None = None) -> str:
    """`value` has only text for scalars."""
    return yaml.dump(value, Dumper=_AllText, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=2**30)


@dataclass
class _Copies:
    """The files that a spec and its plugins need."""

    spec_folder: Path
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _new_names: dict[Path, str] = field(default_factory=dict)

    def add_inputs(self, spec: Spec) -> None:
        for path in (path for split in spec.splits.values() for path in (*split.files, *split.origins)):
            if isinstance(path, Path) and path not in self._new_names:
                self._new_names[path] = self._add_input(path)
        if (pretrained := lab_settings(spec).model.pretrained) and Path(pretrained).is_dir():
            self._new_names[Path(pretrained).absolute()] = whole = str(Path(pretrained).resolve())
            self.notes.append(f"a rerun needs the model in {whole}, of which {FOLDER}/ has no copy")

    def _add_input(self, path: Path) -> str:
        """A file at or below the spec keeps its name there."""
        copy = _below(self.spec_folder, path) or Path("files", fingerprint(str(path.parent))[:8], path.name)
        if not self._copied(path, copy):
            return str(path)
        if manifests := [found for found in map(manifest_path, (path, path.resolve())) if found.is_file()]:
            self.files[manifest_path(copy).as_posix()] = manifests[0].read_bytes()
        return copy.as_posix()

    def _copied(self, path: Path, copy: Path) -> bool:
        if fits := path.stat().st_size + sum(map(len, self.files.values())) <= _MOST_COPIED:
            self.files[copy.as_posix()] = path.read_bytes()
        else:
            self.notes.append(f"a rerun needs {path}, since {FOLDER}/ copies at most {byte_size(_MOST_COPIED)}")
        return fits

    def add_plugins(self, registry: Registry) -> list[str]:
        """Returns the paths of the plugin files. Those of different folders stay apart, as do their helpers."""
        plugins = [plugin for plugin in registry.given if isinstance(plugin, PluginFile)]
        if len(plugins) < len(registry.given):
            self.notes.append(f"a rerun needs the plugins that were given as objects; {FOLDER}/ copies only files")
        homes = list(dict.fromkeys(Path(plugin.path).resolve().parent for plugin in plugins))
        paths = []
        data_files = {getattr(module, "__file__", None): files for module, files in registry.data_files}
        for plugin in plugins:
            number = homes.index(Path(plugin.path).resolve().parent)
            folder = f"plugins-{number + 1}" if number else "plugins"
            self.files |= {f"{folder}/{name}": source for name, source in _sources(plugin)}
            for path in data_files.get(plugin.path, ()):
                if name := _below(Path(plugin.path).parent, path):
                    self._copied(path, folder / name)
                else:
                    self.notes.append(f"a rerun needs {path}, since {FOLDER}/ copies only what lies beside a plugin")
            paths.append(f"{folder}/{Path(plugin.path).name}")
        return paths

    def moved(self, value: Any, keys: frozenset[str] = frozenset(), *, for_command: bool = False) -> Any:
        """Part of a spec, below these keys, with the paths of the copies."""
        if isinstance(value, Mapping):
            inner = ((key, item, keys.union(key.split("."))) for key, item in value.items())
            return {key: self.moved(item, above, for_command=for_command) for key, item, above in inner}
        if isinstance(value, list):
            return [self.moved(item, keys, for_command=for_command) for item in value]
        if isinstance(value, str) and keys & _PATH_KEYS:
            # A pretrained folder is relative to the working folder, and so is `elements.file` after --set.
            for path in (self.spec_folder / value, Path(expanduser(value))):  # noqa: PTH111
                if name := self._new_names.get(path.absolute()):
                    return (Path(FOLDER) / name).as_posix() if for_command and "file" in keys else name
        return value


def _below(folder: Path, path: Path) -> Path | None:
    """An absolute path as seen from a folder, if it lies in there."""
    relative = path.relative_to(folder.absolute()) if path.is_relative_to(folder.absolute()) else None
    return relative if relative and ".." not in relative.parts else None


def _sources(plugin: PluginFile) -> Iterator[tuple[str, bytes]]:
    yield Path(plugin.path).name, plugin.source
    for helper in plugin.helpers:
        if helper.path.suffix == ".py":
            yield helper.name.replace(".", "/") + ("/__init__.py" if helper.folder else ".py"), helper.source
