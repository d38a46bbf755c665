"""A key that is set or swept for training must have an effect: some stage or record must end up with it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.spec import Spec, refuse_idle

_LENGTHS = {"steps", "epochs"}


def refuse_overridden(spec: Spec, varied: Iterable[str], *, of_records: bool = False) -> None:
    """Raise a SpecError for the first of these dotted keys that every stage, or every split, sets for itself.

    With `of_records`, the key of a split must change its records, and not only its rules.
    """
    stages = spec.document.get("stages")
    for dotted in varied:
        refuse_idle(spec, [dotted], of_records=of_records)

        first, *inner = dotted.split(".")
        if first != "training" or not inner or not stages:
            continue
        if all(_overrides(stage, inner) for stage in stages):
            reason = f"has no effect, since each stage has its own; name one, as in stages.0.{'.'.join(inner)}"
            raise SpecError(f"{spec.source.locate((first, *inner))}: {dotted}: {reason}")


def _overrides(stage: Mapping[str, Any], keys: Sequence[str]) -> bool:
    """Whether an entry of `stages` replaces what it would inherit from `training` under these keys."""
    own_keys: Any = {**stage, **dict.fromkeys(stage.get("sweep", ()))}
    if keys[0] in _LENGTHS:
        return bool(_LENGTHS & own_keys.keys())

    for key in keys:
        if key not in own_keys:
            return False
        own_keys = own_keys[key]
        if not isinstance(own_keys, dict):
            return True
    return False
