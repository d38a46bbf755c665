"""Spelling the parts of a problem: elements, the chain with its arguments, and definitions."""

import numpy as np

from alchemy_core.plugin import BACK, FILLER, MARKERS
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.families import shown_pairs
from alchemy_core.records.chains.problems import Problems
from alchemy_core.spec import Spelling
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.render import Field, Piece
from alchemy_core.utils.arrays.rows import PAD, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

DEFINE, BECOMES, COMMA = DEFINITION_MARKS = ("<def>", ">", ",")
"""As in `<def> [T] A > C , B > A , C > B`."""

_MOST_POSITIONS = 1024


class Speller:
    """Its `words` number the atoms first, as the engine does, then the transformations, and then all else."""

    def __init__(self, engine: Engine, spelling: Spelling) -> None:
        self.engine = engine
        self.spelling = spelling
        rules = engine.rules
        self.tokens = [spelling.token(name) for name in rules.transformations]
        words = [*rules.alphabet, *self.tokens]
        self._first_choice = {}
        for name, arguments in rules.arguments.items():
            for argument in arguments:
                self._first_choice[name, argument.name] = len(words)
                words += argument.choices or ()
        self._marks = {mark: len(words) + place for place, mark in enumerate((*MARKERS, BACK, *DEFINITION_MARKS))}
        words += self._marks
        self._first_position = len(words)
        if any(map(self.numbers_positions, rules.definitions)):
            words += [str(position) for position in range(1, _MOST_POSITIONS + 1)]
        # An atom within an element has the notation's join before it; any other word has a space.
        self._first_inner = 0 if spelling.join == " " else len(words)
        inner = rules.alphabet if self._first_inner else ()
        self.words = Vocabulary([*words, *inner], leads=[" "] * len(words) + [spelling.join] * len(inner))
        self._atoms = Vocabulary(rules.alphabet, spelling.join) if inner else self.words

    def numbers_positions(self, name: str) -> bool:
        """Whether a definition is shown as an order of positions: `1 2 3 > 3 1 2`."""
        return self.engine.form_of(name) == "positions" and not self.engine.rules.definitions[name].examples

    def mark(self, mark: str) -> int:
        return self._marks[mark]

    def element(self, elements: Rows) -> Piece:
        return Piece(elements, self._atoms)

    def filler(self, elements: Rows) -> Piece:
        return Piece(np.where(elements == PAD, PAD, self.mark(FILLER)), self.words)

    def corrected(self, retracted: Rows, elements: Rows) -> Field:
        """The element or, in records that take one back first, `wrong <back> right`."""
        retries = retracted[:, :1] != PAD
        correction = np.hstack([np.full((len(elements), 1), self.mark(BACK)), self._as_words(elements)])
        first = self.element(rows.choose(retries[:, 0], retracted, elements))
        return first, Piece(np.where(retries, correction, PAD), self.words, keeps_lead=True)

    def steps(self, problems: Problems) -> Rows:
        """(records, depth, words): each transformation and its arguments, with PAD where a step has fewer."""
        chains = problems.chains
        rules = self.engine.rules
        if rows.is_constant(chains) and problems.arguments is None:
            names = rows.shifted(chains[:1], len(rules.alphabet))
            return np.broadcast_to(names[:, :, None], (*chains.shape, 1))
        names = rows.shifted(chains, len(rules.alphabet))[:, :, None]
        if problems.arguments is None:
            return names
        values = self._as_words(problems.arguments)
        for name, arguments in rules.arguments.items():
            is_here = chains == self.engine.names.numbers[name]
            for place, argument in enumerate(arguments):
                if argument.choices:
                    values[:, :, place, 0] += is_here * self._first_choice[name, argument.name]
        return np.concatenate([names, values.reshape(*chains.shape, -1)], axis=2)

    def chain(self, steps: Rows) -> str | Piece:
        """Some consecutive `steps` of each record; constant text where all records share them."""
        if steps.strides[0] == 0:
            return render.texts((Piece(steps[:1].reshape(1, -1), self.words),), 1)[0]
        return Piece(steps.reshape(len(steps), -1), self.words)

    def definitions(self, problems: Problems) -> tuple[Piece, ...]:
        """Those of the transformations in each record's chain. Each piece brings its own space."""
        pieces = []
        for name in self.engine.rules.definitions:
            if not (is_used := self.engine.uses(name, problems)).any():
                continue
            token = len(self.engine.rules.alphabet) + self.engine.names.numbers[name]
            heading = np.tile([self.mark(DEFINE), token], (len(problems), 1))
            for words in (heading, self._pairs(name, problems)):
                words = words if is_used.all() else np.where(is_used[:, None], words, PAD)
                pieces.append(Piece(words, self.words, keeps_lead=True))
        return tuple(pieces)

    def _pairs(self, name: str, problems: Problems) -> Rows:
        inputs, outputs = (
            rows.shifted(side, self._first_position) if self.numbers_positions(name) else self._as_words(side)
            for side in shown_pairs(self.engine, name, problems)
        )
        arrows, commas = (np.full((*inputs.shape[:2], 1), self.mark(mark)) for mark in (BECOMES, COMMA))
        return np.concatenate([inputs, arrows, outputs, commas], axis=2).reshape(len(problems), -1)[:, :-1]

    def _as_words(self, elements: Rows) -> Rows:
        """A copy of elements, along the last axis, as numbers among `words`."""
        if not self._first_inner:
            return elements.copy()
        words = rows.shifted(elements, self._first_inner)
        words[..., 0] = elements[..., 0]
        return words
