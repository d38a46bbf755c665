"""Opening the records that a model is asked about. A key that is set must change what it is asked, or how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files import Source, is_spec, open_source
from alchemy_core.spec import SPLIT, Loader, Spec, SpecLike, Sweep, overridden, why_idle

_KEYS_THAT_SAMPLE_FILES = ("size", "seed")
_KEYS_THAT_MAKE_RECORDS = ("chain", "chains", "mix", "noise")
_ADVICE = {
    "decoding": "Give it to the tool that asks the model",
    "interventions": "Use `predict --intervene`",
    "filler_tokens": "Use `predict --intervene filler --filler-tokens`",
    "metrics": "Give it to `score`",
    "baselines": "Give it to `score`",
}


@dataclass(frozen=True)
class SpecUse:
    """What a command takes from a spec, beside the records of one split."""

    command: str
    decoding: bool = False
    training_split: bool = False
    rules: bool = False
    """Whether it explains or judges records, so that the rules of record files matter too."""


def open_for_command(
    use: SpecUse, named: Sequence[SpecLike], loader: Loader, *, split: str | None = None, spec: SpecLike | None = None
) -> Source:
    """Open a spec's split or record files, and refuse an override that would have no effect on the command.

    The user need not pick a value for a swept key that has none.
    """
    names_a_spec = is_spec(named)
    if spec is not None and names_a_spec:
        raise AlchemyError(f"--spec gives the rules of record files, and {named[0]} is a spec itself; drop --spec")
    _refuse(use, {key: _advice_on_setting(use, loader, key) for key in loader.overrides})

    picks = _picks_without_effect(use, named[0], loader) if names_a_spec else {}
    swept = _swept_values(named[0], loader.replacing({})) if names_a_spec else {}
    source = open_source(named, loader.replacing(picks | loader.overrides), split=split, spec=spec)

    # A swept key must be set to pick a variant, even where it changes only another split.
    not_swept = [key for key in loader.overrides if key not in swept]
    _refuse(use, {key: _advice_on_split_key(use, source, key) for key in not_swept})
    return source


def _refuse(use: SpecUse, advice_by_key: dict[str, str | None]) -> None:
    """Refuse all keys that have advice."""
    faults = [
        f"--set {key}: has no effect on {use.command}. {advice}" for key, advice in advice_by_key.items() if advice
    ]
    if faults:
        raise SpecError("\n".join(faults))


def _picks_without_effect(use: SpecUse, spec: SpecLike, loader: Loader) -> dict[str, Any]:
    """The first value of each swept key that the user has not set, and that the command does not read."""
    unpicked = loader.variants(spec, need_chains=False)[0].swept
    values = _swept_values(spec, loader)
    return {key: values[key][0] for key in unpicked if _advice_on_setting(use, loader, key)}


def _swept_values(spec: SpecLike, loader: Loader) -> Mapping[str, Sequence[Any]]:
    """The values of each key that is still swept after the overrides."""
    sweep = overridden(spec, loader.overrides, loader.registry).document.get("sweep")
    return Sweep.read(sweep).values if isinstance(sweep, dict) else {}


def _advice_on_setting(use: SpecUse, loader: Loader, key: str) -> str | None:
    """What to do instead, for a key that describes no records and that the command does not read.

    A misspelt key is left to the loader, which suggests the right one.
    """
    top_key = key.partition(".")[0]
    section = loader.sections.owners.get(top_key)
    if section:
        return section.advice(key, uses_training_split=use.training_split)
    if top_key == "decoding" and use.decoding:
        return None
    return _ADVICE.get(top_key)


def _advice_on_split_key(use: SpecUse, source: Source, key: str) -> str | None:
    """What to do instead, for a key that describes records but does not change these."""
    path = tuple(key.split("."))
    used = _used_splits(use, source)
    if path[0] == "splits" and len(path) > 1 and source.split:
        if path[1] not in used:
            return f"It changes another split than {source.name}; drop it, or choose that one with --split"
        if path[1] != source.split.name:
            return None

    within_split = path[2:] if path[0] == "splits" else path
    if not within_split or within_split[0] not in SPLIT:
        return None
    if source.files and len(used) == 1 and not _affects_files(use, source, within_split[0]):
        return "Record files are taken as they are; to change the records, name their spec"
    if _is_replaced_in_splits(source, used, path):
        return f"The split {source.name} has its own; set splits.{source.name}.{key}"
    return None


def _affects_files(use: SpecUse, source: Source, key: str) -> bool:
    """Whether a key of a split has any effect where the records come from files."""
    if key == "files":
        return source.split is not None
    if key in _KEYS_THAT_SAMPLE_FILES:
        return True
    return use.rules and key not in _KEYS_THAT_MAKE_RECORDS


def _is_replaced_in_splits(source: Source, used: list[str | None], path: tuple[str, ...]) -> bool:
    """Whether each of the splits in use has its own value for this key."""
    if source.split is None or source.split.name is None:
        return False
    written = source.spec.written
    used_splits = {name: split for name, split in written["splits"].items() if name in used}
    narrowed = replace(source.spec, written={**written, "splits": used_splits})
    return bool(why_idle(narrowed, path, of_records=False))


def _used_splits(use: SpecUse, source: Source) -> list[str | None]:
    """The source's split, that of the examples, and those on which `unlike` makes their chains depend."""
    if source.split is None:
        return [None]
    used = [source.split.name]
    if use.training_split:
        used.append(source.spec.training_split)
    for name in used:  # which grows on the way
        used.extend(other for other in _unlike(source.spec, name) if other not in used)
    return used


def _unlike(spec: Spec, name: str | None) -> list[str]:
    """The splits that one split names under `unlike`."""
    split = spec.document.get("splits", {}).get(name, {})
    parts = [split, *(split.get("mix") or ())]
    pools = [part.get("chains") for part in parts]
    return [pool["unlike"] for pool in pools if isinstance(pool, dict) and pool.get("unlike")]
