"""The results of an audit, as `alchemy audit --json` prints them. docs/reference/audit.md explains each key."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, TypeAlias, TypedDict

Method: TypeAlias = Literal["exact", "sampled"]


class Scenario(StrEnum):
    """How a test record relates to training. Results hold the values, as plain strings."""

    ID = "ID"
    CMP = "CMP"
    POOD = "POOD"
    OOD = "OOD"
    UNKNOWN = "unknown"


SCENARIO_MEANINGS = {
    Scenario.ID: "in distribution; training has this chain or task",
    Scenario.CMP: "composition; an unseen chain of seen transformations",
    Scenario.POOD: "partly out of distribution; a chain with some unseen transformations",
    Scenario.OOD: "out of distribution; a chain of only unseen transformations, or an unseen task",
}


def scenario_legend(scenarios: Iterable[str]) -> list[str]:
    """What the abbreviations in these scenarios, such as `ID+CMP`, stand for."""
    used = {name for scenario in scenarios for name in scenario.split("+")}
    return [f"{name}: {meaning}." for name, meaning in SCENARIO_MEANINGS.items() if name in used]


class Guessing(TypedDict):
    """What a model scores that always gives the commonest answer, or that copies its input."""

    commonest_answer: str | None
    commonest_share: float | None
    copy_share: float | None


class Description(TypedDict):
    """What can be said of one split alone."""

    records: int
    repeats: int
    method: Method
    guessing: Guessing
    undetermined: float | None
    warnings: list[str]


class UnseenStep(TypedDict):
    """A transformation that training never has at this step, counted from 1."""

    step: int
    transformation: str


class UnseenFunctions(TypedDict):
    """How many definitions of a transformation a test has, and how many of them training lacks."""

    functions: int
    unseen: int


class Tgc(TypedDict):
    """The paper's three counts of how far a test is from training."""

    atoms_unseen_at_position: int | None
    unseen_transformations: int | None
    unseen_chains: int | None


class Equivalence(TypedDict):
    """A test chain that computes the same as the training chains in `equals`, or the identity."""

    chain: str
    equals: list[str]
    identity: bool
    method: Method


class Replay(TypedDict):
    """The replay baseline: its exact match on the reasoning, on the answer, and on the whole output."""

    reasoning: float | None
    answer: float | None
    full: float | None
    method: Method
    lower_bound: bool


class Shortcut(TypedDict):
    """The shortcut baseline: its accuracy, and the token of the prompt that it looks at."""

    accuracy: float
    place: int
    """1 is the prompt's first token, and -1 its last."""
    token: Literal["word", "character"]


def describe_place(shortcut: Shortcut) -> str:
    """Where a shortcut's token is, in words: `word 3 from the end`."""
    end = "start" if shortcut["place"] > 0 else "end"
    return f"{shortcut['token']} {abs(shortcut['place'])} from the {end}"


class Shift(TypedDict):
    """How a test's chains and elements differ from training's. All is None unless both sides follow known rules."""

    chains: dict[str, str] | None
    all_chains_compared: bool | None
    shared_elements: int | None
    elements_only_in_traces: int | None
    unseen_atoms: list[str] | None
    unseen_lengths: list[int] | None
    unseen_depths: list[int] | None
    unseen_at_step: list[UnseenStep] | None
    unseen_arguments: dict[str, list[str]] | None
    unseen_definitions: dict[str, UnseenFunctions] | None
    equivalent_chains: list[Equivalence] | None


class Audit(Description, Shift):
    """One test split against all that is trained on."""

    scenario: str
    scenario_records: dict[str, int]
    train_chains: int | None
    elements: int | None
    shared_prompts: int
    records_in_traces: int | None
    unseen_tokens: list[str]
    unseen_tags: dict[str, list[int | float | str]]
    tgc: Tgc
    replay: Replay
    shortcut: Shortcut | None
    """None in an experiment, which has its own, on the records that count."""


class Audits(TypedDict):
    """The whole result. `train` is the first of `trained`, or None where the splits are only described."""

    train: str | None
    trained: list[str]
    splits: dict[str, Audit | Description]
