"""Putting a PDF into a fixed order. vl-convert writes its fonts and resources in another order each time."""

import re
from itertools import pairwise

_TABLE = re.compile(rb"xref\n0 \d+\n.{20}(.*)(trailer\n.*)startxref\n\d+\n%%EOF\s*", re.DOTALL)
_RESOURCES = re.compile(rb"(?:^ +/[a-z]+\d+ \d+ 0 R\n)+", re.MULTILINE)
_REFERENCE = re.compile(rb"(\d+) 0 R\b")


def in_fixed_order(pdf: bytes) -> bytes:
    """The same document, with its resources sorted and its objects numbered as they are first referred to.

    A file that has no plain table of its objects is left as it is.
    """
    table_start = pdf.rfind(b"\nxref\n") + 1
    table = _TABLE.fullmatch(pdf, table_start)
    if not table:
        return pdf
    starts = {int(line[:10]): number for number, line in enumerate(table[1].splitlines(), 1) if b"n" in line}
    objects = {starts[start]: pdf[start:end] for start, end in pairwise([*sorted(starts), table_start])}

    new_numbers: dict[int, int] = {}

    def renumbered(reference: re.Match[bytes]) -> bytes:
        return b"%d 0 R" % new_numbers.setdefault(int(reference[1]), len(new_numbers) + 1)

    trailer = _REFERENCE.sub(renumbered, table[2])
    body = bytearray(pdf[: min(starts)])
    entries = [b"0000000000 65535 f\r\n"]
    while waiting := list(new_numbers)[len(entries) - 1 :]:
        for old_number in waiting:
            head, keyword, stream = objects[old_number].partition(b"\nstream\n")
            head = _RESOURCES.sub(_sorted_lines, head.partition(b"\n")[2])
            entries.append(b"%010d 00000 n\r\n" % len(body))
            body += b"%d 0 obj\n" % new_numbers[old_number] + _REFERENCE.sub(renumbered, head) + keyword + stream

    trailer = re.sub(rb"/Size \d+", b"/Size %d" % len(entries), trailer)
    new_table = b"xref\n0 %d\n" % len(entries) + b"".join(entries)
    return bytes(body) + new_table + trailer + b"startxref\n%d\n%%%%EOF" % len(body)


def _sorted_lines(lines: re.Match[bytes]) -> bytes:
    return b"".join(sorted(lines[0].splitlines(keepends=True)))
