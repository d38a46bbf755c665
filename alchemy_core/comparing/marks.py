"""A predictions file as a few numbers for each prediction, so that large files compare in little memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np

from alchemy_core.arrays.rows import Numbers
from alchemy_core.comparing.intervals import Shares
from alchemy_core.errors import DataError
from alchemy_core.scoring.predictions import from_file

_INSTRUCTION = re.compile(r"<(think|answer)>\s*$")


@dataclass(frozen=True)
class Marks:
    """`right` is for the final answer, and `exact` for the whole output. The rest are hashes of texts."""

    right: Shares
    exact: Shares
    labels: Numbers
    answers: Numbers
    problems: Numbers | None
    """Of the prompt, less the marker that asks for a trace or for none, and its right answer. None without prompts."""


def read_marks(path: Path, **rules: object) -> Marks:
    blocks = []
    has_prompts = True
    for table in from_file(path, "prompt", "predict", "label"):
        prompts, predicts, labels = (table[name].to_pylist() for name in ("prompt", "predict", "label"))
        answers = [label.rpartition("<answer>")[2] for label in labels]
        has_prompts = has_prompts and all(prompts)
        problems = [
            f"{_INSTRUCTION.sub('', prompt)} \0 {answer}" for prompt, answer in zip(prompts, answers, strict=True)
        ]
        right = np.array(
            [(p or "").rpartition("<answer>")[2].split() == a.split() for p, a in zip(predicts, answers, strict=True)],
            float,
        )
        exact = np.array([(p or "").strip() == a.strip() for p, a in zip(predicts, labels, strict=True)], float)
        blocks.append((right, exact, _hashes(labels), _hashes(answers), _hashes(problems)))
    if not blocks:
        raise DataError(f"{path} has no predictions")
    joined = [np.concatenate(column) for column in zip(*blocks, strict=True)]
    return Marks(joined[0], joined[1], joined[2], joined[3], joined[4] if has_prompts else None)


def _hashes(texts: Iterable[str]) -> Numbers:
    """Texts that differ only in their white space hash alike."""
    digests = (blake2b(" ".join(text.split()).encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), np.int64)
