"""Families of functions: which members there are, and which of them fit what a prompt shows."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alchemy_core.records.chains.batches import DrawnValues, Inputs
from alchemy_core.records.chains.engine import SEEDS, Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

MAX_TABLE = 1024
"""The most entries that a table of atoms or an order of positions may have."""

_RANDOM_PROBES = 32
_RIVALS = 24
_MOST_CANDIDATES = 16


class Pairs(NamedTuple):
    """What a prompt shows of one function: pairs of an input and an output, as (records, pair, length).

    A table pairs single atoms. An order of positions has one pair, which lists them all.
    """

    inputs: Rows
    outputs: Rows


def shown_pairs(engine: Engine, name: str, problems: Problems) -> Pairs:
    """The pairs by which these problems' prompts define a transformation."""
    if name in problems.examples:
        return Pairs(problems.examples[name], engine.answer_examples(name, problems))

    functions = problems.functions[name]
    identity = np.where(functions == PAD, PAD, np.arange(functions.shape[1]))
    axis = 2 if engine.form_of(name) == "atoms" else 1
    return Pairs(np.expand_dims(identity, axis), np.expand_dims(functions, axis))


def probe_elements(engine: Engine, length: int) -> Rows:
    """A fixed sample of elements, on which the members of a family are compared.

    Some are random. The others together hold every atom, so that tables are told apart alike at every length.
    """
    atoms = len(engine.rules.alphabet)
    counters = np.arange(1, _RANDOM_PROBES * length + 1).reshape(_RANDOM_PROBES, length)
    hashes = keyed.hashed(keyed.key("families"), counters)
    random_elements = (hashes % np.uint64(atoms)).view(np.int64)

    covered = min(atoms, MAX_TABLE)
    covering_elements = np.resize(np.arange(covered), (math.ceil(covered / length), length))
    return np.vstack([random_elements, covering_elements])


def answers_by_seed(engine: Engine, name: str, seeds: Numbers, elements: Rows) -> Rows:
    """What these members of a seeded family make of the elements, as (seeds, elements, length)."""
    drawn = DrawnValues(seeds.repeat(len(elements)), SEEDS)
    inputs = Inputs(np.tile(elements, (len(seeds), 1)), {"seed": drawn})
    return engine.apply(name, inputs).elements.reshape(len(seeds), len(elements), -1)


@lru_cache(maxsize=256)
def distinct_seeds(engine: Engine, name: str, length: int) -> Numbers:
    """One seed for each function that a seeded family has at this length. Seeds that agree on a sample count as one."""
    elements = probe_elements(engine, length)
    blocks = min(length, len(SEEDS))  # the longer the elements, the fewer seeds at a time

    signatures = []
    for seeds in np.array_split(np.array(SEEDS), blocks):
        answers = answers_by_seed(engine, name, seeds, elements)
        answer_keys = engine.atoms.keys(answers.reshape(-1, answers.shape[2]))
        keys_by_seed = keyed.hashed(0, answer_keys).reshape(len(seeds), -1)
        signatures.append(keyed.row_keys(keys_by_seed))

    _, first_seeds = np.unique(np.concatenate(signatures), return_index=True)
    return np.sort(first_seeds)


def infer_functions(engine: Engine, problems: Problems, shown: Mapping[str, Pairs]) -> tuple[Problems, Mask]:
    """Give problems of one length functions that fit the pairs in their prompts.

    Also returns which problems are settled, in that all functions that fit give the same steps.
    """
    candidates = {name: list(_candidates(engine, name, pairs)) for name, pairs in shown.items()}

    def with_candidate(choice: int) -> Problems:
        functions = {name: fitting[choice % len(fitting)] for name, fitting in candidates.items()}
        return replace(problems, functions=functions)

    inferred = with_candidate(0)
    is_settled = np.ones(len(problems), bool)
    if not problems.examples:  # a table leaves no choice
        return inferred, is_settled

    traces = list(engine.traces(inferred, lenient=True))
    for choice in range(1, max(map(len, candidates.values()))):
        rivals = engine.traces(with_candidate(choice), lenient=True)
        for (picked, trace), (_, rival) in zip(traces, rivals, strict=True):
            for state, rival_state in zip(trace.states, rival.states, strict=True):
                is_settled[picked] &= rows.equal(state, rival_state)
    return inferred, is_settled


def find_undetermined(engine: Engine, problems: Problems) -> Mask:
    """Which prompts have examples that fit several functions of the family, with different answers."""
    is_undetermined = np.zeros(len(problems), bool)
    if problems.examples:
        for length, picked in rows.groups(rows.lengths(problems.elements)):
            is_undetermined[picked] = _has_rival_answer(engine, problems.pick(picked), length)
    return is_undetermined


def _has_rival_answer(engine: Engine, problems: Problems, length: int) -> Mask:
    """Which problems of one length get another answer from other functions that fit their examples.

    Later steps can undo a difference, so a few functions do not settle it: those of each definition are drawn apart.
    """
    candidates = {}
    for name in problems.examples:
        inputs, outputs = shown_pairs(engine, name, problems)
        candidates[name] = _candidates(engine, name, Pairs(inputs[:, :, :length], outputs), _RIVALS)

    answers = engine.answers(problems)
    has_rival = np.zeros(len(problems), bool)
    for _ in range(_RIVALS):
        functions = {name: next(fitting) for name, fitting in candidates.items()}
        rivals = replace(problems, functions={**problems.functions, **functions})
        has_rival |= ~rows.equal(answers, engine.answers(rivals, lenient=True))
    return has_rival


