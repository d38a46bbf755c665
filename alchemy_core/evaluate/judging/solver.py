"""Working out the truth behind each prompt by the rules that were given, and holding each label against it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.arrays import Code
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.outputs import Outputs, read_outputs
from alchemy_core.evaluate.judging.ranking import NO_WINNER, Ranking
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.plugin import THINK
from alchemy_core.records import Rulebook, TaskBook, TaskEngine, TaskMatch
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


class Reason(Code):
    """Why a row is judged by its label alone."""

    NONE = -1
    NO_PROMPT = 0
    UNKNOWN_PROMPT = 1
    OTHER_LABEL = 2
    NOISE = 3
    UNDETERMINED = 4
    SEVERAL_RULES = 5

    @property
    def in_words(self) -> str:
        return REASONS[self.name.lower()]


REASONS = {
    "no_prompt": "there is no prompt",
    "unknown_prompt": "no known rules write the prompt; unless it is noisy, give their --spec",
    "other_label": "the label is not what the known rules make of the prompt; give the right --spec",
    "noise": "noise may have changed the prompt",
    "undetermined": "the prompt's examples fit several functions",
    "several_rules": "the spec answers the prompt in several ways",
}
"""Each `Reason` in words, by its name in results."""


class _Agreement(IntEnum):
    """What a label says of a solution, from the worst to the best."""

    CONTRADICTS = 0
    SILENT = 1
    """The label is empty, or edits may have changed its answer."""
    SAME_ANSWER = 2
    SAME_STEPS = 3


@dataclass(frozen=True)
class Solutions:
    """All that the rules make of a block of prompts."""

    solutions: list[Solution]
    """A row is in one of them at most."""
    variants: list[Solution]
    """Some of their rows again, with the same answers, under the other templates of a mix."""
    reasons: Numbers
    """For each row, a `Reason`. It is `NONE` for those that have a solution."""

    @property
    def chains(self) -> list[ChainSolution]:
        return [solution for solution in self.solutions if isinstance(solution, ChainSolution)]

    @property
    def tasks(self) -> list[TaskSolution]:
        return [solution for solution in self.solutions if isinstance(solution, TaskSolution)]


def solve(rulebook: Rulebook, prompts: pa.Array, labels: pa.Array) -> Solutions:
    """Solve each prompt by the rules that agree best with its label: a whole output, a bare answer, or empty."""
    has_prompt = ~columns.is_empty(prompts)
    chains, undetermined = rulebook.read_prompts(prompts)
    candidates: list[Solution] = [ChainSolution(*chain) for chain in chains]
    may_be_a_task = has_prompt & (_candidates_per_row(candidates, len(prompts)) == 0)
    candidates += _task_solutions(rulebook.tasks, prompts, labels, np.flatnonzero(may_be_a_task))
    candidates_per_row = _candidates_per_row(candidates, len(prompts))

    # Each row starts with the reason that it will have if no candidate agrees with its label.
    reasons = np.where(has_prompt, Reason.UNKNOWN_PROMPT, Reason.NO_PROMPT)
    reasons[candidates_per_row > 0] = Reason.OTHER_LABEL
    if rulebook.has_noise:
        reasons[reasons != Reason.NO_PROMPT] = Reason.NOISE
    reasons[undetermined] = Reason.UNDETERMINED

    has_rivals = bool((candidates_per_row > 1).any())
    agreements = []
    for candidate in candidates:
        its_labels = columns.take(labels, candidate.places)
        agreements.append(_agreement(rulebook, candidate, its_labels, has_rivals))
    return _choose(candidates, agreements, reasons)


def _candidates_per_row(candidates: Sequence[Solution], rows: int) -> Numbers:
    counts = np.zeros(rows, np.int64)
    for candidate in candidates:
        counts[candidate.places] += 1
    return counts


@dataclass
class _TaskRows:
    """The rows of one `TaskSolution`, while they are gathered."""

    places: list[int] = field(default_factory=list)
    matches: list[TaskMatch] = field(default_factory=list)
    asks_for_steps: list[bool] = field(default_factory=list)


def _task_solutions(book: TaskBook, prompts: pa.Array, labels: pa.Array, places: Numbers) -> Iterator[TaskSolution]:
    """Every way in which the tasks solve the prompts at these places. A prompt's first match comes first."""
    if not book:
        return
    prompt_texts = columns.take(prompts, places).to_pylist()
    label_texts = columns.take(labels, places).to_pylist()

    groups: dict[tuple[int, TaskEngine], _TaskRows] = defaultdict(_TaskRows)
    for place, prompt, label in zip(places.tolist(), prompt_texts, label_texts, strict=True):
        asks_for_steps = prompt.rstrip().endswith(THINK)
        for rank, match in enumerate(book.matches(prompt, label)):
            group = groups[rank, match.engine]
            group.places.append(place)
            group.matches.append(match)
            group.asks_for_steps.append(asks_for_steps)

    for rank, engine in sorted(groups, key=lambda key: key[0]):
        group = groups[rank, engine]
        yield TaskSolution(book, engine, np.array(group.places), group.matches, np.array(group.asks_for_steps))


