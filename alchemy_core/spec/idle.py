"""A key that is set or swept must have an effect: it may not be overridden wherever it would apply."""

from collections.abc import Iterable
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.spec.inherit import has_rivals, rivals
from alchemy_core.spec.model import Spec
from alchemy_core.spec.schema import SPLIT
from alchemy_core.spec.source import Keys

_KEYS_OF_FILES = ("files", "size", "seed")
"""Those that decide which records a split of files has. The others give the rules by which these are read."""


def refuse_idle(spec: Spec, varied: Iterable[str], *, of_records: bool = False) -> None:
    """`varied` are dotted keys. With `of_records`, those of a split must change its records, and not only its rules."""
    for dotted in varied:
        keys = tuple(dotted.split("."))
        if reason := why_idle(spec, keys, of_records=of_records):
            raise SpecError(f"{spec.source.locate(keys)}: {dotted}: {reason}")


def why_idle(spec: Spec, keys: tuple[str, ...], *, of_records: bool) -> str | None:
    """None for a key that reaches some stage or record."""
    if keys[0] == "training":
        stages = [stage | dict.fromkeys(stage.get("sweep", ())) for stage in spec.document.get("stages", ())]
        is_hidden = stages and all(_hides(stage, keys[1:]) for stage in stages)
        return _overridden("stage", "stages.0", keys[1:]) if is_hidden else None

    splits = spec.written.get("splits", {None: {}})
    if keys[0] == "splits" and len(keys) > 2:
        if keys[1] not in spec.splits:
            return f"has no effect, since a later value for splits has no {keys[1]}"
        splits = {keys[1]: {}}
        keys = keys[2:]
    if keys[0] not in SPLIT or keys == ("seed",):  # the top-level seed also orders the parts
        return None
    if of_records and keys[0] not in _KEYS_OF_FILES and all(spec.splits[name].files for name in splits):
        return "has no effect on the records, since files are read as they are; sweep files or size"
    heirs = [name for name, given in splits.items() if not _hides(given, keys)]
    if not heirs:
        return _overridden("split", f"splits.{next(iter(splits))}", keys)
    levels = spec.document.get("splits", {None: spec.document})
    if all(_hides(component, keys) for name in heirs for component in levels[name].get("mix") or [{}]):
        return _overridden("component of the mix", "mix.0", keys)
    return None


def _overridden(kind: str, first: str, keys: tuple[str, ...]) -> str:
    return f"has no effect, since each {kind} has its own; name one, as in {first}.{'.'.join(keys)}"


def _hides(level: Any, keys: Keys, parents: Keys = ()) -> bool:
    """Whether a split, a component or a stage replaces what it would inherit under these keys."""
    if not isinstance(level, dict) or not keys:
        return False
    first = str(keys[0])
    if first not in level:
        return has_rivals(parents) and bool(rivals(first) & level.keys())
    return not isinstance(level[first], dict) or _hides(level[first], keys[1:], (*parents, first))
