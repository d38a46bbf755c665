"""Setting the outputs for a task beside the true ones. The steps may come in another order than the record's."""

from collections.abc import Iterator, Sequence

from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.scores.outputs.alignment import (
    AlignedStep,
    Alignment,
    Span,
    WrongToken,
    first_difference,
    first_other_word,
    step_states,
    word_spans,
)
from alchemy_core.plugin import ANSWER, BACK, THINK
from alchemy_core.records import TaskMatch


def align_tasks(solution: TaskSolution, steps: Steps) -> Iterator[Alignment]:
    """The alignment of each output."""
    texts = steps.outputs.texts.to_pylist()
    reasonings = steps.outputs.reasonings.to_pylist()
    all_states = step_states(steps.flags)
    is_exact = steps.outputs.is_exact

    for row, match in enumerate(solution.matches):
        truth = match.output
        if not steps.in_form[row]:
            yield Alignment(truth)
            continue

        text = texts[row]
        states = all_states[row]
        shows_steps = solution.engine.settings.shows == "steps"
        written = _step_spans(text, reasonings[row]) if shows_steps else []
        true = _step_spans(truth, match.reasoning) if shows_steps else []
        aligned = list(
            map(AlignedStep, steps.numbers, states, _true_ends(truth, true, states), _ends(text, written, states))
        )

        first_wrong = _in_steps(match, text, written, states, true)
        if first_wrong is None and not steps.is_worded[row]:
            first_wrong = first_other_word(text, truth)
        if first_wrong is None and states[-1] != "right" and is_exact[row]:
            first_wrong = _in_answer(text, truth, states[-1])
        yield Alignment(truth, aligned, first_wrong)


def _step_spans(output: str, reasoning: str) -> list[Span]:
    """Where the steps of a reasoning stand in its output, without the separators."""
    spans = []
    start = output.find(reasoning)
    for piece in reasoning.split(THINK):
        if piece.strip():
            spans.append((start, start + len(piece)))
        start += len(piece) + len(THINK)
    return spans


def _ends(output: str, spans: Sequence[Span], states: Sequence[str]) -> list[int]:
    """Where each step of an output ends. One that is left out is empty."""
    shown_ends = (_past_separator(output, stop) for _, stop in spans)
    ends = []
    end = 0
    for state in states[:-1]:
        if state != "left_out":
            end = next(shown_ends, end)
        ends.append(end)
    return [*ends, len(output)]


def _past_separator(output: str, place: int) -> int:
    return place + len(THINK) if output.startswith(THINK, place) else place


def _true_ends(truth: str, spans: Sequence[Span], states: Sequence[str]) -> list[int]:
    """Where the true steps end, beside an output with more or fewer. Any that are over join the last."""
    ends = [_past_separator(truth, stop) for _, stop in spans]
    last = ends[-1] if ends else 0
    rows = len(states) - 1
    padded = [*ends[:rows], *[last] * (rows - len(ends))]
    if padded:
        padded[-1] = last
    return [*padded, len(truth)]


def _in_steps(
    match: TaskMatch, output: str, spans: Sequence[Span], states: Sequence[str], true_spans: Sequence[Span]
) -> WrongToken | None:
    """In the first wrong step, the first word with which no step that the rules allow there goes on."""
    true_steps = match.posed.problem.steps
    shown_spans = iter(spans)
    earlier: list[str] = []
    for place, state in enumerate(states[:-1]):
        if state == "left_out":
            earlier += true_steps[place : place + 1]
            continue

        words = _last_attempt(output, next(shown_spans))
        step = " ".join(output[start:stop] for start, stop in words)
        if state == "right":
            earlier.append(step)
            continue
        if not words:
            return None

        allowed = match.allowed_after(earlier)
        differences = [first_difference(output, words, other, word_spans(other)) for other in allowed]
        written = max((difference.written for difference in differences if difference), default=words[0])
        if place < len(true_spans) and true_steps[place] in allowed:
            in_truth = first_difference(output, words, match.output, word_spans(match.output, true_spans[place]))
            if in_truth and in_truth.written == written:
                return in_truth
        return WrongToken(written)
    return None


def _last_attempt(output: str, step: Span) -> list[Span]:
    """The words of a step, without those that it takes back."""
    start, stop = step
    back = output.rfind(BACK, start, stop)
    return word_spans(output, (start if back < 0 else back + len(BACK), stop))


def _in_answer(output: str, truth: str, state: str) -> WrongToken | None:
    """The first wrong word of an answer, or its marker if it comes too early."""
    marker = output.rfind(ANSWER)
    if state == "not_ready" and marker >= 0:
        return WrongToken((marker, marker + len(ANSWER)))
    return first_difference(output, _answer_words(output), truth, _answer_words(truth))


def _answer_words(output: str) -> list[Span]:
    _, _, answer = output.rpartition(ANSWER)
    return word_spans(output, (len(output) - len(answer), len(output)))
