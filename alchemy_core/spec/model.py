"""What a spec means once it is resolved. A field that is a `key` is also that key's one declaration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

from alchemy_core.api.edits import Edit
from alchemy_core.api.elements import ElementSource
from alchemy_core.api.notations import Notation
from alchemy_core.api.offers import Offer
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Registry, title
from alchemy_core.api.tasks import Task
from alchemy_core.api.templates import ANSWER, THINK, Template
from alchemy_core.errors import SpecError
from alchemy_core.spec.declaring import SEED_BOUNDS, Syntax, key
from alchemy_core.spec.lab import LabSettings
from alchemy_core.spec.source import Keys, Places
from alchemy_core.spec.symbols import ATOMS, MAX_DEPTH, MAX_LENGTH, NAMES, PART, counts, list_of
from alchemy_core.wording import listing, suggest

Chain: TypeAlias = tuple[str, ...]
Part: TypeAlias = tuple[Fraction, Fraction]
Showing: TypeAlias = Literal["steps", "filler", "nothing"]

MAX_SIZE = 10**15
MAX_CHAINS = 1_000_000
NOISE_MODES = ("insert", "delete", "modify", "hybrid")
_NOISE_DOMAINS = ("element", "transformation", "instruction", "all")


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

    show: Literal["table", "examples"] | None = key("Default: table.", null=False)
    examples: int | None = key("How many are shown. Default: 4.", minimum=1, maximum=1024)
    """None where the prompt shows the whole table."""
    part: Part | None = key("A range of one seeded ordering of the family's functions.", PART)
    count: int | None = key("Use this many functions. Default: all.", minimum=1, maximum=MAX_SIZE)


@dataclass(frozen=True)
class Edits:
    edit: Edit
    p: float
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Spelling:
    """The patterns of a notation. The defaults are the published format."""

    join: str = key("Text between the atoms of an element.", implied=" ")
    transformation: str = key("One word with {name}.", implied="[{name}]")
    input: str = key(
        "Text with {element} and {chain}, and perhaps {instruction} and {rules}.",
        implied="{element} {chain} {instruction}",
    )
    think: str = key("The {instruction} where there is reasoning.", implied=THINK)
    direct: str = key("The {instruction} where there is none.", implied=ANSWER)
    separator: str = key("Text in place of the <think> between steps.", implied=f" {THINK} ")
    output: str = key("Text with {reasoning} and {answer}.", implied=f"{{reasoning}} {ANSWER} {{answer}}")
    direct_output: str = key("Text with {answer}, where there is no reasoning.", implied="{answer}")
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
class ElementSettings:
    """The keys of `elements` that a component may have of its own. They give one `Elements` for each length."""

    length: tuple[int, ...] = key(
        "Atoms in an input element: a number, a range such as 2-8, or a list.", counts(MAX_LENGTH), default=4
    )
    atoms: tuple[str, ...] = key(
        "Draw inputs from these atoms only; primitives still act on the whole alphabet.", ATOMS, implied=()
    )
    positions: tuple[tuple[str, ...], ...] = key(
        "The atoms allowed at each position, in place of `atoms`.", list_of(ATOMS, "Atoms."), implied=()
    )
    part: Part | None = key("A range, such as [0, 0.9], of one seeded ordering of all elements.", PART)
    file: str | None = key("A text file with one input element on each line, relative to the spec.")
    source: str | Mapping[str, Any] | None = key(
        "A plugin that draws the inputs: its name, or `name` and its parameters. A range or a list is drawn from.",
        Syntax({"type": ["string", "object", "null"], "properties": {"name": {"type": ["string"]}}}),
    )


@dataclass(frozen=True, eq=False)
class OwnElements:
    """Elements from a file or a source."""

    origin: Path | ElementSource
    atoms: tuple[str, ...]
    lengths: tuple[int, ...]
    """If there are any, elements of other lengths are left out."""
    values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """Those of each parameter of the source."""


@dataclass(frozen=True)
class Elements:
    """Elements of one length: the atoms allowed at each position, and the part that is used."""

    positions: tuple[tuple[str, ...], ...]
    part: Part | None
    own: OwnElements | None = None
    """These have no `positions`, and may have many lengths."""


@dataclass(frozen=True)
class ChainPool:
    """All chains of some depths, over the transformations that each step may have."""

    depths: tuple[int, ...] = key(
        "Steps in a chain: a number, a range such as 1-100, or a list.", counts(MAX_DEPTH), name="depth", implied=()
    )
    of: tuple[str, ...] | None = key("The transformations to chain. Default: all that are defined.", NAMES)
    steps: tuple[tuple[str, ...], ...] = key(
        "A pool of transformations for each step, in place of `depth` and `of`.",
        list_of(NAMES, "The transformations that this step may have."),
        implied=(),
        maxItems=MAX_DEPTH,
    )
    """In a resolved spec, `depths` and `steps` are both filled in, whichever was given."""
    balance: Literal["depth"] | None = key("With `depth`, depths share the size equally, not chains.")
    count: int | None = key("Use this many chains. Fewer are among more.", minimum=1, maximum=MAX_CHAINS)
    part: Part | None = key("A range of one seeded ordering of these chains.", PART)
    unlike: str | None = key("Drop each chain that computes the same function as a chain of this split.", null=False)

    @property
    def is_balanced(self) -> bool:
        return self.balance == "depth"


@dataclass(frozen=True)
class Component:
    """Elements crossed with chains. A split without `mix` has one."""

    weight: Fraction
    elements: tuple[Elements, ...]
    chains: tuple[Chain, ...] | ChainPool
    rules: Rules
    """Those of the split, with any template and edits of its own."""


@dataclass(frozen=True, eq=False)
class TaskSettings:
    """A component whose problems are those of a task."""

    task: Task
    values: Mapping[str, tuple[Any, ...]]
    """Those of each parameter. Where it has several, one is drawn for each record."""
    weight: Fraction
    rules: Rules
    shows: Showing
    elements: tuple[Elements, ...]
    part: Part | None = key("A range, such as [0, 0.9], of all prompts in the order of their hashes.", PART)
    stream: str = key("Splits with the same stream draw the same problems. Default: the split's name.", implied="")


@dataclass(frozen=True)
class Noise:
    mode: str = key("What happens to a token that is hit.", default="hybrid", enum=list(NOISE_MODES))
    p: float = key("The probability that a token is hit.", implied=0.0, minimum=0, maximum=1)
    domain: str = key("The field whose tokens can be hit.", default="all", enum=list(_NOISE_DOMAINS))


@dataclass(frozen=True)
class Split:
    """One dataset. Its name is None in a spec without `splits`."""

    name: str | None
    rules: Rules
    components: tuple[Component, ...]
    seed: int = key("Seeds sampling and noise. Only the top level's orders a `part`.", default=0, **SEED_BOUNDS)
    size: int | None = key("Draw this many distinct records, shuffled. Default: all.", minimum=1, maximum=MAX_SIZE)
    noise: Noise | None = None
    files: tuple[Path, ...] = ()
    """Record files that stand for the split, which then has no components."""
    spaced: bool = True
    """Whether single spaces stand between all symbols of a record."""
    tasks: tuple[TaskSettings, ...] = ()
    """The components that are no chains. With `files`, they only give the rules."""

    @property
    def origins(self) -> list[Path | ElementSource]:
        """The files and sources of its own elements."""
        return [elements.own.origin for part in self.components for elements in part.elements if elements.own]

    @property
    def all_rules(self) -> list[Rules]:
        """The rules of each component; they differ at most in their template and edits."""
        return [*self.chain_rules, *(settings.rules for settings in self.tasks)]

    @property
    def chain_rules(self) -> list[Rules]:
        return [component.rules for component in self.components] or ([] if self.tasks else [self.rules])


@dataclass(frozen=True, eq=False)
class Spec:
    """One variant of a spec file. `document` has every default filled in, and resolves to this spec again."""

    name: str
    document: Mapping[str, Any]
    written: Mapping[str, Any]
    """The keys as they were given, after overrides and before inheritance."""
    splits: Mapping[str | None, Split]
    lab: LabSettings
    registry: Registry
    source: Places
    variant: str | None = None
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The value of each swept key, or else its name."""
    varied: tuple[str, ...] = ()
    """The dotted keys that the sweep has set, with those of its recipe."""

    @property
    def validation_splits(self) -> list[str]:
        """Those that pick weights or swept values, and that no stage trains on."""
        picking = {self.lab.selects_on, *(stage.validation for stage in self.lab.stages)}
        picking -= {stage.split for stage in self.lab.stages}
        return [name for name in self.splits if name is not None and name in picking]

    @property
    def test_splits(self) -> list[str]:
        """Those that no stage trains or validates on."""
        used = {*self.validation_splits, *(stage.split for stage in self.lab.stages)}
        return [name for name in self.splits if name is not None and name not in used]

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
        splits = splits or tuple(self.splits.values())
        offers = [offer for split in splits for rules in (split.rules, *split.all_rules) for offer in rules.offers]
        offers += [settings.task for split in splits for settings in split.tasks]
        offers += [origin for split in splits for origin in split.origins if isinstance(origin, ElementSource)]
        named = {title(offer): offer for offer in offers if offer in origins}
        told = (split.rules for split in splits if "{rules}" in split.rules.spelling.input)
        described = {offer for rules in told for offer in rules.offers if isinstance(offer, Primitive)}
        return {name: self.registry.stored(named[name], named[name] in described) for name in sorted(named)}
