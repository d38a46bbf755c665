"""Judging the outputs of tasks: their answers, and their steps in any order that the rules allow."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import ANSWER, FILLER
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.judging.labels import alphabet_like
from alchemy_core.judging.truths import ERRORS, Explanation, StepFlags, Steps, Tag
from alchemy_core.notations.reading.answers import AnswerForm
from alchemy_core.notations.reading.outputs import MALFORMED
from alchemy_core.notations.reading.rulebook import DOUBTS
from alchemy_core.notations.reading.tasks import Match, TaskBook
from alchemy_core.notations.tasks import read_steps, reasoning_of
from alchemy_core.tasks.following import UNREADABLE, Followed

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3}){1,12}\b|\d{1,40})(?:\.\d{1,40})?")


@dataclass(frozen=True)
class TaskSolution:
    """The `Solution` of problems of one task that have as many steps."""

    book: TaskBook
    places: Numbers
    matches: Sequence[Match]
    form: AnswerForm

    @cached_property
    def answers(self) -> pa.Array:
        return columns.strings(match.posed.problem.answer for match in self.matches)

    @property
    def choices(self) -> int:
        return len(self.matches[0].engine.answer_words)

    @property
    def tags(self) -> Mapping[str, Tag]:
        (engine, posed), first = self.matches[0], np.zeros(len(self.places), np.int64)
        return {"chain": Tag([f"[{engine.task.name}]"], first), "depth": Tag([len(posed.problem.steps) + 1], first)}

    def own_tags(self) -> Sequence[Mapping[str, Any]]:
        return list(map(self.book.tags, self.matches))

    def is_right(self, read: pa.Array) -> Mask:
        return np.array(list(map(_is_right, self.matches, read.to_pylist())))

    def judge_steps(self, outputs: pa.Array, read: pa.Array) -> Iterator[tuple["TaskSolution", Steps]]:
        """An output may take more or fewer steps than the record, and they are numbered as it has them."""
        judged = list(map(_Judged.of, self.matches, outputs.to_pylist(), read.to_pylist()))
        for _, picked in rows.groups(np.array([len(one.steps) for one in judged])):
            some = np.arange(len(judged))[picked].tolist()
            part = replace(self, places=self.places[some], matches=[self.matches[row] for row in some])
            yield part, _steps([judged[row] for row in some], part.matches[0])

    def explain(self, read: pa.Array, effort: int) -> Mapping[Explanation, Mask]:
        return {}


def solve_tasks(
    book: TaskBook, prompts: pa.Array, labels: pa.Array, outputs: pa.Array, doubts: Numbers
) -> Iterator[TaskSolution]:
    """Of the rows that have a doubt, which is brought up to date."""
    places, found = np.flatnonzero((doubts > 0) & bool(book)), defaultdict(list)
    texts = (columns.take(column, places).to_pylist() for column in (prompts, labels, outputs))
    for place, prompt, label, output in zip(places.tolist(), *texts, strict=True):
        match = book.recognise(prompt, label, output)
        if isinstance(match, Match):
            found[match.engine].append((place, match, output))
            doubts[place] = -1
        else:
            doubts[place] = max(doubts[place], list(DOUBTS).index(match))
    for of_engine in found.values():
        recognised, matches, written = zip(*of_engine, strict=True)
        form = task_form(matches, written)
        for _, picked in rows.groups(np.array([len(match.posed.problem.steps) for match in matches])):
            some = np.arange(len(matches))[picked].tolist()
            yield TaskSolution(book, np.array(recognised)[some], [matches[row] for row in some], form)


def task_form(matches: Sequence[Match], outputs: Sequence[str]) -> AnswerForm:
    """A task has no alphabet, so the words of its answers stand in; and if some are numbers, any number does."""
    problems = [match.posed.problem for match in matches]
    if any(problem.accepts for problem in problems):
        return AnswerForm(())
    words = {*matches[0].engine.answer_words, *(word for problem in problems for word in problem.answer.split())}
    # Case then matters where the problem has a word of the answer in another, and a minus does not part numbers.
    folded = set(map(str.casefold, words))
    words.update(word for problem in problems for word in problem.text.split() if word.casefold() in folded)
    if any(map(_NUMBER.fullmatch, words)):
        words.update(number.replace(",", "") for output in outputs for number in _NUMBER.findall(output))
        words.update("-" for problem in problems if " " in problem.answer)
    return AnswerForm(alphabet_like(sorted(words)))


def _is_right(match: Match, answer: str) -> bool:
    problem = match.posed.problem
    if not (problem.accepts and answer):
        return answer == problem.answer
    with match.engine.blaming(problem.text):
        return bool(problem.accepts(answer))


@dataclass(frozen=True)
class _Judged:
    """One output. Its last step is the answer."""

    steps: list[Followed]
    in_form: bool
    reasoning_right: bool
    malformed: str | None

    @classmethod
    def of(cls, match: Match, output: str, answer: str) -> "_Judged":
        reasoning, right, problem = reasoning_of(output), _is_right(match, answer), match.posed.problem
        if match.engine.settings.shows == "steps":
            walk = match.follow(reasoning)
            steps, may_skip = walk.steps, match.effects.hides
            reasoning_right = all(step.right or (may_skip and not step.shown) for step in steps)
            follows = right if problem.accepts else answer == walk.answer
            is_early = bool(steps) and not (steps[-1].shown or may_skip)
            fault = UNREADABLE if not answer else "not_ready" if is_early else None if follows else "miscomputed"
            if walk.answer is None and fault == "miscomputed" and right:
                fault = None
            last = Followed(True, right, bool(answer) and walk.answer is not None, fault)
        else:
            steps, reasoning_right = [], reasoning.split() == match.reasoning.split()
            last = Followed(True, right, bool(answer), None if right else "miscomputed" if answer else UNREADABLE)
        in_form = reasoning_right or _is_in_form(match, reasoning, output)
        return cls([*steps, last], in_form, reasoning_right, _malformed(output, bool(match.reasoning), answer))

    @property
    def error(self) -> str | None:
        faults = [step.fault for step in self.steps if step.fault]
        if UNREADABLE in faults:
            return "step_unreadable"
        if faults:
            return "several_steps_off" if faults[1:] else "one_step_off"
        return None if self.reasoning_right and self.steps[-1].right else "steps_right_wording_wrong"


def _is_in_form(match: Match, reasoning: str, output: str) -> bool:
    """A model's own words are not: there, no step is one line with the words, or as many, that steps have."""
    problem = match.posed.problem
    known = {*match.engine.step_words, *" ".join([problem.text, *problem.steps]).split(), FILLER}
    sizes = {len(step.split()) for step in problem.steps}
    steps = [step.text.split() for step in read_steps(reasoning)]
    if not steps:  # nothing but an answer, or else text without any marker
        return ANSWER in output or known.union(match.engine.answer_words).issuperset(output.split())
    if len(steps) == 1 and "\n" in reasoning:
        return False
    return any(len(words) in sizes or known.issuperset(words) for words in steps)


