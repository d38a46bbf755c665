"""Finding the problem behind each prediction, where its prompt or label is not just what a record has."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.rulebook import Recognised, Rulebook

_MOST_RULES = 64


def recognise_rows(rulebook: Rulebook, prompts: pa.Array, labels: pa.Array) -> list[Recognised]:
    """A record's input is its whole prompt, or else the last lines, after rules or examples."""
    recognised = rulebook.recognise(prompts, labels)
    if sum(len(found.places) for found in recognised) == len(prompts):
        return recognised
    has_lines = columns.mask(pc.match_substring(prompts, "\n"))
    places = np.flatnonzero(_are_left(len(prompts), recognised))
    more = list(_with_bare_labels(rulebook, columns.take(prompts, places), columns.take(labels, places)))
    recognised += [replace(found, places=places[found.places]) for found in more]
    for count in sorted({count for codec in rulebook.codecs for count in _line_counts(codec)}):
        if not len(places := np.flatnonzero(_are_left(len(prompts), recognised) & has_lines)):
            break
        texts = columns.take(prompts, places).to_pylist()
        endings = columns.strings("\n".join(text.strip().rsplit("\n", count)[-count:]) for text in texts)
        more = rulebook.recognise(endings, columns.take(labels, places))
        recognised += [replace(found, places=places[found.places]) for found in more]
    return recognised


def _are_left(count: int, recognised: list[Recognised]) -> Mask:
    is_left = np.ones(count, bool)
    for found in recognised:
        is_left[found.places] = False
    return is_left


def _with_bare_labels(rulebook: Rulebook, prompts: pa.Array, labels: pa.Array) -> Iterator[Recognised]:
    """Rows whose label is only the true answer. In the published notation, such a label means another template."""
    others = Rulebook(codec for codec in rulebook.codecs if not codec.spelling.is_published)
    for found in others.recognise(prompts):
        if (fits := same_tokens(found.answers(), columns.take(labels, found.places))).any():
            yield found.pick(np.flatnonzero(fits))


def _line_counts(codec: Codec) -> range:
    """How many lines an input may have. Its rules have one for each transformation that it uses."""
    fewest = 1 + codec.spelling.input.strip().count("\n")
    rules = len(codec.rules.transformations) * codec.spelling.input.count("{rules}")
    return range(fewest, fewest + min(rules, _MOST_RULES) + 1)
