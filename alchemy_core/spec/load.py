"""From a spec file, its overrides and its sweep to one resolved spec for each variant."""

import copy
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import lru_cache, partial
from itertools import product
from typing import Any, TypeAlias

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Plugins, Registry, StrPath, load_plugins
from alchemy_core.spec.checking import SpecFaults, check
from alchemy_core.spec.idle import refuse_idle, why_idle
from alchemy_core.spec.inherit import Sweep, assign, rivals
from alchemy_core.spec.lab import selected_keys
from alchemy_core.spec.model import Family, Spec
from alchemy_core.spec.resolving import resolve
from alchemy_core.spec.schema import SPEC, SPLIT
from alchemy_core.spec.source import Keys, Places, find_spec, parse, read_spec
from alchemy_core.spec.splits.overlap import refuse_ignored_parts
from alchemy_core.spec.stages import STAGE, Stage
from alchemy_core.utils.wording import listing, quote, suggest

SpecLike: TypeAlias = StrPath | Mapping[str, Any]
"""A YAML file, the name of a shipped spec, or the same keys as a dict."""
Overrides: TypeAlias = Mapping[str, Any] | None
"""Dotted keys with the values that replace the spec's."""

MAX_VARIANTS = 2000
RECIPE = "recipe"
"""The one key of a sweep that is no key of a spec. Each of its values sets several keys."""
_NOT_OF_RECORDS = ("training", "finetune", "stages", "metrics", "baselines")


class Loader:
    """A caller's overrides and plugins. Made once at the edge, it loads every spec of that call."""

    def __init__(self, overrides: Overrides = None, plugins: Plugins = ()) -> None:
        self.overrides = dict(overrides or {})
        self.registry = load_plugins(plugins)

    def replacing(self, overrides: Overrides) -> "Loader":
        """A loader with the same plugins, and these overrides in place of its own."""
        other = copy.copy(self)
        other.overrides = dict(overrides or {})
        return other

    def variants(self, spec: SpecLike | None, *, need_chains: bool = True) -> list[Spec]:
        """Every variant of a spec. With None, the overrides apply to the published defaults.

        Without `need_chains`, the spec only serves to read records that exist, so it may leak or have idle keys.
        """
        variants = _variants(spec, self.overrides, self.registry, need_chains)
        if not need_chains:
            return variants
        family = Family([], partial(self._without_overrides, spec))
        family.variants.extend(replace(variant, family=family) for variant in variants)
        return list(family.variants)

    def _without_overrides(self, spec: SpecLike | None) -> list[Spec]:
        if not self.overrides:
            return []
        try:
            return _variants(spec, {}, self.registry, need_chains=True)
        except SpecError:  # it is whole only with its overrides
            return []

    def one(self, spec: SpecLike | None, *, need_chains: bool = True) -> Spec:
        """The one variant of a spec. Overriding a swept key picks its value."""
        first, *others = self.variants(spec, need_chains=need_chains)
        if others:
            message = f"sweeps over {listing(first.swept)}; pick one value of each, with --set KEY=VALUE"
            raise SpecError(f"{first.source.label} {message}")
        return first


def overridden(path: SpecLike | None, overrides: Mapping[str, Any]) -> tuple[str, dict[str, Any], Places]:
    """A spec's name, its keys as text with the overrides in them, and where each was written."""
    document: dict[str, Any]
    if path is None:
        name = "spec"
        document = {}
        source = Places("the options")
    elif isinstance(path, Mapping):
        name = "spec"
        document = as_text(path)
        source = Places("the spec")
    else:
        file = find_spec(path)
        name = file.stem
        (document, source) = read_spec(file)
    for key, value in overrides.items():
        text = as_text(value)
        sweep = document.get("sweep")
        if isinstance(sweep, dict):
            if isinstance(sweep.get(key), dict) and isinstance(text, str) and text in sweep[key]:
                sweep[key] = {text: sweep[key][text]}
                continue
            last = key.rpartition(".")[2]
            for swept_key in {key, *(key.removesuffix(last) + rival for rival in rivals(last))} & sweep.keys():
                del sweep[swept_key]
                if swept_key in (selected := selected_keys(document)):
                    document["select"] = [other for other in selected if other != swept_key]
        _override(document, source, key, text, "--set")
    return name, document, source


