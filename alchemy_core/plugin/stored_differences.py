"""How the plugins that made a manifest's records differ from those that a spec gets today."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from alchemy_core.plugin.decorators.base import Plugin
from alchemy_core.plugin.decorators.primitive import Primitive
from alchemy_core.plugin.decorators.template import Template
from alchemy_core.plugin.entry_points import BUILT_IN

ManifestPlugins: TypeAlias = Mapping[str, Mapping[str, Any]]
"""The key `plugins` of a manifest: the fields of each plugin's origin, by its title."""


class StoredDifferences(NamedTuple):
    """What a registry does differently, so that stored records come out the same again. Each field holds titles."""

    built_ins: frozenset[str] = frozenset()
    """These are built-ins, though a user's plugin has the same title."""
    first_lines: frozenset[str] = frozenset()
    """Prompts describe these primitives by the first line of their docstring, or else by their name."""
    single_lines: frozenset[str] = frozenset()
    """The line breaks of these templates, if they write any, became spaces."""


def find_differences(
    stored: ManifestPlugins, users_plugins: Iterable[Plugin], replaced_built_ins: Iterable[Plugin]
) -> StoredDifferences:
    """The differences for one manifest. `replaced_built_ins` are those whose names users' plugins have taken."""
    of_built_ins = {title for title, entry in stored.items() if entry["plugin"] == BUILT_IN}
    built_ins = {plugin.title for plugin in replaced_built_ins if plugin.title in of_built_ins}

    first_lines = set()
    single_lines = set()
    for plugin in users_plugins:
        if plugin.title not in stored or plugin.title in of_built_ins:
            continue
        if isinstance(plugin, Primitive) and stored[plugin.title].get("docstring") != "whole":
            first_lines.add(plugin.title)
        if isinstance(plugin, Template) and not plugin.allows_lines:
            single_lines.add(plugin.title)
    return StoredDifferences(frozenset(built_ins), frozenset(first_lines), frozenset(single_lines))
