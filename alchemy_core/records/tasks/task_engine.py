"""Drawing and solving the problems of one task in one split."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import blake2b
from itertools import product
from typing import Any

import numpy as np

from alchemy_core.errors import AlchemyError, ParameterError, PluginError, SpecError
from alchemy_core.plugin import Problem, TaskRules, as_json
from alchemy_core.records.chains.chain_edits import Effects
from alchemy_core.records.chains.engine import error_at
from alchemy_core.records.tasks.edit_changes import change_at
from alchemy_core.records.tasks.problem_index import ProblemIndex
from alchemy_core.records.tasks.task_problems import PosedProblem, ProblemDescription, normalized, take_remaining_steps
from alchemy_core.records.tasks.task_text import SEPARATOR, write_reasoning, write_record
from alchemy_core.records.tasks.transformations import Transformations
from alchemy_core.spec import Keys, Showing, Spec, Split, TaskSettings
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rng import Rng, rngs
from alchemy_core.utils.wording import quote

_PATIENCE = 200
"""A part is given up after so many times the draws that it usually takes."""
_SAMPLED_PROBLEMS = 256
_SAMPLED_WORDS = 50_000
_STEPS_ASKED_OF_AN_EDIT = (1, 2, 3)


class TaskEngine:
    """Runs one task of one split. Each problem is a pure function of the spec and the problem's number."""

    def __init__(self, spec: Spec, split: Split, settings: TaskSettings) -> None:
        self.spec = spec
        self.split = split
        self.settings = settings
        self.task = settings.task
        self.key = keyed.key(split.seed, "task", self.task.name, settings.stream, split.tasks.index(settings))

        self._first_values = {name: values[0] for name, values in settings.values.items()}
        self._drawn_values = {name: values for name, values in settings.values.items() if len(values) > 1}
        self._arguments: tuple[Transformations, ...] = ()
        if self.task.takes_transformations:
            self._arguments = (Transformations(settings.rules, settings.elements),)

        start, end = settings.part or (0, 1)
        self._part = range(int(start * 2**64), int(end * 2**64))
        self._most_tries = int(_PATIENCE / (end - start))

        # Rules solve any prompt alike. Without them, two problems with one text must be seen to agree.
        on_repeat = None if self.task.rules else self.refuse_ambiguity
        self.index = ProblemIndex(self.draws, split.size or 0, on_repeat)

    @classmethod
    def all_in(cls, *specs: Spec) -> list["TaskEngine"]:
        """An engine for each task of each split."""
        engines: list[TaskEngine] = []
        for spec in specs:
            for split in spec.splits.values():
                engines += [cls(spec, split, settings) for settings in split.tasks]
        return engines

    def error(self, keys: Keys, message: str) -> SpecError:
        """An error at the line that gives this split these keys."""
        return error_at(self.spec, self.split, keys, message)

    def draw(self, number: int, forced: Mapping[str, Any] | None = None) -> PosedProblem:
        """The problem of this number. `forced` gives some parameters, in place of their drawn values."""
        return next(self.draws([number], forced))

    def draws(self, numbers: Sequence[int], forced: Mapping[str, Any] | None = None) -> Iterator[PosedProblem]:
        """The problems of these numbers, each drawn when it is asked for."""
        streams = keyed.streams(self.key, np.array(numbers, np.int64))
        return (self._draw_with(rng, forced) for rng in rngs(streams))

    def find(self, text: str) -> PosedProblem | None:
        """The problem of the split that has this text."""
        return self.index.find(text)

    def start(self, text: str, parameters: Mapping[str, Any]) -> TaskRules:
        """The task's rules for a problem, before the first step. Raises ValueError for a malformed problem."""
        rules_class: Any = self.task.rules
        wanted = {name: parameters[name] for name in self.task.rule_parameters}
        rules: TaskRules = rules_class(text, *self._arguments, **wanted)
        return rules

    def solve(self, text: str, parameters: Mapping[str, Any]) -> Problem:
        """Solve a problem by the rules, in their usual order. Raises ValueError for a malformed problem."""
        rules = self.start(text, parameters)
        tags = rules.tags() or {}
        steps = list(take_remaining_steps(rules))
        return normalized(Problem(text, steps=steps, answer=rules.answer(), tags=tags, chance=rules.chance()))

    def solve_if_possible(self, text: str, parameters: Mapping[str, Any]) -> Problem | None:
        """Like `solve`, but None for a malformed problem."""
        try:
            return self.solve(text, parameters)
        except ValueError:
            return None
        except Exception as error:
            raise self._failure(error, f"on {quote(text)}") from None

    def accepts(self, problem: Problem, answer: str) -> bool:
        """The task's own verdict on an answer.

        An answer on which its judge fails is not right. If the judge fails on the true answer too, that is an error.
        """
        assert problem.accepts is not None
        try:
            return bool(problem.accepts(answer))
        except AlchemyError:
            raise
        except Exception:
            with self.blaming(problem.text):
                problem.accepts(problem.answer)
            return False

    def write_record(self, problem: Problem, shows: Showing | None = None) -> tuple[str, ...]:
        """The fields of a problem's record. It shows what the spec says, unless `shows` says otherwise."""
        return write_record(self.task.name, problem, self.write_reasoning(problem, shows))

    def write_reasoning(self, problem: Problem, shows: Showing | None = None) -> str:
        """The field `reasoning` of that record alone."""
        return write_reasoning(problem, shows or self.settings.shows, self.settings.rules.template.fillers)

    @cached_property
    def shows_reasoning(self) -> bool:
        """Whether any record has reasoning, as far as a sample tells."""
        return any(map(self.write_reasoning, self.sample))

    @cached_property
    def effects(self) -> Effects:
        """What the edit of these records may do, by what it declares for their first steps."""
        if not self.settings.rules.edits:
            return Effects()

        streams = np.zeros(1, np.uint64)
        changes = [change_at(self.spec, self.split, self.settings, step, streams) for step in _STEPS_ASKED_OF_AN_EDIT]
        return Effects.of_changes(changes)

    @cached_property
    def rule_choices(self) -> list[dict[str, Any]]:
        """Each combination of values that the rules may be given. No prompt says which was drawn for it."""
        names = self.task.rule_parameters
        values = [self.settings.values[name] for name in names]
        return [dict(zip(names, chosen, strict=True)) for chosen in product(*values)]

    def describe_solved(self, posed: PosedProblem) -> ProblemDescription:
        """Describe a problem that the rules have solved, with the values that all of the split's problems have."""
        parameters = {**self._first_values, **posed.parameters}
        return self.index.describe(PosedProblem(posed.problem, parameters))

    def refuse_ambiguity(self, first: Problem, second: Problem) -> None:
        """Refuse two problems with one text, unless they have the same steps, and answers that are both right."""
        is_accepted = first.accepts and self.accepts(first, second.answer)
        answers_agree = first.answer == second.answer or is_accepted
        if first.steps != second.steps or not answers_agree:
            raise PluginError(
                f"the task {self.task.name} solves {quote(first.text)} in two ways, so neither could be judged; put "
                f"all that decides the output in the text, or give the task rules{self.task.definition_line}"
            )

    @cached_property
    def first_drawn(self) -> list[PosedProblem]:
        """The first few problems, until they have enough words. Of a task that judges for itself, fewer will do."""
        drawn = []
        words = 0
        for posed in self.draws(range(_SAMPLED_PROBLEMS)):
            drawn.append(posed)

            problem = posed.problem
            words += sum(text.count(" ") + 1 for text in (problem.text, *problem.steps))
            if problem.accepts:
                words += _SAMPLED_WORDS // 16
            if words >= _SAMPLED_WORDS:
                break
        return drawn

    @cached_property
    def sample(self) -> list[Problem]:
        """The same problems, without their parameters."""
        return [posed.problem for posed in self.first_drawn]

    @cached_property
    def has_lines(self) -> bool:
        """Whether the text of a problem may have several lines."""
        return any("\n" in problem.text for problem in self.sample)

    @contextmanager
    def blaming(self, text: str, steps: Sequence[str] = ()) -> Iterator[None]:
        """Turn a failure of the task's own code into an error that names the problem, the output and the line."""
        try:
            yield
        except Exception as error:
            if not steps:
                raise self._failure(error, f"on {quote(text)}") from None
            output = SEPARATOR.join(steps)
            failure = self._failure(error, f"on {quote(text)} with the output {quote(output, 400)}")
            raise type(failure)(f"{failure}\n  Rules must raise ValueError for a step that they cannot read") from None

    def _draw_with(self, rng: Rng, forced: Mapping[str, Any] | None) -> PosedProblem:
        """Draw the parameters, and then problems until one falls in the split's part."""
        parameters = dict(self._first_values)
        for name, values in self._drawn_values.items():
            parameters[name] = rng.choice(values)
        if forced:
            parameters.update(forced)

        try:
            for _ in range(self._most_tries):
                drawn = self.task.function(rng, *self._arguments, **parameters)
                if self.settings.part is None or _place_among_prompts(drawn) in self._part:
                    return PosedProblem(self._as_problem(drawn, parameters), parameters)
        except ParameterError as error:
            raise self.error(("task",), f"{error} (task {self.task.name})") from None
        except Exception as error:
            raise self._failure(error, f"with {_spell_parameters(parameters)}") from None

        raise self.error(
            ("task", "part"),
            f"none of {self._most_tries:,} prompts with {_spell_parameters(parameters)} falls in this part, as there "
            "are too few different ones; widen the part, or make the problems larger",
        )

    def _as_problem(self, drawn: object, parameters: Mapping[str, Any]) -> Problem:
        """The problem that a task returned. One with rules may return only the text."""
        if isinstance(drawn, Problem):
            if drawn.accepts and self.task.rules:
                raise PluginError("rules give one answer, so a task with rules cannot use `accepts`")
            return normalized(drawn)
        if isinstance(drawn, str) and self.task.rules:
            return self.solve(drawn, parameters)
        raise PluginError(f"it returned {quote(drawn)}, not a Problem")

    def _failure(self, error: Exception, where: str) -> AlchemyError:
        """The error to show where the task's code failed. One that already blames the spec or the data stays."""
        if isinstance(error, AlchemyError) and type(error) is not PluginError:
            return error

        failure = self.task.describe_failure(error)
        names_a_line = "\n  " in failure
        if not names_a_line:
            failure += self.task.definition_line
        return PluginError(f"the task {self.task.name} failed {where}: {failure}")


def _place_among_prompts(drawn: object) -> int:
    """A 64-bit hash of a problem's text. Nothing else counts, so that parts hold across seeds and parameters."""
    text = drawn.text if isinstance(drawn, Problem) else drawn
    digest = blake2b(str(text).strip().encode(), digest_size=8).digest()
    return int.from_bytes(digest)


def _spell_parameters(parameters: Mapping[str, Any]) -> str:
    if not parameters:
        return "no parameters"
    return ", ".join(f"{name} = {quote(as_json(value))}" for name, value in parameters.items())
