"""Checking records by their rules alone: each is written again from its own element and chain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.attempts import Attempt
from alchemy_core.check.validation.edits import EDITED, may_be_edited, seeming_edits
from alchemy_core.check.validation.noisy import blame_foreign_answers, chain_words, is_foreign, looks_noisy
from alchemy_core.check.validation.tasks import names_a_task, task_attempts
from alchemy_core.check.validation.verdicts import Verdicts, equal
from alchemy_core.files import RowBlock
from alchemy_core.records import Codec, Rulebook, Trace, joined_output, solve_fields, truthful
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers

_UNREAD = -1
_EDITED = len(FIELDS)
_RIGHT = len(FIELDS) + 1
_UNDETERMINED = "examples that leave the function open"


@dataclass(frozen=True)
class _ChainAttempt:
    """Chains of one depth, as one codec would write them."""

    codec: Codec
    places: Numbers
    trace: Trace
    written: pa.Table

    @property
    def has_edits(self) -> bool:
        return self.codec.rules.edits is not None

    def may_be_edited(self, picked: Numbers, given: pa.Table) -> Mask:
        return may_be_edited(self.codec, self.trace.pick(picked), given)

    def report(self, verdicts: Verdicts, nearest: Numbers, wrong: Numbers) -> None:
        verdicts.asked.append((self.places[nearest], self.codec.engine, self.trace.problems.pick(nearest)))
        if len(wrong):
            given = columns.take(verdicts.block.table, self.places[wrong])
            verdicts.signs.seeming_edits += seeming_edits(self.codec, self.trace.pick(wrong), given)


class _Nearest:
    """For each row of a block, the attempt that has most of its fields right."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.right_fields = np.full(len(table), _UNREAD)
        """`_RIGHT` for all, and `_EDITED` if an edit may explain the rest."""
        self._chosen = np.full(len(table), _UNREAD)
        self._attempts: list[Attempt] = []

    def add(self, attempt: Attempt) -> None:
        places = attempt.places
        given = self._table if len(places) == len(self._table) else columns.take(self._table, places)
        scores: Numbers = np.sum([equal(given[name], attempt.written[name]) for name in FIELDS], axis=0)
        scores[scores == len(FIELDS)] = _RIGHT
        if attempt.has_edits and len(differing := np.flatnonzero(scores < _RIGHT)):
            scores[differing[attempt.may_be_edited(differing, columns.take(given, differing))]] = _EDITED
        is_better = scores > self.right_fields[places]
        self.right_fields[places[is_better]] = scores[is_better]
        self._chosen[places[is_better]] = len(self._attempts)
        self._attempts.append(attempt)

    def blame(self, verdicts: Verdicts, is_excused: Mask) -> None:
        for number, attempt in enumerate(self._attempts):
            is_nearest = self._chosen[attempt.places] == number
            is_wrong = is_nearest & (self.right_fields[attempt.places] < _EDITED) & ~is_excused[attempt.places]
            if is_wrong.any():
                places = attempt.places[is_wrong]
                written = columns.take(attempt.written, is_wrong)
                if attempt.has_edits:  # the reasoning may differ, so blame it last
                    verdicts.compare(places, written.select(["element", "transformation", "answer"]))
                verdicts.compare(places, written)
            if is_nearest.any():
                attempt.report(verdicts, np.flatnonzero(is_nearest), np.flatnonzero(is_wrong))


def recompute(rulebook: Rulebook, block: RowBlock) -> Verdicts:
    """A record is right if any of these rules write it. Otherwise it is held to those that come nearest."""
    verdicts = Verdicts(block)
    nearest = _Nearest(block.table)
    codecs = rulebook.codecs
    is_undetermined = np.zeros(len(block.table), bool)
    for codec in codecs:
        is_open = nearest.right_fields < _RIGHT
        if not is_open.any():
            break
        solved = solve_fields(codec, columns.take(block.table, is_open))
        open_places = np.flatnonzero(is_open)
        for places in solved.undetermined:
            is_undetermined[open_places[places]] = True
            _check_undetermined(verdicts, codec, open_places[places], codecs)
        for places, trace in solved.traces:
            nearest.add(_ChainAttempt(codec, open_places[places], trace, codec.table(truthful(trace))))
    is_of_task = names_a_task(rulebook.tasks, block.table, nearest.right_fields == _UNREAD)
    if is_of_task.any():
        for attempt in task_attempts(rulebook.tasks, block.table, np.flatnonzero(is_of_task)):
            nearest.add(attempt)

    nearest.blame(verdicts, is_undetermined)
    verdicts.leave_open(EDITED, np.flatnonzero(nearest.right_fields == _EDITED))
    verdicts.leave_open(_UNDETERMINED, np.flatnonzero(is_undetermined & (nearest.right_fields < _RIGHT)))
    is_unread = (nearest.right_fields == _UNREAD) & ~is_undetermined
    wanted = "a problem that the task's rules can solve or, if it has none, one of the spec's"
    verdicts.blame("cannot be computed", "element", np.flatnonzero(is_unread & is_of_task), wanted)
    is_unread &= ~is_of_task
    if not codecs:
        names = " ".join(sorted({f"[{engine.task.name}]" for engine in rulebook.tasks.engines}))
        verdicts.blame("unknown transformation", "transformation", np.flatnonzero(is_unread), f"one of {names}")
    elif is_unread.any():
        _blame_unread(verdicts, codecs[0], is_unread)
    verdicts.signs.looks_noisy = bool(verdicts.findings.counts) and looks_noisy(block.table)
    return verdicts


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
