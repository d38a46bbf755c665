"""Trying a few records of a dataset, so that its faults show before any work, and its size is known."""

from collections.abc import Sequence

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import truthful
from alchemy_core.records.chains.purity import check_answers, check_edit
from alchemy_core.records.datasets.groups import groups_at
from alchemy_core.records.sampling.sampler import Sampler, Stratum
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import MAX_LINE
from alchemy_core.utils.arrays import keyed, render, rows
from alchemy_core.utils.wording import byte_size

_RECORDS = 16
_ATOMS = 2**14
_STRATA = 12


def spread(size: int, count: int) -> list[int]:
    """Up to `count` numbers from all over `range(size)`."""
    count = min(size, count)
    step = size // max(count, 1)
    return [number * step + (step * keyed.key(number) >> 64) for number in range(count)]


def record_bytes(sampler: Sampler, codecs: Sequence[Codec]) -> list[int]:
    """The mean size of a line in each stratum, given the codec of each component.

    Of many strata some are tried, and the others lie between them.
    """
    sizes = np.zeros(len(sampler.strata))
    work = np.array([max(stratum.chains.depths) * stratum.space.length for stratum in sampler.strata])
    components = np.array([stratum.component for stratum in sampler.strata])
    for component, picked in rows.groups(components):
        numbers = np.arange(len(sizes))[picked]
        numbers = numbers[work[numbers].argsort(kind="stable")]
        tried = numbers[np.linspace(0, len(numbers) - 1, min(_STRATA, len(numbers))).round().astype(int)]
        # The largest is likeliest to fail.
        found = [_probe(sampler, codecs[component], number) for number in tried[::-1].tolist()][::-1]
        sizes[numbers] = np.interp(work[numbers], work[tried], found)
        sizes[tried] = found
    return list(map(int, sizes))


def _too_long(engine: Engine, size: int) -> Exception:
    message = f"a record has {byte_size(size)} or more, but a line may have {byte_size(MAX_LINE)}; "
    return engine.error(("template",), message + "lower the depth or the length, or show less, as `bare` does")


def _probe(sampler: Sampler, codec: Codec, number: int) -> int:
    stratum = sampler.strata[number]
    _refuse_long_layout(codec, stratum)
    count = min(stratum.count, max(2, min(_RECORDS, _ATOMS // max(stratum.chains.depths) // stratum.space.length)))
    places = np.array(spread(stratum.count, count), sampler.dtype) + sampler.starts[number]
    groups = list(groups_at(sampler, codec, places, places))
    first = groups[0].trace
    last = groups[-1].trace
    check_answers(codec.engine, first, [0])
    check_answers(codec.engine, last, [len(last) - 1] * 3)  # a state may come round again after an even number of calls
    if codec.rules.edits:
        check_edit(codec.engine, codec.rules.edits, last, codec.shown(last.depth))
    widths = np.concatenate([render.json_lines(group.fields, len(group.trace)).widths for group in groups])
    if widths.max() > MAX_LINE:
        raise _too_long(codec.engine, int(widths.max()))
    for group in groups:
        if group.trace.depth <= 256:  # real text costs the square of the depth, and shows nothing more there
            codec.check_template(truthful(group.trace))
    return int(widths.sum()) // count


def _refuse_long_layout(codec: Codec, stratum: Stratum) -> None:
    """The transformations still to come grow with the square of the depth, so count them before writing any."""
    depth = max(stratum.chains.depths)
    names = sum(depth - slot.place for slot in codec.layout(depth).slots if slot.kind == "remaining")
    if (least := 2 * names * (1 + min(map(len, codec.speller.tokens)))) > MAX_LINE:
        raise _too_long(codec.engine, least)
