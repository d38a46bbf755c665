"""What a spec means once it is resolved. A field that is a `key` is also that key's one declaration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from alchemy_core.errors import SpecError
from alchemy_core.plugin import ANSWER, THINK, Edit, ElementSource, Notation, Offer, Primitive, Registry, Task, Template
from alchemy_core.spec.declarations import SEED_BOUNDS, Syntax, key
from alchemy_core.spec.evaluation import Evaluation
from alchemy_core.spec.places import Keys, Places
from alchemy_core.spec.symbols import ATOMS, MAX_DEPTH, MAX_LENGTH, NAMES, PART, counts, list_of
from alchemy_core.utils.wording import listing, suggest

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

    show: Literal["table", "examples"] | None = key(
        "Show the function as a `table` (the default), or by `examples`.", null=False
    )
    examples: int | None = key("How many examples to show. Default: 4.", minimum=1, maximum=1024)
    """None where the prompt shows the whole table."""
    part: Part | None = key("Shuffle the possible functions once and take this range, such as `[0, 0.5]`.", PART)
    count: int | None = key("Draw from only this many functions. Default: all.", minimum=1, maximum=MAX_SIZE)


@dataclass(frozen=True)
class Edits:
    edit: Edit
    p: float
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Spelling:
    """The patterns of a notation. The defaults are the published format."""

    join: str = key("The text between the atoms of an element. Default: a space.", implied=" ")
    transformation: str = key("How a transformation is written, as one word. Default: `[{name}]`.", implied="[{name}]")
    input: str = key(
        "The prompt. `{rules}` adds the rules in plain language. Default: `{element} {chain} {instruction}`.",
        implied="{element} {chain} {instruction}",
    )
    think: str = key("The `{instruction}` of a record with reasoning. Default: `<think>`.", implied=THINK)
    direct: str = key("The `{instruction}` of a record without reasoning. Default: `<answer>`.", implied=ANSWER)
    separator: str = key("The text between steps. Default: ` <think> `.", implied=f" {THINK} ")
    output: str = key(
        "The label. Default: `{reasoning} <answer> {answer}`.", implied=f"{{reasoning}} {ANSWER} {{answer}}"
    )
    direct_output: str = key(
        "The label of a record without reasoning. Default: `{answer}`, or your `output` with empty reasoning.",
        implied="{answer}",
    )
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
        "The number of atoms in an input element: a number, a range such as `2-8`, or a list.",
        counts(MAX_LENGTH),
        default=4,
    )
    atoms: tuple[str, ...] = key(
        "Build inputs from these atoms only. Primitives still act on the whole alphabet.", ATOMS, implied=()
    )
    positions: tuple[tuple[str, ...], ...] = key(
        "The atoms allowed at each position, as in `[A-E, F-J]`.", list_of(ATOMS, "Atoms."), implied=()
    )
    part: Part | None = key("`[0, 0.9]` shuffles all elements once and takes the first 90%.", PART)
    file: str | None = key("A text file with one input element on each line, relative to the spec.")
    source: str | Mapping[str, Any] | None = key(
        "A plugin that draws the input elements: its name, or a mapping of `name` and its parameters.",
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
        "Take all chains with this many steps: a number, a range such as `1-100`, or a list.",
        counts(MAX_DEPTH),
        name="depth",
        implied=(),
    )
    of: tuple[str, ...] | None = key("The transformations to chain. Default: all that are defined.", NAMES)
    steps: tuple[tuple[str, ...], ...] = key(
        "The choices for each step, as in `[[a1, a2], [b1, b2]]`, in place of `depth` and `of`.",
        list_of(NAMES, "The transformations that this step may have."),
        implied=(),
        maxItems=MAX_DEPTH,
    )
    """In a resolved spec, `depths` and `steps` are both filled in, whichever was given."""
    balance: Literal["depth"] | None = key(
        "`depth` gives each depth an equal share of `size`. By default each chain gets an equal share."
    )
    count: int | None = key("Keep only this many chains.", minimum=1, maximum=MAX_CHAINS)
    part: Part | None = key(
        "`[0, 0.8]` shuffles the chains once and takes the first 80%; with `balance`, of each depth.", PART
    )
    unlike: str | None = key(
        "A split's name. Drop each chain that computes the same function as one of its chains.", null=False
    )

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
    part: Part | None = key("`[0, 0.9]` takes about 90% of all possible prompts, chosen by a hash of their text.", PART)
    stream: str = key(
        "Splits with the same stream, seed and parameters draw the same problems. Default: the split's name.",
        implied="",
    )


@dataclass(frozen=True)
class Noise:
    mode: str = key(
        "`insert` puts `<unk>` before a token, `delete` drops it, `modify` replaces it with `<unk>`, and "
        "`hybrid` picks one of the three.",
        default="hybrid",
        enum=list(NOISE_MODES),
    )
    p: float = key("The probability that a token is damaged. Default: 0.", implied=0.0, minimum=0, maximum=1)
    domain: str = key("The part of the prompt that can be damaged.", default="all", enum=list(_NOISE_DOMAINS))


@dataclass(frozen=True)
class Split:
    """One dataset. Its name is None in a spec without `splits`."""

    name: str | None
    rules: Rules
    components: tuple[Component, ...]
    seed: int = key(
        "The seed for sampling and noise. The shuffle behind a `part` uses only the top-level seed.",
        default=0,
        **SEED_BOUNDS,
    )
    size: int | None = key(
        "Draw this many records at random. Default: all records, in order.", minimum=1, maximum=MAX_SIZE
    )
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


class TrainedSplit(NamedTuple):
    """A split as one stage of training takes it."""

    split: str
    origin: Keys = ()
    """Where the spec gives the stage."""
    split_overrides: Mapping[str, Any] = {}
    """The dotted keys of the split that the stage's own sweep changes, with their values."""
    shown: Mapping[str, Any] = {}
    """All values that the stage takes from its sweep, with its name in place of a value that has one."""
    stage_keys: tuple[str, ...] = ()
    """The other keys that its sweep may change. They are suggested for a misspelt one."""

    @property
    def name(self) -> str:
        """The stage's place in the spec, such as `stages.2`."""
        return ".".join(map(str, self.origin))