def _variants(path: SpecLike | None, overrides: Mapping[str, Any], registry: Registry, need_chains: bool) -> list[Spec]:
    name, document, source = overridden(path, overrides)
    sweep = _read_sweep(document.pop("sweep", {}), selected_keys(document), source)

    specs = []
    errors = []
    for swept, shown in map(as_text, sweep.combinations()):
        varied = copy.deepcopy(document)
        places = replace(source, places=dict(source.places))
        recipe = swept.pop(RECIPE, {})
        for key, value in recipe.items():
            _override(varied, places, key, copy.deepcopy(value), source.locate(("sweep", RECIPE, shown[RECIPE], key)))
        for key, value in overrides.items() if recipe else ():  # they win over a recipe, as they do over the file
            if key not in shown and not is_within(key, "sweep"):
                _override(varied, places, key, as_text(value), "--set")
        for key, value in swept.items():
            _override(varied, places, key, copy.deepcopy(value), source.locate(("sweep", key, str(shown[key]))))
        for key, value in overrides.items():
            if key not in swept and any(is_within(key, parent) for parent in swept):
                _override(varied, places, key, as_text(value), "--set")
        try:
            spec = resolve(varied, name, places, registry, need_chains=need_chains)
            # The lab checks those of `training`, since other commands have no use for them.
            refuse_idle(spec, (key for key in (*overrides, *recipe, *swept) if not key.startswith("training.")))
            if need_chains:
                refuse_ignored_parts(spec)
        except SpecError as error:
            errors += str(error).splitlines()
        else:
            specs.append(replace(spec, variant=_variant_name(shown), swept=shown, varied=(*recipe, *swept)))
    if errors:
        raise SpecError("\n".join(dict.fromkeys(errors)))
    if any(len(set(map(fingerprint, values))) < len(values) for values in sweep.values.values()):
        raise SpecError(f"{source.locate(('sweep',))}: the sweep gives a value twice")
    return specs


def _read_sweep(given: Any, selected: Sequence[str], source: Places) -> Sweep:
    faults = SpecFaults(source)
    faults.extend(check({"sweep": given}, SPEC))
    faults.raise_all()
    sweep = Sweep.of(given)
    faults.extend(sweep.faults(), under=("sweep",))
    for key, names in sweep.names.items():
        inner = SPEC["properties"].get(key, {}).get("properties", ())
        for name in (name for name in names if name in inner and isinstance(given[key][name], list)):
            faults.add(("sweep", key, name), f"this would be the name of a value; to sweep the key, write {key}.{name}")
    faults.extend(_recipe_faults(given), under=("sweep", RECIPE))
    for key in selected:
        if key not in sweep.values:
            faults.add(("select",), f"{quote(key)} is not among the swept keys; {suggest(key, sweep.values)}")
    faults.raise_all()
    if (count := sweep.count) > MAX_VARIANTS:
        raise SpecError(f"{source.locate(('sweep',))}: the sweep has {count:,} variants; {MAX_VARIANTS:,} may run")
    return sweep


def _recipe_faults(sweep: Mapping[str, Any]) -> Iterator[tuple[Keys, str]]:
    recipes = sweep.get(RECIPE, {})
    if not isinstance(recipes, dict) or not all(isinstance(keys, dict) for keys in recipes.values()):
        yield (), "give each recipe a name and its keys, as in direct: {template: no_cot, training.lr: 1e-2}"
        return
    for name, keys in recipes.items():
        for key, swept in product(keys, sweep):
            if is_within(key, swept):
                yield (name, key), f"has no effect, since the sweep sets {swept} too"


def is_within(dotted: str, parent: str) -> bool:
    """Whether a dotted key is this parent, or lies below it."""
    return f"{dotted}.".startswith(f"{parent}.")


