"""Scoring one block of predictions: its metrics, its final answers and its diagnoses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.answers.extractor import READ_BY
from alchemy_core.evaluate.judging.baseline_plugins import NO_BASELINES, Baselines
from alchemy_core.evaluate.judging.judge import VERDICTS, Judgement, judge
from alchemy_core.evaluate.judging.metric_plugins import measure
from alchemy_core.evaluate.judging.solver import REASONS
from alchemy_core.evaluate.judging.truths import Search
from alchemy_core.evaluate.scores import metrics
from alchemy_core.evaluate.scores.bleu import Floats
from alchemy_core.evaluate.scores.diagnosis import Diagnosis, record_diagnoses
from alchemy_core.evaluate.scores.distinct import text_keys
from alchemy_core.evaluate.scores.inputs.prediction_files import COLUMNS
from alchemy_core.evaluate.scores.inputs.replies import CUT_OFF
from alchemy_core.evaluate.scores.metrics import METRICS, Figures, Parts
from alchemy_core.files import numbered
from alchemy_core.plugin import Metric
from alchemy_core.records import Rulebook
from alchemy_core.utils import parallel
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers

_PIECE_BYTES = 800_000
_NO_ERROR = ("", "false", "none", "null", "nan", "na", "0")  # as spreadsheets, pandas and R write it


@dataclass(frozen=True)
class ScoredBlock:
    """Rows that have an output."""

    table: pa.Table
    first: int
    """The index in the file at which the block begins."""
    numbers: Numbers
    """Of each row in the file, from 1."""
    figures: dict[str, Figures]
    """By part."""
    judgement: Judgement
    answer_keys: Numbers
    """A hash of each true answer."""
    has_reasoning: Mask
    spacing_only: Mask
    diagnoses: list[Diagnosis]
    measured: dict[str, Floats]
    """By the name of a plugin's metric."""
    baselines: dict[str, Mask]
    """By the name of a plugin's baseline, the rows that it answers rightly."""

    def details(self, places: Numbers) -> list[dict[str, Any]]:
        """The results of single rows, as `--details` writes them."""
        if not len(places):
            return []
        shown = self.table.select([*COLUMNS, *(["id"] if "id" in self.table.column_names else [])])
        records = {}
        judgement = self.judgement
        for place, row in zip(places.tolist(), columns.take(shown, places).to_pylist(), strict=True):
            records[place] = {
                "record": int(self.numbers[place]),
                **{name: text for name, text in row.items() if text or name != "id"},
                "verdict": VERDICTS[judgement.verdicts[place]],
                "read": judgement.read[place].as_py() or None,
                "read_by": (*READ_BY, None)[judgement.read_by[place]],
                "true_answer": judgement.answers[place].as_py(),
                "judged_by_label": (*REASONS, None)[judgement.reasons[place]],
                **{
                    part: dict(zip(METRICS, figures.scores[:, place].tolist(), strict=True))
                    for part, figures in self.figures.items()
                },
                "metrics": {name: float(values[place]) for name, values in self.measured.items()},
                "baselines": {name: bool(right[place]) for name, right in self.baselines.items()},
                "tags": judgement.own_tags(place),
                "diagnosis": None,
            }
        for diagnosis in self.diagnoses:
            if len(picked := np.flatnonzero(np.isin(diagnosis.places, places))):
                for row, found in zip(picked, record_diagnoses(diagnosis, picked), strict=True):
                    records[diagnosis.places[row]]["diagnosis"] = found
        return list(records.values())


@dataclass(frozen=True)
class Outcomes:
    """Some rows of a file, with its failed requests set apart."""

    scored: ScoredBlock | None
    failures: list[dict[str, Any]]

    def details(self) -> list[dict[str, Any]]:
        scored = self.scored.details(np.arange(len(self.scored.table))) if self.scored else []
        return sorted([*scored, *self.failures], key=lambda row: row["record"])


