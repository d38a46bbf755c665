"""Applying training chains to test records, and seeing which parts of the output come out right."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from alchemy_core.check.audits.problem_keys import function_keys
from alchemy_core.records import Codec, Engine, Problems, Trace, drawer_of_any_atoms
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, are_in
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

_COMPARED_FIELDS = ("reasoning", "answer")


@dataclass(frozen=True)
class SolvedProblems:
    """Test problems of one depth and length, with the hashes of their true reasoning and answer."""

    codec: Codec
    problems: Problems
    true_keys: Hashes

    @classmethod
    def solve(cls, codec: Codec, problems: Problems) -> "SolvedProblems":
        if rows.is_constant(problems.chains):  # the engine is quicker where it can see that
            problems = replace(problems, chains=np.broadcast_to(problems.chains[:1], problems.chains.shape))
        ((_, trace),) = codec.engine.traces(problems, lenient=True)
        return cls(codec, problems, _output_keys(codec, trace))


def replay_hits(
    solved: SolvedProblems, records: Numbers, trained: Codec, chains: Rows, trained_functions: Mapping[str, KeySet]
) -> Mask:
    """Apply each of `chains` to its one of `records`. The columns say if the reasoning, the answer and both are right.

    `trained_functions` has the definitions that were trained on.
    """
    tested = solved.codec
    asked = solved.problems.pick(records)
    replayed = _as_trained(trained.engine, chains, tested.engine, asked, trained_functions)

    keys = np.zeros((len(records), len(_COMPARED_FIELDS)), np.uint64)
    for picked, trace in trained.engine.traces(replayed, lenient=True):
        has_same_depth = trace.depth == asked.chains.shape[1]
        if has_same_depth and trained.rules.alphabet == tested.rules.alphabet:
            # Models copy the names from the prompt, whatever they then compute.
            keys[picked] = _output_keys(_with_test_names(trained, tested), replace(trace, problems=asked.pick(picked)))
        else:
            keys[picked] = _output_keys(trained, trace)

    reasoning, answer = (keys == solved.true_keys[records]).T
    return np.column_stack([reasoning, answer, reasoning & answer])


def _as_trained(
    trained: Engine, chains: Rows, tested: Engine, asked: Problems, trained_functions: Mapping[str, KeySet]
) -> Problems:
    """The elements of the `asked` problems with training's chains.

    The prompt's arguments and definitions count where training could have had them. Others are drawn as in training.
    """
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
        if trained.form_of(name) != tested.form_of(name):
            continue
        given = asked.functions[name]
        if trained.rules.definitions[name] == tested.rules.definitions[name]:
            functions[name] = given
        else:
            is_trained = are_in(trained_functions[name].sorted(), function_keys(tested, name, given))
            functions[name] = rows.choose(is_trained, given, functions[name])
    return replace(problems, functions=functions)


def _copy_arguments(name: str, trained: Engine, problems: Problems, tested: Engine, asked: Problems) -> None:
    """Copy a transformation's arguments from the `asked` problems into `problems`.

    Its first use in the training chain takes the arguments of its first use in the prompt, and so on.
    """
    assert problems.arguments is not None and asked.arguments is not None
    is_in_chain = problems.chains == trained.names.numbers[name]
    is_in_prompt = asked.chains == tested.names.numbers[name]

    use_numbers = is_in_chain.cumsum(axis=1) - 1
    has_counterpart = use_numbers < is_in_prompt.sum(axis=1, keepdims=True)
    records, steps = np.nonzero(is_in_chain & has_counterpart)
    steps_by_use = np.argsort(~is_in_prompt, axis=1, kind="stable")
    prompt_steps = steps_by_use[records, use_numbers[records, steps]]

    prompt_arguments = tested.rules.arguments[name]
    prompt_indices = {argument.name: index for index, argument in enumerate(prompt_arguments)}
    for index, argument in enumerate(trained.rules.arguments[name]):
        if argument.name not in prompt_indices:
            continue
        prompt_index = prompt_indices[argument.name]
        prompt_choices = prompt_arguments[prompt_index].choices
        cells = asked.arguments[records, prompt_steps, prompt_index]

        if argument.choices and prompt_choices:  # a cell holds the number of a choice, which may differ in training
            numbers = {word: number for number, word in enumerate(argument.choices)}
            values = np.array([numbers.get(word, PAD) for word in prompt_choices]).take(cells[:, 0])
            is_known = values != PAD
            problems.arguments[records[is_known], steps[is_known], index, 0] = values[is_known]
        elif not argument.choices and not prompt_choices:  # the cells hold atoms
            problems.arguments[records, steps, index] = cells[:, : problems.arguments.shape[3]]


@lru_cache(maxsize=64)
def _with_test_names(trained: Codec, tested: Codec) -> Codec:
    """A codec with the template of `trained`, and the transformations of `tested`."""
    return Codec(tested.engine, replace(tested.rules, template=trained.rules.template))


def _output_keys(codec: Codec, trace: Trace) -> Hashes:
    """A hash of the reasoning and one of the answer (columns) that the codec writes for each record (rows)."""
    keys = np.zeros((len(trace), len(_COMPARED_FIELDS)), np.uint64)
    for picked, fields in codec.write_true(trace):
        count = len(keys[picked])
        keys[picked] = np.column_stack([render.keys(fields[name], count) for name in _COMPARED_FIELDS])
    return keys
