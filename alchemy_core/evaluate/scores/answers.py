"""The tasks that `export lm-eval` wrote at 5cf64a0 import `is_right` from here."""

from collections.abc import Sequence

from alchemy_core.evaluate.judging import judge


def is_right(text: str, answer: str, alphabet: Sequence[str] | None = None) -> bool:
    return judge.is_right(text, answer, [{"alphabet": alphabet}] if alphabet else [])
