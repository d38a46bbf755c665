"""Printing the results of `alchemy compare`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from alchemy_core.cli.terminal import print_warnings, say, table, tell
from alchemy_core.evaluate import STEPS_TO_LEARN, Comparison, Difference, SplitComparison
from alchemy_core.utils.wording import decimal, percent, plural

_NAMES = ("variant", "split", "measure")
_FIGURES = ("A", "B", "B - A", "interval over records", "interval over seeds", "verdict")
_VERDICTS = {
    "a_better": "A is better",
    "b_better": "B is better",
    "a_higher": "A is higher",
    "b_higher": "B is higher",
    "no_clear_difference": "no clear difference",
    "too_few_seeds": "too few seeds to tell",
}
_ENOUGH_SEEDS = 6
"""From here on, seeds that all agree are unlikely by chance (1 in 32), however they are spread."""


def print_comparison(comparison: Comparison) -> None:
    splits = comparison["splits"]
    b_is_experiment = Path(comparison["b"]).is_dir() and any(split["variant"] for split in splits)
    say(f"A: {comparison['a']}")
    say(f"B: the variants of {comparison['b']}" if b_is_experiment else f"B: {comparison['b']}")
    say()

    rows = _rows(comparison, with_variants=b_is_experiment)
    _print_filled_columns(rows)
    say()

    if comparison["is_share"]:
        say("Differences and their 95% intervals are in percentage points.")
    else:
        say("Intervals are 95%.")
    for note in _notes_on_pairing(splits, comparison["measure"]):
        tell(note)
    if not comparison["measure"] or any(split["measured"] for split in splits):
        tell(_note_on_seeds(splits))
    if b_is_experiment and len(rows) > 1:
        say(f"These are {len(rows):,} comparisons; where nothing differs, about 1 in 20 will still seem to.")
    print_warnings(comparison["warnings"])


def _rows(comparison: Comparison, *, with_variants: bool) -> list[list[str]]:
    """A row for each figure of each split."""
    rows = []
    for split in comparison["splits"]:
        variant = split["variant"] if with_variants else None
        for name, difference in _differences(split, comparison["measure"]).items():
            cells = _cells(difference, is_share=comparison["is_share"])
            rows.append([variant or "", split["split"] or "", name, *cells])
    return rows


def _print_filled_columns(rows: Sequence[Sequence[str]]) -> None:
    columns = dict(zip(_NAMES + _FIGURES, zip(*rows, strict=True), strict=True))
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    names = [heading for heading in filled if heading in _NAMES]
    table(list(filled), zip(*filled.values(), strict=True), left=len(names))


def _differences(split: SplitComparison, measure: str | None) -> dict[str, Difference | None]:
    """The figures to show for one split, by name."""
    if measure:
        return {measure: split["measured"]}
    if split["exact_match"]:
        return {"accuracy": split["accuracy"], "exact match": split["exact_match"]}
    return {"accuracy": split["accuracy"]}


def _cells(difference: Difference | None, *, is_share: bool) -> list[str]:
    if difference is None:
        return ["-", "-", "-", "", "", "not measured for both"]
    as_level = percent if is_share else decimal
    as_gap = _points if is_share else _signed
    return [
        as_level(difference["a"]),
        as_level(difference["b"]),
        as_gap(difference["difference"]),
        " to ".join(map(as_gap, difference["over_records"] or ())),
        " to ".join(map(as_gap, difference["over_seeds"] or ())),
        _VERDICTS[difference["verdict"]],
    ]


def _signed(number: float) -> str:
    if number > 0:
        return f"+{decimal(number)}"
    return decimal(number or 0)  # never -0


def _points(share: float) -> str:
    """A share as percentage points, with a sign and with enough digits that only zero reads as zero."""
    if abs(share) < 1e-12:
        return "0"
    return f"{100 * share:+.1f}" if abs(share) >= 0.001 else f"{100 * share:+.1g}"


def _notes_on_pairing(splits: Sequence[SplitComparison], measure: str | None) -> Iterator[str]:
    shown: list[Difference] = []
    for split in splits:
        shown += filter(None, _differences(split, measure).values())
    pairings = [_pairing(split) for split in splits]

    if not shown or measure in STEPS_TO_LEARN:
        return
    if not all(difference["over_records"] for difference in shown):
        cause = " without its --plugin" if str(measure).startswith("metrics.") else ""
        yield f"{measure} has no value for each record{cause}, so its interval holds only for these test records."
    elif len(set(pairings)) == 1:
        yield f"{pairings[0]}."
    else:
        variants = {split["variant"] for split in splits}
        for split, pairing in zip(splits, pairings, strict=True):
            variant = split["variant"] if len(variants) > 1 else None
            name = ", ".join(filter(None, (variant, split["split"])))
            yield f"{name}: {pairing}."

    if not measure and any(split["paired_by"] and not split["exact_match"] for split in splits):
        yield "Exact match is left out where A and B are meant to write different outputs, or edits change the labels."


def _pairing(split: SplitComparison) -> str:
    if not split["paired_by"]:
        return f"Not paired, since the problems differ: {split['records_a']:,} in A and {split['records_b']:,} in B"
    text = f"{plural(split['records_a'], 'distinct problem')} paired by {split['paired_by']}"
    if split["paired_by"] == "position":
        return f"{text}, since the right answers agree there and the prompts do not"
    if split["unmatched_a"] or split["unmatched_b"]:
        return f"{text}; left out: {split['unmatched_a']:,} only in A, and {split['unmatched_b']:,} only in B"
    return text


def _note_on_seeds(splits: Sequence[SplitComparison]) -> str:
    in_a = len(splits[0]["seeds_a"])
    in_b = len(splits[0]["seeds_b"])
    seeds = plural(in_a, "seed") if in_a == in_b else f"{in_a} and {in_b} seeds"
    differences = [split["measured"] or split["accuracy"] for split in splits]
    if min(in_a, in_b) == 0:
        return "This holds for these two sets of predictions; models that are trained again may differ."
    if any(difference["verdict"] == "too_few_seeds" for difference in differences):
        return f"With {seeds}, a difference holds only for these particular models; add more to `seeds`."
    if min(in_a, in_b) < _ENOUGH_SEEDS:
        return f"Means of {seeds}. So few can miss a run that fails now and then; {_ENOUGH_SEEDS} or more are safer."
    return f"Means of {seeds}."
