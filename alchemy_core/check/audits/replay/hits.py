"""Applying training chains to test records, and seeing which parts of the output come out right."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from alchemy_core.check.audits.problem_keys import function_keys
from alchemy_core.records import Codec, Engine, Problems, Trace, drawer_of_any_atoms, truthful
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, find
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows


@dataclass(frozen=True)
class Exam:
    """Test problems of one depth and length, with the hashes of their true reasoning and answer."""

    codec: Codec
    problems: Problems
    truth: Hashes

    @classmethod
    def of(cls, codec: Codec, problems: Problems) -> "Exam":
        if rows.is_constant(problems.chains):  # the engine is quicker where it can see that
            problems = replace(problems, chains=np.broadcast_to(problems.chains[:1], problems.chains.shape))
        ((_, trace),) = codec.engine.traces(problems, lenient=True)
        return cls(codec, problems, _part_keys(codec, trace))


def hits(exam: Exam, records: Numbers, trained: Codec, chains: Rows, seen: Mapping[str, KeySet]) -> Mask:
    """(records, 3): whether each record's chain among `chains` gives the right reasoning, answer, and both.

    `seen` has the definitions that were trained on.
    """
    tested = exam.codec
    asked = exam.problems.pick(records)
    keys = np.zeros((len(records), 2), np.uint64)
    replayed = _as_trained(trained.engine, chains, tested.engine, asked, seen)
    for picked, trace in trained.engine.traces(replayed, lenient=True):
        if trace.depth == asked.chains.shape[1] and trained.rules.alphabet == tested.rules.alphabet:
            # Models copy the names from the prompt, whatever they then compute.
            keys[picked] = _part_keys(_renamed(trained, tested), replace(trace, problems=asked.pick(picked)))
        else:
            keys[picked] = _part_keys(trained, trace)
    is_right = keys == exam.truth[records]
    return np.column_stack([is_right, is_right[:, 0] & is_right[:, 1]])


def _as_trained(trained: Engine, chains: Rows, tested: Engine, asked: Problems, seen: Mapping[str, KeySet]) -> Problems:
    """The prompt's arguments and definitions count where training could have had them. Others are drawn as there."""
    elements = trained.adopt(asked.elements, tested)
    if not trained.draws:
        return Problems(elements, chains)
    streams = keyed.hashed(0, tested.keys(asked))
    problems = drawer_of_any_atoms(trained, elements.shape[1]).complete(elements, chains, streams)
    if trained.rules.alphabet != tested.rules.alphabet:
        return problems
    for name in trained.rules.arguments.keys() & tested.rules.arguments.keys():
        _copy_arguments(name, trained, problems, tested, asked)
    functions = dict(problems.functions)
    for name in trained.rules.definitions.keys() & tested.rules.definitions.keys():
        given = asked.functions[name]
        if trained.form_of(name) != tested.form_of(name):
            continue
        if trained.rules.definitions[name] == tested.rules.definitions[name]:
            functions[name] = given
        else:
            is_seen = find(seen[name].sorted(), function_keys(tested, name, given))[1]
            functions[name] = rows.choose(is_seen, given, functions[name])
    return replace(problems, functions=functions)


def _copy_arguments(name: str, trained: Engine, problems: Problems, tested: Engine, asked: Problems) -> None:
    """The first such step of the training chain takes the arguments of the first in the prompt, and so on."""
    assert problems.arguments is not None and asked.arguments is not None
    is_here = problems.chains == trained.names.numbers[name]
    is_there = asked.chains == tested.names.numbers[name]
    turns = is_here.cumsum(axis=1) - 1
    records, steps = np.nonzero(is_here & (turns < is_there.sum(axis=1, keepdims=True)))
    sources = np.argsort(~is_there, axis=1, kind="stable")[records, turns[records, steps]]
    given = {argument.name: (place, argument) for place, argument in enumerate(tested.rules.arguments[name])}
    for place, argument in enumerate(trained.rules.arguments[name]):
        source_place, theirs = given.get(argument.name, (0, None))
        if theirs is None or bool(theirs.choices) != bool(argument.choices):
            continue
        cells = asked.arguments[records, sources, source_place]
        if argument.choices and theirs.choices:
            numbers = {word: number for number, word in enumerate(argument.choices)}
            values = np.array([numbers.get(word, PAD) for word in theirs.choices]).take(cells[:, 0])
            is_known = values != PAD
            problems.arguments[records[is_known], steps[is_known], place, 0] = values[is_known]
        else:
            problems.arguments[records, steps, place] = cells[:, : problems.arguments.shape[3]]


@lru_cache(maxsize=64)
def _renamed(trained: Codec, tested: Codec) -> Codec:
    """A codec that narrates as `trained` does, with the transformations of `tested`."""
    return Codec(tested.engine, replace(tested.rules, template=trained.rules.template))


def _part_keys(codec: Codec, trace: Trace) -> Hashes:
    keys = np.zeros((len(trace), 2), np.uint64)
    for picked, fields in codec.write(truthful(trace)):
        count = len(keys[picked])
        keys[picked] = np.column_stack([render.keys(fields[name], count) for name in ("reasoning", "answer")])
    return keys
