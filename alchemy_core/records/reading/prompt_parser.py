"""Parsing the prompts of chains one by one, in any notation, with their arguments and definitions."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from alchemy_core.records.chains.families import Pairs, infer_functions
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.text.notation_patterns import parse_pattern
from alchemy_core.records.text.speller import BECOMES, COMMA, DEFINE, Speller
from alchemy_core.spec import MAX_DEPTH, MAX_LENGTH
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

_Element: TypeAlias = list[int]
_Cells: TypeAlias = list[int]
"""One argument: the number of its value, or a second element."""
_Pair: TypeAlias = list[_Element]
"""An input and an output, by which a definition is shown."""


class ParsedBatch(NamedTuple):
    """The problems of some of the prompts that were read together."""

    places: Numbers
    problems: Problems
    is_settled: Mask
    """False where a prompt's examples fit functions that give different steps."""


class _ParsedPrompt(NamedTuple):
    """One problem, as lists of numbers."""

    element: _Element
    chain: list[int]
    arguments: list[list[_Cells]]
    """The arguments of each step."""
    pairs: dict[str, list[_Pair]]
    """What each definition shows."""


class PromptParser:
    """Parses prompts in one notation. It is lenient: whoever needs to be sure writes the problem again, and compares.

    Within it, a text that does not fit raises LookupError or ValueError.
    """

    def __init__(self, speller: Speller) -> None:
        self._speller = speller
        self._engine = speller.engine
        self._rules = speller.engine.rules
        self._token_numbers = {token: number for number, token in enumerate(speller.tokens)}

        self._choice_numbers = {}
        for name, arguments in self._rules.arguments.items():
            for argument in arguments:
                words = argument.choices or ()
                self._choice_numbers[name, argument.name] = {word: number for number, word in enumerate(words)}

    def split_prompt(self, prompt: str) -> tuple[str, str]:
        """The text of the element and that of the chain; both are empty if the prompt has another form."""
        match = self._prompt_regex.fullmatch(f" {prompt.strip()} ")  # an instruction may be empty
        if match is None:
            return "", ""
        return match["element"], match["chain"]

    def split_atoms(self, text: str) -> list[str]:
        """Split an element at the notation's join. The pieces need not be atoms of the alphabet."""
        join = self._speller.spelling.join
        if join.strip():
            return text.split(join)
        if join:
            return text.split()

        atoms: list[str] = self._atom_regex.findall(text)
        return atoms if "".join(atoms) == text else [text]

    def problems(self, texts: Sequence[tuple[str, str]]) -> Iterator[ParsedBatch]:
        """Parse pairs of an element and a chain. Those that can be read come in groups of one length."""
        parsed = {}
        for place, (element_text, chain_text) in enumerate(texts):
            try:
                parsed[place] = self._parse(element_text, chain_text)
            except (LookupError, ValueError):
                continue

        places = np.array(list(parsed), np.int64)
        lengths = np.array([len(prompt.element) for prompt in parsed.values()], np.int64)
        for _, picked in rows.groups(lengths):
            prompts = [parsed[place] for place in places[picked].tolist()]
            yield self._as_arrays(places[picked], prompts)

    def _parse(self, element_text: str, chain_text: str) -> _ParsedPrompt:
        element = self._parse_element(element_text)
        definitions: list[str] = []
        if self._rules.definitions:
            chain_text, *definitions = chain_text.split(f" {DEFINE} ")

        prompt = _ParsedPrompt(element, chain=[], arguments=[], pairs={})
        self._parse_steps(prompt, chain_text.split(), len(element_text.split()))
        if not (0 < len(element) <= MAX_LENGTH and 0 < len(prompt.chain) <= MAX_DEPTH):
            raise ValueError("past a limit")

        names = self._engine.names.tokens
        for definition in definitions:
            token, pairs_text = definition.split(" ", 1)
            name = names[self._token_numbers[token]]
            prompt.pairs[name] = self._parse_pairs(name, pairs_text, len(element))

        used = {names[number] for number in prompt.chain}
        if prompt.pairs.keys() != used & self._rules.definitions.keys():
            raise ValueError("other definitions than the chain needs")
        return prompt

    def _parse_element(self, text: str) -> _Element:
        numbers = self._engine.atoms.numbers
        return [numbers[atom] for atom in self.split_atoms(text.strip())]

    def _parse_steps(self, prompt: _ParsedPrompt, words: list[str], words_in_element: int) -> None:
        """Add the transformations and arguments in the words of a chain to a prompt."""
        cursor = 0
        while cursor < len(words):
            number = self._token_numbers[words[cursor]]
            name = self._engine.names.tokens[number]
            cursor += 1

            arguments = []
            for argument in self._rules.arguments.get(name, ()):
                if argument.choices:
                    cells = [self._choice_numbers[name, argument.name][words[cursor]]]
                    cursor += 1
                else:
                    cells = self._parse_element(" ".join(words[cursor : cursor + words_in_element]))
                    cursor += words_in_element
                    if len(cells) != len(prompt.element):
                        raise ValueError("a second element of another length")
                arguments.append(cells)

            prompt.chain.append(number)
            prompt.arguments.append(arguments)

    def _parse_pairs(self, name: str, text: str, length: int) -> list[_Pair]:
        """The pairs of one definition, for an element of this length."""
        parse_side = _parse_positions if self._speller.numbers_positions(name) else self._parse_element
        count, input_length = self._shape_of_pairs(name, length)

        pairs = []
        for pair_text in text.split(f" {COMMA} "):
            given, result = map(parse_side, pair_text.split(f" {BECOMES} "))
            if len(given) != input_length or not result:
                raise ValueError("a pair of another length")
            pairs.append([given, result])
        if len(pairs) != count:
            raise ValueError("another number of pairs")
        return pairs

    def _shape_of_pairs(self, name: str, length: int) -> tuple[int, int]:
        """How many pairs a definition shows, and how long their inputs are."""
        examples = self._rules.definitions[name].examples
        if examples:
            return examples, length
        if self._speller.numbers_positions(name):
            return 1, length
        return len(self._rules.alphabet), 1

    def _as_arrays(self, places: Numbers, prompts: list[_ParsedPrompt]) -> ParsedBatch:
        """Prompts of one length as a batch, with functions that fit their definitions."""
        elements = np.array([prompt.element for prompt in prompts])
        chains = rows.from_lists([prompt.chain for prompt in prompts])
        arguments = self._argument_cells(prompts, chains.shape[1]) if self._rules.arguments else None
        if not self._rules.definitions:
            return ParsedBatch(places, Problems(elements, chains, arguments), np.ones(len(prompts), bool))

        shown = {name: self._pairs_as_arrays(name, prompts) for name in self._rules.definitions}
        examples = {name: pairs.inputs for name, pairs in shown.items() if self._rules.definitions[name].examples}
        without_functions = Problems(elements, chains, arguments, examples=examples)
        problems, is_settled = infer_functions(self._engine, without_functions, shown)
        return ParsedBatch(places, problems, is_settled)

    def _argument_cells(self, prompts: list[_ParsedPrompt], depth: int) -> Rows:
        """The arguments of all prompts, as `Problems.arguments` has them."""
        by_transformation = self._rules.arguments.values()
        has_second_elements = any(not argument.choices for argument in chain.from_iterable(by_transformation))
        most_arguments = max(map(len, by_transformation))
        most_cells = len(prompts[0].element) if has_second_elements else 1

        cells = np.full((len(prompts), depth, most_arguments, most_cells), PAD)
        for row, prompt in enumerate(prompts):
            for step, arguments in enumerate(prompt.arguments):
                for place, values in enumerate(arguments):
                    cells[row, step, place, : len(values)] = values
        return cells

    def _pairs_as_arrays(self, name: str, prompts: list[_ParsedPrompt]) -> Pairs:
        """The pairs of one definition. Prompts whose chains lack it get stand-ins, which no step uses."""
        count, input_length = self._shape_of_pairs(name, len(prompts[0].element))
        zeros = [0] * input_length
        stand_ins = [[zeros, zeros]] * count

        pairs = chain.from_iterable(prompt.pairs.get(name, stand_ins) for prompt in prompts)
        inputs, outputs = zip(*pairs, strict=True)
        shape = (len(prompts), count, -1)
        return Pairs(rows.from_lists(inputs).reshape(shape), rows.from_lists(outputs).reshape(shape))

    @cached_property
    def _atom_regex(self) -> re.Pattern[str]:
        alphabet = self._rules.alphabet
        if max(map(len, alphabet)) == 1:
            return re.compile(".")
        return re.compile("|".join(map(re.escape, alphabet)))

    @cached_property
    def _prompt_regex(self) -> re.Pattern[str]:
        spelling = self._speller.spelling
        element_characters = "".join(sorted(set("".join(self._rules.alphabet) + spelling.join)))
        any_token = "|".join(map(re.escape, self._token_numbers))
        placeholders = {
            "element": f"(?P<element>[{re.escape(element_characters)}]+?)",
            "chain": f"(?P<chain>(?:{any_token}).*?)",
            "instruction": f"(?:{_with_any_spaces(spelling.think)}|{_with_any_spaces(spelling.direct)})",
            "rules": ".*",
        }

        expression = ""
        for constant, name in parse_pattern(spelling.input.strip()):
            expression += _with_any_spaces(constant)
            if name is not None:
                expression += placeholders[name]
        return re.compile(rf" ?{expression} ?", re.DOTALL)


@lru_cache(maxsize=256)
def parser_of(speller: Speller) -> PromptParser:
    """The one parser of a speller, which keeps its compiled expressions."""
    return PromptParser(speller)


def _parse_positions(text: str) -> list[int]:
    return [int(word) - 1 for word in text.split()]


def _with_any_spaces(text: str) -> str:
    """A regular expression for this text, with any white space where it has some."""
    return r"\s+".join(map(re.escape, re.split(r"\s+", text)))