def stage_spec(spec: Spec, stage: Stage) -> Spec:
    """The spec that gives a stage its records: the values of its own sweep are in the split that it trains on."""
    if not stage.split_overrides:
        return spec
    name = spec.split(stage.split).name
    # Without the stages, or each of a thousand would unroll all the others again.
    document = {key: as_text(value) for key, value in spec.document.items() if key not in _NOT_OF_RECORDS}
    scope, level = (("splits", name), document["splits"][name]) if name else ((), document)
    place = f"{spec.source.locate((*stage.origin, 'sweep'))}: {stage.name}.sweep"
    for key, value in stage.split_overrides.items():
        keys = key.split(".")
        where = f"{place}.{key}"
        if keys[0] not in SPLIT:
            raise SpecError(f"{where}: no key of a split or a stage; {suggest(keys[0], [*SPLIT, *STAGE, *stage.keys])}")
        if reason := why_idle(replace(spec, document=document), (*scope, *keys), of_records=True):
            raise SpecError(f"{where}: {reason}")
        assign(level, key, as_text(value), where)
    changed = resolve(document, spec.name, Places(place), spec.registry)
    refuse_ignored_parts(changed)
    return replace(changed, variant=spec.variant, swept=spec.swept, family=spec.family)


@lru_cache(maxsize=32)
def stage_specs(spec: Spec) -> Sequence[tuple[Stage, Spec]]:
    """Each stage whose own sweep changes its split, with the spec that gives it its records."""
    return [(stage, stage_spec(spec, stage)) for stage in spec.lab.stages if stage.split_overrides]


def restore(document: Mapping[str, Any], name: str, registry: Registry) -> Spec:
    """The records that a resolved document stands for. They need none of the plugins that train or measure."""
    kept = {key: value for key, value in document.items() if key not in _NOT_OF_RECORDS}
    return resolve(as_text(kept), name, Places(name), registry, need_chains=False)


def parse_overrides(settings: Sequence[str]) -> dict[str, Any]:
    """Read the `KEY=VALUE` of each `--set`."""
    overrides = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not (key and equals):
            raise SpecError(f"--set {setting}: write KEY=VALUE, as in elements.length=5")
        # A shell has removed the quotes that YAML wants around [F1] [F2].
        bracketed = re.fullmatch(r"(\s*\[[^\[\],]+\]){2,}\s*", text)
        overrides[key.strip()] = text if bracketed else parse(text, Places(f"--set {key}"))
    return overrides


def as_text(value: Any) -> Any:
    """Python values as the YAML reader would give them, so that both are checked in one way."""
    if isinstance(value, Mapping):
        return {str(key): as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_text(item) for item in value]
    if isinstance(value, Enum):
        return as_text(value.value)
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def fingerprint(*values: Any) -> str:
    """A short, stable name for JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _short_keys(keys: Iterable[str]) -> dict[str, str]:
    """The last word of each dotted key, where that tells them apart."""
    short = {key: re.sub(r".*\.(?=\D)", "", key) for key in keys}
    return short if len(set(short.values())) == len(short) else {key: key for key in short}


def _override(document: dict[str, Any], source: Places, dotted: str, value: Any, place: str) -> None:
    first, _, rest = dotted.partition(".")
    split, nested, _ = rest.partition(".")
    known = document.get("splits")
    if first == "splits" and nested and isinstance(known, dict) and split not in known:
        raise SpecError(f'{place}: {dotted}: unknown split "{split}"; {suggest(split, known)}')
    keys = assign(document, dotted, value, place)
    for stale in [written for written in source.places if written[: len(keys)] == keys]:
        del source.places[stale]
    for end in range(1, len(keys) + 1):
        source.places.setdefault(keys[:end], place)


def _variant_name(swept: Mapping[str, Any]) -> str | None:
    """`length=3,p=0.1`. Where a file name cannot hold the values exactly, a hash of them follows."""
    if not swept:
        return None
    short = _short_keys(swept)
    name = ",".join(f"{short[key]}={value}" for key, value in swept.items())
    if len(name) <= 80 and all(re.fullmatch(r"[a-z0-9_.-]*[a-z0-9]", str(t)) for t in (*swept, *swept.values())):
        return name
    words = re.sub(r"[^\w=,.]+", "_", re.sub(r"[\[\]{}']|(?<=\S),(?= )", "", name), flags=re.ASCII)
    return f"{words[:80].lstrip('.')}-{fingerprint(swept)[:8]}"
