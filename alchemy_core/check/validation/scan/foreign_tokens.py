"""Faults for tokens that do not belong in their field."""

from collections.abc import Sequence

import numpy as np

from alchemy_core.check.validation.contents import atoms_of
from alchemy_core.check.validation.scan.block_result import BlockResult
from alchemy_core.check.validation.scan.joined_fields import INSTRUCTIONS
from alchemy_core.check.validation.scan.texts import has_foreign_tokens
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import Codec
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers

_EXPECTED_TOKENS = "only tokens that belong there"
_MOST_LISTED = 10


def blame_unknown_names(result: BlockResult, codec: Codec, among: Mask) -> None:
    """Blame those of these rows that have an atom or a transformation which the rules do not know."""
    table = result.block.table
    atoms = codec.rules.alphabet
    has_unknown_atom = among & has_foreign_tokens(table["element"], atoms)
    result.blame("unknown atom", "element", np.flatnonzero(has_unknown_atom), _one_or_more_of(atoms))

    expected = _one_or_more_of(codec.published.tokens)
    if _has_more_than_names(codec):
        expected += ", with the arguments and definitions of the spec"
    has_unknown_name = among & has_foreign_tokens(table["transformation"], _chain_tokens(codec))
    result.blame("unknown transformation", "transformation", np.flatnonzero(has_unknown_name), expected)


def blame_foreign_answers(result: BlockResult, codecs: Sequence[Codec], places: Numbers) -> None:
    """Blame those of these rows whose answer is not made of atoms."""
    answers = columns.take(result.block.table["answer"], places)
    is_foreign = has_foreign_tokens(answers, atoms_of(codecs))
    result.blame("foreign token", "answer", places[is_foreign], _EXPECTED_TOKENS)


def blame_foreign_prompts(result: BlockResult, codecs: Sequence[Codec]) -> None:
    """Blame the rows whose prompts have a token that neither the rules nor noise can have put there."""
    chain_tokens: list[str] = []
    for codec in codecs:
        chain_tokens += _chain_tokens(codec)

    allowed_by_field = {"element": atoms_of(codecs), "transformation": chain_tokens, "instruction": INSTRUCTIONS}
    for name, allowed in allowed_by_field.items():
        is_foreign = has_foreign_tokens(result.block.table[name], [*allowed, UNKNOWN], may_be_empty=True)
        result.blame("foreign token", name, np.flatnonzero(is_foreign), _EXPECTED_TOKENS)


def _has_more_than_names(codec: Codec) -> bool:
    return bool(codec.rules.arguments or codec.rules.definitions)


def _chain_tokens(codec: Codec) -> Sequence[str]:
    """The tokens that may stand in the field `transformation`."""
    if _has_more_than_names(codec):
        return codec.published.words.tokens
    return codec.published.tokens


def _one_or_more_of(tokens: Sequence[str]) -> str:
    if len(tokens) > _MOST_LISTED:
        tokens = [*tokens[:3], "...", tokens[-1]]
    return f"one or more of {' '.join(tokens)}"
