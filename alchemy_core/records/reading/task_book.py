"""Finding the problem behind each prompt that names a task."""

from collections.abc import Iterator, Sequence

from alchemy_core.records.reading.task_matches import TaskMatch
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_problems import PosedProblem, ProblemDescription
from alchemy_core.records.tasks.task_text import read_task_prompt


class TaskBook:
    """The tasks that some records may be of, with an engine for each component that has one."""

    def __init__(self, engines: Sequence[TaskEngine] = ()) -> None:
        self.engines: list[TaskEngine] = []
        """Those of small splits come first, since they are searched soonest."""

        # Each of these goes by the task's name.
        self._engines_of: dict[str, list[TaskEngine]] = {}
        self._solvers_of: dict[str, list[TaskEngine]] = {}
        self._varying_parameters_of: dict[str, set[str]] = {}
        self.add(engines)

    def __bool__(self) -> bool:
        return bool(self.engines)

    def add(self, engines: Sequence[TaskEngine]) -> None:
        """Add the components of further tasks or splits."""
        self.engines = sorted([*self.engines, *engines], key=lambda engine: engine.split.size or 0)
        for name in {engine.task.name for engine in engines}:
            of_task = [engine for engine in self.engines if engine.task.name == name]
            self._solvers_of[name] = _distinct_solvers(of_task)
            self._varying_parameters_of[name] = _varying_parameters(of_task)
            self._engines_of[name] = of_task  # last, since other threads take this to mean that the task is ready

    def has_task(self, name: str) -> bool:
        """Whether prompts of this task can be recognised."""
        return name in self._engines_of

    def matches(self, prompt: str, label: str = "") -> Iterator[TaskMatch]:
        """The problem under each component that could have written the prompt. It asks for a trace just if it has one.

        Without rules, a problem must be drawn again to be found. That search ends once `label` is seen to be right.
        """
        asked = read_task_prompt(prompt)
        if asked is None or asked.name not in self._engines_of:
            return

        name = asked.name
        has_lines = "\n" in asked.before and any(engine.has_lines for engine in self._engines_of[name])
        for text in asked.possible_texts(has_lines=has_lines):
            found = self._solve(name, text) if self._solvers_of[name] else self._search(name, text, label)
            is_known_text = False
            for match in found:
                is_known_text = True
                if asked.thinks == bool(match.reasoning) or match.effects.leaves_gaps:
                    yield match
            if is_known_text:
                return

    def describe(self, match: TaskMatch) -> ProblemDescription:
        """A problem's tags and chance. Unless its rules tell all of them, it is looked for among those of the spec."""
        task = match.engine.task
        problem = match.posed.problem
        if not task.rules:
            return match.engine.index.describe(match.posed)
        if task.rules_tell_tags and self._varying_parameters_of[task.name] <= problem.tags.keys():
            return match.engine.describe_solved(match.posed)

        for engine in self._likeliest_first(task.name, problem.text):
            described = engine.index.find_description(problem.text)
            if described:
                return described
        return ProblemDescription({}, problem.chance)

    def _solve(self, name: str, text: str) -> list[TaskMatch]:
        """Solve a problem of a task with rules, in each way that the components allow."""
        matches = []
        for engine in self._solvers_of[name]:
            for parameters in engine.rule_choices:
                problem = engine.solve_if_possible(text, parameters)
                if problem:
                    matches.append(TaskMatch(engine, PosedProblem(problem, parameters)))
        return matches

    def _search(self, name: str, text: str, label: str) -> Iterator[TaskMatch]:
        """Look for a problem of a task without rules, up to the end of the first split that settles it."""
        settling_split = None
        for engine in self._likeliest_first(name, text):
            if settling_split is not None and engine.split is not settling_split:
                return

            posed = engine.find(text)
            if posed is None:
                continue
            yield TaskMatch(engine, posed)

            label_has_its_answer = bool(label) and f" {label}".endswith(f" {posed.problem.answer}")
            if posed.problem.accepts or label_has_its_answer:
                settling_split = engine.split

    def _likeliest_first(self, name: str, text: str) -> list[TaskEngine]:
        """The engines of a task. Those that have just given this problem come first."""
        engines = self._engines_of[name]
        if len(engines) == 1:
            return engines
        return sorted(engines, key=lambda engine: not engine.index.remembers(text))


def _varying_parameters(engines: Sequence[TaskEngine]) -> set[str]:
    """The parameters in which the problems of one task may differ, apart from those that its rules are given."""
    first_values = engines[0].settings.values
    varying: set[str] = set()
    for engine in engines:
        values = engine.settings.values
        varying.update(name for name in values if len(values[name]) > 1)
        varying.update(name for name in first_values if values.get(name) != first_values[name])
    return varying.difference(engines[0].task.rule_parameters)


def _distinct_solvers(engines: Sequence[TaskEngine]) -> list[TaskEngine]:
    """The engines that have rules, less those that solve and show a problem just as an earlier one does."""
    solvers = []
    known_ways = []
    for engine in engines:
        way = (engine.rule_choices, engine.settings.rules)
        if engine.task.rules and way not in known_ways:
            solvers.append(engine)
            known_ways.append(way)
    return solvers
