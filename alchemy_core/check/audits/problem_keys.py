"""Hashes of problems: of whole ones, and of the remainders that a trace shows and then solves.

The trace of `( 3 + 5 ) * 2` shows the problem `1 * 2`. That of `A B [F1] [F2]` shows `N O` with `[F2]` still to do. A
whole problem and such a remainder get the same hash, whatever their splits, templates and notations.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.check.audits.excerpts import Excerpt, ExcerptReader, prompts_of_group
from alchemy_core.files import Source
from alchemy_core.records import Engine, Problems, RecordGroup, read_task_prompt, steps_of_label
from alchemy_core.utils.arrays import columns, keyed, rows, tokens
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import are_in
from alchemy_core.utils.arrays.rows import Rows


class _TaskTexts(NamedTuple):
    """A record of a task. Its problem and each of the steps that it shows begin with the task's name."""

    prompt: str
    problem: str
    steps: list[str]


def whole_keys(excerpt: Excerpt) -> Iterator[Hashes]:
    """A hash of each record's problem, where it follows known rules."""
    for group in excerpt.groups:
        yield _whole_chain_keys(group)
    if records := _task_texts(excerpt):
        yield _text_keys(record.problem for record in records)


def remainder_keys(excerpt: Excerpt, depths: Collection[int]) -> Iterator[Hashes]:
    """A hash of each problem that these records' traces show. Of chains, only those with one of these depths."""
    for group in excerpt.groups:
        yield from _remaining_chain_keys(group, depths)
    steps = [step for record in _task_texts(excerpt) for step in record.steps]
    if steps:
        yield _text_keys(steps)


def prompts_of(source: Source, keys: Hashes) -> Iterator[pa.Array]:
    """The prompt of each record whose problem has one of these sorted hashes."""
    for excerpt in ExcerptReader(source).excerpts():
        for group in excerpt.groups:
            is_wanted = are_in(keys, _whole_chain_keys(group))
            yield columns.take(prompts_of_group(group), is_wanted)

        if records := _task_texts(excerpt):
            is_wanted = are_in(keys, _text_keys(record.problem for record in records))
            yield columns.take(columns.strings(record.prompt for record in records), is_wanted)


def function_keys(engine: Engine, name: str, functions: Rows) -> Hashes:
    """A hash of each of these definitions of a transformation."""
    if engine.form_of(name) == "atoms":
        return engine.atoms.keys(functions)
    return rows.keys(functions)


def _task_texts(excerpt: Excerpt) -> list[_TaskTexts]:
    names = set(excerpt.task_names)
    if excerpt.texts is None or not names:
        return []

    records = []
    for prompt, output in zip(excerpt.texts["input"].to_pylist(), excerpt.texts["output"].to_pylist(), strict=True):
        asked = read_task_prompt(prompt)
        if asked and asked.name in names:
            steps = [f"{asked.name} {step}" for step in steps_of_label(output)]
            records.append(_TaskTexts(prompt, f"{asked.name} {asked.before}", steps))
    return records


def _text_keys(texts: Iterable[str]) -> Hashes:
    return tokens.keys(columns.strings(texts))


def _whole_chain_keys(group: RecordGroup) -> Hashes:
    engine = group.codec.engine
    trace = group.trace
    steps = _step_keys(engine, trace.problems)
    return _chain_keys(engine, trace.states[0], steps, trace.answer)


def _remaining_chain_keys(group: RecordGroup, depths: Collection[int]) -> Iterator[Hashes]:
    engine = group.codec.engine
    narration = group.narration
    depth = narration.depth
    shown = [step for step in group.codec.shown(depth) if step > 0 and depth - step in depths]
    if not shown:
        return

    steps = _step_keys(engine, narration.problems)
    for step in shown:
        keys = _chain_keys(engine, narration.elements[step], steps[:, step:], narration.answer)
        if narration.hidden is not None:
            keys = keys[~narration.hidden[:, step]]
        yield keys


def _chain_keys(engine: Engine, elements: Rows, steps: Hashes, answers: Rows) -> Hashes:
    """A hash of each element with its steps. The answer counts too, since splits may define a name differently."""
    problems = keyed.hashed(engine.atoms.keys(elements), keyed.row_keys(steps))
    return keyed.hashed(problems, engine.atoms.keys(answers))


def _step_keys(engine: Engine, problems: Problems) -> Hashes:
    """A hash of each step (columns) of each record (rows): its transformation, arguments and definition."""
    keys: Hashes = engine.names.hashes.take(problems.chains)

    for name, arguments in engine.rules.arguments.items():
        assert problems.arguments is not None
        is_used = problems.chains == engine.names.numbers[name]
        if not is_used.any():
            continue

        cells = problems.arguments[is_used]
        for index, argument in enumerate(arguments):
            if argument.choices:
                choice_keys = np.array([keyed.key(word) for word in argument.choices], np.uint64)
                values = choice_keys.take(cells[:, index, 0])
            else:
                values = engine.atoms.keys(cells[:, index])
            keys[is_used] = keyed.hashed(keys[is_used], values)

    for name in engine.rules.definitions:
        is_used = problems.chains == engine.names.numbers[name]
        definitions = function_keys(engine, name, problems.functions[name])
        keys = np.where(is_used, keyed.hashed(keys, definitions[:, None]), keys)
    return keys
