"""Opening the records that a model is asked about. A key that is set must change what it is asked, or how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files import Source, is_spec, open_source
from alchemy_core.spec import SPLIT, Loader, Spec, SpecLike, Sweep, overridden, why_idle

_PICKING_FROM_FILES = ("size", "seed")
_MAKING_RECORDS = ("chain", "chains", "mix", "noise")
_INSTEAD = {
    "decoding": "Give it to the tool that asks the model",
    "interventions": "Use `predict --intervene`",
    "metrics": "Give it to `score`",
    "baselines": "Give it to `score`",
}


@dataclass(frozen=True)
class Use:
    """What a command takes from a spec, beside the records of one split."""

    command: str
    decoding: bool = False
    training_split: bool = False
    rules: bool = False
    """Whether it explains or judges records, so that the rules of record files matter too."""


def open_for(
    use: Use, named: Sequence[SpecLike], loader: Loader, *, split: str | None = None, spec: SpecLike | None = None
) -> Source:
    """As `open_source`, but an override without effect is refused, and a sweep without effect needs no pick."""
    if spec is not None and is_spec(named):
        raise AlchemyError(f"--spec gives the rules of record files, and {named[0]} is a spec itself; drop --spec")
    _refuse(use, {key: _why_unread(use, loader, key) for key in loader.overrides})

    swept: Mapping[str, Sequence[Any]] = {}
    picks = {}
    if is_spec(named):
        unpicked = loader.variants(named[0], need_chains=False)[0].swept
        swept = _sweep_of(named[0], loader.replacing({}))
        values = _sweep_of(named[0], loader)
        picks = {key: values[key][0] for key in unpicked if _why_unread(use, loader, key)}
    source = open_source(named, loader.replacing(picks | loader.overrides), split=split, spec=spec)
    # A swept key must be set to pick a variant, even where it changes only another split.
    _refuse(use, {key: _why_unused(use, source, key) for key in loader.overrides if key not in swept})
    return source


def _refuse(use: Use, reasons: dict[str, str | None]) -> None:
    faults = [f"--set {key}: has no effect on {use.command}. {why}" for key, why in reasons.items() if why]
    if faults:
        raise SpecError("\n".join(faults))


def _sweep_of(spec: SpecLike, loader: Loader) -> Mapping[str, Sequence[Any]]:
    """The values of each key that is still swept after the overrides."""
    sweep = overridden(spec, loader.overrides, loader.registry).document.get("sweep")
    return Sweep.of(sweep).values if isinstance(sweep, dict) else {}


def _why_unread(use: Use, loader: Loader, key: str) -> str | None:
    """For the keys that describe no records. A misspelt key is left to the loader, which suggests the right one."""
    first = key.partition(".")[0]
    if section := loader.sections.owners.get(first):
        return section.advice(key, uses_training_split=use.training_split)
    if first == "decoding" and use.decoding:
        return None
    return _INSTEAD.get(first)


def _why_unused(use: Use, source: Source, key: str) -> str | None:
    """For the keys of splits."""
    keys = tuple(key.split("."))
    used = _used_splits(use, source)
    if keys[0] == "splits" and len(keys) > 1 and source.split:
        if keys[1] not in used:
            return f"It changes another split than {source.name}; drop it, or choose that one with --split"
        if keys[1] != source.split.name:
            return None
    inner = keys[2:] if keys[0] == "splits" else keys
    if not inner or inner[0] not in SPLIT:
        return None
    if source.files and len(used) == 1 and not _reaches_files(use, source, inner[0]):
        return "Record files are taken as they are; to change the records, name their spec"
    if source.split and source.split.name is not None:
        written = source.spec.written
        only_used = {name: given for name, given in written["splits"].items() if name in used}
        if why_idle(replace(source.spec, written={**written, "splits": only_used}), keys, of_records=False):
            return f"The split {source.name} has its own; set splits.{source.name}.{key}"
    return None


def _reaches_files(use: Use, source: Source, key: str) -> bool:
    if key == "files":
        return source.split is not None
    return key in _PICKING_FROM_FILES or (use.rules and key not in _MAKING_RECORDS)


def _used_splits(use: Use, source: Source) -> list[str | None]:
    """The source's, that of the examples, and those on which `unlike` makes their chains depend."""
    if source.split is None:
        return [None]
    spec = source.spec
    used = [source.split.name]
    if use.training_split:
        used.append(spec.training_split)
    for name in used:  # which grows on the way
        used.extend(other for other in _unlike(spec, name) if other not in used)
    return used


def _unlike(spec: Spec, name: str | None) -> list[str]:
    level = spec.document.get("splits", {}).get(name, {})
    pools = [part.get("chains") for part in (level, *(level.get("mix") or ()))]
    return [pool["unlike"] for pool in pools if isinstance(pool, dict) and pool.get("unlike")]
