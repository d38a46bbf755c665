"""How much better B is than A, and whether records and seeds are enough to tell."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.comparisons.differences import (
    Difference,
    difference_of,
    difference_over_seeds,
    measured_difference,
)
from alchemy_core.evaluate.comparisons.intervals import Weighted
from alchemy_core.evaluate.comparisons.marks import Marks, marks_of
from alchemy_core.evaluate.comparisons.measures import Measure, find_measure
from alchemy_core.evaluate.comparisons.pairs import Compared, Pairing, pair
from alchemy_core.evaluate.comparisons.variants import Variant, find_variants
from alchemy_core.evaluate.scores.inputs.row_formats import Fields
from alchemy_core.evaluate.scores.score import judge_file
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import listing, quote, suggest

Side: TypeAlias = Mapping[int | None, Marks]
"""By seed. A lone file has the seed None."""
Read: TypeAlias = Callable[[Path], Marks]


class SplitComparison(TypedDict):
    variant: str | None
    """That of B."""
    split: str | None
    paired_by: Literal["prompt", "position"] | None
    records_a: int
    """This and the next three count distinct problems."""
    records_b: int
    unmatched_a: int
    unmatched_b: int
    seeds_a: list[int]
    seeds_b: list[int]
    accuracy: Difference
    exact_match: Difference | None
    measured: Difference | None


class Comparison(TypedDict):
    a: str
    b: str
    measure: str | None
    is_share: bool
    splits: list[SplitComparison]
    warnings: list[str]


def compare(
    a: StrPath,
    b: StrPath,
    *,
    measure: str | None = None,
    split: str | None = None,
    gold: SpecLike | None = None,
    extract: str | None = None,
    prompt_field: str = "prompt",
    predict_field: str = "predict",
    label_field: str | None = None,
    id_field: str | None = None,
    by_position: bool = False,
    spec: SpecLike | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
) -> Comparison:
    """What `alchemy compare --json` prints: how much better `b` is than `a`, with 95% intervals.

    Both are prediction files, or both are variants of experiments, written `results/NAME/VARIANT`. Variants are
    compared on each test split that they share, or on `split`. If `b` is an experiment's folder, each of its variants
    is compared with `a`. `measure` names a further figure or a metric. Files are read as by `score_file`.

        compare("before.jsonl", "after.jsonl")["splits"][0]["accuracy"]["over_records"]
    """
    variants_a = find_variants(Path(a))
    variants_b = find_variants(Path(b), several=True)
    if bool(variants_a) != bool(variants_b):
        other = Path(b if variants_a else a)
        other.stat()  # a mistyped folder is missing, not a file
        raise AlchemyError(f"{other} is a file and the other is a variant; give two files, or two variants")
    if variants_a and gold is not None:
        raise AlchemyError("--gold is for prediction files; an experiment's predictions have their labels")
    fields = Fields(prompt_field, predict_field, label_field or ("label" if gold is None else None), id_field)
    loader = Loader(overrides, plugins)
    columns = dict.fromkeys(column for variant in (*variants_a, *variants_b) for column in variant.figures)
    figure = None if measure is None else find_measure(measure, loader.registry, list(columns))

    @cache
    def read(path: Path) -> Marks:
        metrics, values = ([figure.metric] if figure.metric else [], figure.values) if figure else ([], None)
        judged = judge_file(
            path,
            fields,
            loader,
            gold=gold,
            spec=spec,
            split=None if variants_a and spec is None else split,
            extract=extract,
            by_position=by_position,
            metrics=metrics,
            measure=values,
        )
        return marks_of(judged, path)

    if variants_a:
        splits, warnings = _compare_variants(variants_a[0], variants_b, split, figure, read)
    else:
        splits = [_compare_split({None: read(Path(a))}, {None: read(Path(b))}, figure)]
        warnings = []
    if figure and not any(found["measured"] for found in splits):
        raise AlchemyError(
            f"--measure: {figure.name} has no value for both A and B; no prediction of one counts for it"
        )
    if any(found["paired_by"] and not found["exact_match"] for found in splits):
        _refuse_by_labels(figure, "A and B are meant to write different outputs")
    name, is_share = (figure.name, figure.is_share) if figure else (None, True)
    return Comparison(a=str(a), b=str(b), measure=name, is_share=is_share, splits=splits, warnings=warnings)


def _compare_variants(
    a: Variant, others: list[Variant], wanted: str | None, figure: Measure | None, read: Read
) -> tuple[list[SplitComparison], list[str]]:
    is_one = len(others) == 1
    splits = []
    warnings = list[str]()
    for b in others:
        if not is_one and b.name == a.name and b.folder.samefile(a.folder):
            continue
        for name in _shared_splits(a, b, wanted):
            found = _compare_split(_read_seeds(a.files(name), read), _read_seeds(b.files(name), read), figure)
            found["variant"], found["split"] = b.name, name
            if any(side.has_edited_labels(name) for side in (a, b)):
                _refuse_by_labels(figure, f"edits change those of {name}")
                found["exact_match"] = None
            if figure and not (figure.values and figure.files == "predictions"):
                found["measured"] = _measured_apart(a, b, name, figure, read)
            if figure and figure.metric and any(_has_other_values(side, name, figure, read) for side in (a, b)):
                warnings.append(f"{figure.name} now has other values than in the results; is --plugin the same?")
            splits.append(found)
        warnings += [*_warnings("A", a, b), *_warnings("B" if is_one else b.name, b, a)]
    return splits, list(dict.fromkeys(warnings))


def _refuse_by_labels(figure: Measure | None, reason: str) -> None:
    if figure and figure.goes_by_labels:
        raise AlchemyError(
            f"--measure: {figure.name} compares outputs with their labels, but {reason}; compare the accuracy instead"
        )


def _measured_apart(a: Variant, b: Variant, split: str, figure: Measure, read: Read) -> Difference | None:
    """From the files of an intervention, or else from the results alone."""
    files_a = a.files(split, figure.files)
    files_b = b.files(split, figure.files)
    if figure.values and files_a and files_b:
        return _compare_split(_read_seeds(files_a, read), _read_seeds(files_b, read), figure)["measured"]
    return difference_over_seeds(a.numbers(split, figure.name), b.numbers(split, figure.name))


def _has_other_values(variant: Variant, split: str, figure: Measure, read: Read) -> bool:
    """The metric of this name may not be the one that the experiment had."""
    stored = variant.numbers(split, figure.name)
    means = {seed: read(path).measured.mean() for seed, path in variant.files(split).items() if seed in stored}
    return not all(math.isclose(stored[seed], mean, abs_tol=1e-9) for seed, mean in means.items())


def _shared_splits(a: Variant, b: Variant, wanted: str | None) -> list[str]:
    shared = [name for name in a.splits if name in b.splits]
    if not shared:
        raise AlchemyError(f"A is tested on {listing(a.splits)}, and B on {listing(b.splits)}: they share no split")
    if wanted and wanted not in shared:
        raise AlchemyError(f"A and B share no test split {quote(wanted)}; {suggest(wanted, shared)}")
    return [wanted] if wanted else shared


def _warnings(side: str, variant: Variant, other: Variant) -> Iterator[str]:
    if alone := [name for name in variant.splits if name not in other.splits]:
        log.info("only %s is tested on %s, so that is not compared", side, listing(alone))
    if variant.unlearned:
        seeds = "seed" if len(variant.unlearned) == 1 else "seeds"
        yield f"{side} did not learn its training records with {seeds} {listing(variant.unlearned)}"


def _read_seeds(paths: Mapping[int, Path], read: Read) -> Side:
    by_seed: Side = {seed: read(path) for seed, path in paths.items()}
    first_seed = next(iter(paths))
    for seed, path in paths.items():
        if not np.array_equal(by_seed[seed].labels, by_seed[first_seed].labels):
            raise DataError(f"{path} and {paths[first_seed]} should hold the same records; remove both, and run again")
    return by_seed


def _compare_split(a: Side, b: Side, figure: Measure | None) -> SplitComparison:
    first_a = next(iter(a.values()))
    first_b = next(iter(b.values()))
    pairing = pair(first_a, first_b)

    def by_problem(values: Callable[[Compared, Marks], Weighted]) -> list[dict[int | None, Weighted]]:
        sides = ((pairing.a, a), (pairing.b, b))
        return [{seed: values(problems, marks) for seed, marks in side.items()} for problems, side in sides]

    def measured(problems: Compared, marks: Marks) -> Weighted:
        if figure and figure.k:
            return problems.passes(marks, figure.k)
        return problems.shares(marks.measured, marks)

    right = by_problem(lambda problems, marks: problems.shares(marks.right, marks))
    exact = by_problem(lambda problems, marks: problems.shares(marks.exact, marks))
    paired = pairing.by is not None
    difference = measured_difference(*by_problem(measured), paired=paired, is_share=figure.is_share) if figure else None
    return SplitComparison(
        variant=None,
        split=None,
        paired_by=pairing.by,
        records_a=len(pairing.a.kept),
        records_b=len(pairing.b.kept),
        unmatched_a=pairing.a.left_out,
        unmatched_b=pairing.b.left_out,
        seeds_a=[seed for seed in a if seed is not None],
        seeds_b=[seed for seed in b if seed is not None],
        accuracy=difference_of(*right, paired=paired),
        exact_match=difference_of(*exact, paired=paired) if _same_labels(pairing, first_a, first_b) else None,
        measured=difference,
    )


def _same_labels(pairing: Pairing, a: Marks, b: Marks) -> bool:
    """A whole trace is harder to match than a bare answer, so exact match compares only on the same outputs."""
    labels_a = a.labels[np.isin(pairing.a.problem_of, pairing.a.kept)]
    labels_b = b.labels[np.isin(pairing.b.problem_of, pairing.b.kept)]
    return np.array_equal(np.unique(labels_a), np.unique(labels_b))
