"""From a spec's document to its splits, gathering every fault on the way."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from alchemy_core.api.registry import Registry
from alchemy_core.errors import SpecError
from alchemy_core.spec import symbols
from alchemy_core.spec.checking import check, coerce, defaults
from alchemy_core.spec.inherit import RIVALS, inherit
from alchemy_core.spec.lab import lab_faults, lab_settings
from alchemy_core.spec.lab_schema import LAB
from alchemy_core.spec.model import Call, Chain, ChainPool, Component, Elements, Noise, Part, Rules, Spec, Split
from alchemy_core.spec.overlap import overlap_faults
from alchemy_core.spec.schema import MAX_DEPTH, SPEC, SPLIT, VERSION
from alchemy_core.spec.source import Keys, Places
from alchemy_core.wording import quote, suggest

PREDEFINED = {"F1": {"primitive": "rot", "n": 13}, "F2": {"primitive": "shift", "n": 1}, "F3": {"primitive": "reverse"}}
_DEFAULTS = defaults({"properties": SPLIT}) | {"elements": defaults(SPLIT["elements"]), "transformations": PREDEFINED}
_MOST_SHOWN = 30


def resolve(
    document: dict[str, Any], name: str, source: Places, registry: Registry, *, need_chains: bool = True
) -> Spec:
    """Check one variant. Without `need_chains`, a spec that only defines transformations will do."""
    faults = _Faults(source)
    document = coerce(document, SPEC)
    refused = list(check(document, SPEC))
    for keys, message in refused:
        faults.add(keys, message)
    for keys, _ in refused:
        _prune(document, keys)  # so that the rest can still be checked
    for keys in _rivals(document):
        faults.add(keys, f"give either {keys[-1]} or {RIVALS[str(keys[-1])]}")

    top = inherit(_DEFAULTS, {key: value for key, value in document.items() if key in SPLIT})
    levels = {split: inherit(top, own or {}) for split, own in document.get("splits", {}).items()} or {None: top}
    splits = {}
    for split, level in levels.items():
        faults.scope = () if split is None else ("splits", split)
        reader = _SplitReader(level, registry, faults, list(levels), whole=need_chains and not refused)
        splits[split] = reader.split(split)
    faults.scope = ()
    resolved = {"version": VERSION, "seed": top["seed"], **(top if None in levels else {"splits": levels})}
    if LAB.keys() & document.keys():
        resolved |= lab_settings(document)
        for keys, message in lab_faults(document, list(levels)):
            faults.add(keys, message)
    if not faults.found:
        for keys, message in overlap_faults(list(splits.values())):
            faults.add(keys, message)
    faults.raise_all()
    return Spec(name, resolved, splits, registry, source)


@dataclass
class _Faults:
    source: Places
    scope: Keys = ()
    found: dict[str, int] = field(default_factory=dict)

    def add(self, keys: Keys, message: str) -> None:
        own = (*self.scope, *keys)
        inherited = own not in self.source.places and keys in self.source.places
        keys = keys if inherited else own
        place = self.source.locate(keys)
        line = place.rpartition(":")[2]
        text = ": ".join(filter(None, (place, ".".join(map(str, keys)), message)))
        self.found[text] = int(line) if line.isdecimal() else 0

    @contextmanager
    def at(self, *keys: str | int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.add(keys, str(error))

    def raise_all(self) -> None:
        if lines := sorted(self.found, key=self.found.__getitem__):
            rest = [f"... and {len(lines) - _MOST_SHOWN:,} more"] if len(lines) > _MOST_SHOWN else []
            raise SpecError("\n".join(lines[:_MOST_SHOWN] + rest))


def _prune(document: dict[str, Any], keys: Keys) -> None:
    while keys and isinstance(keys[-1], int):
        keys = keys[:-1]
    level: Any = document
    try:
        for key in keys[:-1]:
            level = level[key]
        del level[keys[-1]]
    except LookupError:
        pass  # an earlier fault has pruned a parent


def _rivals(level: Any, keys: Keys = ()) -> Iterator[Keys]:
    if isinstance(level, dict | list) and "transformations" not in keys:
        for key, value in level.items() if isinstance(level, dict) else enumerate(level):
            if keys != ("splits",) and key in RIVALS and RIVALS[key] in level and key > RIVALS[key]:
                yield (*keys, key)
            yield from _rivals(value, (*keys, key))


@dataclass
class _SplitReader:
    """Reads one split after inheritance, and writes the checked parameters back into `level`."""

    level: dict[str, Any]
    registry: Registry
    faults: _Faults
    split_names: list[str | None]
    whole: bool  # false where a missing key is no fault, or may only follow from another

    def split(self, name: str | None) -> Split:
        level, faults = self.level, self.faults
        if name is not None and not (name.strip() and name.isprintable() and len(name) <= symbols.MAX_SYMBOL):
            faults.add((), f"a split's name is from 1 to {symbols.MAX_SYMBOL} printable characters")
        level["transformations"] = dict(level["transformations"])
        calls: dict[str, tuple[Call, ...]] = {}
        transformations = {key: self.calls(key, calls, ()) for key in level["transformations"]}
        alphabet: tuple[str, ...] = ()
        with faults.at("elements", "alphabet"):
            alphabet = symbols.read_alphabet(level["elements"]["alphabet"], transformations)
        template = self.registry.templates.get("cot")
        with faults.at("template"):
            if isinstance(level["template"], dict):
                template = symbols.read_template(level["template"])
            elif not (template := self.registry.templates.get(level["template"])):
                raise ValueError(self.registry.unknown("template", level["template"]))
        noise = None
        if level.get("noise") is not None:
            level["noise"] = defaults(SPLIT["noise"]) | level["noise"]
            if "p" in level["noise"]:
                noise = Noise(**level["noise"])
            elif self.whole:
                faults.add(("noise",), "needs p, the probability that a token is hit")
        rules = Rules(alphabet, transformations, template or symbols.read_template({"step": ""}))
        return Split(name, rules, self.components(alphabet), level.get("size"), level["seed"], noise)

    def calls(self, name: str, done: dict[str, tuple[Call, ...]], trail: Chain) -> tuple[Call, ...]:
        """The primitives that a transformation applies, with named chains written out."""
        if name in done:
            return done[name]
        definitions = self.level["transformations"]
        given = dict(definitions[name])
        calls: tuple[Call, ...] = ()
        with self.faults.at("transformations", name):
            symbols.check_symbol(name, "name")
            if symbols.chain_words(name) != (name,):
                raise ValueError("write the name without brackets or commas; records add the brackets")
            if name in trail or len(trail) > 32:
                raise ValueError(f"is defined through itself, or too many others: {' > '.join((*trail, name))}")
            if given.keys() == {"chain"}:
                for step in symbols.read_chain(given["chain"], definitions):
                    calls += self.calls(step, done, (*trail, name))
                    if len(calls) > MAX_DEPTH:
                        calls = ()
                        raise ValueError(f"applies more than {MAX_DEPTH} primitives")
            elif "primitive" in given and "chain" not in given:
                calls = self.primitive_call(name, given.pop("primitive"), given)
            else:
                mend = f"; did you mean {name.upper()}?" if name != name.upper() and name.upper() in PREDEFINED else ""
                raise ValueError(f"give either a primitive with its parameters, or a chain alone{mend}")
        done[name] = calls
        return calls

    def primitive_call(self, name: str, wanted: str, given: dict[str, Any]) -> tuple[Call, ...]:
        primitive = self.registry.primitives.get(wanted)
        if primitive is None:
            self.faults.add(("transformations", name, "primitive"), self.registry.unknown("primitive", wanted))
            return ()
        given = coerce(given, primitive.schema)
        for keys, message in check(given, primitive.schema):
            self.faults.add(("transformations", name, *keys), f"{message} (primitive {wanted})")
        parameters = defaults(primitive.schema) | given
        self.level["transformations"][name] = {"primitive": wanted, **parameters}
        return (Call(primitive, parameters),)

    def components(self, alphabet: tuple[str, ...]) -> tuple[Component, ...]:
        mix = self.level.get("mix")
        if not mix:
            return (Component(Fraction(1), self.elements(self.level, alphabet, ()), self.chains(self.level, ())),)
        if not any(own.get("weight", 1) for own in mix):
            self.faults.add(("mix",), "at least one weight must be more than 0")
        components = []
        for number, own in enumerate(mix):
            level = inherit(self.level, own)
            elements = self.elements(level, alphabet, ("mix", number) if "elements" in own else ())
            chains = self.chains(level, ("mix", number) if own.keys() & {"chain", "chains"} else ())
            components.append(Component(Fraction(str(own.get("weight", 1))), elements, chains))
        return tuple(components)

    def elements(self, level: Mapping[str, Any], alphabet: tuple[str, ...], keys: Keys) -> tuple[Elements, ...]:
        given, keys = level["elements"], (*keys, "elements")
        part = self.part(given, keys)
        key = "positions" if "positions" in given else "atoms"
        with self.faults.at(*keys, key):
            order = {atom: i for i, atom in enumerate(alphabet)}
            subsets = []
            for text in given.get("positions") or ([given["atoms"]] if "atoms" in given else []):
                atoms = symbols.read_atoms(text)
                if alphabet and (foreign := [atom for atom in atoms if atom not in order]):
                    raise ValueError(f"the atom {quote(foreign[0])} is not in the alphabet")
                subsets.append(tuple(sorted(atoms, key=lambda atom: order.get(atom, 0))))
            lengths = _several(given["length"])
            if key == "atoms":
                return tuple(Elements(tuple(subsets or [alphabet]) * length, part) for length in lengths)
            if max(lengths) != len(subsets):
                raise ValueError(f"has {len(subsets)} positions, but the length is {max(lengths)}")
            return tuple(Elements(tuple(subsets[:length]), part) for length in lengths)
        return ()

    def chains(self, level: Mapping[str, Any], keys: Keys) -> tuple[Chain, ...] | ChainPool:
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
            keys = (*keys, "chains")
            names = tuple(known)
            with self.faults.at(*keys, "of"):
                names = symbols.read_chain(given.get("of", names), known)
                if len(set(names)) < len(names):
                    raise ValueError("a transformation is given twice")
            if "unlike" in given and given["unlike"] not in self.split_names:
                mend = suggest(given["unlike"], filter(None, self.split_names))
                self.faults.add((*keys, "unlike"), f"unknown split {quote(given['unlike'])}; {mend}")
            if "depth" in given:
                depths = _several(given["depth"])
                return ChainPool(depths, tuple(sorted(names)), self.part(given, keys), given.get("unlike"))
            if self.whole:
                self.faults.add(keys, "needs a depth, such as `depth: 2`")
        elif self.whole:
            self.faults.add(keys, "no chain is given; add one, such as `chain: [F1, F2]`")
        return ()

    def part(self, given: Mapping[str, Any], keys: Keys) -> Part | None:
        if "part" not in given:
            return None
        start, end = (Fraction(str(bound)) for bound in given["part"])
        if start >= end:
            self.faults.add((*keys, "part"), "must run from a smaller number to a larger one")
        return start, end


def _several(value: int | list[int]) -> tuple[int, ...]:
    return (value,) if isinstance(value, int) else tuple(sorted(value))
