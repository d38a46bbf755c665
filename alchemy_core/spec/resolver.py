"""From the keys of one variant to a `Spec`, gathering every fault on the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Registry
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.coercion import coerce
from alchemy_core.spec.keys.full_check import check
from alchemy_core.spec.levels import split_levels, top_level
from alchemy_core.spec.overridden_keys import why_idle
from alchemy_core.spec.overrides import WrittenSpec
from alchemy_core.spec.places import Fault, Keys, Places
from alchemy_core.spec.readers.elements import settle_files_and_sources
from alchemy_core.spec.readers.overlap import overlap_faults, refuse_ignored_parts
from alchemy_core.spec.readers.split import SplitReader
from alchemy_core.spec.schemas.spec_schema import SPEC, SPLIT, VERSION, with_keys
from alchemy_core.spec.sections import SectionContext, Sections
from alchemy_core.spec.settings.evaluation import EVALUATION, evaluation_document, read_evaluation
from alchemy_core.spec.settings.splits import Split
from alchemy_core.spec.settings.variants import Spec, TrainedSplit
from alchemy_core.utils.plain_data import as_text
from alchemy_core.utils.wording import suggest

_KEYS_OF_RECORDS = SPEC["properties"].keys() - EVALUATION.keys()


def resolve(
    document: dict[str, Any],
    name: str,
    source: Places,
    registry: Registry,
    sections: Sections | None = None,
    *,
    need_chains: bool = True,
) -> Spec:
    """Check and read one variant. Without `need_chains`, a spec that only defines transformations will do."""
    sections = sections or Sections(registry)
    faults = SpecFaults(source)
    written = _typed(document, sections, faults)
    is_complete = need_chains and not faults.found
    faults.extend(_rival_faults(written, sections))

    of_core = {key: value for key, value in written.items() if key not in sections.owners}
    levels = split_levels(of_core)
    splits = _read_splits(of_core, levels, registry, faults, is_complete)
    faults.extend(_file_faults(of_core, levels))
    evaluation = read_evaluation(of_core, registry, faults)

    resolved = {"version": VERSION, "seed": top_level(of_core)["seed"]}
    resolved |= levels.get(None, {"splits": levels})
    resolved |= evaluation_document(of_core, evaluation)
    spec = Spec(name, resolved, written, splits, evaluation, registry, source)
    spec = _with_sections(spec, sections, faults)

    if not faults.found:
        faults.extend(overlap_faults(list(splits.values())))
    faults.raise_all()
    return spec


def restore(document: Mapping[str, Any], name: str, registry: Registry) -> Spec:
    """The spec of stored records, from its resolved document. It needs none of the plugins that train or measure."""
    kept = records_document(document)
    if "decoding" in document:
        kept["decoding"] = document["decoding"]
    return resolve(as_text(kept), name, Places(name), registry, need_chains=False)


def records_document(document: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a resolved document that describe records."""
    return {key: value for key, value in document.items() if key in _KEYS_OF_RECORDS}


def stage_spec(spec: Spec, trained: TrainedSplit) -> Spec:
    """The spec that gives a stage of training its records: the split has the values of the stage's own sweep."""
    if not trained.split_overrides:
        return spec
    name = spec.split(trained.split).name
    scope = () if name is None else ("splits", name)
    place = f"{spec.source.locate((*trained.origin, 'sweep'))}: {trained.name}.sweep"

    document = as_text(records_document(spec.document))
    level = document if name is None else document["splits"][name]
    written = WrittenSpec(spec.name, level, Places(place), Sections(spec.registry))
    for dotted, value in trained.split_overrides.items():
        keys = dotted.split(".")
        where = f"{place}.{dotted}"
        if keys[0] not in SPLIT:
            mend = suggest(keys[0], [*SPLIT, *trained.stage_keys])
            raise SpecError(f"{where}: no key of a split or a stage; {mend}")
        if reason := why_idle(replace(spec, document=document), (*scope, *keys), of_records=True):
            raise SpecError(f"{where}: {reason}")
        written.set(dotted, value, where)

    changed = resolve(document, spec.name, Places(place), spec.registry)
    refuse_ignored_parts(changed)
    return replace(changed, variant=spec.variant, swept=spec.swept, variant_group=spec.variant_group)


