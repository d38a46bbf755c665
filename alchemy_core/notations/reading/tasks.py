"""Finding the task, and the problem, behind each prompt that names one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from alchemy_core.api.registry import Registry
from alchemy_core.engine.narration import Effects
from alchemy_core.errors import SpecError
from alchemy_core.notations.reading.answers import after_marker
from alchemy_core.notations.reading.fitting import Fit
from alchemy_core.notations.tasks import Asked, read_prompt, read_steps, reasoning_of, write_reasoning
from alchemy_core.spec.load import restore
from alchemy_core.tasks.drawing import Posed, TaskEngine, engines_of
from alchemy_core.tasks.editing import task_effects
from alchemy_core.tasks.following import Followed, Walk, follow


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
            problem = self.posed.problem
            return Walk([Followed(shown=True, right=True, checkable=True)] * len(problem.steps), problem.answer)
        return follow(self.engine, self.posed, read_steps(reasoning), may_skip=self.effects.hides)

    def departures(self, reasoning: str) -> int:
        """How many steps of this reasoning are not as the rules and the template have them."""
        if reasoning == self.reasoning:
            return 0
        if self.engine.settings.shows != "steps":
            return int(reasoning.split() != self.reasoning.split())
        steps = self.follow(reasoning).steps
        return sum(step.fault is not None or not (step.shown or self.effects.hides) for step in steps)


class TaskBook:
    """The tasks that some records may be of. With a `registry`, any other task with rules counts, by its defaults."""

    def __init__(self, engines: Sequence[TaskEngine] = (), registry: Registry | None = None) -> None:
        self.engines = sorted(engines, key=lambda engine: engine.split.size or 0)
        """Those of small splits first, since they are searched soonest."""
        self.registry = registry
        self._solvers: dict[str, list[TaskEngine]] = {}

    def __add__(self, other: "TaskBook") -> "TaskBook":
        return TaskBook([*self.engines, *other.engines], self.registry or other.registry)

    def __bool__(self) -> bool:
        return bool(self.engines or self.registry)

    def recognise(self, prompt: str, label: str, output: str) -> Match | str:
        """The label picks the rules, but an output may follow any of their split. Or else the name of a doubt."""
        found = []
        for match in self.matches(prompt):
            found.append((fit := _fit(match, label), match))
            if fit >= Fit.ANSWER and not match.engine.task.rules:  # a further search would only take time
                break
        if not (best := max((fit for fit, _ in found), default=Fit.NONE)):
            return "other_label" if found else "unknown_prompt"
        fittest = [match for fit, match in found if fit == best]
        if len(answers := {match.posed.problem.answer for match in fittest}) > 1:
            return "several_rules"
        if best == Fit.EXACT:  # a split whose edits left this record alone would excuse what the others do not
            fittest = [match for match in fittest if not match.engine.settings.rules.edits] or fittest
        reasoning, splits = reasoning_of(output), [id(match.engine.split) for match in fittest]
        for fit, rival in found:
            is_rival = fit < best and id(rival.engine.split) in splits and rival.posed.problem.answer in answers
            if is_rival and not rival.departures(reasoning):
                return rival
        return min(fittest, key=lambda match: match.departures(reasoning)) if fittest[1:] else fittest[0]

    def matches(self, prompt: str) -> Iterator[Match]:
        """A prompt asks for a trace just if its record has one."""
        if (asked := read_prompt(prompt)) is None:
            return
        named = [engine for engine in self.engines if engine.task.name == asked.name]
        for text in asked.texts(has_lines=any(engine.has_lines for engine in named)):
            is_found = False
            for match in self._posing(asked, text):
                is_found = True
                if asked.thinks == bool(match.reasoning) or match.effects.hides or match.effects.swaps:
                    yield match
            if is_found:
                return

    def tags(self, match: Match) -> dict[str, object]:
        """Rules do not know them, so the problem is looked for among those of the spec."""
        if not match.engine.task.rules:
            return match.posed.tags
        found = next(self._search(match.engine.task.name, match.posed.problem.text), None)
        return found.posed.tags | match.posed.tags if found else {}

    def names(self, name: str) -> bool:
        """Whether prompts of this task can be recognised."""
        return bool(self._solving(name)) or any(engine.task.name == name for engine in self.engines)

    def _posing(self, asked: Asked, text: str) -> Iterator[Match]:
        for engine in self._solving(asked.name):
            for parameters in engine.rule_choices:
                problem = None
                with engine.blaming(text), suppress(ValueError):
                    problem = engine.solve(text, parameters)
                if problem:
                    yield Match(engine, Posed(problem, parameters))
        if not self._solving(asked.name):
            yield from self._search(asked.name, text)

    def _search(self, name: str, text: str) -> Iterator[Match]:
        named = [engine for engine in self.engines if engine.task.name == name]
        for engine in sorted(named, key=lambda engine: not engine.recalls(text)):
            if posed := engine.find(text):
                yield Match(engine, posed)

    def _solving(self, name: str) -> list[TaskEngine]:
        """The engines of a task with rules, less those of a split that has the same rules as an earlier one."""
        if name not in self._solvers:
            named = [engine for engine in self.engines if engine.task.name == name]
            kept, known = [], []
            for _, of_split in groupby(named or _by_default(self.registry, name), lambda engine: id(engine.split)):
                engines = [engine for engine in of_split if engine.task.rules]
                if (rules := [(engine.rule_choices, engine.settings.rules) for engine in engines]) not in known:
                    kept += engines
                    known.append(rules)
            self._solvers[name] = kept
        return self._solvers[name]


@lru_cache(maxsize=64)
def _by_default(registry: Registry | None, name: str) -> list[TaskEngine]:
    if registry and name in registry.tasks:
        with suppress(SpecError):  # a parameter has no default
            document = {"task": name, "splits": {"with": {}, "without": {"template": {"step": "", "separator": ""}}}}
            return engines_of(restore(document, name, registry))
    return []


def _fit(match: Match, label: str) -> Fit:
    answer, reasoning, effects = after_marker(label)[0].split(), reasoning_of(label), match.effects
    if not answer:
        return Fit.SILENT
    if answer != match.posed.problem.answer.split():
        if not (effects.carries and reasoning):
            return Fit.SILENT if effects.carries else Fit.NONE
        return Fit.EDITED if (match.follow(reasoning).answer or "").split() == answer else Fit.NONE
    if not reasoning:
        return Fit.ANSWER
    if not match.departures(reasoning):
        return Fit.EXACT
    return Fit.ANSWER if effects.shows_wrong or effects.swaps else Fit.NONE
