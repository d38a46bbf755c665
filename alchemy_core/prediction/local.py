"""Asking a model on this machine: texts in, texts out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import Numbers, Rows
from alchemy_core.models import Model, Sampling, continue_tokens, too_long
from alchemy_core.models.tokenizer import Messages


@dataclass(frozen=True)
class Completions:
    """The outputs of each record in turn, and whether each met the limit of tokens before its end."""

    texts: list[str]
    cut_off: list[bool]


@dataclass(frozen=True)
class LocalModel:
    """With `chat`, prompts go through the model's chat template."""

    model: Model
    sampling: Sampling = field(default_factory=Sampling)
    seed: int = 0
    chat: bool = False

    def complete(
        self,
        prompts: Sequence[str | Messages],
        labels: Sequence[str],
        indices: Numbers,
        *,
        begun: Sequence[str] | None = None,
        samples: int = 1,
        max_new_tokens: int | None = None,
    ) -> Completions:
        """`samples` outputs for each prompt, drawn by the record's index.

        Labels only tell how long an output may be, and whether it may have several lines. Where an output is
        `begun`, its text is what follows, so that the two joined are the whole output.
        """
        if not len(prompts):
            return Completions([], [])
        tokenizer = self.model.tokenizer
        shown = [prompt if isinstance(prompt, str) else tokenizer.chat(prompt) for prompt in prompts]
        prefixes = tokenizer.encode(shown, special=not self.chat)
        wanted = rows.lengths(tokenizer.encode([f" {label}" for label in labels], special=False))
        needed = rows.lengths(prefixes) + wanted + 1
        if needed.max() > self.model.context:
            raise too_long(shown[needed.argmax()].rstrip().rpartition("\n")[2], int(needed.max()), self.model.context)
        if begun is not None:
            joint = "" if self.chat else " "
            started = [text + joint + start if start else text for text, start in zip(shown, begun, strict=True)]
            prefixes = tokenizer.encode(started, special=not self.chat)

        # A model that was never taught to end an output would go on with another example.
        endless = not self.chat and bool(tokenizer.line_breaks)
        endings = [_ending(label) if endless else None for label in labels]
        stops = tokenizer.line_breaks if set(endings) == {"\n"} else ()
        prefixes = prefixes.repeat(samples, axis=0)
        limits = max_new_tokens or (2 * wanted + 16).repeat(samples)
        new = continue_tokens(self.model, prefixes, limits, self.sampling, self._streams(indices, samples), stops)

        texts = tokenizer.decode(new.written) if begun is None else self._following(prefixes, new.written)
        cut_off = new.cut_off.tolist()
        for place, text in enumerate(texts):
            record = place // samples
            if (ending := endings[record]) and ending in text:
                text, cut_off[place] = text.partition(ending)[0], False
            texts[place] = text.rstrip() if begun is not None and begun[record] else text.strip()
        return Completions(texts, cut_off)

    def _streams(self, indices: Numbers, samples: int) -> Hashes:
        """A record's first sample is the same however many are drawn."""
        purposes = [("decoding",), *(("decoding", sample) for sample in range(1, samples))]
        keys = np.array([keyed.key(self.seed, *purpose) for purpose in purposes], np.uint64)
        return keyed.hashed(keys, np.asarray(indices)[:, None]).ravel()

    def _following(self, prefixes: Rows, new: Rows) -> list[str]:
        """The text of new tokens with the space before them, which many tokenizers write only between two tokens."""
        tokenizer = self.model.tokenizer
        padded = np.column_stack([np.full(len(prefixes), tokenizer.end), prefixes])
        last = padded[np.arange(len(prefixes)), rows.lengths(prefixes)][:, None]
        pairs = zip(tokenizer.decode(last), tokenizer.decode(np.hstack([last, new])), strict=True)
        return [whole.removeprefix(before) for before, whole in pairs]


def _ending(label: str) -> str | None:
    """An output ends with its line, or with its paragraph if its label has several lines."""
    return next((ending for ending in ("\n", "\n\n") if ending not in label), None)
