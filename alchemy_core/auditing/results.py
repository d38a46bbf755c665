"""The results of an audit, as `alchemy audit --json` prints them. docs/audit.md says what each key means."""

from typing import Literal, TypeAlias, TypedDict

Method: TypeAlias = Literal["exact", "sampled"]


class Guessing(TypedDict):
    commonest_answer: str | None
    commonest_share: float | None
    copy_share: float | None


class Description(TypedDict):
    """What can be said of one split alone."""

    records: int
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
    atoms_unseen_at_position: int
    unseen_transformations: int
    unseen_chains: int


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


class Audit(Description):
    """One test split against all that is trained on."""

    scenario: str
    scenario_records: dict[str, int]
    chains: dict[str, str]
    all_chains_compared: bool
    train_chains: int
    elements: int
    shared_elements: int
    elements_only_in_traces: int
    shared_prompts: int
    unseen_atoms: list[str]
    unseen_tokens: list[str]
    unseen_lengths: list[int]
    unseen_depths: list[int]
    unseen_at_step: list[UnseenStep]
    unseen_arguments: dict[str, list[str]]
    unseen_definitions: dict[str, UnseenFunctions]
    tgc: Tgc
    equivalent_chains: list[Equivalence]
    replay: Replay


class Audits(TypedDict):
    """`train` is the first of `trained`, or None where the splits are only described."""

    train: str | None
    trained: list[str]
    splits: dict[str, Audit | Description]
