"""What `alchemy score --json` prints, and `score` and `score_file` return. See docs/reference/scoring.md."""

from typing import Any, NotRequired, TypedDict

from alchemy_core.evaluate.scores.diagnosis import DiagnosisSummary
from alchemy_core.evaluate.scores.horizon import Horizon
from alchemy_core.evaluate.scores.interventions import InterventionSummary
from alchemy_core.evaluate.scores.metrics import PartScores


class AnswerCounts(TypedDict):
    right: int
    wrong: int
    unreadable: int
    cut_off: int


class SampleScores(TypedDict, total=False):
    """Only where records have several outputs."""

    records: int
    pass_at_k: dict[str, float]
    guessing_at_k: dict[str, float | None]
    majority_accuracy: float


class DiagnosisScores(DiagnosisSummary):
    """Groups lack the last two."""

    search_depth: NotRequired[int]
    examples: NotRequired[list[dict[str, Any]]]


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
    diagnosis: DiagnosisScores


class Example(TypedDict):
    """An output, with what was read in it."""

    record: int
    verdict: str
    answer: str
    read: str | None
    ending: str


class Results(Scores):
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
