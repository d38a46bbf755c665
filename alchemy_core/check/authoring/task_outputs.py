"""Wrong outputs for the records of a task, on which its checks try the judge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from alchemy_core.plugin import ANSWER, THINK, Problem
from alchemy_core.records import TaskEngine, TaskMatch
from alchemy_core.utils.arrays.rng import Rng

_ODD_STEPS = ("?", "0", "-1", "( (", "x = y", "1 / 0", "9" * 40, "I do not know.", "\u00e9")


class MistakenOutput(NamedTuple):
    """A record's output with one wrong step."""

    text: str
    wrong_step: int
    """The number of that step, or 0 if no step could be made wrong."""


def with_one_mistake(engine: TaskEngine, index: int) -> MistakenOutput:
    """The output of the record at this index, with a random step made wrong."""
    posed = engine.draw(index)
    match = TaskMatch(engine, posed)
    rng = Rng(0, index)
    steps = list(posed.problem.steps)
    wrong_step = 0
    if steps:
        place = rng.randrange(len(steps))
        mistake = match.mistake_for(place + 1, rng) if engine.task.makes_mistakes else f"{steps[place]}?"
        if mistake and not match.are_right_under_other_values([*steps[:place], mistake]):
            steps[place] = mistake
            wrong_step = place + 1

    _, output, *_ = engine.write_record(replace(posed.problem, steps=steps), "steps")
    return MistakenOutput(output, wrong_step)


def garbled_outputs(problem: Problem, rng: Rng) -> list[str]:
    """What a model that has half learned the task might write. Every problem gets the same kinds, in one order."""
    steps = list(problem.steps)
    place = rng.randrange(max(1, len(steps)))
    outputs = []
    for garbled in _garbled_steps(problem, place, rng):
        trace = [*steps[:place], garbled, *steps[place + 1 :]]
        outputs.append(_output(trace, problem.answer))

    jumbled = rng.choices(steps, k=len(steps) + 2) if steps else []
    outputs.append(_output(jumbled, problem.answer))
    outputs.append(_output(steps, rng.choice(_ODD_STEPS)))
    return outputs


def _garbled_steps(problem: Problem, place: int, rng: Rng) -> list[str]:
    """Four bad versions of the step at `place`."""
    vocabulary = " ".join([*problem.steps, problem.answer]).split()
    words = problem.steps[place].split() if problem.steps else []
    words = words or vocabulary
    position = rng.randrange(len(words))
    before = words[:position]
    after = words[position + 1 :]

    one_word_less = [*before, *after]
    one_word_changed = [*before, rng.choice(vocabulary), *after]
    random_words = rng.choices(vocabulary, k=rng.randint(1, 2 * len(words)))
    return [" ".join(one_word_less), " ".join(one_word_changed), " ".join(random_words), rng.choice(_ODD_STEPS)]


def _output(steps: Sequence[str], answer: str) -> str:
    reasoning = f" {THINK} ".join(steps)
    return f"{reasoning} {ANSWER} {answer}"