@lru_cache(maxsize=32)
def stage_specs(spec: Spec) -> Sequence[tuple[TrainedSplit, Spec]]:
    """Each stage whose own sweep changes its split, with the spec that gives it its records."""
    return [(trained, stage_spec(spec, trained)) for trained in spec.roles.trained if trained.split_overrides]


def _typed(document: Mapping[str, Any], sections: Sections, faults: SpecFaults) -> dict[str, Any]:
    """The document with the types that its schema asks for. What the schema refuses is left out, and is a fault."""
    schema = with_keys(sections.schemas(document))
    typed: dict[str, Any] = coerce(document, schema)
    if not any(check(typed, schema)):
        return typed

    # A message may suggest the key of any section, also of one that this spec does not use.
    whole_schema = with_keys(sections.schemas(sections.owners))
    refused = list(check(typed, whole_schema))
    faults.extend(refused)
    for keys, _ in refused:
        _remove(typed, keys)  # so that the rest can still be checked
    return typed


def _remove(document: dict[str, Any], keys: Keys) -> None:
    """Remove the value at these keys. For an item of a list, remove the whole list."""
    while keys and isinstance(keys[-1], int):
        keys = keys[:-1]
    container: Any = document
    try:
        for key in keys[:-1]:
            container = container[key]
        del container[keys[-1]]
    except LookupError:
        pass  # a parent was removed for an earlier fault


def _rival_faults(value: Any, sections: Sections, parents: Keys = ()) -> Iterator[Fault]:
    """A fault for each two rivals that stand in the same mapping, at any depth."""
    if isinstance(value, list):
        for number, item in enumerate(value):
            yield from _rival_faults(item, sections, (*parents, number))
    elif isinstance(value, dict):
        given = {key for key, item in value.items() if item is not None}
        for key, item in value.items():
            keys = (*parents, key)
            for rival in sections.rivals(keys) & given:
                if key in given and key > rival:  # each pair once
                    yield keys, f"give either {key} or {rival}"
            yield from _rival_faults(item, sections, keys)


def _read_splits(
    document: Mapping[str, Any],
    levels: Mapping[str | None, dict[str, Any]],
    registry: Registry,
    faults: SpecFaults,
    is_complete: bool,
) -> dict[str | None, Split]:
    splits = {}
    for name, level in levels.items():
        faults.scope = () if name is None else ("splits", name)
        own_keys = document.get("splits", {}).get(name) or {}
        gives_length = "length" in document.get("elements", ()) or "length" in own_keys.get("elements", ())
        settle_files_and_sources(level, gives_length, faults)
        splits[name] = SplitReader(level, registry, faults, list(levels), is_complete).read(name)
    faults.scope = ()
    return splits


def _file_faults(document: Mapping[str, Any], levels: Mapping[str | None, Any]) -> Iterator[Fault]:
    """Files hold their records already, so keys that would choose or change them have no effect."""
    for name, level in levels.items():
        if not level.get("files"):
            continue
        scope = () if name is None else ("splits", name)
        own_keys = document if name is None else document["splits"][name]
        if own_keys and own_keys.get("mix"):
            yield (*scope, "mix"), "give either files or mix"
        if level.get("noise"):
            yield (*scope, "files"), "noise does not reach files; use `alchemy noise`, and set `noise: null` here"


def _with_sections(spec: Spec, sections: Sections, faults: SpecFaults) -> Spec:
    """The spec with what each section makes of its keys."""
    context = SectionContext(list(spec.splits), spec.spaced, spec.registry, faults)
    for section in sections.used_in(spec.written):
        result = section.read(sections.owned_by(section, spec.written), context)
        spec = replace(
            spec,
            document={**spec.document, **sections.owned_by(section, result.resolved)},
            sections={**spec.sections, section.name: result.value},
            roles=result.roles or spec.roles,
            conditional_values=(*spec.conditional_values, *result.conditional_values),
        )
    return spec
