"""Working out the truth behind each prompt by the rules that were given, and holding each label against it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.outputs import Outputs, read_outputs
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.judging.truths import Solution
from alchemy_core.plugin import THINK
from alchemy_core.records import Match, Rulebook, TaskBook, TaskEngine
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


class Reason(IntEnum):
    """Why a row is judged by its label alone."""

    NONE = -1
    NO_PROMPT = 0
    UNKNOWN_PROMPT = 1
    OTHER_LABEL = 2
    NOISE = 3
    UNDETERMINED = 4
    SEVERAL_RULES = 5


REASONS = {
    "no_prompt": "there is no prompt",
    "unknown_prompt": "no known rules write the prompt; unless it is noisy, give their --spec",
    "other_label": "the label is not what the known rules make of the prompt; give the right --spec",
    "noise": "noise may have changed the prompt",
    "undetermined": "the prompt's examples fit several functions",
    "several_rules": "the spec answers the prompt in several ways",
}


def reason_text(reason: int) -> str:
    return REASONS[Reason(reason).name.lower()]


class _Agreement(IntEnum):
    """What a label says of a solution."""

    CONTRADICTS = 0
    SILENT = 1
    """It is empty, or edits may have changed its answer."""
    SAME_ANSWER = 2
    SAME_STEPS = 3


@dataclass(frozen=True)
class Solutions:
    solutions: list[Solution]
    """A row is in one of them at most."""
    variants: list[Solution]
    """Some of their rows again, with the same answers, under the other templates of a mix."""
    reasons: Numbers
    """For each row, a `Reason`."""


def solve(rulebook: Rulebook, prompts: pa.Array, labels: pa.Array) -> Solutions:
    """A label is a whole output, a bare answer, or empty."""
    reasons = np.where(columns.is_empty(prompts), Reason.NO_PROMPT, Reason.UNKNOWN_PROMPT)
    written, undetermined = rulebook.read_prompts(prompts)
    candidates: list[Solution] = [ChainSolution(*found) for found in written]
    is_open = reasons == Reason.UNKNOWN_PROMPT
    for solution in candidates:
        is_open[solution.places] = False
    candidates += _task_solutions(rulebook.tasks, prompts, labels, np.flatnonzero(is_open))

    counts = np.zeros(len(prompts), np.int64)
    for solution in candidates:
        counts[solution.places] += 1
    reasons[counts > 0] = Reason.OTHER_LABEL
    if rulebook.has_noise:
        reasons[reasons != Reason.NO_PROMPT] = Reason.NOISE
    reasons[undetermined] = Reason.UNDETERMINED

    agreements = [
        _agreement(rulebook, solution, columns.take(labels, solution.places), counts.max() > 1)
        for solution in candidates
    ]
    return _chosen(candidates, agreements, reasons)


def _task_solutions(book: TaskBook, prompts: pa.Array, labels: pa.Array, places: Numbers) -> Iterator[TaskSolution]:
    if not book:
        return
    groups: dict[tuple[TaskEngine, int], list[tuple[int, Match, bool]]] = defaultdict(list)
    texts = (columns.take(column, places).to_pylist() for column in (prompts, labels))
    for place, prompt, label in zip(places.tolist(), *texts, strict=True):
        thinks = prompt.rstrip().endswith(THINK)
        for number, match in enumerate(book.matches(prompt, label)):
            groups[match.engine, number].append((place, match, thinks))
    for (engine, _), group in sorted(groups.items(), key=lambda item: item[0][1]):
        found, matches, asked = zip(*group, strict=True)
        yield TaskSolution(book, engine, np.array(found), matches, np.array(asked))


def _agreement(rulebook: Rulebook, solution: Solution, labels: pa.Array, has_rivals: bool) -> Numbers:
    """Rules that the user has named need only give the label's answer. Any others must prove to write all of it."""
    read = read_outputs(solution, labels)
    agreement = np.where(read.right, _Agreement.SAME_ANSWER, _Agreement.CONTRADICTS)
    if solution.effects.carries:
        may_be_noisy = read.is_bare & rulebook.has_noise
        agreement[~read.right & read.is_read & ~may_be_noisy] = _Agreement.SILENT
    needs_proof = rulebook.has_noise or not rulebook.is_named
    if needs_proof or has_rivals:
        is_written = _could_be_written(solution, read)
        agreement[is_written & read.right] = _Agreement.SAME_STEPS
        if needs_proof:
            agreement[~is_written] = _Agreement.CONTRADICTS
    if not rulebook.has_noise:
        agreement[columns.is_empty(pc.utf8_trim_whitespace(labels))] = _Agreement.SILENT
    return agreement


def _could_be_written(solution: Solution, labels: Outputs) -> Mask:
    """Whether each label is a bare answer, or has steps that the rules and their edits may give."""
    effects = solution.effects
    is_written = labels.is_bare | (labels.right & effects.swaps) | solution.is_true(labels.reasonings)
    others = np.flatnonzero(~is_written)
    if len(others):
        for picked, steps in solution.pick(others).judge_steps(labels.pick(others)):
            is_edited = steps.in_form & ~steps.has_wrong_length & effects.shows_wrong
            is_written[others[picked]] = steps.reasoning_right | is_edited
    return is_written


def _chosen(candidates: Sequence[Solution], agreements: Sequence[Numbers], reasons: Numbers) -> Solutions:
    """Each row takes the first solution that agrees best with its label, unless an equal one has another answer."""
    count = len(reasons)
    best = np.zeros(count, np.int64)
    chosen = np.full(count, -1)
    for number, (solution, agreement) in enumerate(zip(candidates, agreements, strict=True)):
        is_better = agreement > best[solution.places]
        best[solution.places[is_better]] = agreement[is_better]
        chosen[solution.places[is_better]] = number
    reasons[chosen >= 0] = Reason.NONE

    def picked(number: int) -> Solution:
        return candidates[number].pick(np.flatnonzero(chosen[candidates[number].places] == number))

    solutions = [picked(number) for number in np.unique(chosen[chosen >= 0]).tolist()]
    if not solutions or sum(len(solution.places) for solution in candidates) == (chosen >= 0).sum():
        return Solutions(solutions, [], reasons)

    answers = columns.merged(count, [(solution.places, solution.answers) for solution in solutions])
    variants = []
    for number, (solution, agreement) in enumerate(zip(candidates, agreements, strict=True)):
        places = solution.places
        is_rival = (chosen[places] >= 0) & (chosen[places] != number)
        if is_rival.any():
            is_same = columns.mask(pc.equal(solution.answers, columns.take(answers, places)))
            reasons[places[is_rival & ~is_same & (agreement == best[places])]] = Reason.SEVERAL_RULES
            variants.append(_kept(solution, is_rival & is_same))

    def settled(some: Sequence[Solution | None]) -> list[Solution]:
        kept = (_kept(solution, reasons[solution.places] == Reason.NONE) for solution in some if solution)
        return [solution for solution in kept if solution]

    return Solutions(settled(solutions), settled(variants), reasons)


def _kept(solution: Solution, is_kept: Mask) -> Solution | None:
    return solution.pick(np.flatnonzero(is_kept)) if is_kept.any() else None
