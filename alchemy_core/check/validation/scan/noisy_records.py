"""The check of records whose prompts have noise, where no spec says what those prompts were before."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.validation.scan.block_result import BlockResult
from alchemy_core.check.validation.scan.clean_prompts import has_clean_prompt
from alchemy_core.check.validation.scan.foreign_tokens import blame_foreign_answers, blame_foreign_prompts
from alchemy_core.check.validation.scan.joined_fields import after_first_step, joined_input, tells_whole_records
from alchemy_core.check.validation.scan.texts import same_texts
from alchemy_core.files import RowBlock
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import Codec, Rulebook, solve_prompts
from alchemy_core.spec import MAX_LENGTH
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.tokens import tokenize


def check_noisy_records(rulebook: Rulebook, block: RowBlock) -> BlockResult:
    """Check the joins and the tokens, and recompute each record from a prompt that noise can have made into its own."""
    result = BlockResult(block)
    table = block.table
    all_places = np.arange(len(table))
    codecs = rulebook.codecs
    if rulebook.tasks.engines or not codecs:
        result.leave_unchecked("noise, among records of a task", all_places)
        return result

    joined = pa.table({"input": joined_input(table), "output": codecs[0].joined_output(table)})
    result.compare(all_places, joined)
    blame_foreign_answers(result, codecs, all_places)
    blame_foreign_prompts(result, codecs)

    unexplained = np.flatnonzero(~has_clean_prompt(codecs, table))
    if len(unexplained):
        _check_later_steps(result, codecs, unexplained)
        result.leave_unchecked("a wrong output, or noise that cannot be undone", unexplained)
    return result


def looks_noisy(table: pa.Table) -> bool:
    """Whether some prompts have <unk>, or several seem to have lost tokens. This is only for a hint."""
    if pc.any(pc.match_substring(table["input"], UNKNOWN)).as_py():
        return True
    has_lost_atoms = tokenize(table["element"]).counts < tokenize(table["answer"]).counts
    has_lost_chain = tokenize(table["transformation"]).counts == 0
    has_lost_instruction = tokenize(table["instruction"]).counts == 0
    has_lost_tokens = has_lost_atoms | has_lost_chain | has_lost_instruction
    return bool(has_lost_tokens.sum() > 1)


def _check_later_steps(result: BlockResult, codecs: Sequence[Codec], places: Numbers) -> None:
    """Blame the rows whose later steps do not follow from their first.

    This works for the published template, in which the first step is itself a prompt, and the rest is its output.
    """
    with_trace = [codec for codec in codecs if codec.rules.template.per_record or codec.layout(2).parts]
    if not with_trace or not all(map(tells_whole_records, with_trace)):
        return

    table = columns.take(result.block.table, places)
    first_step, rest = after_first_step(columns.whole(table["output"]))
    is_solved = np.zeros(len(table), bool)
    is_right = np.zeros(len(table), bool)
    for codec in with_trace:
        for picked, trace in solve_prompts(codec, first_step).traces:
            expected = codec.true_table(trace, ["output"])["output"]
            is_solved[picked] = True
            is_right[picked] |= same_texts(expected, columns.take(rest, picked))
    result.blame("wrong step", "output", places[is_solved & ~is_right], "steps that follow from the first")

    has_reasoning = ~columns.is_empty(table["reasoning"])
    is_short_enough = tokenize(first_step).counts <= MAX_LENGTH
    is_garbled = ~is_solved & has_reasoning & is_short_enough
    result.blame("wrong step", "reasoning", places[is_garbled], "an element and the steps still to come")
