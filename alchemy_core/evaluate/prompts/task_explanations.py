"""Explaining a task's record: its rules, and a worked example that is no record of the split."""

import inspect
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from alchemy_core.errors import PluginError
from alchemy_core.evaluate.prompts.rule_sentences import alphabet_line, plugin_explanation, transformation_lines
from alchemy_core.evaluate.prompts.worked_examples import WorkedExample, explanation
from alchemy_core.plugin import ANSWER, THINK, Problem, as_json
from alchemy_core.records import Engine, Speller, TaskEngine, TaskMatch

_CANDIDATES = 32
_ENOUGH_STEPS = 3


class _Values(dict[str, Any]):
    """The values of parameters, hashable so that they can be the key of a cache."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(json.dumps(as_json(dict(self)), sort_keys=True))


def explain_task(match: TaskMatch, text: str) -> str:
    """The explanation for one record. `text` is its input, whose last marker says whether it asks for steps."""
    engine = match.engine
    thinks = text.rstrip().endswith(THINK)
    fixed = {name: values[0] for name, values in engine.settings.values.items() if len(values) == 1}
    known = fixed | dict(match.posed.parameters)
    stated = _Values({name: known[name] for name in _stated_parameters(engine) if name in known})
    rules, example = _rules_and_example(engine, stated, thinks)

    lines = [rules] if rules else []
    if engine.task.takes_transformations:
        words = text.split() + (example.input.split() if example else [])
        lines += _transformation_lines(engine, words)
    if not thinks:
        lines.append("Show no steps, and reply with the answer alone.")
    elif engine.settings.shows == "steps":
        lines.append(f"Write {THINK} between the steps, and then {ANSWER} and the answer.")
    return explanation(lines, example)


@lru_cache(maxsize=64)
def _stated_parameters(engine: TaskEngine) -> list[str]:
    """The parameters that the explanation names or the rules depend on. The example must share their values."""
    task = engine.task
    values = engine.settings.values
    if task.explain:
        named = set(inspect.signature(task.explain).parameters)
    else:  # only those with one value, since that of a drawn one might give the answer away
        words = re.findall(r"\w+", engine.spec.registry.description(task))
        named = {word for word in words if len(values.get(word, ())) == 1}
    return [name for name in values if name in named or name in task.rule_parameters]


@lru_cache(maxsize=4096)
def _rules_and_example(engine: TaskEngine, values: _Values, thinks: bool) -> tuple[str, WorkedExample | None]:
    return _rules(engine, values), _example(engine, values, thinks)


def _rules(engine: TaskEngine, values: Mapping[str, Any]) -> str:
    """The task's rules: by its `explain`, or else by its docstring and these values."""
    task = engine.task
    names_for_values = {name: name for name in engine.settings.values}
    rules = plugin_explanation(task, {**names_for_values, **values}) or engine.spec.registry.description(task)
    if not rules:
        raise PluginError(
            f"the task {task.name} has no rules to explain; state them in its docstring, or ask without an "
            f"explanation{task.definition_line}"
        )

    if not task.explain and values:
        equations = [f"{name} = {json.dumps(as_json(value))}" for name, value in values.items()]
        rules += f" Here {', '.join(equations)}."
    return rules.strip()


def _example(engine: TaskEngine, values: Mapping[str, Any], thinks: bool) -> WorkedExample | None:
    """Of the problems that would follow the split's last, a short one with a few steps."""
    shows = engine.settings.shows if thinks else "nothing"
    first = engine.split.size or 0
    problems = [engine.draw(number, values).problem for number in range(first, first + _CANDIDATES)]

    for problem in sorted(problems, key=_best_example_first):
        has_reasoning = bool(engine.write_reasoning(problem, shows))
        if has_reasoning == thinks and engine.find(problem.text) is None:
            prompt, output, *_ = engine.write_record(problem, shows)
            return WorkedExample(prompt, output)
    return None


def _best_example_first(problem: Problem) -> tuple[int, int]:
    return -min(len(problem.steps), _ENOUGH_STEPS), len(problem.text)


def _transformation_lines(engine: TaskEngine, words: list[str]) -> list[str]:
    """The rules of the spec's transformations that occur among these words, for a task that takes them."""
    speller = _speller(engine)
    names = [name for name in speller.engine.rules.transformations if speller.spelling.token(name) in words]
    atom_count = sum(word in speller.engine.atoms.numbers for word in words)
    possible_lengths = range(1, atom_count + 1)
    return [alphabet_line(speller), *transformation_lines(speller, names, possible_lengths)]


@lru_cache(maxsize=64)
def _speller(engine: TaskEngine) -> Speller:
    return Speller(Engine(engine.spec, engine.split), engine.settings.rules.spelling)
