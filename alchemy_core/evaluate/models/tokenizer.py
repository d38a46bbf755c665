"""Tokenizers: what all of them do, and the three kinds that we make. These need no `transformers`, which reads them."""

import json
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import Records, sample, texts
from alchemy_core.plugin import UNKNOWN
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.arrays.tokens import tokenize
from alchemy_core.utils.wording import quote
from alchemy_models.portable import TOKENIZER_CLASS

Texts: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray
Messages: TypeAlias = Sequence[Mapping[str, str]]

END = "<|end of text|>"  # its spaces keep it apart from every atom
_SAMPLED_RECORDS = 20_000
_BPE_VOCABULARY = 1024
_CONFIG = {
    "backend": "tokenizers",
    "clean_up_tokenization_spaces": False,
    "eos_token": END,
    "model_input_names": ["input_ids", "attention_mask"],
    "pad_token": END,
    "tokenizer_class": TOKENIZER_CLASS,
    "unk_token": UNKNOWN,
}


class Tokenizer(ABC):
    """Texts to rows of token numbers, padded with `PAD`, and back."""

    end: int
    size: int
    line_breaks: Sequence[int] = ()
    """The tokens that hold a line break, if a model with this tokenizer may not know how to end an output."""

    @abstractmethod
    def encode(self, texts: Texts, special: bool = True) -> Rows:
        """A row for each text. `special` adds what the model expects around a text, such as a first token."""

    @abstractmethod
    def decode(self, tokens: Rows) -> list[str]:
        """The text of each row."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the files that `AutoTokenizer` reads."""

    def chat(self, messages: Messages) -> str:
        """A conversation as the model expects it, up to where its reply begins."""
        raise AlchemyError("this model has no chat template; drop --chat")

    def with_symbols(self, symbols: Sequence[str]) -> "Tokenizer":
        """One that can spell these symbols too, and in which every present token keeps its number."""
        return self

    def records(self, inputs: Texts, outputs: Texts) -> tuple[Rows, Numbers]:
        """The tokens of each input, a space, its output and the end; and how many of them are the input's."""
        inputs = _column(inputs)
        encoded = self.encode(pc.binary_join_element_wise(inputs, _column(outputs), columns.scalar(" ")))
        tokens = np.pad(encoded, ((0, 0), (0, 1)), constant_values=PAD)
        tokens[np.arange(len(tokens)), rows.lengths(encoded)] = self.end
        return tokens, rows.lengths(self.encode(inputs))


