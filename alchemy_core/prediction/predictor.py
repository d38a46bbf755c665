"""The released predictor, until its callers have moved to `LocalModel`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers

from alchemy_core.arrays import columns, keyed, rows
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.files.read import numbered
from alchemy_core.models.stock import context_of, encode, too_long
from alchemy_core.prediction.prompts import Prompting
from alchemy_core.scoring.predictions import COLUMNS

_BATCH_ACTIVATIONS = 1 << 22


@dataclass
class Predictor:
    model: Any
    tokenizer: Any
    decoding: Mapping[str, Any]
    seed: int = 0
    prompting: Prompting = Prompting()  # noqa: RUF009  (it is frozen)

    def __post_init__(self) -> None:
        self.model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        own = self.model.generation_config.eos_token_id
        self._ends = {*(own if isinstance(own, list) else [own]), self.tokenizer.eos_token_id} - {None}
        # A model's own penalties and sampling defaults would change the results unseen.
        self.model.generation_config = transformers.GenerationConfig()

    @cached_property
    def _stops(self) -> set[int]:
        """Outside a chat, an output also ends with its line."""
        spelled = self.tokenizer.batch_decode([[number] for number in range(len(self.tokenizer))])
        return self._ends | {number for number, text in enumerate(spelled) if "\n" in text and not self.prompting.chat}

    def tables(self, records: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Rows in the original's format: prompt, predict and label."""
        for table, first in numbered(records):
            inputs, labels = (columns.whole(table[name]).cast(pa.string()) for name in ("input", "output"))
            predictions = self._predict(inputs.to_pylist(), labels.to_pylist(), first)
            yield pa.Table.from_arrays([inputs, columns.strings(predictions), labels], COLUMNS)

    def _predict(self, prompts: list[str], labels: list[str], first: int) -> list[str]:
        encoded = encode(self.tokenizer, prompts, special=not self.prompting.chat)
        lengths = rows.lengths(encoded)
        wanted = rows.lengths(encode(self.tokenizer, [f" {label}" for label in labels], special=False))
        context, needed = context_of(self.model), lengths + wanted + 1
        if needed.max() > context:
            raise too_long(prompts[needed.argmax()].rpartition("\n")[2], int(needed.max()), context)
        limits = np.minimum(self.decoding["max_new_tokens"] or 2 * wanted + 16, context - lengths)
        streams = keyed.hashed(keyed.key(self.seed, "decoding"), first + np.arange(len(prompts)))
        config = self.model.config.get_text_config()
        outputs: list[list[int]] = [[] for _ in prompts]
        for length, picked in rows.groups(lengths):
            places = np.arange(len(prompts))[picked]
            size = max(
                1, _BATCH_ACTIVATIONS // ((length + int(limits[places].max())) * config.hidden_size + config.vocab_size)
            )
            for batch in np.array_split(places, -(-len(places) // size)):
                # Noise may delete a whole prompt, and a model needs something to continue.
                shown = encoded[batch, :length] if length else np.full((len(batch), 1), min(self._ends))
                ids = torch.from_numpy(shown).to(self.model.device)
                for place, output in zip(batch, self._generate(ids, limits[batch], streams[batch]), strict=True):
                    outputs[place] = output
        texts = self.tokenizer.batch_decode(outputs, skip_special_tokens=False, clean_up_tokenization_spaces=False)
        return [(text if self.prompting.chat else text.partition("\n")[0]).strip() for text in texts]

    @torch.inference_mode()
    def _generate(self, ids: torch.Tensor, limits: rows.Numbers, streams: Hashes) -> Iterator[list[int]]:
        sampler = [_Sampler(self.decoding, streams)] if self.decoding["temperature"] else []
        generated = self.model.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=int(limits.max()),
            eos_token_id=sorted(self._stops),
            pad_token_id=min(self._stops),
            logits_processor=transformers.LogitsProcessorList(sampler),
        )
        # The output is cut from the prompt by position, so nothing that the tokenizer did to the prompt matters.
        for new, limit in zip(generated[:, ids.shape[1] :].tolist(), limits.tolist(), strict=True):
            end = next((i for i, token in enumerate(new) if token in self._stops), len(new))
            yield new[: min(limit, end + (end < len(new) and new[end] not in self._ends))]


class _Sampler:
    """Draws each token by a hash of its record and its position, and leaves greedy decoding that one choice."""

    def __init__(self, decoding: Mapping[str, Any], streams: Hashes) -> None:
        self._streams, self._temperature = streams, decoding["temperature"]
        self._filters: list[Any] = [transformers.TopKLogitsWarper(decoding["top_k"])] if decoding["top_k"] else []
        if decoding["top_p"] < 1:
            self._filters.append(transformers.TopPLogitsWarper(float(decoding["top_p"])))

    def __call__(self, ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        logits = (scores - scores.amax(dim=1, keepdim=True)).double() / self._temperature  # (batch, vocabulary)
        for own in self._filters:
            logits = own(ids, logits)
        cumulative = logits.softmax(dim=1).cumsum(dim=1)
        draws = (keyed.hashed(self._streams, np.array([ids.shape[1]])) >> np.uint64(11)) / 2**53
        thresholds = torch.from_numpy(draws).to(scores.device)[:, None] * cumulative[:, -1:]
        chosen = (cumulative <= thresholds).sum(dim=1, keepdim=True).clamp(max=scores.shape[1] - 1)
        return torch.full_like(scores, -torch.inf).scatter(1, chosen, 0.0)
