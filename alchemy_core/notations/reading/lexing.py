"""Cutting a model's outputs into tokens, and giving each token a class. A row of classes is its output's outline."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER, BACK, FILLER, THINK, UNKNOWN
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Numbers
from alchemy_core.arrays.tokens import Tokens, tokenize
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.layout import Layout
from alchemy_core.notations.reading.parsing import parser_of

# The classes, which are letters so that an outline can be searched as text.
ATOM, NAME, VALUE, MARKER, SEPARATOR, RETRACTION, ANCHOR, WORD = "anvmsbew"
STRAY, FOREIGN = UNKNOWNS = "!?"
"""What the template never writes: a single symbol, which may be a garbled atom, and a word."""

_LINE = "\x01"  # a line break, as a token
_ARGUMENT = "\x02"  # stands before any token of an argument


@dataclass(frozen=True)
class Lexed:
    tokens: Tokens
    atoms: Numbers
    """The number of each token that is an atom."""
    outlines: list[str]
    """The distinct ones: `N O P [F2] <answer> O P N` has `aaanmaaa`."""
    which: Numbers
    """For each output, its place among `outlines`."""

    def characters(self, row: int, text: str, start: int, stop: int) -> tuple[int, int]:
        """Where some tokens of one output stand in its text."""
        spans, cursor = [], 0
        for code in self.tokens.codes[self.tokens.offsets[row] :][:stop].tolist():
            word = self.tokens.words[code].removeprefix(_ARGUMENT).replace(_LINE, "\n")
            cursor = text.find(word, cursor) + len(word)
            spans.append((cursor - len(word), cursor))
        return spans[start][0], spans[-1][1]


class Lexer:
    """For the outputs of one layout."""

    def __init__(self, codec: Codec, layout: Layout) -> None:
        self._codec, self._atoms = codec, codec.engine.atoms.numbers
        self._join = set(codec.spelling.join) - {" "}
        self._has_lines = any("\n" in part for part in layout.parts if isinstance(part, str))
        self._cutter = None
        if punctuation := layout.touching | self._join:
            choices = [
                word for arguments in codec.rules.arguments.values() for a in arguments for word in a.choices or ()
            ]
            whole = [*codec.speller.tokens, *choices, THINK, ANSWER, FILLER, BACK]
            protected = sorted((word for word in whole if punctuation & set(word)), key=len, reverse=True)
            # Under the join `-`, the argument `-1` is whole, but in `8-1` it is an atom with the join before it.
            after_no_atom = f"(?<![{re.escape(''.join(set(''.join(self._atoms))))}])"
            choices = [after_no_atom + re.escape(word) for word in protected]
            self._cutter = re.compile(f"({'|'.join([*choices, *map(re.escape, sorted(punctuation))])})")

    def words(self, text: str) -> list[str]:
        """The tokens of one text that has no arguments."""
        spaced = text.replace(ANSWER, f" {ANSWER} ").replace("\n", f" {_LINE} " if self._has_lines else " ")
        return [atom for word in spaced.split() for part in self._cut(word) for atom in self._unjoined(part)]

    def squashed(self, text: str) -> str:
        """Text without what lexing drops, so that it can be compared with tokens."""
        return "".join(self.words(text))

    def class_of(self, word: str) -> str:
        """The class that a word has under any layout."""
        if word in self._atoms:
            return ATOM
        if word in self._codec.speller.tokens:
            return NAME
        if word.startswith(_ARGUMENT):
            return VALUE
        unknown = STRAY if len(word) == 1 or word == UNKNOWN else FOREIGN
        return {ANSWER: MARKER, BACK: RETRACTION, THINK: WORD, FILLER: WORD}.get(word, unknown)

    def lex(self, outputs: pa.Array, trace: Trace, classes: dict[str, str]) -> Lexed:
        """`classes` are those of the layout's own words."""
        texts = pc.replace_substring(outputs, ANSWER, f" {ANSWER} ")
        if self._has_lines:
            texts = pc.replace_substring(pc.utf8_trim_whitespace(texts), "\n", f" {_LINE} ")
        tokens = tokenize(texts)
        if self._cutter:
            tokens = _split(tokens, self._cut)
        if self._codec.rules.arguments:
            tokens = self._without_arguments(tokens, trace)
        if not self._codec.spelling.join:
            tokens = _split(tokens, self._unjoined)
        letters = "".join(classes.get(word) or self.class_of(word) for word in tokens.words)
        flat = np.frombuffer(letters.encode(), np.uint8).take(tokens.codes)
        outlines = columns.from_bytes(flat, tokens.counts).dictionary_encode()
        atoms = tokens.numbers(self._codec.engine.atoms)
        return Lexed(tokens, atoms, outlines.dictionary.to_pylist(), columns.numbers(outlines.indices))

    def _cut(self, word: str) -> list[str]:
        """`P.` is `P` and `.`, where the layout has a full stop right after a slot."""
        if self._cutter is None or word in self._atoms:
            return [word]
        return [part for part in self._cutter.split(word) if part and part not in self._join]

    def _unjoined(self, word: str) -> list[str]:
        """`NOP` is three atoms, where the notation puts nothing between them."""
        if self._codec.spelling.join:
            return [word]
        atoms = parser_of(self._codec.speller).split_atoms(word)
        return atoms if all(atom in self._atoms for atom in atoms) else [word]

    def _without_arguments(self, tokens: Tokens, trace: Trace) -> Tokens:
        """Arguments may look like atoms, so they are known by standing right after their transformation."""
        rules, spelling = self._codec.rules, self._codec.spelling
        counts = np.zeros((len(tokens.words), 2), np.int64)  # after each word: so many values, and second elements
        choices: set[str] = set()
        for name, arguments in rules.arguments.items():
            choices.update(word for argument in arguments for word in argument.choices or ())
            if (token := spelling.token(name)) in tokens.words:
                values = sum(bool(argument.choices) for argument in arguments)
                counts[tokens.words.index(token)] = values, len(arguments) - values
        may_be = tokens.flags(word for word in tokens.words if word in choices or self._is_atoms(word))
        places = np.arange(len(tokens.codes))
        owners = np.maximum.accumulate(np.where(may_be, 0, places))
        lengths = rows.lengths(trace.problems.elements)[tokens.owners] if spelling.join else 1
        values, elements = counts[tokens.codes[owners]].T
        is_near = (owners < places) & (places <= owners + values + elements * lengths)
        is_argument = is_near & (tokens.owners[owners] == tokens.owners)
        words = [*tokens.words, *(_ARGUMENT + word for word in tokens.words)]
        return Tokens(words, tokens.codes + is_argument * len(tokens.words), tokens.offsets)

    def _is_atoms(self, word: str) -> bool:
        return bool(word) and self._unjoined(word)[0] in self._atoms


def _split(tokens: Tokens, split: Callable[[str], Iterable[str]]) -> Tokens:
    numbers: dict[str, int] = {}
    parts = [[numbers.setdefault(part, len(numbers)) for part in split(word)] for word in tokens.words]
    return Tokens(list(numbers), *tokens.respelled(parts))
