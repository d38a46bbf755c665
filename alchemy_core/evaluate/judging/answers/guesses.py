"""Guessing the answer of a reply that declares none: the last one that stands out in its closing sentences."""

import re
from collections.abc import Iterator

from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.atoms import AtomsKind
from alchemy_core.evaluate.judging.answers.clauses import AnswerCandidate, candidate_at
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind
from alchemy_core.evaluate.judging.answers.markup import without_markup

_CLOSING = 400
"""A sentence counts only if it ends within this many characters of the end."""
_MOST_TRIED = 4
"""Of a pattern's matches in one sentence."""
_WORD = re.compile(r"\S+")
_TRAILING_SEPARATORS = re.compile(r"(?:[,;/|]|\band\b|\bmaybe\b|\s)++\Z")


def guess(text: str, kind: AnswerKind, *, strict: bool = False) -> AnswerCandidate | None:
    """The likeliest answer at the end of a text.

    `strict` takes only an answer that stands alone, or that a word such as "gives" leads to.
    """
    found = _last_block(text, kind) if kind.has_lines else _in_closing_sentences(text, kind, strict)
    if found is None or found.has_rival or phrases.WITHDRAWN.match(text, found.end):
        return None
    return found


def _last_block(text: str, kind: AnswerKind) -> AnswerCandidate | None:
    """The last lines that no sentence, fence or blank line interrupts."""
    start = len(text)
    end = len(text)
    for line in reversed(text.splitlines(keepends=True)):
        bare = line.strip()
        interrupts = not bare or bare.startswith("```") or kind.is_prose(bare)
        if interrupts:
            has_block = start < end
            if has_block or len(text) - start > _CLOSING:
                break
            end -= len(line)
        start -= len(line)

    answer = kind.read(text[start:end])
    return AnswerCandidate(answer, start, end) if answer else None


def _in_closing_sentences(text: str, kind: AnswerKind, strict: bool) -> AnswerCandidate | None:
    for start, stop in _closing_sentences(text):
        if _gives_no_answer(text, start, stop):
            continue
        if alone := _whole_sentence(text, start, stop, kind):
            return alone._replace(has_rival=_is_in_a_list(text, start, alone, kind))
        if found := _within_sentence(text, start, stop, kind, strict):
            return found
    return None


def _closing_sentences(text: str) -> Iterator[tuple[int, int]]:
    """The start and the stop of each, from the last to the first."""
    limit = max(0, len(text) - _CLOSING)
    first = text.rfind("\n", 0, limit) + 1
    breaks = list(phrases.SENTENCE_BREAK.finditer(text, first))
    starts = [first] + [found.end() for found in breaks]
    stops = [found.start() for found in breaks] + [len(text)]
    for start, stop in zip(reversed(starts), reversed(stops), strict=True):
        if stop > start and stop >= limit:
            yield start, stop


def _gives_no_answer(text: str, start: int, stop: int) -> bool:
    """Whether a sentence is a question, a remark such as "Done!", or a refusal."""
    if phrases.QUESTION.search(text, max(start, stop - phrases.CONTEXT), stop):
        return True
    if start > 0 and text[start:stop].strip("*#.! ").lower() in phrases.REMARKS:
        return True
    return bool(phrases.REFUSAL.match(text, start, stop))


def _whole_sentence(text: str, start: int, stop: int, kind: AnswerKind) -> AnswerCandidate | None:
    """An answer that is the whole sentence, perhaps after a bullet."""
    for first in dict.fromkeys((_after_bullet(text, start, stop, kind), start)):
        bare = text[first:stop].strip("*_` \r")
        if bare[:1].isupper() and kind.is_prose(bare):
            continue
        if answer := kind.read(text[first:stop]):
            return AnswerCandidate(answer, first, stop)
    return None


def _after_bullet(text: str, start: int, stop: int, kind: AnswerKind) -> int:
    """Where a sentence begins, past any bullet. A sign such as `+` is none if the alphabet has it."""
    bullet = phrases.BULLET.match(text, start, stop)
    if not bullet or (isinstance(kind, AtomsKind) and kind.exact(bullet[0])):
        return start
    return bullet.end()


