"""The settings of a split: which elements, chains and tasks its records are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any, Literal, TypeAlias

from alchemy_core.plugin import ElementSource, Task
from alchemy_core.spec.keys.declarations import SEED_BOUNDS, Syntax, key
from alchemy_core.spec.settings.rules import Rules
from alchemy_core.spec.symbols import ATOMS, MAX_DEPTH, MAX_LENGTH, MAX_SIZE, NAMES, PART, Part, counts, list_of

Chain: TypeAlias = tuple[str, ...]
"""The names of transformations, in the order in which they are applied."""
Showing: TypeAlias = Literal["steps", "filler", "nothing"]
"""What the reasoning of a task's record shows."""

MAX_CHAINS = 1_000_000
NOISE_MODES = ("insert", "delete", "modify", "hybrid")
_NOISE_DOMAINS = ("element", "transformation", "instruction", "all")


def apart(first: Part | None, second: Part | None) -> bool:
    """Whether two parts do not overlap. None stands for the whole."""
    if first is None or second is None:
        return False
    return first[1] <= second[0] or second[1] <= first[0]


@dataclass(repr=False, eq=False)
class ElementSettings:
    """The keys of `elements` that a component may have of its own. They give one `Elements` for each length."""

    length: tuple[int, ...] = key(
        "The number of atoms in an input element: a number, a range such as `2-8`, or a list.",
        counts(MAX_LENGTH),
        default=4,
    )
    atoms: tuple[str, ...] = key(
        "Build inputs from these atoms only. Primitives still act on the whole alphabet.", ATOMS, default=()
    )
    positions: tuple[tuple[str, ...], ...] = key(
        "The atoms allowed at each position, as in `[A-E, F-J]`.", list_of(ATOMS, "Atoms."), default=()
    )
    part: Part | None = key("`[0, 0.9]` shuffles all elements once and takes the first 90%.", PART)
    file: str | None = key("A text file with one input element on each line, relative to the spec.")
    source: str | Mapping[str, Any] | None = key(
        "A plugin that draws the input elements: its name, or a mapping of `name` and its parameters.",
        Syntax({"type": ["string", "object", "null"], "properties": {"name": {"type": ["string"]}}}),
    )


@dataclass(frozen=True, eq=False)
class CustomElements:
    """Elements that a file lists or a plugin draws, in place of all sequences of some atoms."""

    origin: Path | ElementSource
    atoms: tuple[str, ...]
    lengths: tuple[int, ...]
    """If there are any, elements of other lengths are left out."""
    values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """The values of each parameter of the source."""


@dataclass(frozen=True)
class Elements:
    """Elements of one length: the atoms allowed at each position, and the part that is used."""

    positions: tuple[tuple[str, ...], ...]
    part: Part | None
    custom: CustomElements | None = None
    """Set for the elements of a file or a source. They have no `positions`, and may have many lengths."""


@dataclass(frozen=True)
class ChainPool:
    """All chains of some depths, over the transformations that each step may have."""

    depths: tuple[int, ...] = key(
        "Take all chains with this many steps: a number, a range such as `1-100`, or a list.",
        counts(MAX_DEPTH),
        name="depth",
        default=(),
    )
    of: tuple[str, ...] | None = key("The transformations to chain. Default: all that are defined.", NAMES)
    steps: tuple[tuple[str, ...], ...] = key(
        "The choices for each step, as in `[[a1, a2], [b1, b2]]`, in place of `depth` and `of`.",
        list_of(NAMES, "The transformations that this step may have."),
        default=(),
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
        """Whether each depth gets an equal share, and not each chain."""
        return self.balance == "depth"


@dataclass(frozen=True)
class Component:
    """A share of a split's records: some elements, crossed with some chains. A split without `mix` has one."""

    weight: Fraction
    elements: tuple[Elements, ...]
    chains: tuple[Chain, ...] | ChainPool
    rules: Rules
    """The rules of the split, with the component's template and edits."""


@dataclass(frozen=True, eq=False)
class TaskSettings:
    """A component whose problems are those of a task."""

    task: Task
    values: Mapping[str, tuple[Any, ...]]
    """The values of each parameter. Where it has several, one is drawn for each record."""
    weight: Fraction
    rules: Rules
    shows: Showing
    elements: tuple[Elements, ...]
    part: Part | None = key("`[0, 0.9]` takes about 90% of all possible prompts, chosen by a hash of their text.", PART)
    stream: str = key(
        "Splits with the same stream, seed and parameters draw the same problems. Default: the split's name.",
        default="",
    )


@dataclass(frozen=True)
class Noise:
    """Random damage to the tokens of a prompt."""

    mode: str = key(
        "`insert` puts `<unk>` before a token, `delete` drops it, `modify` replaces it with `<unk>`, and "
        "`hybrid` picks one of the three.",
        default="hybrid",
        enum=list(NOISE_MODES),
    )
    p: float = key("The probability that a token is damaged.", minimum=0, maximum=1)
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
    def all_elements(self) -> list[Elements]:
        """The elements of all components that have chains."""
        found: list[Elements] = []
        for component in self.components:
            found += component.elements
        return found

    @property
    def origins(self) -> list[Path | ElementSource]:
        """The files and the plugins that its elements come from."""
        return [elements.custom.origin for elements in self.all_elements if elements.custom]

    @property
    def all_rules(self) -> list[Rules]:
        """The rules of each component and each task. They differ at most in their template and edits."""
        return self.chain_rules + [settings.rules for settings in self.tasks]

    @property
    def chain_rules(self) -> list[Rules]:
        """The rules of each component that has chains. Record files without a task have the split's."""
        if self.components or self.tasks:
            return [component.rules for component in self.components]
        return [self.rules]

    def is_set_apart_from(self, other: "Split") -> bool:
        """Whether the spec means the two to share no problem: by parts that do not overlap, or by `unlike`."""
        if self._is_unlike(other) or other._is_unlike(self):
            return True
        for (whole, part), (other_whole, other_part) in product(self._parts(), other._parts()):
            if whole == other_whole and apart(part, other_part):
                return True
        return False

    def _pools(self) -> list[ChainPool]:
        return [component.chains for component in self.components if isinstance(component.chains, ChainPool)]

    def _is_unlike(self, other: "Split") -> bool:
        return any(pool.unlike == other.name for pool in self._pools())

    def _parts(self) -> set[tuple[str, Part | None]]:
        """Each of its parts, after the name of what it is a part of."""
        parts = {(f"task {settings.task.name}", settings.part) for settings in self.tasks}
        parts |= {("chains", pool.part) for pool in self._pools()}
        parts |= {("elements", elements.part) for elements in self.all_elements}
        parts |= {(f"definition {name}", definition.part) for name, definition in self.rules.definitions.items()}
        return parts
