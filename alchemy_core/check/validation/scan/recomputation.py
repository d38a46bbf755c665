"""The check of records by their rules alone: each is written again from its own element and chain, or its problem."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.scan.attempts import Closeness, ClosestAttempts
from alchemy_core.check.validation.scan.block_result import BlockResult
from alchemy_core.check.validation.scan.chain_attempts import ChainAttempt
from alchemy_core.check.validation.scan.foreign_tokens import blame_foreign_answers, blame_unknown_names
from alchemy_core.check.validation.scan.noisy_records import looks_noisy
from alchemy_core.check.validation.scan.task_attempts import names_a_task, task_attempts
from alchemy_core.files import RowBlock
from alchemy_core.records import Codec, Rulebook, solve_fields
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


def recompute(rulebook: Rulebook, block: RowBlock) -> BlockResult:
    """Check a block. A record is right if any of these rules write it, and is otherwise compared with the closest."""
    result = BlockResult(block)
    attempts = ClosestAttempts(block.table)
    is_undetermined = _attempt_chains(rulebook.codecs, attempts, result)
    is_task = names_a_task(rulebook.tasks, block.table, among=attempts.closeness == Closeness.NO_ATTEMPT)
    if is_task.any():
        for attempt in task_attempts(rulebook.tasks, block.table, np.flatnonzero(is_task)):
            attempts.add(attempt)

    attempts.blame(result, is_exempt=is_undetermined)
    is_edited = attempts.closeness == Closeness.EDITED  # only its index says which edits a record should have
    is_right = attempts.closeness == Closeness.RIGHT
    result.leave_unchecked("an edited trace", np.flatnonzero(is_edited))
    result.leave_unchecked("examples that leave the function open", np.flatnonzero(is_undetermined & ~is_right))

    is_unsolved = (attempts.closeness == Closeness.NO_ATTEMPT) & ~is_undetermined
    solvable = "a problem that the task's rules can solve or, if it has none, one of the spec's"
    result.blame("cannot be computed", "element", np.flatnonzero(is_unsolved & is_task), solvable)
    _blame_unsolved(result, rulebook, is_unsolved & ~is_task)

    if result.findings.counts:
        result.observations.looks_noisy = looks_noisy(block.table)
    return result


def _attempt_chains(codecs: Sequence[Codec], attempts: ClosestAttempts, result: BlockResult) -> Mask:
    """Try each codec on the rows that are not right yet. Return which rows have examples that fit several functions."""
    table = result.block.table
    is_undetermined = np.zeros(len(table), bool)
    for codec in codecs:
        is_left = attempts.closeness < Closeness.RIGHT
        if not is_left.any():
            break
        left = np.flatnonzero(is_left)
        solved = solve_fields(codec, columns.take(table, is_left))
        for picked in solved.undetermined:
            is_undetermined[left[picked]] = True
            _check_form_of_output(result, left[picked], codec, codecs)
        for picked, trace in solved.traces:
            attempts.add(ChainAttempt(codec, left[picked], trace))
    return is_undetermined


def _check_form_of_output(result: BlockResult, places: Numbers, codec: Codec, codecs: Sequence[Codec]) -> None:
    """Check all that can be checked of rows whose examples do not settle their function."""
    blame_foreign_answers(result, codecs, places)
    if all(other.spelling == codec.spelling for other in codecs):
        output = codec.joined_output(columns.take(result.block.table, places))
        result.compare(places, pa.table({"output": output}))


def _blame_unsolved(result: BlockResult, rulebook: Rulebook, is_unsolved: Mask) -> None:
    """Blame the rows that name none of the tasks, and that are no chain which can be computed."""
    if not is_unsolved.any():
        return
    places = np.flatnonzero(is_unsolved)
    if not rulebook.codecs:
        names = sorted({f"[{engine.task.name}]" for engine in rulebook.tasks.engines})
        result.blame("unknown transformation", "transformation", places, f"one of {' '.join(names)}")
        return

    blame_unknown_names(result, rulebook.codecs[0], is_unsolved)
    accepted = "an element that the chain accepts, within the limits on length and depth"
    result.blame("cannot be computed", "element", places, accepted)
