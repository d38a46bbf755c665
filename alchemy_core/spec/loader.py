"""From a spec file, its overrides and its sweep to one resolved spec for each variant."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.plugin import Plugins, load_plugins
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.full_check import check
from alchemy_core.spec.overridden_keys import refuse_idle
from alchemy_core.spec.overrides import Overrides, SpecLike, WrittenSpec, overridden
from alchemy_core.spec.places import Fault
from alchemy_core.spec.readers.overlap import refuse_ignored_parts
from alchemy_core.spec.resolver import resolve
from alchemy_core.spec.schemas.spec_schema import SPEC
from alchemy_core.spec.sections import DescriptionSection, Sections, sections_of
from alchemy_core.spec.settings.variants import Spec, VariantGroup
from alchemy_core.spec.sweeps import Combination, Sweep, variant_name
from alchemy_core.utils.plain_data import as_text, fingerprint, is_within
from alchemy_core.utils.wording import listing, quote, suggest

MAX_VARIANTS = 2000
RECIPE = "recipe"
"""The one key of a sweep that is no key of a spec. Each of its values sets several keys."""


class Loader:
    """Loads specs with a caller's overrides and plugins. A command makes one, for every spec that it reads."""

    def __init__(self, overrides: Overrides = None, plugins: Plugins = ()) -> None:
        self.overrides = dict(overrides or {})
        self.registry = load_plugins(plugins)

    @property
    def sections(self) -> Sections:
        return sections_of(self.registry)

    def replacing(self, overrides: Overrides) -> "Loader":
        """A loader with the same plugins, and these overrides in place of its own."""
        other = copy.copy(self)
        other.overrides = dict(overrides or {})
        return other

    def variants(self, spec: SpecLike | None, *, need_chains: bool = True) -> list[Spec]:
        """Every variant of a spec. With None, the overrides apply to the published defaults.

        Without `need_chains`, the spec only serves to read records that exist, so it may leak or have idle keys.
        """
        variants = self._resolve_all(spec, need_chains)
        if not need_chains:
            return variants

        group = VariantGroup(partial(self._without_overrides, spec))
        group.variants.extend(replace(variant, variant_group=group) for variant in variants)
        return list(group.variants)

    def one(self, spec: SpecLike | None, *, need_chains: bool = True) -> Spec:
        """The one variant of a spec. Overriding a swept key picks its value."""
        first, *others = self.variants(spec, need_chains=need_chains)
        if others:
            message = f"sweeps over {listing(first.swept)}; pick one value of each, with --set KEY=VALUE"
            raise SpecError(f"{first.source.label} {message}")
        return first

    def _without_overrides(self, spec: SpecLike | None) -> list[Spec]:
        if not self.overrides:
            return []
        try:
            return self.replacing({})._resolve_all(spec, need_chains=True)
        except SpecError:  # it is whole only with its overrides
            return []

    def _resolve_all(self, spec: SpecLike | None, need_chains: bool) -> list[Spec]:
        """Resolve each variant, and report the faults of all together."""
        written = overridden(spec, self.overrides, self.registry)
        sweep = _take_sweep(written)

        variants = []
        errors = []
        for combination in sweep.combinations():
            varied = self._with_values(written, combination)
            try:
                variants.append(self._resolve_variant(varied, combination, need_chains))
            except SpecError as error:
                errors += str(error).splitlines()
        if errors:
            raise SpecError("\n".join(dict.fromkeys(errors)))

        for values in sweep.values.values():
            if len(set(map(fingerprint, values))) < len(values):
                raise SpecError(f"{written.places.locate(('sweep',))}: the sweep gives a value twice")
        return variants

    def _with_values(self, written: WrittenSpec, combination: Combination) -> WrittenSpec:
        """A copy of the spec, with the values that the sweep gives one variant."""
        varied = written.copy()
        shown = as_text(combination.shown)
        swept = dict(combination.values)
        recipe = swept.pop(RECIPE, {})

        for key, value in recipe.items():
            varied.set(key, value, written.places.locate(("sweep", RECIPE, shown[RECIPE], key)))
        for key, value in self.overrides.items():  # they win over a recipe, as they do over the file
            if recipe and key not in shown and not is_within(key, "sweep"):
                varied.set(key, value, "--set")

        for key, value in swept.items():
            varied.set(key, value, written.places.locate(("sweep", key, str(shown[key]))))
        for key, value in self.overrides.items():  # and over a part of a swept value
            if key not in swept and any(is_within(key, parent) for parent in swept):
                varied.set(key, value, "--set")
        return varied

    def _resolve_variant(self, written: WrittenSpec, combination: Combination, need_chains: bool) -> Spec:
        spec = resolve(
            written.document, written.name, written.places, self.registry, self.sections, need_chains=need_chains
        )
        swept = dict(combination.values)
        recipe = swept.pop(RECIPE, {})
        varied = (*recipe, *swept)

        refuse_idle(spec, (*self.overrides, *varied))
        if need_chains:
            refuse_ignored_parts(spec)

        shown = as_text(combination.shown)
        return replace(spec, variant=variant_name(shown), swept=shown, varied=varied)