class _Ours(Tokenizer):
    """Arrays do what they can, since the `tokenizers` library takes longer for a text than the tuned path does."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.size = backend.get_vocab_size()
        self.end = backend.token_to_id(END)
        self.unknown = backend.token_to_id(UNKNOWN)
        self.tokens: list[str] = [backend.id_to_token(number) for number in range(self.size)]

    def save(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_bytes(self.backend.to_str(pretty=True).encode())
        config = dict(_CONFIG)
        if getattr(self.backend.pre_tokenizer, "add_prefix_space", False):
            config["add_prefix_space"] = True  # or `transformers` 4 would switch it off
        (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n")

    def _encode_words(self, texts: pa.Array) -> Rows:
        """No token of ours spans a space, so each distinct word need be encoded only once."""
        tokens = tokenize(texts)
        spellings = [self.backend.encode(word).ids for word in tokens.words]
        for word, spelling in zip(tokens.words, spellings, strict=True):
            if spelling.count(self.unknown) > word.count(UNKNOWN):
                raise no_token(word)
        numbers, offsets = tokens.respelled(spellings)
        return rows.from_flat(numbers, np.diff(offsets))

    def _join(self, tokens: Rows, separator: str) -> list[str]:
        spellings = np.array(self.tokens, object).take(tokens).tolist()
        counts = rows.lengths(tokens).tolist()
        return [separator.join(row[:count]) for row, count in zip(spellings, counts, strict=True)]


class _Symbols(_Ours):
    def encode(self, texts: Texts, special: bool = True) -> Rows:
        return self._encode_words(_column(texts))

    def decode(self, tokens: Rows) -> list[str]:
        return self._join(tokens, " ")

    def with_symbols(self, symbols: Sequence[str]) -> Tokenizer:
        return symbol_tokenizer([*self.tokens, *symbols])


class _Characters(_Ours):
    _UNKNOWN = "\U0010ffff"  # no character, so it can stand for the one token that is longer than a character

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        column = pc.replace_substring(_column(texts), UNKNOWN, self._UNKNOWN)
        points = np.frombuffer(columns.text_bytes(column).tobytes().decode().encode("utf-32-le"), "<u4")
        known = {ord(token): number for number, token in enumerate(self.tokens) if len(token) == 1}
        known[ord(self._UNKNOWN)] = self.unknown
        table = np.full(int(points.max(initial=0)) + 1, PAD, np.int32)
        for point, number in known.items():
            table[point : point + 1] = number
        numbers = table.take(points)
        if (numbers == PAD).any():
            raise no_token(chr(points[numbers.argmin()]))
        return rows.from_flat(numbers, columns.numbers(pc.utf8_length(column)))

    def decode(self, tokens: Rows) -> list[str]:
        return self._join(tokens, "")

    def with_symbols(self, symbols: Sequence[str]) -> Tokenizer:
        return character_tokenizer([*self.tokens, *"".join(symbols)])


class _BytePairs(_Ours):
    @classmethod
    def trained_on(cls, lines: Iterable[str]) -> "_BytePairs":
        import tokenizers

        backend = tokenizers.Tokenizer(tokenizers.models.BPE())
        backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=True)
        backend.decoder = tokenizers.decoders.ByteLevel()
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=_BPE_VOCABULARY,
            special_tokens=[END, tokenizers.AddedToken(UNKNOWN, lstrip=True)],
            initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        backend.train_from_iterator(lines, trainer)
        return cls(backend)

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        column = _column(texts)
        words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(column))
        if pc.binary_join(words, columns.scalar(" ")).equals(column):  # single spaces are all that parts the words
            return self._encode_words(column)
        return rows.from_lists([encoding.ids for encoding in self.backend.encode_batch(column.to_pylist())])

    def decode(self, tokens: Rows) -> list[str]:
        decoded: list[str] = self.backend.decode_batch(rows.to_lists(tokens), skip_special_tokens=False)
        return decoded


def new_tokenizer(kind: str, symbols: Sequence[str], records: Records) -> Tokenizer:
    """A tokenizer by `symbols`, by `characters`, or by `bpe`. The last two also learn from a sample of the records."""
    if kind == "symbols":
        return symbol_tokenizer(symbols)
    lines = map(" ".join, zip(*texts(records, sample(records, _SAMPLED_RECORDS, "bpe")), strict=True))
    if kind == "bpe":
        return _BytePairs.trained_on(lines)
    # All of ASCII, so that a test may be worded otherwise than the training was.
    ascii_characters = string.digits + string.ascii_letters + string.punctuation + " \t\n"
    return character_tokenizer(sorted(set("".join([ascii_characters, *symbols, *lines]))))


def symbol_tokenizer(symbols: Iterable[str]) -> Tokenizer:
    from tokenizers import pre_tokenizers

    backend = _lookup_table(symbols)
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return _Symbols(backend)


def character_tokenizer(characters: Iterable[str]) -> Tokenizer:
    from tokenizers import Regex, decoders, pre_tokenizers

    backend = _lookup_table(characters)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    backend.decoder = decoders.Fuse()
    return _Characters(backend)


def read_our_tokenizer(folder: Path) -> Tokenizer | None:
    """The tokenizer in a checkpoint folder, if it is of one of our kinds and nobody has added a chat template."""
    import tokenizers

    try:
        text = (folder / "tokenizer.json").read_text(encoding="utf-8")
        config = json.loads((folder / "tokenizer_config.json").read_bytes())
        if config["eos_token"] != END or "chat_template" in config or any(folder.glob("chat_template.*")):
            return None
        kind = json.loads(text)["pre_tokenizer"]["type"]
        kinds: dict[str, Any] = {"WhitespaceSplit": _Symbols, "Split": _Characters, "ByteLevel": _BytePairs}
        ours: Tokenizer = kinds[kind](tokenizers.Tokenizer.from_str(text))
    except Exception:  # the library raises nothing narrower; `transformers` gets the next try, and words the fault
        return None
    return ours


def no_token(symbol: str) -> DataError:
    return DataError(f"the model has no token for {quote(symbol)}; train it from a spec that has this symbol")


def _lookup_table(tokens: Iterable[str]) -> Any:
    import tokenizers

    vocabulary = {token: number for number, token in enumerate(dict.fromkeys([END, UNKNOWN, *tokens]))}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token=UNKNOWN))
    backend.add_special_tokens([END, UNKNOWN])
    return backend


def _column(texts: Texts) -> pa.Array:
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return columns.whole(texts).cast(pa.string())
    return columns.strings(texts)
