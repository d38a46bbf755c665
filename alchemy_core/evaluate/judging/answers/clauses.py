"""Where an answer that begins at some place of a reply ends, and whether another is offered beside it."""

import re
from typing import NamedTuple

from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind


class AnswerCandidate(NamedTuple):
    """A part of a reply that may be its answer."""

    answer: str | None
    """None if the part is no answer of the wanted kind."""
    start: int
    end: int
    has_rival: bool = False
    """Whether the reply offers another answer beside it, or denies it. Then it does not count."""


def candidate_at(text: str, start: int, stop: int, kind: AnswerKind, *, is_declared: bool = False) -> AnswerCandidate:
    """The answer that fills the sentence from `start`, or else its first clause."""
    candidate = _read_clause(text, start, stop, kind, is_declared)
    return candidate._replace(has_rival=has_rival(text, candidate.end, candidate, kind))


def has_rival(text: str, end: int, candidate: AnswerCandidate, kind: AnswerKind) -> bool:
    """Whether a word such as "or" at `end` leads to another answer."""
    if not candidate.answer:
        return False
    alternative = phrases.OR.match(text, end)
    if not alternative:
        return False

    reach = alternative.end() + phrases.CONTEXT + 8 * len(candidate.answer)
    rival = _read_clause(text, alternative.end(), min(len(text), reach), kind, is_declared=False)
    if rival.answer is None or rival.answer == candidate.answer:
        return False

    is_as_long = rival.answer.count(" ") == candidate.answer.count(" ")
    with_full_stop = text[rival.start : rival.end + 1].strip()
    return is_as_long or not kind.is_prose(with_full_stop)


def _read_clause(text: str, start: int, stop: int, kind: AnswerKind, is_declared: bool) -> AnswerCandidate:
    if opening := phrases.OPENING.match(text, start, stop):
        start = opening.end()

    endings = phrases.BLOCK_END if kind.has_lines else phrases.SENTENCE_END
    ending = endings.search(text, start, stop)
    if ending and _is_within_answer(ending, kind):
        end = _end_past_connectives(text, start, stop, kind)
        if answer := kind.read(text[start:end]):
            return AnswerCandidate(answer, start, end)

    end = ending.start() if ending else stop
    if answer := kind.read(text[start:end]):
        return AnswerCandidate(answer, start, end)

    if clause_end := phrases.CLAUSE_END.search(text, start, end):
        end = clause_end.start()
    read = kind.read_declared if is_declared else kind.read
    return AnswerCandidate(read(text[start:end]), start, end)


def _is_within_answer(ending: re.Match[str], kind: AnswerKind) -> bool:
    """Whether an ending is only a word that answers of this kind may have, as "since" is in `apple since zoo`."""
    if ending.lastgroup != "connective":
        return False
    return kind.connectives.issuperset(phrases.words_and_commas(ending[0]))


def _end_past_connectives(text: str, start: int, stop: int, kind: AnswerKind) -> int:
    """The first ending that cannot be within an answer."""
    for ending in phrases.SENTENCE_END.finditer(text, start, stop):
        if not _is_within_answer(ending, kind):
            return ending.start()
    return stop
