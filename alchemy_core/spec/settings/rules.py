"""The rules of a split: all that is needed to write a record from its problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from alchemy_core.plugin import ANSWER, THINK, Edit, Notation, Plugin, Primitive, Template
from alchemy_core.spec.keys.declarations import key
from alchemy_core.spec.symbols import MAX_SIZE, PART, Part


@dataclass(frozen=True)
class Call:
    """A primitive with the values of its parameters."""

    primitive: Primitive
    parameters: Mapping[str, Any]

    @cached_property
    def converted(self) -> dict[str, Any]:
        """The parameters as the primitive's annotations ask for them."""
        return self.primitive.parameters.convert(self.parameters)


class Argument(NamedTuple):
    """A parameter of a primitive that is drawn for each step, and written in the prompt."""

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
    """An edit with its parameters, and the probability that it changes a step."""

    edit: Edit
    p: float
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Spelling:
    """How records are spelled: the patterns of a notation. The defaults are the published format."""

    join: str = key("The text between the atoms of an element. Default: a space.", default=" ")
    transformation: str = key("How a transformation is written, as one word.", default="[{name}]")
    input: str = key(
        "The prompt. `{rules}` adds the rules in plain language.", default="{element} {chain} {instruction}"
    )
    think: str = key("The `{instruction}` of a record with reasoning.", default=THINK)
    direct: str = key("The `{instruction}` of a record without reasoning.", default=ANSWER)
    separator: str = key("The text between steps. Default: ` <think> `.", default=f" {THINK} ")
    output: str = key("The label.", default=f"{{reasoning}} {ANSWER} {{answer}}")
    direct_output: str = key(
        "The label of a record without reasoning. Default: `{answer}`, or your `output` with empty reasoning.",
        default="{answer}",
    )
    plugin: Notation | None = field(default=None, compare=False)

    @property
    def is_published(self) -> bool:
        """Whether it is the format of the published data."""
        return self == Spelling()

    def token(self, name: str) -> str:
        """How a transformation is written."""
        return self.transformation.format(name=name)


@dataclass(frozen=True)
class Rules:
    """All that is needed to write a record from its problem."""

    alphabet: tuple[str, ...]
    transformations: Mapping[str, tuple[Call, ...]]
    """The calls that each one makes. A named chain makes several."""
    template: Template
    arguments: Mapping[str, tuple[Argument, ...]] = field(default_factory=dict)
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    edits: Edits | None = None
    spelling: Spelling = Spelling()

    @property
    def plugins(self) -> set[Plugin]:
        """What these rules take from plugins."""
        plugins: set[Plugin] = {self.template}
        for calls in self.transformations.values():
            plugins.update(call.primitive for call in calls)
        if self.edits:
            plugins.add(self.edits.edit)
        if self.spelling.plugin:
            plugins.add(self.spelling.plugin)
        return plugins
