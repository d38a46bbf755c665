"""The three kinds of tokenizer that we make: by symbols, by characters and by byte pairs.

`transformers` reads their files, but they do not need it.
"""

import json
import string
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.files import Records, sample_table
from alchemy_core.lab.models.tokenizer import Texts, Tokenizer, as_column
from alchemy_core.plugin import UNKNOWN
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import PAD, Rows
from alchemy_core.utils.arrays.tokens import tokenize

END = "<|end of text|>"
"""The text of the end token. Its spaces keep it apart from every atom."""

_SAMPLED_RECORDS = 20_000
_BPE_VOCABULARY = 1024
_ASCII = string.digits + string.ascii_letters + string.punctuation + " \t\n"
_TOKENIZER_CONFIG = {
    "backend": "tokenizers",
    "clean_up_tokenization_spaces": False,
    "eos_token": END,
    "model_input_names": ["input_ids", "attention_mask"],
    "pad_token": END,
    "tokenizer_class": "PreTrainedTokenizerFast",  # by this name, `transformers` 4 and 5 take tokenizer.json as it is
    "unk_token": UNKNOWN,
}


class _BuiltinTokenizer(Tokenizer):
    """What our tokenizers share. Each wraps one of the `tokenizers` library.

    Arrays do as much of the work as they can, since that library takes longer for a text than the tuned model does.
    """

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped
        self.size = wrapped.get_vocab_size()
        self.end = wrapped.token_to_id(END)
        self.unknown = wrapped.token_to_id(UNKNOWN)
        self.tokens: list[str] = [wrapped.id_to_token(number) for number in range(self.size)]

    def save(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_bytes(self.wrapped.to_str(pretty=True).encode())

        config = dict(_TOKENIZER_CONFIG)
        if getattr(self.wrapped.pre_tokenizer, "add_prefix_space", False):
            config["add_prefix_space"] = True  # or `transformers` 4 would switch it off
        (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n")

    def _encode_words(self, column: pa.Array) -> Rows:
        """Encode each distinct word only once, which is right because no token of ours spans a space."""
        words = tokenize(column)
        spellings = [self.wrapped.encode(word).ids for word in words.words]
        for word, spelling in zip(words.words, spellings, strict=True):
            if spelling.count(self.unknown) > word.count(UNKNOWN):
                raise self.no_token(word)

        numbers, offsets = words.respelled(spellings)
        return rows.from_flat(numbers, np.diff(offsets))

    def _join(self, tokens: Rows, separator: str) -> list[str]:
        spellings = np.array(self.tokens, object).take(tokens).tolist()
        lengths = rows.lengths(tokens).tolist()
        return [separator.join(row[:length]) for row, length in zip(spellings, lengths, strict=True)]


class _SymbolTokenizer(_BuiltinTokenizer):
    """A token for each word."""

    has_whole_words = True

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        return self._encode_words(as_column(texts))

    def decode(self, tokens: Rows) -> list[str]:
        return self._join(tokens, " ")

    def with_symbols(self, symbols: Sequence[str]) -> Tokenizer:
        return symbol_tokenizer([*self.tokens, *symbols])


class _CharacterTokenizer(_BuiltinTokenizer):
    """A token for each character."""

    _UNKNOWN_AS_ONE = "\U0010ffff"
    """It is no character, so it can stand for the one token that is longer than a character."""

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        column = pc.replace_substring(as_column(texts), UNKNOWN, self._UNKNOWN_AS_ONE)
        all_text = columns.text_bytes(column).tobytes().decode()
        code_points = np.frombuffer(all_text.encode("utf-32-le"), "<u4")

        numbers = self._numbers_up_to(int(code_points.max(initial=0))).take(code_points)
        if (numbers == PAD).any():
            raise self.no_token(chr(code_points[numbers.argmin()]))
        return rows.from_flat(numbers, columns.numbers(pc.utf8_length(column)))

    def _numbers_up_to(self, highest: int) -> Any:
        """A table of the token for each code point, with `PAD` for those that have none."""
        known = {ord(token): number for number, token in enumerate(self.tokens) if len(token) == 1}
        known[ord(self._UNKNOWN_AS_ONE)] = self.unknown

        table = np.full(highest + 1, PAD, np.int32)
        for code_point, number in known.items():
            if code_point <= highest:
                table[code_point] = number
        return table

    def decode(self, tokens: Rows) -> list[str]:
        return self._join(tokens, "")

    def with_symbols(self, symbols: Sequence[str]) -> Tokenizer:
        return character_tokenizer([*self.tokens, *"".join(symbols)])


class _BytePairTokenizer(_BuiltinTokenizer):
    """Tokens that byte-pair encoding has learned. It can spell any text."""

    def encode(self, texts: Texts, special: bool = True) -> Rows:
        column = as_column(texts)
        words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(column))
        has_only_single_spaces = pc.binary_join(words, columns.scalar(" ")).equals(column)
        if has_only_single_spaces:
            return self._encode_words(column)

        encodings = self.wrapped.encode_batch(column.to_pylist())
        return rows.from_lists([encoding.ids for encoding in encodings])

    def decode(self, tokens: Rows) -> list[str]:
        decoded: list[str] = self.wrapped.decode_batch(rows.to_lists(tokens), skip_special_tokens=False)
        return decoded


_BY_PRE_TOKENIZER: dict[str, Any] = {
    "WhitespaceSplit": _SymbolTokenizer,
    "Split": _CharacterTokenizer,
    "ByteLevel": _BytePairTokenizer,
}


def new_tokenizer(kind: str, symbols: Sequence[str], records: Records) -> Tokenizer:
    """Make a tokenizer by `symbols`, `characters` or `bpe`. The last two also learn from a sample of the records."""
    if kind == "symbols":
        return symbol_tokenizer(symbols)

    sample = sample_table(records, _SAMPLED_RECORDS, "bpe")
    pairs = zip(sample["input"].to_pylist(), sample["output"].to_pylist(), strict=True)
    lines = [f"{prompt} {output}" for prompt, output in pairs]
    if kind == "bpe":
        return _byte_pair_tokenizer(lines)

    # All of ASCII, so that a test may be worded otherwise than the training was.
    characters = set("".join([_ASCII, *symbols, *lines]))
    return character_tokenizer(sorted(characters))


def symbol_tokenizer(symbols: Iterable[str]) -> Tokenizer:
    """Make a tokenizer with a token for each of these symbols."""
    from tokenizers import pre_tokenizers

    wrapped = _lookup_table(symbols)
    wrapped.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return _SymbolTokenizer(wrapped)


def character_tokenizer(characters: Iterable[str]) -> Tokenizer:
    """Make a tokenizer with a token for each of these characters."""
    from tokenizers import Regex, decoders, pre_tokenizers

    wrapped = _lookup_table(characters)
    wrapped.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    wrapped.decoder = decoders.Fuse()
    return _CharacterTokenizer(wrapped)


def _lookup_table(tokens: Iterable[str]) -> Any:
    import tokenizers

    distinct = dict.fromkeys([END, UNKNOWN, *tokens])
    vocabulary = {token: number for number, token in enumerate(distinct)}
    wrapped = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token=UNKNOWN))
    wrapped.add_special_tokens([END, UNKNOWN])
    return wrapped


