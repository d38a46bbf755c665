"""What `alchemy score --json` prints, and `score` and `score_file` return. See docs/reference/scoring.md."""

from typing import Any, NotRequired, TypedDict


class AnswerCounts(TypedDict):
    """The outputs, by their verdict."""

    right: int
    wrong: int
    unreadable: int
    cut_off: int


class PartScores(TypedDict):
    """The original's metrics for one part of the outputs: the keys of its results.json, and two more."""

    total_samples: int
    exact_match_accuracy: float
    avg_edit_distance: float
    avg_bleu_score: float
    exact_match_accuracy_std: float
    edit_distance_std: float
    bleu_score_std: float
    exact_match_interval: list[float]
    corpus_bleu: float


class SampleScores(TypedDict, total=False):
    """The figures that are there only where records have several outputs."""

    records: int
    pass_at_k: dict[str, float]
    guessing_at_k: dict[str, float | None]
    majority_accuracy: float


class StepSummary(TypedDict):
    """How the outputs did at one step."""

    step: int
    records: int
    accuracy: float
    first_wrong: int
    follows_previous: float | None


class Retries(TypedDict):
    """The steps that a model took back and tried again."""

    records: int
    steps: int
    rate: float | None
    """The share of the shown steps, the answer apart."""
    rightly: float | None
    """The share of retries that took back an element that did not follow."""
    mended: float | None
    """The share of retries after which the step follows."""


class Gaps(TypedDict):
    """The steps that a model left out."""

    records: int
    steps: int


class TiedChains(TypedDict):
    """Chains that explain the very same wrong answers."""

    chains: list[str]
    records: int
    share: float


class DiagnosisSummary(TypedDict):
    """What went wrong in the steps of some outputs. Groups lack the last two keys."""

    diagnosed: int
    left_out: int
    not_in_form: int
    in_own_words: int
    """Those of them with words that no record has."""
    steps: list[StepSummary]
    four_way: dict[str, int]
    errors: dict[str, int]
    steps_off: dict[str, int]
    """The steps that do not follow, by their `StepFault`."""
    malformed: dict[str, int]
    retries: Retries
    gaps: Gaps
    wrong_answers: int
    computed_instead: list[TiedChains]
    search_depth: NotRequired[int]
    examples: NotRequired[list[dict[str, Any]]]


class Crossing(TypedDict):
    """The first depth with an accuracy below a threshold. None stands for beyond the deepest tried."""

    depth: int | None
    interval: list[int | None]


class Horizon(TypedDict):
    """The depth at which a model starts to fail."""

    shallowest: int
    deepest: int
    below_80: Crossing
    below_50: Crossing
    step_error: float | None
    """None where the chance of a guess is unknown, since the fit needs it."""
    step_error_interval: list[float] | None
    step_error_fits: bool
    """False where one error for every step does not describe the accuracies, as when they fall off a cliff."""


class InterventionSummary(TypedDict):
    """What an intervention did. The shares are of the `counted` records, and None if there are none.

    Only `perturb` has `changes_answer`, `no_answer` and `changes_anyway`, and its steps are positions in the trace.
    """

    kind: str
    records: int
    counted: int
    follows_edit: float | None
    keeps_original: float | None
    neither: float | None
    changes_answer: NotRequired[float | None]
    no_answer: NotRequired[float | None]
    changes_anyway: NotRequired[float | None]
    """The control: the share of answers that change when the model goes on from the same place, with no change."""
    intervals: dict[str, list[float]]
    coincide: int
    resumed: int
    not_in_form: int
    unreadable: int
    unknown_rules: int
    cut_off: int
    failed: int
    by_step: NotRequired[dict[str, "InterventionSummary"]]


class Scores(SampleScores):
    """The figures of all outputs, or of one chain, length, depth or value of a tag."""

    num_samples: int
    problems: int
    """The distinct ones."""
    trials: float
    """What intervals count: `problems`, or fewer where some are repeated more often than others."""
    accuracy: float
    accuracy_interval: list[float]
    strict_accuracy: float
    read_by: dict[str, int]
    other_length: int
    guessing: float | None
    commonest_answer_share: float
    baselines: dict[str, float]
    """The accuracy of each plugin's baseline."""
    answers: AnswerCounts
    has_reasoning: bool
    spacing_only: int
    full: PartScores
    reasoning: PartScores
    with_reasoning: PartScores | None
    answer: PartScores
    metrics: dict[str, float]
    diagnosis: DiagnosisSummary


class Example(TypedDict):
    """An output, with what was read in it."""

    record: int
    verdict: str
    problem: str
    answer: str
    read: str | None
    ending: str


class Results(Scores):
    """All figures of a file: those of the whole, those of its groups, and what was left out."""

    by_chain: dict[str, Scores]
    by_length: dict[str, Scores]
    by_depth: dict[str, Scores]
    by_tag: dict[str, dict[str, Scores]]
    horizon_by_tag: dict[str, Horizon]
    bleu_applies: dict[str, bool]
    horizon: Horizon | None
    intervention: InterventionSummary | None
    answer_examples: list[Example]
    reading_examples: dict[str, Example]
    judged_by_label: dict[str, int]
    unlabelled: int
    labels_are_edited: bool
    failed: int
    failed_records: list[int | str]
    missing: int
    missing_records: list[int | str]


MOST_NAMED = 1000
"""How many records `failed_records` and `missing_records` name."""
