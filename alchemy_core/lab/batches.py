"""The batches of training. Each is a pure function of the seed and its step, so a run resumes exactly."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import Numbers
from alchemy_core.files.records import Records, texts
from alchemy_core.models.stock import encode, too_long

IGNORED = -100
_FETCHED = 8192


@dataclass(frozen=True)
class Batcher:
    records: Records
    tokenizer: Any
    context: int
    settings: Mapping[str, Any]

    @property
    def batch_size(self) -> int:
        return int(min(self.settings["batch_size"], self.records.size))

    @property
    def steps(self) -> int:
        if "epochs" in self.settings:
            return math.ceil(self.settings["epochs"] * self.records.size / self.batch_size)  # type: ignore[no-any-return]
        return int(self.settings["steps"])

    def training(self, steps: range, seed: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Each epoch is a fresh permutation of the records."""
        stride = max(1, _FETCHED // self.batch_size)
        for start in steps[::stride]:
            drawn = np.arange(start * self.batch_size, min(start + stride, steps.stop) * self.batch_size)
            epochs, places = np.divmod(drawn, self.records.size)
            yield from self.of(
                keyed.permuted(places, self.records.size, keyed.hashed(keyed.key(seed, "order"), epochs))
            )

    def of(self, indices: Numbers) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Inputs and their next-token targets, each `(records, tokens)`."""
        inputs, outputs = texts(self.records, indices)
        encoded = encode(self.tokenizer, [f"{a} {b}" for a, b in zip(inputs, outputs, strict=True)])
        end = self.tokenizer.eos_token_id
        counts = rows.lengths(encoded) + 1
        if counts.max() > self.context:
            raise too_long(inputs[counts.argmax()], int(counts.max()), self.context)
        tokens = np.pad(encoded, ((0, 0), (0, 1)), constant_values=rows.PAD)
        tokens[np.arange(len(tokens)), counts - 1] = end
        real = tokens != rows.PAD
        skipped = rows.lengths(encode(self.tokenizer, inputs))[:, None] if self.settings["loss"] == "output" else 0
        targets = np.where(real & (np.arange(tokens.shape[1]) >= skipped), tokens, IGNORED)
        for start in range(0, len(indices), self.batch_size):
            batch = slice(start, start + self.batch_size)
            width = counts[batch].max()
            ids, wanted = np.where(real[batch], tokens[batch], end)[:, :width], targets[batch, :width]
            if self.settings["padding"] == "group":
                ids, wanted = tokens[batch][real[batch]], targets[batch][real[batch]]
                fill = (0, -len(ids) % self.context)
                ids = np.pad(ids, fill, constant_values=end).reshape(-1, self.context)
                wanted = np.pad(wanted, fill, constant_values=IGNORED).reshape(-1, self.context)
            elif self.settings["padding"] == "context":
                fills = ((0, 0), (0, self.context - width))
                ids, wanted = (np.pad(ids, fills, constant_values=end), np.pad(wanted, fills, constant_values=IGNORED))
            # Padding is on the right and attention is causal, so no mask is needed.
            yield torch.from_numpy(ids[:, :-1].copy()), torch.from_numpy(wanted[:, 1:].copy())
