"""Whether a test's answers are too short for edit distance and BLEU to say anything."""

from pathlib import Path

import pyarrow.compute as pc

from alchemy_core.evaluate import split_parts
from alchemy_core.files import RowSchema, read_tables


def has_one_word_answers(predictions: Path) -> bool:
    """Whether every label in a file of predictions has an answer of one word."""
    for table in read_tables(predictions, RowSchema(("label",))):
        answers = pc.utf8_trim_whitespace(split_parts(table["label"])["answer"])
        if pc.any(pc.match_substring_regex(answers, r"\s")).as_py():
            return False
    return True
