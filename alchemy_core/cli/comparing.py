"""The command that compares two sets of predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import print_json, say, table
from alchemy_core.wording import percent, plural

if TYPE_CHECKING:
    from alchemy_core.comparing.compare import Comparison, Difference, SplitComparison

_VERDICTS = {
    "a_better": "A is better",
    "b_better": "B is better",
    "no_clear_difference": "no clear difference",
    "too_few_seeds": "too few seeds to tell",
}
_ENOUGH_SEEDS = 6
"""From here on, seeds that all agree are unlikely by chance (1 in 32), however they are spread."""


def compare(
    a: Annotated[Path, Argument(metavar="A", help="A predictions file, or a variant as `results/NAME/VARIANT`.")],
    b: Annotated[Path, Argument(metavar="B", help="Another of the same kind.")],
    split: Annotated[
        str | None, Option(metavar="NAME", help="Compare variants on this test split only, or pick that of `--gold`.")
    ] = None,
    gold: Annotated[
        Path | None, Option(metavar="SPEC | FILE", help="For files without labels: take them from these records.")
    ] = None,
    extract: Annotated[str | None, Option(metavar="REGEX", help="Find the answers with this, as `score` does.")] = None,
    prompt_field: o.PromptField = "prompt",
    predict_field: o.PredictField = "predict",
    label_field: o.LabelField = None,
    id_field: o.IdField = None,
    spec: o.Spec = None,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Say how much better B is than A, with intervals over records and over seeds.

    Example: `alchemy compare results/size/width=32 results/size/width=128`
    """
    from alchemy_core.comparing.compare import compare

    comparison = compare(
        a,
        b,
        split=split,
        gold=gold,
        extract=extract,
        prompt_field=prompt_field,
        predict_field=predict_field,
        label_field=label_field,
        id_field=id_field,
        spec=spec,
        **o.spec_options(settings, plugin),
    )
    if as_json:
        print_json(comparison)
    else:
        print_comparison(comparison)


def print_comparison(comparison: "Comparison") -> None:
    splits = comparison["splits"]
    header = ["split", "figure", "A", "B", "B - A", "over records", "over seeds", "verdict"]
    rows = [
        [split["split"] or "", figure, *_cells(difference)]
        for split in splits
        for figure, difference in (("accuracy", split["accuracy"]), ("exact match", split["exact_match"]))
        if difference
    ]
    filled = [number for number in range(len(header)) if any(row[number] for row in rows)]
    say(f"A: {comparison['a']}\nB: {comparison['b']}\n")
    shown = [[row[number] for number in filled] for row in (header, *rows)]
    table(shown[0], shown[1:], left=2 if splits[0]["split"] else 1)
    say("\nDifferences and their 95% intervals are in percentage points.")
    for note in _notes(splits):
        say(note)
    for warning in comparison["warnings"]:
        say(f"! {warning}", "red")


def _cells(difference: "Difference") -> list[str]:
    spans = [" to ".join(map(_points, span or ())) for span in (difference["over_records"], difference["over_seeds"])]
    shares = [percent(difference["a"]), percent(difference["b"])]
    return [*shares, _points(difference["difference"]), *spans, _VERDICTS[difference["verdict"]]]


def _points(share: float) -> str:
    """With a sign, and with enough digits that only zero reads as zero."""
    if abs(share) < 1e-12:
        return "0"
    return f"{100 * share:+.1f}" if abs(share) >= 0.001 else f"{100 * share:+.1g}"


def _notes(splits: Sequence["SplitComparison"]) -> Iterator[str]:
    pairings = [_pairing(split) for split in splits]
    if len(set(pairings)) == 1:
        yield f"{pairings[0]}."
    else:
        yield from (f"{split['split']}: {pairing}." for split, pairing in zip(splits, pairings, strict=True))
    if any(split["paired_by"] and not split["exact_match"] for split in splits):
        yield "Exact match is left out where A and B are meant to write different outputs."
    counts = len(splits[0]["seeds_a"]), len(splits[0]["seeds_b"])
    seeds = plural(counts[0], "seed") if counts[0] == counts[1] else f"{counts[0]} and {counts[1]} seeds"
    if min(counts) == 0:
        yield "This holds for these two sets of predictions; models that are trained again may differ."
    elif any(split["accuracy"]["verdict"] == "too_few_seeds" for split in splits):
        yield f"With {seeds}, the interval over records holds only for these very models; add more to `seeds`."
    elif min(counts) < _ENOUGH_SEEDS:
        yield f"Means of {seeds}, which can all miss a run that fails now and then; {_ENOUGH_SEEDS} or more are safer."
    else:
        yield f"Means of {seeds}."


def _pairing(split: "SplitComparison") -> str:
    if not split["paired_by"]:
        return f"Not paired, since the records differ: {split['records_a']:,} in A and {split['records_b']:,} in B"
    text = f"{plural(split['records_a'], 'record')} paired by {split['paired_by']}"
    if split["paired_by"] == "position":
        return f"{text}, since the right answers agree there and the prompts do not"
    if split["unmatched_a"] or split["unmatched_b"]:
        return f"{text}; left out: {split['unmatched_a']:,} only in A, and {split['unmatched_b']:,} only in B"
    return text