def _agreement(rulebook: Rulebook, solution: Solution, labels: pa.Array, has_rivals: bool) -> Numbers:
    """An `_Agreement` for each label.

    Rules that the user has named need only give the label's answer. Any others must prove to write all of it.
    """
    as_outputs = read_outputs(solution, labels)
    agreement = np.where(as_outputs.right, _Agreement.SAME_ANSWER, _Agreement.CONTRADICTS)
    if solution.effects.carries:
        has_other_answer = as_outputs.is_read & ~as_outputs.right
        may_be_noisy = as_outputs.is_bare & rulebook.has_noise
        agreement[has_other_answer & ~may_be_noisy] = _Agreement.SILENT

    needs_proof = rulebook.has_noise or not rulebook.is_named
    if needs_proof or has_rivals:
        could_be_written = _could_be_written(solution, as_outputs)
        agreement[could_be_written & as_outputs.right] = _Agreement.SAME_STEPS
        if needs_proof:
            agreement[~could_be_written] = _Agreement.CONTRADICTS

    if not rulebook.has_noise:
        is_blank = columns.is_empty(pc.utf8_trim_whitespace(labels))
        agreement[is_blank] = _Agreement.SILENT
    return agreement


def _could_be_written(solution: Solution, labels: Outputs) -> Mask:
    """Whether each label is a bare answer, or has steps that the rules and their edits may give."""
    effects = solution.effects
    may_be_swapped = labels.right & effects.swaps
    could_be_written = labels.is_bare | may_be_swapped | solution.is_true(labels.reasonings)

    others = np.flatnonzero(~could_be_written)
    if len(others):
        for picked, steps in solution.pick(others).judge_steps(labels.pick(others)):
            may_be_edited = steps.in_form & ~steps.has_wrong_length & effects.shows_wrong
            could_be_written[others[picked]] = steps.reasoning_right | may_be_edited
    return could_be_written


def _choose(candidates: Sequence[Solution], agreements: Sequence[Numbers], reasons: Numbers) -> Solutions:
    """Give each row the first candidate that agrees best with its label, unless an equal one has another answer."""
    ranking = Ranking(len(reasons), to_beat=_Agreement.CONTRADICTS)
    for number, candidate in enumerate(candidates):
        ranking.enter(number, candidate.places, agreements[number])
    is_won = ranking.winners != NO_WINNER
    reasons[is_won] = Reason.NONE

    winners = []
    for number in np.unique(ranking.winners[is_won]).tolist():
        candidate = candidates[number]
        winners.append(candidate.pick(ranking.won_by(number, candidate.places)))
    entries = sum(len(candidate.places) for candidate in candidates)
    if not winners or entries == is_won.sum():  # no candidate has lost a row to another
        return Solutions(winners, [], reasons)

    answers = columns.merged(len(reasons), [(winner.places, winner.answers) for winner in winners])
    variants = []
    for number, candidate in enumerate(candidates):
        places = candidate.places
        has_lost = is_won[places] & (ranking.winners[places] != number)
        if has_lost.any():
            has_same_answer = columns.mask(pc.equal(candidate.answers, columns.take(answers, places)))
            agrees_as_well = agreements[number] == ranking.best[places]
            reasons[places[has_lost & ~has_same_answer & agrees_as_well]] = Reason.SEVERAL_RULES
            variants += _only_rows(candidate, has_lost & has_same_answer)

    is_solved = reasons == Reason.NONE
    return Solutions(_only_solved(winners, is_solved), _only_solved(variants, is_solved), reasons)


def _only_solved(solutions: Sequence[Solution], is_solved: Mask) -> list[Solution]:
    kept = []
    for solution in solutions:
        kept += _only_rows(solution, is_solved[solution.places])
    return kept


def _only_rows(solution: Solution, is_kept: Mask) -> list[Solution]:
    """A list with the solution of these rows. It is empty if there are none."""
    if not is_kept.any():
        return []
    return [solution.pick(np.flatnonzero(is_kept))]
