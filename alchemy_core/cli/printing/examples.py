"""Printing single outputs that `alchemy score` found wrong or hard to read."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len, set_cell_size

from alchemy_core.cli.terminal import say, tell
from alchemy_core.evaluate import Example, Results
from alchemy_core.utils.wording import escape_controls, line_width, quote

_MARGINS = len("  predict ... ...")


@dataclass(frozen=True)
class _Column:
    """A token of the label over the token that the model wrote in its place."""

    label: str
    predicted: str
    differs: bool

    @property
    def width(self) -> int:
        return max(cell_len(self.label), cell_len(self.predicted))


def print_examples(results: Results, *, is_free_form: bool) -> None:
    """Some outputs beside their labels, and the endings of others that are hard to read. Right answers come last."""
    compared = [] if is_free_form else results["diagnosis"]["examples"]
    for row in compared:
        if row["verdict"] != "right":
            _print_differences(row)

    shown = {row["record"] for row in compared}
    for example in results["answer_examples"]:
        is_telling = is_free_form or example["verdict"] != "wrong"
        if is_telling and example["record"] not in shown:
            say()
            print_ending(example)

    for row in compared:
        if row["verdict"] == "right":
            _print_differences(row)


def print_ending(example: Example) -> None:
    """How an output ends, and what was read there."""
    verdict = example["verdict"].replace("_", " ")
    if example["read"]:
        verdict += f", read as {example['read'][:80]}"
    tell(f"record {example['record']:,}: {verdict}; the right answer is {example['answer'][:80]}")
    if example["problem"]:
        tell(f"  the problem is {_on_one_line(example['problem'])}")
    tell(f"  the output ends {quote(example['ending'][-100:])}")


def _print_differences(example: Mapping[str, Any]) -> None:
    """The label over the prediction, token by token, with marks under the differences."""
    verdict = example["verdict"].replace("_", " ")
    tell(f"\nrecord {example['record']:,}, answer {verdict}: {_on_one_line(example['problem'])}")

    columns = _columns(example["label"], example["predict"])
    start, stop = _window(columns)
    shown = columns[start:stop]
    opening = "... " if start else ""
    closing = " ..." if stop < len(columns) else ""
    label = " ".join(set_cell_size(column.label, column.width) for column in shown)
    predicted = " ".join(set_cell_size(column.predicted, column.width) for column in shown)
    marks = " ".join(set_cell_size("^" if column.differs else "", column.width) for column in shown)
    say(f"  label   {opening}{label}{closing}".rstrip())
    say(f"  predict {opening}{predicted}{closing}".rstrip())
    say(f"          {opening}{marks}".rstrip())


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _columns(label: str, prediction: str) -> list[_Column]:
    pairs = zip_longest(label[:20_000].split(), prediction[:20_000].split(), fillvalue="")
    return [
        _Column(escape_controls(wanted[:24]), escape_controls(given[:24]), wanted != given) for wanted, given in pairs
    ]


def _window(columns: list[_Column]) -> tuple[int, int]:
    """The start and stop of the columns that fit on a line, with the first difference among them."""
    first = next((place for place, column in enumerate(columns) if column.differs), 0)
    start = max(0, first - 24)
    stop = min(len(columns), start + 32)
    while stop - start > 1:
        width = sum(column.width + 1 for column in columns[start:stop])
        if width + _MARGINS <= line_width():
            break
        if first - start > (stop - start) // 2:
            start += 1
        else:
            stop -= 1
    return start, stop
