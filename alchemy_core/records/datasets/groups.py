"""From indices to records: index -> problem -> trace -> narration -> fields."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.narration import Narration, edited, truthful
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.sampling.sampler import Sampler
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.noise import with_noise
from alchemy_core.spec import Split
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.render import Fields
from alchemy_core.utils.arrays.rows import Picked


class Group(NamedTuple):
    """Records of one shape."""

    places: Picked
    """Among the indices that were asked for."""
    codec: Codec
    trace: Trace
    narration: Narration
    fields: Fields


def groups_at(sampler: Sampler, codec: Codec, indices: NDArray[Any], places: NDArray[Any]) -> Iterator[Group]:
    """The records of these indices, which lie at these places in the sampler and share a codec."""
    split = codec.engine.split
    for picked, trace in codec.engine.traces(sampler.problems(places)):
        for told, narration in _narrations(sampler, codec, trace, indices[picked], places[picked]):
            asked = trace.pick(told)
            for shaped, fields in codec.write(narration, asked.problems):
                where = rows.within(rows.within(picked, told), shaped)
                if split.noise:
                    fields = with_noise(fields, codec, split.noise, _streams(split, "noise", indices[where]))
                yield Group(where, codec, asked.pick(shaped), narration.pick(shaped), fields)


def _narrations(
    sampler: Sampler, codec: Codec, trace: Trace, indices: NDArray[Any], places: NDArray[Any]
) -> Iterator[tuple[Picked, Narration]]:
    engine = codec.engine
    edits = codec.rules.edits
    if edits is None:
        yield rows.ALL, truthful(trace)
        return
    streams = _streams(engine.split, "edits", indices)
    narration, swapped = edited(engine, edits, trace, codec.shown(trace.depth), streams)
    for is_swapped, picked in rows.groups(swapped.view(np.int8)):
        if not is_swapped:
            yield picked, narration.pick(picked)
            continue
        for same_depth, other in engine.traces(sampler.problems(sampler.others(places[picked]))):
            told = rows.within(picked, same_depth)
            yield told, replace(truthful(other), answer=rows.pick(trace.answer, told))


def _streams(split: Split, purpose: str, indices: NDArray[Any]) -> keyed.Hashes:
    return keyed.streams(keyed.key(split.seed, purpose, split.name), indices)
