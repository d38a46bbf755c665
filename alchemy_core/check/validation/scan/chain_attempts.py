"""The records of chains, written again from their elements and chains."""

import pyarrow as pa

from alchemy_core.check.validation.scan.block_result import BlockResult, ParsedProblems
from alchemy_core.check.validation.scan.edited_traces import count_seeming_edits, is_explained_by_edit
from alchemy_core.records import Codec, Trace
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


class ChainAttempt:
    """An `Attempt` at chains of one depth, as one codec would write them."""

    def __init__(self, codec: Codec, places: Numbers, trace: Trace) -> None:
        self._codec = codec
        self._trace = trace
        self.places = places
        self.written = codec.true_table(trace)
        self.has_edits = codec.rules.edits is not None

    def may_be_edited(self, positions: Numbers, found: pa.Table) -> Mask:
        return is_explained_by_edit(self._codec, self._trace.pick(positions), found)

    def observe(self, result: BlockResult, closest: Numbers, wrong: Numbers) -> None:
        problems = self._trace.problems.pick(closest)
        result.parsed.append(ParsedProblems(self.places[closest], self._codec.engine, problems))
        if len(wrong):
            found = columns.take(result.block.table, self.places[wrong])
            result.observations.seeming_edits += count_seeming_edits(self._codec, self._trace.pick(wrong), found)
