"""How some fields of a record are joined into others. This holds even where it has noise or edits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import Codec, Trace
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask

INSTRUCTIONS = (THINK, ANSWER)
"""What the field `instruction` may hold."""


def joined_input(records: pa.Table) -> pa.ChunkedArray:
    """The published prompts that three fields make. Noise may leave any of them empty."""
    fields = [records[name] for name in ("element", "transformation", "instruction")]
    joined = pc.binary_join_element_wise(*fields, columns.scalar(" "))
    return pc.replace_substring(pc.utf8_trim(joined, " "), "  ", " ")


def has_right_prompt(codec: Codec, trace: Trace, records: pa.Table) -> Mask:
    """Which records have the `input` and `instruction` of their problem.

    An edit may leave no reasoning, and the prompt then asks for none.
    """
    has_reasoning = ~columns.is_empty(records["reasoning"])
    is_right = np.zeros(len(records), bool)
    for instruction in INSTRUCTIONS:
        thinks = instruction == THINK
        prompts = columns.to_column(len(trace), [(rows.ALL, codec.prompt(trace.problems, thinks=thinks))])
        has_input = columns.mask(pc.equal(records["input"], prompts))
        has_instruction = columns.mask(pc.equal(records["instruction"], columns.scalar(instruction)))
        is_right |= (has_reasoning == thinks) & has_instruction & has_input
    return is_right


def tells_whole_records(codec: Codec) -> bool:
    """Whether each step is its element and the transformations still to come, which together read as a prompt."""
    rules = codec.rules
    if rules.edits or rules.definitions or not codec.spelling.is_published:
        return False
    for arguments in rules.arguments.values():
        if any(not argument.choices for argument in arguments):  # a second element
            return False

    parts = [part if isinstance(part, str) else f"{part.kind}{part.place}" for part in codec.layout(3).parts]
    return "".join(parts) == f"after1 remaining1 {codec.spelling.think} after2 remaining2"


def after_first_step(outputs: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Cut outputs whose steps tell whole records into the prompt and the output that each holds.

    output  N O [F2] [F1] <think> O N [F1] <answer> B A
    first   N O [F2] [F1] <think>
    rest                          O N [F1] <answer> B A
    """
    parts = pc.extract_regex(outputs, f"(?s)^(?P<first>(?:.*? (?:{THINK}|{ANSWER}))?) ?(?P<rest>.*)$")
    return parts.field("first"), parts.field("rest")
