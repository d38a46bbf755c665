"""Reading single prompts in any notation, with their arguments and definitions. A misfit is a LookupError."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from alchemy_core.records.chains.families import Pairs, infer
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.text.codec import parse_pattern
from alchemy_core.records.text.speller import BECOMES, COMMA, DEFINE, Speller
from alchemy_core.spec import MAX_DEPTH, MAX_LENGTH
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

Element: TypeAlias = list[int]


@dataclass
class Parsed:
    element: Element
    chain: list[int] = field(default_factory=list)
    arguments: list[list[list[int]]] = field(default_factory=list)
    """For each step and each of its arguments, the cells."""
    pairs: dict[str, list[list[Element]]] = field(default_factory=dict)
    """For each definition, what it shows: pairs of an input and an output."""


class Parser:
    """It is lenient: whoever needs to be sure writes the problem again, and compares."""

    def __init__(self, speller: Speller) -> None:
        self._speller = speller
        self._engine = speller.engine
        self._rules = speller.engine.rules
        self._names = {token: number for number, token in enumerate(speller.tokens)}
        self._choices = {
            (name, argument.name): {word: number for number, word in enumerate(argument.choices or ())}
            for name, arguments in self._rules.arguments.items()
            for argument in arguments
        }

    def split_prompt(self, prompt: str) -> tuple[str, str]:
        """The text of the element and that of the chain; both are empty if the prompt has another form."""
        match = self._prompt_pattern.fullmatch(f" {prompt.strip()} ")  # an instruction may be empty
        return (match["element"], match["chain"]) if match else ("", "")

    def split_atoms(self, text: str) -> list[str]:
        if join := self._speller.spelling.join:
            return text.split(join) if join.strip() else text.split()
        atoms: list[str] = self._atom_pattern.findall(text)
        return atoms if "".join(atoms) == text else [text]

    def problems(self, texts: Sequence[tuple[str, str]]) -> Iterator[tuple[Numbers, Problems, Mask]]:
        """Those that can be read, in groups of one length: their places, and whether their prompts settle each step."""
        found = {}
        for place, (element, chain) in enumerate(texts):
            try:
                found[place] = self._parse(element, chain)
            except (LookupError, ValueError):
                continue
        places = np.array(list(found), np.int64)
        for _, picked in rows.groups(np.array([len(parsed.element) for parsed in found.values()], np.int64)):
            alike = [found[place] for place in places[picked].tolist()]
            yield places[picked], *self._as_arrays(alike)

    def _atoms(self, text: str) -> Element:
        numbers = self._engine.atoms.numbers
        return [numbers[atom] for atom in self.split_atoms(text.strip())]

    def _parse(self, element: str, text: str) -> Parsed:
        parsed = Parsed(self._atoms(element))
        chain, *definitions = text.split(f" {DEFINE} ") if self._rules.definitions else [text]
        words = chain.split()
        element_words = len(element.split())
        cursor = 0
        while cursor < len(words):
            parsed.chain.append(self._names[words[cursor]])
            name = self._engine.names.tokens[parsed.chain[-1]]
            cursor = cursor + 1
            cells = []
            for argument in self._rules.arguments.get(name, ()):
                if argument.choices:
                    cells.append([self._choices[name, argument.name][words[cursor]]])
                else:
                    cells.append(self._atoms(" ".join(words[cursor : cursor + element_words])))
                cursor += 1 if argument.choices else element_words
                if not argument.choices and len(cells[-1]) != len(parsed.element):
                    raise LookupError
            parsed.arguments.append(cells)
        for definition in definitions:
            token, pairs = definition.split(" ", 1)
            name = self._engine.names.tokens[self._names[token]]
            parsed.pairs[name] = self._pairs(name, pairs, len(parsed.element))
        used = {self._engine.names.tokens[number] for number in parsed.chain}
        is_within_limits = 0 < len(parsed.element) <= MAX_LENGTH and 0 < len(parsed.chain) <= MAX_DEPTH
        if not is_within_limits or parsed.pairs.keys() != used & self._rules.definitions.keys():
            raise LookupError
        return parsed

    def _pairs(self, name: str, text: str, length: int) -> list[list[Element]]:
        sides = [pair.split(f" {BECOMES} ") for pair in text.split(f" {COMMA} ")]
        if self._speller.numbers_positions(name):
            pairs = [[[int(word) - 1 for word in side.split()] for side in pair] for pair in sides]
        else:
            pairs = [[self._atoms(side) for side in pair] for pair in sides]
        count, width = self._shape(name, length)
        if len(pairs) != count or any(len(given) != width or not result for given, result in pairs):
            raise LookupError
        return pairs

    def _shape(self, name: str, length: int) -> tuple[int, int]:
        """How many pairs a definition shows, and how long their inputs are."""
        if examples := self._rules.definitions[name].examples:
            return examples, length
        return (1, length) if self._speller.numbers_positions(name) else (len(self._rules.alphabet), 1)

    def _as_arrays(self, alike: list[Parsed]) -> tuple[Problems, Mask]:
        elements = np.array([parsed.element for parsed in alike])
        chains = rows.from_lists([parsed.chain for parsed in alike])
        arguments = self._argument_cells(alike, chains.shape[1]) if self._rules.arguments else None
        shown = {name: self._shown(name, alike) for name in self._rules.definitions}
        examples = {name: pairs.inputs for name, pairs in shown.items() if self._rules.definitions[name].examples}
        problems = Problems(elements, chains, arguments, {}, examples)
        if not shown:
            return problems, np.ones(len(alike), bool)
        return infer(self._engine, problems, shown)

    def _argument_cells(self, alike: list[Parsed], depth: int) -> Rows:
        all_arguments = self._rules.arguments.values()
        has_elements = any(not argument.choices for arguments in all_arguments for argument in arguments)
        cells = np.full(
            (len(alike), depth, max(map(len, all_arguments)), len(alike[0].element) if has_elements else 1), PAD
        )
        for row, parsed in enumerate(alike):
            for step, arguments in enumerate(parsed.arguments):
                for place, values in enumerate(arguments):
                    cells[row, step, place, : len(values)] = values
        return cells

    def _shown(self, name: str, alike: list[Parsed]) -> Pairs:
        """Records whose chains lack the transformation get a stand-in, which no step uses."""
        count, width = self._shape(name, len(alike[0].element))
        absent = [[[0] * width] * 2] * count
        pairs = [pair for parsed in alike for pair in parsed.pairs.get(name, absent)]
        inputs, outputs = (rows.from_lists(side).reshape(len(alike), count, -1) for side in zip(*pairs, strict=True))
        return Pairs(inputs, outputs)

    @cached_property
    def _atom_pattern(self) -> re.Pattern[str]:
        alphabet = self._rules.alphabet
        return re.compile("." if max(map(len, alphabet)) == 1 else "|".join(map(re.escape, alphabet)))

    @cached_property
    def _prompt_pattern(self) -> re.Pattern[str]:
        spelling = self._speller.spelling
        characters = re.escape("".join(sorted({*"".join(self._rules.alphabet), *spelling.join})))
        values = {
            "element": f"(?P<element>[{characters}]+?)",
            "chain": f"(?P<chain>(?:{'|'.join(map(re.escape, self._names))}).*?)",
            "instruction": f"(?:{flexible(spelling.think)}|{flexible(spelling.direct)})",
            "rules": ".*",
            None: "",
        }
        parts = parse_pattern(spelling.input.strip())
        expression = "".join(flexible(constant) + values[name] for constant, name in parts)
        return re.compile(rf" ?{expression} ?", re.DOTALL)


def flexible(text: str) -> str:
    """A regular expression for this text, with any white space where it has some."""
    return r"\s+".join(map(re.escape, re.split(r"\s+", text)))


@lru_cache(maxsize=256)
def parser_of(speller: Speller) -> Parser:
    return Parser(speller)
