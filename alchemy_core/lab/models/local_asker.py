"""Asking a model in this process: texts in, texts out."""

from collections.abc import Sequence

import numpy as np

from alchemy_core.evaluate import CUT_OFF, Asker, Questions, Reply
from alchemy_core.lab.models.decoding import LARGE_MODEL, Continuations, Sampling, continue_tokens, decoding_precision
from alchemy_core.lab.models.model import Model, too_long
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.parallel import Progress


class LocalAsker(Asker):
    """Asks a `Model`. Prompts that are messages go through its chat template."""

    reply_columns = ("finish_reason",)
    can_continue = True

    def __init__(self, model: Model, decoding: Decoding, seed: int = 0) -> None:
        self.model = model.for_decoding(decoding)
        self.reads_whole_words = model.tokenizer.has_whole_words
        self._seed = seed
        self._max_new_tokens = decoding.max_new_tokens
        self._sampling = Sampling(decoding.temperature, decoding.top_k, decoding.top_p)

        device = model.compute.device
        self.block = replies_at_once(device, model.parameters)
        if device != "cpu":
            precision = decoding_precision(model.compute.precision, device, model.parameters)
            self.computed_with = {"device": device, "precision": precision}

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        if not questions.prompts:
            return []
        tokenizer = self.model.tokenizer
        label_lengths = rows.lengths(tokenizer.encode([f" {label}" for label in questions.labels], special=False))
        prefixes = self._prefixes(questions, label_lengths).repeat(samples, axis=0)
        limits = self._max_new_tokens or (2 * label_lengths + 16).repeat(samples)

        endings = self._endings(questions)
        stops = tokenizer.line_breaks if set(endings) == {"\n"} else ()
        streams = self._streams(questions.indices, samples)
        continuations = continue_tokens(self.model, prefixes, limits, self._sampling, streams, stops)

        if questions.begun is None:
            texts = tokenizer.decode(continuations.written)
        else:
            texts = self._decode_after(prefixes, continuations.written)
        replies = _replies(texts, continuations, endings, questions.begun, samples)
        progress(len(replies), 0)
        return replies

    def _prefixes(self, questions: Questions, label_lengths: Numbers) -> Rows:
        """The tokens that the model is to continue. A record whose label would not fit after them is refused."""
        tokenizer = self.model.tokenizer
        is_chat = questions.is_chat
        texts = [prompt if isinstance(prompt, str) else tokenizer.chat(prompt) for prompt in questions.prompts]
        prefixes = tokenizer.encode(texts, special=not is_chat)

        needed = rows.lengths(prefixes) + label_lengths + 1
        if needed.max() > self.model.context:
            last_line = texts[needed.argmax()].rstrip().rpartition("\n")[2]
            raise too_long(last_line, int(needed.max()), self.model.context)
        if questions.begun is None:
            return prefixes

        space = "" if is_chat else " "
        pairs = zip(texts, questions.begun, strict=True)
        started = [text + space + start if start else text for text, start in pairs]
        return tokenizer.encode(started, special=not is_chat)

    def _endings(self, questions: Questions) -> Sequence[str | None]:
        """The text at which to cut each output. A model that was never taught to end one would write on and on."""
        knows_how_to_end = questions.is_chat or not self.model.tokenizer.line_breaks
        if knows_how_to_end:
            return [None] * len(questions.prompts)
        return questions.endings()

    def _streams(self, indices: Numbers, samples: int) -> Hashes:
        """A random stream for each sample of each record. A record's first is the same however many are drawn."""
        keys = [keyed.key(self._seed, "decoding")]
        keys += [keyed.key(self._seed, "decoding", sample) for sample in range(1, samples)]
        return keyed.hashed(np.array(keys, np.uint64), np.asarray(indices)[:, None]).ravel()

    def _decode_after(self, prefixes: Rows, new: Rows) -> list[str]:
        """The text of new tokens with the space before them, which many tokenizers write only between two tokens."""
        tokenizer = self.model.tokenizer
        never_empty = np.column_stack([np.full(len(prefixes), tokenizer.end), prefixes])
        last_tokens = never_empty[np.arange(len(prefixes)), rows.lengths(prefixes)][:, None]

        starts = tokenizer.decode(last_tokens)
        wholes = tokenizer.decode(np.hstack([last_tokens, new]))
        return [whole.removeprefix(start) for start, whole in zip(starts, wholes, strict=True)]


def replies_at_once(device: str, parameters: int) -> int:
    """How many replies to ask for: few enough that progress shows, and on a GPU enough to fill its batches."""
    if parameters < LARGE_MODEL:
        return 4096
    return 64 if device == "cpu" else 2048


def _replies(
    texts: list[str],
    continuations: Continuations,
    endings: Sequence[str | None],
    begun: Sequence[str] | None,
    samples: int,
) -> list[Reply]:
    """Cut each text at its record's ending. One that goes on from a begun output keeps the space before it."""
    are_cut_off = continuations.cut_off.tolist()
    replies = []
    for row, whole in enumerate(texts):
        record = row // samples
        ending = endings[record]
        if ending and ending in whole:
            text = whole.partition(ending)[0]
            reason = "stop"
        else:
            text = whole
            reason = CUT_OFF if are_cut_off[row] else "stop"

        goes_on = begun is not None and begun[record]
        replies.append(Reply(text.rstrip() if goes_on else text.strip(), reason))
    return replies
