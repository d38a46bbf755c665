"""From indices to records: index -> problem -> trace -> narration -> fields."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.render import Fields
from alchemy_core.arrays.rows import Picked
from alchemy_core.data.sampler import Sampler
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.narration import Narration, edited, truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.noise import with_noise
from alchemy_core.spec.model import Rules, Spec, Split


class Group(NamedTuple):
    """Records of one shape."""

    places: Picked
    """Among the indices that were asked for."""
    codec: Codec
    trace: Trace
    narration: Narration
    fields: Fields


class Recorder:
    def __init__(self, spec: Spec, split: Split) -> None:
        self._split = split
        self.engine = Engine(spec, split)
        self.sampler = Sampler(self.engine)
        self.codecs: list[Codec] = []
        """One for each way in which the components narrate."""
        self._codec_of = np.array([self._codec_number(component.rules) for component in split.components])

    def codec_of(self, component: int) -> Codec:
        codec: Codec = self.codecs[self._codec_of[component]]
        return codec

    def groups(self, indices: NDArray[Any], places: NDArray[Any] | None = None) -> Iterator[Group]:
        """`places` are the records' places in the sampler, if they are known."""
        places = self.sampler.places(indices) if places is None else places
        numbers = self._codec_of[self.sampler.components(places)] if len(self.codecs) > 1 else np.zeros(1, np.int64)
        for number, alike in rows.groups(numbers):
            codec = self.codecs[number]
            for picked, trace in self.engine.traces(self.sampler.problems(places[alike])):
                at = rows.within(alike, picked)
                for told, narration in self._narrations(codec, trace, indices[at], places[at]):
                    asked = trace.pick(told)
                    for shaped, fields in codec.write(narration, asked.problems):
                        where = rows.within(rows.within(at, told), shaped)
                        if self._split.noise:
                            fields = with_noise(
                                fields, codec, self._split.noise, self._streams("noise", indices[where])
                            )
                        yield Group(where, codec, asked.pick(shaped), narration.pick(shaped), fields)

    def _narrations(
        self, codec: Codec, trace: Trace, indices: NDArray[Any], places: NDArray[Any]
    ) -> Iterator[tuple[Picked, Narration]]:
        if codec.rules.edits is None:
            yield rows.ALL, truthful(trace)
            return
        streams = self._streams("edits", indices)
        narration, swapped = edited(self.engine, codec.rules.edits, trace, codec.shown(trace.depth), streams)
        for is_swapped, picked in rows.groups(swapped.view(np.int8)):
            if not is_swapped:
                yield picked, narration.pick(picked)
                continue
            for same_depth, other in self.engine.traces(self.sampler.problems(self.sampler.others(places[picked]))):
                told = rows.within(picked, same_depth)
                yield told, replace(truthful(other), answer=rows.pick(trace.answer, told))

    def _streams(self, purpose: str, indices: NDArray[Any]) -> keyed.Hashes:
        return keyed.streams(keyed.key(self._split.seed, purpose, self._split.name), indices)

    def _codec_number(self, rules: Rules) -> int:
        known = [codec.rules for codec in self.codecs]
        if rules not in known:
            self.codecs.append(Codec(self.engine, rules))
        return [*known, rules].index(rules)
