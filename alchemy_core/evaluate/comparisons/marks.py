"""A predictions file as a few numbers for each prediction, so that large files compare in little memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.comparisons.intervals import Shares
from alchemy_core.records import without_instruction
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class Marks:
    """`right` is for the final answer, and `exact` for the whole output. The numbers are hashes of texts."""

    right: Shares
    exact: Shares
    measured: Shares
    """By the figure that was asked for; NaN where a prediction does not count."""
    labels: Numbers
    answers: Numbers
    problems: Numbers | None
    """Of the prompt, less the marker that asks for a trace or for none, and its right answer. None without prompts."""
    record_of: Numbers | None = None
    """Where records have several samples, the number of each prediction's record."""

    @cached_property
    def weights(self) -> Shares:
        """The samples of a record share its weight, so that each record counts once, as it does in `score`."""
        if self.record_of is None:
            return np.ones(len(self.right))
        return np.asarray(1 / np.bincount(self.record_of)[self.record_of])


def marks_of(judged: Iterable[pa.Table], path: Path) -> Marks:
    """From the tables of `judge_file`."""
    blocks = []
    sampled = []
    for table in judged:
        blocks.append(_block(table))
        if "sample" in table.column_names:
            sampled.append(_record_keys(table))
    if not blocks:
        raise DataError(f"{path} has no predictions that can be scored")
    problems = [block.problems for block in blocks if block.problems is not None]
    record_of = None
    if len(sampled) == len(blocks):
        _, record_of = np.unique(np.concatenate(sampled), return_inverse=True)
    return Marks(
        right=np.concatenate([block.right for block in blocks]),
        exact=np.concatenate([block.exact for block in blocks]),
        measured=np.concatenate([block.measured for block in blocks]),
        labels=np.concatenate([block.labels for block in blocks]),
        answers=np.concatenate([block.answers for block in blocks]),
        problems=np.concatenate(problems) if len(problems) == len(blocks) else None,
        record_of=record_of,
    )


def _block(table: pa.Table) -> Marks:
    prompts = table["prompt"].to_pylist()
    answers = table["answer"].to_pylist()
    questions = map(without_instruction, prompts)
    problems = (f"{question} \0 {answer}" for question, answer in zip(questions, answers, strict=True))
    return Marks(
        right=columns.numbers(table["right"]).astype(float),
        exact=columns.numbers(table["exact"]).astype(float),
        measured=table["measured"].to_numpy(),
        labels=_hashes(table["label"].to_pylist()),
        answers=_hashes(answer.replace(" ", "") for answer in answers),  # without rules, a notation may join atoms
        problems=_hashes(problems) if all(prompts) else None,
    )


def _record_keys(table: pa.Table) -> Numbers:
    names = [name for name in ("id", "prompt", "answer") if name in table.column_names]
    rows = zip(*(table[name].to_pylist() for name in names), strict=True)
    return _hashes(map(" \0 ".join, rows))


def _hashes(texts: Iterable[str]) -> Numbers:
    """Texts that differ only in their white space hash alike."""
    digests = (blake2b(" ".join(text.split()).encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), np.int64)
