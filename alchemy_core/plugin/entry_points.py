"""The entry points by which installed packages announce their plugins."""

import re
from functools import cache
from importlib.metadata import Distribution, EntryPoint, distributions

BUILT_IN = "alchemy-core"
"""The distribution of our own plugins."""

OUR_PACKAGES = ("alchemy_core", "alchemy_plugins", "alchemy_models", "alchemy_clients")
"""The packages of that distribution."""

COMMANDS_GROUP = "alchemy.commands"


def installed_plugins() -> list[EntryPoint]:
    """The modules that offer what a spec can name."""
    return _in_group("alchemy")


def installed_commands() -> list[EntryPoint]:
    """The modules that add commands. They are a group of their own, so that `--help` imports no others."""
    return _in_group(COMMANDS_GROUP)


def is_built_in(point: EntryPoint) -> bool:
    """Whether it is one of ours. Its package tells, since reading the name of a distribution is slow."""
    package = point.module.partition(".")[0]
    return package in OUR_PACKAGES


def _in_group(group: str) -> list[EntryPoint]:
    """Ours and then the others, each by name. Installers list them in different orders."""
    points = [point for point in _entry_points() if point.group == group]
    return sorted(points, key=lambda point: (not is_built_in(point), point.name, point.value))


@cache
def _entry_points() -> list[EntryPoint]:
    """The entry points of the packages that have any for us. Parsing those of all would slow every command."""
    found = [package for package in distributions() if "[alchemy" in (package.read_text("entry_points.txt") or "")]
    points: list[EntryPoint] = []
    for distribution in _without_shadowed(found):
        points += distribution.entry_points
    return points


def _without_shadowed(found: list[Distribution]) -> list[Distribution]:
    """Of those with one name, only the first on `sys.path`, which is the one that is imported."""
    if len(found) < 2:  # reading a name is slow
        return found
    by_name: dict[str, Distribution] = {}
    for distribution in found:
        name = re.sub(r"[-_.]+", "-", distribution.name).lower()
        by_name.setdefault(name, distribution)
    return list(by_name.values())
