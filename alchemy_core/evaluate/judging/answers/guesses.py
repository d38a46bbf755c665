"""Guessing the answer of a reply that declares none: the last one that stands out in its closing sentences."""

import re
from collections.abc import Iterator

from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.clauses import Stated, clause_at
from alchemy_core.evaluate.judging.answers.kinds import Kind
from alchemy_core.evaluate.judging.answers.markup import undressed

_CLOSING = 400
"""A sentence counts only if it ends within this many characters of the end."""
_CONTEXT = 80
_MOST_TRIED = 4


def guess(text: str, kind: Kind, *, firmly: bool = False) -> Stated | None:
    """`firmly` takes only an answer that is alone, or that a word such as "gives" leads to."""
    found = _last_block(text, kind) if kind.has_lines else _in_closing_sentences(text, kind, firmly)
    if found is None or found.has_rival or phrases.WITHDRAWN.match(text, found.end):
        return None
    return found


def _last_block(text: str, kind: Kind) -> Stated | None:
    """The last lines that no sentence, fence or blank line interrupts."""
    start = end = len(text)
    for line in reversed(text.splitlines(keepends=True)):
        bare = line.strip()
        if not bare or bare.startswith("```") or kind.is_prose(bare):
            if start < end or len(text) - start > _CLOSING:
                break
            end -= len(line)
        start -= len(line)
    answer = kind.read(text[start:end])
    return Stated(answer, start, end) if answer else None


def _in_closing_sentences(text: str, kind: Kind, firmly: bool) -> Stated | None:
    for start, stop in _closing_sentences(text):
        is_question = phrases.QUESTION.search(text, max(start, stop - _CONTEXT), stop)
        is_remark = start > 0 and text[start:stop].strip("*#.! ").lower() in phrases.REMARKS
        if is_question or is_remark or phrases.REFUSAL.match(text, start, stop):
            continue
        if alone := _alone(text, start, stop, kind):
            return alone._replace(has_rival=_is_in_a_list(text, start, alone, kind))
        for found in _candidates(text, start, stop, kind, firmly):
            before = text[max(start, found.start - _CONTEXT) : found.start]
            if found.answer and not phrases.NO_RESULT.search(before):
                is_hedged = phrases.HEDGE.search(before) or _ends_in_a_rival(before, found, kind)
                return found._replace(has_rival=True) if is_hedged else found
    return None


def _closing_sentences(text: str) -> Iterator[tuple[int, int]]:
    """From the last to the first."""
    limit = max(0, len(text) - _CLOSING)
    first = text.rfind("\n", 0, limit) + 1
    breaks = list(phrases.SENTENCE_BREAK.finditer(text, first))
    starts = [first, *(found.end() for found in breaks)]
    stops = [*(found.start() for found in breaks), len(text)]
    for start, stop in zip(reversed(starts), reversed(stops), strict=True):
        if stop > start and stop >= limit:
            yield start, stop


def _alone(text: str, start: int, stop: int, kind: Kind) -> Stated | None:
    """An answer that is the whole sentence, perhaps after a bullet."""
    bullet = phrases.BULLET.match(text, start, stop)
    for first in dict.fromkeys((bullet.end() if bullet else start, start)):
        bare = text[first:stop].strip("*_` \r")
        if not (bare[:1].isupper() and kind.is_prose(bare)) and (answer := kind.read(text[first:stop])):
            return Stated(answer, first, stop)
    return None


def _is_in_a_list(text: str, start: int, found: Stated, kind: Kind) -> bool:
    """Lines of other answers above it make it one of several candidates, unless they are numbered steps."""
    above = text[max(0, start - _CLOSING - 8 * (found.end - found.start)) : start]
    lines = [line.rstrip(",; \r") for line in above.split("\n") if line.strip()]
    bullet = _bullet_kind(text, start)
    if bullet == "number":
        heading = next((line for line in reversed(lines) if _bullet_kind(line, 0) != bullet), "")
        return bool(phrases.HEDGE.search(heading))
    if not lines or _bullet_kind(lines[-1], 0) != bullet or phrases.ARROW.search(lines[-1]):
        return False
    rival = _alone(lines[-1], 0, len(lines[-1]), kind)
    return rival is not None and rival.answer != found.answer


def _candidates(text: str, start: int, stop: int, kind: Kind, firmly: bool) -> Iterator[Stated]:
    """Those of one sentence, the likeliest first."""
    arrows = _last_matches(phrases.ARROW, text, start, stop)[:1]
    yield from _linked(text, _last_matches(phrases.LINK, text, start, stop), stop, kind)
    if not firmly:
        past_arrows = arrows[0].end() if arrows else start  # they may also part the atoms of one answer
        yield from (found for found in _standing_out(text, start, stop, kind) if found.end > past_arrows)
    yield from _linked(text, arrows, stop, kind)


def _linked(text: str, links: list[re.Match[str]], stop: int, kind: Kind) -> Iterator[Stated]:
    for link in links:
        found = clause_at(text, link.end(), stop, kind)
        if ":" in link[0] or not kind.is_prose(text[found.start : found.end]):
            yield found


def _standing_out(text: str, start: int, stop: int, kind: Kind) -> Iterator[Stated]:
    """In bold or code, or as atoms at the end."""
    for span in _last_matches(phrases.EMPHASIS, text, start, stop):
        yield Stated(kind.read(span[0]), *span.span())
    sentence = phrases.IS_THE_ANSWER.sub("", text[start:stop])
    first = _last_run(sentence)
    answer = kind.read(sentence[first:])
    if answer and (" " in answer or not first) and not kind.is_prose(sentence[first:].rstrip(" \r")):
        yield Stated(answer, start + first, start + len(sentence))


def _last_run(sentence: str) -> int:
    """Where the single characters at its end begin, or else its last word."""
    words = list(re.finditer(r"\S+", sentence))
    first = words[-1].start() if words else 0
    for word in reversed(words):
        bare = word[0].strip("*_`\"',.!")
        if len(bare) > 1 and bare != "->":
            break
        if bare.isalnum():
            first = word.start()
    return first


def _ends_in_a_rival(before: str, found: Stated, kind: Kind) -> bool:
    """`ABCD, OPQN` offers two answers."""
    before = re.sub(r"(?:[,;/|]|\band\b|\bmaybe\b|\s)++\Z", "", before)
    last = before[_last_run(before) :]
    rival = kind.read(last)
    if rival in (None, found.answer) or kind.is_prose(undressed(last)):
        return False
    return " " in (rival or "") or last.endswith(("*", "`"))


def _last_matches(pattern: re.Pattern[str], text: str, start: int, stop: int) -> list[re.Match[str]]:
    return list(pattern.finditer(text, start, stop))[: -_MOST_TRIED - 1 : -1]


def _bullet_kind(text: str, start: int) -> str | None:
    bullet = phrases.BULLET.match(text, start)
    return bullet.lastgroup if bullet else None
