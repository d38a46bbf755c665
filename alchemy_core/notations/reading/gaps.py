"""Finding which steps an output shows, where it has fewer than its template."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from rapidfuzz.distance import Levenshtein

from alchemy_core.api.templates import Step
from alchemy_core.engine.narration import truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.layout import separated
from alchemy_core.notations.placeholders import run
from alchemy_core.notations.reading.lexing import ATOM, NAME, RETRACTION, VALUE, Lexer
from alchemy_core.notations.reasoning import real_steps

Shown: TypeAlias = tuple[int, ...]
"""The numbers of the steps that an output shows. The last step leads to the answer, and is always among them."""
Words: TypeAlias = list[str]

_CHAIN = re.compile(f"{NAME}[{NAME}{VALUE}]*")
_MOST_PATHS = 1024


def by_remaining(outline: str, depth: int) -> tuple[Shown, list[int]] | None:
    """Where each step lists the transformations still to come, their number tells which step it is.

    Also returns where each list begins, so that the caller can check that it begins with the right name.
    """
    lists = list(_CHAIN.finditer(outline))
    steps = [depth - found[0].count(NAME) for found in lists]
    if not steps or steps[0] < 1 or steps != sorted(set(steps)):
        return None
    return (*steps, depth), [found.start() for found in lists]


def by_likeness(
    codec: Codec, lexer: Lexer, trace: Trace, reasonings: Sequence[str], *, are_expected: bool
) -> Iterator[Shown | None]:
    """For each output, the steps whose true text is most like it.

    Where the data has no gaps, that is believed only if each of those steps is right, or is the only one with its
    name or number.
    """
    all_steps = real_steps(codec.speller, truthful(trace), codec.layout(trace.depth).kinds)
    for steps, reasoning in zip(all_steps, reasonings, strict=True):
        try:
            lines, joiner = _lines(codec, lexer, steps)
        except ValueError:  # the template cannot write a trace with gaps
            yield None
            continue
        words = lexer.words(reasoning.strip())
        words += joiner if words else []
        shown = _nearest(words, lines)
        yield shown if are_expected or _is_certain(codec, lexer, steps, words, lines, shown) else None


def _lines(codec: Codec, lexer: Lexer, steps: Sequence[Step]) -> tuple[list[Words], Words]:
    """The words that each step adds to a trace; and those that join steps, where no line of the last one follows."""

    def written(*shown: Step) -> Words:
        return lexer.words(separated(codec.rules, run(codec.rules.template, shown)))

    *earlier, last = steps
    ending = written(last)
    lines = [(words := written(step, last))[: len(words) - len(ending)] for step in earlier]
    joiner: Words = []
    if len(earlier) > 1:
        both = written(*earlier[:2], last)
        joiner = both[len(lines[0]) : len(both) - len(lines[1]) - len(ending)]
    return [*(line + joiner for line in lines), ending], joiner


def _nearest(words: Words, lines: list[Words]) -> Shown:
    """The lines that, laid end to end, differ from these words in the fewest places. Ties go to the earlier steps."""
    paths: dict[int, tuple[int, Shown]] = {0: (0, ())}  # by how many words they cover: the differences, and the steps
    for step, line in enumerate(lines[:-1], 1):
        for start, (cost, shown) in list(paths.items()):
            stop = start + len(line)
            if start < len(words):
                longer = cost + Levenshtein.distance(words[start:stop], line), (*shown, step)
                paths[stop] = min(paths.get(stop, longer), longer)
        if len(paths) > _MOST_PATHS:
            paths = dict(sorted(paths.items(), key=lambda path: (path[1][0], -path[0]))[: _MOST_PATHS // 2])

    def total(start: int) -> tuple[int, int, Shown]:
        cost, shown = paths[start]
        ending = words[start : start + 2 * len(lines[-1])]
        unexplained = max(0, len(words) - start - len(lines[-1]))
        return cost + Levenshtein.distance(ending, lines[-1]) + 2 * unexplained, -len(shown), shown

    return (*min(map(total, paths))[2], len(lines))


def _is_certain(
    codec: Codec, lexer: Lexer, steps: Sequence[Step], words: Words, lines: list[Words], shown: Shown
) -> bool:
    expected = [word for step in shown for word in lines[step - 1]]
    if words == expected:
        return True
    blank = [replace(step, before="", after="", working="") for step in steps]
    frames = [tuple(line) for line in _lines(codec, lexer, blank)[0][:-1]]
    counts, start = Counter(frames), 0
    for step in shown[:-1]:
        line = lines[step - 1]
        if words[start : start + len(line)] != line and counts[frames[step - 1]] > 1:
            return False
        start += len(line)

    def wording(some: Words) -> Words:
        return [word for word in some if lexer.class_of(word) not in (ATOM, RETRACTION)]

    return wording(words) == wording(expected)
