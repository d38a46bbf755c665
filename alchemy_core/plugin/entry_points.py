"""The entry points by which installed packages announce their plugins."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points

BUILT_IN = "alchemy-core"
"""The distribution of our own plugins."""


def installed_plugins() -> list[EntryPoint]:
    """The modules that offer what a spec can name."""
    return list(_all_entry_points().select(group="alchemy"))


def installed_commands() -> list[EntryPoint]:
    """The modules that add commands. They are a group of their own, so that `--help` imports no others."""
    return list(_all_entry_points().select(group="alchemy.commands"))


def is_built_in(point: EntryPoint) -> bool:
    return point.dist is not None and point.dist.name == BUILT_IN


@cache
def _all_entry_points() -> EntryPoints:
    """Reading them opens a file of every installed package, so it is done once."""
    return entry_points()  # type: ignore[return-value, unused-ignore]
