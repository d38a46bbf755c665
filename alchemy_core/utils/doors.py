"""A door is a package's `__init__.py`. It lists the names that other folders may use, under `if TYPE_CHECKING:`.

Each name is imported when it is first used, so that a command loads only the modules that it needs.
"""

import ast
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType


def open_door(package_name: str) -> None:
    """Make the names that a package lists available as its attributes."""
    package = sys.modules[package_name]
    homes = listed_names(package)

    def get_attribute(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        value = getattr(import_module(homes[name]), name)
        setattr(package, name, value)
        return value

    def list_attributes() -> list[str]:
        return sorted({*vars(package), *homes})

    vars(package).update(__getattr__=get_attribute, __dir__=list_attributes)


def listed_names(package: ModuleType) -> dict[str, str]:
    """Each name in a package's door, with the module that it comes from."""
    source = Path(str(package.__file__)).read_bytes()
    listing = next(statement for statement in ast.parse(source).body if isinstance(statement, ast.If))
    homes = {}
    for statement in listing.body:
        if isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                homes[alias.name] = str(statement.module)
    return homes
