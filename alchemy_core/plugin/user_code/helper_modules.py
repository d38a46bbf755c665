"""The helper modules of a plugin: the author's other files, which its `import` statements reach."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path

from alchemy_core.plugin.entry_points import OUR_PACKAGES
from alchemy_core.plugin.user_code.imported_sources import source_in_use


@dataclass(frozen=True)
class Helper:
    """A module that a plugin imports. A package without `__init__.py` has its folder as `path`, and no source."""

    name: str
    path: Path
    source: bytes = field(repr=False)
    beside: bool
    """Whether it lies beside a plugin file. The others are found on `sys.path`."""

    @property
    def has_file(self) -> bool:
        return self.path.suffix == ".py"

    @property
    def folder(self) -> Path | None:
        """Where its submodules are, if it is a package."""
        if self.path.name == "__init__.py":
            return self.path.parent
        return None if self.has_file else self.path

    @property
    def package(self) -> str:
        """The package in which its relative imports start."""
        return self.name if self.folder else self.name.rpartition(".")[0]


def source_digest(source: bytes, helpers: Iterable[Helper]) -> str:
    """A hash of a module and its helpers. It is the same wherever the files lie, and whatever their line ends."""
    lines = source.splitlines()
    for helper in sorted(helpers, key=lambda helper: helper.name):
        lines.append(b"\0" + helper.name.encode())
        lines += helper.source.splitlines()
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:16]


def module_digest(module: object) -> str | None:
    """The `source_digest` of an imported module, if it has a file."""
    path = Path(getattr(module, "__file__", None) or "")
    if not path.is_file():
        return None

    name = vars(module)["__name__"]
    source = source_in_use(name, path)
    helpers = find_helpers(source, package=vars(module)["__package__"])
    return source_digest(source, [helper for helper in helpers if helper.name != name])


def is_library(name: str, path: str | Path | None = None) -> bool:
    """Whether a module is Python's, Alchemy's or an installed copy. Nobody edits those in place."""
    top_package = name.partition(".")[0]
    if top_package in sys.stdlib_module_names or top_package in OUR_PACKAGES:
        return True
    folders = Path(path or "").parts
    return "site-packages" in folders or "dist-packages" in folders


def find_helpers(
    source: bytes, package: str = "", folder: Path | None = None, ignored: Iterable[str] = ()
) -> tuple[Helper, ...]:
    """The helpers of a module in `package`, or of a plugin file in `folder`, with their own helpers, sorted by name."""
    helpers: dict[str, Helper] = {}
    tried = set(ignored)
    waiting = list(_imported_names(source, package))
    while waiting:
        name = waiting.pop(0)
        if name in tried:
            continue
        tried.add(name)

        parent_name = name.rpartition(".")[0]
        helper = _find_submodule(name, helpers.get(parent_name)) if parent_name else _find_top(name, package, folder)
        if helper:
            helpers[name] = helper
            waiting += _imported_names(helper.source, helper.package)

    return tuple(helpers[name] for name in sorted(helpers) if _holds_code(name, helpers.values()))


def _holds_code(name: str, helpers: Iterable[Helper]) -> bool:
    """Whether a module or a submodule of it has a file. A mere folder may be named like an optional import."""
    return any(helper.has_file and f"{helper.name}.".startswith(f"{name}.") for helper in helpers)


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    """Every name that may be an imported module, after its packages. `from a.b import c` gives a, a.b and a.b.c."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # it is reported when the module is imported

    for node in ast.walk(tree):
        for name in _names_in_statement(node, package):
            parts = name.split(".")
            for count in range(1, len(parts) + 1):
                yield ".".join(parts[:count])


def _names_in_statement(node: ast.AST, package: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []

    module = node.module or ""
    if package:
        with_dots = "." * node.level + module
        try:
            module = resolve_name(with_dots, package)
        except ImportError:
            return []  # it is reported when the module is imported
    # A plugin file is in no package, and its `.` is its folder.
    return [f"{module}.{alias.name}" if module else alias.name for alias in node.names]


def _find_submodule(name: str, parent: Helper | None) -> Helper | None:
    if parent is None or parent.folder is None:
        return None
    return _find_in_folder(name, parent.folder, beside=parent.beside)


def _find_top(name: str, package: str, folder: Path | None) -> Helper | None:
    """Find a top-level module, beside the plugin file or else on `sys.path`. A library is never hidden."""
    if is_library(name):
        return None
    spec = _find_on_path(name)
    location = _location(spec)
    is_plugins_package = name == package.partition(".")[0]
    if location and is_library(name, location) and not is_plugins_package:
        return None

    beside = _find_in_folder(name, folder, beside=True) if folder else None
    has_file_on_path = spec is not None and spec.origin is not None
    if beside and (beside.has_file or not has_file_on_path):  # as in Python, a file wins over a mere folder
        return beside

    if location is None:
        return None
    if location.name == "__init__.py":
        location = location.parent
    return _find_in_folder(name, location.parent, beside=False)


def _find_on_path(name: str) -> ModuleSpec | None:
    try:
        return find_spec(name)
    except ValueError:  # a module that was made in memory
        return None


def _location(spec: ModuleSpec | None) -> Path | None:
    """A module's file, or the folder of a package without `__init__.py`."""
    if spec is None:
        return None
    if spec.origin:
        return Path(spec.origin)
    folders = list(spec.submodule_search_locations or ())
    return Path(folders[0]) if folders else None


def _find_in_folder(name: str, folder: Path, *, beside: bool) -> Helper | None:
    stem = name.rpartition(".")[2]
    for path in (folder / stem / "__init__.py", folder / f"{stem}.py"):
        if path.is_file():
            source = path.read_bytes() if beside else source_in_use(name, path)
            return Helper(name, path, source, beside)
    if (folder / stem).is_dir():
        return Helper(name, folder / stem, b"", beside)
    return None
