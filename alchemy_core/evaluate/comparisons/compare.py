"""How much better B is than A, and whether records and seeds are enough to tell."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypedDict

import numpy as np

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.comparisons.differences import Difference, difference_over_seeds
from alchemy_core.evaluate.comparisons.marks import Marks, read_marks
from alchemy_core.evaluate.comparisons.measures import Measure, find_measure
from alchemy_core.evaluate.comparisons.splits import MarksBySeed, SplitComparison, compare_split
from alchemy_core.evaluate.comparisons.variants import STEPS_TO_LEARN, VariantResults, find_variants
from alchemy_core.evaluate.scores.inputs.row_formats import FieldNames
from alchemy_core.evaluate.scores.inputs.sources import ReadOptions
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.wording import listing, plural, quote, suggest


class Comparison(TypedDict):
    """What `alchemy compare --json` prints."""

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
        file = Path(b if variants_a else a)
        file.stat()  # a mistyped folder is missing, not a file
        raise AlchemyError(f"{file} is a file and the other is a variant; give two files, or two variants")
    if variants_a and gold is not None:
        raise AlchemyError("--gold is for prediction files; an experiment's predictions have their labels")

    fields = FieldNames.from_options(prompt_field, predict_field, label_field, id_field, has_gold=gold is not None)
    loader = Loader(overrides, plugins)
    figure = None
    if measure is not None:
        figure = find_measure(measure, loader.registry, _numeric_columns([*variants_a, *variants_b]))

    # An experiment's files have their rules in their manifests, so there `split` only picks the test.
    split_of_rules = None if variants_a and spec is None else split
    options = ReadOptions(fields, loader, gold=gold, spec=spec, split=split_of_rules, by_position=by_position)
    read = cache(partial(read_marks, options=options, extract=extract, measure=figure))

    if variants_a:
        comparer = _VariantComparer(read, figure)
        splits = comparer.compare(variants_a[0], variants_b, split)
        warnings = list(dict.fromkeys(comparer.warnings))
        lacks_seeds = comparer.lacks_seeds
    else:
        splits = [compare_split({None: read(Path(a))}, {None: read(Path(b))}, figure)]
        warnings = []
        lacks_seeds = False

    if figure is None:
        return Comparison(a=str(a), b=str(b), measure=None, is_share=True, splits=splits, warnings=warnings)
    if not lacks_seeds:  # or the warnings tell why there is no figure
        _check_was_measured(figure, splits)
    return Comparison(
        a=str(a), b=str(b), measure=figure.name, is_share=figure.is_share, splits=splits, warnings=warnings
    )


def _numeric_columns(variants: Sequence[VariantResults]) -> list[str]:
    columns = []
    for variant in variants:
        columns += variant.numeric_columns
    return list(dict.fromkeys(columns))


def _check_was_measured(measure: Measure, splits: Sequence[SplitComparison]) -> None:
    """Refuse a figure that has no value, or whose values mean different things for the two sides."""
    if not any(split["measured"] for split in splits):
        raise AlchemyError(
            f"--measure: {measure.name} has no value for both A and B; no prediction of one counts for it"
        )
    if any(split["paired_by"] and not split["exact_match"] for split in splits):
        _refuse_if_by_labels(measure, "A and B are meant to write different outputs")


def _refuse_if_by_labels(measure: Measure, reason: str) -> None:
    if measure.goes_by_labels:
        raise AlchemyError(
            f"--measure: {measure.name} compares outputs with their labels, but {reason}; compare the accuracy instead"
        )


class _VariantComparer:
    """Compares variants of experiments, and gathers the warnings about them."""

    def __init__(self, read: Callable[[Path], Marks], measure: Measure | None) -> None:
        self._read = read
        self._measure = measure
        self.warnings: list[str] = []
        self.lacks_seeds = False
        """Whether a figure was left out because only some seeds have it."""

    def compare(self, a: VariantResults, others: list[VariantResults], wanted: str | None) -> list[SplitComparison]:
        """Compare each of the others with `a`, on the `wanted` split or on all that they share."""
        are_several = len(others) > 1
        comparisons = []
        for b in others:
            if are_several and b.name == a.name and b.folder.samefile(a.folder):
                continue
            splits = _shared_splits(a, b, wanted)
            if self._measure and self._measure.name in STEPS_TO_LEARN:
                splits = splits[:1]
            for split in splits:
                comparisons.append(self._compare_on(split, a, b))
            self._warn_about("A", a, other=b)
            self._warn_about(b.name if are_several else "B", b, other=a)
        return comparisons

    def _compare_on(self, split: str, a: VariantResults, b: VariantResults) -> SplitComparison:
        comparison = self._compare_files(a.files(split), b.files(split))
        comparison["variant"] = b.name
        comparison["split"] = split
        has_edited_labels = a.has_edited_labels(split) or b.has_edited_labels(split)
        if has_edited_labels:
            comparison["exact_match"] = None

        measure = self._measure
        if measure is None:
            return comparison
        if has_edited_labels:
            _refuse_if_by_labels(measure, f"edits change those of {split}")
        if not measure.values or measure.files_column != "predictions":
            comparison["measured"] = self._measured_elsewhere(measure, split, a, b)
        if measure.metric and (self._has_changed(measure, split, a) or self._has_changed(measure, split, b)):
            self.warnings.append(f"{measure.name} now has other values than in the results; is --plugin the same?")
        return comparison

    def _compare_files(self, files_a: Mapping[int, Path], files_b: Mapping[int, Path]) -> SplitComparison:
        return compare_split(self._read_seeds(files_a), self._read_seeds(files_b), self._measure)

    def _read_seeds(self, files: Mapping[int, Path]) -> MarksBySeed:
        """The marks of each seed's file. All must hold the same records."""
        by_seed: MarksBySeed = {seed: self._read(path) for seed, path in files.items()}
        first_seed = next(iter(files))
        for seed, path in files.items():
            if not np.array_equal(by_seed[seed].labels, by_seed[first_seed].labels):
                raise DataError(
                    f"{path} and {files[first_seed]} should hold the same records; remove both, and run again"
                )
        return by_seed

    def _measured_elsewhere(
        self, measure: Measure, split: str, a: VariantResults, b: VariantResults
    ) -> Difference | None:
        """A figure that the predictions lack: from the files of an intervention, or else from the results alone."""
        files_a = a.files(split, measure.files_column)
        files_b = b.files(split, measure.files_column)
        if measure.values and files_a and files_b:
            return self._compare_files(files_a, files_b)["measured"]

        # The seeds that lack a figure are often the extreme ones, so a mean of the others would mislead.
        gaps = [_missing_seeds(side, split, measure.name) for side in (a, b)]
        if any(gaps):
            self.warnings += filter(None, gaps)
            self.lacks_seeds = True
            return None
        return difference_over_seeds(a.numbers(split, measure.name), b.numbers(split, measure.name))

    def _has_changed(self, measure: Measure, split: str, variant: VariantResults) -> bool:
        """Whether a metric gives other means than the results have. Then it is not the one that the experiment had."""
        stored = variant.numbers(split, measure.name)
        for seed, path in variant.files(split).items():
            mean = self._read(path).measured.mean()
            if seed in stored and not math.isclose(stored[seed], mean, abs_tol=1e-9):
                return True
        return False

    def _warn_about(self, side: str, variant: VariantResults, other: VariantResults) -> None:
        unshared = [split for split in variant.splits if split not in other.splits]
        if unshared:
            log.info("only %s is tested on %s, so that is not compared", side, listing(unshared))
        if variant.unlearned:
            seeds = "seed" if len(variant.unlearned) == 1 else "seeds"
            self.warnings.append(f"{side} did not learn its training records with {seeds} {listing(variant.unlearned)}")


