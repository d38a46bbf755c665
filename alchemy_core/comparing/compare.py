"""How much better B is than A, and whether records and seeds are enough to tell."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.comparing import intervals
from alchemy_core.comparing.intervals import Interval, Shares
from alchemy_core.comparing.marks import Marks, marks_of
from alchemy_core.comparing.pairing import Pairing, pair
from alchemy_core.comparing.sides import Variant, find_variant
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.scoring.inputs.forms import Fields
from alchemy_core.scoring.score import judge_file
from alchemy_core.spec.load import Loader, Overrides, SpecLike
from alchemy_core.wording import listing, quote, suggest

FEWEST_SEEDS = 3
"""Two seeds give an interval, but it rests on one gap between two numbers."""

Verdict: TypeAlias = Literal["a_better", "b_better", "no_clear_difference", "too_few_seeds"]
BySeed: TypeAlias = Mapping[int | None, Shares]
"""Each seed's marks for the compared records. A lone file has the seed None."""


class Difference(TypedDict):
    """One figure, from 0 to 1, for A and for B. The difference is B less A, and the intervals are its."""

    a: float
    b: float
    difference: float
    over_records: Interval
    over_seeds: Interval | None
    verdict: Verdict


class SplitComparison(TypedDict):
    split: str | None
    paired_by: Literal["prompt", "position"] | None
    records_a: int
    records_b: int
    unmatched_a: int
    unmatched_b: int
    seeds_a: list[int]
    seeds_b: list[int]
    accuracy: Difference
    exact_match: Difference | None


class Comparison(TypedDict):
    a: str
    b: str
    splits: list[SplitComparison]
    warnings: list[str]


def compare(
    a: StrPath,
    b: StrPath,
    *,
    split: str | None = None,
    gold: SpecLike | None = None,
    extract: str | None = None,
    prompt_field: str = "prompt",
    predict_field: str = "predict",
    label_field: str | None = None,
    id_field: str | None = None,
    spec: SpecLike | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
) -> Comparison:
    """What `alchemy compare --json` prints: how much better `b` is than `a`, with 95% intervals.

    Both are prediction files, or both are variants of experiments, written `results/NAME/VARIANT`. Variants are
    compared on each test split that they share, or on `split`. Files are read as by `score_file`.

        compare("before.jsonl", "after.jsonl")["splits"][0]["accuracy"]["over_records"]
    """
    variant_a, variant_b = find_variant(Path(a)), find_variant(Path(b))
    fields = Fields(prompt_field, predict_field, label_field or ("label" if gold is None else None), id_field)
    loader = Loader(overrides, plugins)

    def read(path: Path) -> Marks:
        gold_split = None if variant_a else split
        return marks_of(judge_file(path, fields, loader, gold=gold, spec=spec, split=gold_split, extract=extract), path)

    if variant_a and variant_b:
        if gold is not None:
            raise AlchemyError("--gold is for prediction files; an experiment's predictions have their labels")
        splits = [
            _compare_split(name, _read_seeds(variant_a, name, read), _read_seeds(variant_b, name, read))
            for name in _shared_splits(variant_a, variant_b, split)
        ]
        warnings = [*_warnings("A", variant_a, variant_b), *_warnings("B", variant_b, variant_a)]
        return Comparison(a=str(a), b=str(b), splits=splits, warnings=warnings)
    if variant_a or variant_b:
        other = Path(b if variant_a else a)
        other.stat()  # a mistyped folder is missing, not a file
        raise AlchemyError(f"{other} is a file and the other is a variant; give two files, or two variants")
    splits = [_compare_split(None, {None: read(Path(a))}, {None: read(Path(b))})]
    return Comparison(a=str(a), b=str(b), splits=splits, warnings=[])


def _shared_splits(a: Variant, b: Variant, wanted: str | None) -> list[str]:
    shared = [name for name in a.splits if name in b.splits]
    if not shared:
        raise AlchemyError(f"A is tested on {listing(a.splits)}, and B on {listing(b.splits)}: they share no split")
    if wanted and wanted not in shared:
        raise AlchemyError(f"A and B share no test split {quote(wanted)}; {suggest(wanted, shared)}")
    return [wanted] if wanted else shared


