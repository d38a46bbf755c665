"""Continuing token prefixes: the one way in which a model writes, for predictions and for training alike."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from alchemy_core.evaluate.models.model import Floats, Model
from alchemy_core.evaluate.models.tokenizer import Tokenizer
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows


@dataclass(frozen=True)
class Sampling:
    """How each token is picked. A temperature of 0 is greedy; `top_p` applies to what `top_k` leaves."""

    temperature: float = 0.0
    top_k: int | None = None
    top_p: float = 1.0

    def pick(self, logits: Floats, draws: Hashes) -> Numbers:
        """A token for each row of logits `(rows, vocabulary)`, by that row's random bits."""
        with np.errstate(over="ignore"):  # a temperature near 0 sends all but the likeliest to minus infinity
            odds = np.exp((logits - logits.max(axis=1, keepdims=True)).astype(np.float64) / self.temperature)
        if self.top_k or self.top_p < 1:
            ranked = np.sort(odds, axis=1)[:, ::-1][:, : self.top_k]
            total = ranked.cumsum(axis=1)
            last = (total[:, :-1] < self.top_p * total[:, -1:]).sum(axis=1, keepdims=True)
            odds[odds < np.take_along_axis(ranked, last, axis=1)] = 0
        cumulative = odds.cumsum(axis=1)
        thresholds = (draws >> np.uint64(11)) / 2**53 * cumulative[:, -1]
        picked: Numbers = (cumulative[:, :-1] <= thresholds[:, None]).sum(axis=1)
        return picked


@dataclass(frozen=True)
class Continuations:
    """The new tokens of each row, with the one that stopped it. A row that met its limit first is `cut_off`."""

    tokens: Rows
    cut_off: Mask
    ends: frozenset[int] = frozenset()

    @property
    def written(self) -> Rows:
        """The tokens without the end token."""
        return np.where(np.isin(self.tokens, list(self.ends)), PAD, self.tokens)

    def texts(self, tokenizer: Tokenizer) -> list[str]:
        return [text.strip() for text in tokenizer.decode(self.written)]


def continue_tokens(
    model: Model,
    prefixes: Rows,
    limits: Numbers | int,
    sampling: Sampling = Sampling(),
    streams: Hashes | None = None,
    stops: Iterable[int] = (),
) -> Continuations:
    """Let the model write on after each prefix, until an end token, one of `stops`, the row's limit or the context's.

    A sampled token is drawn from its row's stream and its position, so no row depends on its neighbours.
    """
    if sampling.temperature and streams is None:
        raise ValueError("sampling needs a stream for each row")

    def draw(logits: Floats, places: Numbers, position: int) -> Numbers:
        assert streams is not None
        return sampling.pick(logits, keyed.hashed(streams[places], np.array([position])))

    prefixes = model.begun(prefixes)
    limits = np.minimum(limits, model.context - rows.lengths(prefixes)).clip(0)
    stopping = np.array(sorted({*model.ends, *stops}))
    tokens = model.generate(prefixes, limits, stopping, draw if sampling.temperature else None)

    allowed = np.arange(tokens.shape[1]) < limits[:, None]
    is_stop = np.isin(tokens, stopping) & allowed
    kept = allowed & (is_stop.cumsum(axis=1) == is_stop)  # no stop comes before these
    return Continuations(rows.compact(tokens, kept), is_stop.sum(axis=1) == 0, model.ends)
