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
from alchemy_core.evaluate import AnswerKey, answer_key, as_outputs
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
class _AnswerTable:
    """The commonest answer for each token. Answers are numbered by frequency, so 0 is the commonest of all."""

    keys: Hashes
    answers: Numbers

    @classmethod
    def fit(cls, keys: Hashes, answers: Numbers) -> "_AnswerTable":
        """The table for records with these tokens and answers. Of equally common answers, the lower number wins."""
        distinct, token_numbers = np.unique(keys, return_inverse=True)
        base = int(answers.max(initial=0)) + 1
        pairs, counts = np.unique(token_numbers * base + answers, return_counts=True)
        pair_tokens, pair_answers = np.divmod(pairs, base)

        commonest_first = np.lexsort((-counts, pair_tokens))
        first_of_each_token = pair_tokens.searchsorted(np.arange(len(distinct)))
        return cls(distinct, pair_answers[commonest_first][first_of_each_token])

    def look_up(self, keys: Hashes) -> Numbers:
        """The answer for each token, or 0 for a new one."""
        places, is_known = find(self.keys, keys)
        answers = np.zeros(len(keys), np.int64)
        answers[is_known] = self.answers[places[is_known]]
        return answers


@dataclass(frozen=True)
class ShortcutModel:
    """A model that sees one token of the prompt. To a token that is new, it gives training's commonest answer."""

    place: int
    by_character: bool
    table: _AnswerTable
    answers: Sequence[str]

    def outputs(self, prompts: pa.Array) -> pa.Array:
        """What the model writes for these prompts."""
        (keys,) = _tokens_at(prompts, np.array([self.place]), self.by_character)
        numbers = self.table.look_up(keys).tolist()
        return as_outputs(self.answers[number] for number in numbers)

    def shortcut(self, accuracy: float) -> Shortcut:
        """The result for this model, given its accuracy."""
        return Shortcut(accuracy=accuracy, place=self.place, token="character" if self.by_character else "word")


def fit_shortcut(trained: Sequence[Source]) -> ShortcutModel | None:
    """Fit the model on an equal share of records from each source. None if no record has an answer."""
    by_character = not all(source.spaced for source in trained)
    blocks = []
    given = []
    for source in trained:
        for prompts, answers in _prompts_with_answers(source, max(1, MOST_FITTED // len(trained))):
            blocks.append(prompts)
            given += answers.to_pylist()
    if not given:
        return None

    by_frequency = [answer for answer, _ in Counter(given).most_common()]
    numbers = {answer: number for number, answer in enumerate(by_frequency)}
    answer_numbers = np.array([numbers[answer] for answer in given])
    longest = max(pc.max(pc.utf8_length(prompts)).as_py() for prompts in blocks)
    places = _PLACES[: 2 * max(1, longest)]  # no prompt has more tokens than characters
    keys = np.concatenate([_tokens_at(prompts, places, by_character) for prompts in blocks], axis=1)
    half = np.concatenate([tokens.keys(prompts) % np.uint64(2) == 0 for prompts in blocks])

    reached = np.flatnonzero(keys.any(axis=1))  # the places at which some prompt has a token
    best = max(reached, key=lambda row: _held_out_hits(keys[row], answer_numbers, half), default=0)
    table = _AnswerTable.fit(keys[best], answer_numbers)
    return ShortcutModel(int(places[best]), by_character, table, by_frequency)


def score_shortcut(model: ShortcutModel, test: Source) -> Shortcut | None:
    """The model's accuracy on a test's records, or on a sample of them. None if there are none."""
    right = 0
    records = 0
    for table in sample_of(test, MOST_SCORED):
        outputs = model.outputs(columns.whole(table["input"]))
        right += int(_answer_key(test, table).are_right(outputs).sum())
        records += len(table)
    return model.shortcut(right / records) if records else None


def _held_out_hits(keys: Hashes, answers: Numbers, half: Mask) -> int:
    """How many records a place gets right when each half of training is looked up in the table of the other.

    On its own records, a place with many different tokens would win by memory. Equal prompts are in the same half.
    """
    right = 0
    for fitted in (half, ~half):
        table = _AnswerTable.fit(keys[fitted], answers[fitted])
        right += int((table.look_up(keys[~fitted]) == answers[~fitted]).sum())
    return right


def _tokens_at(prompts: pa.Array, places: Numbers, by_character: bool) -> Hashes:
    """A hash of the token at each place (rows) of each prompt (columns), or 0 where the prompt is too short."""
    if by_character:
        prompts = _as_characters(prompts)
    split = tokens.tokenize(prompts)
    hashes = Vocabulary(split.words).hashes.take(split.codes)
    starts = split.offsets[:-1]
    ends = split.offsets[1:]

    found = np.zeros((len(places), len(prompts)), np.uint64)
    for row, place in enumerate(places.tolist()):
        is_there = split.counts >= abs(place)
        at = starts + place - 1 if place > 0 else ends + place
        found[row, is_there] = hashes[at[is_there]]
    return found


def _as_characters(prompts: pa.Array) -> pa.Array:
    """The prompts with a space after each character, and without the middle that is out of reach."""
    squeezed = pc.binary_join(pc.utf8_split_whitespace(prompts), columns.scalar(""))
    ends = pc.utf8_replace_slice(squeezed, _REACH, -_REACH, "")
    return pc.replace_substring_regex(ends, "(.)", r"\1 ")


def _prompts_with_answers(source: Source, most: int) -> Iterator[tuple[pa.Array, pa.Array]]:
    """A sample of the records that have an answer, in blocks."""
    for table in sample_of(source, most):
        is_computed = "answer" in table.column_names
        answers = columns.whole(table["answer"]) if is_computed else _answer_key(source, table).answers
        has_answer = ~columns.is_empty(answers)
        if has_answer.any():
            yield columns.take(columns.whole(table["input"]), has_answer), columns.take(answers, has_answer)


def _answer_key(source: Source, table: pa.Table) -> AnswerKey:
    return answer_key(source.rulebook, columns.whole(table["input"]), columns.whole(table["output"]))