class SplitRoles(NamedTuple):
    """What the splits are for. Unless a section says otherwise, `train` is trained on and the others are tests."""

    trained: tuple[TrainedSplit, ...] = (TrainedSplit("train"),)
    """One for each stage of training, in order."""
    validated: tuple[str, ...] = ()
    """The splits on which stages choose their weights."""
    selects_on: str | None = None
    """The split on which the best values of a sweep are chosen."""


class ConditionalValue(NamedTuple):
    """A value in a section that has an effect in some variants only. One that has none in any is refused."""

    keys: Keys
    value: Any
    why_unused: str | None
    """Why it has no effect in this variant, and the mend. None if it has one."""


@dataclass(frozen=True, eq=False)
class Spec:
    """One variant of a spec file. `document` has every default filled in, and resolves to this spec again."""

    name: str
    document: Mapping[str, Any]
    written: Mapping[str, Any]
    """The keys as they were given, after overrides and before inheritance."""
    splits: Mapping[str | None, Split]
    evaluation: Evaluation
    registry: Registry
    source: Places
    sections: Mapping[str, Any] = field(default_factory=dict)
    """What each plugin's section has read, for the sections whose keys the spec has."""
    roles: SplitRoles = field(default_factory=SplitRoles)
    conditional_values: tuple[ConditionalValue, ...] = ()
    variant: str | None = None
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The value of each swept key, or else its name."""
    varied: tuple[str, ...] = ()
    """The dotted keys that the sweep has set, with those of its recipe."""
    family: "Family | None" = field(default=None, repr=False)
    """None where the spec only serves to read records that exist, as a manifest's does."""

    @property
    def spaced(self) -> bool:
        """Whether single spaces stand between all symbols of all records."""
        return all(split.spaced for split in self.splits.values())

    @property
    def training_split(self) -> str:
        """The name of the split that is trained on first, which also gives a prompt's examples."""
        return self.roles.trained[0].split

    @property
    def trained_splits(self) -> list[str | None]:
        """The splits that some stage trains on. In a spec without `splits`, that is the only one."""
        trained = {stage.split for stage in self.roles.trained}
        return [name for name in self.splits if name is None or name in trained]

    @property
    def validation_splits(self) -> list[str]:
        """The splits that pick weights or swept values, and that no stage trains on."""
        picking = {self.roles.selects_on, *self.roles.validated} - set(self.trained_splits)
        return [name for name in self.splits if name is not None and name in picking]

    @property
    def test_splits(self) -> list[str]:
        """The splits that no stage trains or validates on."""
        used = {*self.validation_splits, *self.trained_splits}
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
        named = self.registry.by_title(offer for offer in offers if offer in origins)
        told = (split.rules for split in splits if "{rules}" in split.rules.spelling.input)
        described = {offer for rules in told for offer in rules.offers if isinstance(offer, Primitive)}
        return {name: self.registry.stored(named[name], named[name] in described) for name in sorted(named)}


@dataclass(frozen=True, eq=False)
class Family:
    """The variants of a spec that was loaded to make records. A key has an effect if it has one in any of them."""

    variants: list[Spec]
    without_overrides: Callable[[], list[Spec]]
    """The variants of the spec as it is written. An override is one more variant, and so leaves no key idle."""