def _take_sweep(written: WrittenSpec) -> Sweep:
    """Take the sweep out of a spec, and check it."""
    given = written.document.pop("sweep", {})
    faults = SpecFaults(written.places)
    faults.extend(check({"sweep": given}, SPEC))
    faults.raise_all()

    sweep = Sweep.read(given)
    faults.extend(sweep.faults(), under=("sweep",))
    faults.extend(_keys_taken_for_names(given, written), under=("sweep",))
    faults.extend(_recipe_faults(given), under=("sweep", RECIPE))
    faults.extend(_swept_descriptions(given, written), under=("sweep",))
    for key in written.sections.lists_of_swept_keys:
        for name in written.listed_swept_keys(key):
            if name not in sweep.values:
                faults.add((key,), f"{quote(name)} is not among the swept keys; {suggest(name, sweep.values)}")
    faults.raise_all()

    if sweep.size > MAX_VARIANTS:
        place = written.places.locate(("sweep",))
        raise SpecError(f"{place}: the sweep has {sweep.size:,} variants; {MAX_VARIANTS:,} may run")
    return sweep


def _keys_taken_for_names(sweep: Mapping[str, Any], written: WrittenSpec) -> Iterator[Fault]:
    """`elements: {length: [2, 3]}` in a sweep looks like a swept length, but is one value that is called `length`."""
    for key, named in sweep.items():
        if not isinstance(named, dict):
            continue
        schemas = SPEC["properties"] | written.sections.schemas([key])
        inner_keys = schemas.get(key, {}).get("properties", ())
        for name, value in named.items():
            if name in inner_keys and isinstance(value, list):
                yield (key, name), f"this would be the name of a value; to sweep the key, write {key}.{name}"


def _swept_descriptions(sweep: Mapping[str, Any], written: WrittenSpec) -> Iterator[Fault]:
    if not isinstance(written.sections.owners["description"], DescriptionSection):
        return
    message = "a spec has one description for all its variants; give it at the top level"
    if "description" in sweep:
        yield ("description",), message
    recipes = sweep.get(RECIPE)
    if isinstance(recipes, dict):
        for name, keys in recipes.items():
            if isinstance(keys, dict) and "description" in keys:
                yield (RECIPE, name, "description"), message


def _recipe_faults(sweep: Mapping[str, Any]) -> Iterator[Fault]:
    recipes = sweep.get(RECIPE, {})
    if not isinstance(recipes, dict) or not all(isinstance(keys, dict) for keys in recipes.values()):
        yield (), "give each recipe a name and its keys, as in direct: {template: no_cot, training.lr: 1e-2}"
        return

    for name, keys in recipes.items():
        for key, swept in product(keys, sweep):
            if is_within(key, swept):
                yield (name, key), f"has no effect, since the sweep sets {swept} too"
