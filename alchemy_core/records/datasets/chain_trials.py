"""Trying a few records of a split's chains, so that their faults show before any work, and their size is known."""

from collections.abc import Sequence

import numpy as np

from alchemy_core.errors import SpecError
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.purity import check_edit_is_pure, check_primitives_are_pure
from alchemy_core.records.datasets.groups import RecordGroup, make_groups
from alchemy_core.records.sampling.sampler import Sampler
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import MAX_LINE
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.indices import spread
from alchemy_core.utils.wording import byte_size

_MOST_STRATA = 12
_MOST_RECORDS = 16
_MOST_ATOMS = 2**14
_DEEPEST_WITH_REAL_TEXT = 256
"""Real text costs the square of the depth, and shows nothing more past this one."""


def try_strata(sampler: Sampler, codecs: Sequence[Codec]) -> list[int]:
    """Try some records, and return the mean bytes of a line in each stratum. `codecs` has one for each component.

    Of many strata only some are tried, and the sizes of the others are interpolated.
    """
    atoms_in_trace = np.array([max(stratum.chains.depths) * stratum.space.length for stratum in sampler.strata])
    components = np.array([stratum.component for stratum in sampler.strata])

    sizes = np.zeros(len(sampler.strata))
    for component, picked in rows.groups(components):
        strata = np.arange(len(sizes))[picked]
        strata = strata[atoms_in_trace[strata].argsort(kind="stable")]
        evenly_spaced = np.linspace(0, len(strata) - 1, min(_MOST_STRATA, len(strata)))
        tried = strata[evenly_spaced.round().astype(int)]

        for number in reversed(tried.tolist()):  # the largest is likeliest to fail
            sizes[number] = _try_stratum(sampler, codecs[component], number)

        untried = [number for number in strata if number not in tried]
        sizes[untried] = np.interp(atoms_in_trace[untried], atoms_in_trace[tried], sizes[tried])
    return [int(size) for size in sizes]


def _try_stratum(sampler: Sampler, codec: Codec, number: int) -> int:
    """Make and check a few records of a stratum, and return the mean bytes of their lines."""
    stratum = sampler.strata[number]
    depth = max(stratum.chains.depths)
    _refuse_long_layout(codec, depth)

    affordable = _MOST_ATOMS // depth // stratum.space.length
    count = min(stratum.count, _MOST_RECORDS, max(2, affordable))
    places = np.array(spread(stratum.count, count), sampler.dtype) + sampler.starts[number]
    groups = list(make_groups(sampler, codec, places, places))
    _check_purity(codec, groups)

    line_bytes = np.concatenate([render.json_lines(group.fields, len(group.trace)).widths for group in groups])
    if line_bytes.max() > MAX_LINE:
        raise _too_long(codec.engine, int(line_bytes.max()))

    for group in groups:
        if group.trace.depth <= _DEEPEST_WITH_REAL_TEXT:
            codec.check_template(group.trace)
    return int(line_bytes.sum()) // count


def _check_purity(codec: Codec, groups: Sequence[RecordGroup]) -> None:
    first = groups[0].trace
    last = groups[-1].trace
    check_primitives_are_pure(codec.engine, first, [0])
    # A state may come round again after an even number of calls.
    check_primitives_are_pure(codec.engine, last, [len(last) - 1] * 3)
    if codec.rules.edits:
        check_edit_is_pure(codec.engine, codec.rules.edits, last, codec.shown(last.depth))


def _refuse_long_layout(codec: Codec, depth: int) -> None:
    """Count the transformations still to come before writing any, since they grow with the square of the depth."""
    tokens = sum(depth - slot.place for slot in codec.layout(depth).slots if slot.kind == "remaining")
    shortest_with_space = 1 + min(map(len, codec.speller.tokens))
    least_bytes = 2 * tokens * shortest_with_space  # in `output`, and again in `reasoning`
    if least_bytes > MAX_LINE:
        raise _too_long(codec.engine, least_bytes)


def _too_long(engine: Engine, size: int) -> SpecError:
    message = f"a record has {byte_size(size)} or more, but a line may have {byte_size(MAX_LINE)}"
    return engine.error(("template",), f"{message}; lower the depth or the length, or show less, as `bare` does")
