"""The tokens of any trace, read without a template or rules, and what may fairly stand in the place of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import NamedTuple

from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.extractor import Extracted
from alchemy_core.records import AnswerForm

_WORD = re.compile(r"\S+")
_MARKER = re.compile(r"</?[\w|]+>")
_NAME = re.compile(r"\[[^\W\d]\w*\]")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_PART_OF_A_WORD = re.compile(rf"{_MARKER.pattern}|{_NAME.pattern}|\d+(?:\.\d+)?(?!\w)|\w+|\S")
_SHAPES = (
    (re.compile(r"[^\W\dA-Z_]{2,}"), "aa"),
    (re.compile(r"[^\W\dA-Z_]"), "a"),
    (re.compile(r"[A-Z]{2,}"), "AA"),
    (re.compile(r"[A-Z]"), "A"),
    (re.compile(r"\d+"), "0"),
)
_ORDINARY_WORDS = ("aa", "Aaa")
"""The shapes of words that may be any part of speech."""

_LONGEST_MARKUP = 40
_ONLY_MARKUP = re.compile(r"(?:\\[a-z]++|[\W_])*+")


class Token(NamedTuple):
    """A token of a text. Its `kind` is empty for a marker or a sign, which holds no value."""

    text: str
    start: int
    kind: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Replacement(NamedTuple):
    """A token of a trace, and the text that takes its place. Positions count from 1."""

    position: int
    token: Token
    planted: str


@dataclass(frozen=True)
class Splitter:
    """Cuts texts into tokens: words, and within a word its markers, atoms, numbers and signs."""

    form: AnswerForm
    keeps_words_whole: bool
    """Whether the model has one token for each word, and so could not read a part of one."""

    def tokens(self, text: str, start: int = 0, end: int | None = None) -> list[Token]:
        """The tokens of a text, or of a part of it."""
        tokens = []
        for word in _WORD.finditer(text, start, len(text) if end is None else end):
            place = word.start()
            for part in self._parts(word[0]):
                place = text.index(part, place)
                tokens.append(Token(part, place, "atom" if self.form.atoms(part) else _kind_by_shape(part)))
                place += len(part)
        return tokens

    def _parts(self, word: str) -> Iterator[str]:
        if self.keeps_words_whole:
            yield word
        elif atoms := self.form.atoms(word):
            yield from atoms
        else:
            for part in _PART_OF_A_WORD.findall(word):
                yield from self.form.atoms(part) or [part]


@lru_cache(maxsize=4096)
def _kind_by_shape(token: str) -> str:
    """`number`, `name` for one such as `[F1]`, or else the pattern of its letters and digits: `x12` is like `y3`."""
    if _MARKER.fullmatch(token) or not any(map(str.isalnum, token)):
        return ""
    if _NUMBER.fullmatch(token):
        return "number"
    if _NAME.fullmatch(token):
        return "name"
    for pattern, shape in _SHAPES:
        token = pattern.sub(shape, token)
    return token


def trace_span(output: str, form: AnswerForm, answer: Extracted) -> tuple[int, int]:
    """Where the trace of an output starts and ends. It is all that comes before the `answer` is first declared."""
    slots = form.slots(output)
    if slots and slots.reasoning is not None and answer.text in slots.answer:
        opening = form.text_before("reasoning").strip()
        start = output.find(slots.reasoning, len(opening) if output.startswith(opening) else 0)
        return start, start + len(slots.reasoning)

    last_mention = max(0, output.rfind(answer.text))
    return 0, min([last_mention, *_declarations(output, answer.text)])


def _declarations(output: str, answer: str) -> Iterator[int]:
    """The start of each tag, box or phrase such as "final answer" that this answer follows."""
    firm_phrases = [phrase for phrase in phrases.PHRASE.finditer(output) if phrase["firm"]]
    for mark in (*phrases.TAG.finditer(output), *firm_phrases):
        start = output.find(answer, mark.end(), mark.end() + _LONGEST_MARKUP + len(answer))
        if start >= 0 and _ONLY_MARKUP.fullmatch(output, mark.end(), start):
            yield mark.start()


def with_stand_ins(trace: list[Token], labelled: Sequence[Token]) -> list[Token]:
    """A trace whose markers and names have the kind of the label's value in their place, if both are equally long.

    Under reinforcement a model may come to write a spare token, such as `<filler>` or `[F3]`, for a value.
    """
    if len(trace) != len(labelled):
        return trace

    tokens = []
    for token, other in zip(trace, labelled, strict=True):
        stands_in = token.kind in ("", "name") and other.kind
        tokens.append(token._replace(kind=other.kind) if stands_in else token)
    return tokens


def by_kind(tokens: Iterable[Token]) -> dict[str, set[str]]:
    """The different texts of each kind."""
    texts = defaultdict(set)
    for token in tokens:
        if token.kind:
            texts[token.kind].add(token.text)
    return texts


def draw_replacement(
    trace: Sequence[Token], record: Sequence[Token], spare: Mapping[str, set[str]], position: int | None, rng: Random
) -> Replacement | None:
    """Draw a token of a trace, or take the one at `position`, and another of its kind for its place.

    That other comes from the `record`, which is the prompt and the output, so the model has read or written it there.
    If the record has none, it comes from the `spare` ones, which the model wrote for other records.
    """
    of_kind = {kind: texts if len(texts) > 1 else spare.get(kind, texts) for kind, texts in by_kind(record).items()}
    positions = [number for number, token in enumerate(trace, 1) if len(of_kind.get(token.kind, ())) > 1]
    has_values = bool(positions)
    if not has_values:  # as in a trace of fillers
        positions = list(range(1, len(trace) + 1))
    positions = [number for number in positions if position in (None, number)]
    if not positions:
        return None

    chosen = rng.choice(positions)
    token = trace[chosen - 1]
    others = (of_kind[token.kind] if has_values else _commonest_kind(record)) - {token.text}
    if token.kind in _ORDINARY_WORDS:
        others = (others & _with_like_neighbours(token.text, record)) or others
    return Replacement(chosen, token, rng.choice(sorted(others))) if others else None


def _commonest_kind(record: Sequence[Token]) -> set[str]:
    """The texts of the kind that has the most tokens."""
    counts = Counter(token.kind for token in record if token.kind)
    commonest = max(counts, key=counts.__getitem__, default=None)
    return {token.text for token in record if token.kind == commonest}


def _with_like_neighbours(word: str, record: Sequence[Token]) -> set[str]:
    """The tokens that stand between the same two as this word does somewhere, as `or` does where `and` does."""
    texts = [token.text for token in record]
    triples = list(zip(texts, texts[1:], texts[2:], strict=False))
    left = {before for before, middle, _ in triples if middle == word}
    right = {after for _, middle, after in triples if middle == word}
    return {middle for before, middle, after in triples if before in left and after in right}
