"""Making the records of chains: index -> problem -> trace -> narration -> fields."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.chain_edits import edit_trace
from alchemy_core.records.chains.narration import Narration, truthful
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.sampling.sampler import Sampler
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.noise import with_noise
from alchemy_core.spec import Split
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.render import Fields
from alchemy_core.utils.arrays.rows import Numbers, Picked


class RecordGroup(NamedTuple):
    """Records of one shape, with all that they were made from."""

    places: Picked
    """Where they stand among the records that were asked for."""
    codec: Codec
    trace: Trace
    narration: Narration
    fields: Fields

    @classmethod
    def without_edits(cls, codec: Codec, places: Numbers, trace: Trace) -> Iterator["RecordGroup"]:
        """The groups of the records at these places, as they would be if they showed their true trace."""
        for picked, fields in codec.write_true(trace):
            of_one_shape = trace.pick(picked)
            yield cls(places[picked], codec, of_one_shape, truthful(of_one_shape), fields)


def make_groups(sampler: Sampler, codec: Codec, indices: NDArray[Any], places: NDArray[Any]) -> Iterator[RecordGroup]:
    """The records of these indices, which lie at these places in the sampler and share a codec."""
    split = codec.engine.split
    for of_depth, trace in codec.engine.traces(sampler.problems(places)):
        for of_narration, narration in _narrate(sampler, codec, trace, indices[of_depth], places[of_depth]):
            asked = trace.pick(of_narration)
            narrated = rows.within(of_depth, of_narration)

            for of_shape, clean_fields in codec.write(narration, asked.problems):
                picked = rows.within(narrated, of_shape)
                fields = clean_fields
                if split.noise:
                    fields = with_noise(clean_fields, codec, split.noise, _streams(split, "noise", indices[picked]))
                yield RecordGroup(picked, codec, asked.pick(of_shape), narration.pick(of_shape), fields)


def _narrate(
    sampler: Sampler, codec: Codec, trace: Trace, indices: NDArray[Any], places: NDArray[Any]
) -> Iterator[tuple[Picked, Narration]]:
    """What the records of a trace show. Those with another record's reasoning come apart, by that one's depth."""
    engine = codec.engine
    edits = codec.rules.edits
    if edits is None:
        yield rows.ALL, truthful(trace)
        return

    streams = _streams(engine.split, "edits", indices)
    narration, swapped = edit_trace(engine, edits, trace, codec.shown(trace.depth), streams)
    for is_swapped, picked in rows.groups(swapped.view(np.int8)):
        if not is_swapped:
            yield picked, narration.pick(picked)
            continue

        other_problems = sampler.problems(sampler.other_places(places[picked]))
        for of_depth, other_trace in engine.traces(other_problems):
            records = rows.within(picked, of_depth)
            yield records, replace(truthful(other_trace), answer=rows.pick(trace.answer, records))


def _streams(split: Split, purpose: str, indices: NDArray[Any]) -> Hashes:
    """A random stream for each record, for one purpose."""
    return keyed.streams(keyed.key(split.seed, purpose, split.name), indices)
