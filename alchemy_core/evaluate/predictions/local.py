"""Asking a model on this machine: texts in, texts out."""

import numpy as np

from alchemy_core.evaluate.models import Model, Sampling, continue_tokens, too_long
from alchemy_core.evaluate.predictions.asking import Questions, ending
from alchemy_core.evaluate.scores.inputs.replies import CUT_OFF, Reply
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.parallel import Progress


class LocalAsker:
    """An `Asker` for a model in this process. Prompts that are messages go through its chat template."""

    def __init__(self, model: Model, decoding: Decoding, seed: int = 0) -> None:
        self.model = model
        self._seed = seed
        self._limit = decoding.max_new_tokens
        self._sampling = Sampling(decoding.temperature, decoding.top_k, decoding.top_p)
        self.block = 4096 if model.parameters < 10**7 else 64  # so that progress shows

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        prompts = questions.prompts
        labels = questions.labels
        begun = questions.begun
        if not prompts:
            return []
        is_chat = not isinstance(prompts[0], str)
        tokenizer = self.model.tokenizer
        shown = [prompt if isinstance(prompt, str) else tokenizer.chat(prompt) for prompt in prompts]
        prefixes = tokenizer.encode(shown, special=not is_chat)
        wanted = rows.lengths(tokenizer.encode([f" {label}" for label in labels], special=False))
        needed = rows.lengths(prefixes) + wanted + 1
        if needed.max() > self.model.context:
            raise too_long(shown[needed.argmax()].rstrip().rpartition("\n")[2], int(needed.max()), self.model.context)
        if begun is not None:
            joint = "" if is_chat else " "
            started = [text + joint + start if start else text for text, start in zip(shown, begun, strict=True)]
            prefixes = tokenizer.encode(started, special=not is_chat)

        # A model that was never taught to end an output would go on with another example.
        endless = not is_chat and bool(tokenizer.line_breaks)
        endings = [ending(label) if endless else None for label in labels]
        stops = tokenizer.line_breaks if set(endings) == {"\n"} else ()
        prefixes = prefixes.repeat(samples, axis=0)
        limits = self._limit or (2 * wanted + 16).repeat(samples)
        streams = self._streams(questions.indices, samples)
        new = continue_tokens(self.model, prefixes, limits, self._sampling, streams, stops)

        texts = tokenizer.decode(new.written) if begun is None else self._following(prefixes, new.written)
        replies = []
        for place, (text, is_cut_off) in enumerate(zip(texts, new.cut_off.tolist(), strict=True)):
            record = place // samples
            if (end := endings[record]) and end in text:
                text = text.partition(end)[0]
                is_cut_off = False
            text = text.rstrip() if begun is not None and begun[record] else text.strip()
            replies.append(Reply(text, CUT_OFF if is_cut_off else "stop"))
        progress(len(replies), 0)
        return replies

    def _streams(self, indices: Numbers, samples: int) -> Hashes:
        """A record's first sample is the same however many are drawn."""
        purposes = [("decoding",), *(("decoding", sample) for sample in range(1, samples))]
        keys = np.array([keyed.key(self._seed, *purpose) for purpose in purposes], np.uint64)
        return keyed.hashed(keys, np.asarray(indices)[:, None]).ravel()

    def _following(self, prefixes: Rows, new: Rows) -> list[str]:
        """The text of new tokens with the space before them, which many tokenizers write only between two tokens."""
        tokenizer = self.model.tokenizer
        padded = np.column_stack([np.full(len(prefixes), tokenizer.end), prefixes])
        last = padded[np.arange(len(prefixes)), rows.lengths(prefixes)][:, None]
        pairs = zip(tokenizer.decode(last), tokenizer.decode(np.hstack([last, new])), strict=True)
        return [whole.removeprefix(before) for before, whole in pairs]
