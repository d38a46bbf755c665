"""Reading one split, after inheritance: its rules, and the elements and chains of its components."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from alchemy_core.plugin import Registry
from alchemy_core.spec import symbols
from alchemy_core.spec.declarations import defaults, read_keys
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.inheritance import inherit
from alchemy_core.spec.model import Chain, ChainPool, Component, Noise, Rules, Split, TaskSettings
from alchemy_core.spec.places import Keys
from alchemy_core.spec.readers import narration
from alchemy_core.spec.readers.elements import read_elements
from alchemy_core.spec.readers.task_settings import read_task
from alchemy_core.spec.readers.transformations import TransformationReader
from alchemy_core.spec.schema import SPLIT
from alchemy_core.utils.wording import quote, suggest


@dataclass
class SplitReader:
    """Writes the defaults that it fills in back into `level`."""

    level: dict[str, Any]
    registry: Registry
    faults: SpecFaults
    split_names: list[str | None]
    whole: bool
    """False where a missing key is no fault, or may only follow from another."""

    def split(self, name: str | None) -> Split:
        if name is not None and not (name.strip() and name.isprintable() and len(name) <= symbols.MAX_SYMBOL):
            self.faults.add((), f"a split's name is from 1 to {symbols.MAX_SYMBOL} printable characters")
        rules = self._rules()
        noise = self._noise()
        files = self._files()
        if noise and not rules.spelling.is_published:
            self.faults.add(("noise",), "hits the tokens of the published format, so it goes with no other notation")
        parts = self._components(rules, name) if self.level.get("task") or not files else []
        components = tuple(part for part in parts if isinstance(part, Component) and not files)
        tasks = tuple(part for part in parts if isinstance(part, TaskSettings))
        levels = (self.level, *(self.level.get("mix") or ()))
        templates = [part.rules.template for part in components]
        spaced = rules.spelling.is_published and not any(one.keeps_lines and not one.is_pattern for one in templates)
        spaced = spaced and all(narration.is_spaced(level.get("template", "")) for level in levels)
        found: dict[str, Any] = {
            "components": components,
            "tasks": tasks,
            "noise": noise,
            "files": files,
            "spaced": spaced,
        }
        return read_keys(Split, self.level, name=name, rules=rules, **found)

    def _rules(self) -> Rules:
        reader = TransformationReader(self.level, self.registry, self.faults)
        transformations = reader.transformations()
        alphabet: tuple[str, ...] = ()
        with self.faults.at("elements", "alphabet"):
            alphabet = symbols.read_alphabet(self.level["elements"]["alphabet"])
        rules = Rules(
            alphabet, transformations, narration.pattern_template(""), reader.arguments(), reader.definitions()
        )
        if self.level.get("notation") is not None:
            with self.faults.at("notation"):
                spelling = narration.read_notation(self.level["notation"], alphabet, self.registry)
                rules = replace(rules, spelling=spelling)
                narration.refuse_open_chain(rules)
        with self.faults.at("elements", "alphabet"):
            narration.refuse_clashes(rules)
        return self._narrated(rules, self.level, ())

    def _narrated(self, rules: Rules, level: Mapping[str, Any], keys: Keys) -> Rules:
        """The rules with the template and edits of this split or component."""
        with self.faults.at(*keys, "template"):
            rules = replace(rules, template=narration.read_template(level["template"], self.registry))
            if rules.template.per_record and rules.spelling.join != " ":
                raise ValueError("a template for each record spells the atoms itself, so the notation may set no join")
        if level.get("edits") is None:
            return replace(rules, edits=None)
        return replace(rules, edits=narration.read_edits(level["edits"], self.registry, self.faults, (*keys, "edits")))

    def _noise(self) -> Noise | None:
        if self.level.get("noise") is None:
            return None
        self.level["noise"] = defaults(SPLIT["noise"]) | self.level["noise"]
        if "p" in self.level["noise"]:
            return read_keys(Noise, self.level["noise"])
        if self.whole:
            self.faults.add(("noise",), "needs p, the probability that a token is hit")
        return None

    def _files(self) -> tuple[Path, ...]:
        given = self.level.get("files") or ()
        names = [given] if isinstance(given, str) else given
        paths = tuple((self.faults.places.folder / name).absolute() for name in names)
        if paths:  # workers have working folders of their own
            self.level["files"] = [str(path) for path in paths]
        return paths

    def _components(self, rules: Rules, split: str | None) -> list[Component | TaskSettings | None]:
        mix = self.level.get("mix")
        if mix and not any(given.get("weight", 1) for given in mix):
            self.faults.add(("mix",), "at least one weight must be more than 0")
        return [self._component(rules, given, ("mix", number), split) for number, given in enumerate(mix or [{}])]

    def _component(
        self, rules: Rules, given: Mapping[str, Any], keys: Keys, split: str | None
    ) -> Component | TaskSettings | None:
        """Each fault is placed in the component if that names the key, and otherwise in the split."""
        level = inherit(self.level, given)
        at = keys if "elements" in given else ()
        elements = read_elements(level["elements"], rules.alphabet, self.registry, self.faults, at)
        if given.keys() & {"template", "edits"}:
            rules = self._narrated(rules, level, keys)
        weight = Fraction(str(given.get("weight", 1)))
        own = keys if given.keys() & {"chain", "chains", "task"} else ()
        if level.get("task"):
            return read_task(
                level, self.registry, self.faults, own, rules=rules, elements=elements, weight=weight, split=split
            )
        return Component(weight, elements, self._chains(level, own), rules)

    def _chains(self, level: Mapping[str, Any], keys: Keys) -> tuple[Chain, ...] | ChainPool:
        known = level["transformations"]
        given = level.get("chains")
        if "chain" in level:
            with self.faults.at(*keys, "chain"):
                steps = level["chain"] if isinstance(level["chain"], list) else []
                if len(steps) > 1 and any(len(symbols.chain_words(step)) > 1 for step in steps):
                    raise ValueError("is one chain, so each item is one transformation; did you mean chains?")
                return (symbols.read_chain(level["chain"], known),)
        elif isinstance(given, list):
            chains: dict[Chain, None] = {}
            for number, text in enumerate(given):
                with self.faults.at(*keys, "chains", number):
                    if (chain := symbols.read_chain(text, known)) in chains:
                        raise ValueError(f"the chain {symbols.chain_label(chain)} is given twice")
                    chains[chain] = None
            return tuple(chains)
        elif given is not None:
            return self._pool(given, (*keys, "chains")) or ()
        elif self.whole:
            self.faults.add(keys, "no chain is given; add one, such as `chain: [F1, F2]`")
        return ()

    def _pool(self, given: Mapping[str, Any], keys: Keys) -> ChainPool | None:
        pool = read_keys(ChainPool, given, partial(self.faults.at, *keys))
        if pool.unlike is not None and pool.unlike not in self.split_names:
            mend = suggest(pool.unlike, filter(None, self.split_names))
            self.faults.add((*keys, "unlike"), f"unknown split {quote(pool.unlike)}; {mend}")
        if pool.steps:
            steps = tuple(self._names(names, (*keys, "steps", step)) for step, names in enumerate(pool.steps))
            return replace(pool, depths=(len(steps),), steps=steps)
        names = self._names(tuple(self.level["transformations"]) if pool.of is None else pool.of, (*keys, "of"))
        if "depth" not in given and self.whole:
            self.faults.add(keys, "needs a depth, such as `depth: 2`, or a pool for each of its steps")
        return replace(pool, steps=(names,) * max(pool.depths)) if pool.depths else None

    def _names(self, given: tuple[str, ...], keys: Keys) -> tuple[str, ...]:
        with self.faults.at(*keys):
            names = symbols.read_names(given, self.level["transformations"])
            if len(set(names)) < len(names):
                raise ValueError("a transformation is given twice")
            return tuple(sorted(names))
        return ()
