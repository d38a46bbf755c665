"""Where an answer that begins at some place of a reply ends, and whether another is offered beside it."""

from typing import NamedTuple

from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.kinds import Kind

_CONTEXT = 80


class Stated(NamedTuple):
    """What a reply offers as its answer, and where. `answer` is None if that is no answer of the wanted kind."""

    answer: str | None
    start: int
    end: int
    has_rival: bool = False


def clause_at(text: str, start: int, stop: int, kind: Kind, *, is_declared: bool = False) -> Stated:
    """The answer that fills the sentence from `start`, or else its first clause."""
    stated = _clause(text, start, stop, kind, is_declared)
    return stated._replace(has_rival=has_rival(text, stated.end, stated, kind))


def has_rival(text: str, end: int, stated: Stated, kind: Kind) -> bool:
    """Whether a word such as "or" at `end` leads to another answer."""
    if not stated.answer or not (alternative := phrases.OR.match(text, end)):
        return False
    reach = alternative.end() + _CONTEXT + 8 * len(stated.answer)
    rival = _clause(text, alternative.end(), min(len(text), reach), kind, is_declared=False)
    if rival.answer in (None, stated.answer):
        return False
    is_as_long = (rival.answer or "").count(" ") == stated.answer.count(" ")
    return is_as_long or not kind.is_prose(text[rival.start : rival.end + 1].strip())


def _clause(text: str, start: int, stop: int, kind: Kind, is_declared: bool) -> Stated:
    opening = phrases.OPENING.match(text, start, stop)
    start = opening.end() if opening else start
    ending = (phrases.BLOCK_END if kind.has_lines else phrases.SENTENCE_END).search(text, start, stop)
    end = ending.start() if ending else stop
    if answer := kind.read(text[start:end]):
        return Stated(answer, start, end)
    if clause_end := phrases.CLAUSE_END.search(text, start, end):
        end = clause_end.start()
    read = kind.read_declared if is_declared else kind.read
    return Stated(read(text[start:end]), start, end)
