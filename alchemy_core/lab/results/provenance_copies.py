"""The copies in `provenance/` of the data files and plugins that an experiment needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import expanduser
from pathlib import Path
from typing import Any

from alchemy_core.files import manifest_path
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.plugin import PluginFile, Registry
from alchemy_core.spec import Spec
from alchemy_core.utils.plain_data import fingerprint
from alchemy_core.utils.wording import byte_size

PROVENANCE = "provenance"

_MOST_COPIED = 64_000_000
_PATH_KEYS = {"file", "files", "pretrained"}


@dataclass
class Copies:
    """Collects the files that a spec and its plugins need, and rewrites the spec's paths to their copies."""

    spec_folder: Path
    files: dict[str, bytes] = field(default_factory=dict)
    """The copies, by their paths in `provenance/`."""
    notes: list[str] = field(default_factory=list)
    """What could not be copied."""
    _new_paths: dict[Path, str] = field(default_factory=dict)
    """For each path that a spec names, what the copy of the spec has in its place."""

    def add_inputs(self, spec: Spec) -> None:
        """Copy the files that a spec's splits read. A pretrained model is only named."""
        for split in spec.splits.values():
            for path in (*split.files, *split.origins):
                if isinstance(path, Path) and path not in self._new_paths:
                    self._new_paths[path] = self._add_input(path)

        pretrained = lab_settings(spec).model.pretrained
        if pretrained and Path(pretrained).is_dir():
            resolved = str(Path(pretrained).resolve())
            self._new_paths[Path(pretrained).absolute()] = resolved
            self.notes.append(f"a rerun needs the model in {resolved}, of which {PROVENANCE}/ has no copy")

    def add_plugins(self, registry: Registry) -> list[str]:
        """Copy the plugin files, and return their new paths. Those from different folders stay apart."""
        plugins = [plugin for plugin in registry.given if isinstance(plugin, PluginFile)]
        if len(plugins) < len(registry.given):
            self.notes.append(f"a rerun needs the plugins that were given as objects; {PROVENANCE}/ copies only files")

        new_folders: dict[Path, str] = {}
        new_paths = []
        for plugin in plugins:
            path = Path(plugin.path)
            next_folder = f"plugins-{len(new_folders) + 1}" if new_folders else "plugins"
            folder = new_folders.setdefault(path.resolve().parent, next_folder)

            for name, source in plugin.sources().items():
                self.files[f"{folder}/{name}"] = source
            for data_file in registry.data_files_of(plugin):
                self._add_data_file(data_file, path.parent, folder)
            new_paths.append(f"{folder}/{path.name}")
        return new_paths

    def relocated(self, value: Any, keys: frozenset[str] = frozenset(), *, for_command: bool = False) -> Any:
        """A part of a spec, with the paths of the copies. `keys` are those that it lies below."""
        if isinstance(value, Mapping):
            return {
                key: self.relocated(item, keys.union(key.split(".")), for_command=for_command)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.relocated(item, keys, for_command=for_command) for item in value]
        if not (isinstance(value, str) and keys & _PATH_KEYS):
            return value

        new_path = self._new_path(value)
        if new_path is None:
            return value
        if for_command and "file" in keys:  # after --set, `elements.file` is relative to the working folder
            return (Path(PROVENANCE) / new_path).as_posix()
        return new_path

    def _new_path(self, written: str) -> str | None:
        """Most paths are relative to the spec. A pretrained folder is not, nor is `elements.file` after --set."""
        beside_spec = self.spec_folder / written
        in_working_folder = Path(expanduser(written))  # noqa: PTH111
        return self._new_paths.get(beside_spec.absolute()) or self._new_paths.get(in_working_folder.absolute())

    def _add_input(self, path: Path) -> str:
        """Copy a data file with its manifest, and return its new path. One at or below the spec keeps its name."""
        copy = _relative_path(path, self.spec_folder)
        if copy is None:
            copy = Path("files", fingerprint(str(path.parent))[:8], path.name)
        if not self._copy_if_it_fits(path, copy):
            return str(path)

        for manifest in (manifest_path(path), manifest_path(path.resolve())):
            if manifest.is_file():
                self.files[manifest_path(copy).as_posix()] = manifest.read_bytes()
                break
        return copy.as_posix()

    def _add_data_file(self, path: Path, plugin_folder: Path, new_folder: str) -> None:
        if name := _relative_path(path, plugin_folder):
            self._copy_if_it_fits(path, new_folder / name)
        else:
            self.notes.append(f"a rerun needs {path}, since {PROVENANCE}/ copies only what lies beside a plugin")

    def _copy_if_it_fits(self, path: Path, copy: Path) -> bool:
        copied_so_far = sum(map(len, self.files.values()))
        if copied_so_far + path.stat().st_size > _MOST_COPIED:
            self.notes.append(f"a rerun needs {path}, since {PROVENANCE}/ copies at most {byte_size(_MOST_COPIED)}")
            return False

        self.files[copy.as_posix()] = path.read_bytes()
        return True


def _relative_path(path: Path, folder: Path) -> Path | None:
    """An absolute path as seen from a folder, if it lies in there."""
    folder = folder.absolute()
    if not path.is_relative_to(folder):
        return None
    relative = path.relative_to(folder)
    return None if ".." in relative.parts else relative
