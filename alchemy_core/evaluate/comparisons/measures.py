"""The figures that `--measure` can name, and each prediction's part in them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.scores import interventions
from alchemy_core.evaluate.scores.bleu import Floats
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.metrics import METRICS
from alchemy_core.plugin import Metric, Registry
from alchemy_core.utils.wording import listing, quote, suggest

_METRIC = "metrics."


@dataclass(frozen=True)
class Measure:
    """A figure, by its column in `results.csv`."""

    name: str
    values: Callable[[ScoredBlock], Floats] | None = None
    """One for each prediction, or NaN where it does not count. None for a figure that only a whole test has."""
    is_share: bool = False
    metric: Metric | None = None
    k: int | None = None
    """Of pass@k."""
    files: str = "predictions"
    """The column that names an experiment's files for it."""

    @property
    def goes_by_labels(self) -> bool:
        return bool(re.fullmatch(r"(\w+_)?(exact_match|edit_distance|bleu)", self.name))


def _of_part(part: str, figure: str, block: ScoredBlock) -> Floats:
    return np.asarray(block.figures[part].scores[METRICS.index(figure)], float)


def _response(kind: str, response: str, block: ScoredBlock) -> Floats:
    if "outcome" not in block.table.column_names:
        return np.full(len(block.table), np.nan)
    kinds, _, outcomes = map(np.array, interventions.outcomes_in(block.table, block.judgement))
    is_counted = np.isin(outcomes, interventions.COUNTED) & (kinds == kind if kind else kinds != "")
    if response == "follows_edit":
        is_counted &= interventions.may_follow(kinds.tolist(), block.judgement)
    return np.where(is_counted, outcomes == response, np.nan)


_SHARES: dict[str, Callable[[ScoredBlock], Floats]] = {
    "accuracy": lambda block: block.judgement.right.astype(float),
    "strict_accuracy": lambda block: block.judgement.strictly_right.astype(float),
    "exact_match": partial(_of_part, "full", "exact_match"),
    "answer_exact_match": partial(_of_part, "answer", "exact_match"),
    "with_reasoning_exact_match": lambda block: np.where(
        block.has_reasoning, _of_part("reasoning", "exact_match", block), np.nan
    ),
}
_MEANS = {
    "edit_distance": partial(_of_part, "full", "edit_distance"),
    "answer_edit_distance": partial(_of_part, "answer", "edit_distance"),
    "bleu": partial(_of_part, "full", "bleu"),
}


def find_measure(name: str, registry: Registry, columns: Sequence[str] = ()) -> Measure:
    """`columns` are those of the experiments' results that hold numbers. A metric yields its name to our figures."""
    if name in _SHARES or name in _MEANS:
        return Measure(name, (_SHARES | _MEANS)[name], is_share=name in _SHARES)
    if match := re.fullmatch(r"pass_at_([1-9][0-9]{0,8})", name):
        return Measure(name, _SHARES["accuracy"], is_share=True, k=int(match[1]))
    if match := re.fullmatch(rf"(?:(\w+)_)?({'|'.join(interventions.COUNTED)})", name):
        return _of_intervention(match[1] or "", match[2], columns)
    if name in columns and not name.startswith(_METRIC):
        return Measure(name)
    own = name.removeprefix(_METRIC)
    if own in registry.metrics:
        return Measure(_METRIC + own, lambda block: block.measured[own], metric=registry.metrics[own])
    if _METRIC + own in columns:
        return Measure(_METRIC + own)
    known = [*_SHARES, *_MEANS, *interventions.COUNTED, *registry.metrics]
    known += (column.removeprefix(_METRIC) for column in columns)
    others = "" if columns else "; a figure of a whole test, such as corpus_bleu, needs the seeds of an experiment"
    raise AlchemyError(
        f"--measure: unknown figure {quote(name)}; {suggest(name, known)} (a metric needs --plugin{others})"
    )


def _of_intervention(kind: str, response: str, columns: Sequence[str]) -> Measure:
    """A file holds one kind, and an experiment may have several."""
    if columns:
        tried = [column.removesuffix(f"_{response}") for column in columns if column.endswith(f"_{response}")]
        if not tried:
            raise AlchemyError(
                f"--measure: the results have no {response}; it needs `interventions`, and records that count"
            )
        if not (kind in tried if kind else len(tried) == 1):
            raise AlchemyError(f"--measure: name one of {listing(f'{other}_{response}' for other in tried)}")
        kind = kind or tried[0]
    name = f"{kind}_{response}".lstrip("_")
    return Measure(name, partial(_response, kind, response), is_share=True, files=f"{kind}_predictions")
