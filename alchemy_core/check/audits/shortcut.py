"""The shortcut baseline: looking the answer up by the token at one place of the prompt.

Training alone decides both the place and the table, so luck on a small test cannot flatter it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.audits.results import Shortcut
from alchemy_core.check.audits.samples import sample_of
from alchemy_core.evaluate import Reason, Truth, are_right, as_outputs, labelled, solve
from alchemy_core.files import Source
from alchemy_core.utils.arrays import columns, tokens
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import find
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.vocabulary import Vocabulary

MOST_FITTED = 20_000
MOST_SCORED = 10_000
_REACH = 100
"""How many places from each end are tried."""
_PLACES = np.array([sign * count for count in range(1, _REACH + 1) for sign in (1, -1)])
"""1 is the first token and -1 the last. Of equally good places, the one nearest to an end is taken."""


@dataclass(frozen=True)
class _Table:
    """The commonest answer for each token. Answers are numbered by frequency, so 0 is the commonest of all."""

    keys: Hashes
    answers: Numbers

    @classmethod
    def of(cls, keys: Hashes, answers: Numbers) -> "_Table":
        distinct, which = np.unique(keys, return_inverse=True)
        base = int(answers.max(initial=0)) + 1
        pairs, counts = np.unique(which * base + answers, return_counts=True)
        owners, given = np.divmod(pairs, base)
        order = np.lexsort((-counts, owners))
        firsts = owners.searchsorted(np.arange(len(distinct)))
        return cls(distinct, given[order][firsts])

    def look_up(self, keys: Hashes) -> Numbers:
        places, is_known = find(self.keys, keys)
        found = np.zeros(len(keys), np.int64)
        found[is_known] = self.answers[places[is_known]]
        return found


@dataclass(frozen=True)
class Lookup:
    """A model that sees one token of the prompt. To a token that is new, it gives training's commonest answer."""

    place: int
    by_character: bool
    table: _Table
    answers: Sequence[str]

    def outputs(self, prompts: pa.Array) -> pa.Array:
        (keys,) = _tokens_at(prompts, np.array([self.place]), self.by_character)
        return as_outputs(self.answers[number] for number in self.table.look_up(keys).tolist())

    def shortcut(self, accuracy: float) -> Shortcut:
        return Shortcut(accuracy=accuracy, place=self.place, token="character" if self.by_character else "word")


def fit_lookup(trained: Sequence[Source]) -> Lookup | None:
    """On an equal share of records from each source. None if no record has an answer."""
    by_character = not all(source.spaced for source in trained)
    blocks = []
    halves = []
    given = []
    for source in trained:
        for prompts, answers in _answered(source, max(1, MOST_FITTED // len(trained))):
            blocks.append(_tokens_at(prompts, _PLACES, by_character))
            halves.append(tokens.keys(prompts) % np.uint64(2) == 0)
            given += answers.to_pylist()
    if not given:
        return None
    numbers = {answer: number for number, (answer, _) in enumerate(Counter(given).most_common())}
    numbered = np.array([numbers[answer] for answer in given])
    keys = np.concatenate(blocks, axis=1)
    half = np.concatenate(halves)
    best = max(np.flatnonzero(keys.any(axis=1)), key=lambda row: _merit(keys[row], numbered, half), default=0)
    return Lookup(int(_PLACES[best]), by_character, _Table.of(keys[best], numbered), list(numbers))


def shortcut_on(test: Source, lookup: Lookup | None) -> Shortcut | None:
    """Its accuracy on the test's records, or on a sample of them."""
    if lookup is None:
        return None
    right = records = 0
    for table in sample_of(test, MOST_SCORED):
        outputs = lookup.outputs(columns.whole(table["input"]))
        right += int(are_right(_truths(test, table), outputs).sum())
        records += len(table)
    return lookup.shortcut(right / records) if records else None


def _merit(keys: Hashes, answers: Numbers, half: Mask) -> int:
    """How many records a place gets right when each half of training is looked up in the table of the other.

    On its own records, a place with many different tokens would win by memory. Equal prompts are in the same half.
    """
    right = 0
    for fitted in (half, ~half):
        table = _Table.of(keys[fitted], answers[fitted])
        right += int((table.look_up(keys[~fitted]) == answers[~fitted]).sum())
    return right


def _tokens_at(prompts: pa.Array, places: Numbers, by_character: bool) -> Hashes:
    """(places, prompts): a hash of each token, or 0 where the prompt is too short."""
    if by_character:
        prompts = _spelled_out(prompts)
    split = tokens.tokenize(prompts)
    hashes = Vocabulary(split.words).hashes.take(split.codes)
    found = np.zeros((len(places), len(prompts)), np.uint64)
    for row, place in enumerate(places.tolist()):
        is_there = split.counts >= abs(place)
        at = split.offsets[:-1] + place - 1 if place > 0 else split.offsets[1:] + place
        found[row, is_there] = hashes[at[is_there]]
    return found


def _spelled_out(prompts: pa.Array) -> pa.Array:
    """With a space after each character, and without the middle that is out of reach."""
    squeezed = pc.binary_join(pc.utf8_split_whitespace(prompts), columns.scalar(""))
    ends = pc.utf8_replace_slice(squeezed, _REACH, -_REACH, "")
    return pc.replace_substring_regex(ends, "(.)", r"\1 ")


def _answered(source: Source, most: int) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Prompts with their answers."""
    for table in sample_of(source, most):
        if "answer" in table.column_names:
            answers = columns.whole(table["answer"])
        else:
            answers = columns.merged(len(table), [(truth.places, truth.answers) for truth in _truths(source, table)])
        has_answer = ~columns.is_empty(answers)
        if has_answer.any():
            yield columns.take(columns.whole(table["input"]), has_answer), columns.take(answers, has_answer)


def _truths(source: Source, table: pa.Table) -> list[Truth]:
    """As the judge has them. An audit refuses no record, so one that has none is never answered rightly."""
    labels = columns.whole(table["output"])
    solved = solve(source.rulebook, columns.whole(table["input"]), labels)
    unsolved = np.flatnonzero(solved.reasons != Reason.NONE)
    return [*solved.solutions, *labelled(source.rulebook.forms, labels, unsolved)]
