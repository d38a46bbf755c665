"""Spelling the parts of a problem: elements, the chain with its arguments, and definitions."""

import numpy as np

from alchemy_core.plugin import BACK, FILLER, MARKERS
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.families import MAX_TABLE, shown_pairs
from alchemy_core.records.chains.problems import Problems
from alchemy_core.spec import Spelling
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.render import Field, Piece
from alchemy_core.utils.arrays.rows import PAD, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

# The marks of a definition, as in `<def> [T] A > C , B > A , C > B`.
DEFINE = "<def>"
BECOMES = ">"
COMMA = ","
DEFINITION_MARKS = (DEFINE, BECOMES, COMMA)


class Speller:
    """Spells the parts of a batch of problems in one notation.

    Its `words` number the atoms first, as the engine does, then the transformations, and then all else.
    """

    def __init__(self, engine: Engine, spelling: Spelling) -> None:
        rules = engine.rules
        self.engine = engine
        self.spelling = spelling
        self.tokens = [spelling.token(name) for name in rules.transformations]
        """Each transformation as a record spells it, such as `[F1]`."""

        words = [*rules.alphabet, *self.tokens]

        self._first_choice = {}
        for name, arguments in rules.arguments.items():
            for argument in arguments:
                self._first_choice[name, argument.name] = len(words)
                words += argument.choices or ()

        self._marks = {}
        for mark in (*MARKERS, BACK, *DEFINITION_MARKS):
            self._marks[mark] = len(words)
            words.append(mark)

        self._first_position = len(words)
        if any(map(self.numbers_positions, rules.definitions)):
            words += [str(position) for position in range(1, MAX_TABLE + 1)]

        # Each word has a space before it. An atom within an element has the notation's join instead, so under any
        # other join than a space, the atoms are listed a second time.
        leads = [" "] * len(words)
        if spelling.join == " ":
            self._first_inner_atom = 0
            self.words = Vocabulary(words, leads=leads)
            self._atoms = self.words
        else:
            self._first_inner_atom = len(words)
            leads += [spelling.join] * len(rules.alphabet)
            self.words = Vocabulary([*words, *rules.alphabet], leads=leads)
            self._atoms = Vocabulary(rules.alphabet, spelling.join)

    def numbers_positions(self, name: str) -> bool:
        """Whether a definition is shown as an order of positions: `1 2 3 > 3 1 2`."""
        return self.engine.form_of(name) == "positions" and not self.engine.rules.definitions[name].examples

    def element(self, elements: Rows) -> Piece:
        """The text of each record's element."""
        return Piece(elements, self._atoms)

    def filler(self, elements: Rows) -> Piece:
        """One `<filler>` for each atom of each record's element."""
        return Piece(np.where(elements == PAD, PAD, self._marks[FILLER]), self.words)

    def corrected(self, retracted: Rows, elements: Rows) -> Field:
        """Each record's element or, where one is taken back first, `wrong <back> right`."""
        has_retry = retracted[:, 0] != PAD
        first_attempt = self.element(rows.choose(has_retry, retracted, elements))

        back = np.full((len(elements), 1), self._marks[BACK])
        correction = np.where(has_retry[:, None], np.hstack([back, self._as_words(elements)]), PAD)
        return first_attempt, Piece(correction, self.words, keeps_lead=True)

    def steps(self, problems: Problems) -> Rows:
        """The words of each transformation and its arguments, as (records, depth, words). PAD fills shorter steps."""
        chains = problems.chains
        rules = self.engine.rules
        if rows.is_constant(chains) and problems.arguments is None:
            shared_names = rows.shifted(chains[:1], len(rules.alphabet))
            return np.broadcast_to(shared_names[:, :, None], (*chains.shape, 1))

        names = rows.shifted(chains, len(rules.alphabet))[:, :, None]
        if problems.arguments is None:
            return names

        # Second elements are words already. A choice still counts from 0, and moves up to its own words.
        values = self._as_words(problems.arguments)
        for name, arguments in rules.arguments.items():
            is_here = chains == self.engine.names.numbers[name]
            for place, argument in enumerate(arguments):
                if argument.choices:
                    values[:, :, place, 0] += is_here * self._first_choice[name, argument.name]
        return np.concatenate([names, values.reshape(*chains.shape, -1)], axis=2)

    def chain(self, steps: Rows) -> str | Piece:
        """The text of some consecutive `steps` of each record. It is constant where all records share them."""
        is_shared = steps.strides[0] == 0
        if not is_shared:
            return Piece(steps.reshape(len(steps), -1), self.words)

        of_first_record = Piece(steps[:1].reshape(1, -1), self.words)
        return render.texts((of_first_record,), 1)[0]

    def whole_chain(self, problems: Problems) -> Field:
        """The text of each record's chain, followed by the definitions that it needs."""
        return self.chain(self.steps(problems)), *self.definitions(problems)

    def definitions(self, problems: Problems) -> tuple[Piece, ...]:
        """The definitions of the transformations in each record's chain. Each piece brings its own space."""
        pieces = []
        for name in self.engine.rules.definitions:
            is_used = self.engine.uses(name, problems)
            if not is_used.any():
                continue

            token = len(self.engine.rules.alphabet) + self.engine.names.numbers[name]
            heading = np.tile([self._marks[DEFINE], token], (len(problems), 1))
            for words in (heading, self._pairs(name, problems)):
                shown = words if is_used.all() else np.where(is_used[:, None], words, PAD)
                pieces.append(Piece(shown, self.words, keeps_lead=True))
        return tuple(pieces)

    def _pairs(self, name: str, problems: Problems) -> Rows:
        """The words of each record's pairs: `input > output , input > output`."""
        pairs = shown_pairs(self.engine, name, problems)
        if self.numbers_positions(name):
            inputs = rows.shifted(pairs.inputs, self._first_position)
            outputs = rows.shifted(pairs.outputs, self._first_position)
        else:
            inputs = self._as_words(pairs.inputs)
            outputs = self._as_words(pairs.outputs)

        one_for_each_pair = (*inputs.shape[:2], 1)
        arrows = np.full(one_for_each_pair, self._marks[BECOMES])
        commas = np.full(one_for_each_pair, self._marks[COMMA])
        words = np.concatenate([inputs, arrows, outputs, commas], axis=2).reshape(len(problems), -1)
        return words[:, :-1]  # without the last comma

    def _as_words(self, elements: Rows) -> Rows:
        """A copy of elements, which lie along the last axis, as numbers among `words`."""
        if not self._first_inner_atom:
            return elements.copy()
        words = rows.shifted(elements, self._first_inner_atom)
        words[..., 0] = elements[..., 0]
        return words
