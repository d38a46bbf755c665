"""How the record of a task is spelled, and read back."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from alchemy_core.plugin import ANSWER, BACK, FILLER, THINK, Problem
from alchemy_core.records.tasks.walks import ShownStep
from alchemy_core.spec import MAX_DEPTH, Showing

SEPARATOR = f" {THINK} "

_ENDING = re.compile(rf"\s\[([^\s\[\]]+)\]\s+({THINK}|{ANSWER})\Z")
_LONGEST_ENDING = 200
_MOST_PARAGRAPHS = 64


class Asked(NamedTuple):
    """A prompt that names a task."""

    before: str
    """The problem's text, and any rules or examples that come first."""
    name: str
    thinks: bool

    def texts(self, *, has_lines: bool) -> Iterator[str]:
        """What the problem's text may be: all of that, or its last line. One with several begins after a blank line."""
        yield self.before
        if not has_lines and "\n" in self.before:
            yield self.before.rpartition("\n")[2].strip()
        parts = self.before.rsplit("\n\n", _MOST_PARAGRAPHS) if has_lines else []
        yield from ("\n\n".join(parts[first:]).strip() for first in range(1, len(parts)))


def write_record(name: str, problem: Problem, shows: Showing) -> tuple[str, ...]:
    """The published fields, in their order."""
    text = problem.text
    answer = problem.answer
    token = f"[{name}]"
    reasoning = write_reasoning(problem, shows)
    if not reasoning:
        return f"{text} {token} {ANSWER}", answer, text, token, ANSWER, "", answer
    return f"{text} {token} {THINK}", f"{reasoning} {ANSWER} {answer}", text, token, THINK, reasoning, answer


def write_reasoning(problem: Problem, shows: Showing) -> str:
    if shows == "nothing":
        return ""
    reasoning = SEPARATOR.join(problem.steps)
    return reasoning if shows == "steps" else " ".join([FILLER] * len(reasoning.split()))


def write_step(step: ShownStep) -> str:
    return step.text if step.taken_back is None else f"{step.taken_back} {BACK} {step.text}"


def cut_trace(shown: Sequence[ShownStep], step: int, *, with_filler: bool) -> str:
    """The steps before this one, and then the marker that forces an answer."""
    kept, cut = (list(map(write_step, steps)) for steps in (shown[: step - 1], shown[step - 1 :]))
    filler = [" ".join([FILLER] * len(SEPARATOR.join(cut).split()))] * with_filler
    return f"{SEPARATOR.join([*kept, *filler])} {ANSWER}".lstrip()


def read_prompt(prompt: str) -> Asked | None:
    prompt = prompt.strip()
    ending = _ENDING.search(prompt, max(0, len(prompt) - _LONGEST_ENDING))
    return Asked(prompt[: ending.start()].rstrip(), ending[1], ending[2] == THINK) if ending else None


def reasoning_of(label: str) -> str:
    """All before the marker, which a bare answer lacks."""
    return label.rpartition(ANSWER)[0].strip()


def read_steps(reasoning: str) -> list[ShownStep]:
    steps = []
    for piece in reasoning.split(THINK)[: 2 * MAX_DEPTH]:
        *attempts, last = (" ".join(attempt.split()) for attempt in piece.split(BACK))
        if last or attempts:
            steps.append(ShownStep(last, attempts[-1] if attempts else None))
    return steps
