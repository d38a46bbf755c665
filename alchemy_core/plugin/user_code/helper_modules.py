"""The helper modules of a plugin: the author's other files, which its `import` statements reach."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

# What comes with Alchemy changes with its version, and so is nobody's helper.
_OUR_PACKAGES = ("alchemy_core", "alchemy_plugins", "alchemy_models", "alchemy_clients")

_sources_at_import: dict[str, tuple[ModuleSpec | None, bytes]] = {}


@dataclass(frozen=True)
class Helper:
    """One module. A package without `__init__.py` has its folder as `path`, and no source."""

    name: str
    path: Path
    source: bytes = field(repr=False)
    beside: bool
    """Whether it was found beside a plugin file. Others are found on `sys.path`."""

    @property
    def folder(self) -> Path | None:
        """Where its submodules are, if it is a package."""
        if self.path.name == "__init__.py":
            return self.path.parent
        return None if self.path.suffix == ".py" else self.path


def is_library(name: str, path: str | Path | None) -> bool:
    """Whether a module is Python's, Alchemy's or an installed copy, which nobody edits in place."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top in _OUR_PACKAGES:
        return True
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path or "").parts)


def helpers_of(
    source: bytes, package: str = "", folder: Path | None = None, ignored: Iterable[str] = ()
) -> tuple[Helper, ...]:
    """The helpers of a module in `package`, or of a plugin file in `folder`, with their own helpers, by name."""
    found: dict[str, Helper | None] = dict.fromkeys(ignored)
    waiting = list(_imported_names(source, package))
    while waiting:
        name = waiting.pop(0)
        if name in found:
            continue
        parent, _, last = name.rpartition(".")
        if parent:
            above = found[parent]
            helper = _in_folder(name, above.folder, above.beside) if above and above.folder else None
        else:
            helper = _top_level(last, package, folder)
        found[name] = helper
        if helper:
            waiting += _imported_names(helper.source, name if helper.folder else parent)
    modules = [helper for _, helper in sorted(found.items()) if helper]
    with_source = [helper.name for helper in modules if helper.path.suffix == ".py"]
    # A mere folder named like an optional import, such as `data`, is no helper.
    return tuple(helper for helper in modules if any(f"{name}.".startswith(f"{helper.name}.") for name in with_source))


def source_in_use(name: str, path: Path) -> bytes:
    """A module's source as it was when we first saw it imported, since Python goes on running that after an edit."""
    if name not in sys.modules:
        return path.read_bytes()
    spec = getattr(sys.modules[name], "__spec__", None)  # a reload makes a new one
    if name not in _sources_at_import or _sources_at_import[name][0] is not spec:
        _sources_at_import[name] = spec, path.read_bytes()
    return _sources_at_import[name][1]


def imported_unseen() -> set[str]:
    """The imported modules whose source we have not read."""
    return set(sys.modules) - set(_sources_at_import)


def edited_since(time: float, modules: Iterable[str]) -> list[Path]:
    """The files of those of these modules that are plugins or helpers, and have changed since then."""
    names = [name for name in modules if name in _sources_at_import]
    paths = [Path(sys.modules[name].__file__ or "") for name in names]
    return [path for path in paths if path.is_file() and path.stat().st_mtime > time]


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    """`from a.b import c` gives a, a.b and a.b.c, any of which may be a module."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return  # reported when it is imported
    for node in nodes:
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            try:
                base = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # a plugin file is in no package, and its `.` is its folder
                base = node.module or ""
            names = [f"{base}.{alias.name}".removeprefix(".") for alias in node.names]
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _top_level(name: str, package: str, folder: Path | None) -> Helper | None:
    if is_library(name, None):
        return None
    try:
        spec = find_spec(name)
    except ValueError:  # a module that was made in memory
        spec = None
    places = [spec.origin] if spec and spec.origin else list((spec and spec.submodule_search_locations) or ())
    if places and is_library(name, places[0]) and name != package.partition(".")[0]:
        return None
    beside = _in_folder(name, folder, beside=True) if folder else None
    if beside and (beside.path.suffix == ".py" or not (spec and spec.origin)):
        return beside
    if not places:
        return None
    place = Path(places[0])
    return _in_folder(name, place.parents[1 if place.name == "__init__.py" else 0], beside=False)


def _in_folder(name: str, folder: Path, beside: bool) -> Helper | None:
    last = name.rpartition(".")[2]
    for path in (folder / last / "__init__.py", folder / f"{last}.py"):
        if path.is_file():
            return Helper(name, path, path.read_bytes() if beside else source_in_use(name, path), beside)
    return Helper(name, folder / last, b"", beside) if (folder / last).is_dir() else None


class PrivateImports:
    """Gives one plugin file the helpers beside it, from their sources, as submodules of its own.

    So they need not be on the worker's disk, an older copy that is already imported is never used, and two plugins
    may each have a `utils.py`.
    """

    def __init__(self, plugin: ModuleType, helpers: Sequence[Helper]) -> None:
        self._prefix = f"{plugin.__name__}."
        self._helpers = {self._prefix + helper.name: helper for helper in helpers}
        self._builtins = vars(builtins) | {"__import__": self._import}
        vars(plugin).update(__builtins__=self._builtins, __package__=plugin.__name__, __path__=[])
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._helpers:
            return None
        helper = self._helpers[name]
        spec = ModuleSpec(name, self, origin=str(helper.path))  # type: ignore[arg-type]
        spec.has_location = True
        spec.submodule_search_locations = [str(helper.folder)] if helper.folder else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave that to Python."""

    def exec_module(self, module: ModuleType) -> None:
        helper = self._helpers[module.__name__]
        vars(module)["__builtins__"] = self._builtins
        exec(compile(helper.source, helper.path, "exec"), vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = self._prefix + name.partition(".")[0]
        if level or top not in self._helpers:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(self._prefix + name, globals, locals, fromlist)
        return module if fromlist else sys.modules[top]
