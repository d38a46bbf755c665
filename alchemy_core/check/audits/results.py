"""The results of an audit, as `alchemy audit --json` prints them. See docs/reference/audit.md."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, TypedDict

Method: TypeAlias = Literal["exact", "sampled"]

SCENARIOS = {
    "ID": "in distribution; training has this chain or task",
    "CMP": "composition; an unseen chain of seen transformations",
    "POOD": "partly out of distribution; a chain with some unseen transformations",
    "OOD": "out of distribution; a chain of only unseen transformations, or an unseen task",
}


def scenario_legend(scenarios: Iterable[str]) -> list[str]:
    """What the abbreviations in these scenarios, such as `ID+CMP`, stand for."""
    used = {name for scenario in scenarios for name in scenario.split("+")}
    return [f"{name}: {meaning}." for name, meaning in SCENARIOS.items() if name in used]


class Guessing(TypedDict):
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
    step: int
    transformation: str


class UnseenFunctions(TypedDict):
    functions: int
    unseen: int


class Tgc(TypedDict):
    atoms_unseen_at_position: int | None
    unseen_transformations: int | None
    unseen_chains: int | None


class Equivalence(TypedDict):
    chain: str
    equals: list[str]
    identity: bool
    method: Method


class Replay(TypedDict):
    reasoning: float | None
    answer: float | None
    full: float | None
    method: Method
    lower_bound: bool


class Shortcut(TypedDict):
    accuracy: float
    place: int
    """1 is the prompt's first token, and -1 its last."""
    token: Literal["word", "character"]


def describe_place(shortcut: Shortcut) -> str:
    """As in `word 3 from the end`."""
    end = "start" if shortcut["place"] > 0 else "end"
    return f"{shortcut['token']} {abs(shortcut['place'])} from the {end}"


class Shift(TypedDict):
    """What only rules can tell. All of it is None unless both sides have records that follow known rules."""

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
    """`train` is the first of `trained`, or None where the splits are only described."""

    train: str | None
    trained: list[str]
    splits: dict[str, Audit | Description]
