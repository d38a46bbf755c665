"""The command that compares two sets of predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from alchemy_core.cli.options import (
    ByPositionOption,
    IdFieldOption,
    JsonOption,
    LabelFieldOption,
    PluginOption,
    PredictField,
    PromptFieldOption,
    SetOption,
    SpecOption,
    spec_options,
)
from alchemy_core.cli.terminal import print_json, print_warnings, say, table, tell
from alchemy_core.utils.wording import decimal, percent, plural

if TYPE_CHECKING:
    from alchemy_core.evaluate import Comparison, Difference, SplitComparison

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


def compare(
    a: Annotated[Path, Argument(metavar="A", help="A predictions file, or a variant as `results/NAME/VARIANT`.")],
    b: Annotated[Path, Argument(metavar="B", help="Another of the same kind; or an experiment, for all its variants.")],
    measure: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Compare this in place of accuracy: a score such as `follows_edit`, or a plugin's metric.",
        ),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The one test split to compare, or the split of `--gold`.")
    ] = None,
    gold: Annotated[
        Path | None, Option(metavar="SPEC | FILE", help="For files without labels: take them from these records.")
    ] = None,
    extract: Annotated[str | None, Option(metavar="REGEX", help="Find the answers with this, as `score` does.")] = None,
    prompt_field: PromptFieldOption = "prompt",
    predict_field: PredictField = "predict",
    label_field: LabelFieldOption = None,
    id_field: IdFieldOption = None,
    by_position: ByPositionOption = False,
    spec: SpecOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how much better B is than A, with intervals over records and over seeds.

    Example: `alchemy compare results/size/width=32 results/size/width=128`
    """
    from alchemy_core.evaluate import compare

    comparison = compare(
        a,
        b,
        measure=measure,
        split=split,
        gold=gold,
        extract=extract,
        prompt_field=prompt_field,
        predict_field=predict_field,
        label_field=label_field,
        id_field=id_field,
        by_position=by_position,
        spec=spec,
        **spec_options(settings, plugin),
    )
    if as_json:
        print_json(comparison)
    else:
        print_comparison(comparison)


def print_comparison(comparison: "Comparison") -> None:
    splits = comparison["splits"]
    measure = comparison["measure"]
    is_share = comparison["is_share"]
    is_several = Path(comparison["b"]).is_dir() and any(split["variant"] for split in splits)
    header = [
        "variant",
        "split",
        "measure",
        "A",
        "B",
        "B - A",
        "interval over records",
        "interval over seeds",
        "verdict",
    ]
    rows = [
        [(is_several and split["variant"]) or "", split["split"] or "", figure, *_cells(difference, is_share)]
        for split in splits
        for figure, difference in _figures(split, measure).items()
    ]
    filled = [number for number in range(len(header)) if any(row[number] for row in rows)]
    say(f"A: {comparison['a']}\nB: {'the variants of ' * is_several}{comparison['b']}\n")
    shown = [[row[number] for number in filled] for row in (header, *rows)]
    table(shown[0], shown[1:], left=filled.index(2) + 1)
    say("\nDifferences and their 95% intervals are in percentage points." if is_share else "\nIntervals are 95%.")
    for note in _notes(splits, measure):
        tell(note)
    if is_several and len(rows) > 1:
        say(f"These are {len(rows):,} comparisons; where nothing differs, about 1 in 20 will still seem to.")
    print_warnings(comparison["warnings"])


def _figures(split: "SplitComparison", measure: str | None) -> dict[str, "Difference | None"]:
    if measure:
        return {measure: split["measured"]}
    if split["exact_match"]:
        return {"accuracy": split["accuracy"], "exact match": split["exact_match"]}
    return {"accuracy": split["accuracy"]}


def _cells(difference: "Difference | None", is_share: bool) -> list[str]:
    if difference is None:
        return ["-", "-", "-", "", "", "not measured for both"]
    level, gap = (percent, _points) if is_share else (decimal, _signed)
    spans = [" to ".join(map(gap, span or ())) for span in (difference["over_records"], difference["over_seeds"])]
    levels = [level(difference["a"]), level(difference["b"])]
    return [*levels, gap(difference["difference"]), *spans, _VERDICTS[difference["verdict"]]]


def _signed(number: float) -> str:
    return f"{'+' * (number > 0)}{decimal(number or 0)}"


def _points(share: float) -> str:
    """With a sign, and with enough digits that only zero reads as zero."""
    if abs(share) < 1e-12:
        return "0"
    return f"{100 * share:+.1f}" if abs(share) >= 0.001 else f"{100 * share:+.1g}"


def _notes(splits: Sequence["SplitComparison"], measure: str | None) -> Iterator[str]:
    shown = [found for split in splits for found in _figures(split, measure).values() if found]
    pairings = [_pairing(split) for split in splits]
    if not all(found["over_records"] for found in shown):
        mend = " without its --plugin" if str(measure).startswith("metrics.") else ""
        yield f"{measure} has no value for each record{mend}, so its interval holds only for these test records."
    elif len(set(pairings)) == 1:
        yield f"{pairings[0]}."
    else:
        names = [split["variant"] if len({other["variant"] for other in splits}) > 1 else None for split in splits]
        for name, split, pairing in zip(names, splits, pairings, strict=True):
            yield f"{', '.join(filter(None, (name, split['split'])))}: {pairing}."
    if not measure and any(split["paired_by"] and not split["exact_match"] for split in splits):
        yield "Exact match is left out where A and B are meant to write different outputs, or edits change the labels."
    counts = len(splits[0]["seeds_a"]), len(splits[0]["seeds_b"])
    seeds = plural(counts[0], "seed") if counts[0] == counts[1] else f"{counts[0]} and {counts[1]} seeds"
    if min(counts) == 0:
        yield "This holds for these two sets of predictions; models that are trained again may differ."
    elif any((split["measured"] or split["accuracy"])["verdict"] == "too_few_seeds" for split in splits):
        yield f"With {seeds}, a difference holds only for these particular models; add more to `seeds`."
    elif min(counts) < _ENOUGH_SEEDS:
        yield f"Means of {seeds}. So few can miss a run that fails now and then; {_ENOUGH_SEEDS} or more are safer."
    else:
        yield f"Means of {seeds}."


def _pairing(split: "SplitComparison") -> str:
    if not split["paired_by"]:
        return f"Not paired, since the problems differ: {split['records_a']:,} in A and {split['records_b']:,} in B"
    text = f"{plural(split['records_a'], 'distinct problem')} paired by {split['paired_by']}"
    if split["paired_by"] == "position":
        return f"{text}, since the right answers agree there and the prompts do not"
    if split["unmatched_a"] or split["unmatched_b"]:
        return f"{text}; left out: {split['unmatched_a']:,} only in A, and {split['unmatched_b']:,} only in B"
    return text
