"""Printing what `alchemy preview` shows of a dataset."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from alchemy_core.cli.terminal import say, tell
from alchemy_core.records import Dataset, Record
from alchemy_core.utils.arrays.indices import spread
from alchemy_core.utils.wording import byte_size, figure, line_width, listing, plural

_MOST_COUNTED_RECORDS = 16
_MOST_COUNTED_BYTES = 2**16


class _Span(TypedDict):
    min: int
    max: int


class _TokenCounts(TypedDict):
    """The lengths of a few records from all over a dataset, as the tokenizer `symbols` or `characters` cuts them."""

    unit: Literal["words", "characters"]
    sample: int
    input: _Span
    output: _Span
    record: _Span
    """Both with the end token, which is what `model.context` must hold."""


def preview_as_json(dataset: Dataset, examples: int) -> dict[str, object]:
    depths, lengths = _counts_by_depth_and_length(dataset)
    shown, counted = _shown_and_counted(dataset, examples)
    return {
        "name": dataset.name,
        "records": dataset.size,
        "bytes": dataset.estimated_bytes,
        "depths": depths,
        "lengths": lengths,
        "tasks": _counts_by_task(dataset),
        "tokens": _token_counts(dataset, counted),
        "examples": shown,
    }


def print_preview(dataset: Dataset, examples: int) -> None:
    say(f"{dataset.name}: {plural(dataset.size, 'record')}, about {byte_size(dataset.estimated_bytes)}", bold=True)
    _print_counts(dataset)
    shown, counted = _shown_and_counted(dataset, examples)
    _print_tokens(_token_counts(dataset, counted))
    for record in shown:
        tell(_laid_out(_shortened(record["input"]), _shortened(record["output"])))


def _counts_by_depth_and_length(dataset: Dataset) -> tuple[Mapping[int, int], Mapping[int, int]]:
    return dataset.chains.shares() if dataset.chains else ({}, {})


def _counts_by_task(dataset: Dataset) -> Counter[str]:
    counts = Counter[str]()
    for records in dataset.tasks:
        if records.size:
            counts[records.engine.task.name] += records.size
    return counts


def _print_counts(dataset: Dataset) -> None:
    """How many records each task, depth and length has, where there are several."""
    tasks = _counts_by_task(dataset)
    is_one_task = dataset.size in tasks.values()
    if tasks and not is_one_task:
        tell(f"  tasks: {listing(f'{name} ({figure(count)})' for name, count in tasks.items())}")

    depths, lengths = _counts_by_depth_and_length(dataset)
    if len(depths) > 1:
        tell(f"  depths: {listing(_as_ranges(depths), 12)}")
    if len(lengths) > 1:
        tell(f"  lengths: {listing(_as_ranges(lengths), 12)}")

    empty = [depth for depth, count in depths.items() if not count]
    if empty:
        pools = [part.chains for part in dataset.split.components if not isinstance(part.chains, tuple)]
        mend = "raise size" if all(pool.is_balanced for pool in pools) else "add `balance: depth` under chains"
        tell(f"  no record has depth {listing(empty)}; to give each depth its share, {mend}", "yellow")


def _shown_and_counted(dataset: Dataset, examples: int) -> tuple[list[Record], list[Record]]:
    """The records to show, and those whose tokens are counted. One pass of the engine makes both."""
    affordable = _MOST_COUNTED_BYTES * dataset.size // max(1, dataset.estimated_bytes)
    shown = spread(dataset.size, examples)
    counted = spread(dataset.size, min(_MOST_COUNTED_RECORDS, max(2, affordable)))
    records = dataset.__getitems__([*shown, *counted])
    return records[: len(shown)], records[len(shown) :]


def _token_counts(dataset: Dataset, records: Sequence[Record]) -> _TokenCounts:
    model = dataset.spec.document.get("model") or {}
    by_characters = model.get("tokenizer") == "characters" or not dataset.split.spaced

    def span(pattern: str, end_tokens: int = 0) -> _Span:
        texts = [pattern.format_map(record) for record in records]
        lengths = [len(text if by_characters else text.split()) + end_tokens for text in texts]
        return _Span(min=min(lengths), max=max(lengths))

    return _TokenCounts(
        unit="characters" if by_characters else "words",
        sample=len(records),
        input=span("{input}"),
        output=span("{output}"),
        record=span("{input} {output}", end_tokens=1),
    )


def _print_tokens(counts: _TokenCounts) -> None:
    lengths = f"prompt {_as_text(counts['input'])}, output {_as_text(counts['output'])}"
    whole = f"both with the end token {_as_text(counts['record'])}"
    tell(f"  tokens ({counts['unit']}, in a sample of {counts['sample']}): {lengths}, {whole}")


def _as_text(span: _Span) -> str:
    if span["min"] == span["max"]:
        return f"{span['min']:,}"
    return f"{span['min']:,}-{span['max']:,}"


def _as_ranges(counts: Mapping[int, int]) -> list[str]:
    """Values with their counts. Neighbours with the same count are joined, as in `1-4 (30 each)`."""
    last_by_first: dict[int, int] = {}
    first = 0
    for value, count in counts.items():
        if counts.get(value - 1) != count or last_by_first.get(first) != value - 1:
            first = value
        last_by_first[first] = value

    ranges = []
    for first, last in last_by_first.items():
        each = figure(counts[first])
        ranges.append(f"{first} ({each})" if first == last else f"{first}-{last} ({each} each)")
    return ranges


def _laid_out(prompt: str, output: str) -> str:
    """A prompt and its output, on one line if they fit."""
    if "\n" in prompt + output:
        return textwrap.indent(f"{prompt}\n->\n{output}\n", "  ")
    one_line = f"  {prompt}  ->  {output}"
    if len(one_line) <= line_width():
        return one_line
    return f"  {prompt}\n    ->  {output}"


def _shortened(text: str) -> str:
    """Long text without its middle, since a prompt ends in its marker and an output in its answer."""
    lines = text.split("\n")
    if len(lines) > 16:
        lines = [*lines[:8], "...", *lines[-7:]]
    return "\n".join(line if len(line) <= 300 else f"{line[:220]} ... {line[-75:]}" for line in lines)
