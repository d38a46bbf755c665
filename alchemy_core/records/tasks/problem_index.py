"""Finding a task's problem by its text, by drawing the problems of its split again."""

import threading
from collections.abc import Callable, Iterator, Sequence

from alchemy_core.plugin import Problem
from alchemy_core.records.tasks.task_problems import PosedProblem, ProblemDescription

MOST_SEARCHED = 1_000_000
"""A prompt is looked for among the first so many problems of a split."""

_DRAWN_AT_ONCE = 256
_MOST_REMEMBERED = 100_000
_SEARCHING = threading.RLock()


class ProblemIndex:
    """An index of a split's problems by their text. It is filled only as far as searches need it.

    `draws` gives the problems of some numbers. `on_repeat` is called with any two that have the same text.
    """

    def __init__(
        self,
        draws: Callable[[Sequence[int]], Iterator[PosedProblem]],
        size: int,
        on_repeat: Callable[[Problem, Problem], None] | None,
    ) -> None:
        self._draws = draws
        self._on_repeat = on_repeat
        self._unsearched = range(min(size, MOST_SEARCHED))

        self._numbers_by_hash: dict[int, int] = {}
        """The number of each problem that was searched, by a hash of its text."""
        self._descriptions: list[ProblemDescription] = []
        """The description of each problem that was searched, by its number."""
        self._shared_descriptions: dict[str, ProblemDescription] = {}
        self._last_drawn: dict[int, PosedProblem] = {}
        self._remembered: dict[str, int] = {}

    def remember(self, number: int, text: str) -> None:
        """Note a problem that was just read from a dataset. It is often judged next, and then needs no search."""
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered = {}
        self._remembered[text] = number

    def remembers(self, text: str) -> bool:
        return text in self._remembered

    def find(self, text: str) -> PosedProblem | None:
        """The problem that has this text."""
        number = self._remembered.get(text)
        if number is None:
            number = self._search(text)
        return None if number is None else self._problem(number)

    def find_description(self, text: str) -> ProblemDescription | None:
        """The tags and the chance of the problem that has this text."""
        if text in self._remembered and hash(text) not in self._numbers_by_hash:
            return self.describe(self._problem(self._remembered[text]))

        number = self._search(text)
        return None if number is None else self._descriptions[number]

    def describe(self, posed: PosedProblem) -> ProblemDescription:
        """The tags and the chance of a problem. Problems that are alike share one description."""
        key = repr((posed.parameters, posed.problem.tags, posed.problem.chance))
        if key not in self._shared_descriptions:
            self._shared_descriptions[key] = ProblemDescription(posed.tags, posed.problem.chance)
        return self._shared_descriptions[key]

    def _problem(self, number: int) -> PosedProblem:
        return self._last_drawn.get(number) or next(self._draws([number]))

    def _search(self, text: str) -> int | None:
        """Draw further problems until one has this text, and return its number."""
        wanted = hash(text)
        if wanted in self._numbers_by_hash:
            return self._numbers_by_hash[wanted]

        with _SEARCHING:
            while wanted not in self._numbers_by_hash and self._unsearched:
                self._add(self._unsearched[:_DRAWN_AT_ONCE])
                self._unsearched = self._unsearched[_DRAWN_AT_ONCE:]
        return self._numbers_by_hash.get(wanted)

    def _add(self, numbers: range) -> None:
        """Draw these problems, and put them in the index."""
        drawn = dict(zip(numbers, self._draws(numbers), strict=True))
        self._descriptions[numbers.start :] = map(self.describe, drawn.values())
        self._last_drawn = drawn

        for number, posed in drawn.items():
            first = self._numbers_by_hash.setdefault(hash(posed.problem.text), number)
            if first != number and self._on_repeat:
                self._on_repeat(self._problem(first).problem, posed.problem)
