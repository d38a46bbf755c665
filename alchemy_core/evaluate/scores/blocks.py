"""Scoring one block of predictions: its final answers, its steps and its metrics."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.baseline_plugins import NO_BASELINES, Baselines
from alchemy_core.evaluate.judging.judge import judge
from alchemy_core.evaluate.judging.judgement import Judgement
from alchemy_core.evaluate.judging.metric_plugins import run_metrics
from alchemy_core.evaluate.judging.solutions import ChainSearch
from alchemy_core.evaluate.scores.diagnosis import Diagnosis
from alchemy_core.evaluate.scores.distinct import problem_keys
from alchemy_core.evaluate.scores.inputs.replies import CUT_OFF
from alchemy_core.evaluate.scores.metrics import PartFigures, Parts, differ_only_in_spacing, measure, split_parts
from alchemy_core.plugin import Metric
from alchemy_core.records import Rulebook
from alchemy_core.utils import parallel
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.text_hashes import text_keys
from alchemy_core.utils.batches import with_offsets

_BLOCK_BYTES = 800_000
"""Scoring takes tens of bytes for each byte of output, so tables of long outputs are cut to about this size."""
_NO_ERROR = ("", "false", "none", "null", "nan", "na", "0")  # as spreadsheets, pandas and R write it
_COLUMNS_OF_A_FAILURE = ("id", "prompt", "label", "error")


@dataclass(frozen=True)
class ScoredBlock:
    """Rows that have an output, with all that was found for each."""

    table: pa.Table
    first_record: int
    """The index in the file at which the block begins."""
    numbers: Numbers
    """The number of each row in the file, from 1."""
    judgement: Judgement
    diagnoses: list[Diagnosis]
    figures: dict[str, PartFigures]
    """The original's metrics, by part."""
    problem_keys: Hashes
    answer_keys: Numbers
    """A hash of each true answer."""
    has_reasoning: Mask
    """Whether the label has any."""
    spacing_only: Mask
    """Whether only white space keeps a right answer from matching exactly."""
    metric_values: dict[str, Floats]
    """By the name of a plugin's metric."""
    baselines: dict[str, Mask]
    """By the name of a plugin's baseline, the rows that it answers rightly."""


@dataclass(frozen=True)
class BlockOutcome:
    """Some rows of a file: those that were scored, if any, and the failed requests."""

    scored: ScoredBlock | None
    failures: list[dict[str, Any]]


@dataclass(frozen=True)
class Scorer:
    """Scores blocks of predictions, all by the same rules and options."""

    rulebook: Rulebook
    search_depth: int
    extract: re.Pattern[str] | None = None
    metrics: Sequence[Metric] = ()
    baselines: Baselines = NO_BASELINES

    def blocks(self, tables: Iterable[pa.Table]) -> Iterator[BlockOutcome]:
        """Score the tables in blocks, side by side. The results come in order."""
        return parallel.side_by_side(lambda item: self._result(*item), with_offsets(_in_blocks(tables)))

    def _result(self, table: pa.Table, first_record: int) -> BlockOutcome:
        numbers = first_record + 1 + np.arange(len(table))
        has_failed = _has_failed(table)
        failures = []
        if has_failed.any():
            failures = _failures(columns.take(table, has_failed), numbers[has_failed])
            table = columns.take(table, ~has_failed)
            numbers = numbers[~has_failed]

        scored = self._score(table, first_record, numbers) if len(table) else None
        return BlockOutcome(scored, failures)

    def _score(self, table: pa.Table, first_record: int, numbers: Numbers) -> ScoredBlock:
        prompts = columns.whole(table["prompt"])
        outputs = split_parts(table["predict"])
        labels = split_parts(table["label"])
        cut_off = _is_cut_off(table)
        judgement = judge(self.rulebook, prompts, labels["full"], outputs["full"], cut_off, self.extract, numbers)

        is_published = all(truth.form.is_published for truth in judgement.key.truths)
        if not is_published:
            outputs = _split_by_notation(outputs["full"], judgement)
            labels = _split_by_notation(labels["full"], judgement)
        figures = measure(outputs, labels, split_at_marker=is_published)
        is_right_but_inexact = judgement.right & ~figures["answer"].is_exact

        return ScoredBlock(
            table=table,
            first_record=first_record,
            numbers=numbers,
            judgement=judgement,
            diagnoses=self._diagnoses(judgement),
            figures=figures,
            problem_keys=problem_keys(table, judgement.answers, numbers),
            answer_keys=text_keys(judgement.answers).view(np.int64),
            has_reasoning=~columns.is_empty(labels["reasoning"]),
            spacing_only=differ_only_in_spacing(outputs["answer"], labels["answer"], among=is_right_but_inexact),
            metric_values=run_metrics(self.metrics, prompts, labels["full"], judgement),
            baselines=self.baselines.judge(prompts, judgement),
        )

    def _diagnoses(self, judgement: Judgement) -> list[Diagnosis]:
        search = ChainSearch(self.search_depth, self.rulebook.transformations)
        return [
            Diagnosis(solution, steps, solution.computed_instead(steps.outputs, search))
            for solution, steps in judgement.steps
        ]


def _in_blocks(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        output_bytes = int(columns.numbers(pc.binary_length(table["predict"])).sum())
        blocks = max(1, math.ceil(output_bytes / _BLOCK_BYTES))
        size = max(1, math.ceil(len(table) / blocks))
        for start in range(0, len(table), size):
            yield table.slice(start, size)


def _has_failed(table: pa.Table) -> Mask:
    """Whether a row has an error in place of an output. Beside an output, that field is some other tool's remark."""
    if "error" not in table.column_names:
        return np.zeros(len(table), bool)
    has_no_error = columns.mask(pc.is_in(pc.utf8_lower(table["error"]), columns.strings(_NO_ERROR)))
    return np.asarray(~has_no_error & columns.is_empty(table["predict"]))


def _failures(failed: pa.Table, numbers: Numbers) -> list[dict[str, Any]]:
    """Failed requests, as `--details` writes them."""
    rows = failed.select([name for name in _COLUMNS_OF_A_FAILURE if name in failed.column_names]).to_pylist()
    return [{"record": number, **row, "verdict": "failed"} for number, row in zip(numbers.tolist(), rows, strict=True)]


def _is_cut_off(table: pa.Table) -> Mask:
    if "finish_reason" not in table.column_names:
        return np.zeros(len(table), bool)
    return columns.mask(pc.is_in(table["finish_reason"], columns.strings([CUT_OFF])))


def _split_by_notation(texts: pa.Array, judgement: Judgement) -> Parts:
    """Take the reasoning and the answer from where each row's notation has them."""
    rewritten = []
    for truth in judgement.key.truths:
        its_texts = columns.take(texts, truth.places)
        rewritten.append((truth.places, truth.form.as_published(its_texts)))
    as_published = columns.merged(len(texts), rewritten)
    return {**split_parts(as_published), "full": texts}
