"""What is left of a problem after some of its steps, which a trace shows and then solves.

The trace of `( 3 + 5 ) * 2` shows the problem `1 * 2`. That of `A B [F1] [F2]` shows `N O` with `[F2]` still to do. A
whole problem and such a remainder get the same hash, whatever their splits, templates and notations.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from alchemy_core.check.audits.excerpts import Excerpt, Reader
from alchemy_core.files import Source
from alchemy_core.records import Engine, Group, Problems, read_prompt, read_steps, reasoning_of
from alchemy_core.utils.arrays import columns, keyed, rows, tokens
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import find
from alchemy_core.utils.arrays.rows import Rows


def whole_keys(excerpt: Excerpt) -> Iterator[Hashes]:
    """A hash of each record's problem, where it follows known rules."""
    yield from map(_whole_chains, excerpt.groups)
    if tasks := list(_task_records(excerpt)):
        yield _text_keys([problem for _, problem, _ in tasks])


def remainder_keys(excerpt: Excerpt, depths: Collection[int]) -> Iterator[Hashes]:
    """A hash of each problem that these records' traces show. Of chains, only those with one of these depths."""
    for group in excerpt.groups:
        yield from _remaining_chains(group, depths)
    if steps := [step for _, _, shown in _task_records(excerpt) for step in shown]:
        yield _text_keys(steps)


def prompts_of(source: Source, keys: Hashes) -> Iterator[pa.Array]:
    """The prompt of each record whose problem has one of these sorted hashes."""
    for excerpt in Reader(source).excerpts():
        for group in excerpt.groups:
            prompts = columns.to_column(len(group.trace), [(rows.ALL, group.fields["input"])])
            yield columns.take(prompts, find(keys, _whole_chains(group))[1])
        if tasks := list(_task_records(excerpt)):
            is_wanted = find(keys, _text_keys([problem for _, problem, _ in tasks]))[1]
            yield columns.take(columns.strings(prompt for prompt, _, _ in tasks), is_wanted)


def function_keys(engine: Engine, name: str, functions: Rows) -> Hashes:
    """A hash of each of these definitions of a transformation."""
    return engine.atoms.keys(functions) if engine.form_of(name) == "atoms" else rows.keys(functions)


def _task_records(excerpt: Excerpt) -> Iterator[tuple[str, str, list[str]]]:
    """Each one's prompt, its problem and the steps that it shows. The last two begin with the task's name."""
    names = {name for name, _ in excerpt.problems}
    if excerpt.texts is None or not names:
        return
    for prompt, output in zip(excerpt.texts["input"].to_pylist(), excerpt.texts["output"].to_pylist(), strict=True):
        asked = read_prompt(prompt)
        if asked and asked.name in names:
            steps = [f"{asked.name} {step.text}" for step in read_steps(reasoning_of(output))]
            yield prompt, f"{asked.name} {asked.before}", steps


def _text_keys(texts: list[str]) -> Hashes:
    return tokens.keys(columns.strings(texts))


def _whole_chains(group: Group) -> Hashes:
    engine = group.codec.engine
    trace = group.trace
    steps = _step_keys(engine, trace.problems)
    return _chain_keys(engine, trace.states[0], steps, trace.answer)


def _remaining_chains(group: Group, depths: Collection[int]) -> Iterator[Hashes]:
    engine = group.codec.engine
    told = group.narration
    shown = [step for step in group.codec.shown(told.depth) if step > 0 and told.depth - step in depths]
    if not shown:
        return
    steps = _step_keys(engine, told.problems)
    for step in shown:
        keys = _chain_keys(engine, told.elements[step], steps[:, step:], told.answer)
        yield keys if told.hidden is None else keys[~told.hidden[:, step]]


def _chain_keys(engine: Engine, elements: Rows, steps: Hashes, answers: Rows) -> Hashes:
    """With the answer, since a name may mean something else in another split."""
    problems = keyed.hashed(engine.atoms.keys(elements), keyed.row_keys(steps))
    return keyed.hashed(problems, engine.atoms.keys(answers))


def _step_keys(engine: Engine, problems: Problems) -> Hashes:
    """(records, depth): a hash of each step's transformation, with its arguments and its definition."""
    keys: Hashes = engine.names.hashes.take(problems.chains)
    for name, arguments in engine.rules.arguments.items():
        assert problems.arguments is not None
        is_here = problems.chains == engine.names.numbers[name]
        if not is_here.any():
            continue
        cells = problems.arguments[is_here]
        for place, argument in enumerate(arguments):
            if argument.choices:
                values = np.array([keyed.key(word) for word in argument.choices], np.uint64).take(cells[:, place, 0])
            else:
                values = engine.atoms.keys(cells[:, place])
            keys[is_here] = keyed.hashed(keys[is_here], values)
    for name in engine.rules.definitions:
        is_here = problems.chains == engine.names.numbers[name]
        defined = keyed.hashed(keys, function_keys(engine, name, problems.functions[name])[:, None])
        keys = np.where(is_here, defined, keys)
    return keys
