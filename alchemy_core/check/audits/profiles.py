"""What a split or file shows a model, gathered in one pass.

Tests are read first. Of the elements and prompts of training, only those that some test has are then kept, so its size
costs no memory.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from alchemy_core.check.audits.chain_sets import ChainSet
from alchemy_core.check.audits.excerpts import Excerpt, Reader
from alchemy_core.check.audits.problem_keys import function_keys, remainder_keys, whole_keys
from alchemy_core.evaluate import TagValue, tag_value
from alchemy_core.files import MOST_VALUES, Source
from alchemy_core.records import Engine, Group, Problems
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeyCounts, KeySet, distinct, find, union
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows


class Profile:
    """What tests and training have alike. All but `tokens` and `prompts` are of records that follow known rules."""

    def __init__(self, *, as_text: bool) -> None:
        self.as_text = as_text
        """Whether prompts are hashed as text, as they must be on both sides if either has files."""
        self.chains = ChainSet()
        self.lengths: set[int] = set()
        self.placed_atoms: set[tuple[int, str]] = set()
        """Each atom of an input element, with its position."""
        self.tokens: set[str] = set()
        self.arguments: dict[str, set[str]] = defaultdict(set)
        """The values of each argument, such as `R.n`."""
        self.functions: dict[str, KeySet] = defaultdict(KeySet)
        self.elements = KeySet()
        self.prompts = KeySet()
        self.tasks: Counter[str] = Counter()
        """The records of each."""
        self.tags: dict[str, set[TagValue]] = defaultdict(set)

    @property
    def atoms(self) -> set[str]:
        return {atom for _, atom in self.placed_atoms}

    @property
    def has_rules(self) -> bool:
        """Whether any record is a chain that follows known rules."""
        return bool(self.lengths)

    def _add_texts(self, excerpt: Excerpt) -> None:
        self.tokens |= excerpt.words()
        self.tasks.update(name for name, _ in excerpt.problems)
        for tags in excerpt.tags:
            for name, value in tags.items():
                if len(self.tags[name]) <= MOST_VALUES:
                    self.tags[name].add(tag_value(value))

    def _add_symbols(self, engine: Engine, problems: Problems) -> None:
        self.lengths.update(length for length, _ in rows.groups(rows.lengths(problems.elements)))
        self.placed_atoms |= engine.atoms.placed(problems.elements)
        for name, arguments in engine.rules.arguments.items():
            assert problems.arguments is not None
            cells = problems.arguments[problems.chains == engine.names.numbers[name]]
            for place, argument in enumerate(arguments):
                if words := list(argument.choices or ()):
                    self.arguments[f"{name}.{argument.name}"].update(words[n] for n in np.unique(cells[:, place, 0]))


class Tested(Profile):
    def __init__(self, source: Source, *, as_text: bool = False) -> None:
        super().__init__(as_text=as_text)
        self.reader = Reader(source)
        self.records = 0
        """Those that were read and recognised."""
        self.cells = 0
        """About how many numbers it takes to compute and write them."""
        self.copies = 0
        """The records whose answer is their input."""
        self.problems = KeyCounts()
        """The records of each, by its hash from `whole_keys`."""
        self.answers = KeyCounts()
        self.task_answers: Counter[str] = Counter()
        self.chains_by_names: dict[tuple[str, ...], KeyCounts] = defaultdict(KeyCounts)
        """The records of each chain, by which transformations it has."""
        for excerpt in self.reader.excerpts():
            self._add_texts(excerpt)
            self.task_answers.update(answer for _, answer in excerpt.problems)
            self.prompts.add(excerpt.prompts(as_text=as_text))
            for keys in whole_keys(excerpt):
                self.problems.add(keys)
            for group in excerpt.groups:
                self._add(group)

    def _add(self, group: Group) -> None:
        engine = group.codec.engine
        trace = group.trace
        self._add_symbols(engine, trace.problems)
        self.records += len(trace)
        pieces = (part for part in group.fields["output"] if not isinstance(part, str))
        self.cells += sum(state.size for state in trace.states) + sum(piece.rows.size for piece in pieces)
        self.copies += int(rows.equal(trace.states[0], trace.answer).sum())
        self.answers.add(engine.atoms.keys(trace.answer))
        self.elements.add(engine.atoms.keys(trace.states[0]))
        for name in engine.rules.definitions:
            self.functions[name].add(_function_keys(engine, name, trace.problems))
        self._add_chains(engine, *self.chains.add(group.codec, trace.problems.chains))

    def _add_chains(self, engine: Engine, keys: Hashes, chains: Rows, counts: Numbers) -> None:
        ordered = np.sort(chains, axis=1)
        names = rows.compact(ordered, np.diff(ordered, axis=1, prepend=PAD) != 0)
        for _, picked in rows.groups(np.unique(rows.keys(names), return_inverse=True)[1]):
            self.chains_by_names[engine.names.words(names[picked][0])].add(keys[picked], counts[picked])

    def chain_counts(self) -> tuple[Hashes, Numbers]:
        """The hashes of its chains in order, and the records of each."""
        tally = KeyCounts()
        for part in self.chains_by_names.values():
            tally.add(*part.totals())
        return tally.totals()


class Trained(Profile):
    """One or more sources. It starts empty."""

    def __init__(self, *, as_text: bool) -> None:
        super().__init__(as_text=as_text)
        self.readers: list[Reader] = []
        self.shown = KeySet()
        """The elements in traces and answers."""
        self.remainders = KeySet()
        """The problems that traces show and solve."""

    def read(self, source: Source, tests: Sequence[Tested]) -> None:
        """Add a source, as far as it bears on these tests."""
        elements = union(test.elements for test in tests)
        prompts = union(test.prompts for test in tests)
        problems = distinct(np.concatenate([test.problems.totals()[0] for test in tests]))
        depths = {depth for test in tests for depth in test.chains.depths}
        names = {name for test in tests for name in test.functions}
        functions = {name: union(test.functions[name] for test in tests if name in test.functions) for name in names}
        self.readers.append(Reader(source))
        for excerpt in self.readers[-1].excerpts():
            self._add_texts(excerpt)
            self.prompts.add(_among(prompts, excerpt.prompts(as_text=self.as_text)))
            for keys in remainder_keys(excerpt, depths):
                self.remainders.add(_among(problems, keys))
            for group in excerpt.groups:
                self._add(group, elements, functions)

    def _add(self, group: Group, elements: Hashes, functions: Mapping[str, Hashes]) -> None:
        engine = group.codec.engine
        problems = group.trace.problems
        self._add_symbols(engine, problems)
        self.chains.add(group.codec, problems.chains)
        self.elements.add(_among(elements, engine.atoms.keys(problems.elements)))
        self.shown.add(_among(elements, _shown_keys(group)))
        for name in functions.keys() & engine.rules.definitions.keys():
            self.functions[name].add(_among(functions[name], _function_keys(engine, name, problems)))


def _shown_keys(group: Group) -> Hashes:
    told = group.narration
    keys = group.codec.engine.atoms.keys
    found = [keys(told.answer), *map(keys, told.retracted.values())]
    for step in group.codec.shown(told.depth):
        found.append(keys(told.elements[step] if told.hidden is None else told.elements[step][~told.hidden[:, step]]))
    return np.concatenate(found)


def _function_keys(engine: Engine, name: str, problems: Problems) -> Hashes:
    """Of the records whose chain has this transformation."""
    return function_keys(engine, name, problems.functions[name][engine.uses(name, problems)])


def _among(wanted: Hashes, keys: Hashes) -> Hashes:
    keys = distinct(keys)  # a search is several times faster in order
    found: Hashes = keys[find(wanted, keys)[1]]
    return found
