"""Solving one prompt for `Dataset.solve`, whatever its marker asks for and whatever the template shows."""

from alchemy_core.errors import DataError
from alchemy_core.plugin import THINK, Problem
from alchemy_core.records.reading.answer_forms import without_instruction
from alchemy_core.records.reading.chain_prompts import solve_prompts
from alchemy_core.records.reading.rulebook import Rulebook
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_text import read_task_prompt
from alchemy_core.records.text.codec import Codec
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import listing, quote


def solve_prompt(rulebook: Rulebook, prompt: str) -> Problem:
    """The steps and the answer of a prompt. Where the rules are those of one task alone, its name may be left out."""
    question = without_instruction(prompt)
    with_marker = f"{question} {THINK}"
    engines = rulebook.tasks.engines
    names = {engine.task.name for engine in engines}

    asked = read_task_prompt(with_marker)
    if asked and asked.name in names:
        return _solve_task([engine for engine in engines if engine.task.name == asked.name], asked.before)
    if len(names) == 1 and not rulebook.codecs:
        return _solve_task(engines, question.strip())

    for codec in rulebook.codecs:
        problem = _solve_chain(codec, with_marker if codec.spelling.is_published else prompt)
        if problem is not None:
            return problem

    kinds = [f"[{name}]" for name in sorted(names)]
    if rulebook.codecs:
        kinds.append("the spec's chains")
    raise DataError(f"cannot solve {quote(prompt)}: it is no prompt of {listing(kinds)}, or a primitive refuses it")


def _solve_chain(codec: Codec, prompt: str) -> Problem | None:
    """None if the prompt is not one of this codec's."""
    solved = solve_prompts(codec, columns.strings([prompt]))
    if solved.undetermined:
        raise DataError(f"cannot solve {quote(prompt)}: its examples fit several functions")
    if not solved.traces:
        return None

    _, trace = solved.traces[0]
    element, *steps, answer = (" ".join(codec.engine.atoms.words(state[0])) for state in trace.states)
    return Problem(element, steps=steps, answer=answer)


def _solve_task(engines: list[TaskEngine], text: str) -> Problem:
    """Solve a problem under all components of one task, which must agree on its answer."""
    solutions = []
    cause = "the task has no rules, and the split has no such problem"
    for engine in engines:
        if not engine.task.rules:
            posed = engine.find(text)
            if posed:
                solutions.append(posed.problem)
            continue

        for parameters in engine.rule_choices:
            with engine.blaming(text):
                try:
                    solutions.append(engine.solve(text, parameters))
                except ValueError as error:
                    cause = str(error)

    answers = {problem.answer for problem in solutions}
    if len(answers) == 1:
        return solutions[0]
    if answers:
        cause = "the values that the spec draws for the task's parameters give it different answers"
    raise DataError(f"cannot solve {quote(text)}: {cause}")
