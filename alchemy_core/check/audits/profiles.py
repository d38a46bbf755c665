"""A profile is what a split or file shows a model, gathered in one pass.

Tests are read first. Of the elements and prompts of training, only those that some test has are then kept, so its size
costs no memory.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from alchemy_core.check.audits.chain_sets import ChainSet, DistinctChains, distinct_chains
from alchemy_core.check.audits.excerpts import Excerpt, ExcerptReader
from alchemy_core.check.audits.problem_keys import function_keys, remainder_keys, whole_keys
from alchemy_core.files import Source
from alchemy_core.records import Engine, Problems, RecordGroup
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeyCounts, KeySet, are_in, distinct, union
from alchemy_core.utils.arrays.rows import PAD, Numbers
from alchemy_core.utils.tag_values import MAX_TAG_VALUES, TagValue, tag_value


class Profile:
    """What is gathered of tests and of training alike. But for tokens, prompts and tags, only known rules tell it."""

    def __init__(self, *, as_text: bool) -> None:
        self.as_text = as_text
        """Whether prompts are hashed as text, as they must be on both sides if either has files."""
        self.tokens: set[str] = set()
        self.prompts = KeySet()
        self.tags: dict[str, set[TagValue]] = defaultdict(set)
        self.tasks: Counter[str] = Counter()
        """How many records each task has."""

        self.chains = ChainSet()
        self.elements = KeySet()
        self.lengths: set[int] = set()
        self.placed_atoms: set[tuple[int, str]] = set()
        """Each position of an input element, with each atom that stands at it."""
        self.arguments: dict[str, set[str]] = defaultdict(set)
        """The values of each argument, such as `R.n`."""
        self.functions: dict[str, KeySet] = defaultdict(KeySet)
        """The definitions of each transformation that prompts define."""

    @property
    def atoms(self) -> set[str]:
        """The atoms of the input elements."""
        return {atom for _, atom in self.placed_atoms}

    @property
    def has_chains(self) -> bool:
        """Whether any record is a chain that follows known rules."""
        return bool(self.lengths)

    @property
    def has_known_rules(self) -> bool:
        """Whether any record is a chain or a task that follows known rules."""
        return self.has_chains or bool(self.tasks)

    def _add_texts(self, excerpt: Excerpt) -> None:
        self.tokens |= excerpt.words()
        self.tasks.update(excerpt.task_names)
        for tags in excerpt.tags:
            for name, value in tags.items():
                if len(self.tags[name]) <= MAX_TAG_VALUES:
                    self.tags[name].add(tag_value(value))

    def _add_symbols(self, engine: Engine, problems: Problems) -> None:
        """Add the lengths, atoms and arguments of these problems."""
        self.lengths.update(length for length, _ in rows.groups(rows.lengths(problems.elements)))
        self.placed_atoms |= engine.atoms.placed(problems.elements)

        for name, arguments in engine.rules.arguments.items():
            assert problems.arguments is not None
            cells = problems.arguments[problems.chains == engine.names.numbers[name]]
            for index, argument in enumerate(arguments):
                if choices := list(argument.choices or ()):
                    chosen = np.unique(cells[:, index, 0])
                    self.arguments[f"{name}.{argument.name}"].update(choices[number] for number in chosen)


class TestedProfile(Profile):
    """The profile of one test. Making it reads the source."""

    def __init__(self, source: Source, *, as_text: bool = False) -> None:
        super().__init__(as_text=as_text)
        self.reader = ExcerptReader(source)
        self.chain_records = 0
        """How many of the records that were read are chains under known rules."""
        self.cells = 0
        """About how many numbers it takes to compute and write those."""
        self.copies = 0
        """How many of those have their input as their answer."""
        self.chain_answers = KeyCounts()
        self.task_answers: Counter[str] = Counter()
        self.problems = KeyCounts()
        """How many records each problem has, by its hash from `whole_keys`."""
        self.chains_by_names: dict[tuple[str, ...], KeyCounts] = defaultdict(KeyCounts)
        """How many records each chain has, sorted by the set of its transformations."""

        for excerpt in self.reader.excerpts():
            self._add_excerpt(excerpt)

    def chain_counts(self) -> tuple[Hashes, Numbers]:
        """The hashes of its chains in order, and how many records each has."""
        all_chains = KeyCounts()
        for counts in self.chains_by_names.values():
            all_chains.add(*counts.totals())
        return all_chains.totals()

    def _add_excerpt(self, excerpt: Excerpt) -> None:
        self._add_texts(excerpt)
        self.task_answers.update(excerpt.task_answers)
        self.prompts.add(excerpt.prompt_keys(as_text=self.as_text))
        for keys in whole_keys(excerpt):
            self.problems.add(keys)
        for group in excerpt.groups:
            self._add_group(group)

    def _add_group(self, group: RecordGroup) -> None:
        engine = group.codec.engine
        trace = group.trace
        inputs = trace.states[0]

        self.chain_records += len(trace)
        self.cells += sum(state.size for state in trace.states)
        self.cells += sum(part.rows.size for part in group.fields["output"] if not isinstance(part, str))
        self.copies += int(rows.equal(inputs, trace.answer).sum())

        self._add_symbols(engine, trace.problems)
        self.chain_answers.add(engine.atoms.keys(trace.answer))
        self.elements.add(engine.atoms.keys(inputs))
        for name in engine.rules.definitions:
            self.functions[name].add(_used_function_keys(engine, name, trace.problems))

        batch = distinct_chains(group.codec, trace.problems.chains)
        self.chains.add(group.codec, batch)
        self._count_by_names(engine, batch)

    def _count_by_names(self, engine: Engine, batch: DistinctChains) -> None:
        ordered = np.sort(batch.chains, axis=1)
        is_first_use = np.diff(ordered, axis=1, prepend=PAD) != 0
        name_sets = rows.compact(ordered, is_first_use)

        _, set_numbers = np.unique(rows.keys(name_sets), return_inverse=True)
        for _, picked in rows.groups(set_numbers):
            names = engine.names.words(name_sets[picked][0])
            self.chains_by_names[names].add(batch.keys[picked], batch.counts[picked])


class TrainedProfile(Profile):
    """The profile of all that is trained on. It starts empty, and sources are added one by one."""

    def __init__(self, *, as_text: bool) -> None:
        super().__init__(as_text=as_text)
        self.readers: list[ExcerptReader] = []
        self.shown = KeySet()
        """The elements in traces and answers."""
        self.remainders = KeySet()
        """The problems that traces show and solve."""

    @property
    def is_sample(self) -> bool:
        """Whether only a sample of some source was read."""
        return any(reader.is_sample for reader in self.readers)

    def add_source(self, source: Source, tests: Sequence[TestedProfile]) -> None:
        """Read a source, and keep what bears on these tests."""
        elements = union(test.elements for test in tests)
        prompts = union(test.prompts for test in tests)
        problems = distinct(np.concatenate([test.problems.totals()[0] for test in tests]))
        depths = {depth for test in tests for depth in test.chains.depths}
        functions = _tested_functions(tests)

        reader = ExcerptReader(source)
        self.readers.append(reader)
        for excerpt in reader.excerpts():
            self._add_texts(excerpt)
            self.prompts.add(_those_among(prompts, excerpt.prompt_keys(as_text=self.as_text)))
            for keys in remainder_keys(excerpt, depths):
                self.remainders.add(_those_among(problems, keys))
            for group in excerpt.groups:
                self._add_group(group, elements, functions)

    def _add_group(self, group: RecordGroup, tested_elements: Hashes, tested_functions: Mapping[str, Hashes]) -> None:
        engine = group.codec.engine
        problems = group.trace.problems
        self._add_symbols(engine, problems)
        self.chains.add(group.codec, distinct_chains(group.codec, problems.chains))
        self.elements.add(_those_among(tested_elements, engine.atoms.keys(problems.elements)))
        self.shown.add(_those_among(tested_elements, _shown_keys(group)))

        for name in tested_functions.keys() & engine.rules.definitions.keys():
            keys = _used_function_keys(engine, name, problems)
            self.functions[name].add(_those_among(tested_functions[name], keys))


def _tested_functions(tests: Sequence[TestedProfile]) -> dict[str, Hashes]:
    """The definitions of each transformation in any of the tests."""
    sets = defaultdict(list)
    for test in tests:
        for name, keys in test.functions.items():
            sets[name].append(keys)
    return {name: union(sets[name]) for name in sets}


def _shown_keys(group: RecordGroup) -> Hashes:
    """A hash of each element that these records' outputs show, retracted ones too."""
    narration = group.narration
    shown = [narration.answer, *narration.retracted.values()]
    for step in group.codec.shown(narration.depth):
        elements = narration.elements[step]
        if narration.hidden is not None:
            elements = elements[~narration.hidden[:, step]]
        shown.append(elements)
    return np.concatenate([group.codec.engine.atoms.keys(elements) for elements in shown])


def _used_function_keys(engine: Engine, name: str, problems: Problems) -> Hashes:
    """A hash of a transformation's definition in each record whose chain has it."""
    functions = problems.functions[name][engine.uses(name, problems)]
    return function_keys(engine, name, functions)


def _those_among(wanted: Hashes, keys: Hashes) -> Hashes:
    """The distinct keys that are among the sorted `wanted` ones."""
    keys = distinct(keys)  # a search is several times faster in order
    return keys[are_in(wanted, keys)]
