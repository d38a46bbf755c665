"""Printing single outputs that `alchemy score` found wrong or hard to read."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len, set_cell_size

from alchemy_core.cli.terminal import say, tell
from alchemy_core.evaluate import Example, Results
from alchemy_core.utils.wording import inert, line_width, quote

_MARGINS = len("  predict ... ...")


def print_examples(results: Results, *, is_free_form: bool) -> None:
    compared = [] if is_free_form else results["diagnosis"]["examples"]
    for row in compared:
        _print_differences(row)
    shown = {row["record"] for row in compared}
    for example in results["answer_examples"]:
        if example["record"] not in shown and (is_free_form or example["verdict"] != "wrong"):
            say()
            print_ending(example)


def print_ending(example: Example) -> None:
    verdict = example["verdict"].replace("_", " ") + (f", read as {example['read'][:80]}" if example["read"] else "")
    tell(f"record {example['record']:,}: {verdict}; the right answer is {example['answer'][:80]}")
    tell(f"  the output ends {quote(example['ending'][-100:])}")


def _print_differences(example: Mapping[str, Any]) -> None:
    """The label over the prediction, token by token, with marks under the differences."""
    pairs = list(zip_longest(*(example[name][:20_000].split() for name in ("label", "predict")), fillvalue=""))
    first = next((place for place, (wanted, given) in enumerate(pairs) if wanted != given), 0)
    start = max(0, first - 24)
    shown = [(inert(wanted[:24]), inert(given[:24]), wanted != given) for wanted, given in pairs[start : start + 32]]
    widths = [max(cell_len(wanted), cell_len(given)) for wanted, given, _ in shown]
    while len(shown) > 1 and sum(widths) + len(widths) + _MARGINS > line_width():
        end = 0 if first - start > len(shown) // 2 else -1  # the first difference stays in view
        del shown[end], widths[end]
        start += end == 0
    opening = "... " if start else ""
    closing = " ..." if len(pairs) > start + len(shown) else ""
    verdict = example["verdict"].replace("_", " ")
    tell(f"\nrecord {example['record']:,}, answer {verdict}: {' '.join(example['prompt'][:200].split())}")
    for title, cells, ending in (
        ("label", [wanted for wanted, _, _ in shown], closing),
        ("predict", [given for _, given, _ in shown], closing),
        ("", ["^" if differs else "" for _, _, differs in shown], ""),
    ):
        say(f"  {title:8}{opening}{' '.join(map(set_cell_size, cells, widths))}{ending}".rstrip())
