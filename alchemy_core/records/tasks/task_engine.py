"""The problems of one task in one split: each is a pure function of the spec and its number."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import blake2b
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from alchemy_core.errors import AlchemyError, ParameterError, PluginError, SpecError
from alchemy_core.plugin import (
    ANSWER,
    BACK,
    THINK,
    Problem,
    TaskRules,
    as_json,
    definition_line,
    describe_failure,
    source_file,
)
from alchemy_core.records.tasks.transformations import Transformations
from alchemy_core.spec import MAX_DEPTH, Keys, Spec, Split, TaskSettings
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rng import Rng, rngs
from alchemy_core.utils.wording import quote

MOST_SEARCHED = 1_000_000
"""A prompt is looked for among the first so many problems of a split."""
_TRIES = 200
"""A part is given up after so many times the draws that it usually takes."""
_SAMPLED = 256
_SAMPLED_WORDS = 50_000
_RECENT = 100_000
_MARKS = (THINK, ANSWER, BACK)
_SEARCHING = threading.RLock()


class Described(NamedTuple):
    """What only drawing a problem tells of it."""

    tags: Mapping[str, Any]
    chance: float | None


class Posed(NamedTuple):
    """A problem, with the parameters that it was drawn by."""

    problem: Problem
    parameters: Mapping[str, Any]

    @property
    def tags(self) -> dict[str, Any]:
        """Each parameter that is a number or a word is one too."""
        given = {name: as_json(value) for name, value in self.parameters.items()}
        return {name: value for name, value in given.items() if isinstance(value, str | float | int)} | {
            **self.problem.tags
        }


class TaskEngine:
    def __init__(self, spec: Spec, split: Split, settings: TaskSettings) -> None:
        self.spec = spec
        self.split = split
        self.settings = settings
        self.task = settings.task
        self.key = keyed.key(split.seed, "task", self.task.name, settings.stream, split.tasks.index(settings))
        self._fixed = {name: values[0] for name, values in settings.values.items()}
        self._drawn = {name: values for name, values in settings.values.items() if len(values) > 1}
        self._given = (Transformations(settings.rules, settings.elements),) if self.task.takes_transformations else ()
        start, end = settings.part or (0, 1)
        self._part = range(int(start * 2**64), int(end * 2**64))
        self._tries = int(_TRIES / (end - start))
        self._numbers: dict[int, int] = {}
        """By a hash of its text, the number of each problem that was searched."""
        self._descriptions: list[Described] = []
        """Of each problem that was searched."""
        self._distinct: dict[str, Described] = {}
        self._last_searched: dict[int, Posed] = {}
        self._unsearched = range(min(split.size or 0, MOST_SEARCHED))
        self._recent: dict[str, int] = {}

    def error(self, keys: Keys, message: str) -> SpecError:
        return self.spec.error(self.split, keys, f"{'.'.join(map(str, keys))}: {message}")

    def draw(self, number: int, forced: Mapping[str, Any] | None = None) -> Posed:
        return next(self.draws([number], forced))

    def draws(self, numbers: Sequence[int], forced: Mapping[str, Any] | None = None) -> Iterator[Posed]:
        return (self._posed(rng, forced) for rng in rngs(keyed.streams(self.key, np.array(numbers, np.int64))))

    def _posed(self, rng: Rng, forced: Mapping[str, Any] | None) -> Posed:
        parameters = dict(self._fixed)
        for name, values in self._drawn.items():
            parameters[name] = rng.choice(values)
        if forced:
            parameters.update(forced)
        try:
            for _ in range(self._tries):
                drawn = self.task.function(rng, *self._given, **parameters)
                if self.settings.part is None or _place(drawn) in self._part:
                    return Posed(self._whole(drawn, parameters), parameters)
        except ParameterError as error:
            raise self.error(("task",), f"{error} (task {self.task.name})") from None
        except Exception as error:
            raise self._failure(error, f"with {_spelled(parameters)}") from None
        raise self.error(
            ("task", "part"),
            f"none of {self._tries:,} prompts with {_spelled(parameters)} falls in this part, as there are too few "
            "different ones; widen the part, or make the problems larger",
        )

    def start(self, text: str, parameters: Mapping[str, Any]) -> TaskRules:
        """The rules, before the first step. Raises ValueError for a malformed problem."""
        rules: Any = self.task.rules
        started: TaskRules = rules(text, *self._given, **{name: parameters[name] for name in self.task.rule_parameters})
        return started

    def solve(self, text: str, parameters: Mapping[str, Any]) -> Problem:
        """By the rules, in their usual order. Raises ValueError for a malformed problem."""
        rules = self.start(text, parameters)
        tags = rules.tags() or {}
        steps = list(remaining_steps(rules))
        return _checked(Problem(text, steps=steps, answer=rules.answer(), tags=tags, chance=rules.chance()))

    def solve_if_possible(self, text: str, parameters: Mapping[str, Any]) -> Problem | None:
        try:
            return self.solve(text, parameters)
        except ValueError:
            return None
        except Exception as error:
            raise self._failure(error, f"on {quote(text)}") from None

    def accepts(self, problem: Problem, answer: str) -> bool:
        """The task's own verdict. An answer on which it fails is not right, unless it fails on the true one too."""
        assert problem.accepts is not None
        try:
            return bool(problem.accepts(answer))
        except AlchemyError:
            raise
        except Exception:
            with self.blaming(problem.text):
                problem.accepts(problem.answer)
            return False

    @cached_property
    def rule_choices(self) -> list[dict[str, Any]]:
        """No prompt says which values were drawn for it, so it may follow the rules with any of these."""
        names = self.task.rule_parameters
        return [
            dict(zip(names, chosen, strict=True)) for chosen in product(*map(self.settings.values.__getitem__, names))
        ]

    def remember(self, number: int, text: str) -> None:
        """What was just read from a dataset is often judged next, and then need not be searched for."""
        if len(self._recent) >= _RECENT:
            self._recent = {}
        self._recent[text] = number

    def recalls(self, text: str) -> bool:
        return text in self._recent

    def find(self, text: str) -> Posed | None:
        """The problem of the split that has this text."""
        number = self._recent[text] if text in self._recent else self._search(text)
        if number is None:
            return None
        return self._last_searched.get(number) or self.draw(number)

    def describe(self, text: str) -> Described | None:
        """The tags and the chance of the split's problem that has this text."""
        if text in self._recent and hash(text) not in self._numbers:
            return self.described(self.draw(self._recent[text]))
        number = self._search(text)
        return None if number is None else self._descriptions[number]

    def described_by_rules(self, posed: Posed) -> Described:
        """For a problem that the rules have solved, with the values that all of the split's problems have."""
        return self.described(Posed(posed.problem, {**self._fixed, **posed.parameters}))

    def described(self, posed: Posed) -> Described:
        """Problems that are alike share one."""
        key = repr((posed.parameters, posed.problem.tags, posed.problem.chance))
        if key not in self._distinct:
            self._distinct[key] = Described(posed.tags, posed.problem.chance)
        return self._distinct[key]

    def _search(self, text: str) -> int | None:
        """Draw the split's problems until one has this text, and return its number."""
        if hash(text) in self._numbers:
            return self._numbers[hash(text)]
        with _SEARCHING:
            while hash(text) not in self._numbers and (numbers := self._unsearched[:_SAMPLED]):
                drawn = dict(zip(numbers, self.draws(numbers), strict=True))
                self._descriptions[numbers.start :] = map(self.described, drawn.values())
                self._last_searched = drawn
                for number, (problem, _) in drawn.items():
                    first = self._numbers.setdefault(hash(problem.text), number)
                    if first != number and not self.task.rules:
                        self.refuse_ambiguity((drawn.get(first) or self.draw(first)).problem, problem)
                self._unsearched = range(numbers.stop, self._unsearched.stop)
        return self._numbers.get(hash(text))

    def refuse_ambiguity(self, first: Problem, second: Problem) -> None:
        """Two problems with one text may have different answers only if the task accepts both."""
        is_accepted = first.accepts and self.accepts(first, second.answer)
        if first.steps != second.steps or not (first.answer == second.answer or is_accepted):
            raise PluginError(
                f"the task {self.task.name} solves {quote(first.text)} in two ways, so neither could be judged; put "
                f"all that decides the output in the text, or give the task rules{definition_line(self.task)}"
            )

    @cached_property
    def sample(self) -> list[Problem]:
        """The first few problems, for their words. Those of a task that judges for itself are not needed."""
        problems: list[Problem] = []
        size = 0
        for problem, _ in self.draws(range(_SAMPLED)):
            problems.append(problem)
            size += _SAMPLED_WORDS // 16 if problem.accepts else 0
            size += sum(text.count(" ") + 1 for text in (problem.text, *problem.steps))
            if size >= _SAMPLED_WORDS:
                break
        return problems

    @cached_property
    def has_lines(self) -> bool:
        """Whether the text of a problem may have several."""
        return any("\n" in problem.text for problem in self.sample)

    @contextmanager
    def blaming(self, text: str, steps: Sequence[str] = ()) -> Iterator[None]:
        """Say on which problem, which output, and which of its author's lines the task's own code failed."""
        try:
            yield
        except Exception as error:
            if not steps:
                raise self._failure(error, f"on {quote(text)}") from None
            failure = self._failure(error, f"on {quote(text)} with the output {quote(f' {THINK} '.join(steps), 400)}")
            raise type(failure)(f"{failure}\n  Rules must raise ValueError for a step that they cannot read") from None

    def _failure(self, error: Exception, where: str) -> AlchemyError:
        if isinstance(error, AlchemyError) and type(error) is not PluginError:
            return error
        failure = describe_failure(error, source_file(self.task))
        line = "" if "\n  " in failure else definition_line(self.task)
        return PluginError(f"the task {self.task.name} failed {where}: {failure}{line}")

    def _whole(self, drawn: object, parameters: Mapping[str, Any]) -> Problem:
        if isinstance(drawn, Problem):
            if drawn.accepts and self.task.rules:
                raise PluginError("rules give one answer, so a task with rules cannot use `accepts`")
            return _checked(drawn)
        if isinstance(drawn, str) and self.task.rules:
            return self.solve(drawn, parameters)
        raise PluginError(f"it returned {quote(drawn)}, not a Problem")


