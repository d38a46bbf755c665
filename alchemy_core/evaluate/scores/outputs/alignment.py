"""An output beside the true one: where the steps of both end, and where they first part.

All places count the characters of a whole output.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from alchemy_core.evaluate.judging.steps import StepFlags

Span: TypeAlias = tuple[int, int]

_WORD = re.compile(r"\S+")


class AlignedStep(NamedTuple):
    """One step of both outputs. It begins where the one before it ends, so that no text is left out."""

    number: int
    state: str
    """`right`, `wrong`, `carried` (wrong, but it follows from the step before), `not_ready`, `needless`, `left_out`."""
    true_end: int
    end: int


class WrongToken(NamedTuple):
    """A token of an output, and the one that the true output has in its place. An empty span is a missing token."""

    written: Span
    true: Span | None = None


class Alignment(NamedTuple):
    """The true output, and how a written one compares with it."""

    true_output: str
    steps: Sequence[AlignedStep] = ()
    """Empty where the steps of the output cannot be told."""
    first_wrong: WrongToken | None = None


def step_states(flags: StepFlags) -> list[list[str]]:
    """For each output, the state of each of its steps."""
    states = {
        "left_out": ~flags.shown,
        "not_ready": flags.not_ready,
        "needless": flags.needless,
        "right": flags.right,
        "carried": flags.follows,
    }
    first_that_applies = np.select(list(states.values()), list(states), "wrong")
    return cast(list[list[str]], first_that_applies.T.tolist())


def word_spans(text: str, within: Span | None = None) -> list[Span]:
    """Where the words of a text, or of a part of it, stand."""
    start, stop = within or (0, len(text))
    return [word.span() for word in _WORD.finditer(text, start, stop)]


def spans_of(pieces: Iterable[str], text: str, start: int) -> Iterator[Span]:
    """Where these pieces stand, one after the other, in a text."""
    for piece in pieces:
        start = text.index(piece, start)
        yield start, start + len(piece)
        start += len(piece)


def first_difference(
    output: str, tokens: Sequence[Span], true_output: str, true_tokens: Sequence[Span]
) -> WrongToken | None:
    """The first of some tokens that is not the true one at its place. None if all are."""
    for token, true_token in zip_longest(tokens, true_tokens):
        if token is None:
            return WrongToken(_after(tokens), true_token)
        if true_token is None:
            return WrongToken(token)
        if output[slice(*token)] != true_output[slice(*true_token)]:
            return WrongToken(token, true_token)
    return None


def first_other_word(output: str, true_output: str) -> WrongToken | None:
    """The first word at which two whole outputs part."""
    return first_difference(output, word_spans(output), true_output, word_spans(true_output))


def _after(tokens: Sequence[Span]) -> Span:
    end = tokens[-1][1] if tokens else 0
    return end, end