@dataclass(frozen=True)
class Scorer:
    """What all blocks are scored by."""

    rulebook: Rulebook
    search_depth: int
    extract: re.Pattern[str] | None = None
    metrics: Sequence[Metric] = ()
    baselines: Baselines = NO_BASELINES

    def blocks(self, tables: Iterable[pa.Table]) -> Iterator[Outcomes]:
        """Side by side, and in order."""
        pieces = numbered(piece for table in tables for piece in _pieces(table))
        return parallel.side_by_side(lambda item: self._block(*item), pieces)

    def _block(self, table: pa.Table, first: int) -> Outcomes:
        numbers = first + 1 + np.arange(len(table))
        failed = _has_failed(table)
        failures = []
        if failed.any():
            shown = table.select([name for name in ("id", "prompt", "label", "error") if name in table.column_names])
            for number, row in zip(numbers[failed].tolist(), columns.take(shown, failed).to_pylist(), strict=True):
                failures.append({"record": number, **row, "verdict": "failed"})
            table = columns.take(table, ~failed)
            numbers = numbers[~failed]
        return Outcomes(self._score(table, first, numbers) if len(table) else None, failures)

    def _score(self, table: pa.Table, first: int, numbers: Numbers) -> ScoredBlock:
        written, labels = (metrics.split_parts(table[name]) for name in ("predict", "label"))
        prompts = columns.whole(table["prompt"])
        cut_off = _ran_out(table)
        judgement = judge(self.rulebook, prompts, labels["full"], written["full"], cut_off, self.extract, numbers)
        search = Search(self.search_depth, self.rulebook.transformations)
        diagnoses = [
            Diagnosis(solution, steps, solution.explain(steps.outputs, search)) for solution, steps in judgement.steps
        ]
        predicted, wanted = (_parts_by_notation(parts, judgement) for parts in (written, labels))
        figures = metrics.measure(predicted, wanted, split_at_marker=predicted is written)
        is_inexact = judgement.right & (figures["answer"].scores[0] == 0)
        spacing_only = metrics.differ_only_in_spacing(predicted["answer"], wanted["answer"], is_inexact)
        has_reasoning = ~columns.is_empty(wanted["reasoning"])
        keys = text_keys(judgement.answers).view(np.int64)
        measured = measure(self.metrics, prompts, labels["full"], judgement)
        baselines = self.baselines.judge(prompts, judgement)
        return ScoredBlock(
            table, first, numbers, figures, judgement, keys, has_reasoning, spacing_only, diagnoses, measured, baselines
        )


def _pieces(table: pa.Table) -> Iterator[pa.Table]:
    """Scoring takes tens of bytes for each byte of output, so blocks of long outputs are cut smaller."""
    count = -(-int(columns.numbers(pc.binary_length(table["predict"])).sum()) // _PIECE_BYTES)
    size = max(1, -(-len(table) // max(count, 1)))
    return (table.slice(start, size) for start in range(0, len(table), size))


def _has_failed(table: pa.Table) -> Mask:
    """An error in place of an output. Beside an output, a field of that name is some other tool's remark."""
    if "error" not in table.column_names:
        return np.zeros(len(table), bool)
    is_sound = columns.mask(pc.is_in(pc.utf8_lower(table["error"]), columns.strings(_NO_ERROR)))
    return np.asarray(~is_sound & columns.is_empty(table["predict"]))


def _ran_out(table: pa.Table) -> Mask:
    if "finish_reason" not in table.column_names:
        return np.zeros(len(table), bool)
    return columns.mask(pc.is_in(table["finish_reason"], columns.strings([CUT_OFF])))


def _parts_by_notation(parts: Parts, judgement: Judgement) -> Parts:
    """The reasoning and the answer where each row's notation has them."""
    texts = parts["full"]
    rewritten = [
        (truth.places, truth.form.as_published(columns.take(texts, truth.places)))
        for truth in judgement.truths
        if not truth.form.is_published
    ]
    if not rewritten:
        return parts
    published = columns.merged(len(texts), [(np.arange(len(texts)), texts), *rewritten])
    return {**metrics.split_parts(published), "full": texts}
