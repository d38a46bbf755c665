"""Finding the answer that a reply declares: in a tag or a box, after `####`, or after words such as "the answer is"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.clauses import AnswerCandidate, candidate_at, has_rival
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind

_NEAR_THE_END = 400


class _Declaration(NamedTuple):
    """A candidate, with the place where its tag or phrase begins."""

    start: int
    candidate: AnswerCandidate


def last_declared(text: str, kind: AnswerKind) -> AnswerCandidate | None:
    """The last tag or box; failing that a line such as `#### 18`; and then the last phrase with "answer" or "final"."""
    return last_tagged(text, kind) or _after_hashes(text, kind) or _last(text, _phrases(text, kind, firm=True))


def last_tagged(text: str, kind: AnswerKind) -> AnswerCandidate | None:
    """What the last tag or box holds."""
    return _last(text, _tags(text, kind))


def last_result(text: str, kind: AnswerKind) -> AnswerCandidate | None:
    """What follows the last of the weaker phrases, such as "the result is"."""
    declaration = next(_phrases(text, kind, firm=False), None)
    return declaration.candidate if declaration else None


def _last(text: str, declarations: Iterator[_Declaration]) -> AnswerCandidate | None:
    """The first of some declarations that come from last to first. Another answer just before it is its rival."""
    last = next(declarations, None)
    if last is None:
        return None

    following = last
    for earlier in declarations:
        is_beside = phrases.NOTHING_BETWEEN.fullmatch(text, earlier.candidate.end, following.start)
        if not (earlier.candidate.answer and is_beside):
            break
        if earlier.candidate.answer != last.candidate.answer:
            return last.candidate._replace(has_rival=True)
        following = earlier
    return last.candidate


def _backwards(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each match from the last to the first, with the place of the one after it."""
    # The last is nearly always near the end, so the last lines are searched first.
    last_lines = text.rfind("\n", 0, max(0, len(text) - _NEAR_THE_END)) + 1
    starts = (last_lines, 0) if last_lines else (0,)

    stop = len(text)
    for start in starts:
        matches = list(pattern.finditer(text, start, stop))
        for match in reversed(matches):
            yield match, stop
            stop = match.start()


def _tags(text: str, kind: AnswerKind) -> Iterator[_Declaration]:
    """The tags and boxes, from the last to the first."""
    for tag, stop in _backwards(phrases.TAG, text):
        start = tag.end()
        closing = _closing_of(tag, text, stop)
        if closing is None:
            if not phrases.TALK_OF_TAGS.match(text, start, stop):
                yield _Declaration(tag.start(), candidate_at(text, start, stop, kind, is_declared=True))
        elif not phrases.PLACEHOLDER.fullmatch(text, start, closing.start()):
            candidate = _enclosed(text, start, closing.start(), kind)
            is_rivalled = has_rival(text, closing.end(), candidate, kind)
            yield _Declaration(tag.start(), candidate._replace(has_rival=is_rivalled))


def _closing_of(tag: re.Match[str], text: str, stop: int) -> re.Match[str] | None:
    """The closing tag, or the brace that closes a box."""
    if tag[0].startswith("<"):
        return phrases.CLOSING_TAG.search(text, tag.end(), stop)

    depth = 1
    for brace in phrases.BRACE.finditer(text, tag.end(), stop):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace
    return None


def _enclosed(text: str, start: int, end: int, kind: AnswerKind) -> AnswerCandidate:
    """All that a tag or box holds, or else what follows words such as "The element becomes"."""
    answer = kind.read_declared(text[start:end])
    if answer is None:
        lead_in = phrases.LEAD_IN.match(text, start, end)
        if lead_in:
            answer = kind.read(text[lead_in.end() : end])
    return AnswerCandidate(answer, start, end)


def _after_hashes(text: str, kind: AnswerKind) -> AnswerCandidate | None:
    """The answer in a last line such as `#### 18`."""
    last_line = text.rfind("\n") + 1
    hashes = phrases.HASHES.search(text, last_line)
    if not hashes or phrases.PHRASE.search(hashes[1]):
        return None
    answer = kind.read(hashes[1])
    return AnswerCandidate(answer, hashes.start(1), hashes.end(1)) if answer else None


def _phrases(text: str, kind: AnswerKind, *, firm: bool) -> Iterator[_Declaration]:
    """The firm phrases or the others, from the last to the first.

    One such as "the answer is fine" may only talk about the answer, and so comes after all the rest.
    """
    remarks = []
    for phrase, stop in _backwards(phrases.PHRASE, text):
        if _is_firm(phrase, text) != firm:
            continue
        candidate = candidate_at(text, phrase.end(), stop, kind, is_declared=True)
        before = text[max(0, phrase.start() - phrases.CONTEXT) : phrase.start()]
        is_heading = phrase["heading"] and phrases.LINE_START.search(before)
        is_emphatic = is_heading or "final" in phrase[0].lower()

        if candidate.answer is None:
            if firm and is_heading:
                yield _Declaration(phrase.start(), candidate._replace(end=stop))
            elif firm and not phrases.ORDINARY_WORDS.match(text, phrase.end()):
                yield _Declaration(phrase.start(), candidate)
        elif phrases.DENIES.search(before):
            remarks.append(_Declaration(phrase.start(), candidate._replace(has_rival=True)))
        elif not is_emphatic and _is_remark(before, text[candidate.start : candidate.end].strip(), kind):
            remarks.append(_Declaration(phrase.start(), candidate))
        else:
            yield _Declaration(phrase.start(), candidate)
    yield from remarks


def _is_firm(phrase: re.Match[str], text: str) -> bool:
    """Whether a phrase has "final", or has "answer" outside any sentence about a step."""
    if not phrase["firm"]:
        return False
    if "final" in phrase[0].lower():
        return True
    sentence = text[max(0, phrase.start() - phrases.CONTEXT) : phrase.end()]
    return not phrases.ABOUT_A_STEP.search(sentence)


def _is_remark(before: str, said: str, kind: AnswerKind) -> bool:
    """Whether what is `said` after a phrase is a comment on an earlier answer."""
    if said in phrases.REMARKS or phrases.POINTS_BACK.search(before):
        return True
    return said.islower() and (kind.is_prose(said) or not kind.read(said))
