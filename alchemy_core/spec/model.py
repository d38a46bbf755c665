"""What a spec means once it is resolved."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Registry, title
from alchemy_core.api.templates import Template
from alchemy_core.errors import SpecError
from alchemy_core.spec.source import Keys, Places
from alchemy_core.wording import listing, suggest

Chain: TypeAlias = tuple[str, ...]
Part: TypeAlias = tuple[Fraction, Fraction]


@dataclass(frozen=True)
class Call:
    """A primitive with its parameters."""

    primitive: Primitive
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Rules:
    """All that is needed to compute a record from its element and chain."""

    alphabet: tuple[str, ...]
    transformations: Mapping[str, tuple[Call, ...]]
    template: Template


@dataclass(frozen=True)
class Elements:
    """Elements of one length: the atoms allowed at each position, and the part that is used."""

    positions: tuple[tuple[str, ...], ...]
    part: Part | None


@dataclass(frozen=True)
class ChainPool:
    """All chains of some depths over some transformations."""

    depths: tuple[int, ...]
    of: tuple[str, ...]
    part: Part | None
    unlike: str | None


@dataclass(frozen=True)
class Component:
    """Elements crossed with chains. A split without `mix` has one."""

    weight: Fraction
    elements: tuple[Elements, ...]
    chains: tuple[Chain, ...] | ChainPool


@dataclass(frozen=True)
class Noise:
    mode: str
    p: float
    domain: str


@dataclass(frozen=True)
class Split:
    """One dataset. Its name is None in a spec without `splits`."""

    name: str | None
    rules: Rules
    components: tuple[Component, ...]
    size: int | None
    seed: int
    noise: Noise | None


@dataclass(frozen=True, eq=False)
class Spec:
    """One variant of a spec file. `document` has every default filled in, and resolves to this spec again."""

    name: str
    document: Mapping[str, Any]
    splits: Mapping[str | None, Split]
    registry: Registry
    source: Places
    variant: str | None = None
    swept: Mapping[str, Any] = field(default_factory=dict)

    def split(self, name: str | None) -> Split:
        """The split of this name; None is enough where there is only one."""
        if name in self.splits:
            return self.splits[name]
        # `train` is what the Hub calls the only split of a dataset.
        if len(self.splits) == 1 and (name is None or (name == "train" and None in self.splits)):
            return next(iter(self.splits.values()))
        names = [split for split in self.splits if split is not None]
        if name is None:
            raise SpecError(f"{self.source.label} has several splits; name one of {listing(names)}")
        raise SpecError(f'{self.source.label} has no split "{name}"; {suggest(name, names)}')

    def error(self, split: Split, keys: Keys, message: str) -> SpecError:
        """An error placed at the line that gives `split` these keys."""
        if split.name is None:
            return SpecError(f"{self.source.locate(keys)}: {message}")
        own = ("splits", split.name)
        return SpecError(f"{self.source.locate((*own, *keys), keys, own)}: split {split.name}: {message}")

    def plugins(self, *splits: Split) -> dict[str, dict[str, Any]]:
        """The origin of each primitive and template that these splits (or all) define."""
        used: set[Primitive | Template] = set()
        for split in splits or self.splits.values():
            used.add(split.rules.template)
            used.update(call.primitive for calls in split.rules.transformations.values() for call in calls)
        origins = self.registry.origins
        named = {title(item): item for item in used if item in origins}
        return {name: asdict(origins[named[name]]) for name in sorted(named)}
