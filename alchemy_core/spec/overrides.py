"""Overrides: dotted keys whose values replace a spec's, from `--set`, from Python or from a sweep."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Registry, StrPath
from alchemy_core.spec.inheritance import named_keys
from alchemy_core.spec.places import Keys, Places
from alchemy_core.spec.sections import Sections, sections_of
from alchemy_core.spec.spec_files import find_spec, read_spec
from alchemy_core.spec.yaml_text import parse
from alchemy_core.utils.plain_data import as_text
from alchemy_core.utils.wording import suggest

SpecLike: TypeAlias = StrPath | Mapping[str, Any]
"""A YAML file, the name of a shipped spec, or the same keys as a dict."""
Overrides: TypeAlias = Mapping[str, Any] | None
"""Dotted keys with the values that replace the spec's."""

_CHAIN_IN_BRACKETS = r"(\s*\[[^\[\],]+\]){2,}\s*"


def parse_overrides(settings: Sequence[str]) -> dict[str, Any]:
    """Read the `KEY=VALUE` of each `--set`."""
    overrides = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not (key and equals):
            raise SpecError(f"--set {setting}: write KEY=VALUE, as in elements.length=5")

        if re.fullmatch(_CHAIN_IN_BRACKETS, text):  # a shell has removed the quotes that YAML wants around [F1] [F2]
            overrides[key.strip()] = text
        else:
            overrides[key.strip()] = parse(text, Places(f"--set {key}"))
    return overrides


class WrittenSpec:
    """A spec before it is checked: its keys, with text for each scalar, and where each was written."""

    def __init__(self, name: str, document: dict[str, Any], places: Places, sections: Sections) -> None:
        self.name = name
        self.document = document
        self.places = places
        self.sections = sections

    @classmethod
    def read(cls, spec: SpecLike | None, sections: Sections) -> "WrittenSpec":
        """Open a file or take a dict. None gives a spec without keys, for overrides to fill."""
        if spec is None:
            return cls("spec", {}, Places("the options"), sections)
        if isinstance(spec, Mapping):
            return cls("spec", as_text(spec), Places("the spec"), sections)

        path = find_spec(spec)
        document, places = read_spec(path)
        return cls(path.stem, document, places, sections)

    def copy(self) -> "WrittenSpec":
        return WrittenSpec(self.name, copy.deepcopy(self.document), self.places.copy(), self.sections)

    def override(self, dotted: str, value: Any) -> None:
        """Apply a user's override. That of a swept key picks its value, or the value of that name."""
        text = as_text(value)
        sweep = self.document.get("sweep")
        if isinstance(sweep, dict):
            named = sweep.get(dotted)
            if isinstance(named, dict) and isinstance(text, str) and text in named:
                sweep[dotted] = {text: named[text]}
                return
            self._stop_sweeping(dotted)
        self.set(dotted, text, "--set")

    def set(self, dotted: str, value: Any, place: str) -> None:
        """Give a dotted key a value, such as `splits.test.size` or `mix.0.weight`. Its faults are blamed on `place`."""
        self._refuse_unknown_split(dotted, place)
        keys = self._assign(dotted.split("."), as_text(value), place)

        places = self.places.places
        outdated = [written for written in places if written[: len(keys)] == keys]
        for written in outdated:
            del places[written]
        for end in range(1, len(keys) + 1):
            places.setdefault(keys[:end], place)

    def listed_swept_keys(self, key: str) -> list[str]:
        """The names under a key that lists keys of the sweep. One name may stand in place of a list."""
        given = self.document.get(key)
        if isinstance(given, list):
            return [name for name in given if isinstance(name, str)]
        if isinstance(given, str) and given.lower() not in ("", "~", "null"):
            return [given]
        return []

    def _stop_sweeping(self, dotted: str) -> None:
        """Take a key and its rivals out of the sweep, and out of the lists of swept keys."""
        *parents, last = dotted.split(".")
        names = {last} | self.sections.rivals((*parents, last))
        dropped = {".".join([*parents, name]) for name in names}
        dropped &= self.document["sweep"].keys()
        for swept in dropped:
            del self.document["sweep"][swept]

        for key in self.sections.lists_of_swept_keys:
            listed = self.listed_swept_keys(key)
            if dropped.intersection(listed):
                self.document[key] = [name for name in listed if name not in dropped]

    def _refuse_unknown_split(self, dotted: str, place: str) -> None:
        """A whole split may be added, but a key within one that does not exist is surely a slip."""
        names = dotted.split(".")
        known = self.document.get("splits")
        if names[0] != "splits" or len(names) < 3 or not isinstance(known, dict):
            return
        if names[1] not in known:
            raise SpecError(f'{place}: {dotted}: unknown split "{names[1]}"; {suggest(names[1], known)}')

    def _assign(self, names: Sequence[str], value: Any, place: str) -> Keys:
        """Put a value into the document, and drop the rivals on its way. Returns its keys, with numbers for lists."""
        keys: Keys = ()
        container: Any = self.document
        for name in names:
            if keys:
                container = _container_at(container, keys)

            if isinstance(container, list):
                keys = (*keys, _list_index(container, name, keys, place))
            else:
                keys = (*keys, name)
                for rival in self.sections.rivals(keys):
                    container.pop(rival, None)
        container[keys[-1]] = value
        return keys


def overridden(spec: SpecLike | None, overrides: Mapping[str, Any], registry: Registry) -> WrittenSpec:
    """A spec with a user's overrides in it, unchecked and with its sweep."""
    written = WrittenSpec.read(spec, sections_of(registry))
    for dotted, value in overrides.items():
        written.override(dotted, value)
    return written


def _container_at(parent: Any, keys: Keys) -> Any:
    """The mapping or list under the last of these keys. Where there is none, a mapping is put there."""
    key: Any = keys[-1]
    value = parent[key] if isinstance(parent, list) else parent.get(key)
    if not isinstance(value, dict | list):
        has_short_form = key == "task" or keys[-2:] == ("elements", "source")
        parent[key] = named_keys(value) if has_short_form else {}
    return parent[key]


def _list_index(items: list[Any], name: str, keys: Keys, place: str) -> int:
    if not name.isdecimal() or int(name) >= len(items):
        dotted = ".".join(map(str, keys))
        raise SpecError(f"{place}: {dotted} is a list; number its {len(items)} from 0")
    return int(name)