def _missing_seeds(variant: VariantResults, split: str, column: str) -> str | None:
    """The warning for a variant that has a figure, but not for every seed."""
    missing = variant.seeds_without(split, column)
    rows = variant.splits[split]
    if not missing:
        return None

    name = variant.name or variant.folder
    seeds = f"{len(missing)} of {plural(len(rows), 'seed')} ({listing(missing)})"
    not_learned_by = variant.numbers(split, column.replace("steps_to_learn", "not_learned_by"))
    if column in STEPS_TO_LEARN and not_learned_by:
        outcome = f"had not met `until` by step {max(not_learned_by.values()):,.0f} with {seeds}"
        return f"{name} {outcome}, so its {column} has no mean; raise `steps`, and it goes on from there"
    if len(missing) < len(rows):
        return f"{name} has no {column} on {split} with {seeds}, so it has no mean"
    return None


def _shared_splits(a: VariantResults, b: VariantResults, wanted: str | None) -> list[str]:
    shared = [name for name in a.splits if name in b.splits]
    if not shared:
        raise AlchemyError(f"A is tested on {listing(a.splits)}, and B on {listing(b.splits)}: they share no split")
    if wanted and wanted not in shared:
        raise AlchemyError(f"A and B share no test split {quote(wanted)}; {suggest(wanted, shared)}")
    return [wanted] if wanted else shared
