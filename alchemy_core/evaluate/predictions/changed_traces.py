"""The changed trace that an intervention hands back to a model: how a chain's is made, and how a task's is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.plugin import FILLER, THINK, Change
from alchemy_core.records import (
    SEPARATOR,
    Codec,
    ShownStep,
    call_edit,
    cut_trace,
    drafted,
    locate_steps,
    mistake_at,
    read_steps,
    read_traces,
    write_step,
)
from alchemy_core.spec import CUTS, Edits
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rng import Rng
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows


class Plan(NamedTuple):
    """What to change. Without `step`, each record draws one that its template shows."""

    kind: str
    step: int | None
    key: int
    edits: Edits | None
    """A plugin's edit, whose element is planted in place of a slip."""


class Changed(NamedTuple):
    """The change of one row of a solution."""

    row: int
    step: int
    begun: str = ""
    """The start of the new output. Empty where the output has no such step, or the change leaves it as it is."""
    following: frozenset[str] = frozenset()
    """The answers that follow from it."""


def changed_traces(plan: Plan, solution: Solution, outputs: Outputs, indices: Numbers) -> Iterator[Changed]:
    """One for each row whose record has a step to change. `indices` place the records in their data."""
    if isinstance(solution, TaskSolution):
        return _of_tasks(plan, solution, outputs.reasonings.to_pylist(), indices)
    assert isinstance(solution, ChainSolution)
    return _of_chains(plan, solution, outputs, keyed.hashed(plan.key, indices + 1))


def _of_tasks(plan: Plan, solution: TaskSolution, reasonings: Sequence[str], indices: Numbers) -> Iterator[Changed]:
    """No answer follows from a task's trace that is cut short."""
    for row, (match, reasoning) in enumerate(zip(solution.matches, reasonings, strict=True)):
        count = len(match.posed.problem.steps)
        if solution.engine.settings.shows != "steps" or (plan.step or 1) > count:
            continue
        rng = Rng(plan.key, int(indices[row]))
        step = plan.step or rng.randint(1, count)
        shown = read_steps(reasoning)
        if len(shown) < step or match.walk_in_form(reasoning) is None:
            yield Changed(row, step)
        elif plan.kind in CUTS:
            yield Changed(row, step, cut_trace(shown, step, with_filler=plan.kind == "filler"))
        else:
            wrong = mistake_at(match.engine, match.posed, shown[:step], rng)
            begun = SEPARATOR.join(map(write_step, [*shown[: step - 1], ShownStep(wrong or "")]))
            answer = wrong and match.follow(begun).answer
            yield Changed(row, step, begun, frozenset([answer])) if answer else Changed(row, step)


def _of_chains(plan: Plan, solution: ChainSolution, outputs: Outputs, draws: Hashes) -> Iterator[Changed]:
    depth = solution.trace.depth
    shown = [step for step in solution.codec.layout(depth).elements if step < depth]
    choices = np.array([step for step in shown if plan.step in (None, step)])
    if not len(choices):
        return
    if not solution.form.answer_comes_last:
        raise AlchemyError("this notation has the answer before the reasoning, so no change of it can reach the answer")
    for step, group in rows.groups(choices[keyed.below(draws, np.array([len(choices)]))]):
        picked = np.arange(len(draws))[group]
        for changed in _at_step(plan, solution.pick(picked), outputs.pick(picked), step, draws[picked]):
            yield changed._replace(row=int(picked[changed.row]))


def _at_step(plan: Plan, solution: ChainSolution, outputs: Outputs, step: int, draws: Hashes) -> Iterator[Changed]:
    codec = solution.codec
    trace = solution.trace
    texts = outputs.reasonings.to_pylist()
    reading = read_traces(codec, trace, outputs.reasonings, solution.is_true(outputs.reasonings))
    is_changed = np.ones(len(texts), bool)
    if plan.kind in CUTS:
        last = trace.states[0]
        for earlier in codec.layout(trace.depth).elements:
            if earlier < step:
                last = rows.choose(reading.absent[:, earlier], last, reading.elements[earlier])
        # A model that takes the shorter trace as complete goes one step on: the next, or the chain's last.
        following = [_after(solution, last, [number]) for number in (step, trace.depth)]
    else:
        wrong, is_changed = _planted(plan, solution, reading.elements[step], step, draws)
        planted = render.texts((codec.speller.element(wrong),), len(texts))
        following = [_after(solution, wrong, range(step + 1, trace.depth + 1))]

    opening, closing = (solution.form.text_before(slot) for slot in ("reasoning", "answer"))
    for row, shown in enumerate(locate_steps(codec, trace, texts)):
        answers = frozenset(" ".join(codec.engine.atoms.words(elements[row])) for elements in following)
        if shown is None or step not in shown.elements or "" in answers or not is_changed[row]:
            yield Changed(row, step)
            continue
        start, _ = shown.elements[step]
        kept = opening + texts[row][:start]
        cut = texts[row][start:]
        if plan.kind == "truncate":
            begun = kept.rstrip().removesuffix(_separator(codec)).rstrip() + closing
        elif plan.kind == "filler":
            begun = kept + " ".join([FILLER] * len(cut.split())) + closing
        else:
            begun = kept + planted[row]
        yield Changed(row, step, begun.strip(), answers)


def _planted(plan: Plan, solution: ChainSolution, shown: Rows, step: int, draws: Hashes) -> tuple[Rows, Mask]:
    """What replaces the model's element, and where."""
    engine = solution.codec.engine
    draft = drafted(engine, step, shown, solution.trace.states[step], draws)
    change = call_edit(engine, plan.edits, draft) if plan.edits else Change(draft.hit, draft.wrong)
    if change.shown is None:
        return draft.element, ~draft.hit
    return rows.choose(change.where, change.shown, draft.element), change.where


def _separator(codec: Codec) -> str:
    """The text between the first two steps, which a trace does not end in."""
    parts = codec.layout(3).parts
    second = next((place for place, part in enumerate(parts) if not isinstance(part, str) and part.place == 2), 0)
    between = parts[second - 1] if second else THINK
    return between.split()[-1] if isinstance(between, str) and between.strip() else THINK


def _after(solution: ChainSolution, elements: Rows, steps: Sequence[int]) -> Rows:
    for step in steps:
        elements = solution.codec.engine.step(solution.trace.problems, step, elements, lenient=True).elements
    return elements
