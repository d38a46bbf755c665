"""Scoring one block of predictions: its metrics, its final answers and its diagnoses."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core import parallel
from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.arrays.tokens import tokenize, windows
from alchemy_core.files.read import numbered
from alchemy_core.notations.lexing import with_one_marker
from alchemy_core.notations.rulebook import Recognised, Rulebook
from alchemy_core.scoring import diagnosis, metrics
from alchemy_core.scoring.accuracy import VERDICTS, Judged, Spelling, Truth, judge
from alchemy_core.scoring.diagnosis import Diagnosis
from alchemy_core.scoring.findings import record_diagnoses
from alchemy_core.scoring.metrics import METRICS, Figures, Parts
from alchemy_core.scoring.predictions import COLUMNS
from alchemy_core.scoring.recognising import recognise_rows
from alchemy_core.scoring.replies import CUT_OFF_REASONS

_MOST_THREADS = 4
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
    judged: Judged
    answer_keys: Numbers
    """A hash of each true answer."""
    has_reasoning: Mask
    spacing_only: Mask
    diagnoses: list[Diagnosis]

    def details(self, places: Numbers) -> list[dict[str, Any]]:
        """The results of single rows, as `--details` writes them."""
        if not len(places):
            return []
        shown = self.table.select([*COLUMNS, *(["id"] if "id" in self.table.column_names else [])])
        records = {}
        for place, row in zip(places.tolist(), columns.take(shown, places).to_pylist(), strict=True):
            records[place] = {
                "record": int(self.numbers[place]),
                **{name: text for name, text in row.items() if text or name != "id"},
                "verdict": VERDICTS[self.judged.verdicts[place]],
                "read": self.judged.read[place].as_py() or None,
                "true_answer": self.judged.answers[place].as_py(),
                **{
                    part: dict(zip(METRICS, figures.scores[:, place].tolist(), strict=True))
                    for part, figures in self.figures.items()
                },
                "diagnosis": None,
            }
        for diagnosed in self.diagnoses:
            if len(picked := np.flatnonzero(np.isin(diagnosed.found.places, places))):
                for row, found in zip(picked, record_diagnoses(diagnosed, picked), strict=True):
                    records[diagnosed.found.places[row]]["diagnosis"] = found
        return list(records.values())


@dataclass(frozen=True)
class Block:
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

    def blocks(self, tables: Iterable[pa.Table]) -> Iterator[Block]:
        """Side by side, and in order."""
        workers = min(parallel.cores(), _MOST_THREADS)
        with parallel.threads(workers) as pool:
            pieces = numbered(piece for table in tables for piece in _pieces(table))
            yield from parallel.in_order(pool, lambda item: self._block(*item), pieces, workers)

    def _block(self, table: pa.Table, first: int) -> Block:
        numbers, failed = first + 1 + np.arange(len(table)), _has_failed(table)
        failures = []
        if failed.any():
            shown = table.select([name for name in ("id", "prompt", "label", "error") if name in table.column_names])
            for number, row in zip(numbers[failed].tolist(), columns.take(shown, failed).to_pylist(), strict=True):
                failures.append({"record": number, **row, "verdict": "failed"})
            table, numbers = columns.take(table, ~failed), numbers[~failed]
        return Block(self._score(table, first, numbers) if len(table) else None, failures)

    def _score(self, table: pa.Table, first: int, numbers: Numbers) -> ScoredBlock:
        written, labels = (metrics.split_parts(table[name]) for name in ("predict", "label"))
        recognised = recognise_rows(self.rulebook, columns.whole(table["prompt"]), labels["full"])
        predicted, wanted = (_parts_by_notation(parts, recognised) for parts in (written, labels))
        figures = metrics.measure(predicted, wanted, split_at_marker=predicted is written)

        # The reader knows the marker. Where a notation has none, or a template has more, they find the answer first.
        unmarked = [
            found
            for found in recognised
            if ANSWER not in found.codec.spelling.output or found.codec.step_markers(found.trace.depth)
        ]
        readable = metrics.split_parts(_as_published(written["full"], unmarked)) if unmarked else written
        truths = [
            Truth(found.places, found.answers(), Spelling(found.codec.rules.alphabet, join=found.codec.spelling.join))
            for found in recognised
        ]
        spellings = {Spelling(codec.rules.alphabet, join=codec.spelling.join): None for codec in self.rulebook.codecs}
        judged = judge(readable, labels, _ran_out(table), truths, list(spellings), self.extract)

        is_restated = columns.mask(pc.not_equal(judged.read, pc.utf8_ltrim_whitespace(written["answer"])))
        diagnoses = []
        for found in recognised:
            answers = _as_rows(judged.read, found) if is_restated[found.places].any() else None
            outputs = columns.take(written["full"], found.places)
            diagnoses.append(diagnosis.diagnose(found, outputs, self.search_depth, answers))
        is_inexact = judged.right & (figures["answer"].scores[0] == 0)
        spacing_only = metrics.differ_only_in_spacing(predicted["answer"], wanted["answer"], is_inexact)
        has_reasoning = columns.numbers(pc.binary_length(wanted["reasoning"])) > 0
        keys = np.fromiter(map(hash, judged.answers.to_pylist()), np.int64, len(table))
        return ScoredBlock(table, first, numbers, figures, judged, keys, has_reasoning, spacing_only, diagnoses)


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
    return np.asarray(~is_sound & (columns.numbers(pc.binary_length(table["predict"])) == 0))


def _ran_out(table: pa.Table) -> Mask:
    if "finish_reason" not in table.column_names:
        return np.zeros(len(table), bool)
    return columns.mask(pc.is_in(table["finish_reason"], columns.strings(CUT_OFF_REASONS)))


def _as_published(texts: pa.Array, recognised: list[Recognised]) -> pa.Array:
    """These groups of rows as `reasoning <answer> answer`, and the others as they are."""
    order, parts = np.arange(len(texts)), [texts]
    for found in recognised:
        order[found.places] = sum(map(len, parts)) + np.arange(len(found.places))
        parts.append(with_one_marker(found.codec, found.trace.depth, columns.take(texts, found.places)))
    return columns.take(pa.concat_arrays(parts), order)


def _parts_by_notation(parts: Parts, recognised: list[Recognised]) -> Parts:
    """The reasoning and the answer where each row's notation has them."""
    if not (others := [found for found in recognised if not found.codec.spelling.is_published]):
        return parts
    return {**metrics.split_parts(_as_published(parts["full"], others)), "full": parts["full"]}


def _as_rows(answers: pa.Array, found: Recognised) -> Rows:
    """Answers as numbers. One with a stray symbol is none, and so is one so long that it would pad all others."""
    tokens = tokenize(columns.take(answers, found.places))
    numbers = tokens.numbers(found.codec.engine.atoms)
    longest = 8 * int(rows.lengths(found.trace.answer).max()) + 64
    is_element = (tokens.tally(numbers < 0) == 0) & (tokens.counts <= longest)
    return windows(numbers, tokens.offsets[:-1], tokens.counts * is_element)
