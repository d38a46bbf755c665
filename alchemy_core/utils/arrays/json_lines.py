"""An Arrow table as JSON lines, with the bytes that `json.dumps` would give for each row, but much faster."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.utils.arrays import columns

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n"}


def table_as_json_lines(table: pa.Table) -> bytes | memoryview:
    """One JSON object for each row of any table.

    A column of large binaries is taken to hold each value as JSON already, and null in a row that lacks the field.
    Such columns come last in each object.
    """
    json_names = [field.name for field in table.schema if field.type == pa.large_binary()]
    lines = _plain_lines(table.drop_columns(json_names))
    if json_names:
        return _with_json_columns(lines, table.select(json_names))
    return lines


def _plain_lines(table: pa.Table) -> bytes | memoryview:
    """Columns of simple text are joined by Arrow. Any other table goes through `json`, row by row."""
    parts: list[pa.Array | pa.Scalar] = []
    for name in table.column_names:
        escaped = _escaped(columns.whole(table[name]))
        if escaped is None:
            return "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
        before = '", ' if parts else "{"
        parts += [columns.scalar(f'{before}{json.dumps(name)}: "'), escaped]

    lines = pc.binary_join_element_wise(*parts, columns.scalar('"}\n'), columns.scalar(""))
    return columns.text_bytes(lines).data


def _escaped(column: pa.Array) -> pa.Array | None:
    """Strings as they stand between JSON's quotes, or None unless they are all printable ASCII and line breaks."""
    if column.type != pa.string() or column.null_count:
        return None

    data = columns.text_bytes(column)
    # Bytes below the space wrap around, so one comparison tests both ends of the range.
    unprintable = data[data - np.uint8(ord(" ")) > ord("~") - ord(" ")]
    if (unprintable != ord("\n")).any():
        return None

    text = data.tobytes()
    for character, escape in _ESCAPES.items():
        if character.encode() in text:
            column = pc.replace_substring(column, character, escape)
    return column


def _with_json_columns(lines: bytes | memoryview, json_columns: pa.Table) -> bytes:
    """Add the values of these columns to the end of each object."""
    keys = [f", {json.dumps(name)}: ".encode() for name in json_columns.column_names]
    rows = zip(*(column.to_pylist() for column in json_columns.columns), strict=True)

    parts = []
    for line, values in zip(bytes(lines).splitlines(), rows, strict=True):
        parts.append(line.removesuffix(b"}"))
        parts += [key + value for key, value in zip(keys, values, strict=True) if value is not None]
        parts.append(b"}\n")
    return b"".join(parts)