def _candidates(engine: Engine, name: str, pairs: Pairs, count: int = 0) -> Iterator[Rows]:
    """Functions that fit the pairs, one for each record at a time.

    The first few differ wherever the pairs leave a choice. Random ones follow, until there are `count`.
    """
    form = engine.form_of(name)
    if form == "seed":
        fitting = _fitting_seeds(engine, name, pairs)
        yield from fitting
        for trial in range(len(fitting), count):
            yield fitting[keyed.key(name, trial) % len(fitting)]
        return

    length = pairs.inputs.shape[2]
    pairs = Pairs(pairs.inputs, rows.widened(pairs.outputs, length)[:, :, :length])
    if form == "positions":
        fitting_functions = _fitting_orders
        size = length
    else:
        fitting_functions = _fitting_tables
        size = len(engine.rules.alphabet)

    yield from fitting_functions(pairs, np.arange(size))
    for trial in range(2, count):
        random_order = keyed.permuted(np.arange(size), size, keyed.key(name, trial))
        yield fitting_functions(pairs, random_order)[0]


def _fitting_tables(pairs: Pairs, order: Numbers) -> list[Rows]:
    """Two tables of atoms that fit the pairs.

    Atoms that no pair has as an input take the unused outputs: once in this order, and once each the next of them.
    """
    count = len(pairs.inputs)
    atoms = len(order)
    records = np.arange(count)[:, None]

    known = np.full((count, atoms), PAD)
    known[records, pairs.inputs.reshape(count, -1)] = pairs.outputs.reshape(count, -1).clip(0)

    is_used = np.zeros((count, atoms + 1), bool)  # the last column takes the padding
    is_used[records, known] = True
    unused_first = order[is_used[:, order].argsort(axis=1, kind="stable")]

    is_open = known == PAD
    open_ranks = is_open.cumsum(axis=1) - 1
    open_count = np.maximum(is_open.sum(axis=1, keepdims=True), 1)

    tables = []
    for shift in (0, 1):
        fillers = unused_first[records, (open_ranks + shift) % open_count]
        tables.append(np.where(is_open, fillers, known))
    return tables


def _fitting_orders(pairs: Pairs, order: Numbers) -> list[Rows]:
    """Two orders of positions that fit the pairs.

    Positions with the same atom in every pair cannot be told apart. They are taken once in this order, and once each
    the next of them.
    """
    count, _, length = pairs.inputs.shape
    records = np.arange(count)[:, None]
    places = np.arange(length)

    # Sorted by their keys, the positions of both sides line up.
    input_keys = _position_keys(pairs.inputs)
    sources = order[input_keys[:, order].argsort(axis=1, kind="stable")]
    targets = _position_keys(pairs.outputs).argsort(axis=1, kind="stable")

    # Positions that cannot be told apart form a run, in which the first follows the last.
    sorted_keys = input_keys[records, sources]
    starts_run = np.hstack([np.ones((count, 1), bool), sorted_keys[:, 1:] != sorted_keys[:, :-1]])
    ends_run = np.roll(starts_run, -1, axis=1)
    run_starts = np.maximum.accumulate(np.where(starts_run, places, 0), axis=1)
    next_in_run = np.where(ends_run, run_starts, places + 1)

    first = np.empty_like(sources)
    first[records, targets] = sources
    second = np.empty_like(sources)
    second[records, targets] = sources[records, next_in_run]
    return [first, second]


def _position_keys(side: Rows) -> Hashes:
    """For each record and position, a hash of the atoms that stand there in all pairs."""
    count, pairs, length = side.shape
    atoms_by_position = side.transpose(0, 2, 1).reshape(-1, pairs)
    return keyed.row_keys(keyed.hashed(1, atoms_by_position)).reshape(count, length)


def _fitting_seeds(engine: Engine, name: str, pairs: Pairs) -> list[Rows]:
    """The first seeds that fit the pairs. A record that has fewer than others repeats its own."""
    count, examples, length = pairs.inputs.shape
    found = np.zeros((count, _MOST_CANDIDATES), np.int64)
    found_counts = np.zeros(count, np.int64)

    for seed in distinct_seeds(engine, name, length).tolist():
        fitting = np.flatnonzero(found_counts < _MOST_CANDIDATES)
        for example in range(examples):
            if not len(fitting):
                break
            seeds = np.full((len(fitting), 1), seed)
            answers = engine.apply_defined(name, seeds, pairs.inputs[fitting, example], lenient=True).elements
            fitting = fitting[rows.equal(answers, pairs.outputs[fitting, example])]
        found[fitting, found_counts[fitting]] = seed
        found_counts[fitting] += 1

    records = np.arange(count)
    found_counts = np.maximum(found_counts, 1)
    return [found[records, choice % found_counts][:, None] for choice in range(found_counts.max())]
