"""The figures that `--measure` can name, and each prediction's part in them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.interventions import SHARES, intervened_rows
from alchemy_core.plugin import Metric, Registry
from alchemy_core.utils.wording import listing, quote, suggest

ValuesOfBlock: TypeAlias = Callable[[ScoredBlock], Floats]
"""Gives a value for each prediction, or NaN where it does not count."""

_METRIC_PREFIX = "metrics."
_PASS_AT_K = re.compile(r"pass_at_(?P<k>[1-9][0-9]{0,8})")
_OF_AN_INTERVENTION = re.compile(rf"(?:(?P<kind>\w+)_)?(?P<outcome>{'|'.join(SHARES)})")
_AGAINST_LABELS = re.compile(r"(\w+_)?(exact_match|edit_distance|bleu)")


@dataclass(frozen=True)
class Measure:
    """A figure that is compared beside the accuracy."""

    name: str
    """Its column in `results.csv`."""
    values: ValuesOfBlock | None = None
    """None for a figure that only a whole test has."""
    is_share: bool = False
    metric: Metric | None = None
    """The plugin that computes it, if any does."""
    k: int | None = None
    """The k of pass@k."""
    files_column: str = "predictions"
    """The column of `results.csv` that names an experiment's files for it."""

    @property
    def goes_by_labels(self) -> bool:
        """Whether it compares the text of an output with that of its label."""
        return bool(_AGAINST_LABELS.fullmatch(self.name))


def _of_part(part: str, metric: str, block: ScoredBlock) -> Floats:
    return block.figures[part].values_of(metric)


def _exact_reasoning(block: ScoredBlock) -> Floats:
    """The exact match of the reasoning, for the records that have any."""
    return np.where(block.has_reasoning, _of_part("reasoning", "exact_match", block), np.nan)


def _has_outcome(kind: str, outcome: str, block: ScoredBlock) -> Floats:
    """Whether each intervention that counts had this outcome. An empty `kind` stands for any."""
    if "outcome" not in block.table.column_names:
        return np.full(len(block.table), np.nan)
    rows = intervened_rows(block.table, block.judgement)
    is_of_kind = np.array([kind in ("", other) for other in rows.kinds], bool)
    return np.where(is_of_kind, rows.values(outcome), np.nan)


_SHARES: dict[str, ValuesOfBlock] = {
    "accuracy": lambda block: block.judgement.right.astype(float),
    "strict_accuracy": lambda block: block.judgement.strictly_right.astype(float),
    "exact_match": partial(_of_part, "full", "exact_match"),
    "answer_exact_match": partial(_of_part, "answer", "exact_match"),
    "with_reasoning_exact_match": _exact_reasoning,
}
_MEANS: dict[str, ValuesOfBlock] = {
    "edit_distance": partial(_of_part, "full", "edit_distance"),
    "answer_edit_distance": partial(_of_part, "answer", "edit_distance"),
    "bleu": partial(_of_part, "full", "bleu"),
}


def find_measure(name: str, registry: Registry, columns: Sequence[str] = ()) -> Measure:
    """The figure of this name. `columns` are those of the experiments' results that hold numbers.

    A plugin's metric yields its name to our own figures.
    """
    if name in _SHARES:
        return Measure(name, _SHARES[name], is_share=True)
    if name in _MEANS:
        return Measure(name, _MEANS[name])
    if match := _PASS_AT_K.fullmatch(name):
        return Measure(name, _SHARES["accuracy"], is_share=True, k=int(match["k"]))
    if match := _OF_AN_INTERVENTION.fullmatch(name):
        return _of_intervention(match["kind"] or "", match["outcome"], columns)
    if name in columns and not name.startswith(_METRIC_PREFIX):
        return Measure(name)
    return _of_metric(name, registry, columns)


def _of_metric(name: str, registry: Registry, columns: Sequence[str]) -> Measure:
    """A plugin's metric, or the means that an experiment has stored for one."""
    metric_name = name.removeprefix(_METRIC_PREFIX)
    column = _METRIC_PREFIX + metric_name
    if metric_name in registry.metrics:
        return Measure(column, lambda block: block.metric_values[metric_name], metric=registry.metrics[metric_name])
    if column in columns:
        return Measure(column)

    known = [*_SHARES, *_MEANS, *SHARES, *registry.metrics]
    known += [stored.removeprefix(_METRIC_PREFIX) for stored in columns]
    hint = "a metric needs --plugin"
    if not columns:
        hint += "; a figure of a whole test, such as corpus_bleu, needs the seeds of an experiment"
    raise AlchemyError(f"--measure: unknown figure {quote(name)}; {suggest(name, known)} ({hint})")


def _of_intervention(kind: str, outcome: str, columns: Sequence[str]) -> Measure:
    """The share of one outcome. A file holds one kind of intervention, and an experiment may have several."""
    if columns:
        kind = _kind_in_experiment(kind, outcome, columns)
    name = f"{kind}_{outcome}".lstrip("_")
    return Measure(name, partial(_has_outcome, kind, outcome), is_share=True, files_column=f"{kind}_predictions")


def _kind_in_experiment(wanted: str, outcome: str, columns: Sequence[str]) -> str:
    """The kind of intervention that the user named, or else the experiment's only one."""
    suffix = f"_{outcome}"
    kinds = [column.removesuffix(suffix) for column in columns if column.endswith(suffix)]
    if not kinds:
        raise AlchemyError(
            f"--measure: the results have no {outcome}; it needs `interventions`, and records that count"
        )
    if wanted and wanted in kinds:
        return wanted
    if not wanted and len(kinds) == 1:
        return kinds[0]
    raise AlchemyError(f"--measure: name one of {listing(kind + suffix for kind in kinds)}")
