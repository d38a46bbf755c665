"""The entry points by which installed packages announce their plugins."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points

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
    points = _all_entry_points().select(group=group)
    return sorted(points, key=lambda point: (not is_built_in(point), point.name, point.value))


@cache
def _all_entry_points() -> EntryPoints:
    """Reading them opens a file of every installed package, so it is done once."""
    return entry_points()  # type: ignore[return-value, unused-ignore]
