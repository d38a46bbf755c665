"""Finding the problem behind each prompt that names a task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from alchemy_core.records.chains.narration import Effects
from alchemy_core.records.tasks.task_edits import task_effects
from alchemy_core.records.tasks.task_engine import Described, Posed, TaskEngine
from alchemy_core.records.tasks.walks import RIGHT_STEP, UNREADABLE, Walk, follow, has_true_shape
from alchemy_core.records.text.task_text import read_prompt, read_steps, write_reasoning


class Match(NamedTuple):
    """A problem that a prompt may pose."""

    engine: TaskEngine
    posed: Posed

    @property
    def effects(self) -> Effects:
        return task_effects(self.engine)

    @property
    def reasoning(self) -> str:
        """The true one, as records show it."""
        return write_reasoning(self.posed.problem, self.engine.settings.shows)

    def follow(self, reasoning: str) -> Walk:
        if reasoning == self.reasoning:
            return self._true_walk
        return follow(self.engine, self.posed, read_steps(reasoning), may_skip=self.effects.hides)

    def walk_in_form(self, reasoning: str) -> Walk | None:
        """None unless the rules can read each step or, without rules, it has the shape of the true one."""
        if reasoning == self.reasoning:
            return self._true_walk
        shown = read_steps(reasoning)
        problem = self.posed.problem
        if not self.engine.task.rules and not has_true_shape(shown, problem):
            return None
        has_gaps = not self.engine.task.rules and len(shown) < len(problem.steps)
        walk = follow(self.engine, self.posed, shown, may_skip=self.effects.hides or has_gaps)
        return None if any(step.fault == UNREADABLE for step in walk.steps) else walk

    @property
    def _true_walk(self) -> Walk:
        return Walk([RIGHT_STEP] * len(self.posed.problem.steps), self.posed.problem.answer)


class TaskBook:
    """The tasks that some records may be of."""

    def __init__(self, engines: Sequence[TaskEngine] = ()) -> None:
        self.engines: list[TaskEngine] = []
        self._named: dict[str, list[TaskEngine]] = {}
        self._solvers: dict[str, list[TaskEngine]] = {}
        self._varying: dict[str, set[str]] = {}
        self.add(engines)

    def add(self, engines: Sequence[TaskEngine]) -> None:
        """Those of small splits come first, since they are searched soonest."""
        self.engines = sorted([*self.engines, *engines], key=lambda engine: engine.split.size or 0)
        for name in {engine.task.name for engine in engines}:
            named = [engine for engine in self.engines if engine.task.name == name]
            self._solvers[name] = _with_other_rules(named)
            self._varying[name] = _varying(named)
            self._named[name] = named

    def __bool__(self) -> bool:
        return bool(self.engines)

    def names(self, name: str) -> bool:
        """Whether prompts of this task can be recognised."""
        return name in self._named

    def matches(self, prompt: str, label: str = "") -> Iterator[Match]:
        """The problem under each component that could have written the prompt. It asks for a trace just if it has one.

        Without rules, a problem must be drawn again to be found. That search ends once `label` is seen to be right.
        """
        asked = read_prompt(prompt)
        if asked is None or asked.name not in self._named:
            return
        has_lines = "\n" in asked.before and any(engine.has_lines for engine in self._named[asked.name])
        for text in asked.texts(has_lines=has_lines):
            is_found = False
            for match in self._solved(asked.name, text) or self._drawn(asked.name, text, label):
                is_found = True
                if asked.thinks == bool(match.reasoning) or match.effects.leaves_gaps:
                    yield match
            if is_found:
                return

    def describe(self, match: Match) -> Described:
        """Unless its rules tell all of them, a problem's tags are found by looking for it among those of the spec."""
        task = match.engine.task
        problem = match.posed.problem
        if not task.rules:
            return match.engine.described(match.posed)
        if task.rules_tell_tags and self._varying[task.name] <= problem.tags.keys():
            return match.engine.described_by_rules(match.posed)
        for engine in self._likeliest_first(task.name, problem.text):
            if described := engine.describe(problem.text):
                return described
        return Described({}, problem.chance)

    def _solved(self, name: str, text: str) -> list[Match]:
        found = []
        for engine in self._solvers[name]:
            for parameters in engine.rule_choices:
                if problem := engine.solve_if_possible(text, parameters):
                    found.append(Match(engine, Posed(problem, parameters)))
        return found

    def _drawn(self, name: str, text: str, label: str) -> Iterator[Match]:
        if self._solvers[name]:
            return
        settled_by = None
        for engine in self._likeliest_first(name, text):
            if settled_by is not None and engine.split is not settled_by:
                return
            if posed := engine.find(text):
                yield Match(engine, posed)
                if posed.problem.accepts or (label and f" {label}".endswith(f" {posed.problem.answer}")):
                    settled_by = engine.split

    def _likeliest_first(self, name: str, text: str) -> list[TaskEngine]:
        engines = self._named[name]
        return sorted(engines, key=lambda engine: not engine.recalls(text)) if engines[1:] else engines


def _varying(engines: Sequence[TaskEngine]) -> set[str]:
    """The parameters in which the problems of one task may differ, apart from those that its rules are given."""
    first = engines[0].settings.values
    names = {name for engine in engines for name, values in engine.settings.values.items() if values[1:]}
    names.update(name for engine in engines for name in first if engine.settings.values.get(name) != first[name])
    return names.difference(engines[0].task.rule_parameters)


def _with_other_rules(engines: Sequence[TaskEngine]) -> list[TaskEngine]:
    """Those that have rules, less those that solve and show a problem just as an earlier one does."""
    kept = []
    known = []
    for engine in engines:
        rules = (engine.rule_choices, engine.settings.rules)
        if engine.task.rules and rules not in known:
            kept.append(engine)
            known.append(rules)
    return kept
