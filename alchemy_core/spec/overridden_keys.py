"""A key that is set or swept must have an effect: it may not be overridden wherever it would apply."""

from collections.abc import Iterable, Mapping
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.spec.inheritance import rivals
from alchemy_core.spec.schemas.spec_schema import SPLIT
from alchemy_core.spec.settings.variants import Spec

_KEYS_OF_FILES = ("files", "size", "seed")
"""Those that decide which records a split of files has. The others give the rules by which these are read."""


def refuse_idle(spec: Spec, varied: Iterable[str], *, of_records: bool = False) -> None:
    """Raise a SpecError for the first of these dotted keys that has no effect.

    With `of_records`, the key of a split must change its records, and not only its rules.
    """
    for dotted in varied:
        keys = tuple(dotted.split("."))
        if reason := why_idle(spec, keys, of_records=of_records):
            raise SpecError(f"{spec.source.locate(keys)}: {dotted}: {reason}")


def why_idle(spec: Spec, keys: tuple[str, ...], *, of_records: bool) -> str | None:
    """Why setting this key changes no split. None if it changes one, or is no key of a split."""
    if keys[0] != "splits" or len(keys) <= 2:
        splits = spec.written.get("splits", {None: {}})
        return _why_idle_in(spec, splits, keys, of_records)

    name = keys[1]
    if name not in spec.splits:
        return f"has no effect, since a later value for splits has no {name}"
    return _why_idle_in(spec, {name: {}}, keys[2:], of_records)


def _why_idle_in(spec: Spec, splits: Mapping[str | None, Any], keys: tuple[str, ...], of_records: bool) -> str | None:
    """`splits` are those that might inherit the key, each with the keys that it sets for itself."""
    if keys[0] not in SPLIT or keys == ("seed",):  # the top-level seed also orders the parts
        return None
    only_files = all(spec.splits[name].files for name in splits)
    if of_records and only_files and keys[0] not in _KEYS_OF_FILES:
        return "has no effect on the records, since files are read as they are; sweep files or size"

    dotted = ".".join(keys)
    heirs = [name for name, own_keys in splits.items() if not _overrides(own_keys, keys)]
    if not heirs:
        first = next(iter(splits))
        return f"has no effect, since each split has its own; name one, as in splits.{first}.{dotted}"

    levels = spec.document.get("splits", {None: spec.document})
    components: list[Any] = []
    for name in heirs:
        components += levels[name].get("mix") or [{}]
    if all(_overrides(component, keys) for component in components):
        return f"has no effect, since each component of the mix has its own; name one, as in mix.0.{dotted}"
    return None


def _overrides(own_keys: Any, keys: tuple[str, ...]) -> bool:
    """Whether a split or a component replaces what it would inherit under these keys."""
    if not isinstance(own_keys, dict):
        return False
    for depth, key in enumerate(keys, 1):
        if key not in own_keys:
            return bool(rivals(keys[:depth]) & own_keys.keys())
        own_keys = own_keys[key]
        if not isinstance(own_keys, dict):
            return True
    return False
