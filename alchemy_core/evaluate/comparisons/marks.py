"""A predictions file as a few numbers for each prediction, so that large files compare in little memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np

from alchemy_core.errors import DataError
from alchemy_core.evaluate.comparisons.measures import Measure
from alchemy_core.evaluate.judging.answers.extractor import compile_extract
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.scores.blocks import ScoredBlock, Scorer
from alchemy_core.evaluate.scores.inputs.sources import ReadOptions, open_predictions
from alchemy_core.records import without_instruction
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class Marks:
    """How each prediction of a file did. Hashes stand for texts."""

    right: Floats
    """1 where the final answer is right, and otherwise 0."""
    exact: Floats
    """Likewise, where the whole output equals its label."""
    measured: Floats
    """The figure that was asked for. NaN where a prediction does not count."""
    labels: Numbers
    answers: Numbers
    """The true ones."""
    problems: Numbers | None
    """The prompt, less the marker that asks for a trace or for none, and its true answer. None without prompts."""
    records: Numbers | None
    """The record of each prediction. None unless records may have several samples."""

    @cached_property
    def record_of(self) -> Numbers | None:
        """The records, numbered from 0."""
        if self.records is None:
            return None
        _, numbers = np.unique(self.records, return_inverse=True)
        return numbers

    @cached_property
    def weights(self) -> Floats:
        """The weight of each prediction. The samples of a record share 1, so that it counts once, as in `score`."""
        if self.record_of is None:
            return np.ones(len(self.right))
        return np.asarray(1 / np.bincount(self.record_of)[self.record_of])


def read_marks(path: Path, options: ReadOptions, extract: str | None = None, measure: Measure | None = None) -> Marks:
    """Score a file as `score` does, and keep the marks of the predictions. Failed requests have none."""
    opened = open_predictions(path, options)
    metrics = [measure.metric] if measure and measure.metric else []
    scorer = Scorer(opened.rulebook, search_depth=0, extract=compile_extract(extract), metrics=metrics)
    blocks = [_marks_of(block.scored, measure) for block in scorer.blocks(opened.tables) if block.scored]
    if not blocks:
        raise DataError(f"{path} has no predictions that can be scored")

    return Marks(
        right=np.concatenate([block.right for block in blocks]),
        exact=np.concatenate([block.exact for block in blocks]),
        measured=np.concatenate([block.measured for block in blocks]),
        labels=np.concatenate([block.labels for block in blocks]),
        answers=np.concatenate([block.answers for block in blocks]),
        problems=_joined_if_whole([block.problems for block in blocks]),
        records=_joined_if_whole([block.records for block in blocks]),
    )


def _joined_if_whole(parts: Sequence[Numbers | None]) -> Numbers | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if len(present) == len(parts) else None


def _marks_of(block: ScoredBlock, measure: Measure | None) -> Marks:
    table = block.table
    prompts = table["prompt"].to_pylist()
    answers = block.judgement.answers.to_pylist()

    problems = None
    if all(prompts):
        problems = _row_hashes(map(without_instruction, prompts), answers)
    records = None
    if "sample" in table.column_names:
        ids = table["id"].to_pylist() if "id" in table.column_names else [""] * len(table)
        records = _row_hashes(ids, prompts, answers)

    return Marks(
        right=block.judgement.right.astype(float),
        exact=block.figures["full"].is_exact.astype(float),
        measured=measure.values(block) if measure and measure.values else np.full(len(table), np.nan),
        labels=_hashes(table["label"].to_pylist()),
        answers=_hashes(answer.replace(" ", "") for answer in answers),  # without rules, a notation may join atoms
        problems=problems,
        records=records,
    )


def _row_hashes(*columns: Iterable[str]) -> Numbers:
    """One hash for the texts of each row."""
    return _hashes(" \0 ".join(row) for row in zip(*columns, strict=True))


def _hashes(texts: Iterable[str]) -> Numbers:
    """A hash of each text. Texts that differ only in their white space hash alike."""
    evenly_spaced = (" ".join(text.split()) for text in texts)
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in evenly_spaced)
    return np.frombuffer(b"".join(digests), np.int64)
