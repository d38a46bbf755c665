"""Checking records by their rules alone: each is written again from its own element and chain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.engine.narration import truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.files.shapes import RowBlock
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.reading.fields import joined_output
from alchemy_core.notations.reading.prompts import solve_fields
from alchemy_core.notations.reading.rulebook import Rulebook
from alchemy_core.spec.schema import FIELDS
from alchemy_core.validation.edits import EDITED, may_be_edited, seeming_edits
from alchemy_core.validation.noisy import blame_foreign_answers, chain_words, is_foreign, looks_noisy
from alchemy_core.validation.tasks import check_tasks
from alchemy_core.validation.verdicts import Verdicts, equal

_UNREAD = -1
_EDITED = len(FIELDS)
_RIGHT = len(FIELDS) + 1
_UNDETERMINED = "examples that leave the function open"


@dataclass(frozen=True)
class _Attempt:
    """Rows of one depth, as one set of rules would write them."""

    codec: Codec
    places: Numbers
    trace: Trace
    written: pa.Table


def recompute(rulebook: Rulebook, block: RowBlock) -> Verdicts:
    """A record is right if any of these rules write it. Otherwise it is held to those that come nearest."""
    verdicts, count, codecs = Verdicts(block), len(block.table), rulebook.codecs
    right_fields = np.full(count, _UNREAD)
    nearest = np.full(count, _UNREAD)  # the number of each row's best attempt
    is_undetermined = np.zeros(count, bool)
    attempts: list[_Attempt] = []
    for codec in codecs:
        is_open = right_fields < _RIGHT
        if not is_open.any():
            break
        solved, open_places = solve_fields(codec, columns.take(block.table, is_open)), np.flatnonzero(is_open)
        for places in solved.undetermined:
            is_undetermined[open_places[places]] = True
            _check_undetermined(verdicts, codec, open_places[places], codecs)
        for places, trace in solved.traces:
            attempt = _Attempt(codec, open_places[places], trace, codec.table(truthful(trace)))
            scores = _right_fields(block, attempt)
            is_better = scores > right_fields[attempt.places]
            right_fields[attempt.places[is_better]] = scores[is_better]
            nearest[attempt.places[is_better]] = len(attempts)
            attempts.append(attempt)

    for number, attempt in enumerate(attempts):
        is_nearest = nearest[attempt.places] == number
        if is_nearest.any():
            problems = attempt.trace.problems.pick(np.flatnonzero(is_nearest))
            verdicts.asked.append((attempt.places[is_nearest], attempt.codec.engine, problems))
        is_wrong = is_nearest & (right_fields[attempt.places] < _EDITED) & ~is_undetermined[attempt.places]
        if is_wrong.any():
            _blame_wrong(verdicts, attempt, np.flatnonzero(is_wrong))
    verdicts.leave_open(EDITED, np.flatnonzero(right_fields == _EDITED))
    verdicts.leave_open(_UNDETERMINED, np.flatnonzero(is_undetermined & (right_fields < _RIGHT)))
    is_unread = (nearest == _UNREAD) & ~is_undetermined
    is_unread &= ~check_tasks(rulebook.tasks, verdicts, is_unread)
    if not codecs:
        names = " ".join(sorted({f"[{engine.task.name}]" for engine in rulebook.tasks.engines}))
        verdicts.blame("unknown transformation", "transformation", np.flatnonzero(is_unread), f"one of {names}")
    elif is_unread.any():
        _blame_unread(verdicts, codecs[0], is_unread)
    verdicts.signs.looks_noisy = bool(verdicts.findings.counts) and looks_noisy(block.table)
    return verdicts


def _right_fields(block: RowBlock, attempt: _Attempt) -> Numbers:
    """How many fields of each row are as written: `_RIGHT` for all, and `_EDITED` if an edit may explain the rest."""
    table = block.table
    given = table if len(attempt.places) == len(table) else columns.take(table, attempt.places)
    scores: Numbers = np.sum([equal(given[name], attempt.written[name]) for name in FIELDS], axis=0)
    scores[scores == len(FIELDS)] = _RIGHT
    if attempt.codec.rules.edits and len(differing := np.flatnonzero(scores < _RIGHT)):
        edited = differing[may_be_edited(attempt.codec, attempt.trace.pick(differing), columns.take(given, differing))]
        scores[edited] = _EDITED
    return scores


def _blame_wrong(verdicts: Verdicts, attempt: _Attempt, picked: Numbers) -> None:
    places = attempt.places[picked]
    written = columns.take(attempt.written, picked)
    if attempt.codec.rules.edits:  # the reasoning may differ, so blame it last
        verdicts.compare(places, written.select(["element", "transformation", "answer"]))
    verdicts.compare(places, written)
    given = columns.take(verdicts.block.table, places)
    verdicts.signs.seeming_edits += seeming_edits(attempt.codec, attempt.trace.pick(picked), given)


def _check_undetermined(verdicts: Verdicts, codec: Codec, places: Numbers, codecs: Sequence[Codec]) -> None:
    """Where a prompt's examples do not settle its function, only the form of its output can be checked."""
    blame_foreign_answers(verdicts, codecs, places)
    if all(other.spelling == codec.spelling for other in codecs):
        output = joined_output(codec, columns.take(verdicts.block.table, places))
        verdicts.compare(places, pa.table({"output": output}))


def _blame_unread(verdicts: Verdicts, codec: Codec, is_unread: Mask) -> None:
    names = codec.published.tokens
    has_more_than_names = codec.rules.arguments or codec.rules.definitions
    for name, kind, allowed, shown in (
        ("element", "unknown atom", codec.rules.alphabet, codec.rules.alphabet),
        ("transformation", "unknown transformation", chain_words(codec), names),
    ):
        expected = " ".join(shown) if len(shown) <= 10 else f"{' '.join(shown[:3])} ... {shown[-1]}"
        if name == "transformation" and has_more_than_names:
            expected += ", with the arguments and definitions of the spec"
        places = np.flatnonzero(is_unread & is_foreign(verdicts.block.table[name], allowed))
        verdicts.blame(kind, name, places, f"one or more of {expected}")
    refused = "an element that the chain accepts, within the limits on length and depth"
    verdicts.blame("cannot be computed", "element", np.flatnonzero(is_unread), refused)
