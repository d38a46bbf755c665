"""The changed trace that an intervention hands back to a model: how a chain's is made, and how a task's is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.predictions.second_outputs import refuse_answer_first
from alchemy_core.plugin import FILLER, THINK
from alchemy_core.records import AnswerForm, Codec, TaskMatch, TraceReader, plant_mistakes
from alchemy_core.spec import CUTS, Edits
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rng import Rng
from alchemy_core.utils.arrays.rows import Numbers, Rows


@dataclass(frozen=True)
class ChangePlan:
    """What to change in each trace."""

    kind: str
    step: int | None
    """Without one, each record draws a step that its template shows."""
    key: int
    """The seed of all draws."""
    edits: Edits | None
    """A plugin's edit, whose element is planted in place of a slip."""
    filler_tokens: int | None = None

    def fillers_for(self, dropped: str) -> int:
        """How many fillers take the place of the text that is cut off."""
        if self.kind != "filler":
            return 0
        return len(dropped.split()) if self.filler_tokens is None else self.filler_tokens


@dataclass(frozen=True)
class ChangedTrace:
    """The change of one row of a solution."""

    row: int
    step: int
    begun: str = ""
    """The start of the new output. Empty where the output has no such step, or the change leaves it as it is."""
    following: frozenset[str] = frozenset()
    """The answers that follow from it. None follows from a task's trace that is cut short, or from mere fillers."""


def changed_traces(plan: ChangePlan, solution: Solution, outputs: Outputs, indices: Numbers) -> Iterator[ChangedTrace]:
    """A change for each row whose record has a step to change. `indices` place the records in their data."""
    is_refilled = outputs.has_only_fillers & (plan.filler_tokens is not None)
    for row in np.flatnonzero(is_refilled).tolist():
        if plan.step in (None, 1):
            yield ChangedTrace(row, 1, _only_fillers(solution.form, plan.filler_tokens or 0))

    for changed in _changed_steps(plan, solution, outputs, indices):
        if not is_refilled[changed.row]:
            yield changed


def _only_fillers(form: AnswerForm, count: int) -> str:
    """The start of an output whose trace is this many fillers, up to where its answer is due."""
    refuse_answer_first(form)
    return (form.text_before("reasoning") + " ".join([FILLER] * count) + form.text_before("answer")).strip()


def _changed_steps(plan: ChangePlan, solution: Solution, outputs: Outputs, indices: Numbers) -> Iterator[ChangedTrace]:
    if isinstance(solution, TaskSolution):
        return _change_tasks(plan, solution, outputs.reasonings.to_pylist(), indices)
    assert isinstance(solution, ChainSolution)
    return _change_chains(plan, solution, outputs, keyed.hashed(plan.key, indices + 1))


def _change_tasks(
    plan: ChangePlan, solution: TaskSolution, reasonings: Sequence[str], indices: Numbers
) -> Iterator[ChangedTrace]:
    if solution.engine.settings.shows != "steps":
        return
    for row, (match, reasoning) in enumerate(zip(solution.matches, reasonings, strict=True)):
        step_count = len(match.posed.problem.steps)
        if (plan.step or 1) <= step_count:
            rng = Rng(plan.key, int(indices[row]))
            step = plan.step or rng.randint(1, step_count)
            yield _change_task(plan, match, reasoning, ChangedTrace(row, step), rng)


def _change_task(plan: ChangePlan, match: TaskMatch, reasoning: str, unchanged: ChangedTrace, rng: Rng) -> ChangedTrace:
    step = unchanged.step
    if len(match.steps_in(reasoning)) < step or match.walk_in_form(reasoning) is None:
        return unchanged
    if plan.kind in CUTS:
        dropped = f" {THINK} ".join(match.steps_in(reasoning)[step - 1 :])
        return replace(unchanged, begun=match.cut_before(reasoning, step, fillers=plan.fillers_for(dropped)))

    begun = match.with_mistake_at(reasoning, step, rng)
    if begun is None:
        return unchanged
    answer = match.follow(begun).answer
    if not answer:
        return unchanged
    return replace(unchanged, begun=begun, following=frozenset([answer]))


