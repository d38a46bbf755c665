"""Refusing a key that would have no effect.

A key is idle if no component of any split, stage or variant both ends up with its value and has a use for it. A value
that is null or the default asks for nothing, and so is never idle. Nor is a default that each split replaces.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from alchemy_core.errors import AlchemyError
from alchemy_core.records.chains.engine import dotted
from alchemy_core.records.refusals.key_uses import conditional_values, uses_top_level_seed, why_unused
from alchemy_core.spec import (
    DEFAULTS,
    SPLIT,
    Keys,
    Level,
    Places,
    Spec,
    SpecFaults,
    VariantGroup,
    leaves,
    levels_of,
    records_document,
    stage_specs,
)
from alchemy_core.utils.plain_data import as_text, is_within

_REPLACED = "each split or component has something else in its place; remove it"
_IDLE_AS_A_WHOLE = ("edits", "template")


class _Setting(NamedTuple):
    """A value, with its keys as seen from a split or a component."""

    keys: Keys
    value_as_json: str


class _Location(NamedTuple):
    """Where a setting stands in a spec."""

    places: Places
    keys: Keys
    """From the top of the spec."""


def _setting(keys: Keys, value: Any) -> _Setting:
    return _Setting(keys, json.dumps(as_text(value)))


_DEFAULT_SETTINGS = {_setting(keys, value) for keys, value in leaves(DEFAULTS)}


def refuse_idle_keys(group: VariantGroup) -> None:
    """Raise a SpecError that names every idle key, with its line."""
    locations = _requested_settings(group)
    search = _UseSearch(locations)
    search.look_in(group.variants)

    # A key that only the overrides have left without a use is no fault of the spec.
    if search.unused:
        with suppress(AlchemyError):  # without them, the spec may be wrong
            search.look_in(group.without_overrides())

    faults = SpecFaults(group.variants[0].source)
    for setting, location in locations.items():
        if setting not in search.unused:
            continue
        reason = search.reasons.get(setting)
        if _is_harmless_default(group, location, is_replaced=reason is None):
            continue

        keys = _keys_to_blame(setting, location) if reason else location.keys
        faults.places = location.places
        faults.add(keys, f"has no effect, since {reason or _REPLACED}")
    faults.raise_all()


def overrides_leave_keys_idle(group: VariantGroup) -> bool:
    """Whether the spec might be refused if its overrides were written into it."""
    search = _UseSearch(_requested_settings(group))
    search.look_in(group.variants)
    return bool(search.unused)


class _UseSearch:
    """A search through components for a use of each of some settings."""

    def __init__(self, settings: Iterable[_Setting]) -> None:
        self.unused = set(settings)
        self.reasons: dict[_Setting, str] = {}
        """Why the first component that has a setting makes no use of it."""

    def look_in(self, variants: Iterable[Spec]) -> None:
        """Look at all components of these variants and of their stages, and at their values outside the splits."""
        for variant in variants:
            if not self.unused:
                return

            staged_specs = [spec for _, spec in stage_specs(variant)]
            for spec in (variant, *staged_specs):
                for level in levels_of(spec):
                    self._look_at(level)
            for conditional in conditional_values(variant):
                self._note(_setting(conditional.keys, conditional.value), conditional.why_unused)

    def _look_at(self, level: Level) -> None:
        for keys, value in leaves(level.keys):
            self._look_at_key(level, keys, value)

        for name in level.split.rules.definitions:  # `T: {}` asks for one too, whatever a split adds to it
            self._look_at_key(level, ("definitions", name), {})

        if uses_top_level_seed(level):
            self.unused.discard(_setting(("seed",), level.spec.document["seed"]))

    def _look_at_key(self, level: Level, keys: Keys, value: Any) -> None:
        setting = _setting(keys, value)
        if setting in self.unused:  # finding a reason may be costly
            self._note(setting, why_unused(level, keys))

    def _note(self, setting: _Setting, reason: str | None) -> None:
        """Note a use of a setting, or the reason why it has none here."""
        if reason:
            self.reasons.setdefault(setting, reason)
        else:
            self.unused.discard(setting)


def _is_harmless_default(group: VariantGroup, location: _Location, *, is_replaced: bool) -> bool:
    """Whether an unused setting may stay.

    A file's top level may hold a value that each split replaces, and define transformations that no chain has.
    """
    first_key = location.keys[0]
    is_of_a_stage = first_key not in SPLIT and "sweep" in location.keys
    if first_key == "splits" or is_of_a_stage or location.places.locate(location.keys) == "--set":
        return False

    for variant in group.variants:
        if any(is_within(dotted(location.keys), swept) for swept in variant.varied):
            return False
    return is_replaced or first_key in ("transformations", "arguments")


def _keys_to_blame(setting: _Setting, location: _Location) -> Keys:
    """The keys that an error names: `edits` in place of each of `edits.mode` and `edits.p`, and `template` alike."""
    section = setting.keys[0]
    if section in _IDLE_AS_A_WHOLE and section in location.keys:
        keys_within_section = len(setting.keys) - 1
        return location.keys[: len(location.keys) - keys_within_section]
    return location.keys


def _requested_settings(group: VariantGroup) -> dict[_Setting, _Location]:
    """All that the variants and the sweeps of their stages ask for."""
    locations = {}
    for variant in group.variants:
        if _is_resolved(variant):
            continue
        for setting, keys in _written_settings(variant):
            locations[setting] = _Location(variant.source, keys)
        for conditional in conditional_values(variant):
            locations[_setting(conditional.keys, conditional.value)] = _Location(variant.source, conditional.keys)
        for setting, keys in _swept_settings(variant):
            locations[setting] = _Location(variant.source, keys)
    return locations


def _is_resolved(spec: Spec) -> bool:
    """Whether it is a spec as manifests and `run.json` have it, where each split has all that it would inherit."""
    resolved = records_document(spec.document)
    written = {key: spec.written.get(key) for key in resolved}
    return bool(as_text(resolved) == as_text(written))


def _written_settings(spec: Spec) -> Iterator[tuple[_Setting, Keys]]:
    """The settings of a spec that ask for something, each with its keys from the top."""
    for scope, mapping in _mappings(spec):
        for keys, value in leaves(mapping):
            setting = _setting(keys, value)
            is_seed_of_a_split = bool(scope) and keys == ("seed",)  # it is there for when a size is given
            if not (_is_empty(keys, value) or is_seed_of_a_split or setting in _DEFAULT_SETTINGS):
                yield setting, (*scope, *keys)


def _is_empty(keys: Keys, value: Any) -> bool:
    if value == {}:
        is_definition = keys[0] == "definitions" and len(keys) == 2
        return not is_definition
    return value in (None, "null", [])


def _swept_settings(spec: Spec) -> Iterator[tuple[_Setting, Keys]]:
    """The settings that the sweeps of stages give their splits, each with the keys of its sweep."""
    for stage, staged_spec in stage_specs(spec):
        split_name = spec.split(stage.split).name
        prefix = "" if split_name is None else f"splits.{split_name}."
        for (setting, keys), swept in product(_written_settings(staged_spec), stage.split_overrides):
            if is_within(dotted(keys), prefix + swept):
                yield setting, (*stage.origin, "sweep", swept)


def _mappings(spec: Spec) -> Iterator[tuple[Keys, Mapping[str, Any]]]:
    """The keys that are written at the top level, in each split and in each component, with the way there."""
    levels: dict[Keys, Mapping[str, Any]] = {(): spec.written}
    for name, written in spec.written.get("splits", {}).items():
        levels["splits", name] = written or {}

    for scope, level in levels.items():
        yield scope, {key: value for key, value in level.items() if key in SPLIT and key != "mix"}
        for number, component in enumerate(level.get("mix") or ()):
            yield (*scope, "mix", number), component
