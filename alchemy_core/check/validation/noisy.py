"""Checking records whose prompts have noise, where no spec says what they were before."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.check.validation.denoising import has_clean_prompt
from alchemy_core.check.validation.verdicts import Verdicts, equal
from alchemy_core.files import RowBlock
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import (
    INSTRUCTIONS,
    PROMPT_FIELDS,
    Codec,
    after_first_step,
    joined_input,
    joined_output,
    solve_prompts,
    tells_whole_records,
    truthful,
)
from alchemy_core.spec import MAX_LENGTH
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import tokenize

NOISY = "a wrong output, or noise that cannot be undone"
_BELONGING = "only tokens that belong there"


def check_noisy(codecs: Sequence[Codec], block: RowBlock) -> Verdicts:
    """Check the joins and the tokens, and recompute each record from a prompt that noise can have made into its own."""
    verdicts = Verdicts(block)
    table = block.table
    everywhere = np.arange(len(table))
    verdicts.compare(everywhere, pa.table({"input": joined_input(table), "output": joined_output(codecs[0], table)}))
    blame_foreign_answers(verdicts, codecs, everywhere)
    for name, allowed in (
        ("element", [atom for codec in codecs for atom in codec.rules.alphabet]),
        ("transformation", [word for codec in codecs for word in chain_words(codec)]),
        ("instruction", INSTRUCTIONS),
    ):
        places = np.flatnonzero(is_foreign(table[name], [*allowed, UNKNOWN], least=0))
        verdicts.blame("foreign token", name, places, _BELONGING)
    unexplained = np.flatnonzero(~has_clean_prompt(codecs, table))
    if len(unexplained):
        _check_later_steps(verdicts, codecs, unexplained)
        verdicts.leave_open(NOISY, unexplained)
    return verdicts


def blame_foreign_answers(verdicts: Verdicts, codecs: Sequence[Codec], places: Numbers) -> None:
    answers = columns.take(verdicts.block.table["answer"], places)
    atoms = [atom for codec in codecs for atom in codec.rules.alphabet]
    verdicts.blame("foreign token", "answer", places[is_foreign(answers, atoms)], _BELONGING)


def looks_noisy(table: pa.Table) -> bool:
    """Noise leaves <unk>, or drops tokens so that the element is shorter than the answer."""
    if pc.any(pc.match_substring(table["input"], UNKNOWN)).as_py():
        return True
    element, transformation, instruction, answer = (tokenize(table[name]).counts for name in (*PROMPT_FIELDS, "answer"))
    shrunk = (element < answer) | (transformation == 0) | (instruction == 0)
    return bool(shrunk.sum() > 1)


def chain_words(codec: Codec) -> Sequence[str]:
    return codec.published.words.tokens if codec.rules.arguments or codec.rules.definitions else codec.published.tokens


def is_foreign(texts: pa.ChunkedArray, allowed: Iterable[str], least: int = 1) -> Mask:
    """Which texts have another token, or too few."""
    tokens = tokenize(texts)
    return (tokens.tally(~tokens.flags(allowed)) > 0) | (tokens.counts < least)


def _check_later_steps(verdicts: Verdicts, codecs: Sequence[Codec], places: Numbers) -> None:
    """In the published trace, the first step and what follows it are a whole record."""
    table = columns.take(verdicts.block.table, places)
    is_read = np.zeros(len(table), bool)
    is_right = np.zeros(len(table), bool)
    reasoning = [codec for codec in codecs if codec.rules.template.per_record or codec.layout(2).parts]
    if not reasoning or not all(map(tells_whole_records, reasoning)):
        return
    first, rest = after_first_step(columns.whole(table["output"]))
    for codec in reasoning:
        for read, trace in solve_prompts(codec, first).traces:
            is_read[read] = True
            is_right[read] |= equal(codec.table(truthful(trace), ["output"])["output"], columns.take(rest, read))
    verdicts.blame("wrong step", "output", places[is_read & ~is_right], "steps that follow from the first")
    is_garbled = ~is_read & ~columns.is_empty(table["reasoning"]) & (tokenize(first).counts <= MAX_LENGTH)
    verdicts.blame("wrong step", "reasoning", places[is_garbled], "an element and the steps still to come")
