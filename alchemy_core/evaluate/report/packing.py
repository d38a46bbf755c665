"""Packing the outputs of a report into its page: as many as fit, as compressed columns."""

import base64
import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.report.output_sets import OutputSet
from alchemy_core.evaluate.scores.outputs.judged_outputs import JudgedOutput
from alchemy_core.evaluate.scores.outputs.keeper import MOST_CHARACTERS, MOST_OUTPUTS
from alchemy_core.evaluate.scores.outputs.output_files import count_judged, judged_path, read_judged
from alchemy_core.evaluate.scores.score import score_file
from alchemy_core.utils.wording import plural

MOST_PACKED_BYTES = 12_000_000
"""They take a third more in the page. That leaves room for the plots within 20 MB."""
_SHRINK_BY = 0.9
"""A sample that was too large is made this much smaller than it need be, so that the next one fits."""


@dataclass(frozen=True)
class PackedOutputs:
    """The outputs of a page."""

    base64: str
    shown: int
    count: int
    """How many there are. Where that is more than `shown`, the page has a sample."""
    notes: Sequence[str]


@dataclass(frozen=True)
class _JudgedSet:
    """A set, with the file of its judged outputs."""

    owner: OutputSet
    path: Path
    count: int


def pack_outputs(sets: Sequence[OutputSet]) -> PackedOutputs:
    """Pack all outputs or, past the limits, an equal sample of each set."""
    notes: list[str] = []
    with TemporaryDirectory() as scratch:
        judged = _judged_sets(sets, Path(scratch), notes)
        samples = _samples(judged)

    packed = _compressed(judged, samples)
    while len(packed) > MOST_PACKED_BYTES:
        share = _SHRINK_BY * MOST_PACKED_BYTES / len(packed)
        sizes = equal_shares([len(sample) for sample in samples], int(share * sum(map(len, samples))))
        samples = [sample[:size] for sample, size in zip(samples, sizes, strict=True)]
        packed = _compressed(judged, samples)

    count = sum(one.count for one in judged)
    return PackedOutputs(base64.b64encode(packed).decode(), sum(map(len, samples)), count, notes)


def equal_shares(wanted: Sequence[int], room: int) -> list[int]:
    """Share some room equally. What one does not want goes to the others.

    >>> equal_shares([100, 2, 100], 20)
    [9, 2, 9]
    """
    shares = [0] * len(wanted)
    modest_first = sorted(range(len(wanted)), key=wanted.__getitem__)
    for served, index in enumerate(modest_first):
        shares[index] = min(wanted[index], room // (len(wanted) - served))
        room -= shares[index]
    return shares


def _judged_sets(sets: Sequence[OutputSet], scratch: Path, notes: list[str]) -> list[_JudgedSet]:
    """Find the judged outputs of each set. Predictions without any are judged now, by the rules in their manifests."""
    judged_now: dict[Path, Path] = {}
    errors = []
    found = []
    for one in sets:
        path = one.judged or judged_now.get(one.path) or judged_path(one.path)
        if not path.is_file():
            path = scratch / f"{len(judged_now)}.gz"
            try:
                score_file(one.path, _judged=path)
            except AlchemyError as error:
                errors.append(
                    str(error).replace(str(one.path), one.path.name)
                )  # a page is shared, and a path is private
                continue
            judged_now[one.path] = path
        found.append(_JudgedSet(one, path, count_judged(path)))

    if judged_now:
        notes.append("These outputs were judged when this page was made. The figures are those that were stored.")
    if errors:
        reason = errors[0].splitlines()[0]
        notes.append(
            f"The outputs of {plural(len(errors), 'test')} cannot be shown: {reason}. To see them, run the experiment "
            "again, which trains nothing."
        )
    return found


def _samples(judged: Sequence[_JudgedSet]) -> list[list[JudgedOutput]]:
    sizes = equal_shares([one.count for one in judged], MOST_OUTPUTS)
    characters_for_each = MOST_CHARACTERS // max(1, sum(sizes))
    return [read_judged(one.path, size, size * characters_for_each) for one, size in zip(judged, sizes, strict=True)]


def _compressed(judged: Sequence[_JudgedSet], samples: Sequence[Sequence[JudgedOutput]]) -> bytes:
    """Gzipped JSON, which `browser/table.js` reads. A column has, for each output, the place of its value."""
    count = sum(map(len, samples))
    values: list[Any] = [None]
    places: dict[object, int] = {}
    columns: dict[str, list[int]] = {}
    for row, fields in enumerate(_rows(samples)):
        for name, value in fields.items():
            key = value if isinstance(value, str | int) else (repr(value),)
            place = places.setdefault(key, len(values))
            if place == len(values):
                values.append(value)
            if name not in columns:
                columns[name] = [0] * count
            columns[name][row] = place

    sets = [
        {"keys": dict(one.owner.keys), "labels": dict(one.owner.labels), "repeats": bool(one.owner.intervention)}
        for one in judged
    ]
    data = {"sets": sets, "count": count, "values": values, "columns": list(columns.items())}
    return gzip.compress(json.dumps(data, separators=(",", ":")).encode(), compresslevel=6, mtime=0)


def _rows(samples: Sequence[Sequence[JudgedOutput]]) -> Iterator[Mapping[str, Any]]:
    """Each output with the number of its set, a number for its problem, and its tags among its other fields."""
    problems: dict[tuple[str, str], int] = {}
    for number, sample in enumerate(samples):
        for output in sorted(sample, key=lambda output: output["record"]):
            row: dict[str, Any] = {**output, **output.get("tags", {}), "set": number}
            row.pop("tags", None)
            problem = row.pop("bare_problem", "") or output["prompt"] or str(output.get("id") or output["record"])
            row["pairing"] = problems.setdefault((problem, output.get("true_answer", "")), len(problems))
            yield {name: value for name, value in row.items() if value not in ("", [])}