def engines_of(*specs: Spec) -> list[TaskEngine]:
    """One for each task of each split."""
    return [TaskEngine(spec, split, task) for spec in specs for split in spec.splits.values() for task in split.tasks]


def remaining_steps(rules: TaskRules) -> Iterator[str]:
    """Takes the usual step, until the answer is due."""
    for _ in range(MAX_DEPTH + 1):
        if (step := usual_step(rules)) is None:
            return
        yield step
        rules.take(step)
    raise ValueError(f"it takes more than the {MAX_DEPTH:,} steps that a problem may have")


def usual_step(rules: TaskRules) -> str | None:
    return next(iter(rules.allowed()), None)


def _place(drawn: object) -> int:
    """Where a prompt lies among all. Nothing else counts, so that parts hold across seeds and parameters."""
    text = str(drawn.text if isinstance(drawn, Problem) else drawn).strip()
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _checked(problem: Problem) -> Problem:
    """With text for numbers, and single spaces in the steps and the answer."""
    if isinstance(problem.steps, str) or not isinstance(problem.text, str) or not problem.text.strip():
        raise PluginError("a Problem needs some text, and a list for its steps")
    lines = [*map(str, problem.steps), str(problem.answer)]
    joined = f" {' | '.join(lines)} "
    if "  " in joined or not joined.isprintable():
        # What only the task's own judge reads may have lines that matter, as a grid has.
        lines = [line.strip() if problem.accepts else " ".join(re.split(r"[^\S\n]+", line.strip())) for line in lines]
        if any("\n" in line for line in (lines[:-1] if problem.accepts else lines)):
            raise PluginError(f"a step is one line, and so is an answer without `accepts`, but it gave {quote(lines)}")
    if "" in lines or problem.answer is None or ("<" in joined and any(mark in joined for mark in _MARKS)):
        raise PluginError(f"no step or answer may be empty or hold {', '.join(_MARKS)}, but it gave {quote(lines)}")
    if len(lines) > MAX_DEPTH:
        raise ParameterError(f"a problem may have {MAX_DEPTH:,} steps at most")
    if problem.chance is not None and not (isinstance(problem.chance, Real) and 0 <= problem.chance <= 1):
        raise PluginError(f"a Problem's chance is a number from 0 to 1, but it gave {quote(problem.chance)}")
    answer = lines.pop()
    text = problem.text.strip()
    return Problem(text, steps=lines, answer=answer, tags=problem.tags, accepts=problem.accepts, chance=problem.chance)


def _spelled(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {quote(as_json(value))}" for name, value in parameters.items()) or "no parameters"
