"""Solving one prompt, whatever its marker asks for and whatever the template shows."""

from collections.abc import Iterator

from alchemy_core.errors import DataError
from alchemy_core.plugin import THINK, Problem
from alchemy_core.records.reading.answers import without_instruction
from alchemy_core.records.reading.prompts import solve_prompts
from alchemy_core.records.reading.rulebook import Rulebook
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.task_text import read_prompt
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import listing, quote


def solve(rulebook: Rulebook, prompt: str) -> Problem:
    """Where the rules are those of one task alone, its name may be left out."""
    marked = f"{without_instruction(prompt)} {THINK}"
    engines = rulebook.tasks.engines
    names = {engine.task.name for engine in engines}
    asked = read_prompt(marked)
    if asked and asked.name in names:
        return _of_task([engine for engine in engines if engine.task.name == asked.name], asked.before)
    if len(names) == 1 and not rulebook.codecs:
        return _of_task(engines, without_instruction(prompt).strip())
    for codec in rulebook.codecs:
        for problem in _of_chain(codec, marked if codec.spelling.is_published else prompt):
            return problem
    kinds = [*(f"[{name}]" for name in sorted(names)), *(["the spec's chains"] if rulebook.codecs else [])]
    raise DataError(f"cannot solve {quote(prompt)}: it is no prompt of {listing(kinds)}, or a primitive refuses it")


def _of_chain(codec: Codec, prompt: str) -> Iterator[Problem]:
    solved = solve_prompts(codec, columns.strings([prompt]))
    if solved.undetermined:
        raise DataError(f"cannot solve {quote(prompt)}: its examples fit several functions")
    for _, trace in solved.traces:
        element, *steps, answer = (" ".join(codec.engine.atoms.words(state[0])) for state in trace.states)
        yield Problem(element, steps=steps, answer=answer)


def _of_task(engines: list[TaskEngine], text: str) -> Problem:
    found = []
    cause = "the task has no rules, and the split has no such problem"
    for engine in engines:
        if not engine.task.rules:
            found += [posed.problem] if (posed := engine.find(text)) else []
            continue
        for parameters in engine.rule_choices:
            with engine.blaming(text):
                try:
                    found.append(engine.solve(text, parameters))
                except ValueError as error:
                    cause = str(error)
    if len({problem.answer for problem in found}) > 1:
        found = []
        cause = "the values that the spec draws for the task's parameters give it different answers"
    if not found:
        raise DataError(f"cannot solve {quote(text)}: {cause}")
    return found[0]
