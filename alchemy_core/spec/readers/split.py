"""Reading one split, after inheritance: its rules, and the elements and chains of its components."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from alchemy_core.plugin import Registry
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.inheritance import inherit
from alchemy_core.spec.keys.declarations import read_keys
from alchemy_core.spec.places import Keys
from alchemy_core.spec.readers.chain_pools import ChainReader
from alchemy_core.spec.readers.elements import read_elements
from alchemy_core.spec.readers.narration import is_spaced, pattern_template, read_edits, read_template
from alchemy_core.spec.readers.notation import read_notation, refuse_clashes, refuse_open_chain
from alchemy_core.spec.readers.task_settings import read_task
from alchemy_core.spec.readers.transformations import TransformationReader
from alchemy_core.spec.settings.rules import Rules
from alchemy_core.spec.settings.splits import Component, Noise, Split, TaskSettings
from alchemy_core.spec.symbols import MAX_SYMBOL, is_name, read_alphabet


class SplitReader:
    """Reads one split, and adds what is wrong with it to `faults`.

    It writes what it works out back into `level`, such as absolute paths and the defaults of parameters.
    `is_complete` is false where a missing key is no fault, or may only follow from another fault.
    """

    def __init__(
        self,
        level: dict[str, Any],
        registry: Registry,
        faults: SpecFaults,
        split_names: Sequence[str | None],
        is_complete: bool,
    ) -> None:
        self._level = level
        self._registry = registry
        self._faults = faults
        self._split_names = split_names
        self._is_complete = is_complete

    def read(self, name: str | None) -> Split:
        if name is not None and not is_name(name):
            self._faults.add((), f"a split's name is from 1 to {MAX_SYMBOL} printable characters")
        rules = self._rules()
        noise = self._noise()
        files = self._files()
        if noise and not rules.spelling.is_published:
            self._faults.add(("noise",), "hits the tokens of the published format, so it goes with no other notation")

        # Files have no components, but a task beside them gives their rules.
        parts = self._components(rules, name) if self._level.get("task") or not files else []
        components = tuple(part for part in parts if isinstance(part, Component) and not files)
        tasks = tuple(part for part in parts if isinstance(part, TaskSettings))

        split = read_keys(Split, self._level, name=name, rules=rules, components=components, tasks=tasks)
        return replace(split, noise=noise, files=files, spaced=self._is_spaced(rules, components))

    def _is_spaced(self, rules: Rules, components: Sequence[Component]) -> bool:
        """Whether single spaces stand between all symbols of a record."""
        if not rules.spelling.is_published:
            return False
        templates = [component.rules.template for component in components]
        if any(template.allows_lines and not template.is_pattern for template in templates):
            return False
        mix = self._level.get("mix") or ()
        return all(is_spaced(level.get("template", "")) for level in (self._level, *mix))

    def _rules(self) -> Rules:
        reader = TransformationReader(self._level, self._registry, self._faults)
        transformations = reader.transformations()
        alphabet: tuple[str, ...] = ()
        with self._faults.at("elements", "alphabet"):
            alphabet = read_alphabet(self._level["elements"]["alphabet"])
        no_template = pattern_template("")  # it stays if the split's own is at fault
        rules = Rules(alphabet, transformations, no_template, reader.arguments(), reader.definitions())

        if self._level.get("notation") is not None:
            with self._faults.at("notation"):
                spelling = read_notation(self._level["notation"], alphabet, self._registry)
                rules = replace(rules, spelling=spelling)
                refuse_open_chain(rules)
        with self._faults.at("elements", "alphabet"):
            refuse_clashes(rules)
        return self._with_narration(rules, self._level, ())

    def _with_narration(self, rules: Rules, level: Mapping[str, Any], keys: Keys) -> Rules:
        """The rules with the template and edits of this split or component."""
        with self._faults.at(*keys, "template"):
            rules = replace(rules, template=read_template(level["template"], self._registry))
            if rules.template.per_record and rules.spelling.join != " ":
                raise ValueError("a template for each record spells the atoms itself, so the notation may set no join")

        edits = None
        if level.get("edits") is not None:
            edits = read_edits(level["edits"], self._registry, self._faults, (*keys, "edits"))
        return replace(rules, edits=edits)

    def _noise(self) -> Noise | None:
        given = self._level.get("noise")
        if given is None:
            return None
        self._level["noise"] = {"mode": Noise.mode, "domain": Noise.domain, **given}
        if "p" in given:
            return read_keys(Noise, given)
        if self._is_complete:
            self._faults.add(("noise",), "needs p, the probability that a token is hit")
        return None

    def _files(self) -> tuple[Path, ...]:
        """The record files. Their paths are absolute, since workers have working folders of their own."""
        given = self._level.get("files")
        if not given:
            return ()
        names = [given] if isinstance(given, str) else given
        folder = self._faults.places.folder
        paths = tuple((folder / name).absolute() for name in names)
        self._level["files"] = [str(path) for path in paths]
        return paths

    def _components(self, rules: Rules, split: str | None) -> list[Component | TaskSettings | None]:
        mix = self._level.get("mix") or [{}]
        if not any(given.get("weight", 1) for given in mix):
            self._faults.add(("mix",), "at least one weight must be more than 0")
        return [self._component(rules, given, ("mix", number), split) for number, given in enumerate(mix)]

    def _component(
        self, rules: Rules, given: Mapping[str, Any], keys: Keys, split: str | None
    ) -> Component | TaskSettings | None:
        """One entry of `mix`. A fault is placed in the entry if that names the key, and otherwise in the split."""
        level = inherit(self._level, given)
        of_elements = keys if "elements" in given else ()
        of_problems = keys if given.keys() & {"chain", "chains", "task"} else ()

        elements = read_elements(level["elements"], rules.alphabet, self._registry, self._faults, of_elements)
        if given.keys() & {"template", "edits"}:
            rules = self._with_narration(rules, level, keys)
        weight = Fraction(str(given.get("weight", 1)))
        without_chains = Component(weight, elements, (), rules)

        if level.get("task"):
            return read_task(level, without_chains, split, self._registry, self._faults, of_problems)
        chains = ChainReader(level, self._faults, self._split_names, self._is_complete).read(of_problems)
        return replace(without_chains, chains=chains)
