"""The interface of a tokenizer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.wording import quote

Texts: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray


class Tokenizer(ABC):
    """Turns texts into rows of token numbers, padded with `PAD`, and back."""

    end: int
    """The token that ends an output."""
    size: int
    has_whole_words = False
    """Whether each word is one token, so that a part of a word cannot be spelled."""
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

    def symbols(self) -> list[str]:
        """The text of each token, in the order of their numbers."""
        return self.decode(np.arange(self.size)[:, None])

    def chat(self, messages: Sequence[Mapping[str, str]]) -> str:
        """The text of a conversation as the model expects it, up to where its reply begins."""
        raise AlchemyError("this model has no chat template; drop --chat")

    def with_symbols(self, symbols: Sequence[str]) -> "Tokenizer":
        """A tokenizer that can spell these symbols too, and in which every present token keeps its number."""
        return self

    def records(self, inputs: Texts, outputs: Texts) -> tuple[Rows, Numbers]:
        """The tokens of each input, a space, its output and the end; and how many of them are the input's."""
        inputs = as_column(inputs)
        joined = pc.binary_join_element_wise(inputs, as_column(outputs), columns.scalar(" "))
        encoded = self.encode(joined)

        tokens = np.pad(encoded, ((0, 0), (0, 1)), constant_values=PAD)
        tokens[np.arange(len(tokens)), rows.lengths(encoded)] = self.end
        return tokens, rows.lengths(self.encode(inputs))

    @staticmethod
    def no_token(symbol: str) -> DataError:
        """The error for a text with a symbol that the tokenizer cannot spell."""
        return DataError(f"the model has no token for {quote(symbol)}; train it from a spec that has this symbol")


def as_column(texts: Texts) -> pa.Array:
    """The texts as one Arrow array."""
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return columns.whole(texts).cast(pa.string())
    return columns.strings(texts)