def _warnings(side: str, variant: Variant, other: Variant) -> Iterator[str]:
    if alone := [name for name in variant.splits if name not in other.splits]:
        yield f"only {side} is tested on {listing(alone)}"
    if variant.unlearned:
        seeds = "seed" if len(variant.unlearned) == 1 else "seeds"
        yield f"{side} did not learn its training records with {seeds} {listing(variant.unlearned)}"


def _read_seeds(variant: Variant, split: str, read: Callable[[Path], Marks]) -> dict[int | None, Marks]:
    paths = variant.splits[split]
    by_seed: dict[int | None, Marks] = {seed: read(path) for seed, path in paths.items()}
    first_seed = next(iter(paths))
    for seed, path in paths.items():
        if not np.array_equal(by_seed[seed].labels, by_seed[first_seed].labels):
            raise DataError(f"{path} and {paths[first_seed]} should hold the same records; remove both, and run again")
    return by_seed


def _compare_split(name: str | None, a: Mapping[int | None, Marks], b: Mapping[int | None, Marks]) -> SplitComparison:
    first_a, first_b = next(iter(a.values())), next(iter(b.values()))
    pairing = pair(first_a, first_b)

    def difference(figure: Callable[[Marks], Shares]) -> Difference:
        return difference_of(
            {seed: pairing.a.shares(figure(marks)) for seed, marks in a.items()},
            {seed: pairing.b.shares(figure(marks)) for seed, marks in b.items()},
            paired=pairing.by is not None,
        )

    return SplitComparison(
        split=name,
        paired_by=pairing.by,
        records_a=len(pairing.a.kept),
        records_b=len(pairing.b.kept),
        unmatched_a=pairing.a.left_out,
        unmatched_b=pairing.b.left_out,
        seeds_a=[seed for seed in a if seed is not None],
        seeds_b=[seed for seed in b if seed is not None],
        accuracy=difference(lambda marks: marks.right),
        exact_match=difference(lambda marks: marks.exact) if _same_labels(pairing, first_a, first_b) else None,
    )


def _same_labels(pairing: Pairing, a: Marks, b: Marks) -> bool:
    """A whole trace is harder to match than a bare answer, so exact match compares only on the same outputs."""
    labels_a = a.labels[np.isin(pairing.a.record_of, pairing.a.kept)]
    labels_b = b.labels[np.isin(pairing.b.record_of, pairing.b.kept)]
    return np.array_equal(np.unique(labels_a), np.unique(labels_b))


def difference_of(a: BySeed, b: BySeed, *, paired: bool) -> Difference:
    """The interval over records holds for these very models; that over seeds for others that are trained alike."""
    shares_a, shares_b = (np.mean(list(side.values()), axis=0) for side in (a, b))
    over_records = (intervals.paired if paired else intervals.unpaired)(shares_a, shares_b)
    means_a, means_b = ({seed: float(shares.mean()) for seed, shares in side.items()} for side in (a, b))
    mean_a, mean_b = fmean(means_a.values()), fmean(means_b.values())
    seeds = min(len(a), len(b))
    over_seeds = None
    if seeds > 1:
        if a.keys() == b.keys():  # a seed gives both the same first weights, and at times the same model
            margin = intervals.seed_margin([means_b[seed] - means_a[seed] for seed in a])
        else:
            margin = intervals.unpaired_seed_margin(list(means_a.values()), list(means_b.values()))
        over_seeds = intervals.widened(over_records, mean_b - mean_a, margin)

    verdict: Verdict
    if None not in a and seeds < FEWEST_SEEDS:
        verdict = "too_few_seeds"
    elif (over_seeds or over_records).excludes_zero:
        verdict = "b_better" if mean_b > mean_a else "a_better"
    elif over_records.excludes_zero:  # these models differ, but other seeds might not
        verdict = "too_few_seeds"
    else:
        verdict = "no_clear_difference"
    return Difference(
        a=mean_a,
        b=mean_b,
        difference=mean_b - mean_a,
        over_records=over_records,
        over_seeds=over_seeds,
        verdict=verdict,
    )