def _is_in_a_list(text: str, start: int, found: AnswerCandidate, kind: AnswerKind) -> bool:
    """Whether the lines above an answer make it one of several candidates. Numbered steps do not."""
    reach = _CLOSING + 8 * (found.end - found.start)
    above = text[max(0, start - reach) : start]
    lines = [line.rstrip(",; \r") for line in above.split("\n") if line.strip()]

    bullet = _bullet_type(text, start)
    if bullet == "number":
        unnumbered = (line for line in reversed(lines) if _bullet_type(line) != bullet)
        heading = next(unnumbered, "")
        return bool(phrases.HEDGE.search(heading))
    if not lines:
        return False

    previous = lines[-1]
    opens_a_fence = phrases.OPENING_FENCE.search(previous)  # the name of its language is no answer
    if opens_a_fence or _bullet_type(previous) != bullet or phrases.ARROW.search(previous):
        return False
    rival = _whole_sentence(previous, 0, len(previous), kind)
    return rival is not None and rival.answer != found.answer


def _bullet_type(text: str, start: int = 0) -> str | None:
    """The group of `phrases.BULLET` that matches: "number", "item" or None."""
    bullet = phrases.BULLET.match(text, start)
    return bullet.lastgroup if bullet else None


def _within_sentence(text: str, start: int, stop: int, kind: AnswerKind, strict: bool) -> AnswerCandidate | None:
    """The likeliest answer that is a part of the sentence."""
    for found in _candidates(text, start, stop, kind, strict):
        before = text[max(start, found.start - phrases.CONTEXT) : found.start]
        if not found.answer or phrases.NO_RESULT.search(before):
            continue
        if phrases.HEDGE.search(before) or _ends_in_a_rival(before, found, kind):
            return found._replace(has_rival=True)
        return found
    return None


def _candidates(text: str, start: int, stop: int, kind: AnswerKind, strict: bool) -> Iterator[AnswerCandidate]:
    """The parts of one sentence that may be its answer, the likeliest first."""
    links = _last_matches(phrases.LINK, text, start, stop)
    yield from _after_links(text, links, stop, kind)

    last_arrow = _last_matches(phrases.ARROW, text, start, stop)[:1]
    if not strict:
        past_arrows = last_arrow[0].end() if last_arrow else start
        for found in _standing_out(text, start, stop, kind):
            if found.end > past_arrows:  # arrows may also part the atoms of one answer
                yield found
    yield from _after_links(text, last_arrow, stop, kind)


def _last_matches(pattern: re.Pattern[str], text: str, start: int, stop: int) -> list[re.Match[str]]:
    """The last few, from the last to the first."""
    matches = list(pattern.finditer(text, start, stop))
    matches.reverse()
    return matches[:_MOST_TRIED]


def _after_links(text: str, links: list[re.Match[str]], stop: int, kind: AnswerKind) -> Iterator[AnswerCandidate]:
    """What follows each of these. It may look like English only after a colon."""
    for link in links:
        found = candidate_at(text, link.end(), stop, kind)
        if ":" in link[0] or not kind.is_prose(text[found.start : found.end]):
            yield found


def _standing_out(text: str, start: int, stop: int, kind: AnswerKind) -> Iterator[AnswerCandidate]:
    """What is in bold or code, and then the atoms at the end of the sentence."""
    for emphasis in _last_matches(phrases.EMPHASIS, text, start, stop):
        yield AnswerCandidate(kind.read(emphasis[0]), emphasis.start(), emphasis.end())

    sentence = phrases.IS_THE_ANSWER.sub("", text[start:stop])
    first = _start_of_last_atoms(sentence)
    ending = sentence[first:]
    answer = kind.read(ending)
    if not answer or kind.is_prose(ending.rstrip(" \r")):
        return
    if " " in answer or first == 0:
        yield AnswerCandidate(answer, start + first, start + len(sentence))


def _start_of_last_atoms(sentence: str) -> int:
    """Where the single characters at the end of a sentence begin, or else its last word."""
    words = list(_WORD.finditer(sentence))
    first = words[-1].start() if words else 0
    for word in reversed(words):
        bare = word[0].strip("*_`\"',.!")
        if len(bare) > 1 and bare != "->":
            break
        if bare.isalnum():
            first = word.start()
    return first


def _ends_in_a_rival(before: str, found: AnswerCandidate, kind: AnswerKind) -> bool:
    """Whether another answer stands just before this one, as in `ABCD, OPQN`."""
    before = _TRAILING_SEPARATORS.sub("", before)
    ending = before[_start_of_last_atoms(before) :]
    rival = kind.read(ending)
    if rival is None or rival == found.answer or kind.is_prose(without_markup(ending)):
        return False
    return " " in rival or ending.endswith(("*", "`"))