def _byte_pair_tokenizer(lines: Iterable[str]) -> Tokenizer:
    import tokenizers

    wrapped = tokenizers.Tokenizer(tokenizers.models.BPE())
    wrapped.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=True)
    wrapped.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=_BPE_VOCABULARY,
        special_tokens=[END, tokenizers.AddedToken(UNKNOWN, lstrip=True)],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    wrapped.train_from_iterator(lines, trainer)
    return _BytePairTokenizer(wrapped)


def read_our_tokenizer(folder: Path) -> Tokenizer | None:
    """Read a checkpoint's tokenizer, if it is of one of our kinds and nobody has added a chat template."""
    import tokenizers

    try:
        text = (folder / "tokenizer.json").read_text(encoding="utf-8")
        config = json.loads((folder / "tokenizer_config.json").read_bytes())
        has_chat_template = "chat_template" in config or any(folder.glob("chat_template.*"))
        if config["eos_token"] != END or has_chat_template:
            return None
        kind = _BY_PRE_TOKENIZER[json.loads(text)["pre_tokenizer"]["type"]]
        tokenizer: Tokenizer = kind(tokenizers.Tokenizer.from_str(text))
    except Exception:  # the library raises nothing narrower; `transformers` gets the next try, and words the fault
        return None
    return tokenizer
