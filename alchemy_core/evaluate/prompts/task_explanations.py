"""Explaining a task's record: its rules, and a worked example that is no record of the split."""

import inspect
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from alchemy_core.errors import PluginError
from alchemy_core.evaluate.prompts.rule_sentences import alphabet_line, stated, transformation_lines
from alchemy_core.evaluate.prompts.worked_examples import Worked, explanation
from alchemy_core.plugin import ANSWER, THINK, as_json, definition_line
from alchemy_core.records import Engine, Match, Speller, TaskEngine, write_reasoning, write_record

_CANDIDATES = 32


def explain_task(match: Match, text: str) -> str:
    """`text` is the record's input, whose marker says whether it asks for steps."""
    engine = match.engine
    thinks = text.rstrip().endswith(THINK)
    known = {name: values[0] for name, values in engine.settings.values.items() if len(values) == 1}
    known |= match.posed.parameters
    told = {name: known[name] for name in _told(engine) if name in known}
    rules, example = _explained(engine, _Values(told), thinks)
    lines = [rules] if rules else []
    if engine.task.takes_transformations:
        lines += _transformations(engine, f"{text} {example.input if example else ''}".split())
    if not thinks:
        lines.append("Show no steps, and reply with the answer alone.")
    elif engine.settings.shows == "steps":
        lines.append(f"Write {THINK} between the steps, and then {ANSWER} and the answer.")
    return explanation(lines, example)


class _Values(dict[str, Any]):
    """Parameters as the key of a cache."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(json.dumps(as_json(dict(self)), sort_keys=True))


@lru_cache(maxsize=64)
def _told(engine: TaskEngine) -> list[str]:
    """The parameters that the explanation names or the rules depend on. The example must share their values."""
    task = engine.task
    values = engine.settings.values
    docstring = engine.spec.registry.description(task)
    if task.explain:
        named = set(inspect.signature(task.explain).parameters)
    else:  # the value of one that is drawn might give the answer away
        named = {word for word in re.findall(r"\w+", docstring) if len(values.get(word, ())) == 1}
    return [name for name in values if name in named or name in task.rule_parameters]


@lru_cache(maxsize=4096)
def _explained(engine: TaskEngine, values: _Values, thinks: bool) -> tuple[str, Worked | None]:
    task = engine.task
    rules = stated(task, {name: name for name in engine.settings.values} | values) or engine.spec.registry.description(
        task
    )
    if not rules:
        raise PluginError(
            f"the task {task.name} has no rules to explain; state them in its docstring, or ask without an "
            f"explanation{definition_line(task)}"
        )
    if not task.explain and values:
        rules += f" Here {', '.join(f'{name} = {json.dumps(as_json(value))}' for name, value in values.items())}."
    return rules.strip(), _example(engine, values, thinks)


def _example(engine: TaskEngine, values: Mapping[str, Any], thinks: bool) -> Worked | None:
    """Of the problems that would follow the split's last, a short one with a few steps."""
    shows = engine.settings.shows if thinks else "nothing"
    first = engine.split.size or 0
    problems = [engine.draw(number, values).problem for number in range(first, first + _CANDIDATES)]

    for problem in sorted(problems, key=lambda problem: (-min(len(problem.steps), 3), len(problem.text))):
        if bool(write_reasoning(problem, shows)) == thinks and engine.find(problem.text) is None:
            return Worked(*write_record(engine.task.name, problem, shows)[:2])
    return None


def _transformations(engine: TaskEngine, words: list[str]) -> list[str]:
    speller = _speller(engine)
    names = [name for name in speller.engine.rules.transformations if speller.spelling.token(name) in words]
    longest = sum(word in speller.engine.atoms.numbers for word in words)
    return [alphabet_line(speller), *transformation_lines(speller, names, range(1, longest + 1))]


@lru_cache(maxsize=64)
def _speller(engine: TaskEngine) -> Speller:
    return Speller(Engine(engine.spec, engine.split), engine.settings.rules.spelling)
