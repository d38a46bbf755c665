"""Families of functions: which members there are, and which of them fit what a prompt shows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alchemy_core.records.chains.caller import Drawn, Inputs
from alchemy_core.records.chains.engine import SEEDS, Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

MAX_TABLE = 1024
_PROBES = 32
_RIVALS = 24
_MOST_CANDIDATES = 16


class Pairs(NamedTuple):
    """What a prompt shows of one function. Both are (records, pair, length).

    A table pairs single atoms, or has one pair that lists all positions.
    """

    inputs: Rows
    outputs: Rows


def shown_pairs(engine: Engine, name: str, problems: Problems) -> Pairs:
    if name in problems.examples:
        return Pairs(problems.examples[name], engine.answer_examples(name, problems))
    functions = problems.functions[name]
    identity = np.where(functions == PAD, PAD, np.arange(functions.shape[1]))
    axis = 2 if engine.form_of(name) == "atoms" else 1
    return Pairs(np.expand_dims(identity, axis), np.expand_dims(functions, axis))


def probe_elements(engine: Engine, length: int) -> Rows:
    """Random elements, and then some that hold every atom, so that tables are told apart alike at every length."""
    atoms = len(engine.rules.alphabet)
    counters = np.arange(1, _PROBES * length + 1).reshape(_PROBES, length)
    drawn = (keyed.hashed(keyed.key("families"), counters) % np.uint64(atoms)).view(np.int64)
    covered = min(atoms, MAX_TABLE)
    return np.vstack([drawn, np.resize(np.arange(covered), (-(-covered // length), length))])


def seeded(engine: Engine, name: str, seeds: Numbers, elements: Rows) -> Rows:
    """(seeds, elements, length): the answers of these members of a seeded family."""
    inputs = Inputs(np.tile(elements, (len(seeds), 1)), {"seed": Drawn(seeds.repeat(len(elements)), SEEDS)})
    return engine.apply(name, inputs).elements.reshape(len(seeds), len(elements), -1)


@lru_cache(maxsize=256)
def distinct_seeds(engine: Engine, name: str, length: int) -> Numbers:
    """One seed for each function that a seeded family has at this length. Seeds that agree on a sample count as one."""
    elements = probe_elements(engine, length)
    signatures = []
    for seeds in np.array_split(np.array(SEEDS), min(length, len(SEEDS))):
        answers = seeded(engine, name, seeds, elements)
        keys = engine.atoms.keys(answers.reshape(-1, answers.shape[2]))
        signatures.append(keyed.row_keys(keyed.hashed(0, keys).reshape(len(seeds), -1)))
    return np.sort(np.unique(np.concatenate(signatures), return_index=True)[1])


def infer(engine: Engine, problems: Problems, shown: Mapping[str, Pairs]) -> tuple[Problems, Mask]:
    """Problems of one length with functions that fit their prompts, and where all that fit give the same steps."""
    candidates = {name: list(_candidates(engine, name, pairs)) for name, pairs in shown.items()}
    first, *others = (
        replace(problems, functions={name: fitting[choice % len(fitting)] for name, fitting in candidates.items()})
        for choice in range(max(map(len, candidates.values())))
    )
    is_settled = np.ones(len(problems), bool)
    traces = list(engine.traces(first, lenient=True)) if problems.examples else []
    for other in others if traces else ():
        for (picked, trace), (_, rival) in zip(traces, engine.traces(other, lenient=True), strict=True):
            is_settled[picked] &= np.all(list(map(rows.equal, trace.states, rival.states)), axis=0)
    return first, is_settled


def undetermined(engine: Engine, problems: Problems) -> Mask:
    """Where the examples of a prompt fit functions of the family that give different answers.

    Later steps can undo a difference, so a few functions do not settle it: those of each definition are drawn apart.
    """
    flags = np.zeros(len(problems), bool)
    for length, picked in rows.groups(rows.lengths(problems.elements)) if problems.examples else ():
        alike = problems.pick(picked)
        candidates = {}
        for name in alike.examples:
            inputs, outputs = shown_pairs(engine, name, alike)
            candidates[name] = _candidates(engine, name, Pairs(inputs[:, :, :length], outputs), _RIVALS)
        answers = engine.answers(alike)
        for _ in range(_RIVALS):
            functions = {name: next(fitting) for name, fitting in candidates.items()}
            rivals = replace(alike, functions={**alike.functions, **functions})
            flags[picked] |= ~rows.equal(answers, engine.answers(rivals, lenient=True))
    return flags


def _candidates(engine: Engine, name: str, pairs: Pairs, count: int = 0) -> Iterator[Rows]:
    """A few functions that fit, chosen to differ wherever the pairs leave a choice; then random ones up to `count`."""
    if engine.form_of(name) == "seed":
        fitting = _fitting_seeds(engine, name, pairs)
        yield from fitting
        yield from (fitting[keyed.key(name, trial) % len(fitting)] for trial in range(len(fitting), count))
        return
    pairs = Pairs(pairs.inputs, rows.widened(pairs.outputs, pairs.inputs.shape[2])[:, :, : pairs.inputs.shape[2]])
    complete = _tables
    size = len(engine.rules.alphabet)
    if engine.form_of(name) == "positions":
        complete = _orders
        size = pairs.inputs.shape[2]
    yield from complete(pairs, np.arange(size))
    for trial in range(2, count):
        yield complete(pairs, keyed.permuted(np.arange(size), size, keyed.key(name, trial)))[0]


def _tables(pairs: Pairs, order: Numbers) -> list[Rows]:
    """Atoms that no pair has take the unused ones: once in this order, and once each the next of them."""
    count = len(pairs.inputs)
    atoms = len(order)
    records = np.arange(count)[:, None]
    known = np.full((count, atoms), PAD)
    known[records, pairs.inputs.reshape(count, -1)] = pairs.outputs.reshape(count, -1).clip(0)
    is_used = np.zeros((count, atoms + 1), bool)
    is_used[records, known] = True
    unused = order[is_used[:, order].argsort(axis=1, kind="stable")]
    is_open = known == PAD
    ranks = is_open.cumsum(axis=1) - 1
    open_count = np.maximum(is_open.sum(axis=1, keepdims=True), 1)
    return [np.where(is_open, unused[records, (ranks + turn) % open_count], known) for turn in (0, 1)]


def _orders(pairs: Pairs, order: Numbers) -> list[Rows]:
    """Positions with the same atom in every pair cannot be told apart: take them in this order, and each the next."""
    count, examples, length = pairs.inputs.shape
    records = np.arange(count)[:, None]
    places = np.arange(length)
    before, after = (
        keyed.row_keys(keyed.hashed(1, side.transpose(0, 2, 1).reshape(-1, examples))).reshape(count, length)
        for side in pairs
    )
    sources = order[before[:, order].argsort(axis=1, kind="stable")]
    targets = after.argsort(axis=1, kind="stable")
    ordered = before[records, sources]
    starts_run = np.hstack([np.ones((count, 1), bool), ordered[:, 1:] != ordered[:, :-1]])
    run_starts = np.maximum.accumulate(np.where(starts_run, places, 0), axis=1)
    following = np.where(np.roll(starts_run, -1, axis=1), run_starts, places + 1)
    orders = [np.empty_like(sources), np.empty_like(sources)]
    orders[0][records, targets] = sources
    orders[1][records, targets] = sources[records, following]
    return orders


def _fitting_seeds(engine: Engine, name: str, pairs: Pairs) -> list[Rows]:
    count, examples, length = pairs.inputs.shape
    found = np.zeros((count, _MOST_CANDIDATES), np.int64)
    counts = np.zeros(count, np.int64)
    for seed in distinct_seeds(engine, name, length).tolist():
        fitting = np.flatnonzero(counts < _MOST_CANDIDATES)
        for example in range(examples):
            if len(fitting):
                seeds = np.full((len(fitting), 1), seed)
                answers = engine.apply_defined(name, seeds, pairs.inputs[fitting, example], lenient=True).elements
                fitting = fitting[rows.equal(answers, pairs.outputs[fitting, example])]
        found[fitting, counts[fitting]] = seed
        counts[fitting] += 1
    records = np.arange(count)
    counts = np.maximum(counts, 1)
    return [found[records, choice % counts][:, None] for choice in range(counts.max())]
