"""Reading the final answer of an output as a careful person would. The reader never sees the right answer.

It drops the reasoning block, takes the last *announced* answer (`<answer>`, `\\boxed{}`, "the answer is"), and then
reads the closing lines, where a later element may replace it. Each stage passes over the text once.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask
from alchemy_core.scoring import phrases
from alchemy_core.scoring.mentions import Atoms, Mention, MentionFinder

_CLOSING = 400
"""An element that nothing announces is an answer only within this many characters of the end."""
_CONTEXT = 60
_MOST_IN_A_PATTERN = 1000
_MAY_BE_A_GUESS = re.compile(phrases.MAY_BE_A_GUESS)


class Firmness(Enum):
    MARKED = auto()  # in tags or a box
    FINAL = auto()  # "the answer is"
    PASSING = auto()  # "the result is", "which gives", or alone on its line


@dataclass(frozen=True)
class Statement:
    """Where an output says what the answer is. Without `atoms`, it says something that is no answer."""

    atoms: Atoms | None
    start: int
    end: int
    firmness: Firmness = Firmness.PASSING


class AnswerReader:
    """Reads answers over one alphabet. A notation adds its text before the answer, and that between atoms.

    >>> AnswerReader(tuple("NOPQ")).read("First **NOPQ**. So the answer is o, p, q, n.")
    ('O', 'P', 'Q', 'N')
    """

    def __init__(self, alphabet: Atoms, opening: str = "", join: str = "") -> None:
        self._finder = MentionFinder(alphabet, join)
        self._cue = phrases.cues(opening.strip())
        self._known = frozenset(alphabet)
        self._join = join
        self._has_marks = not all(atom.isalnum() for atom in alphabet)
        self._plain = None
        if len(alphabet) <= _MOST_IN_A_PATTERN:
            atom = "|".join("".join(f"\\x{{{ord(character):x}}}" for character in atom) for atom in alphabet)
            self._plain = f"^ ?(?:{atom})(?: (?:{atom}))*$"

    def read_all(self, parts: Mapping[str, pa.Array], cut_off: Mask) -> pa.Array:
        """From `split_parts`, each answer with spaces between its atoms, or empty. Arrow reads the published format."""
        texts = parts["full"]
        answers = pc.utf8_ltrim_whitespace(parts["answer"])
        is_plain = np.zeros(len(texts), bool)
        if self._plain:
            is_plain = columns.mask(pc.match_substring_regex(parts["answer"], self._plain)) & ~cut_off
            is_plain &= ~columns.mask(pc.match_substring_regex(parts["reasoning"], phrases.MAY_BE_A_GUESS))
        if is_plain.all():
            return answers
        others = np.flatnonzero(~is_plain)
        pairs = zip(columns.take(texts, others).to_pylist(), cut_off[others].tolist(), strict=True)
        read = columns.strings(" ".join(self.read(text, cut_off=is_cut) or ()) for text, is_cut in pairs)
        places = np.where(is_plain, np.arange(len(texts)), len(texts) + (~is_plain).cumsum() - 1)
        return columns.take(pa.concat_arrays([answers, read]), places)

    def read(self, text: str, *, cut_off: bool = False) -> Atoms | None:
        """The atoms of the final answer, or None. Of an output that was cut off, only tags and boxes count."""
        before, marker, after = text.strip().removesuffix("</answer>").rpartition(ANSWER)
        words = self._exactly(after.strip())
        may_be_a_guess = ANSWER in before or _MAY_BE_A_GUESS.search(before[-_CONTEXT:])
        if words and (marker or not cut_off) and not may_be_a_guess:
            return words  # whatever else these atoms might mean, such as `*` or `or`
        text, is_reasoning = _after_reasoning(text)
        statement = self._announced(text)
        if cut_off or is_reasoning:
            return statement.atoms if statement and statement.firmness is Firmness.MARKED else None
        floor, size = statement.end if statement else 0, _CLOSING
        while True:
            start = max(floor, len(text) - size)
            last = self._closing(text, start, statement)
            # A long element may reach back past the start of the window.
            if start == floor or last is None or not start <= last.start < start + 2 * _CONTEXT:
                return last.atoms if last and not _is_withdrawn(text, last) else None
            size *= 4

    def _exactly(self, text: str) -> Atoms:
        """The atoms of a text that is spelled just as a record would spell them, or nothing."""
        if "\n" in text:
            return ()
        if self._known.issuperset(words := text.split()):
            return tuple(words)
        if self._has_marks:  # the search below could take them for punctuation
            atoms = tuple(text.split(self._join)) if self._join else self._finder.cut(text)
            return atoms if self._known.issuperset(atoms) else ()
        return ()

    def _announced(self, text: str) -> Statement | None:
        stop = len(text)
        cues = self._cues_backwards(text)
        for cue in cues:
            if statement := self._announced_by(text, cue, stop):
                is_guess = statement.atoms and (
                    self._has_rival(text, cue.start(), statement) or self._follows_another(text, cues, cue, statement)
                )
                return Statement(None, statement.start, statement.end, Firmness.MARKED) if is_guess else statement
            stop = cue.start()
        return None

    def _announced_by(self, text: str, cue: re.Match[str], stop: int) -> Statement | None:
        read = self._in_markers if cue.lastgroup in ("tag", "box") else self._after_words
        return read(text, cue, stop)

    def _follows_another(
        self, text: str, earlier_cues: Iterator[re.Match[str]], cue: re.Match[str], statement: Statement
    ) -> bool:
        """Whether another answer is declared in the same way just before: `\\boxed{A} \\boxed{B}`."""
        stop = cue.start()
        for earlier in earlier_cues if statement.firmness is not Firmness.PASSING else ():
            other = self._announced_by(text, earlier, stop) if earlier[0].lower() == cue[0].lower() else None
            if not (other and other.atoms and phrases.NOTHING_SAID.fullmatch(text, other.end, stop)):
                return False
            if other.atoms != statement.atoms:
                return True
            stop = earlier.start()
        return False

    def _cues_backwards(self, text: str) -> Iterator[re.Match[str]]:
        """The last cue is nearly always near the end, so look there first."""
        start = text.rfind("\n", 0, max(0, len(text) - _CLOSING)) + 1
        late = list(self._cue.finditer(text, start))
        yield from reversed(late)
        if start:
            yield from reversed(list(self._cue.finditer(text, 0, late[0].start() if late else len(text))))

    def _in_markers(self, text: str, cue: re.Match[str], stop: int) -> Statement | None:
        """What `<answer>` or `\\boxed{` holds, whether or not it is closed."""
        start = cue.end()
        end = _closing_brace(text, start, stop) if cue.lastgroup == "box" else _closing_tag(text, start, stop)
        if phrases.PLACEHOLDER.fullmatch(text, start, end) if end else phrases.TALK_OF_TAGS.match(text, start, stop):
            return None
        mention = self._finder.starts_at(text, start, end or stop)
        if mention and self._is_stated(text, mention, end or stop):
            others = self._elements(text, mention.end, end) if end else ()
            has_others = any(other.atoms != mention.atoms and not other.wordlike for other in others)
            runs_on = not end and phrases.MORE_TRACE.match(text, mention.end, stop)
            is_garbled = phrases.GARBLED.match(text, mention.end, end or stop)
            atoms = None if has_others or runs_on or is_garbled else mention.atoms
            return Statement(atoms, mention.start, len(text) if runs_on else end or mention.end, Firmness.MARKED)
        return Statement(None, start, start)

    def _after_words(self, text: str, cue: re.Match[str], stop: int) -> Statement | None:
        """What follows "the answer is" or "Result:". None if the word announces nothing here."""
        is_final = cue.lastgroup == "final"
        link = phrases.LINK.match(text, cue.end(), stop) or phrases.NO_LINK.match(text, cue.end(), stop)
        if link is None:
            return None
        mention = self._finder.starts_at(text, link.end(), stop)
        if mention and self._is_stated(text, mention, stop) and (link.re is phrases.LINK or not mention.wordlike):
            is_midway = phrases.MIDWAY.search(_sentence_before(text, link.end()))
            firmness = Firmness.FINAL if is_final and not is_midway else Firmness.PASSING
            return Statement(mention.atoms, mention.start, mention.end, firmness)
        is_heading = ":" in link[0] and phrases.LINE_START.fullmatch(_line_before(text, cue.start()))
        if is_final and (is_heading or phrases.REFUSAL.match(text, link.end(), stop)):
            return Statement(None, link.end(), link.end())
        return None

    def _is_stated(self, text: str, mention: Mention, stop: int) -> bool:
        """What may be a word is an element only if it stands by itself, and is no word that one would expect."""
        if not mention.wordlike:
            return True
        is_common = text[mention.start : mention.end].lower() in phrases.COMMON_WORDS
        return not is_common and bool(phrases.SET_APART.match(text, mention.end, stop))

    def _has_rival(self, text: str, cue_start: int, statement: Statement) -> bool:
        """Whether another element is offered right before or after this one: `\\boxed{A} or \\boxed{B}`."""
        rivals: list[Mention | None] = []
        if after := phrases.OR.match(text, statement.end):
            rivals.append(self._finder.starts_at(text, after.end(), len(text)))
        if before := phrases.OR_BEFORE.search(text, max(0, cue_start - _CONTEXT), cue_start):
            reach = _CONTEXT + 2 * (statement.end - statement.start)
            earlier = list(self._finder.find(text, max(0, before.start() - reach), before.start()))
            rivals += [mention for mention in earlier[-1:] if phrases.is_blank(text[mention.end : before.start()])]
        return any(
            rival and rival.atoms != statement.atoms and _may_rival(text, rival, statement.atoms) for rival in rivals
        )

    def _closing(self, text: str, start: int, statement: Statement | None) -> Statement | None:
        """The statement that stands after all elements from `start` on."""
        previous: Statement | Mention | None = statement
        is_listing = False
        for mention in self._elements(text, start, len(text)):
            if not _may_rival(text, mention, previous.atoms if previous else None):
                continue
            if previous and previous.atoms and _are_guesses(text, previous, mention, is_listing):
                statement, is_listing = Statement(None, mention.start, mention.end, Firmness.FINAL), True
            elif _replaces(text, mention, statement):
                statement, is_listing = Statement(mention.atoms, mention.start, mention.end), False
            elif len(mention.atoms) == 1 and phrases.LIST_NUMBER.match(text, mention.start):
                continue
            previous = mention
        return statement

    def _elements(self, text: str, start: int, stop: int) -> Iterator[Mention]:
        """The mentions that are not plainly words."""
        for mention in self._finder.find(text, start, stop):
            written = text[mention.start : mention.end]
            if written.lower() in phrases.COMMON_WORDS and len(mention.atoms) > 1 and written != text.strip():
                continue
            if not mention.wordlike or _is_alone(text, mention) or _is_emphasised(text, mention):
                yield mention


def _after_reasoning(text: str) -> tuple[str, bool]:
    """What follows the last reasoning block, and whether that is itself one that never ends."""
    start = max((match.end() for match in phrases.REASONING_END.finditer(text)), default=0)
    return text[start:], bool(phrases.REASONING_START.match(text, start))


def _closing_tag(text: str, start: int, stop: int) -> int | None:
    match = phrases.CLOSING_TAG.search(text, start, stop)
    return match.start() if match else None


def _closing_brace(text: str, start: int, stop: int) -> int | None:
    depth = 1
    for brace in phrases.BRACE.finditer(text, start, stop):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return None


def _line_before(text: str, place: int) -> str:
    return text[max(0, place - _CONTEXT) : place].rpartition("\n")[2]


def _sentence_before(text: str, place: int) -> str:
    return _line_before(text, place).rpartition(". ")[2]


def _is_withdrawn(text: str, statement: Statement) -> bool:
    """Whether the last answer is only a question, or is taken back with no other in its place."""
    if statement.firmness is Firmness.MARKED:
        return False
    return bool(phrases.QUESTIONED.match(text, statement.end) or phrases.WITHDRAWN.match(text, statement.end))


def _is_bare_line(text: str, element: Statement | Mention) -> bool:
    """Alone on its line, without even the number of a step."""
    return _is_alone(text, element) and phrases.is_blank(_line_before(text, element.start))


def _is_alone(text: str, mention: Statement | Mention) -> bool:
    return bool(
        phrases.LINE_END.match(text, mention.end) and phrases.LINE_START.fullmatch(_line_before(text, mention.start))
    )


def _is_emphasised(text: str, mention: Mention) -> bool:
    return bool(
        phrases.EMPHASIS_AFTER.match(text, mention.end)
        and phrases.EMPHASIS_BEFORE.search(_line_before(text, mention.start))
    )


def _may_rival(text: str, mention: Mention, atoms: Atoms | None) -> bool:
    """Beside an element, a word of another length and case is a word: `OPQN` and then "thanks"."""
    if not mention.wordlike or atoms is None:
        return True
    written = text[mention.start : mention.end]
    is_alike = len(mention.atoms) == len(atoms) or written == "".join(mention.atoms)
    return is_alike and written.lower() not in phrases.COMMON_WORDS and bool(phrases.SET_APART.match(text, mention.end))


def _are_guesses(text: str, first: Statement | Mention, second: Mention, is_listing: bool) -> bool:
    """Whether two elements are offered side by side, and not one after the other."""
    if first.atoms == second.atoms and not is_listing:
        return False
    gap = text[first.end : min(second.start, first.end + _CONTEXT + 1)]
    if len(gap) > _CONTEXT:
        return False
    if phrases.OR.fullmatch(gap) or phrases.SIDE_BY_SIDE.fullmatch(gap) or phrases.NEXT_BULLET.fullmatch(gap):
        return True
    if phrases.LINE_BREAK.fullmatch(gap) and _is_bare_line(text, first) and _is_bare_line(text, second):
        return True
    is_hedged = is_listing or phrases.HEDGE.search(text, max(0, first.start - 2 * _CONTEXT), first.start)
    return bool(is_hedged and phrases.NEXT_LINE.fullmatch(gap))


def _replaces(text: str, mention: Mention, statement: Statement | None) -> bool:
    """Whether an element that nothing announces is the answer, given what was stated before it."""
    before = _line_before(text, mention.start)
    if phrases.NOT_A_RESULT.search(before) or phrases.REJECTED.match(text, mention.end):
        return False
    if _is_alone(text, mention) or phrases.IS_THE_ANSWER.match(text, mention.end):
        return True
    is_produced = phrases.GIVES.search(before) or _is_emphasised(text, mention)
    ends_sentence = phrases.SENTENCE_END.match(text, mention.end)
    if not is_produced and not (ends_sentence and (len(mention.atoms) > 1 or phrases.IS.search(before))):
        return False
    if statement is None or (statement.atoms is None and statement.firmness is Firmness.PASSING):
        return True
    if phrases.CORRECTION.search(text, max(statement.end, mention.start - _CLOSING), mention.start):
        return True
    is_alike = len(mention.atoms) == len(statement.atoms or ())
    return statement.firmness is Firmness.PASSING and bool(is_produced or is_alike)


@lru_cache(maxsize=64)
def reader_for(alphabet: Atoms, opening: str = "", join: str = "") -> AnswerReader:
    """An `AnswerReader`, made once."""
    return AnswerReader(alphabet, "" if opening.strip() == ANSWER else opening, join)


def alphabet_like(atoms: Atoms) -> Atoms:
    """A stand-in for an unknown alphabet: these atoms, and all letters or digits of their kinds."""
    known = set(atoms)
    for kind in phrases.CHARACTER_KINDS:
        if not known.isdisjoint(kind):
            known.update(kind)
    return tuple(sorted(known))


def is_right(text: str, answer: str, alphabet: Atoms | None = None) -> bool:
    """Whether the final answer of `text` is `answer`, which is spelled as in a record: `O P Q N`."""
    atoms = tuple(answer.split())
    return reader_for(tuple(alphabet or alphabet_like(atoms))).read(text) == atoms