def _malformed(output: str, thinks: bool, answer: str) -> str | None:
    if not output.strip():
        return "empty"
    if output.count(ANSWER) > 1:
        return "several_answer_markers"
    return "no_answer_marker" if thinks and ANSWER not in output else None if answer else "foreign_tokens"


def _steps(judged: Sequence[_Judged], match: Match) -> Steps:
    in_form = np.array([one.in_form for one in judged])
    flags = np.array([list(map(_flags, one.steps)) for one in judged]).T & in_form
    four_way = np.array([2 * (not one.reasoning_right) + (not one.steps[-1].right) for one in judged])
    errors = np.array([ERRORS.index(one.error) if one.error else -1 for one in judged])
    malformed = np.array([MALFORMED.index(one.malformed) if one.malformed else -1 for one in judged])
    last = flags.shape[1] if match.engine.settings.shows == "steps" else len(match.posed.problem.steps) + 1
    return Steps(
        list(range(last - flags.shape[1] + 1, last + 1)),
        in_form,
        StepFlags(*flags),
        np.where(in_form, four_way, -1),
        np.where(in_form, errors, -1),
        malformed,
        match.effects.hides,
    )


def _flags(step: Followed) -> tuple[bool, ...]:
    """In the order of `StepFlags`."""
    follows = step.checkable and step.fault is None
    faults = step.fault == "not_ready", step.fault == "needless"
    return step.shown, step.right, step.checkable, follows, step.retried, step.rightly_retried, not step.shown, *faults
