"""What a spec means once it is resolved."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.api.edits import Edit
from alchemy_core.api.notations import Notation
from alchemy_core.api.offers import Offer
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Registry, title
from alchemy_core.api.templates import ANSWER, THINK, Template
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

    @cached_property
    def converted(self) -> dict[str, Any]:
        """The parameters as the primitive's annotations ask for them."""
        return self.primitive.parameters.convert(self.parameters)


@dataclass(frozen=True)
class Argument:
    """A parameter that is drawn for each step."""

    name: str
    choices: Mapping[str, Any] | None
    """Its values, by the words that prompts have for them. None is for a second element."""


@dataclass(frozen=True)
class Definition:
    """A function that is drawn for each record, from `count` of those in `part` of its family."""

    examples: int | None
    """How many the prompt shows. With None it shows the whole table."""
    part: Part | None
    count: int | None


@dataclass(frozen=True)
class Edits:
    edit: Edit
    p: float
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Spelling:
    """The patterns of a notation. The defaults are the published format."""

    join: str = " "
    transformation: str = "[{name}]"
    input: str = "{element} {chain} {instruction}"
    think: str = THINK
    direct: str = ANSWER
    separator: str = f" {THINK} "
    output: str = f"{{reasoning}} {ANSWER} {{answer}}"
    direct_output: str = "{answer}"
    plugin: Notation | None = field(default=None, compare=False)

    @property
    def is_published(self) -> bool:
        return self == Spelling()

    def token(self, name: str) -> str:
        """How a transformation is written."""
        return self.transformation.format(name=name)


@dataclass(frozen=True)
class Rules:
    """All that is needed to write a record from its problem."""

    alphabet: tuple[str, ...]
    transformations: Mapping[str, tuple[Call, ...]]
    template: Template
    arguments: Mapping[str, tuple[Argument, ...]] = field(default_factory=dict)
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    edits: Edits | None = None
    spelling: Spelling = Spelling()

    @property
    def offers(self) -> set[Offer]:
        """What these rules take from plugins."""
        offers: set[Offer] = {call.primitive for calls in self.transformations.values() for call in calls}
        offers.add(self.template)
        if self.edits:
            offers.add(self.edits.edit)
        if self.spelling.plugin:
            offers.add(self.spelling.plugin)
        return offers


@dataclass(frozen=True)
class Elements:
    """Elements of one length: the atoms allowed at each position, and the part that is used."""

    positions: tuple[tuple[str, ...], ...]
    part: Part | None


@dataclass(frozen=True)
class ChainPool:
    """All chains of some depths, over the transformations that each step may have."""

    depths: tuple[int, ...]
    steps: tuple[tuple[str, ...], ...]
    part: Part | None
    unlike: str | None
    is_balanced: bool
    count: int | None


@dataclass(frozen=True)
class Component:
    """Elements crossed with chains. A split without `mix` has one."""

    weight: Fraction
    elements: tuple[Elements, ...]
    chains: tuple[Chain, ...] | ChainPool
    rules: Rules
    """Those of the split, with any template and edits of its own."""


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
    files: tuple[Path, ...] = ()
    """Record files that stand for the split, which then has no components."""
    spaced: bool = True
    """Whether single spaces stand between all symbols of a record."""

    @property
    def all_rules(self) -> list[Rules]:
        """The rules of each component; they differ at most in their template and edits."""
        return [component.rules for component in self.components] or [self.rules]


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
        scope = ("splits", split.name)
        return SpecError(f"{self.source.locate((*scope, *keys), keys, scope)}: split {split.name}: {message}")

    def plugins(self, *splits: Split) -> dict[str, dict[str, Any]]:
        """The origin of all that these splits (or all splits) take from plugins."""
        origins = self.registry.origins
        all_rules = [rules for split in splits or self.splits.values() for rules in (split.rules, *split.all_rules)]
        named = {title(offer): offer for rules in all_rules for offer in rules.offers if offer in origins}
        return {name: asdict(origins[named[name]]) for name in sorted(named)}
