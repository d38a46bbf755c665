"""Reading one large JSON array in flat memory. Other tools write predictions this way."""

import gzip
import io
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.readers.blocks import NumberedRow
from alchemy_core.utils.wording import plural

_PIECE_CHARACTERS = 1 << 20
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
_MORE_CHARACTERS = 4093  # a prime, so that a text of nothing but escapes is not cut at the same place each time

_ESCAPE = re.compile(
    r"""
    \\\\                            # an escaped backslash
    | \\ud[89ab]..\\ud[c-f]..       # both halves of a surrogate pair
    | (?P<half>\\ud[89a-f]..)       # one half alone
    """,
    re.IGNORECASE | re.VERBOSE,
)


def read_array(path: Path, file: gzip.GzipFile | io.BufferedReader) -> Iterator[NumberedRow]:
    """The items of the one array in an open file. `path` is for messages."""
    import json_stream

    text = io.TextIOWrapper(file, "utf-8-sig")
    pieces = (_ESCAPE.sub(_escape_half_pair, piece) for piece in _pieces(text))
    values = json_stream.load_many(pieces, tokenizer=_tokens_without_trailing_comma)

    count = 0
    try:
        for item in next(values):
            row = json_stream.to_standard_types(item)
            count += 1
            yield count, row
        for _ in values:
            raise DataError(f"{path}: more follows the JSON array; give one array, or one object on each line")
    except (ValueError, OSError, RecursionError) as error:
        raise DataError(f"{path}: not a whole JSON array in UTF-8, after {plural(count, 'item')}: {error}") from None


def _pieces(text: io.TextIOWrapper) -> Iterator[str]:
    """The text in pieces, none of which ends within an escape or a pair of them."""
    while piece := text.read(_PIECE_CHARACTERS):
        while "\\" in piece[-_LONGEST_ESCAPE:]:
            more = text.read(_MORE_CHARACTERS)
            if not more:
                break
            piece += more
        yield piece


def _escape_half_pair(match: re.Match[str]) -> str:
    """Keep half an emoji as the text of its escape. A reply that was cut may end so, and the tokenizer refuses it."""
    return "\\" + match[0] if match["half"] else match[0]


def _tokens_without_trailing_comma(file: io.RawIOBase) -> Iterator[Any]:
    """The tokens of JSON, but for a comma after the last item, which a loop that prints the items leaves."""
    from json_stream.select_tokenizer import default_tokenizer
    from json_stream.tokenizer import TokenType

    comma = (TokenType.OPERATOR, ",")
    closing_bracket = (TokenType.OPERATOR, "]")
    for token, following in pairwise(chain(default_tokenizer(file), [None])):
        if token != comma or following != closing_bracket:
            yield token
