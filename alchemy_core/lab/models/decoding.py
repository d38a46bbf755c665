"""Decoding: how a model continues token prefixes, for predictions and for training alike."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alchemy_core.lab.models.device_errors import explaining_device_errors
from alchemy_core.lab.models.model import Floats, Model
from alchemy_core.lab.models.tokenizer import Tokenizer
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

LARGE_MODEL = 10**7
"""The number of parameters from which decoding takes long."""


def decoding_precision(training_precision: str, device: str, parameters: int) -> str:
    """A large model on a GPU decodes in the precision of training there. A small one would gain no time by that."""
    if device == "cpu" or parameters < LARGE_MODEL:
        return "fp32"
    return training_precision


@dataclass(frozen=True)
class Sampling:
    """How each token is picked. A temperature of 0 is greedy; `top_p` applies to what `top_k` leaves."""

    temperature: float = 0.0
    top_k: int | None = None
    top_p: float = 1.0

    def pick(self, logits: Floats, draws: Hashes) -> Numbers:
        """Pick a token for each row of logits `(rows, vocabulary)`, by that row's 64 random bits."""
        below_best = (logits - logits.max(axis=1, keepdims=True)).astype(np.float64)
        with np.errstate(over="ignore"):  # a temperature near 0 sends all but the likeliest to minus infinity
            odds = np.exp(below_best / self.temperature)
        if self.top_k or self.top_p < 1:
            odds[odds < self._lowest_kept(odds)] = 0

        cumulative = odds.cumsum(axis=1)
        uniform = (draws >> np.uint64(11)) / 2**53
        thresholds = uniform * cumulative[:, -1]
        picked: Numbers = (cumulative[:, :-1] <= thresholds[:, None]).sum(axis=1)
        return picked

    def _lowest_kept(self, odds: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each row, the odds of the least likely token that `top_k` and `top_p` keep."""
        descending = np.sort(odds, axis=1)[:, ::-1]
        likeliest = descending[:, : self.top_k]
        cumulative = likeliest.cumsum(axis=1)
        needs_more = cumulative[:, :-1] < self.top_p * cumulative[:, -1:]
        last = needs_more.sum(axis=1, keepdims=True)
        return np.take_along_axis(likeliest, last, axis=1)


@dataclass(frozen=True)
class Continuations:
    """The new tokens of each row, with the one that stopped it. A row that met its limit first is `cut_off`."""

    tokens: Rows
    cut_off: Mask
    ends: frozenset[int] = frozenset()

    @property
    def written(self) -> Rows:
        """The tokens without the end token."""
        is_end = np.isin(self.tokens, list(self.ends))
        return np.where(is_end, PAD, self.tokens)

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

    def draw(logits: Floats, row_numbers: Numbers, position: int) -> Numbers:
        assert streams is not None
        bits = keyed.hashed(streams[row_numbers], np.array([position]))
        return sampling.pick(logits, bits)

    prefixes = model.without_empty_rows(prefixes)
    context_left = model.context - rows.lengths(prefixes)
    limits = np.minimum(limits, context_left).clip(0)
    stop_tokens = np.array(sorted({*model.ends, *stops}))
    with explaining_device_errors(
        "decoding", "Lower decoding.max_new_tokens, or use shorter prompts or a smaller model"
    ):
        tokens = model.generate(prefixes, limits, stop_tokens, draw if sampling.temperature else None)

    is_within_limit = np.arange(tokens.shape[1]) < limits[:, None]
    is_stop = np.isin(tokens, stop_tokens) & is_within_limit
    has_no_earlier_stop = is_stop.cumsum(axis=1) == is_stop
    kept = rows.compact(tokens, is_within_limit & has_no_earlier_stop)
    is_cut_off = is_stop.sum(axis=1) == 0
    return Continuations(kept, is_cut_off, model.ends)
