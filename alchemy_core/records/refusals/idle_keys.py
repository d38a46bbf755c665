"""Refusing a key that would have no effect.

A key is idle if no component of any split, stage or variant both ends up with its value and has a use for it. A value
that is null or the default asks for nothing, and so is never idle. Nor is a default that each split replaces.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple

from alchemy_core.errors import AlchemyError
from alchemy_core.records.refusals.key_uses import conditional_values, uses_top_level_seed, why_unused
from alchemy_core.spec import (
    DEFAULTS,
    SPLIT,
    Family,
    Keys,
    Level,
    Places,
    Spec,
    SpecFaults,
    as_text,
    is_within,
    leaves,
    levels_of,
    records_document,
    stage_specs,
)

_REPLACED = "each split or component has something else in its place; remove it"
_IDLE_AS_A_WHOLE = ("edits", "template")


class _Setting(NamedTuple):
    """A value, with its keys as seen from a split or a component."""

    keys: Keys
    text: str

    @classmethod
    def of(cls, keys: Keys, value: Any) -> "_Setting":
        return cls(keys, json.dumps(as_text(value)))


class _Written(NamedTuple):
    """Where a setting stands."""

    places: Places
    keys: Keys


_USUAL = {_Setting.of(*leaf) for leaf in leaves(DEFAULTS)}


def refuse_idle_keys(family: Family) -> None:
    """Raise a SpecError that names every idle key, with its line."""
    asked = _asked(family)
    search = _Search(set(asked))
    search.look_in(family.variants)
    if search.unused:
        with suppress(AlchemyError):  # the overrides may have mended it
            search.look_in(family.without_overrides())
    faults = SpecFaults(family.variants[0].source)
    for setting, written in asked.items():
        if setting not in search.unused or _is_a_default(family, written, setting not in search.reasons):
            continue
        keys = written.keys
        if setting in search.reasons and setting.keys[0] in _IDLE_AS_A_WHOLE and setting.keys[0] in keys:
            keys = keys[: len(keys) - len(setting.keys) + 1]
        faults.places = written.places
        faults.add(keys, f"has no effect, since {search.reasons.get(setting, _REPLACED)}")
    faults.raise_all()


def _is_a_default(family: Family, written: _Written, is_replaced: bool) -> bool:
    """A file's top level may hold a value that each split replaces, and define transformations that no chain has."""
    dotted = ".".join(map(str, written.keys))
    is_swept = any(is_within(dotted, key) for variant in family.variants for key in variant.varied)
    is_of_a_stage = written.keys[0] not in SPLIT and "sweep" in written.keys
    if written.keys[0] == "splits" or is_of_a_stage or is_swept or written.places.locate(written.keys) == "--set":
        return False
    return is_replaced or written.keys[0] in ("transformations", "arguments")


def overrides_leave_keys_idle(family: Family) -> bool:
    """Whether the spec might be refused if its overrides were written into it."""
    search = _Search(set(_asked(family)))
    search.look_in(family.variants)
    return bool(search.unused)


def _asked(family: Family) -> dict[_Setting, _Written]:
    return dict(chain.from_iterable(_settings(variant) for variant in family.variants if not _is_resolved(variant)))


def _is_resolved(spec: Spec) -> bool:
    """Whether it is a spec as manifests and `run.json` have it, where each split has all that it would inherit."""
    of_records = records_document(spec.document)
    return bool(as_text(of_records) == as_text({key: spec.written.get(key) for key in of_records}))


def _settings(spec: Spec) -> Iterator[tuple[_Setting, _Written]]:
    """All that a variant and the sweeps of its stages ask for."""
    for setting, keys in _given(spec):
        yield setting, _Written(spec.source, keys)
    for conditional in conditional_values(spec):
        yield _Setting.of(conditional.keys, conditional.value), _Written(spec.source, conditional.keys)
    for stage, changed in stage_specs(spec):
        name = spec.split(stage.split).name
        scope = "" if name is None else f"splits.{name}."
        for (setting, keys), swept in product(_given(changed), stage.split_overrides):
            if is_within(".".join(map(str, keys)), scope + swept):
                yield setting, _Written(spec.source, (*stage.origin, "sweep", swept))


def _given(spec: Spec) -> Iterator[tuple[_Setting, Keys]]:
    for scope, given in _mappings(spec):
        for keys, value in leaves(given):
            setting = _Setting.of(keys, value)
            is_definition = keys[0] == "definitions" and len(keys) == 2
            is_empty = value in (None, "null", []) or (value == {} and not is_definition)
            is_a_splits_seed = bool(scope) and keys == ("seed",)  # it is there for when a size is given
            if not (is_empty or is_a_splits_seed) and setting not in _USUAL:
                yield setting, (*scope, *keys)


def _mappings(spec: Spec) -> Iterator[tuple[Keys, Mapping[str, Any]]]:
    """The top level, each split and each component, with the keys that lead there."""
    levels: dict[Keys, Mapping[str, Any]] = {(): spec.written}
    levels |= {("splits", name): given or {} for name, given in spec.written.get("splits", {}).items()}
    for scope, level in levels.items():
        yield scope, {key: value for key, value in level.items() if key in SPLIT and key != "mix"}
        for number, component in enumerate(level.get("mix") or ()):
            yield (*scope, "mix", number), component


@dataclass
class _Search:
    """A search for a use of each setting."""

    unused: set[_Setting]
    reasons: dict[_Setting, str] = field(default_factory=dict)
    """Why the first component that has a setting makes no use of it."""

    def look_in(self, variants: Iterable[Spec]) -> None:
        for variant in variants:
            if not self.unused:
                return
            for spec in (variant, *(changed for _, changed in stage_specs(variant))):
                for level in levels_of(spec):
                    self._look_at(level)
            for keys, value, reason in conditional_values(variant):
                self._note(keys, value, partial(str, reason or ""))

    def _look_at(self, level: Level) -> None:
        for keys, value in leaves(level.keys):
            self._note(keys, value, partial(why_unused, level, keys))
        for name in level.split.rules.definitions:  # `T: {}` asks for one too, whatever a split adds to it
            self._note(("definitions", name), {}, partial(why_unused, level, ("definitions", name)))
        if uses_top_level_seed(level):
            self.unused.discard(_Setting.of(("seed",), level.spec.document["seed"]))

    def _note(self, keys: Keys, value: Any, why: Callable[[], str | None]) -> None:
        setting = _Setting.of(keys, value)
        if setting not in self.unused:
            return
        if reason := why():
            self.reasons.setdefault(setting, reason)
        else:
            self.unused.remove(setting)