def _change_chains(
    plan: ChangePlan, solution: ChainSolution, outputs: Outputs, draws: Hashes
) -> Iterator[ChangedTrace]:
    depth = solution.trace.depth
    shown_steps = [step for step in solution.codec.layout(depth).elements if step < depth]
    choices = np.array([step for step in shown_steps if plan.step in (None, step)])
    if not len(choices):
        return
    refuse_answer_first(solution.form)

    steps = choices[keyed.below(draws, np.array([len(choices)]))]
    for step, group in rows.groups(steps):
        picked = np.arange(len(draws))[group]
        for changed in _change_at_step(plan, solution.pick(picked), outputs.pick(picked), step, draws[picked]):
            yield replace(changed, row=int(picked[changed.row]))


def _change_at_step(
    plan: ChangePlan, solution: ChainSolution, outputs: Outputs, step: int, draws: Hashes
) -> Iterator[ChangedTrace]:
    """Change the same step in all of these outputs of chains."""
    codec = solution.codec
    trace = solution.trace
    texts = outputs.reasonings.to_pylist()
    reader = TraceReader(codec)
    reading = reader.read(trace, outputs.reasonings, solution.is_true(outputs.reasonings))

    if plan.kind in CUTS:
        is_changed = np.ones(len(texts), bool)
        last_shown = trace.states[0]
        for earlier in codec.layout(trace.depth).elements:
            if earlier < step:
                last_shown = rows.choose(reading.absent[:, earlier], last_shown, reading.elements[earlier])
        # A model that takes the shorter trace as complete goes one step on: the next, or the chain's last.
        following = [_apply_steps(solution, last_shown, [number]) for number in (step, trace.depth)]
    else:
        shown = reading.elements[step]
        planted, is_changed = plant_mistakes(codec.engine, plan.edits, step, shown, trace.states[step], draws)
        planted_texts = render.texts((codec.speller.element(planted),), len(texts))
        following = [_apply_steps(solution, planted, range(step + 1, trace.depth + 1))]

    before_reasoning = solution.form.text_before("reasoning")
    before_answer = solution.form.text_before("answer")
    for row, located in enumerate(reader.locate_steps(trace, texts)):
        answers = frozenset(" ".join(codec.engine.atoms.words(elements[row])) for elements in following)
        if located is None or step not in located.elements or "" in answers or not is_changed[row]:
            yield ChangedTrace(row, step)
            continue

        start, _ = located.elements[step]
        kept = before_reasoning + texts[row][:start]
        if plan.kind in CUTS:
            begun = _cut_short(codec, kept, plan.fillers_for(texts[row][start:])) + before_answer
        else:
            begun = kept + planted_texts[row]
        yield ChangedTrace(row, step, begun.strip(), answers)


def _cut_short(codec: Codec, kept: str, fillers: int) -> str:
    """A trace that ends where `kept` does, or after that many fillers."""
    if fillers:
        return kept + " ".join([FILLER] * fillers)
    return kept.rstrip().removesuffix(_separator(codec)).rstrip()


def _separator(codec: Codec) -> str:
    """The last word between the first two steps, which a trace does not end in."""
    parts = codec.layout(3).parts
    of_second_step = [place for place, part in enumerate(parts) if not isinstance(part, str) and part.place == 2]
    if not of_second_step or of_second_step[0] == 0:
        return THINK
    between = parts[of_second_step[0] - 1]
    if isinstance(between, str) and between.strip():
        return between.split()[-1]
    return THINK


def _apply_steps(solution: ChainSolution, elements: Rows, steps: Sequence[int]) -> Rows:
    """The elements after these steps of their chains."""
    for step in steps:
        elements = solution.codec.engine.step(solution.trace.problems, step, elements, lenient=True).elements
    return elements
